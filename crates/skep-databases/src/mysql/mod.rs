//! MySQL and MariaDB.

mod connect;
mod dialect;
mod draft;
mod fields;
mod origin;
mod parameters;
mod read;
mod schema;
mod snapshot;
mod statement;
mod tls;
mod wire;
mod write;

pub(crate) use connect::quote_name;
pub(crate) use read::MySqlSession;
pub(crate) use statement::execute;
pub(crate) use wire::replay;
pub(crate) use write::MySqlTarget;
