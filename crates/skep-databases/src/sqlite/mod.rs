//! SQLite files.

mod connect;
mod dialect;
mod fields;
mod read;
mod statement;
mod write;

pub(crate) use connect::{quote_name, quote_text};
pub(crate) use read::SqliteSession;
pub(crate) use statement::execute;
pub(crate) use write::SqliteTarget;
