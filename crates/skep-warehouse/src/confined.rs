//! The places that a server's client may name, and those that it may change.

use std::collections::BTreeSet;

use skep_error::{Error, Result};

use crate::{Location, Subject, TableName, Warehouse};

/// The warehouse folder. The rest of its store is no client's business: it holds the owner's scripts and password files.
struct Fence<'a> {
    warehouse: &'a Warehouse,
    folder: Location,
    /// With links followed.
    real_folder: Location,
    root: Location,
}

impl Warehouse {
    /// The same warehouse for someone who may name no path outside its folder, and change none of the machine's files.
    #[must_use]
    pub fn confined(&self) -> Self {
        Self { is_confined: true, ..self.clone() }
    }

    pub fn is_confined(&self) -> bool {
        self.is_confined
    }

    /// Refuses what a glob or a folder has led to, if a confined user could not have named it.
    pub fn check_reachable<'a>(&self, places: impl IntoIterator<Item = &'a Location>) -> Result<()> {
        let Some(fence) = self.fence()? else { return Ok(()) };
        places.into_iter().try_for_each(|place| fence.admit(place))
    }

    /// The same for the files that a table would gain with this folder.
    pub fn check_files_reachable(&self, folder: &Location) -> Result<()> {
        if !self.is_confined {
            return Ok(());
        }
        self.check_reachable(self.data_files(folder)?.iter().map(|file| &file.location))
    }

    pub(crate) fn check_named(&self, place: &Location) -> Result<()> {
        // Braces can spell `..`, which is only seen when the glob is followed.
        if self.is_confined && place.path().contains('{') {
            return Err(Error::refused("a client's path cannot hold braces").hint("use * or ?, or name each path"));
        }
        self.check_reachable([place])
    }

    pub(crate) fn check_changeable(&self, subjects: &BTreeSet<Subject>) -> Result<()> {
        let Some(fence) = self.fence()? else { return Ok(()) };
        subjects.iter().try_for_each(|subject| match subject {
            Subject::Folder(folder) => fence.admit(folder),
            Subject::Table(name) => fence.admit_table(name),
            Subject::Database(name) => {
                self.catalog.database(name)?.map_or(Ok(()), |database| fence.admit_change(name, &database.location))
            }
        })
    }

    fn fence(&self) -> Result<Option<Fence<'_>>> {
        if !self.is_confined {
            return Ok(None);
        }
        let folder = self.folder()?;
        Ok(Some(Fence { warehouse: self, real_folder: self.storage.canonical(&folder), folder, root: self.root()? }))
    }
}

impl Fence<'_> {
    /// No store is asked about a place until its address and its path are known to be ours.
    fn admit(&self, place: &Location) -> Result<()> {
        if [self.folder.address(), self.root.address()].contains(&place.address())
            && is_in_sight(&self.folder, &place.at_address(self.folder.address()))
            && is_in_sight(&self.real_folder, &self.warehouse.storage.canonical(place))
        {
            return Ok(());
        }
        Err(Error::refused(format!("a client can reach only what is inside {}, and is not hidden", self.folder))
            .hint("the warehouse's owner can define a table anywhere else, with skep sql, and clients can read that"))
    }

    fn admit_table(&self, name: &TableName) -> Result<()> {
        let (catalog, shown) = (&self.warehouse.catalog, name.to_string());
        if let Some(table) = catalog.table(name)? {
            self.admit_change(&shown, &table.location)?;
            let partitions = if table.partition_keys.is_empty() { Vec::new() } else { catalog.partitions(name)? };
            return partitions.iter().try_for_each(|partition| self.admit_change(&shown, &partition.location));
        }
        // A temporary table moves there too, when it is renamed from its usual folder.
        let database = catalog.database(&name.public().database)?;
        let Some(usual) = database.map(|database| database.table_location(&name.table)) else { return Ok(()) };
        self.admit_change(&shown, &usual)?;
        // A new table would take over whatever lies under its name.
        self.warehouse.check_files_reachable(&usual)
    }

    /// What the owner has put in a store may be changed wherever it is. What is among the machine's files may not.
    fn admit_change(&self, name: &str, place: &Location) -> Result<()> {
        if place.is_shared() {
            return Ok(());
        }
        let storage = &self.warehouse.storage;
        let real = storage.canonical(place);
        if self.real_folder.contains(&real) || storage.canonical(&Location::root()).contains(&real) {
            return Ok(());
        }
        Err(Error::refused(format!("{name} lies among the server's own files, which a client cannot change"))
            .hint("run the statement on the server, with skep sql"))
    }
}

/// The ledger, the pipelines' history, the trash and staged files all have hidden names.
fn is_in_sight(folder: &Location, place: &Location) -> bool {
    let is_visible = |name: &str| !name.is_empty() && !name.starts_with(['.', '_']);
    folder.path_to(place).is_some_and(|path| path.split('/').all(is_visible))
}
