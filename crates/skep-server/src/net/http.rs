//! What every HTTP request must pass before a route sees it.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::StatusCode;
use axum::http::header::{CONNECTION, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use futures::{FutureExt, StreamExt};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use skep_error::{Error, Result};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::hosts::Hosts;
use super::places::{Place, Stage};
use super::refusal::{explain, linger};
use crate::Limits;
use crate::site::{LoggedIn, Site};

const HEAD_BYTES: usize = 256 << 10;
/// Only a few strangers at once may send more than a small body, which bounds the memory that they can take.
const SMALL_BODY_BYTES: usize = 256 << 10;
const LARGE_BODIES: usize = 8;

type Refusal = (StatusCode, Error);

pub(super) struct Http {
    routes: TowerToHyperService<Router>,
    hosts: Hosts,
    limits: Limits,
    large_bodies: Semaphore,
}

impl Http {
    pub(super) fn new(routes: Router, hosts: Hosts, limits: &Limits) -> Self {
        let routes = TowerToHyperService::new(routes.layer(DefaultBodyLimit::max(limits.message_bytes)));
        Self { routes, hosts, limits: *limits, large_bodies: Semaphore::new(LARGE_BODIES) }
    }

    pub(super) async fn serve(
        &self,
        site: &Site,
        mut stream: impl AsyncRead + AsyncWrite + Unpin,
        place: &Place,
    ) -> Result<()> {
        let service = service_fn(|request: Request<_>| async {
            Ok::<_, Infallible>(self.answer(site, request.map(Body::new), place).await.unwrap_or_else(refusal))
        });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(self.limits.silent_time()).max_buf_size(HEAD_BYTES);
        // hyper itself answers a request that it cannot parse.
        let _ = builder.serve_connection(TokioIo::new(&mut stream), service).await;
        linger(stream).await
    }

    async fn answer(&self, site: &Site, request: Request, place: &Place) -> Result<Response, Refusal> {
        self.hosts.check(request.headers(), site.is_tls).map_err(|error| (StatusCode::FORBIDDEN, error))?;
        let (is_stranger, (head, body)) = (!place.is_known(), request.into_parts());
        let late = |_| (StatusCode::REQUEST_TIMEOUT, Error::refused("the request's body did not arrive in time"));
        let reading = tokio::time::timeout(self.limits.body_time, self.read(body, is_stranger));
        let (body, _permit) = reading.await.map_err(late)??;
        let request = Request::from_parts(head, body.into());
        if !is_stranger {
            return self.route(request).await;
        }
        place.wait_at(&site.gate).await.map_err(|error| (StatusCode::REQUEST_TIMEOUT, error))?;
        place.enter(Stage::Heard);
        let response = self.route(request).await;
        let has_logged_in = response.as_ref().is_ok_and(|it| it.extensions().get::<LoggedIn>().is_some());
        place.enter(if has_logged_in { Stage::Known } else { Stage::stranger() });
        response
    }

    async fn read(&self, body: Body, is_stranger: bool) -> Result<(Vec<u8>, Option<SemaphorePermit<'_>>), Refusal> {
        let most = self.limits.message_bytes;
        let too_large = || {
            let error = Error::refused(format!("the request is larger than the server's limit of {most} bytes"));
            (StatusCode::PAYLOAD_TOO_LARGE, error.hint("send a shorter statement"))
        };
        if body.size_hint().lower() > most as u64 {
            return Err(too_large());
        }
        let (mut bytes, mut permit, mut chunks) = (Vec::new(), None, body.into_data_stream());
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| (StatusCode::BAD_REQUEST, Error::invalid(error)))?;
            let length = bytes.len() + chunk.len();
            if length > most {
                return Err(too_large());
            }
            if is_stranger && length > SMALL_BODY_BYTES && permit.is_none() {
                permit = self.large_bodies.acquire().await.ok();
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes, permit))
    }

    async fn route(&self, request: Request) -> Result<Response, Refusal> {
        match AssertUnwindSafe(self.routes.call(request)).catch_unwind().await {
            Ok(Ok(response)) => Ok(response),
            Err(_panic) => Err((StatusCode::INTERNAL_SERVER_ERROR, Error::internal("the request ended abruptly"))),
        }
    }
}

fn refusal((status, error): Refusal) -> Response {
    (status, [(CONNECTION, "close"), (X_CONTENT_TYPE_OPTIONS, "nosniff")], explain(&error)).into_response()
}

#[cfg(test)]
mod tests {
    use axum::routing::get;

    use super::*;

    #[tokio::test]
    async fn a_route_that_panics_gives_an_error() {
        async fn broken() {
            panic!("on purpose");
        }
        let http = Http::new(Router::new().route("/", get(broken)), Hosts::new(&[]).unwrap(), &Limits::default());
        assert_eq!(http.route(Request::default()).await.unwrap_err().0, StatusCode::INTERNAL_SERVER_ERROR);
    }
}
