//! The journal and the cursors in SQLite, and locks as `flock`, which the system releases when a process dies.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;

use rusqlite::{Connection, params};
use skep_error::{Context, Result};
use twox_hash::XxHash3_128;

use super::{Embedded, from_json, to_json};
use crate::ledger::{CursorChange, Ledger, Lock, LockMode};
use crate::publish::JournalEntry;
use crate::{Cursor, Location, TableName};

impl Embedded {
    /// Named by a hash, since a lock's name can be longer than a file's.
    fn lock_path(&self, name: &str) -> PathBuf {
        self.locks.join(format!("{:032x}", XxHash3_128::oneshot(name.as_bytes())))
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        let path = self.lock_path(name);
        let file = File::options().read(true).append(true).create(true).open(&path);
        file.context(|| format!("cannot open the lock file {}", path.display()))
    }
}

impl Ledger for Embedded {
    fn lock(&self, name: &str, mode: LockMode) -> Result<Lock> {
        let file = self.lock_file(name)?;
        match mode {
            LockMode::Shared => file.lock_shared(),
            LockMode::Exclusive => file.lock(),
        }
        .context(|| format!("cannot take a lock in {}", self.locks.display()))?;
        Ok(Box::new(file))
    }

    fn try_lock(&self, name: &str, mode: LockMode) -> Result<Option<Lock>> {
        let file = self.lock_file(name)?;
        let taken = match mode {
            LockMode::Shared => file.try_lock_shared(),
            LockMode::Exclusive => file.try_lock(),
        };
        match taken {
            Ok(()) => Ok(Some(Box::new(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => {
                Err(error).context(|| format!("cannot take a lock in {}", self.locks.display()))
            }
        }
    }

    fn add_staging(&self, id: &str, folder: &Location) -> Result<()> {
        self.transaction(|db| db.execute("INSERT INTO stagings VALUES (?, ?)", [id, &to_json(folder)?]).map(drop))
    }

    fn stagings(&self) -> Result<Vec<(String, Location)>> {
        self.rows("SELECT id, folder FROM stagings", [], |row| Ok((row.get(0)?, from_json(row, 1)?)))
    }

    fn remove_staging(&self, id: &str) -> Result<()> {
        // Another process that is clearing the same staging folder may have removed it.
        let _ = fs::remove_file(self.lock_path(id));
        self.transaction(|db| db.execute("DELETE FROM stagings WHERE id = ?", [id]).map(drop))
    }

    fn commit(&self, entry: &JournalEntry, cursors: &[CursorChange]) -> Result<()> {
        self.transaction(|db| {
            db.execute("INSERT INTO journal (id, entry) VALUES (?, ?)", [&entry.id, &to_json(entry)?])?;
            cursors.iter().try_for_each(|change| change_cursor(db, change).map(drop))
        })
    }

    fn unfinished(&self) -> Result<Vec<JournalEntry>> {
        self.rows("SELECT entry FROM journal ORDER BY sequence", [], |row| from_json(row, 0))
    }

    fn finish(&self, id: &str) -> Result<()> {
        self.transaction(|db| db.execute("DELETE FROM journal WHERE id = ?", [id]).map(drop))
    }

    fn cursors(&self, table: &TableName) -> Result<Vec<Cursor>> {
        let sql =
            "SELECT source, position, is_stale, seen FROM cursors WHERE database = ? AND table_name = ? ORDER BY 1";
        self.rows(sql, [&table.database, &table.table], |row| {
            Ok(Cursor { source: row.get(0)?, position: row.get(1)?, is_stale: row.get(2)?, seen: row.get(3)? })
        })
    }
}

fn change_cursor(db: &Connection, change: &CursorChange) -> rusqlite::Result<usize> {
    const OF_TABLE: &str = "WHERE database = ?1 AND table_name = ?2";
    match change {
        CursorChange::Set(name, cursor) => db.execute(
            "REPLACE INTO cursors VALUES (?, ?, ?, ?, ?, ?)",
            params![name.database, name.table, cursor.source, cursor.position, cursor.is_stale, cursor.seen],
        ),
        CursorChange::MarkStale(name) => {
            db.execute(&format!("UPDATE cursors SET is_stale = 1 {OF_TABLE}"), [&name.database, &name.table])
        }
        CursorChange::Clear(name) => {
            db.execute(&format!("DELETE FROM cursors {OF_TABLE}"), [&name.database, &name.table])
        }
        CursorChange::Rename { from, to } => db.execute(
            &format!("UPDATE cursors SET database = ?3, table_name = ?4 {OF_TABLE}"),
            [&from.database, &from.table, &to.database, &to.table],
        ),
    }
}
