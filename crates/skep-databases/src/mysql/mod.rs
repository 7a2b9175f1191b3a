//! MySQL and MariaDB.

mod connect;
