//! Changes to the definitions that have no files.

use skep_error::{Error, Result};

use super::Change;
use crate::{CatalogChange, Function, TableName, View};

impl Change<'_> {
    /// Creates or replaces a view.
    pub fn put_view(&mut self, view: View) -> Result<()> {
        self.refuse_table(&view.name)?;
        self.entry.catalog.push(CatalogChange::PutView(view));
        Ok(())
    }

    /// Redefines a view, under the same name or another.
    pub fn alter_view(&mut self, from: TableName, to: View) -> Result<()> {
        if from == to.name {
            return self.put_view(to);
        }
        self.refuse_table(&to.name)?;
        self.entry.catalog.push(CatalogChange::RenameView { from, to });
        Ok(())
    }

    fn refuse_table(&self, name: &TableName) -> Result<()> {
        match self.warehouse.catalog.table(name)? {
            Some(_) => Err(Error::already_exists(format!("{name} is a table, not a view"))),
            None => Ok(()),
        }
    }

    pub fn drop_view(&mut self, name: TableName) {
        self.entry.catalog.push(CatalogChange::DropView(name));
    }

    /// Creates or replaces a function.
    pub fn put_function(&mut self, function: Function) {
        self.entry.catalog.push(CatalogChange::PutFunction(function));
    }

    pub fn drop_function(&mut self, name: TableName) {
        self.entry.catalog.push(CatalogChange::DropFunction(name));
    }
}
