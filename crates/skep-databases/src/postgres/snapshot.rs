//! Starting one snapshot on several connections.
//!
//! To an earlier snapshot, a table looks empty after a `TRUNCATE` or a rewrite. So the tables are locked first, in the
//! mode of any `SELECT`, which holds up no writer.

use std::thread;

use skep_error::Result;

use super::catalog::read;
use super::client::Client;
use super::connect::{error, quote_text};
use crate::source::SnapshotMethod;

const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY";
/// Lets a transaction, and so its snapshot, outlive a statement that fails.
const MARK: &str = "SAVEPOINT begun";
pub(super) const RECOVER: &str = "ROLLBACK TO begun";

/// `LOCK` takes no other kind of relation, and needs a privilege on the whole table.
const LOCKED: &str = "
    SELECT DISTINCT relation::regclass::text FROM pg_locks JOIN pg_class c ON c.oid = relation
    WHERE pid = pg_backend_pid() AND relkind IN ('r', 'p') AND relnamespace <> 'pg_catalog'::regnamespace
        AND has_table_privilege(relation, 'SELECT')";

/// The quoted names of the tables that reading these tables, views or subqueries touches.
pub(super) fn tables_behind(client: &mut Client, relations: &[&str]) -> Result<Vec<String>> {
    client.batch_execute("BEGIN").map_err(error)?;
    for relation in relations {
        client.query_unprepared(&format!("SELECT FROM {relation} LIMIT 0")).map_err(error)?;
    }
    let tables = read(client.query(LOCKED, &[]), |row| row.try_get(0))?;
    client.batch_execute("ROLLBACK").map_err(error)?;
    Ok(tables)
}

/// Starts the snapshot on `first`, and gives up to `wanted - 1` more connections that share it.
pub(super) fn begin(
    first: &mut Client,
    open: impl Fn() -> Result<Client> + Sync,
    wanted: usize,
    tables: &[String],
) -> Result<(Vec<Client>, SnapshotMethod)> {
    let lock = |option| {
        if tables.is_empty() {
            String::new()
        } else {
            format!("LOCK {} IN ACCESS SHARE MODE {option}", tables.join(", "))
        }
    };
    first.batch_execute(&format!("{BEGIN}; {}; SELECT", lock(""))).map_err(error)?;
    let mut outcome = (Vec::new(), SnapshotMethod::OneConnection);
    if wanted > 1 {
        let id: String =
            first.query_one("SELECT pg_export_snapshot()", &[]).and_then(|row| row.try_get(0)).map_err(error)?;
        // Waiting would be for an ALTER that in turn waits for the first connection.
        let join = format!("{BEGIN}; SET TRANSACTION SNAPSHOT {}; {}; {MARK}", quote_text(&id), lock("NOWAIT"));
        let join = || open().and_then(|mut client| client.batch_execute(&join).map(|()| client).map_err(error));
        let others: Vec<_> = thread::scope(|scope| {
            let threads: Vec<_> = (1..wanted).map(|_| thread::Builder::new().spawn_scoped(scope, join)).collect();
            threads.into_iter().filter_map(|thread| thread.ok()?.join().ok()?.ok()).collect()
        });
        outcome = if others.is_empty() {
            (others, SnapshotMethod::Fallback("a second connection could not join the snapshot".to_owned()))
        } else {
            (others, SnapshotMethod::Exported)
        };
    }
    first.batch_execute(MARK).map_err(error)?;
    Ok(outcome)
}
