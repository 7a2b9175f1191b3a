//! MySQL and MariaDB.

mod connect;
mod dialect;
mod fields;
mod origin;
mod read;
mod schema;
mod snapshot;
mod wire;
mod write;

pub(crate) use read::MySqlSession;
pub(crate) use write::MySqlTarget;
mod draft;
mod tls;
