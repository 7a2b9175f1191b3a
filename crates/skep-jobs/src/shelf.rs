//! Named definitions that a drop-in command keeps from one run to the next, such as Sqoop's saved jobs.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use skep_error::{Error, Result};
use skep_warehouse::{Access, Cursor, TableName, Warehouse};

/// Stored with every item. Raise it when an older release would misread one.
const VERSION: u64 = 1;

/// The items lie among the ledger's cursors.
pub struct Shelf<'a> {
    warehouse: &'a Arc<Warehouse>,
    key: TableName,
}

impl<'a> Shelf<'a> {
    pub fn new(warehouse: &'a Arc<Warehouse>, name: &str) -> Self {
        Self { warehouse, key: key("Shelf", name) }
    }

    /// In order.
    pub fn names(&self) -> Result<Vec<String>> {
        Ok(self.warehouse.cursors(&self.key)?.into_iter().map(|item| item.source).collect())
    }

    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.warehouse.cursors(&self.key)?.iter().find(|item| item.source == name).map(unpack).transpose()
    }

    /// Creates or replaces.
    pub fn put(&self, name: &str, item: &impl Serialize) -> Result<()> {
        let item = pack(name, item);
        if self.warehouse.cursors(&self.key)?.contains(&item) {
            return Ok(());
        }
        self.warehouse.write([self.key.clone()], Access::Shared)?.publish(|change| {
            change.set_cursor(&self.key, item);
            Ok(())
        })
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        self.warehouse.write([self.key.clone()], Access::Shared)?.publish(|change| {
            change.clear_cursors(&self.key);
            let others = self.warehouse.cursors(&self.key)?.into_iter().filter(|item| item.source != name);
            others.for_each(|item| change.set_cursor(&self.key, item));
            Ok(())
        })
    }
}

/// `kind` has a capital letter, which the name of no database has.
pub fn key(kind: &str, name: &str) -> TableName {
    TableName { database: kind.to_owned(), table: name.to_owned() }
}

pub fn pack(name: &str, item: &impl Serialize) -> Cursor {
    let position = json!({ "version": VERSION, "item": item }).to_string();
    Cursor { source: name.to_owned(), position, seen: Vec::new(), is_stale: false }
}

pub fn unpack<T: DeserializeOwned>(stored: &Cursor) -> Result<T> {
    let damaged = |error| Error::invalid(error).context(format_args!("cannot read the saved {}", stored.source));
    let packed: Value = serde_json::from_str(&stored.position).map_err(damaged)?;
    if packed["version"] != VERSION {
        return Err(Error::unsupported(format!("{} was saved by a newer skep", stored.source)).hint("upgrade skep"));
    }
    T::deserialize(&packed["item"]).map_err(damaged)
}
