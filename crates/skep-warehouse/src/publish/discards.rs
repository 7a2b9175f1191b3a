//! Sending files and folders to the trash, and what must never go there.

use skep_error::{Error, Result};

use super::{Change, trash};
use crate::location::TRASH;
use crate::storage::Move;
use crate::{Entry, Location, Subject, Warehouse};

impl Change<'_> {
    /// Discards the folder of something that is dropped, unless it is another table's too. Returns whether it goes.
    pub(super) fn release(&mut self, folder: &Location) -> Result<bool> {
        let canonical = self.warehouse.storage.canonical(folder);
        if self.protected()?.iter().any(|(_, location)| *location == canonical) {
            return Ok(false);
        }
        self.discard(folder).map(|()| true)
    }

    /// What is discarded from here on is deleted once the change is made.
    pub fn skip_trash(&mut self) {
        self.trash_name = trash::brief_folder_name(&self.entry.id);
    }

    /// Moves a staged file to `to`. A file that is there goes to the trash.
    pub fn place(&mut self, staged: Location, to: &Location) -> Result<()> {
        self.discard(to)?;
        self.folders.extend(to.parent());
        self.entry.moves.push(Move { from: staged, to: to.clone() });
        Ok(())
    }

    /// Refuses to take away a folder in which another job is preparing files.
    pub fn check_idle(&self, folder: &Location) -> Result<()> {
        let stagings = self.ledger.stagings()?;
        if stagings.iter().any(|(id, staging)| *id != self.entry.id && folder.contains(staging)) {
            return Err(
                Error::refused(format!("another job is writing into {folder}")).hint("try again when it is done")
            );
        }
        Ok(())
    }

    /// Sends a file or a folder to the trash, if it exists.
    pub fn discard(&mut self, location: &Location) -> Result<()> {
        self.warehouse.storage.stat(location)?.map_or(Ok(()), |entry| self.discard_entry(&entry))
    }

    pub(super) fn discard_entry(&mut self, entry: &Entry) -> Result<()> {
        let location = &entry.location;
        if entry.is_folder {
            self.check_unprotected(location)?;
        }
        let trash = self.warehouse.trash_for(self.ledger, location)?;
        let store = if location.is_local() { "local" } else { "fs" };
        let to = trash.join(&format!("{}/{store}{}", self.trash_name, location.path()));
        self.trashes.insert(trash);
        self.discarded.insert(location.clone());
        self.entry.discards.push(Move { from: location.clone(), to });
        Ok(())
    }

    fn protected(&mut self) -> Result<&[(String, Location)]> {
        let Warehouse { storage, catalog, config, .. } = self.warehouse;
        if self.protected.is_none() {
            let mut protected = vec![
                ("skep's catalog".to_owned(), storage.canonical(&Location::local(&config.home.join("locks"))?)),
                ("skep's trash".to_owned(), storage.canonical(&Location::root().join(TRASH).join(&self.trash_name))),
            ];
            if let Some(shared) = self.warehouse.as_shared(self.ledger) {
                protected.push(("skep's ledger".to_owned(), storage.canonical(shared.folder()?)));
            }
            for (name, location) in catalog.table_locations()? {
                if !self.entry.subjects.contains(&Subject::Table(name.clone())) {
                    protected.push((format!("the table {name}"), storage.canonical(&location)));
                }
            }
            self.protected = Some(protected);
        }
        Ok(self.protected.as_deref().unwrap_or_default())
    }

    /// Refuses to take away a folder that has the warehouse, or a table that is not being changed, somewhere inside.
    pub(super) fn check_unprotected(&mut self, folder: &Location) -> Result<()> {
        let canonical = self.warehouse.storage.canonical(folder);
        let is_inside = |location: &Location| canonical.path_to(location).is_some_and(|path| !path.is_empty());
        match self.protected()?.iter().find(|(_, location)| is_inside(location)) {
            Some((owner, _)) => Err(Error::refused(format!("{folder} also holds {owner}"))
                .hint("use a folder of its own; or make the table external, so that dropping it leaves its files")),
            None => Ok(()),
        }
    }
}
