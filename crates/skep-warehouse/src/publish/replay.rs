//! Taking the steps of a committed write, for its author or for whoever has adopted it.

use parking_lot::Mutex;
use skep_error::Result;

use crate::journal::JournalEntry;
use crate::ledger::Ledger;
use crate::{Batch, Catalog, Warehouse};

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
