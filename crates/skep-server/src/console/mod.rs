//! The web console: its files, its login, and the API that its pages call.

mod assets;
mod failure;
mod files;
mod lineage;
mod login;
mod pipelines;
mod reading;
mod rows;
mod sql;
mod tables;

use std::sync::Arc;

use axum::http::{HeaderValue, header};
use axum::response::Response;
use axum::{Extension, Router, middleware};

use self::login::Logins;
use self::reading::reading;
use crate::site::Site;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

pub(crate) fn routes(site: &Arc<Site>) -> Router<Arc<Site>> {
    let api = Router::new()
        .route("/api/databases", reading(tables::databases))
        .route("/api/database", reading(tables::database))
        .route("/api/names", reading(tables::names))
        .route("/api/table", reading(tables::table))
        .route("/api/preview", reading(tables::preview))
        .route("/api/partitions", reading(files::partitions))
        .route("/api/files", reading(files::files))
        .route("/api/pipelines", reading(pipelines::list))
        .route("/api/days", reading(pipelines::days))
        .route("/api/lineage", reading(lineage::graph))
        .merge(sql::routes());
    api.route_layer(middleware::from_fn(login::require))
        .merge(login::routes())
        .route_layer(middleware::from_fn(login::require_same_origin))
        .route_layer(Extension(Arc::new(Logins::new(site))))
        .merge(assets::routes())
        .route_layer(middleware::map_response(add_headers))
}

async fn add_headers(mut response: Response) -> Response {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
        // With `no-referrer`, a form's Origin would be `null`.
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
        (header::HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
        (header::HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
