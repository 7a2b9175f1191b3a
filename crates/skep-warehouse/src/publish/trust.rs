//! Others can write the shared ledger, and their entries are finished with this user's rights. So these must keep to
//! the tables that they locked.

use std::collections::HashSet;

use skep_error::{Error, Result};

use super::trash;
use crate::journal::JournalEntry;
use crate::location::staging_name;
use crate::subject::Subjects;
use crate::{CatalogChange, Location, Subject, TableName, Warehouse};

impl Warehouse {
    /// Refuses an entry that reaches beyond its tables, their partitions, its own staging folder and trash, and the
    /// plain folders among `ours`, which this job is itself about to change.
    pub(super) fn check_confined(&self, entry: &JournalEntry, ours: &Subjects) -> Result<()> {
        let Some(shared) = &self.shared else { return Ok(()) };
        let refuse = |what: &dyn std::fmt::Display| {
            Err(Error::refused(format!("it was made on another machine or by another user, and would change {what}"))
                .hint("run `skep recover` there, as that user")
                .hint(format!("or, to take its steps with your own rights: skep recover --finish {}", entry.id)))
        };
        if let Some(subject) = entry.subjects.iter().find(|subject| subject.is_private()) {
            return refuse(&format_args!("the temporary table {subject}"));
        }
        if let Some(subject) = entry.catalog.iter().flat_map(subjects_of).find(|it| !entry.subjects.contains(it)) {
            return refuse(&subject);
        }

        let mut folders = HashSet::new();
        for subject in &entry.subjects {
            match subject {
                Subject::Table(name) => folders.extend(self.folders_of(name, shared.warehouse_folder()?)?),
                Subject::Folder(folder) if ours.contains(subject) => folders.extend([folder.clone()]),
                _ => {}
            }
        }
        let staging = staging_name(&entry.id);
        let is_in_table = |place: &Location| place.ancestors().any(|above| folders.contains(&above));
        let is_staged = |place: &Location| place.ancestors().any(|above| above.name() == staging);
        let discards =
            entry.discards.iter().map(|it| (it, is_in_table(&it.from), trash::is_kept_by(&it.to, &entry.id)));
        let moves =
            entry.moves.iter().map(|it| (it, is_in_table(&it.from) || is_staged(&it.from), is_in_table(&it.to)));
        for (step, may_leave, may_arrive) in discards.chain(moves) {
            for (place, may) in [(&step.from, may_leave), (&step.to, may_arrive)] {
                if !may || !place.is_normal() || shared.is_on_this_machine(place)? {
                    return refuse(place);
                }
            }
        }
        Ok(())
    }

    /// Where the catalog has a table and its partitions, and where a new one would be.
    fn folders_of(&self, name: &TableName, warehouse: &Location) -> Result<Vec<Location>> {
        // Another machine's embedded catalog may have a database that ours lacks.
        let database = self.catalog.database(&name.database)?.map_or_else(|| self.new_database(&name.database), Ok)?;
        let mut folders = vec![database.table_location(&name.table)];
        if let Some(table) = self.catalog.table(name)? {
            folders.extend(self.catalog.partitions(name)?.into_iter().map(|partition| partition.location));
            folders.push(table.location);
        }
        folders.retain(|folder| !folder.contains(warehouse));
        Ok(folders)
    }
}

/// What must have been locked for a change to a table or a database. Views and functions hold no rows.
fn subjects_of(change: &CatalogChange) -> Vec<Subject> {
    match change {
        CatalogChange::DropDatabase(name) => vec![Subject::Database(name.clone())],
        // This only clears statistics, also those of tables that share a folder with the subjects.
        CatalogChange::FilesChanged { .. } => Vec::new(),
        _ => change.tables().into_iter().cloned().map(Subject::Table).collect(),
    }
}
