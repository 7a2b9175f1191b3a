//! A committed change, as steps that can be taken again after a crash at any point.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_error::{Context, Result};

use super::locks::Subjects;
pub(super) use crate::storage::Move;
use crate::{Batch, CatalogChange, Location, Warehouse};

/// This is stored, so a change to it needs a migration.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct JournalEntry {
    pub(crate) id: String,
    pub(super) subjects: Subjects,
    /// Old files and folders, and where in the trash they go.
    pub(super) discards: Vec<Move>,
    pub(super) moves: Vec<Move>,
    /// Folders to remove if the steps leave them empty, the deepest first.
    pub(super) prunes: Vec<Location>,
    pub(super) catalog: Vec<CatalogChange>,
}

impl Warehouse {
    /// The oldest journal entry that touches any of the subjects.
    pub(super) fn unfinished(&self, subjects: &Subjects) -> Result<Option<JournalEntry>> {
        Ok(self.ledger.unfinished()?.into_iter().find(|entry| !entry.subjects.is_disjoint(subjects)))
    }

    pub(super) fn is_unfinished(&self, id: &str) -> Result<bool> {
        Ok(self.ledger.unfinished()?.iter().any(|entry| entry.id == id))
    }

    /// Finishes another process's entry, unless a third has done so. The caller holds its gates.
    pub(super) fn resume(&self, entry: &JournalEntry) -> Result<()> {
        if self.is_unfinished(&entry.id)? {
            let subjects: Vec<_> = entry.subjects.iter().map(ToString::to_string).collect();
            self.replay(entry).context(|| format!("cannot finish an earlier write to {}", subjects.join(", ")))?;
        }
        Ok(())
    }

    /// Another process may be replaying the same entry, or may finish it while this one is paused.
    pub(super) fn replay(&self, entry: &JournalEntry) -> Result<()> {
        let JournalEntry { id, discards, moves, .. } = entry;
        let (is_unfinished, leftovers) = (|| self.is_unfinished(id), Mutex::default());
        let batch = Batch { id, discards, moves, is_unfinished: &is_unfinished, leftovers: &leftovers };
        match self.take_steps(entry, &batch) {
            Ok(()) => self.ledger.finish(id)?,
            Err(_) if is_unfinished().is_ok_and(|unfinished| !unfinished) => {}
            failed => return failed,
        }
        // They are hidden, and the write is whole without this.
        leftovers.into_inner().iter().for_each(|folder| drop(self.storage.remove(folder)));
        Ok(())
    }

    fn take_steps(&self, entry: &JournalEntry, batch: &Batch) -> Result<()> {
        self.storage.move_all(batch)?;
        if entry.prunes.is_empty() && entry.catalog.is_empty() {
            return Ok(());
        }
        // Applied late, these would undo a newer write.
        batch.check()?;
        for folder in &entry.prunes {
            self.storage.remove_if_empty(folder)?;
        }
        if entry.catalog.is_empty() { Ok(()) } else { self.catalog.apply(&entry.catalog) }
    }
}
