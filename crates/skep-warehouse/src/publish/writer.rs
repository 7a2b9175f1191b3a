//! One write, from its lock to its publish.

use std::sync::Arc;
use std::time::SystemTime;

use skep_error::{Context, Result};
use uuid::Uuid;

use super::locks::Subjects;
use super::{Access, Change, Staging, Subject};
use crate::ledger::{Lock, LockMode};
use crate::{Location, Warehouse};

/// Holds the write locks. Dropping it before [`Writer::publish`] leaves everything as it was.
#[must_use]
pub struct Writer {
    warehouse: Arc<Warehouse>,
    id: String,
    subjects: Subjects,
    staging: Option<(Staging, Lock)>,
    _locks: Vec<Lock>,
}

impl Warehouse {
    /// Waits for the write locks. From then on, no other job changes the subjects' definitions.
    pub fn write<S: Into<Subject>>(
        self: &Arc<Self>,
        subjects: impl IntoIterator<Item = S>,
        access: Access,
    ) -> Result<Writer> {
        let subjects = subjects.into_iter().map(Into::into).collect();
        let locks = self.take_write_locks(&subjects, access)?;
        // What the job reads from here on must include what a dead process committed.
        if self.unfinished(&subjects)?.is_some() {
            self.pass_gates(&subjects, LockMode::Shared)?;
        }
        let id = Uuid::new_v4().simple().to_string();
        Ok(Writer { warehouse: Arc::clone(self), id, subjects, staging: None, _locks: locks })
    }
}

impl Writer {
    /// The staging folder, on the same file system as `target`, which need not exist yet.
    pub fn stage(&mut self, target: &Location) -> Result<Staging> {
        if let Some((staging, _)) = &self.staging {
            return Ok(staging.clone());
        }
        let Warehouse { storage, ledger, .. } = &*self.warehouse;
        let mut nearest = target.clone();
        while let (None, Some(parent)) = (storage.stat(&nearest)?, nearest.parent()) {
            nearest = parent;
        }
        let staging = Staging::new(Arc::clone(storage), nearest.join(&format!("{}{}", Staging::PREFIX, self.id)));
        self.staging = Some((staging.clone(), ledger.lock(&self.id, LockMode::Exclusive)?));
        ledger.add_staging(&self.id, &staging.folder)?;
        storage.create_folder(&staging.folder)?;
        Ok(staging)
    }

    /// Waits for readers to finish, lets `describe` say what is to change, and makes all of it visible at once.
    ///
    /// The calling job must hold no [`ReadGuard`](crate::ReadGuard).
    pub fn publish<T>(self, describe: impl FnOnce(&mut Change) -> Result<T>) -> Result<T> {
        let warehouse = &*self.warehouse;
        if let Some((Staging { folder, .. }, _)) = &self.staging {
            [Some(folder.clone()), folder.parent()].iter().flatten().try_for_each(|it| warehouse.storage.sync(it))?;
        }
        let gates = warehouse.pass_gates(&self.subjects, LockMode::Exclusive)?;
        let mut change = Change::new(warehouse, self.id.clone(), self.subjects.clone());
        let outcome = describe(&mut change)?;
        let filled = std::mem::take(&mut change.filled);
        if let Some(entry) = change.commit()? {
            warehouse.replay(&entry).context(|| "the write is committed, and the next command will finish it")?;
        }
        // Scripts read a folder's time to see that it was loaded, even with no rows. Only its owner may set that.
        for folder in &filled {
            let _ = warehouse.storage.set_modified(folder, SystemTime::now());
        }
        drop(gates);
        warehouse.empty_trash();
        Ok(outcome)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some((staging, _)) = &self.staging {
            // If this fails, the next command clears the folder.
            let _ = self.warehouse.clear_staging(&self.id, &staging.folder);
        }
    }
}
