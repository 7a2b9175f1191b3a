//! The journal and the cursors in SQLite.

use std::fs;

use rusqlite::{Connection, params};
use skep_error::Result;

use super::{Embedded, from_json, to_json};
use crate::journal::JournalEntry;
use crate::ledger::{Adopted, CursorChange, Gates, Ledger, Lock, LockMode, Notify, Unfinished};
use crate::subject::Subjects;
use crate::{Cursor, Location, Subject, TableName};

impl Embedded {
    pub(crate) fn change_cursors(&self, changes: &[CursorChange]) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        self.transaction(|db| changes.iter().try_for_each(|change| change_cursor(db, change).map(drop)))
    }

    fn entry(&self, id: &str) -> Result<Option<JournalEntry>> {
        Ok(self.rows("SELECT entry FROM journal WHERE id = ?", [id], |row| from_json(row, 0))?.pop())
    }
}

impl Ledger for Embedded {
    fn lock(&self, _: &str, wanted: &[(Subject, LockMode)], on_wait: Notify) -> Result<Lock> {
        let locks = wanted.iter().map(|(subject, mode)| self.wait_for(subject, "write", *mode, on_wait));
        Ok(Box::new(locks.collect::<Result<Vec<_>>>()?))
    }

    fn is_locked(&self, subject: &Subject) -> Result<bool> {
        Ok(self.try_flock(&subject.lock_name("write"), LockMode::Shared)?.is_none())
    }

    fn close_gates(&self, id: &str, subjects: &Subjects, on_wait: Notify) -> Result<Lock> {
        let gates = self.take_gates(subjects, LockMode::Exclusive, on_wait)?;
        Ok(Box::new((gates, self.flock(&publishing(id), LockMode::Shared)?)))
    }

    fn pass_gates(&self, subjects: &Subjects) -> Result<Gates> {
        Ok(Gates::Held(Box::new(self.take_gates(subjects, LockMode::Shared, &|_| {})?)))
    }

    fn changed_since(&self, _: u64, _: &[TableName]) -> Result<Option<TableName>> {
        Ok(None)
    }

    fn add_staging(&self, id: &str, folder: &Location) -> Result<Lock> {
        let alive = self.flock(id, LockMode::Exclusive)?;
        self.transaction(|db| db.execute("INSERT INTO stagings VALUES (?, ?)", [id, &to_json(folder)?]).map(drop))?;
        Ok(Box::new(alive))
    }

    fn stagings(&self) -> Result<Vec<(String, Location)>> {
        self.rows("SELECT id, folder FROM stagings", [], |row| Ok((row.get(0)?, from_json(row, 1)?)))
    }

    fn remove_staging(&self, id: &str) -> Result<()> {
        // Another process that is clearing the same staging folder may have removed it.
        let _ = fs::remove_file(self.lock_path(id));
        self.transaction(|db| db.execute("DELETE FROM stagings WHERE id = ?", [id]).map(drop))
    }

    fn evict_the_dead(&self) -> Result<()> {
        Ok(())
    }

    fn sweep(&self, clear: &dyn Fn(&str, &Location)) -> Result<()> {
        for (id, folder) in self.stagings()? {
            if let Some(_owner) = self.try_flock(&id, LockMode::Exclusive)? {
                clear(&id, &folder);
            }
        }
        Ok(())
    }

    fn commit(&self, entry: &JournalEntry, cursors: &[CursorChange]) -> Result<()> {
        self.transaction(|db| {
            db.execute("INSERT INTO journal (id, entry) VALUES (?, ?)", [&entry.id, &to_json(entry)?])?;
            cursors.iter().try_for_each(|change| change_cursor(db, change).map(drop))
        })
    }

    fn unfinished(&self) -> Result<Vec<Unfinished>> {
        self.rows("SELECT id, entry -> '$.subjects' FROM journal ORDER BY sequence", [], |row| {
            Ok(Unfinished { id: row.get(0)?, subjects: from_json(row, 1)?, is_stuck: false })
        })
    }

    fn is_under_way(&self, id: &str) -> Result<bool> {
        // A write makes its folders in the trash before it is in the journal.
        let is_publishing = self.try_flock(&publishing(id), LockMode::Exclusive)?.is_none();
        Ok(is_publishing || !self.rows("SELECT 1 FROM journal WHERE id = ?", [id], |_| Ok(()))?.is_empty())
    }

    fn adopt(&self, write: &Unfinished, on_wait: Option<Notify>) -> Result<Option<Adopted>> {
        let gates = match on_wait {
            Some(on_wait) => Some(self.take_gates(&write.subjects, LockMode::Exclusive, on_wait)?),
            None => self.try_gates(&write.subjects)?,
        };
        let Some(gates) = gates else { return Ok(None) };
        Ok(self.entry(&write.id)?.map(|entry| Adopted { entry, is_own: true, _lock: Box::new(gates) }))
    }

    fn confirm(&self, _: &str) -> Result<()> {
        Ok(())
    }

    fn abandon(&self, write: &Unfinished, on_wait: Notify) -> Result<()> {
        let _gates = self.take_gates(&write.subjects, LockMode::Exclusive, on_wait)?;
        self.finish(&write.id)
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

/// Writes share a few such locks, so that no file is left for each. A neighbour's trash then only stays a little longer.
fn publishing(id: &str) -> String {
    format!("publishing {}", id.get(..2).unwrap_or(id))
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
