//! What a write locks, and in which ledger. Write locks are taken before gates.

use std::collections::BTreeMap;
use std::sync::Arc;

use skep_error::Result;

use crate::ledger::{Ledger, Lock, LockMode};
use crate::shared::Shared;
use crate::subject::Subjects;
use crate::{StoreKind, Subject, Warehouse};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// For a job that only adds or replaces files. Such jobs stage together and publish in turn.
    Shared,
    /// For a job that reads its target, moves a cursor or changes a definition.
    Exclusive,
}

impl Warehouse {
    /// Whether a living job has [`Access::Exclusive`] to the subject. This neither waits nor writes.
    pub fn is_locked(&self, subject: &Subject) -> Result<bool> {
        self.ledger_for(&Subjects::from([subject.clone()]))?.is_locked(subject)
    }

    /// The ledger of the warehouse's tables.
    pub(crate) fn ledger(&self) -> Arc<dyn Ledger> {
        self.shared.clone().map_or_else(|| self.local.clone() as _, |shared| shared as _)
    }

    pub(super) fn ledgers(&self) -> impl Iterator<Item = Arc<dyn Ledger>> {
        [self.local.clone() as _].into_iter().chain(self.shared.clone().map(|shared| shared as _))
    }

    pub(super) fn as_shared(&self, ledger: &dyn Ledger) -> Option<&Shared> {
        self.shared.as_deref().filter(|shared| std::ptr::addr_eq(*shared, ledger))
    }

    /// What no other machine can name stays in the embedded ledger, and needs neither the cluster nor rights on it.
    pub(super) fn ledger_for(&self, subjects: &Subjects) -> Result<Arc<dyn Ledger>> {
        let Some(shared) = &self.shared else { return Ok(self.ledger()) };
        for subject in subjects {
            let is_ours_alone = match subject {
                // A saved job has taken its lock before, and its cursor must be committed with its files.
                Subject::Folder(_) if shared.holds_locks() => false,
                Subject::Folder(folder) if folder.is_local() => {
                    let may_be_shared = self.config.catalog.uri.is_some() || self.local.folder.is_local();
                    !may_be_shared || !shared.warehouse_folder()?.contains(folder)
                }
                Subject::Folder(folder) => folder.store() == StoreKind::Embedded,
                subject => subject.is_private(),
            };
            if !is_ours_alone {
                return Ok(self.ledger());
            }
        }
        Ok(self.local.clone())
    }

    pub(super) fn take_write_locks(
        &self,
        ledger: &dyn Ledger,
        id: &str,
        subjects: &Subjects,
        access: Access,
    ) -> Result<Lock> {
        let mode = if access == Access::Shared { LockMode::Shared } else { LockMode::Exclusive };
        // A table's writer shares the lock of its database, which therefore cannot be dropped from under a new table.
        let subjects = || subjects.iter().filter(|subject| !subject.is_private());
        let databases = subjects().filter_map(Subject::table).map(|name| Subject::Database(name.database.clone()));
        let mut modes: BTreeMap<_, _> = databases.map(|database| (database, LockMode::Shared)).collect();
        modes.extend(subjects().map(|subject| (subject.clone(), mode)));
        ledger.lock(id, &Vec::from_iter(modes), &*self.on_wait)
    }
}
