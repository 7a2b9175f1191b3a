//! Who may call the API: a browser that has given the password, from the console's own pages.
//!
//! A login is a bearer token and not a cookie, because a browser sends a cookie to every port of the host.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use skep_error::{Error, Result};
use uuid::Uuid;

use super::failure::{Failure, Reply};
use crate::sessions::Client;
use crate::site::{LoggedIn, Site, blocking};

/// Past this, a new login ends the one that was used longest ago.
const MOST_LOGINS: usize = 1000;
const TOKEN_HEADER: &str = "skep-token";

pub(super) struct Logins {
    site: Arc<Site>,
    by_token: Mutex<HashMap<Uuid, Login>>,
}

struct Login {
    last_used: Instant,
    /// Opened when it is first needed.
    client: Option<Uuid>,
}

impl Logins {
    pub(super) fn new(site: &Arc<Site>) -> Self {
        Self { site: Arc::clone(site), by_token: Mutex::default() }
    }

    fn add(&self) -> Uuid {
        let (token, mut logins) = (Uuid::new_v4(), self.by_token.lock());
        if logins.len() >= MOST_LOGINS
            && let Some(oldest) = logins.iter().min_by_key(|(_, login)| login.last_used).map(|(token, _)| *token)
        {
            logins.remove(&oldest);
        }
        logins.insert(token, Login { last_used: Instant::now(), client: None });
        token
    }

    /// The request's token, if it is good. This counts as a use of it.
    fn find(&self, headers: &HeaderMap) -> Option<Uuid> {
        let token = text(headers, "authorization")?.strip_prefix("Bearer ")?.parse().ok()?;
        let (idle_time, mut logins) = (self.site.sessions.limits().idle_time, self.by_token.lock());
        logins.get_mut(&token).filter(|login| login.last_used.elapsed() <= idle_time)?.last_used = Instant::now();
        Some(token)
    }

    fn remove(&self, token: Uuid) {
        let client = self.by_token.lock().remove(&token).and_then(|login| login.client);
        client.inspect(|client| self.site.sessions.close(*client));
    }

    fn client(&self, token: Uuid) -> Result<Arc<Client>> {
        let mut logins = self.by_token.lock();
        let login = logins.get_mut(&token).ok_or_else(logged_out)?;
        let open = login.client.and_then(|client| self.site.sessions.find(client).ok());
        let client = open.map_or_else(|| self.site.sessions.open(), Ok)?;
        login.client = Some(client.id());
        Ok(client)
    }
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn logged_out() -> Error {
    Error::refused("you are not logged in, or were idle for too long").hint("log in again")
}

pub(super) fn routes() -> Router<Arc<Site>> {
    Router::new().route("/login", get(status).post(log_in)).route("/logout", post(log_out))
}

async fn status(Extension(logins): Extension<Arc<Logins>>, headers: HeaderMap) -> Json<Value> {
    Json(match logins.find(&headers) {
        Some(_) => json!({ "loggedIn": true, "allowsWrites": logins.site.sessions.allows_writes() }),
        None => json!({ "loggedIn": false }),
    })
}

#[derive(Deserialize)]
struct Credentials {
    password: String,
}

async fn log_in(
    Extension(logins): Extension<Arc<Logins>>,
    Json(credentials): Json<Credentials>,
) -> Reply<impl IntoResponse> {
    let site = Arc::clone(&logins.site);
    blocking(move || site.gate.check(credentials.password.as_bytes())).await?;
    Ok((StatusCode::NO_CONTENT, Extension(LoggedIn), [(TOKEN_HEADER, logins.add().to_string())]))
}

async fn log_out(Extension(logins): Extension<Arc<Logins>>, headers: HeaderMap) -> Reply<impl IntoResponse> {
    if let Some(token) = logins.find(&headers) {
        blocking(move || {
            logins.remove(token);
            Ok(())
        })
        .await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Clone, Copy)]
struct Token(Uuid);

pub(super) async fn require(
    Extension(logins): Extension<Arc<Logins>>,
    mut request: Request,
    next: Next,
) -> Reply<Response> {
    let token = logins.find(request.headers()).ok_or_else(|| Failure::new(StatusCode::UNAUTHORIZED, logged_out()))?;
    request.extensions_mut().insert(Token(token));
    Ok((Extension(LoggedIn), next.run(request).await).into_response())
}

/// Keeps other pages from trying passwords too. They cannot send JSON without asking first.
pub(super) async fn require_same_origin(request: Request, next: Next) -> Reply<Response> {
    let is_json = text(request.headers(), "content-type").is_some_and(|it| it.starts_with("application/json"));
    let is_ours = match text(request.headers(), "sec-fetch-site") {
        Some("same-origin") => true,
        // Browsers send the header only to loopback and over TLS.
        None | Some("none") => request.method().is_safe() || is_json || names_own_origin(request.headers()),
        Some(_) => false,
    };
    if !is_ours {
        let error = Error::refused("the request does not come from the console's own pages");
        return Err(error.hint("a script must send its body as application/json").into());
    }
    Ok(next.run(request).await)
}

fn names_own_origin(headers: &HeaderMap) -> bool {
    let origin = text(headers, "origin").and_then(|origin| origin.split_once("://"));
    origin.is_some_and(|(_, host)| Some(host) == text(headers, "host"))
}

/// The session of the browser that is calling. Its tabs share it.
pub(super) struct Browser(pub(super) Arc<Client>);

impl<S: Sync> FromRequestParts<S> for Browser {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        let found = parts.extensions.get::<Arc<Logins>>().cloned().zip(parts.extensions.get::<Token>().copied());
        let (logins, Token(token)) = found.ok_or_else(|| Error::internal("a route is not behind the login"))?;
        Ok(Self(blocking(move || logins.client(token)).await?))
    }
}
