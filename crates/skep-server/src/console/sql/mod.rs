//! What the SQL page asks of the server. Places in a text count UTF-16 units, as JavaScript's strings do.

mod assist;
mod download;
mod places;
mod statements;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};
use serde::Deserialize;
use skep_engine::Session;
use skep_error::Result;

use crate::sessions::use_database;
use crate::site::Site;

pub(super) fn routes() -> Router<Arc<Site>> {
    Router::new()
        .route("/api/sql/inspect", post(assist::inspect))
        .route("/api/sql/complete", post(assist::complete))
        .route("/api/sql/download/{format}", post(download::download))
        .route("/api/sql/statements", post(statements::start))
        .route("/api/sql/statements/{id}", get(statements::status))
        .route("/api/sql/statements/{id}/rows", post(statements::rows))
        .route("/api/sql/statements/{id}/cancel", post(statements::cancel))
        .route("/api/sql/statements/{id}/close", post(statements::close))
}

/// A browser's tabs share one session, so each request names its own database.
#[derive(Deserialize)]
struct Script {
    text: String,
    database: String,
}

impl Script {
    fn enter_database(&self, session: &mut Session) -> Result<()> {
        if session.database() == self.database {
            return Ok(());
        }
        use_database(session, &self.database).map_err(|error| error.hint("choose another database"))
    }
}
