//! One write, from its lock to its publish.

use std::sync::Arc;
use std::time::SystemTime;

use skep_error::{Context, Result};

use super::recovery::with_way_out;
use super::{Access, Change, Staging};
use crate::ledger::{Ledger, Lock};
use crate::location::staging_name;
use crate::stamps::new_id;
use crate::subject::Subjects;
use crate::{Location, Subject, Warehouse, for_each_place};

/// Holds the write locks. Dropping it before [`Writer::publish`] leaves everything as it was.
#[must_use]
pub struct Writer {
    warehouse: Arc<Warehouse>,
    ledger: Arc<dyn Ledger>,
    id: String,
    subjects: Subjects,
    staging: Option<(Staging, Lock)>,
    _locks: Lock,
}

impl Warehouse {
    /// Waits for the write locks. From then on, no other job changes the subjects' definitions.
    pub fn write<S: Into<Subject>>(
        self: &Arc<Self>,
        subjects: impl IntoIterator<Item = S>,
        access: Access,
    ) -> Result<Writer> {
        let subjects = subjects.into_iter().map(Into::into).collect();
        self.check_changeable(&subjects)?;
        let (ledger, id) = (self.ledger_for(&subjects)?, new_id());
        let locks = self.take_write_locks(&*ledger, &id, &subjects, access)?;
        // What the job reads from here on must include what a dead process committed.
        self.once_whole(&*ledger, &subjects, || Ok(()))?;
        // The embedded ledger is swept when it is opened.
        if self.as_shared(&*ledger).is_some() {
            self.sweep(&*ledger)?;
        }
        Ok(Writer { warehouse: Arc::clone(self), ledger, id, subjects, staging: None, _locks: locks })
    }
}

impl Writer {
    /// The staging folder, on the same file system as `target`, which need not exist yet.
    pub fn stage(&mut self, target: &Location) -> Result<Staging> {
        if let Some((staging, _)) = &self.staging {
            return Ok(staging.clone());
        }
        let storage = &self.warehouse.storage;
        let (mut nearest, mut found) = (target.clone(), storage.stat(target)?);
        while let (None, Some(parent)) = (&found, nearest.parent()) {
            (found, nearest) = (storage.stat(&parent)?, parent);
        }
        let staging = Staging::new(Arc::clone(storage), nearest.join(&staging_name(&self.id)));
        self.staging = Some((staging.clone(), self.ledger.add_staging(&self.id, &staging.folder)?));
        storage.create_folder(&staging.folder)?;
        // Whoever may write beside it may have to finish this write, or clear it.
        if let Some(parent) = found.filter(|_| self.warehouse.as_shared(&*self.ledger).is_some()) {
            storage.share_folder(&staging.folder, parent.mode | 0o700)?;
        }
        Ok(staging)
    }

    /// Waits for readers to finish, lets `describe` say what is to change, and makes all of it visible at once.
    ///
    /// The calling job must hold no [`ReadGuard`](crate::ReadGuard).
    pub fn publish<T>(self, describe: impl FnOnce(&mut Change) -> Result<T>) -> Result<T> {
        let (warehouse, ledger) = (&*self.warehouse, &*self.ledger);
        if let Some((staging @ Staging { folder, .. }, _)) = &self.staging {
            // No file may still be waiting to be closed.
            staging.seal(&[])?;
            [Some(folder.clone()), folder.parent()].iter().flatten().try_for_each(|it| warehouse.storage.sync(it))?;
        }
        let gates = warehouse
            .once_whole(ledger, &self.subjects, || ledger.close_gates(&self.id, &self.subjects, &*warehouse.on_wait))?;
        let mut change = Change::new(warehouse, ledger, self.id.clone(), self.subjects.clone());
        let outcome = describe(&mut change)?;
        change.take_rider()?;
        let filled = std::mem::take(&mut change.filled);
        let trashes = change.trashes.clone();
        if let Some(entry) = change.commit()? {
            let replayed = warehouse.replay(ledger, &entry).or_else(|error| match ledger.confirm(&self.id) {
                Ok(()) => Err(with_way_out(error, &self.id)),
                // This job was taken for dead, so another has finished the write or is doing so.
                Err(_) => warehouse.once_whole(ledger, &self.subjects, || Ok(())).map_err(|_| error),
            });
            replayed.context(|| "the write is committed, and the next command will finish it")?;
        }
        // Scripts read a folder's time to see that it was loaded, even with no rows. Only its owner may set that.
        let touch = |folder: &Location| Ok(warehouse.storage.set_modified(folder, SystemTime::now()).is_ok());
        let _ = for_each_place(&filled, |folder| folder, touch);
        drop(gates);
        warehouse.empty_trashes(ledger, trashes, warehouse.config.storage.trash_hours, &self.id);
        Ok(outcome)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some((staging, _)) = &self.staging {
            // If this fails, the next command clears the folder.
            let _ = self.warehouse.clear_staging(&*self.ledger, &self.id, &staging.folder);
        }
    }
}
