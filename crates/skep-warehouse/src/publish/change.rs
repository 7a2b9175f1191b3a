//! Describing a change. Nothing happens until all of it has been described and checked.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use skep_error::{Error, Result};

use super::trash;
use crate::journal::JournalEntry;
use crate::ledger::{CursorChange, Ledger};
use crate::storage::Move;
use crate::subject::Subjects;
use crate::{
    CatalogChange, Cursor, Database, Entry, Layout, Location, Partition, Table, TableKind, TableName, Warehouse,
};

/// The catalog and the storage still show the old state while a change is being described.
pub struct Change<'a> {
    pub(super) warehouse: &'a Warehouse,
    pub(super) ledger: &'a dyn Ledger,
    pub(super) entry: JournalEntry,
    pub(super) cursors: Vec<CursorChange>,
    /// The name of this write's folder in each trash.
    pub(super) trash_name: String,
    pub(super) trashes: BTreeSet<Location>,
    /// Made before the commit, so that a bad name or a missing right cannot stop the steps after it.
    pub(super) folders: BTreeSet<Location>,
    /// The folders that were given their files, or none.
    pub(super) filled: Vec<Location>,
    pub(super) fillings: Vec<super::Filling>,
    /// The partitions that this change has put so far.
    pub(super) partitions: HashMap<(TableName, Vec<String>), Partition>,
    /// The last of their layouts. Thousands of partitions have the same one, which may have hundreds of columns.
    pub(super) layout: Option<Arc<Layout>>,
    /// The partitions that it has looked up, whether they exist or not.
    pub(super) looked_up: HashMap<(TableName, Vec<String>), Option<Partition>>,
    pub(super) dropped: HashSet<TableName>,
    pub(super) discarded: HashSet<Location>,
    /// What folders held when they were listed together, until each is filled.
    pub(super) listed: HashMap<Location, Vec<Entry>>,
    /// Folders that this change must not remove, and what they belong to. Listed when first needed.
    pub(super) protected: Option<Vec<(String, Location)>>,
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
            layout: None,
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
}
