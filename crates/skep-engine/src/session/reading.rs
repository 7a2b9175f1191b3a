//! Resolving queries, and keeping their tables as they are while they are read.

use std::collections::BTreeMap;
use std::sync::Arc;

use skep_error::Result;
use skep_functions::Environment;
use skep_hiveql::ast;
use skep_warehouse::{Location, Partition, ReadGuard, Table, TableName};

use crate::tables::RecordedTables;
use crate::{Portion, Relation, Rows, Session, Tables, resolve_query, scan};

/// A resolved query, and the tables that it reads, as they were defined then.
pub(crate) struct Resolved<T = Relation> {
    pub(crate) relation: T,
    pub(crate) tables: BTreeMap<TableName, Table>,
}

impl Session {
    /// Every row of a table.
    pub fn read_table(&self, name: &ast::TableName) -> Result<Rows> {
        let resolve = || self.resolve_with(|tables, _| tables.relation(name));
        ReadGuard::retry(|| {
            let (relation, guard) = self.hold(resolve()?, resolve)?;
            self.rows(&relation, guard)?.started()
        })
    }

    /// A table's rows, for a caller whose lock or guard keeps the table as it is.
    pub fn scan(&self, table: &Table) -> Result<Relation> {
        self.scan_of(table, None)
    }

    /// The rows of these files, as those of a table that has no partitions.
    pub fn scan_files(&self, table: &Table, files: &[Location]) -> Result<Relation> {
        let layout = Arc::new(table.layout.clone());
        let alone =
            |file: &Location| Partition { values: Vec::new(), location: file.clone(), layout: Arc::clone(&layout) };
        self.scan_of(table, Some(files.iter().map(alone).collect()))
    }

    fn scan_of(&self, table: &Table, files: Option<Vec<Partition>>) -> Result<Relation> {
        scan::relation(&table.name.table, &self.warehouse, self.as_read(table), files)
    }

    /// A table's rows, each followed by the name of its file.
    pub(crate) fn scan_by_file(&self, table: &Table, portion: Option<Portion>) -> Result<Relation> {
        scan::by_file(&self.warehouse, self.as_read(table), portion)
    }

    /// With the properties that the session's settings add.
    fn as_read(&self, table: &Table) -> Table {
        let mut table = table.clone();
        table.properties.extend(self.settings.read_properties());
        table
    }

    pub(crate) fn resolve(&self, query: &ast::Query) -> Result<Resolved> {
        self.resolve_with(|tables, environment| resolve_query(query, tables, environment))
    }

    pub(crate) fn resolve_with<T>(
        &self,
        resolve: impl FnOnce(&RecordedTables, &Environment) -> Result<T>,
    ) -> Result<Resolved<T>> {
        let environment = self.environment()?;
        let tables = RecordedTables::new(self, &environment);
        Ok(Resolved { relation: resolve(&tables, &environment)?, tables: tables.into_seen() })
    }

    /// Keeps a query's tables as they are. Only resolving tells which they are, so it is done again if one has been
    /// redefined in between.
    pub(crate) fn hold<T>(
        &self,
        mut resolved: Resolved<T>,
        resolve: impl Fn() -> Result<Resolved<T>>,
    ) -> Result<(T, ReadGuard)> {
        loop {
            let guard = self.warehouse.read(resolved.tables.keys().cloned())?;
            let mut unchanged = true;
            for (name, table) in &resolved.tables {
                unchanged &= self.warehouse.catalog().table(name)?.as_ref() == Some(table);
            }
            if unchanged {
                return Ok((resolved.relation, guard));
            }
            resolved = resolve()?;
        }
    }

    pub(crate) fn hold_query(&self, query: &ast::Query) -> Result<(Relation, ReadGuard)> {
        self.hold(self.resolve(query)?, || self.resolve(query))
    }

    pub(crate) fn rows(&self, relation: &Relation, guard: ReadGuard) -> Result<Rows> {
        let batches = self.run(relation).or_else(|error| guard.check(Err(error)))?;
        Ok(Rows::streamed(relation, batches, guard, Arc::clone(&self.progress)))
    }
}
