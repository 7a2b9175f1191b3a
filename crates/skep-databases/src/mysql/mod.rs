//! MySQL and MariaDB.

mod connect;
mod schema;
mod write;

pub(crate) use write::MySqlTarget;
