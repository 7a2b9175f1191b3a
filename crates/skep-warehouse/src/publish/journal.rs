//! A committed change, as steps that can be taken again after a crash at any point.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use skep_error::{Context, Error, Result};

use super::locks::Subjects;
use crate::{CatalogChange, Location, Storage, Warehouse};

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

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Move {
    pub(super) from: Location,
    pub(super) to: Location,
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

    pub(super) fn replay(&self, entry: &JournalEntry) -> Result<()> {
        let storage = &*self.storage;
        // A new file may take an old one's name, so only the trash can tell whether the old one has gone.
        // One that was removed by hand meanwhile leaves an empty folder there, to the same end.
        take_moves(storage, &entry.discards, |gone| storage.create_folder(&gone.to))?;
        take_moves(storage, &entry.moves, |lost| {
            Err(Error::not_found(format!("{} was removed before it could be moved to {}", lost.from, lost.to))
                .hint("put it back; or, to go on without its rows, create an empty file in its place"))
        })?;
        for folder in &entry.prunes {
            storage.remove_if_empty(folder)?;
        }
        if !entry.catalog.is_empty() {
            self.catalog.apply(&entry.catalog)?;
        }
        self.ledger.finish(&entry.id)
    }
}

fn take_moves(
    storage: &(dyn Storage + 'static),
    moves: &[Move],
    on_missing: impl Fn(&Move) -> Result<()>,
) -> Result<()> {
    let mut touched = BTreeSet::new();
    for step in moves {
        if storage.stat(&step.to)?.is_none() {
            step.to.parent().map_or(Ok(()), |folder| storage.create_folder(&folder))?;
            match storage.stat(&step.from)? {
                Some(_) => storage.rename(&step.from, &step.to)?,
                None => on_missing(step)?,
            }
        }
        touched.extend(step.from.parent().into_iter().chain(step.to.parent()));
    }
    let remaining = touched.iter().filter_map(|folder| storage.stat(folder).transpose());
    storage.sync_all(&remaining.map(|entry| Ok(entry?.location)).collect::<Result<Vec<_>>>()?)
}
