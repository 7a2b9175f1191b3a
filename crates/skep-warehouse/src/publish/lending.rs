//! Staging folders that a cluster's executors use. Only the owner publishes from one, or clears it.

use std::sync::Arc;

use skep_error::{Error, Result};
use uuid::Uuid;

use super::Staging;
use crate::ledger::{Ledger, Lock};
use crate::location::staging_name;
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
        let folder = warehouse.outer_folder().unwrap_or_else(Location::root).join(&staging_name(&id));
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
    /// Whether executors see this place. Of the submitter's own folders, they share only the one with the warehouse.
    pub fn is_seen_by_executors(&self, location: &Location) -> bool {
        match self.outer_folder() {
            _ if location.is_shared() => true,
            None => location.store() == StoreKind::Embedded,
            // The first write is staged above a warehouse that is not there yet.
            Some(folder) if Staging::is_at(location) && location.parent().is_some_and(|it| it.contains(&folder)) => {
                true
            }
            Some(folder) => folder.contains(location),
        }
    }

    /// The warehouse's folder, unless it is in `fs/`.
    fn outer_folder(&self) -> Option<Location> {
        Location::warehouse_folder(&self.config.storage).ok().filter(|folder| folder.store() != StoreKind::Embedded)
    }

    /// Lets `work` stage files in a folder that another process has [lent](Staging::lend).
    pub fn borrow_staging<T>(&self, folder: &Location, work: impl FnOnce(&Staging) -> Result<T>) -> Result<T> {
        let mark = folder.join(MARK);
        self.storage.open(&mark).map_err(|error| {
            error
                .context("an executor cannot see the submitter's staging folder")
                .hint("executors reach the store by their own settings and user, not by those of a job")
        })?;
        let outcome = work(&Staging::new(Arc::clone(&self.storage), folder.clone()));
        if Staging::is_at(folder) && matches!(self.storage.stat(&mark), Ok(None)) {
            // In S3, a file that comes late brings back the folder that its owner has cleared.
            self.storage.remove(folder)?;
            return Err(Error::external("the write was over before this part of it"));
        }
        outcome
    }
}
