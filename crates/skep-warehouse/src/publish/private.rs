//! Tables that only their owner can name, and that end with it.
//!
//! They are ordinary tables, in databases whose names carry the owner's id. Their files are in a staging folder, which
//! is cleared like any other once its owner has gone.

use std::collections::BTreeSet;
use std::sync::Arc;

use skep_error::Result;

use super::Change;
use crate::ledger::{Ledger, Lock};
use crate::location::staging_name;
use crate::stamps::new_id;
use crate::{Catalog, Location, Subject, TableKind, TableName, Warehouse};

pub struct PrivateTables {
    warehouse: Arc<Warehouse>,
    id: String,
    /// Those that are kept have none.
    alive: Option<Lock>,
}

impl PrivateTables {
    pub fn new(warehouse: Arc<Warehouse>) -> Result<Self> {
        let id = new_id();
        let alive = warehouse.local.add_staging(&id, &folder(&id))?;
        Ok(Self { warehouse, id, alive: Some(alive) })
    }

    /// Tables that outlive the process, until they are [cleared](Self::clear). Only one owner may use `id` at a time.
    pub fn kept(warehouse: Arc<Warehouse>, id: u128) -> Result<Self> {
        let id = format!("{id:032x}");
        let unfinished = warehouse.local.unfinished()?.into_iter().flat_map(|write| write.subjects);
        let subjects = unfinished.filter(|subject| subject.owner() == Some(&id)).collect();
        warehouse.once_whole(&*warehouse.local, &subjects, || Ok(()))?;
        Ok(Self { warehouse, id, alive: None })
    }

    pub fn clear(&self) -> Result<()> {
        self.warehouse.clear_staging(&*self.warehouse.local, &self.id, &folder(&self.id))
    }

    /// The catalog's name for the private table that its owner calls `name`.
    pub fn name(&self, name: &TableName) -> TableName {
        name.owned_by(&self.id)
    }

    /// A folder for a new table.
    pub fn new_folder(&self) -> Location {
        folder(&self.id).join(&new_id())
    }

    /// The catalog's names of those that exist.
    pub fn names(&self) -> Result<BTreeSet<TableName>> {
        self.warehouse.private_names(&self.id)
    }
}

impl Drop for PrivateTables {
    fn drop(&mut self) {
        // If this fails, the next command clears them.
        let _ = self.alive.as_ref().map(|_| self.clear());
    }
}

pub(super) fn folder(id: &str) -> Location {
    Location::root().join(&staging_name(&format!("tables-{id}")))
}

impl Warehouse {
    fn private_names(&self, id: &str) -> Result<BTreeSet<TableName>> {
        let names = self.local.table_locations()?.into_iter().map(|(name, _)| name);
        Ok(names.filter(|name| name.owner() == Some(id)).collect())
    }

    /// The caller is their owner, or knows that it has gone.
    pub(super) fn drop_private_tables(&self, id: &str) -> Result<()> {
        let names = self.private_names(id)?;
        let mut change =
            Change::new(self, &*self.local, id.to_owned(), names.iter().cloned().map(Subject::Table).collect());
        for name in &names {
            let mut table = self.table(name)?;
            // These files go with the staging folder, and not to the trash.
            if folder(id).contains(&table.location) {
                table.kind = TableKind::External;
            }
            // Files that cannot be taken away, because another table lies among them, are left.
            if change.drop_table(&table).is_err() {
                table.kind = TableKind::External;
                change.drop_table(&table)?;
            }
        }
        change.commit()?.map_or(Ok(()), |entry| self.replay(&*self.local, &entry))
    }
}
