//! What the names and the paths in a statement stand for.

use std::path::Path;
use std::sync::Arc;

use skep_error::{Error, Result};
use skep_formats::Properties;
use skep_hiveql::ast;
use skep_warehouse::{Access, Change, Database, Location, Table, TableName, Warehouse};

use crate::confinement::never;
use crate::secrets::mask_properties;
use crate::settings::CHECK_TYPE_CHANGES;
use crate::temporary::TemporaryTables;
use crate::{Outcome, Session};

pub(crate) struct Scope {
    pub(crate) warehouse: Arc<Warehouse>,
    /// The database of names that have none.
    pub(crate) database: String,
    /// Whether a column with values may only be given a type that Hive finds compatible.
    pub(crate) checks_type_changes: bool,
    /// What the session's settings add to the properties of a table that is read.
    pub(crate) read_properties: Properties,
    pub(crate) temporary: Option<TemporaryTables>,
}

impl Session {
    pub(crate) fn scope(&self) -> Scope {
        Scope {
            warehouse: Arc::clone(self.warehouse()),
            database: self.database.clone(),
            checks_type_changes: !self.settings.is(CHECK_TYPE_CHANGES, "false"),
            read_properties: self.settings.read_properties(),
            temporary: self.temporaries.tables.clone(),
        }
    }
}

impl Scope {
    /// The catalog's name for the table, which is a temporary one if there is such.
    pub(crate) fn table_name(&self, name: &ast::TableName) -> TableName {
        let is_there = |private: &TableName| self.temporary.iter().any(|tables| tables.names.contains(private));
        Some(self.new_name(name, true)).filter(is_there).unwrap_or_else(|| self.permanent_name(name))
    }

    /// The catalog's name for a table that is to be made.
    pub(crate) fn new_name(&self, name: &ast::TableName, is_temporary: bool) -> TableName {
        match &self.temporary {
            Some(tables) if is_temporary => tables.private.name(&self.permanent_name(name)),
            _ => self.permanent_name(name),
        }
    }

    pub(crate) fn temporary_tables_in(&self, database: &str) -> impl Iterator<Item = &TableName> {
        self.temporary.iter().flat_map(|tables| &*tables.names).filter(move |name| name.public().database == database)
    }

    pub(crate) fn permanent_name(&self, name: &ast::TableName) -> TableName {
        TableName::new(name.database.as_ref().map_or(&self.database, |database| &database.name), &name.table.name)
    }

    pub(crate) fn table(&self, name: &ast::TableName) -> Result<Table> {
        self.warehouse.table(&self.table_name(name)).map_err(|error| error.at(name.span()))
    }

    pub(crate) fn named_database(&self, name: &ast::Ident) -> Result<Database> {
        self.warehouse.database(&name.name).map_err(|error| error.at(name.span))
    }

    /// The database that a table of this name is in, or would be.
    pub(crate) fn database_of(&self, name: &ast::TableName) -> Result<Database> {
        self.warehouse.database(&self.permanent_name(name).database).map_err(|error| error.at(name.span()))
    }

    pub(crate) fn locate(&self, path: &ast::Text) -> Result<Location> {
        self.warehouse.locate(&path.value).map_err(|error| error.at(path.span))
    }

    /// A path that may follow the keyword LOCAL.
    pub(crate) fn locate_with(&self, local: bool, path: &ast::Text) -> Result<Location> {
        if local && self.warehouse.is_confined() {
            return Err(never("reach the server's files, which is what LOCAL means").at(path.span));
        }
        if !local || path.value.is_empty() || path.value.starts_with("file:") {
            return self.locate(path);
        }
        Location::local(Path::new(&path.value)).map_err(|error| error.at(path.span))
    }

    /// The LOCATION of a table, a partition or a database.
    pub(crate) fn folder(&self, path: &ast::Text) -> Result<Location> {
        let location = self.locate(path)?;
        match self.warehouse.storage().stat(&location)? {
            Some(entry) if !entry.is_folder => Err(Error::invalid(format!("{location} is a file, not a folder"))
                .hint("name the folder that holds it, or use LOAD DATA")
                .at(path.span)),
            _ => {
                self.warehouse.check_files_reachable(&location).map(|()| location).map_err(|error| error.at(path.span))
            }
        }
    }

    /// Properties as this session may see them.
    pub(crate) fn shown(&self, mut properties: Properties) -> Properties {
        if self.warehouse.is_confined() {
            mask_properties(&mut properties);
        }
        properties
    }

    /// Looks at one whole version of a table and its partitions.
    pub(crate) fn inspect_table<T>(&self, name: &ast::TableName, look: impl FnOnce(Table) -> Result<T>) -> Result<T> {
        self.warehouse.read([self.table_name(name)])?.end(self.table(name).and_then(look))
    }

    /// Publishes a change to nothing but a table's definition.
    pub(crate) fn redefine(
        &self,
        name: &ast::TableName,
        edit: impl FnOnce(&mut Table) -> Result<()>,
    ) -> Result<Outcome> {
        self.change_table(name, |change, mut table| {
            edit(&mut table)?;
            change.put_table(table)
        })
    }

    /// Publishes one change to a table that exists, as its only writer.
    pub(crate) fn change_table(
        &self,
        name: &ast::TableName,
        describe: impl FnOnce(&mut Change, Table) -> Result<()>,
    ) -> Result<Outcome> {
        let writer = self.warehouse.write([self.table_name(name)], Access::Exclusive)?;
        let table = self.table(name)?;
        writer.publish(|change| describe(change, table)).map_err(|error| error.at(name.span()))?;
        Ok(Outcome::Done)
    }
}
