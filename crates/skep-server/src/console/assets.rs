//! The console's files, which are inside the program. They hold no data, so they need no login.

use std::sync::Arc;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

use crate::site::Site;

macro_rules! files {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("../../console/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "api.js",
    "app.js",
    "dom.js",
    "grid.css",
    "grid.js",
    "icon.svg",
    "index.html",
    "login.js",
    "route.js",
    "shell.css",
    "switches.js",
    "theme.css",
    "words.js",
];

pub(super) fn routes() -> Router<Arc<Site>> {
    FILES.iter().fold(Router::new(), |router, &(name, text)| {
        let path = if name == "index.html" { "" } else { name };
        router.route(&format!("/{path}"), get(move || async move { ([(CONTENT_TYPE, media_type(name))], text) }))
    })
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    }
}
