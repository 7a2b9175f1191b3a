//! MySQL and MariaDB.

mod connect;
mod schema;
