//! What both protocols do with a client's SQL.

use skep_engine::{Session, statements};
use skep_error::{Error, Excerpt, Reason, Result};
use skep_hiveql::backticked;

pub(crate) fn only_statement(text: &str) -> Result<Excerpt> {
    let error = match <[Excerpt; 1]>::try_from(statements(text, None)) {
        Ok([statement]) => return Ok(statement),
        Err(none) if none.is_empty() => Error::invalid("the statement is empty"),
        Err(many) => Error::invalid(format!("a call takes one statement, and this has {}", many.len()))
            .hint("send them one by one, or run the text as a script"),
    };
    Err(error.because(Reason::Syntax))
}

/// Errors have no place, since the client did not write the statement.
pub(crate) fn use_database(session: &mut Session, name: &str) -> Result<()> {
    let statement = Excerpt { origin: None, first_line: 1, text: format!("USE {}", backticked(name)) };
    session.execute(&statement).map(drop).map_err(Error::unplaced)
}
