//! Staging folders that a cluster's executors use. Only the owner publishes from one, or clears it.

use std::sync::Arc;

use skep_error::{Context, Error, Result};
use uuid::Uuid;

use super::Staging;
use crate::ledger::{Ledger, Lock};
use crate::{Location, StoreKind, Warehouse};

/// Shows an executor that it sees the owner's folder, and that the write is not over.
const MARK: &str = "_lent";

impl Staging {
    /// What an executor gives to [`Warehouse::borrow_staging`].
    pub fn lend(&self) -> Result<Location> {
        let mark = self.folder.join(MARK);
        if self.storage.stat(&mark)?.is_none() {
            self.storage.create(&mark)?.close()?;
        }
        Ok(self.folder.clone())
    }
}

/// A hidden folder that executors see. It goes when this is dropped, or else with the next command.
pub struct Scratch {
    warehouse: Arc<Warehouse>,
    id: String,
    staging: Staging,
    _alive: Lock,
}

impl Scratch {
    pub fn new(warehouse: Arc<Warehouse>) -> Result<Self> {
        let (id, storage) = (Uuid::new_v4().simple().to_string(), Arc::clone(&warehouse.storage));
        let folder = warehouse.remote_folder().unwrap_or_else(Location::root).join(&format!("{}{id}", Staging::PREFIX));
        let alive = warehouse.local.add_staging(&id, &folder)?;
        let scratch =
            Self { warehouse, id, staging: Staging::new(Arc::clone(&storage), folder.clone()), _alive: alive };
        storage.create_folder(&folder)?;
        storage.share_folder(&folder, 0o770)?;
        Ok(scratch)
    }

    pub fn staging(&self) -> &Staging {
        &self.staging
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = self.warehouse.clear_staging(&*self.warehouse.local, &self.id, &self.staging.folder);
    }
}

impl Warehouse {
    /// Whether executors see this place. They share `fs/` only if the warehouse has no other store.
    pub fn is_seen_by_executors(&self, location: &Location) -> bool {
        location.is_shared() || (location.store() == StoreKind::Embedded && self.remote_folder().is_none())
    }

    fn remote_folder(&self) -> Option<Location> {
        Location::warehouse_folder(&self.config.storage).ok().filter(Location::is_shared)
    }

    /// Lets `work` stage files in a folder that another process has [lent](Staging::lend).
    pub fn borrow_staging<T>(&self, folder: &Location, work: impl FnOnce(&Staging) -> Result<T>) -> Result<T> {
        let mark = folder.join(MARK);
        self.storage.open(&mark).context(|| "an executor cannot see the submitter's staging folder")?;
        let outcome = work(&Staging::new(Arc::clone(&self.storage), folder.clone()));
        if Staging::is_at(folder) && matches!(self.storage.stat(&mark), Ok(None)) {
            // In S3, a file that comes late brings back the folder that its owner has cleared.
            self.storage.remove(folder)?;
            return Err(Error::external("the write was over before this part of it"));
        }
        outcome
    }
}
