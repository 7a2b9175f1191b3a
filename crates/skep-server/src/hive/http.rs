//! Calls as HTTP requests, each with the password.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Extension, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use skep_error::Error;

use super::caller::Caller;
use super::service::Exchange;
use crate::site::{LoggedIn, Site, blocking};

pub(crate) fn routes() -> Router<Arc<Site>> {
    Router::new().route("/cliservice", post(answer)).route("/cliservice/", post(answer))
}

async fn answer(State(site): State<Arc<Site>>, headers: HeaderMap, call: Bytes) -> Response {
    let Some(password) = basic_password(&headers) else {
        return challenge(&Error::refused("the server needs a user name and its password, by Basic authentication"));
    };
    let gate = Arc::clone(&site);
    if let Err(error) = blocking(move || gate.gate.check(&password)).await {
        return challenge(&error);
    }
    match blocking(move || Exchange::run(&mut Caller::of_checked_request(&site), &mut &*call, Vec::new())).await {
        Ok((reply, _)) => (Extension(LoggedIn), [(CONTENT_TYPE, "application/x-thrift")], reply).into_response(),
        Err(error) => (StatusCode::BAD_REQUEST, error.to_string()).into_response(),
    }
}

fn basic_password(headers: &HeaderMap) -> Option<Vec<u8>> {
    let (scheme, encoded) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let login = BASE64_STANDARD.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    login.splitn(2, |byte| *byte == b':').nth(1).map(<[u8]>::to_vec)
}

fn challenge(error: &Error) -> Response {
    let header = [(WWW_AUTHENTICATE, r#"Basic realm="skep", charset="UTF-8""#)];
    (StatusCode::UNAUTHORIZED, header, error.to_string()).into_response()
}
