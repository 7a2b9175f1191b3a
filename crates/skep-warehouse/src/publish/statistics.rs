//! Telling the catalog whose files have changed, since Hive and Spark answer queries from stored statistics.

use std::collections::BTreeSet;

use super::Change;
use crate::{CatalogChange, Location, Subject};

impl Change<'_> {
    pub(super) fn note_changed_files(&mut self) {
        let entry = &mut self.entry;
        // A rename keeps the files as they are.
        let is_rename =
            |change| matches!(change, &CatalogChange::RenameTable { .. } | &CatalogChange::MovePartition { .. });
        if entry.catalog.iter().any(is_rename) {
            return;
        }
        // The statistics of what is dropped go with it.
        let is_drop = |change| matches!(change, &CatalogChange::DropTable(_) | &CatalogChange::DropPartition { .. });
        if entry.moves.is_empty() && entry.catalog.iter().any(is_drop) {
            return;
        }
        let moved = entry.moves.iter().flat_map(|step| [&step.from, &step.to]);
        let places = entry.discards.iter().map(|step| &step.from).chain(moved);
        // What is named like a partition's folder is most likely one, and not a file in its parent.
        let folder_of = |place: &Location| match place.name().contains('=') {
            true => Some(place.clone()),
            false => place.parent(),
        };
        let folders: BTreeSet<_> = places.filter(|place| !place.is_staged()).filter_map(folder_of).collect();
        for subject in entry.subjects.iter().filter(|_| !folders.is_empty()) {
            if let Subject::Table(table) = subject {
                let folders = folders.iter().cloned().collect();
                entry.catalog.push(CatalogChange::FilesChanged { table: table.clone(), folders });
            }
        }
    }
}
