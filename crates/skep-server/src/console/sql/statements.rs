//! Running one statement, watching it, and taking its rows a page at a time.

use std::time::Duration;

use axum::Json;
use axum::extract::Path;
use axum::http::StatusCode;
use serde_json::{Value, json};
use skep_engine::Outcome;
use skep_error::{Error, Result};
use uuid::Uuid;

use super::Script;
use super::places::{Places, problem};
use crate::console::failure::Reply;
use crate::console::login::Browser;
use crate::console::rows::{cells, columns_json};
use crate::sessions::{Operation, State, only_statement};
use crate::site::blocking;

/// A query stops one row past this, so a careless `SELECT *` does not read a whole table.
const MOST_ROWS: usize = 10_000;
const PAGE_ROWS: usize = 1000;
/// How long a question about a running statement waits for it to finish.
const WAIT: Duration = Duration::from_millis(200);

pub(super) async fn start(Browser(client): Browser, Json(script): Json<Script>) -> Reply {
    let start = move || {
        let statement = only_statement(&script.text)?;
        client.start(None, move |session| {
            script.enter_database(session)?;
            Ok(match session.execute(&statement)? {
                Outcome::Rows(rows) => Outcome::Rows(rows.first(MOST_ROWS + 1)),
                other => other,
            })
        })
    };
    Ok(Json(json!({ "id": blocking(start).await?.id().to_string(), "mostRows": MOST_ROWS })))
}

pub(super) async fn status(Browser(client): Browser, Path(id): Path<String>) -> Reply {
    let operation = client.operation(parse_id(&id)?)?;
    Ok(Json(blocking(move || Ok(describe(&operation))).await?))
}

fn describe(operation: &Operation) -> Value {
    let mut status = match operation.wait(WAIT) {
        State::Running => json!({ "state": "running" }),
        State::Cancelled | State::TimedOut => json!({ "state": "cancelled" }),
        State::Finished(answer) => json!({
            "state": "finished",
            "columns": columns_json(&answer.columns),
            "rowsWritten": answer.rows_written,
            "log": operation.log(),
            "database": operation.database(),
        }),
        State::Failed(error) => {
            // The place is in the text that ran, which has its variables replaced. One with an origin is a view's.
            let ran = error.excerpt().filter(|excerpt| excerpt.origin.is_none()).map(|excerpt| &excerpt.text);
            let span = ran.zip(error.span()).map(|(text, span)| Places::new(text).span(span));
            json!({ "state": "failed", "problem": problem(&error, span), "ran": ran })
        }
    };
    status["rowsSoFar"] = operation.progress().rows().into();
    status
}

pub(super) async fn rows(Browser(client): Browser, Path(id): Path<String>) -> Reply {
    let operation = client.operation(parse_id(&id)?)?;
    let page = move || {
        let rows = cells(&operation.fetch(PAGE_ROWS)?)?;
        Ok(json!({ "rows": rows, "hasMore": !operation.is_exhausted() }))
    };
    Ok(Json(blocking(page).await?))
}

/// The statement stays open, since only its status tells whether a write was made all the same.
pub(super) async fn cancel(Browser(client): Browser, Path(id): Path<String>) -> Reply<StatusCode> {
    client.operation(parse_id(&id)?)?.cancel();
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn close(Browser(client): Browser, Path(id): Path<String>) -> Reply<StatusCode> {
    client.close_operation(parse_id(&id)?);
    Ok(StatusCode::NO_CONTENT)
}

fn parse_id(id: &str) -> Result<Uuid> {
    id.parse().map_err(|_| Error::not_found("there is no such statement"))
}
