//! An error as a driver gets it: Hive's first line and numbers, and then the causes, the place and the hints.

use skep_engine::HiveFailure;
use skep_error::{Error, Kind, Reason};
use skep_types::quote_value;

use super::messages::Status;

const ERROR: i32 = 3;

impl Status {
    pub(super) fn failed(error: &Error) -> Self {
        let failure = HiveFailure::of(error);
        let (headline, sql_state) = match error.excerpt() {
            _ if error.kind() == Kind::Interrupted => (error.to_string(), "HY008"),
            Some(_) => (failure.server_line(&cause(error)), failure.sql_state),
            None if error.reason().is_some() => (error.to_string(), failure.sql_state),
            // Pools discard a connection after any state that begins with 08, as Hive's for a failed task does.
            None => (error.to_string(), "HY000"),
        };
        let hints = error.hints().iter().map(|hint| format!("Hint: {hint}"));
        let lines: Vec<_> = [headline].into_iter().chain(place(error)).chain(hints).collect();
        Self {
            code: ERROR,
            sql_state: Some(sql_state.to_owned()),
            error_code: Some(failure.number.cast_signed()),
            message: Some(lines.join("\n")),
            ..Self::default()
        }
    }
}

/// SQLAlchemy tells that a table is missing by Hive's words for it.
fn cause(error: &Error) -> String {
    match marked(error).filter(|_| error.reason() == Some(Reason::UnknownTable)) {
        Some(name) => format!("Table not found {name}: {error}"),
        None => error.to_string(),
    }
}

fn marked(error: &Error) -> Option<&str> {
    let span = error.span()?;
    error.excerpt()?.text.get(span.start..span.end)
}

fn place(error: &Error) -> Option<String> {
    let excerpt = error.excerpt()?;
    let (before, rest) = excerpt.text.split_at_checked(error.span()?.start)?;
    let line = excerpt.first_line + before.matches('\n').count();
    Some(match rest.lines().next() {
        Some(text) => format!("At line {line}, from {}", quote_value(text)),
        None => format!("At the end of line {line}"),
    })
}
