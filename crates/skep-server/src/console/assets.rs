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
    "format.js",
    "grid.css",
    "grid.js",
    "icon.svg",
    "index.html",
    "lineage/drawing.js",
    "lineage/layout.js",
    "lineage/page.js",
    "lineage/style.css",
    "lineage/words.js",
    "login.js",
    "parts.css",
    "parts.js",
    "pipelines/board.js",
    "pipelines/page.js",
    "pipelines/states.js",
    "pipelines/style.css",
    "pipelines/words.js",
    "route.js",
    "shell.css",
    "sql/calls.js",
    "sql/chart.js",
    "sql/completion.js",
    "sql/download.js",
    "sql/draft.js",
    "sql/editor.css",
    "sql/editor.js",
    "sql/figure.js",
    "sql/layer.js",
    "sql/page.js",
    "sql/plot.js",
    "sql/problem.js",
    "sql/results.js",
    "sql/runner.js",
    "sql/scale.js",
    "sql/series.js",
    "sql/spans.js",
    "sql/step.js",
    "sql/style.css",
    "sql/words.js",
    "switches.js",
    "tables/files.js",
    "tables/page.js",
    "tables/sidebar.js",
    "tables/table.js",
    "tables/words.js",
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
