//! A metastore, with the private tables beside it in the embedded catalog, where no one else sees them.

use std::sync::Arc;

use skep_error::Result;

use crate::{
    Catalog, CatalogChange, Database, Function, KeyFilter, Location, Outline, Partition, Table, TableName, View,
};

pub(crate) struct WithPrivateTables {
    pub(crate) public: Arc<dyn Catalog>,
    pub(crate) private: Arc<dyn Catalog>,
}

impl WithPrivateTables {
    fn of(&self, name: &TableName) -> &dyn Catalog {
        if name.is_private() { &*self.private } else { &*self.public }
    }

    /// Gives each catalog its own changes. One that has none is not called.
    fn divide(&self, changes: &[CatalogChange], call: fn(&dyn Catalog, &[CatalogChange]) -> Result<()>) -> Result<()> {
        let (private, public): (Vec<_>, Vec<_>) =
            changes.iter().cloned().partition(|change| change.tables().into_iter().any(TableName::is_private));
        let parts = [(&self.public, public), (&self.private, private)];
        parts.iter().filter(|(_, changes)| !changes.is_empty()).try_for_each(|(to, changes)| call(&***to, changes))
    }
}

impl Catalog for WithPrivateTables {
    fn database_names(&self) -> Result<Vec<String>> {
        self.public.database_names()
    }

    fn database(&self, name: &str) -> Result<Option<Database>> {
        self.of(&TableName::new(name, "")).database(name)
    }

    fn table_names(&self, database: &str) -> Result<Vec<String>> {
        self.of(&TableName::new(database, "")).table_names(database)
    }

    fn table(&self, name: &TableName) -> Result<Option<Table>> {
        self.of(name).table(name)
    }

    fn table_locations(&self) -> Result<Vec<(TableName, Location)>> {
        let mut tables = self.public.table_locations()?;
        tables.extend(self.private.table_locations()?.into_iter().filter(|(name, _)| name.is_private()));
        tables.sort();
        Ok(tables)
    }

    fn partitions(&self, table: &TableName) -> Result<Vec<Partition>> {
        self.of(table).partitions(table)
    }

    fn partitions_where(&self, table: &Table, filters: &[KeyFilter]) -> Result<Vec<Partition>> {
        self.of(&table.name).partitions_where(table, filters)
    }

    fn partition_values(&self, table: &Table) -> Result<Vec<Vec<String>>> {
        self.of(&table.name).partition_values(table)
    }

    fn partition(&self, table: &TableName, values: &[String]) -> Result<Option<Partition>> {
        self.of(table).partition(table, values)
    }

    fn partitions_near(&self, folder: &Location) -> Result<Vec<(TableName, Vec<String>, Location)>> {
        let mut partitions = self.public.partitions_near(folder)?;
        partitions.extend(self.private.partitions_near(folder)?.into_iter().filter(|(name, ..)| name.is_private()));
        Ok(partitions)
    }

    fn view_names(&self, database: &str) -> Result<Vec<String>> {
        self.of(&TableName::new(database, "")).view_names(database)
    }

    fn view(&self, name: &TableName) -> Result<Option<View>> {
        self.of(name).view(name)
    }

    fn outlines(&self, database: &str, is_wanted: &dyn Fn(&str) -> bool) -> Result<Vec<Outline>> {
        self.of(&TableName::new(database, "")).outlines(database, is_wanted)
    }

    fn functions(&self) -> Result<Vec<Function>> {
        self.public.functions()
    }

    fn bucket_hash(&self) -> Result<crate::BucketHash> {
        self.public.bucket_hash()
    }

    fn allow_any_type_change(&self, is_allowed: bool) {
        self.public.allow_any_type_change(is_allowed);
    }

    fn check(&self, changes: &[CatalogChange]) -> Result<()> {
        self.divide(changes, |catalog, changes| catalog.check(changes))
    }

    fn apply(&self, changes: &[CatalogChange]) -> Result<()> {
        self.divide(changes, |catalog, changes| catalog.apply(changes))
    }
}
