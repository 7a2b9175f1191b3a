//! Starting a statement, following it, and fetching what it gives.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use skep_engine::{HiveFailure, Outcome, Session};
use skep_error::{Error, Result};
use skep_hiveql::ast::Statement;
use skep_types::HiveType;

use super::messages::{Described, Execute, Fetch, OperationHandle, OperationStatus, Started, Status};
use super::page::Page;
use crate::sessions::{Client, Need, Operation, Sessions, State, only_statement};

/// The rows in a page, unless the client has a wish of its own.
pub(super) const FETCH_ROWS: u16 = 10_000;
/// A page is limited by its size in Arrow, where NULLs and the padding of CHAR take no room.
const MOST_FETCH_ROWS: usize = 100_000;
/// How long a call waits for a statement to end, so that a quick one costs its client no sleep. It is short, because
/// a driver cannot cancel while it waits.
const POLL: Duration = Duration::from_millis(250);

const EXECUTE_STATEMENT: i32 = 0;
const FETCH_NEXT: i32 = 0;
const FETCH_FIRST: i32 = 4;
const FETCH_LOG: i16 = 1;

/// `TOperationState`.
enum Phase {
    Running = 1,
    Finished = 2,
    Cancelled = 3,
    Failed = 5,
    TimedOut = 8,
}

pub(super) fn execute(sessions: &Sessions, request: Execute) -> Result<Started> {
    let Execute { session, text, overlay, is_async, timeout_seconds, .. } = request;
    let (client, statement) = (session.find(sessions)?, only_statement(&text)?);
    // Variables can be read only while the session is free.
    let substitute = |session: &mut Session| session.substitute(&statement.text).map(String::from).ok();
    let substituted = statement.text.contains("${").then(|| client.with_session(substitute)).flatten().flatten();
    let text = substituted.unwrap_or_else(|| statement.text.clone());
    let timeout = u64::try_from(timeout_seconds).ok().filter(|seconds| *seconds > 0).map(Duration::from_secs);
    let operation = client.start(timeout, move |session| {
        session.with_overlay(&overlay, |session| match session.execute(&statement)? {
            Outcome::Rows(rows) => Ok(Outcome::Rows(rows.named_for(session))),
            outcome => Ok(outcome),
        })
    })?;
    let foreseen = match is_async.then(|| operation.wait(POLL)) {
        Some(State::Running) => gives_rows(&text),
        // As in Hive, what fails after it has compiled is told by GetOperationStatus.
        Some(State::Failed(error)) if !HiveFailure::of(&error).is_in_compiling() => gives_rows(&text),
        _ => None,
    };
    match foreseen {
        Some(has_rows) => Ok(started(&client, &operation, EXECUTE_STATEMENT, has_rows)),
        None => finish(&client, &operation, EXECUTE_STATEMENT),
    }
}

/// Waits for an operation. A client gets no handle to one that fails, so that is closed here.
pub(super) fn finish(client: &Client, operation: &Operation, kind: i32) -> Result<Started> {
    let answer = operation.answer().inspect_err(|_| client.close_operation(operation.id()))?;
    if answer.columns.is_empty() {
        operation.release(Need::Nothing);
    }
    Ok(started(client, operation, kind, !answer.columns.is_empty()))
}

fn started(client: &Client, operation: &Operation, kind: i32, has_rows: bool) -> Started {
    Started { operation: OperationHandle::new(client, operation, kind, has_rows), ..Started::default() }
}

/// Drivers trust the handle to say so. `None` where only running it can tell, which is never so for a long statement.
fn gives_rows(text: &str) -> Option<bool> {
    match skep_hiveql::parse_statement(text).ok()? {
        Statement::Query(_) | Statement::Explain(_) | Statement::Show(_) | Statement::Describe(_) => Some(true),
        Statement::Set(_) | Statement::Resource(_) | Statement::Repair { .. } => None,
        _ => Some(false),
    }
}

pub(super) fn status(operation: &Operation) -> OperationStatus {
    let of = |phase: Phase| OperationStatus { state: phase as i32, ..OperationStatus::default() };
    let ended = |phase, error: &Error| {
        let Status { sql_state, error_code, message, .. } = Status::failed(error);
        OperationStatus { sql_state, error_code, message, ..of(phase) }
    };
    let phase = match operation.wait(POLL) {
        State::Running => return of(Phase::Running),
        State::Finished(_) => Phase::Finished,
        State::Failed(_) => Phase::Failed,
        State::Cancelled => Phase::Cancelled,
        State::TimedOut => Phase::TimedOut,
    };
    let answer = operation.answer();
    if !answer.as_ref().is_ok_and(|answer| !answer.columns.is_empty()) {
        operation.release(Need::Nothing);
    }
    match answer {
        Ok(answer) => OperationStatus {
            has_result_set: Some(!answer.columns.is_empty()),
            rows_written: answer.rows_written.map(u64::cast_signed),
            ..of(phase)
        },
        Err(error) => ended(phase, &error),
    }
}

pub(super) fn describe(operation: &Operation) -> Result<Described> {
    operation.answer().map(|answer| Described::of(&answer))
}

pub(super) fn fetch(sessions: &Sessions, request: &Fetch) -> Result<Page> {
    let operation = request.operation.find(sessions)?;
    let rows = usize::try_from(request.rows).ok().filter(|rows| *rows > 0).unwrap_or(FETCH_ROWS.into());
    let from_start = match request.orientation {
        FETCH_NEXT => false,
        FETCH_FIRST => true,
        _ => return Err(Error::unsupported("rows can be fetched only onwards, or again from the first")),
    };
    if request.kind == FETCH_LOG {
        let lines: ArrayRef = Arc::new(StringArray::from(operation.read_log(from_start, rows)));
        let batch = RecordBatch::try_from_iter([("log", lines)]).map_err(Error::internal)?;
        return Ok(Page { types: vec![HiveType::String], batches: vec![batch], has_more: false });
    }
    let types = operation.answer()?.columns.into_iter().map(|column| column.hive_type).collect();
    if from_start {
        operation.rewind()?;
    }
    let (batches, has_more) = (operation.fetch(rows.min(MOST_FETCH_ROWS))?, !operation.is_exhausted());
    if !has_more {
        operation.release(if batches.is_empty() { Need::Nothing } else { Need::EmptyPage });
    }
    Ok(Page { types, batches, has_more })
}
