//! What a write locks, and in which ledger. Write locks are taken before gates.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skep_error::Result;

use crate::ledger::{Ledger, Lock, LockMode};
use crate::shared::Shared;
use crate::{Location, StoreKind, TableName, Warehouse};

/// What a write changes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Database(String),
    Table(TableName),
    Folder(Location),
}

impl From<TableName> for Subject {
    fn from(name: TableName) -> Self {
        Self::Table(name)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Database(name) => name.fmt(f),
            Self::Table(name) => name.fmt(f),
            Self::Folder(location) => location.fmt(f),
        }
    }
}

impl Subject {
    /// The id of a private table's owner. Such a table takes no locks, since no one else can name it.
    pub(crate) fn owner(&self) -> Option<&str> {
        self.table()?.owner()
    }

    pub(crate) fn is_private(&self) -> bool {
        self.owner().is_some()
    }

    pub(crate) fn table(&self) -> Option<&TableName> {
        if let Self::Table(name) = self { Some(name) } else { None }
    }

    /// Every release must name a lock the same way, or two of them would not see each other.
    pub(crate) fn lock_name(&self, role: &str) -> String {
        let kind = match self {
            Self::Database(_) => "database",
            Self::Table(_) => "table",
            Self::Folder(_) => "folder",
        };
        format!("{role} {kind} {self}")
    }
}

pub(crate) type Subjects = BTreeSet<Subject>;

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
