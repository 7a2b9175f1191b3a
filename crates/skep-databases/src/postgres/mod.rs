//! PostgreSQL, from version 12.

mod binary;
mod catalog;
mod client;
mod connect;
mod dialect;
mod read;
mod snapshot;
mod statement;
mod tls;
mod types;
mod write;

pub(crate) use binary::replay;
pub(crate) use connect::quote_name;
pub(crate) use read::PostgresSession;
pub(crate) use statement::execute;
pub(crate) use write::PostgresTarget;
