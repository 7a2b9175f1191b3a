//! A committed change, as steps that can be taken again after a crash at any point.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_error::Result;

use super::locks::Subjects;
use crate::ledger::Ledger;
pub(super) use crate::storage::Move;
use crate::{Batch, Catalog, CatalogChange, Location, Warehouse};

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

impl JournalEntry {
    pub(crate) fn subjects(&self) -> &Subjects {
        &self.subjects
    }

    pub(crate) fn definitions(&self) -> &[CatalogChange] {
        &self.catalog
    }

    /// Leaves out the steps that are not ours to take.
    pub(crate) fn keep(&mut self, files: bool, definitions: bool) {
        if !files {
            (self.discards, self.moves, self.prunes) = Default::default();
        }
        if !definitions {
            self.catalog.clear();
        }
    }
}

impl Warehouse {
    /// If this process is paused for long, another takes the entry over, and this one then fails.
    pub(super) fn replay(&self, ledger: &dyn Ledger, entry: &JournalEntry) -> Result<()> {
        let JournalEntry { id, discards, moves, .. } = entry;
        let (confirm, leftovers) = (|| ledger.confirm(id), Mutex::default());
        let batch = Batch { id, discards, moves, confirm: &confirm, leftovers: &leftovers };
        batch.check()?;
        self.take_steps(ledger, entry, &batch)?;
        ledger.finish(id)?;
        // They are hidden, and the write is whole without this.
        leftovers.into_inner().iter().for_each(|folder| drop(self.storage.remove(folder)));
        Ok(())
    }

    fn take_steps(&self, ledger: &dyn Ledger, entry: &JournalEntry, batch: &Batch) -> Result<()> {
        self.storage.move_all(batch)?;
        if entry.prunes.is_empty() && entry.catalog.is_empty() {
            return Ok(());
        }
        // Applied late, these would undo a newer write.
        batch.check()?;
        for folder in &entry.prunes {
            self.storage.remove_if_empty(folder)?;
        }
        // The embedded journal may hold a write from before this home joined a metastore.
        let is_embedded = self.config.catalog.uri.is_some() && self.as_shared(ledger).is_none();
        let catalog: &dyn Catalog = if is_embedded { &*self.local } else { &*self.catalog };
        if entry.catalog.is_empty() { Ok(()) } else { catalog.apply(&entry.catalog) }
    }
}
