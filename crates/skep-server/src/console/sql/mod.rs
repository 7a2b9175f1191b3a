//! What the SQL page asks of the server. Places in a text count UTF-16 units, as JavaScript's strings do.

mod assist;
mod download;
mod places;
mod statements;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};
use serde::Deserialize;
use skep_engine::{Session, statements};
use skep_error::{Error, Excerpt, Result};
use skep_hiveql::backticked;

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
    fn only_statement(&self) -> Result<Excerpt> {
        let [statement] = statements(&self.text, None).try_into().map_err(|all: Vec<_>| {
            Error::usage(format!("expected one statement, and found {}", all.len())).hint("send one at a time")
        })?;
        Ok(statement)
    }

    fn enter_database(&self, session: &mut Session) -> Result<()> {
        if session.database() == self.database {
            return Ok(());
        }
        let statement = Excerpt { origin: None, first_line: 1, text: format!("USE {}", backticked(&self.database)) };
        session.execute(&statement).map(drop).map_err(|error| error.unplaced().hint("choose another database"))
    }
}
