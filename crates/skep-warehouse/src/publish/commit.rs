//! From a described change to a journal entry. Whatever could stop its steps is tried first.

use std::collections::BTreeSet;

use skep_error::Result;

use super::Change;
use crate::journal::JournalEntry;
use crate::location::LEDGER;
use crate::{Location, StoreKind, for_each_place};

impl Change<'_> {
    /// Makes the folders and writes the journal. `None` if there is nothing to do.
    pub(super) fn commit(mut self) -> Result<Option<JournalEntry>> {
        // What lies inside a discarded folder goes with it.
        let discarded = &self.discarded;
        self.entry.discards.retain(|step| !step.from.ancestors().skip(1).any(|folder| discarded.contains(&folder)));
        self.folders.extend(self.entry.discards.iter().filter_map(|step| step.to.parent()));
        // A folder that is moved into place must find its name free.
        for step in &self.entry.moves {
            self.folders.remove(&step.to);
        }
        self.entry.prunes.sort_unstable_by(|a, b| b.cmp(a));
        self.entry.prunes.dedup();
        self.note_changed_files();
        let JournalEntry { discards, moves, catalog, .. } = &self.entry;
        let is_empty = discards.is_empty() && moves.is_empty() && catalog.is_empty() && self.cursors.is_empty();

        let mut made = Vec::new();
        let committed = self.make_folders(&mut made).and_then(|()| match is_empty {
            true => Ok(()),
            false => {
                self.entry.check_rights(&*self.warehouse.storage)?;
                self.warehouse.catalog.check(&self.entry.catalog)?;
                self.ledger.commit(&self.entry, &self.cursors)
            }
        });
        if committed.is_err() {
            for folder in made.iter().rev() {
                let _ = self.warehouse.storage.remove_if_empty(folder);
            }
        }
        committed.map(|()| (!is_empty).then_some(self.entry))
    }

    fn make_folders(&self, made: &mut Vec<Location>) -> Result<()> {
        let storage = &self.warehouse.storage;
        let (mut unknown, mut asked) = (Vec::from_iter(self.folders.iter().cloned()), self.folders.clone());
        while !unknown.is_empty() {
            let found = for_each_place(&unknown, |folder| folder, |folder| storage.stat(folder))?;
            let missing: Vec<_> = unknown.into_iter().zip(found).filter(|it| it.1.is_none()).map(|it| it.0).collect();
            unknown = missing.iter().filter_map(Location::parent).filter(|it| asked.insert(it.clone())).collect();
            made.extend(missing);
        }
        made.sort_unstable();
        for_each_place(&Vec::from_iter(&self.folders), |folder| folder, |folder| storage.create_folder(folder))?;
        self.close_trashes(made)?;
        let parents: BTreeSet<_> = made.iter().filter_map(Location::parent).collect();
        storage.sync_all(&Vec::from_iter(parents))
    }

    /// A file in a trash that others use must be no more open to them than it was.
    fn close_trashes(&self, made: &[Location]) -> Result<()> {
        for trash in self.trashes.iter().filter(|trash| matches!(trash.store(), StoreKind::Hdfs | StoreKind::Local)) {
            // One name may stand for several of the store's users.
            if made.contains(trash)
                && let Some(all) = trash.parent().filter(|all| all.parent().is_some_and(|it| it.name() == LEDGER))
                && let Some(all) = self.warehouse.storage.stat(&all)?
            {
                let _ = self.warehouse.storage.share_folder(trash, all.mode);
            }
            let steps = self.entry.discards.iter().filter(|step| trash.contains(&step.to));
            let mode = self.warehouse.trash_mode(trash, &steps.filter_map(|step| step.from.parent()).collect())?;
            let is_own = |folder: &&Location| trash.path_to(folder).is_some_and(|path| !path.is_empty());
            let is_needed = |folder: &&Location| mode != 0o700 || folder.parent().as_ref() == Some(trash);
            let (folders, storage) =
                (Vec::from_iter(made.iter().filter(is_own).filter(is_needed)), &self.warehouse.storage);
            for_each_place(&folders, |folder| folder, |folder| storage.share_folder(folder, mode))?;
        }
        Ok(())
    }
}
