//! Starting one snapshot on several connections.
//!
//! MySQL cannot share a snapshot. So each connection starts its own, in a way that shows that no write came between.

use std::collections::HashMap;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use mysql::Conn;
use mysql::prelude::Queryable;
use skep_error::{Error, Result};

use super::connect::{error, error_code};
use super::origin::Origin;
use crate::source::SnapshotMethod;

const LOCK_TRIES: usize = 3;
const LOG_TRIES: usize = 20;
/// Writers wait for this long and a round trip, twice this at most, and then for the snapshots to start.
const LOCK_PATIENCE: Duration = Duration::from_millis(60);
/// A commit shows a little after it reaches the redo log, so the log must be still for this long on either side.
const QUIET: Duration = Duration::from_millis(100);
/// Access denied to a database, and to a table.
const DENIED: [u16; 2] = [1044, 1142];

/// Gives `first` and up to `wanted - 1` more connections, which all see the same rows in `tables`.
pub(super) fn begin(
    origin: &Origin,
    first: Conn,
    wanted: usize,
    tables: &[&str],
) -> Result<(Vec<Conn>, SnapshotMethod)> {
    let mut readers = Readers { origin, conns: vec![first] };
    let method = if wanted > 1 { readers.share(wanted, tables)? } else { SnapshotMethod::OneConnection };
    if matches!(method, SnapshotMethod::OneConnection | SnapshotMethod::Fallback(_)) {
        readers.conns.truncate(1);
        readers.start()?;
    }
    Ok((readers.conns, method))
}

/// Why a step did not work, or `None` if it did.
type Obstacle = Option<&'static str>;

struct Readers<'a> {
    origin: &'a Origin,
    /// Never empty.
    conns: Vec<Conn>,
}

impl Readers<'_> {
    fn share(&mut self, wanted: usize, tables: &[&str]) -> Result<SnapshotMethod> {
        let mut others = self.open_more(wanted - 1 + tables.len());
        if others.is_empty() {
            return Ok(SnapshotMethod::Fallback("a second connection to the same server failed".to_owned()));
        }
        let spares = others.split_off(others.len().min(wanted - 1));
        self.conns.extend(others);
        self.stop_clocks()?;
        let Some(lock) = self.by_lock(tables, spares)? else { return Ok(SnapshotMethod::BriefLock) };
        let Some(log) = self.by_log()? else { return Ok(SnapshotMethod::LogPosition) };
        let Some(quiet) = self.by_quiet()? else { return Ok(SnapshotMethod::QuietServer) };
        Ok(SnapshotMethod::Fallback(format!("{lock}, {log}, and {quiet}")))
    }

    /// As many of `count` connections as the server allows.
    fn open_more(&self, count: usize) -> Vec<Conn> {
        let origin = self.origin;
        at_once(0..count, |_| origin.reconnect()).into_iter().flatten().collect()
    }

    /// Makes `NOW()` in a user's condition the same for every range. A server may forbid that, which costs little.
    fn stop_clocks(&mut self) -> Result<()> {
        if let Ok(now) = text(self.first(), "SELECT @@timestamp")?.parse::<f64>() {
            at_once(&mut self.conns, |conn| conn.query_drop(format!("SET timestamp = {now}")).map_err(error));
        }
        Ok(())
    }

    fn first(&mut self) -> &mut Conn {
        &mut self.conns[0]
    }

    fn start(&mut self) -> Result<()> {
        let start = |conn: &mut Conn| conn.query_drop("START TRANSACTION WITH CONSISTENT SNAPSHOT").map_err(error);
        at_once(&mut self.conns, start).into_iter().collect()
    }

    /// Each table is locked by a connection of its own. One statement for all would hold one table while it waits for
    /// the next, and the server would settle that deadlock by ending the application's transaction.
    fn by_lock(&mut self, tables: &[&str], opened: Vec<Conn>) -> Result<Obstacle> {
        let mut opened = Some(opened);
        for _ in 0..LOCK_TRIES {
            let spares = opened.take().unwrap_or_else(|| self.open_more(tables.len()));
            if spares.len() < tables.len() {
                return Ok(Some("the server has no connection to spare for a lock"));
            }
            match self.lock(spares, tables)? {
                Locks::Held(mut holders) => {
                    self.start()?;
                    // A holder that is still connected has held its lock all along.
                    let unlocked = at_once(&mut holders, |conn| conn.query_drop("UNLOCK TABLES").map_err(error));
                    if unlocked.iter().all(Result::is_ok) {
                        return Ok(None);
                    }
                }
                Locks::Denied => return Ok(Some("this login lacks the LOCK TABLES privilege")),
                Locks::Busy => thread::sleep(LOCK_PATIENCE),
            }
        }
        Ok(Some("the tables were too busy to lock"))
    }

    fn lock(&mut self, mut spares: Vec<Conn>, tables: &[&str]) -> Result<Locks> {
        // Should this process stall, the server ends the wait or the lock by itself.
        let guard = |spare: &mut Conn| spare.query_drop("SET lock_wait_timeout = 1, wait_timeout = 1").map_err(error);
        let asked = Instant::now();
        if !at_once(&mut spares, guard).iter().all(Result::is_ok) {
            return Ok(Locks::Busy);
        }
        // A lock's time on the way to a distant server and back holds up no writer.
        let patience = LOCK_PATIENCE + asked.elapsed().min(LOCK_PATIENCE);
        let mut waiting: Vec<_> = spares.iter().map(Conn::connection_id).collect();
        let (sender, receiver) = mpsc::channel();
        for (mut spare, table) in spares.into_iter().zip(tables) {
            let (sender, lock) = (sender.clone(), format!("LOCK TABLES {table} READ"));
            thread::Builder::new().spawn(move || {
                let locked = spare.query_drop(lock);
                drop(sender.send((spare, locked)));
            })?;
        }
        let deadline = Instant::now() + patience;
        let (mut holders, mut denied) = (Vec::new(), false);
        while !waiting.is_empty()
            && let Ok((spare, locked)) = receiver.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            waiting.retain(|&id| id != spare.connection_id());
            match locked {
                Ok(()) => holders.push(spare),
                Err(cause) => denied |= error_code(&cause).is_some_and(|code| DENIED.contains(&code)),
            }
        }
        if holders.len() == tables.len() {
            return Ok(Locks::Held(holders));
        }
        // Closing a connection frees its lock. Killing one fails only if it has already gone.
        drop((holders, receiver));
        for id in waiting {
            drop(self.first().query_drop(format!("KILL {id}")));
        }
        Ok(if denied { Locks::Denied } else { Locks::Busy })
    }

    /// A log that is off, or that lacks a replica's writes, would always look still.
    fn by_log(&mut self) -> Result<Obstacle> {
        let names = "'log_bin', 'log_slave_updates', 'log_replica_updates', 'gtid_mode'";
        let settings = show(self.first(), "GLOBAL VARIABLES", names)?;
        let is_on = |name| settings.get(name).is_some_and(|value| value == "ON");
        let logs_all = is_on("log_slave_updates") || is_on("log_replica_updates");
        let status = show(self.first(), "GLOBAL STATUS", "'Slaves_running', 'Binlog_snapshot_file'")?;
        let is_no_replica = status.get("Slaves_running").is_some_and(|count| count == "0");
        let start_together = match status.get("Binlog_snapshot_file") {
            Some(_) if is_on("log_bin") && (logs_all || is_no_replica) => Self::start_at_one_position,
            None if is_on("gtid_mode") && logs_all => Self::start_between_gtids,
            _ => return Ok(Some("the server keeps no usable log")),
        };
        for _ in 0..LOG_TRIES {
            if start_together(self)? {
                return Ok(None);
            }
        }
        Ok(Some("the server's log kept moving"))
    }

    /// MariaDB tells the place in its log of each snapshot.
    fn start_at_one_position(&mut self) -> Result<bool> {
        self.start()?;
        let position = |conn| show(conn, "STATUS", "'Binlog_snapshot_file', 'Binlog_snapshot_position'");
        let positions = self.conns.iter_mut().map(position).collect::<Result<Vec<_>>>()?;
        Ok(positions.iter().all(|position| Some(position) == positions.first()))
    }

    /// In MySQL a commit shows before it is listed as executed, but it is listed as owned until then.
    fn start_between_gtids(&mut self) -> Result<bool> {
        const EXECUTED: &str = "SELECT @@GLOBAL.gtid_executed";
        let before = text(self.first(), EXECUTED)?;
        self.start()?;
        Ok(text(self.first(), "SELECT @@GLOBAL.gtid_owned")?.is_empty() && text(self.first(), EXECUTED)? == before)
    }

    fn by_quiet(&mut self) -> Result<Obstacle> {
        let position =
            |conn: &mut Conn| show(conn, "GLOBAL STATUS", "'Innodb_lsn_current', 'Innodb_redo_log_current_lsn'");
        let before = position(self.first())?;
        if before.is_empty() {
            return Ok(Some("the server does not tell whether it is being written to"));
        }
        thread::sleep(QUIET);
        self.start()?;
        thread::sleep(QUIET);
        Ok((position(self.first())? != before).then_some("the server is being written to"))
    }
}

enum Locks {
    Held(Vec<Conn>),
    Denied,
    Busy,
}

fn text(conn: &mut Conn, sql: &str) -> Result<String> {
    Ok(conn.query_first(sql).map_err(error)?.flatten().unwrap_or_default())
}

/// Those of the variables `names` that this server has.
fn show(conn: &mut Conn, scope: &str, names: &str) -> Result<HashMap<String, String>> {
    let rows = conn.query(format!("SHOW {scope} WHERE Variable_name IN ({names})")).map_err(error)?;
    Ok(rows.into_iter().collect())
}

/// Works on all items side by side, so that they cost one round trip in all.
fn at_once<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Vec<Result<T>> {
    thread::scope(|scope| {
        let spawn = |item| thread::Builder::new().spawn_scoped(scope, || work(item));
        let threads: Vec<_> = items.into_iter().map(spawn).collect();
        let stopped = |_| Error::internal("a connection's thread stopped unexpectedly");
        threads.into_iter().map(|thread| thread?.join().map_err(stopped)?).collect()
    })
}
