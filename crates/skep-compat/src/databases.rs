//! What Sqoop and DataX both need to know of a database.

use skep_config::{Connection, Vendor};

pub(crate) fn is_mysql(connection: &Connection) -> bool {
    matches!(connection, Connection::Server(server) if server.vendor == Vendor::MySql)
}

/// The originals may paste a name into SQL as it is, so scripts quote names themselves.
pub(crate) fn unquoted(name: &str) -> String {
    name.trim().replace(['`', '"'], "")
}
