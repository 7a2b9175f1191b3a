//! Writing rows into a database table: all of them, intact, or none.

mod check;
mod digits;
mod fields;
mod json;
mod misfit;
mod plan;
mod rows;
mod table;
mod transaction;

use std::fmt;

use arrow::array::RecordBatch;
use skep_config::{Connection, Vendor};
use skep_error::Result;
use skep_types::Column;

pub(crate) use self::fields::{Fields, Syntax};
pub(crate) use self::plan::Plan;
pub(crate) use self::rows::{Rows, repeated_key, second_key};
pub(crate) use self::table::{DOUBLE_DIGITS, Domain, LAST_OF_THREE_BYTES, Table, TargetColumn};
pub(crate) use self::transaction::{Chunks, Encoder, Target, unknown_result};
use crate::mysql::MySqlTarget;
use crate::postgres::PostgresTarget;
use crate::sqlite::SqliteTarget;

/// What to write, and where.
#[derive(Debug, Clone)]
pub struct Export {
    /// A table's name, unquoted. On a server it may be `database.table`, or `schema.table` on PostgreSQL.
    pub table: String,
    /// The columns of every batch, in order. They are matched to the table's by name.
    pub columns: Vec<Column>,
    /// Needed when the table already holds rows.
    pub mode: Option<Mode>,
    /// Allows a table that cannot roll back.
    pub non_atomic: bool,
    /// Rounds numbers and times to the digits that their columns keep, where they would be refused.
    pub round: bool,
}

/// What becomes of the rows that the table already holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mode {
    Append,
    /// A row whose key is already there updates that row.
    Upsert,
    /// Deletes the rows that meet a condition in the database's own SQL, or all rows.
    Replace {
        condition: Option<String>,
    },
}

/// What a committed export did.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Exported {
    pub rows: u64,
    pub deleted: u64,
    pub created_table: bool,
    /// Columns of the export that were not sent, because the table generates them.
    pub columns_left_out: Vec<String>,
    pub method: Method,
}

/// How the rows travelled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    LoadData,
    Copy,
    Inserts,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LoadData => "LOAD DATA LOCAL",
            Self::Copy => "COPY",
            Self::Inserts => "batched inserts",
        })
    }
}

/// Writes `batches` in one transaction, and blocks until it has ended.
///
/// `batches` is read on another thread. An error from it rolls back, and is returned as it is. Every other error
/// names the table.
pub fn export(
    connection: &Connection,
    export: &Export,
    batches: impl Iterator<Item = Result<RecordBatch>> + Send,
) -> Result<Exported> {
    let mut upstream = None;
    let batches = batches.inspect(|batch| upstream = batch.as_ref().err().cloned());
    let table = &export.table;
    let outcome = match connection {
        Connection::Server(server) => match server.vendor {
            Vendor::MySql => {
                MySqlTarget::open(server, table).and_then(|target| transaction::run(target, export, batches))
            }
            Vendor::Postgres => {
                PostgresTarget::open(server, table).and_then(|target| transaction::run(target, export, batches))
            }
        },
        Connection::Sqlite(path) => {
            SqliteTarget::open(path, table).and_then(|target| transaction::run(target, export, batches))
        }
    };
    outcome.map_err(|error| upstream.unwrap_or_else(|| error.context(format_args!("cannot export to {table}"))))
}
