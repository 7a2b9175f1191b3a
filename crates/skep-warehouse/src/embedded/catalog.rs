//! Definitions in SQLite.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, Params};
use serde_json::Value;
use skep_error::{Error, Result};
use skep_types::{Column, HiveType};

use super::{Embedded, from_json, to_json};
use crate::{
    Catalog, CatalogChange, DEFAULT_DATABASE, DEFAULT_PARTITION, Database, Function, KeyFilter, KeyTest, Layout,
    Location, Partition, Table, TableName, View,
};

const ALL_PARTITIONS: &str =
    "SELECT key_values, location, layout FROM partitions WHERE database = ? AND table_name = ? ORDER BY key_values";
const ONE_PARTITION: &str =
    "SELECT key_values, location, layout FROM partitions WHERE database = ? AND table_name = ? AND key_values = ?";
/// Those whose values start with any of some texts. What follows one is `,` or `]`, and both sort before `^`.
const PARTITIONS_STARTING: &str = "
    SELECT key_values, location, layout FROM json_each(?3) CROSS JOIN partitions
    WHERE database = ?1 AND table_name = ?2 AND key_values > value AND key_values < value || '^' ORDER BY key_values";

impl Embedded {
    /// A layout can be far larger than a partition, so each is read once. None is ever changed or removed.
    fn select_partitions(&self, sql: &str, params: impl Params) -> Result<Vec<Partition>> {
        let rows = self.rows(sql, params, |row| Ok((from_json(row, 0)?, from_json(row, 1)?, row.get::<_, i64>(2)?)))?;
        let mut layouts = HashMap::new();
        let partition = |(values, location, id)| {
            let layout = match layouts.entry(id) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(Arc::new(self.layout(id)?)),
            };
            Ok(Partition { values, location, layout: Arc::clone(layout) })
        };
        rows.into_iter().map(partition).collect()
    }

    fn layout(&self, id: i64) -> Result<Layout> {
        let found = self.rows("SELECT definition FROM layouts WHERE id = ?", [id], |row| from_json(row, 0))?.pop();
        found.ok_or_else(|| Error::invalid(format!("{} has lost the layout of a partition", self.file.display())))
    }
}

/// How the stored values of the partitions that may pass start, as a JSON array, if the filters list the first key's.
/// Only a string has one spelling.
fn starts(keys: &[Column], filters: &[KeyFilter]) -> Option<String> {
    keys.first().filter(|key| key.hive_type == HiveType::String)?;
    let listed = filters.iter().find_map(|filter| match &filter.test {
        KeyTest::OneOf(listed) if filter.key == 0 => Some(listed),
        _ => None,
    })?;
    let values: BTreeSet<_> = listed.iter().map(String::as_str).chain([DEFAULT_PARTITION]).collect();
    Some(values.into_iter().map(|value| format!("[{}", Value::from(value))).collect::<Value>().to_string())
}

impl Catalog for Embedded {
    fn database_names(&self) -> Result<Vec<String>> {
        self.rows("SELECT name FROM databases UNION SELECT ? ORDER BY 1", [DEFAULT_DATABASE], |row| row.get(0))
    }

    fn database(&self, name: &str) -> Result<Option<Database>> {
        let stored =
            self.rows("SELECT definition FROM databases WHERE name = ?", [name], |row| from_json(row, 0))?.pop();
        Ok(stored.or_else(|| (name == DEFAULT_DATABASE).then(|| Database::inside(self.folder.clone(), name))))
    }

    fn table_names(&self, database: &str) -> Result<Vec<String>> {
        self.rows("SELECT name FROM tables WHERE database = ? ORDER BY name", [database], |row| row.get(0))
    }

    fn table(&self, name: &TableName) -> Result<Option<Table>> {
        let sql = "SELECT definition FROM tables WHERE database = ? AND name = ?";
        Ok(self.rows(sql, [&name.database, &name.table], |row| from_json(row, 0))?.pop())
    }

    fn table_locations(&self) -> Result<Vec<(TableName, Location)>> {
        self.rows("SELECT database, name, location FROM tables ORDER BY 1, 2", [], |row| {
            Ok((TableName { database: row.get(0)?, table: row.get(1)? }, from_json(row, 2)?))
        })
    }

    fn partitions(&self, table: &TableName) -> Result<Vec<Partition>> {
        self.select_partitions(ALL_PARTITIONS, [&table.database, &table.table])
    }

    fn partitions_where(&self, table: &Table, filters: &[KeyFilter]) -> Result<Vec<Partition>> {
        let (name, admits) = (&table.name, KeyFilter::admitting(filters, &table.partition_keys));
        let mut partitions = match starts(&table.partition_keys, filters) {
            Some(starts) => self.select_partitions(PARTITIONS_STARTING, [&name.database, &name.table, &starts])?,
            None => self.partitions(name)?,
        };
        partitions.retain(|partition| admits(&partition.values));
        Ok(partitions)
    }

    fn partition(&self, table: &TableName, values: &[String]) -> Result<Option<Partition>> {
        let values = Value::from(values).to_string();
        Ok(self.select_partitions(ONE_PARTITION, [&table.database, &table.table, &values])?.pop())
    }

    fn partitions_near(&self, folder: &Location) -> Result<Vec<(TableName, Vec<String>, Location)>> {
        let sql = "SELECT database, table_name, key_values, location
                   FROM (SELECT *, rtrim(location ->> '$', '/') || '/' AS path FROM partitions)
                   WHERE instr(path, ?1) = 1 OR instr(?1, path) = 1 ORDER BY 1, 2, 3";
        self.rows(sql, [folder.join("").to_string()], |row| {
            Ok((TableName { database: row.get(0)?, table: row.get(1)? }, from_json(row, 2)?, from_json(row, 3)?))
        })
    }

    fn view_names(&self, database: &str) -> Result<Vec<String>> {
        self.rows("SELECT name FROM views WHERE database = ? ORDER BY name", [database], |row| row.get(0))
    }

    fn view(&self, name: &TableName) -> Result<Option<View>> {
        let sql = "SELECT definition FROM views WHERE database = ? AND name = ?";
        Ok(self.rows(sql, [&name.database, &name.table], |row| from_json(row, 0))?.pop())
    }

    fn functions(&self) -> Result<Vec<Function>> {
        self.rows("SELECT definition FROM functions ORDER BY database, name", [], |row| from_json(row, 0))
    }

    fn check(&self, _: &[CatalogChange]) -> Result<()> {
        Ok(())
    }

    fn apply(&self, changes: &[CatalogChange]) -> Result<()> {
        self.transaction(|connection| changes.iter().try_for_each(|change| apply(connection, change)))
    }
}

fn apply(connection: &Connection, change: &CatalogChange) -> rusqlite::Result<()> {
    let execute =
        |sql: &str, params: &[&dyn rusqlite::ToSql]| connection.prepare_cached(sql)?.execute(params).map(drop);
    match change {
        CatalogChange::PutDatabase(database) => {
            execute("REPLACE INTO databases VALUES (?, ?)", &[&database.name, &to_json(database)?])
        }
        CatalogChange::DropDatabase(name) => {
            const IS_EMPTY: &str = "?1 NOT IN (SELECT database FROM tables)";
            execute(&format!("DELETE FROM views WHERE database = ?1 AND {IS_EMPTY}"), &[name])?;
            execute(&format!("DELETE FROM functions WHERE database = ?1 AND {IS_EMPTY}"), &[name])?;
            execute(&format!("DELETE FROM databases WHERE name = ?1 AND {IS_EMPTY}"), &[name])
        }
        CatalogChange::PutView(view) => {
            execute("REPLACE INTO views VALUES (?, ?, ?)", &[&view.name.database, &view.name.table, &to_json(view)?])
        }
        CatalogChange::DropView(name) => {
            execute("DELETE FROM views WHERE database = ? AND name = ?", &[&name.database, &name.table])
        }
        CatalogChange::PutFunction(function) => execute(
            "REPLACE INTO functions VALUES (?, ?, ?)",
            &[&function.name.database, &function.name.table, &to_json(function)?],
        ),
        CatalogChange::DropFunction(name) => {
            execute("DELETE FROM functions WHERE database = ? AND name = ?", &[&name.database, &name.table])
        }
        CatalogChange::PutTable(table) => execute(
            "REPLACE INTO tables VALUES (?, ?, ?, ?)",
            &[&table.name.database, &table.name.table, &to_json(&table.location)?, &to_json(table)?],
        ),
        CatalogChange::DropTable(name) => {
            execute("DELETE FROM partitions WHERE database = ? AND table_name = ?", &[&name.database, &name.table])?;
            execute("DELETE FROM tables WHERE database = ? AND name = ?", &[&name.database, &name.table])
        }
        CatalogChange::PutPartitions { table, layout, partitions } => {
            let layout = to_json(layout)?;
            execute("INSERT OR IGNORE INTO layouts (definition) VALUES (?)", &[&layout])?;
            let layout: i64 =
                connection.query_row("SELECT id FROM layouts WHERE definition = ?", [&layout], |row| row.get(0))?;
            partitions.iter().try_for_each(|(values, location)| {
                execute(
                    "REPLACE INTO partitions VALUES (?, ?, ?, ?, ?)",
                    &[&table.database, &table.table, &to_json(values)?, &to_json(location)?, &layout],
                )
            })
        }
        CatalogChange::DropPartition { table, values } => execute(
            "DELETE FROM partitions WHERE database = ? AND table_name = ? AND key_values = ?",
            &[&table.database, &table.table, &to_json(values)?],
        ),
        CatalogChange::RenameTable { from, to } => rename_table(connection, from, to),
        CatalogChange::RenameView { from, to } => execute(
            "UPDATE OR IGNORE views SET database = ?, name = ?, definition = ? WHERE database = ? AND name = ?",
            &[&to.name.database, &to.name.table, &to_json(to)?, &from.database, &from.table],
        ),
        CatalogChange::MovePartition { from: (from, old), to: (to, new), location } => execute(
            "UPDATE OR REPLACE partitions SET database = ?, table_name = ?, key_values = ?, location = ?
             WHERE database = ? AND table_name = ? AND key_values = ?",
            &[
                &to.database,
                &to.table,
                &to_json(new)?,
                &to_json(location)?,
                &from.database,
                &from.table,
                &to_json(old)?,
            ],
        ),
        // No statistics are kept here.
        CatalogChange::FilesChanged { .. } => Ok(()),
    }
}

fn rename_table(connection: &Connection, from: &TableName, to: &Table) -> rusqlite::Result<()> {
    let folder_of = |name: &TableName| {
        let sql = "SELECT location FROM tables WHERE database = ? AND name = ?";
        connection.query_row(sql, [&name.database, &name.table], |row| from_json::<Location>(row, 0)).optional()
    };
    let (Some(folder), None) = (folder_of(from)?, folder_of(&to.name)?) else { return Ok(()) };
    let mut select =
        connection.prepare("SELECT key_values, location FROM partitions WHERE database = ? AND table_name = ?")?;
    let partitions =
        select.query_map([&from.database, &from.table], |row| Ok((from_json(row, 0)?, from_json(row, 1)?)))?;
    for (values, location) in partitions.collect::<rusqlite::Result<Vec<(Vec<String>, Location)>>>()? {
        let location = location.moved(&folder, &to.location);
        let (from, to) = ((from.clone(), values.clone()), (to.name.clone(), values));
        apply(connection, &CatalogChange::MovePartition { from, to, location })?;
    }
    apply(connection, &CatalogChange::DropTable(from.clone()))?;
    apply(connection, &CatalogChange::PutTable(to.clone()))
}
