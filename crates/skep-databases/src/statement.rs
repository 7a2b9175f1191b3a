//! Running a statement of the user's, whatever it does.

use skep_config::{Connection, Vendor};
use skep_error::Result;

use crate::{mysql, postgres, sqlite};

/// A piece of what the database answers.
#[derive(Debug)]
pub enum Reply<'a> {
    /// Starts a result, whose rows follow.
    Columns(&'a [Heading]),
    /// Each value as the database prints it, or `None` for NULL.
    Row(&'a [Option<&'a [u8]>]),
    /// The number of rows that a statement with no result met.
    Changed(u64),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Heading {
    pub name: String,
    /// The most characters that a value of the column's type takes, as JDBC reports it.
    pub display_size: usize,
    /// Whether its values are a date with a time of day.
    pub is_timestamp: bool,
}

pub(crate) type Listener<'a> = &'a mut dyn FnMut(Reply<'_>) -> Result<()>;

/// Runs `sql` on a connection of its own, and commits. The answer goes to `listener` as it arrives.
///
/// MySQL takes several statements only if the URL says `allowMultiQueries=true`.
pub fn execute(connection: &Connection, sql: &str, mut listener: impl FnMut(Reply<'_>) -> Result<()>) -> Result<()> {
    match connection {
        Connection::Server(server) => match server.vendor {
            Vendor::MySql => mysql::execute(server, sql, &mut listener),
            Vendor::Postgres => postgres::execute(server, sql, &mut listener),
        },
        Connection::Sqlite(path) => sqlite::execute(path, sql, &mut listener),
    }
}

/// `table` or `database.table`, as a statement must spell it.
pub fn quote_table(connection: &Connection, name: &str) -> String {
    name.splitn(2, '.').map(|part| quote_name(connection, part)).collect::<Vec<_>>().join(".")
}

/// One name, as a statement must spell it.
pub fn quote_name(connection: &Connection, name: &str) -> String {
    match connection {
        Connection::Server(server) if server.vendor == Vendor::Postgres => postgres::quote_name(name),
        Connection::Server(_) => mysql::quote_name(name),
        Connection::Sqlite(_) => sqlite::quote_name(name),
    }
}
