//! The catalog of a Hive Metastore.
//!
//! Other programs keep things there that we do not understand. So a definition is never written from nothing: the
//! server's is fetched, and only what differs from our reading of it is replaced.

mod apply;
mod calls;
mod check;
mod client;
#[cfg(test)]
mod cluster_tests;
mod constraints;
mod databases;
mod folders;
mod layouts;
mod partitions;
mod probes;
mod spark;
mod spark_schema;
mod statistics;
mod tables;
#[cfg(test)]
mod tests;
mod views;
mod wire;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use skep_config::{Config, StorageSettings};
use skep_error::{Context, Error, Result};
use skep_formats::Properties;

use self::client::Client;
use self::folders::{Folders, unless_refused};
use crate::{
    BucketHash, Catalog, CatalogChange, DEFAULT_DATABASE, Database, Function, KeyFilter, Location, Outline, Partition,
    Storage, StoreKind, Table, TableName, View,
};

pub(crate) struct Metastore {
    client: Client,
    storage: Arc<dyn Storage>,
    settings: StorageSettings,
    /// `fs/`, as other programs on this machine know it.
    own_folder: Location,
    folders: Folders,
    allows_any_type: AtomicBool,
}

impl Metastore {
    /// Connects at the first call.
    pub(crate) fn new(config: &Config, uris: &str, storage: Arc<dyn Storage>) -> Result<Self> {
        Ok(Self {
            client: Client::new(config, uris),
            storage,
            settings: config.storage.clone(),
            own_folder: Location::local(&config.home.join("fs"))?,
            folders: Folders::new(&config.home, uris),
            allows_any_type: AtomicBool::new(false),
        })
    }

    fn read_location(&self, text: Option<&str>) -> Result<Location> {
        let text = text.filter(|text| !text.is_empty()).ok_or_else(|| Error::unsupported("it has no location"))?;
        Ok(Location::parse(text, &self.settings)?.moved(&self.own_folder, &Location::root()))
    }

    /// As Hadoop prints it.
    fn location_text(&self, location: &Location) -> String {
        match location.store() {
            StoreKind::Embedded => self.location_text(&location.clone().moved(&Location::root(), &self.own_folder)),
            StoreKind::Local => format!("file:{}", location.path()),
            _ => location.to_string(),
        }
    }
}

/// Whether the server was reached, and said no.
fn is_refusal(error: &Error) -> bool {
    error.messages().iter().any(|message| message.starts_with(client::REFUSED))
}

/// Makes in `stored` the edits that lead from `old` to `new`.
fn patch(stored: &mut Properties, old: &Properties, new: &Properties) {
    stored.retain(|key, _| new.contains_key(key) || !old.contains_key(key));
    stored.extend(new.clone().into_iter().filter(|(key, value)| old.get(key) != Some(value)));
}

fn listed(mut names: Vec<String>) -> Vec<String> {
    names.retain(|name| !probes::is_probe(name));
    names.sort_unstable();
    names
}

impl Catalog for Metastore {
    fn database_names(&self) -> Result<Vec<String>> {
        self.client.database_names().map(listed)
    }

    fn database(&self, name: &str) -> Result<Option<Database>> {
        let read = self.client.database(name)?.map(|stored| self.read_database(&stored)).transpose();
        read.context(|| format!("cannot use the database {name}"))
    }

    fn table_names(&self, database: &str) -> Result<Vec<String>> {
        let (mut names, views) = (listed(self.client.table_names(database)?), self.view_names(database)?);
        names.retain(|name| views.binary_search(name).is_err());
        Ok(names)
    }

    fn table(&self, name: &TableName) -> Result<Option<Table>> {
        self.stored_table(name)?.map(|stored| self.read_with_constraints(&stored)).transpose()
    }

    fn table_locations(&self) -> Result<Vec<(TableName, Location)>> {
        Ok(self.known_folders()?.iter().filter_map(|(name, it)| Some((name.clone(), it.folder.clone()?))).collect())
    }

    fn partitions(&self, table: &TableName) -> Result<Vec<Partition>> {
        self.select_partitions(table, &[])
    }

    fn partitions_where(&self, table: &Table, filters: &[KeyFilter]) -> Result<Vec<Partition>> {
        self.select_partitions(&table.name, filters)
    }

    fn partition_values(&self, table: &Table) -> Result<Vec<Vec<String>>> {
        if self.partitioned_table(&table.name)?.is_none() {
            return Ok(Vec::new());
        }
        Ok(self.client.partition_names(&table.name)?.iter().map(|name| partitions::values_of(name)).collect())
    }

    fn partition(&self, table: &TableName, values: &[String]) -> Result<Option<Partition>> {
        self.find_partition(table, values)
    }

    fn partitions_near(&self, folder: &Location) -> Result<Vec<(TableName, Vec<String>, Location)>> {
        self.known_partitions_near(folder)
    }

    fn view_names(&self, database: &str) -> Result<Vec<String>> {
        self.client.view_names(database).map(listed)
    }

    fn view(&self, name: &TableName) -> Result<Option<View>> {
        self.client.table(name)?.filter(wire::Table::is_view).map(|stored| self.read_view(&stored)).transpose()
    }

    fn outlines(&self, database: &str, is_wanted: &dyn Fn(&str) -> bool) -> Result<Vec<Outline>> {
        let (mut names, mut outlines) = (listed(unless_refused(self.client.table_names(database))?), Vec::new());
        names.retain(|name| is_wanted(name));
        for batch in names.chunks(calls::BATCH) {
            let found = unless_refused(self.client.tables(database, batch.to_vec()))?;
            outlines.extend(batch.iter().map(|name| match found.iter().find(|stored| stored.name == *name) {
                Some(stored) if stored.is_view() => Outline::of_view(name.clone(), self.read_view(stored).ok()),
                stored => Outline::of_table(name.clone(), stored.and_then(|stored| self.read_table(stored).ok())),
            }));
        }
        Ok(outlines)
    }

    fn functions(&self) -> Result<Vec<Function>> {
        self.read_functions()
    }

    fn bucket_hash(&self) -> Result<BucketHash> {
        // Catalogs came with Hive 3.
        let is_hive_2 = self.client.database(DEFAULT_DATABASE)?.is_some_and(|database| database.catalog.is_none());
        Ok(if is_hive_2 { BucketHash::Java } else { BucketHash::Murmur })
    }

    fn allow_any_type_change(&self, is_allowed: bool) {
        self.allows_any_type.store(is_allowed, Ordering::Relaxed);
    }

    fn check(&self, changes: &[CatalogChange]) -> Result<()> {
        self.check_changes(changes)
    }

    fn apply(&self, changes: &[CatalogChange]) -> Result<()> {
        self.apply_changes(changes)
    }
}
