//! What a session offers for completion and for listings.

use std::collections::BTreeMap;

use skep_error::Result;
use skep_hiveql::assist::Names;
use skep_hiveql::ast::TableName;
use skep_warehouse::Outline;

use crate::{Session, Tables};

impl Session {
    /// The wanted tables and views of a database, by name. A temporary table hides the catalog's.
    pub fn outlines(&self, database: &str, is_wanted: &dyn Fn(&str) -> bool) -> Result<Vec<Outline>> {
        let catalog = self.warehouse().catalog();
        let mut outlines = catalog.outlines(database, is_wanted)?;
        for name in self.temporaries.tables.iter().flat_map(|tables| tables.names.iter()) {
            if name.public().database == database && is_wanted(&name.table) {
                outlines.push(Outline::of_table(name.table.clone(), catalog.table(name)?));
            }
        }
        let mut by_name = BTreeMap::new();
        by_name.extend(outlines.into_iter().map(|outline| (outline.name.clone(), outline)));
        Ok(by_name.into_values().collect())
    }
}

impl Names for Session {
    fn databases(&self) -> Vec<String> {
        self.warehouse().catalog().database_names().unwrap_or_default()
    }

    fn tables(&self, database: Option<&str>) -> Vec<String> {
        let wanted = database.unwrap_or(&self.database);
        let mut names = self.warehouse().catalog().table_names(wanted).unwrap_or_default();
        let temporary = self.temporaries.tables.iter().flat_map(|tables| tables.names.iter());
        names.extend(temporary.map(|name| name.public()).filter(|name| name.database == wanted).map(|name| name.table));
        if database.is_none() {
            names.extend(self.temporaries.names(false).cloned());
        }
        names
    }

    fn columns(&self, table: &TableName) -> Vec<String> {
        let resolved = self.resolve_with(|tables, _| tables.relation(table));
        resolved.iter().flat_map(|resolved| resolved.relation.columns()).map(|column| column.name).collect()
    }

    fn functions(&self) -> Vec<String> {
        self.function_names().unwrap_or_default()
    }
}
