//! Refusing, before a change is committed, what the server would refuse or spoil afterwards.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering;

use skep_error::{Context, Error, Result};
use skep_types::HiveType;

use super::calls::STRICT_TYPES;
use super::views::written_view;
use super::{Metastore, layouts, partitions, spark, tables, wire};
use crate::{CatalogChange, DEFAULT_DATABASE, Database, Location, Table, TableKind, TableName, View};

const MAX_NAME: usize = 128;

/// What the changes before the one in hand will have done.
#[derive(Default)]
struct Earlier<'a> {
    databases: HashSet<&'a str>,
    /// `None` for one that is dropped.
    tables: HashMap<&'a TableName, Option<wire::Table>>,
}

impl Metastore {
    pub(super) fn check_changes(&self, changes: &[CatalogChange]) -> Result<()> {
        let mut earlier = Earlier::default();
        changes.iter().try_for_each(|change| self.check_change(change, &mut earlier))
    }

    fn as_it_will_be(&self, name: &TableName, earlier: &Earlier) -> Result<Option<wire::Table>> {
        earlier.tables.get(name).cloned().map_or_else(|| self.client.table(name), Ok)
    }

    fn check_change<'a>(&self, change: &'a CatalogChange, earlier: &mut Earlier<'a>) -> Result<()> {
        let cannot_hold = |name: &dyn std::fmt::Display| format!("the metastore cannot hold {name}");
        match change {
            CatalogChange::PutDatabase(database) => {
                earlier.databases.insert(&database.name);
                self.check_database(database).context(|| cannot_hold(&database.name))?;
            }
            CatalogChange::DropDatabase(name) if name == DEFAULT_DATABASE => {
                return Err(Error::refused("the metastore's default database cannot be dropped"));
            }
            CatalogChange::PutTable(to @ Table { name: from, .. }) | CatalogChange::RenameTable { from, to } => {
                let written = self.check_table(from, to, earlier).context(|| cannot_hold(&to.name))?;
                earlier.tables.extend([(from, None), (&to.name, Some(written))]);
            }
            CatalogChange::PutView(to @ View { name: from, .. }) | CatalogChange::RenameView { from, to } => {
                self.check_view(from, to, earlier).context(|| cannot_hold(&to.name))?;
            }
            CatalogChange::DropTable(name) | CatalogChange::DropView(name) => _ = earlier.tables.insert(name, None),
            CatalogChange::PutPartitions { table, layout, partitions } => {
                if let Some(stored) = self.as_it_will_be(table, earlier)? {
                    let is_new = earlier.tables.contains_key(table);
                    let is_own_layout =
                        || Ok::<_, Error>(self.read_table(&stored)?.layout.stored_as == layout.stored_as);
                    if spark::provider(&stored).is_some() && !is_own_layout()? {
                        return Err(Error::unsupported(format!(
                            "Spark reads every partition of {table} in one format"
                        )));
                    }
                    let partitions: Vec<_> = partitions.iter().map(|(values, folder)| (&values[..], folder)).collect();
                    self.check_partitions(&stored, &partitions, is_new)?;
                }
            }
            CatalogChange::MovePartition { to: (table, values), location, .. } => {
                if let Some(stored) = self.as_it_will_be(table, earlier)? {
                    self.check_partitions(&stored, &[(values, location)], false)?;
                }
            }
            CatalogChange::FilesChanged { table, .. } => {
                if let Some(stored) = self.as_it_will_be(table, earlier)? {
                    self.check_writable(&stored).context(|| format!("cannot change the files of {table}"))?;
                }
            }
            CatalogChange::PutFunction(function) => {
                self.check_new_name(&function.name, earlier)?;
                let home = self.home_of(&function.name, earlier);
                self.probe_function(home, function).context(|| cannot_hold(&function.name))?;
            }
            CatalogChange::DropDatabase(_) | CatalogChange::DropPartition { .. } | CatalogChange::DropFunction(_) => {}
        }
        Ok(())
    }

    fn check_database(&self, database: &Database) -> Result<()> {
        let stored = self.client.database(&database.name)?;
        let written = self.written_database(stored.as_ref(), database);
        match &stored {
            None => check_name(&database.name)?,
            // It would answer that all is well.
            Some(old)
                if old.catalog.is_none()
                    && (&old.location, &old.description) != (&written.location, &written.description) =>
            {
                return Err(Error::unsupported("Hive 2 cannot change the location or the comment of a database"));
            }
            Some(_) => {}
        }
        if stored.is_none() && !self.is_in_store_of(DEFAULT_DATABASE, &database.location)? {
            self.probe_folder(DEFAULT_DATABASE, &database.location)?;
        }
        self.probe_database(stored.as_ref(), &written)
    }

    fn check_new_name(&self, name: &TableName, earlier: &Earlier) -> Result<()> {
        if !earlier.databases.contains(name.database.as_str()) && self.client.database(&name.database)?.is_none() {
            return Err(Error::not_found(format!("the database {} does not exist", name.database)));
        }
        check_name(&name.table)
    }

    /// A database that exists already, for the probes of a table.
    fn home_of<'a>(&self, name: &'a TableName, earlier: &Earlier) -> &'a str {
        if earlier.databases.contains(name.database.as_str()) { DEFAULT_DATABASE } else { &name.database }
    }

    fn is_in_store_of(&self, database: &str, folder: &Location) -> Result<bool> {
        let known = self.client.database(database)?.and_then(|it| self.read_location(Some(&it.location)).ok());
        let store =
            |folder: &Location| if folder.address().is_empty() { "file://" } else { folder.address() }.to_owned();
        Ok(known.is_some_and(|known| store(&known) == store(folder)))
    }

    fn check_table(&self, from: &TableName, table: &Table, earlier: &Earlier) -> Result<wire::Table> {
        let stored = self.as_it_will_be(from, earlier)?;
        if stored.is_none() || *from != table.name {
            self.check_new_name(&table.name, earlier)?;
        }
        let written = self.written_table(stored.as_ref(), table)?;
        check_types_read_back(&written)?;
        // Afterwards we could neither mend nor drop it.
        tables::refuse_foreign(&written).map_err(|error| {
            Error::unsupported(error.to_string()).hint("leave out the property that makes it one, such as 'table_type'")
        })?;
        if let Some(stored) = &stored {
            let keys =
                |table: &wire::Table| table.partition_keys.iter().map(|key| key.name.clone()).collect::<Vec<_>>();
            if keys(stored) != keys(&written) {
                return Err(Error::refused("its partition keys cannot change").hint("create a new table"));
            }
            self.check_type_changes(stored, &written)?;
        }
        let home = self.home_of(&table.name, earlier);
        if stored.as_ref().is_none_or(|stored| stored.storage.location != written.storage.location) {
            // Hive 4 then keeps external tables out of the managed warehouse.
            let has_two_warehouses = || self.client.setting("hive.metastore.warehouse.external.dir", "");
            let is_external = table.kind == TableKind::External || stored.as_ref().is_some_and(tables::is_from_hive_4);
            if !self.is_in_store_of(home, &table.location)? || (is_external && !has_two_warehouses()?.is_empty()) {
                self.probe_folder(home, &table.location)?;
            }
        }
        let mut probed = written.clone();
        if !table.notes.constraints.is_empty() {
            // They may end up in a property.
            probed.set(
                super::constraints::UNSERVED,
                serde_json::to_string(&table.notes.constraints).map_err(Error::internal)?,
            );
        }
        self.probe_table(home, stored.as_ref(), &probed)?;
        Ok(written)
    }

    fn check_view(&self, from: &TableName, view: &View, earlier: &Earlier) -> Result<()> {
        let stored = self.as_it_will_be(from, earlier)?;
        if stored.is_none() || *from != view.name {
            self.check_new_name(&view.name, earlier)?;
        }
        let written = written_view(stored.as_ref(), view);
        check_types_read_back(&written)?;
        self.probe_table(self.home_of(&view.name, earlier), stored.as_ref(), &written)?;
        let partitions: Vec<_> = view.partitions.iter().map(|values| &values[..]).collect();
        self.probe_partitions(self.home_of(&view.name, earlier), &written, &partitions)
    }

    fn check_partitions(&self, table: &wire::Table, partitions: &[(&[String], &Location)], is_new: bool) -> Result<()> {
        let (name, root) = (table.name(), self.folder_of(table)?);
        let home =
            if is_new && self.client.database(&name.database)?.is_none() { DEFAULT_DATABASE } else { &name.database };
        let mut stores = HashSet::from([root.address()]);
        let mut elsewhere = partitions.iter().filter(|(_, folder)| stores.insert(folder.address()));
        let checked = elsewhere.try_for_each(|(_, folder)| self.probe_folder(home, folder)).and_then(|()| {
            let values: Vec<_> = partitions.iter().map(|(values, _)| *values).collect();
            if let Some(values) = values.iter().find(|values| values.len() != table.partition_keys.len()) {
                return Err(Error::invalid(format!("{} lacks a value", partitions::name_of(table, values))));
            }
            self.probe_partitions(home, table, &values)?;
            self.probe_locations(home, table, partitions.iter().map(|(_, folder)| self.location_text(folder)))
        });
        checked.context(|| format!("the metastore cannot hold a partition of {name}"))
    }

    fn check_writable(&self, stored: &wire::Table) -> Result<()> {
        if stored.is_view() {
            return Ok(());
        }
        self.read_table(stored)?;
        spark::check_writable(stored)?;
        if stored.storage.has_skew_folders {
            return Err(Error::unsupported("it is STORED AS DIRECTORIES, which skep reads but does not write")
                .hint("run ALTER TABLE ... NOT STORED AS DIRECTORIES in Hive"));
        }
        self.refuse_checks(stored)
    }

    /// The server compares columns by their positions.
    fn check_type_changes(&self, old: &wire::Table, new: &wire::Table) -> Result<()> {
        for (before, after) in old.storage.columns.iter().zip(&new.storage.columns) {
            let [from, to] = [before, after].map(|field| layouts::read_type(&field.name, &field.type_text));
            if before.type_text != after.type_text
                && !from.ok().zip(to.ok()).is_some_and(|(from, to)| is_compatible(&from, &to, old.catalog.is_none()))
                && self.client.setting(STRICT_TYPES, "true")?.eq_ignore_ascii_case("true")
            {
                if self.allows_any_type.load(Ordering::Relaxed) {
                    // A server that will not have it must say so before the commit.
                    return self.client.without_strict_types(|| Ok(()));
                }
                let (name, from, to) = (&after.name, &before.type_text, &after.type_text);
                return Err(Error::refused(format!(
                    "the column `{name}` {to} would take the place of one of type {from}"
                ))
                .hint(format!("create a new table, or SET {STRICT_TYPES}=false")));
            }
        }
        Ok(())
    }
}

fn check_name(name: &str) -> Result<()> {
    if (1..=MAX_NAME).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return Ok(());
    }
    Err(Error::invalid(format!("`{name}` is not a name that every metastore allows"))
        .hint(format!("use at most {MAX_NAME} letters from a to z, digits and underscores")))
}

/// The server has no way to quote the name of a struct's field.
fn check_types_read_back(written: &wire::Table) -> Result<()> {
    match written.storage.columns.iter().find(|field| layouts::read_type(&field.name, &field.type_text).is_err()) {
        Some(field) => {
            Err(Error::invalid(format!("it cannot spell the type of `{}`, {}", field.name, field.type_text))
                .hint("use only letters, digits and underscores in the names of fields, and CAST a NULL to some type"))
        }
        None => Ok(()),
    }
}

/// Hive 3 and 4 compare only the outermost names of the types.
fn is_compatible(from: &HiveType, to: &HiveType, is_hive_2: bool) -> bool {
    let rank = |hive_type: &HiveType| match hive_type {
        HiveType::TinyInt => Some(1),
        HiveType::SmallInt => Some(2),
        HiveType::Int => Some(3),
        HiveType::BigInt => Some(4),
        HiveType::Decimal(..) => Some(5),
        HiveType::Float => Some(6),
        HiveType::Double => Some(7),
        _ => None,
    };
    match rank(from).zip(rank(to)) {
        Some((from, to)) => from <= to,
        None if from.is_nested() || to.is_nested() => {
            from == to || (!is_hive_2 && std::mem::discriminant(from) == std::mem::discriminant(to))
        }
        None if to.is_text() => from.is_text() || from.is_numeric() || from.is_temporal() || *from == HiveType::Void,
        None => from == to || *from == HiveType::Void || (from.is_text() && *to == HiveType::Double),
    }
}
