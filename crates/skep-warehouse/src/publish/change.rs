//! Describing a change. Nothing happens until all of it has been described and checked.

use std::collections::{BTreeSet, HashMap, HashSet};

use skep_error::{Error, Result};

use super::trash;
use crate::journal::JournalEntry;
use crate::ledger::{CursorChange, Ledger};
use crate::location::{LEDGER, TRASH};
use crate::storage::Move;
use crate::subject::Subjects;
use crate::{
    CatalogChange, Cursor, Database, Entry, Location, Partition, StoreKind, Subject, Table, TableKind, TableName,
    Warehouse, for_each_place,
};

/// The catalog and the storage still show the old state while a change is being described.
pub struct Change<'a> {
    pub(super) warehouse: &'a Warehouse,
    pub(super) ledger: &'a dyn Ledger,
    pub(super) entry: JournalEntry,
    cursors: Vec<CursorChange>,
    /// The name of this write's folder in each trash.
    trash_name: String,
    pub(super) trashes: BTreeSet<Location>,
    /// Made before the commit, so that a bad name or a missing right cannot stop the steps after it.
    folders: BTreeSet<Location>,
    /// The folders that were given their files, or none.
    pub(super) filled: Vec<Location>,
    pub(super) fillings: Vec<super::Filling>,
    /// The partitions that this change has put so far.
    partitions: HashMap<(TableName, Vec<String>), Partition>,
    /// Those that it has looked up, whether they exist or not.
    looked_up: HashMap<(TableName, Vec<String>), Option<Partition>>,
    dropped: HashSet<TableName>,
    pub(super) discarded: HashSet<Location>,
    /// What folders held when they were listed together, until each is filled.
    pub(super) listed: HashMap<Location, Vec<Entry>>,
    /// Folders that this change must not remove, and what they belong to. Listed when first needed.
    protected: Option<Vec<(String, Location)>>,
}

impl<'a> Change<'a> {
    pub(super) fn new(warehouse: &'a Warehouse, ledger: &'a dyn Ledger, id: String, subjects: Subjects) -> Self {
        Self {
            warehouse,
            ledger,
            trash_name: trash::folder_name(&id),
            trashes: BTreeSet::new(),
            entry: JournalEntry { id, subjects, ..JournalEntry::default() },
            cursors: Vec::new(),
            folders: BTreeSet::new(),
            filled: Vec::new(),
            fillings: Vec::new(),
            partitions: HashMap::new(),
            looked_up: HashMap::new(),
            dropped: HashSet::new(),
            discarded: HashSet::new(),
            listed: HashMap::new(),
            protected: None,
        }
    }

    /// Creates or replaces a database's definition.
    pub fn put_database(&mut self, database: Database) {
        self.create_folder(database.location.clone());
        self.entry.catalog.push(CatalogChange::PutDatabase(database));
    }

    /// Drops a database whose tables have been dropped. Its folder goes only if nothing is left in it.
    pub fn drop_database(&mut self, database: &Database) {
        self.entry.prunes.push(database.location.clone());
        self.entry.catalog.push(CatalogChange::DropDatabase(database.name.clone()));
    }

    /// Creates or replaces a table's definition.
    pub fn put_table(&mut self, table: Table) -> Result<()> {
        let table = self.settled(table)?;
        self.entry.catalog.push(CatalogChange::PutTable(table));
        Ok(())
    }

    fn settled(&mut self, mut table: Table) -> Result<Table> {
        self.warehouse.refuse_view(&table.name)?;
        table.layout.settle_types();
        table.validate()?;
        table.notes.keep_columns(&table.all_columns());
        self.create_folder(table.location.clone());
        Ok(table)
    }

    /// Drops a table with its partitions and cursors. A managed table's files go to the trash.
    pub fn drop_table(&mut self, table: &Table) -> Result<()> {
        if table.kind == TableKind::Managed {
            for partition in self.warehouse.catalog.partitions(&table.name)? {
                if !table.location.contains(&partition.location) {
                    self.release(&partition.location)?;
                }
            }
            self.release(&table.location)?;
        }
        self.entry.catalog.push(CatalogChange::DropTable(table.name.clone()));
        self.dropped.insert(table.name.clone());
        self.clear_cursors(&table.name);
        Ok(())
    }

    /// Gives a table another name, with its partitions and cursors. If the location differs, the folder moves too.
    pub fn rename_table(&mut self, old: &Table, new: Table) -> Result<()> {
        self.move_folder(&old.location, &new.location)?;
        self.cursors.push(CursorChange::Rename { from: old.name.clone(), to: new.name.clone() });
        let to = self.settled(new)?;
        self.entry.catalog.push(CatalogChange::RenameTable { from: old.name.clone(), to });
        Ok(())
    }

    /// Creates or replaces a partition's definition.
    pub fn put_partition(&mut self, table: &TableName, partition: Partition) {
        self.create_folder(partition.location.clone());
        self.partitions.insert((table.clone(), partition.values.clone()), partition.clone());
        self.record_partition(table, partition);
    }

    /// Asks the catalog once for partitions that would otherwise be asked for one by one.
    pub fn look_up<'v>(&mut self, table: &Table, wanted: impl IntoIterator<Item = &'v Vec<String>>) -> Result<()> {
        let key = |values: &Vec<String>| (table.name.clone(), values.clone());
        let is_unknown =
            |values: &&Vec<String>| !self.dropped.contains(&table.name) && !self.looked_up.contains_key(&key(values));
        let wanted: Vec<_> = wanted.into_iter().filter(is_unknown).cloned().collect();
        let found = self.warehouse.partitions_among(table, &wanted)?;
        self.looked_up.extend(wanted.iter().map(|values| (key(values), None)));
        self.looked_up.extend(found.into_iter().map(|partition| (key(&partition.values), Some(partition))));
        Ok(())
    }

    /// A partition as this change has put it, or else as the catalog has it.
    pub fn partition(&self, table: &TableName, values: &[String]) -> Result<Option<Partition>> {
        let key = (table.clone(), values.to_vec());
        match (self.partitions.get(&key), self.looked_up.get(&key)) {
            (Some(partition), _) => Ok(Some(partition.clone())),
            _ if values.is_empty() || self.dropped.contains(table) => Ok(None),
            (_, Some(known)) => Ok(known.clone()),
            _ => self.warehouse.catalog.partition(table, values),
        }
    }

    fn record_partition(&mut self, name: &TableName, partition: Partition) {
        let new = (partition.values, partition.location);
        match self.entry.catalog.last_mut() {
            Some(CatalogChange::PutPartitions { table, layout, partitions })
                if table == name && *layout == *partition.layout =>
            {
                partitions.push(new);
            }
            _ => self.entry.catalog.push(CatalogChange::PutPartitions {
                table: name.clone(),
                layout: (*partition.layout).clone(),
                partitions: vec![new],
            }),
        }
    }

    /// Drops a partition. A managed table's files go to the trash.
    pub fn drop_partition(&mut self, table: &Table, partition: &Partition) -> Result<()> {
        if table.kind == TableKind::Managed && self.release(&partition.location)? {
            let inside = |folder: &Location| table.location.path_to(folder).is_some_and(|path| !path.is_empty());
            self.entry.prunes.extend(partition.location.ancestors().skip(1).take_while(inside));
        }
        self.forget_partition(&table.name, &partition.values);
        self.distrust_cursors(&table.name);
        Ok(())
    }

    /// Gives a partition other values or another table. If the location differs, the folder moves too.
    pub fn move_partition(
        &mut self,
        (from, old): (&TableName, Partition),
        (to, values): (&TableName, Vec<String>),
        location: Location,
    ) -> Result<()> {
        self.move_folder(&old.location, &location)?;
        if from.is_private() == to.is_private() {
            self.create_folder(location.clone());
            let (from, to) = ((from.clone(), old.values), (to.clone(), values));
            self.entry.catalog.push(CatalogChange::MovePartition { from, to, location });
        } else {
            self.forget_partition(from, &old.values);
            self.put_partition(to, Partition { values, location, layout: old.layout });
        }
        Ok(())
    }

    /// Removes a partition's definition and leaves its files.
    pub fn forget_partition(&mut self, table: &TableName, values: &[String]) {
        self.entry.catalog.push(CatalogChange::DropPartition { table: table.clone(), values: values.to_vec() });
    }

    /// Moves a folder, if it exists, to a place that is free.
    pub fn move_folder(&mut self, from: &Location, to: &Location) -> Result<()> {
        let storage = &self.warehouse.storage;
        if from == to || storage.stat(from)?.is_none() {
            return Ok(());
        }
        if from.contains(to) {
            return Err(Error::invalid(format!("{from} cannot move into itself")));
        }
        if storage.stat(to)?.is_some() && !storage.remove_if_empty(to)? {
            return Err(Error::already_exists(format!("{to} already holds files")).hint("move or remove them first"));
        }
        self.check_unprotected(from)?;
        self.folders.extend(to.parent());
        self.entry.moves.push(Move { from: from.clone(), to: to.clone() });
        Ok(())
    }

    pub fn set_cursor(&mut self, table: &TableName, cursor: Cursor) {
        self.cursors.push(CursorChange::Set(table.clone(), cursor));
    }

    pub fn clear_cursors(&mut self, table: &TableName) {
        self.cursors.push(CursorChange::Clear(table.clone()));
    }

    /// Notes that rows have left the table, so that its cursors are checked against it before they are used again.
    pub fn distrust_cursors(&mut self, table: &TableName) {
        let change = CursorChange::MarkStale(table.clone());
        if self.cursors.last() != Some(&change) {
            self.cursors.push(change);
        }
    }

    pub fn create_folder(&mut self, folder: Location) {
        self.folders.insert(folder);
    }

    /// Discards the folder of something that is dropped, unless it is another table's too. Returns whether it goes.
    fn release(&mut self, folder: &Location) -> Result<bool> {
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
    fn check_unprotected(&mut self, folder: &Location) -> Result<()> {
        let canonical = self.warehouse.storage.canonical(folder);
        let is_inside = |location: &Location| canonical.path_to(location).is_some_and(|path| !path.is_empty());
        match self.protected()?.iter().find(|(_, location)| is_inside(location)) {
            Some((owner, _)) => Err(Error::refused(format!("{folder} also holds {owner}"))
                .hint("use a folder of its own; or make the table external, so that dropping it leaves its files")),
            None => Ok(()),
        }
    }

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
            for folder in made.iter().filter(is_own).filter(is_needed) {
                self.warehouse.storage.share_folder(folder, mode)?;
            }
        }
        Ok(())
    }
}
