//! The name under which an export fills a table that it creates.
//!
//! `CREATE TABLE` cannot be rolled back, so a killed export would leave an empty table that looks like a result.

use mysql::Conn;
use mysql::prelude::Queryable;
use skep_error::{Error, Result};
use twox_hash::XxHash3_128;

use super::connect::{error, error_code, quote_name};

const PREFIX: &str = "_skep_draft_";
/// Long enough for the server to roll back an export that was killed.
const PATIENCE_SECONDS: u32 = 600;
/// The two ways of saying that a table does not exist.
const MISSING: [u16; 2] = [1017, 1146];

pub(super) fn is_draft(table: &str) -> bool {
    table.starts_with(PREFIX)
}

/// A name that is the same for every export to one table, so that the next one finds what a killed one left.
pub(super) struct Draft {
    pub(super) name: String,
    /// Quoted, with its database.
    pub(super) table: String,
}

impl Draft {
    /// Takes the name for as long as the connection lasts. `None` if the server has no named locks.
    pub(super) fn reserve(conn: &mut Conn, database: &str, table: &str) -> Result<Option<Self>> {
        let name = format!("{PREFIX}{:032x}", XxHash3_128::oneshot(format!("{database}\0{table}").as_bytes()));
        match conn.query_first(format!("SELECT GET_LOCK('{name}', {PATIENCE_SECONDS}) <=> 1")) {
            Ok(Some(true)) => Ok(Some(Self { table: format!("{}.{}", quote_name(database), quote_name(&name)), name })),
            Ok(_) => Err(Error::refused("another export is creating the table").hint("wait until it has ended")),
            Err(cause) if error_code(&cause).is_some() => Ok(None),
            Err(cause) => Err(error(cause)),
        }
    }

    /// Drops what a killed export left, and tells whether this login may fill the draft and rename it to `table`.
    pub(super) fn prepare(&self, conn: &mut Conn, table: &str) -> bool {
        let draft = &self.table;
        // The server checks the privileges on all of the names before it finds that there is nothing to rename.
        let rehearsal = format!("RENAME TABLE {draft} TO {table}, {table} TO {draft}");
        conn.query_drop(format!("DROP TABLE IF EXISTS {draft}")).is_ok()
            && conn
                .query_drop(rehearsal)
                .is_err_and(|cause| error_code(&cause).is_some_and(|code| MISSING.contains(&code)))
    }
}
