//! The calls on databases, tables and partitions. None of them lets the server delete a file.
//!
//! The numbers after the arguments are the ids of the exceptions that mean "there is none".

use skep_error::Result;
use skep_formats::Properties;

use super::client::Client;
use super::statistics::DDL_TIME;
use super::wire::{self, Capabilities, Context};
use crate::TableName;

/// Hive's own `hive.metastore.batch.retrieve.max`.
pub(super) const BATCH: usize = 300;
pub(super) const STRICT_TYPES: &str = "hive.metastore.disallow.incompatible.col.type.changes";
/// Without this claim, the server fails a whole batch that holds such a table.
const INSERT_ONLY_TABLES: i32 = 2;

fn capabilities() -> Capabilities {
    Capabilities { values: vec![INSERT_ONLY_TABLES], ..Default::default() }
}

fn without_statistics() -> Context {
    Context { properties: Properties::from([("DO_NOT_UPDATE_STATS".into(), "true".into())]), ..Default::default() }
}

/// The server would take `@name#` for a catalog, and `!` or nothing for a missing name.
fn is_no_name(database: &str) -> bool {
    database.starts_with('@') || ["", "!"].contains(&database)
}

impl Client {
    pub(super) fn setting(&self, key: &str, default: &str) -> Result<String> {
        let value = self.call("get_config_value", &[&key.to_owned(), &default.to_owned()], &[1])?;
        Ok(value.unwrap_or_else(|| default.to_owned()))
    }

    pub(super) fn database_names(&self) -> Result<Vec<String>> {
        Ok(self.call("get_all_databases", &[], &[])?.unwrap_or_default())
    }

    pub(super) fn database(&self, name: &str) -> Result<Option<wire::Database>> {
        if is_no_name(name) { Ok(None) } else { self.call("get_database", &[&name.to_owned()], &[1]) }
    }

    pub(super) fn drop_database(&self, name: &str) -> Result<()> {
        self.run("drop_database", &[&name.to_owned(), &false, &false], &[1])
    }

    /// With the views.
    pub(super) fn table_names(&self, database: &str) -> Result<Vec<String>> {
        self.names_in(database, || self.call("get_all_tables", &[&database.to_owned()], &[]))
    }

    pub(super) fn view_names(&self, database: &str) -> Result<Vec<String>> {
        let [database_name, any, kind] = [database, "*", wire::VIEW].map(str::to_owned);
        self.names_in(database, || self.call("get_tables_by_type", &[&database_name, &any, &kind], &[]))
    }

    fn names_in(&self, database: &str, list: impl FnOnce() -> Result<Option<Vec<String>>>) -> Result<Vec<String>> {
        match if is_no_name(database) { Ok(None) } else { list() } {
            Err(error) if super::is_refusal(&error) && self.database(database)?.is_none() => Ok(Vec::new()),
            names => Ok(names?.unwrap_or_default()),
        }
    }

    /// A table or a view.
    pub(super) fn table(&self, name: &TableName) -> Result<Option<wire::Table>> {
        if is_no_name(&name.database) || name.is_private() {
            return Ok(None);
        }
        let TableName { database, table } = name.clone();
        let request = wire::GetTable { database, table, capabilities: capabilities(), ..Default::default() };
        Ok(self.call("get_table_req", &[&request], &[2])?.map(|found: wire::FoundTable| found.table))
    }

    pub(super) fn tables(&self, database: &str, tables: Vec<String>) -> Result<Vec<wire::Table>> {
        let request = wire::GetTables {
            database: database.to_owned(),
            tables,
            capabilities: capabilities(),
            ..Default::default()
        };
        let found: Option<wire::FoundTables> = self.call("get_table_objects_by_name_req", &[&request], &[3])?;
        Ok(found.unwrap_or_default().tables)
    }

    pub(super) fn create_table(&self, table: &wire::Table) -> Result<()> {
        self.run("create_table_with_environment_context", &[table, &without_statistics()], &[])
    }

    pub(super) fn alter_table(&self, name: &TableName, mut table: wire::Table) -> Result<()> {
        // The server then sets it anew.
        table.parameters.remove(DDL_TIME);
        let method = "alter_table_with_environment_context";
        let alter = || self.run(method, &[&name.database, &name.table, &table, &without_statistics()], &[]);
        match alter() {
            // It passed the check, so its session allowed it. Any process may have to finish it.
            Err(error) if error.to_string().contains("types incompatible") => self.without_strict_types(alter),
            result => result,
        }
    }

    /// The setting holds for this connection alone.
    pub(super) fn without_strict_types(&self, action: impl FnOnce() -> Result<()>) -> Result<()> {
        let set = |value: &str| self.run("setMetaConf", &[&STRICT_TYPES.to_owned(), &value.to_owned()], &[]);
        set("false")?;
        action().and(set("true"))
    }

    pub(super) fn drop_table(&self, name: &TableName) -> Result<()> {
        self.run("drop_table", &[&name.database, &name.table, &false], &[1])
    }

    /// Of a table that exists.
    pub(super) fn partition_names(&self, table: &TableName) -> Result<Vec<String>> {
        Ok(self.call("get_partition_names", &[&table.database, &table.table, &-1_i16], &[])?.unwrap_or_default())
    }

    pub(super) fn partition(&self, table: &TableName, values: &[String]) -> Result<Option<wire::Partition>> {
        let found: Option<wire::Partition> =
            self.call("get_partition", &[&table.database, &table.table, &values.to_vec()], &[2])?;
        // The server's database may ignore case.
        Ok(found.filter(|partition| partition.values == values))
    }

    /// Those that exist, a page at a time.
    pub(super) fn partitions(
        &self,
        table: &TableName,
        names: &[String],
        mut each: impl FnMut(wire::Partition) -> Result<()>,
    ) -> Result<()> {
        names.chunks(BATCH).try_for_each(|names| {
            let page: Option<Vec<_>> =
                self.call("get_partitions_by_names", &[&table.database, &table.table, &names.to_vec()], &[])?;
            page.into_iter().flatten().try_for_each(&mut each)
        })
    }

    pub(super) fn add_partitions(&self, name: &TableName, partitions: &[wire::Partition]) -> Result<()> {
        partitions.chunks(BATCH).try_for_each(|batch| {
            let (TableName { database, table }, partitions) = (name.clone(), batch.to_vec());
            let request =
                wire::AddPartitions { database, table, partitions, if_not_exists: true, ..Default::default() };
            self.call::<wire::Ignored>("add_partitions_req", &[&request], &[]).map(drop)
        })
    }

    pub(super) fn alter_partitions(&self, name: &TableName, partitions: &[wire::Partition]) -> Result<()> {
        partitions.chunks(BATCH).try_for_each(|batch| {
            let mut batch = batch.to_vec();
            batch.iter_mut().for_each(|partition| drop(partition.parameters.remove(DDL_TIME)));
            let method = "alter_partitions_with_environment_context";
            self.run(method, &[&name.database, &name.table, &batch, &without_statistics()], &[])
        })
    }

    pub(super) fn drop_partitions(&self, name: &TableName, names: &[String]) -> Result<()> {
        names.chunks(BATCH).try_for_each(|names| {
            let TableName { database, table } = name.clone();
            let partitions = wire::PartitionNames { names: names.to_vec(), ..Default::default() };
            let request = wire::DropPartitions { database, table, partitions, if_exists: true, ..Default::default() };
            self.call::<wire::Ignored>("drop_partitions_req", &[&request], &[]).map(drop)
        })
    }
}
