//! Definitions in SQLite.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, Params};
use skep_error::Result;

use super::{Embedded, from_json, to_json};
use crate::{
    Catalog, CatalogChange, DEFAULT_DATABASE, Database, Function, KeyFilter, Location, Partition, Table, TableName,
    View,
};

impl Embedded {
    fn select_partitions(&self, condition: &str, params: impl Params) -> Result<Vec<Partition>> {
        let sql = format!(
            "SELECT key_values, location, layout, definition FROM partitions JOIN layouts ON id = layout
             WHERE database = ? AND table_name = ? {condition} ORDER BY key_values"
        );
        let mut layouts = HashMap::new();
        self.rows(&sql, params, |row| {
            let layout = match layouts.entry(row.get::<_, i64>(2)?) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(Arc::new(from_json(row, 3)?)),
            };
            Ok(Partition { values: from_json(row, 0)?, location: from_json(row, 1)?, layout: Arc::clone(layout) })
        })
    }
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
        self.select_partitions("", [&table.database, &table.table])
    }

    fn partitions_where(&self, table: &Table, filters: &[KeyFilter]) -> Result<Vec<Partition>> {
        let mut partitions = self.partitions(&table.name)?;
        partitions.retain(|partition| KeyFilter::admit(filters, &table.partition_keys, &partition.values));
        Ok(partitions)
    }

    fn partition(&self, table: &TableName, values: &[String]) -> Result<Option<Partition>> {
        let values = serde_json::Value::from(values).to_string();
        Ok(self.select_partitions("AND key_values = ?", [&table.database, &table.table, &values])?.pop())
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
