//! A committed change, as steps that can be taken again after a crash at any point.

use serde::{Deserialize, Serialize};

use crate::storage::Move;
use crate::subject::Subjects;
use crate::{CatalogChange, Location};

/// This is stored, so a change to it needs a migration.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct JournalEntry {
    pub(crate) id: String,
    pub(crate) subjects: Subjects,
    /// Old files and folders, and where in the trash they go.
    pub(crate) discards: Vec<Move>,
    pub(crate) moves: Vec<Move>,
    /// Folders to remove if the steps leave them empty, the deepest first.
    pub(crate) prunes: Vec<Location>,
    pub(crate) catalog: Vec<CatalogChange>,
}

impl JournalEntry {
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
