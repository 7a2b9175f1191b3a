//! Locks as `flock`, which the system releases when a process dies. They are taken in name order, and never upgraded.

use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::path::PathBuf;

use skep_error::{Context, Result};
use twox_hash::XxHash3_128;

use super::Embedded;
use crate::Subject;
use crate::ledger::{LockMode, Notify};
use crate::subject::Subjects;

pub(super) struct Flock(File);

impl Drop for Flock {
    /// Closing is not enough: a child process that another thread is starting has the file open too.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl Embedded {
    /// Named by a hash, since a lock's name can be longer than a file's.
    pub(super) fn lock_path(&self, name: &str) -> PathBuf {
        self.locks.join(format!("{:032x}", XxHash3_128::oneshot(name.as_bytes())))
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        let path = self.lock_path(name);
        let file = File::options().read(true).append(true).create(true).open(&path);
        file.context(|| format!("cannot open the lock file {}", path.display()))
    }

    pub(super) fn flock(&self, name: &str, mode: LockMode) -> Result<Flock> {
        let file = self.lock_file(name)?;
        match mode {
            LockMode::Shared => file.lock_shared(),
            LockMode::Exclusive => file.lock(),
        }
        .context(|| format!("cannot take a lock in {}", self.locks.display()))?;
        Ok(Flock(file))
    }

    pub(super) fn try_flock(&self, name: &str, mode: LockMode) -> Result<Option<Flock>> {
        let file = self.lock_file(name)?;
        let taken = match mode {
            LockMode::Shared => file.try_lock_shared(),
            LockMode::Exclusive => file.try_lock(),
        };
        match taken {
            Ok(()) => Ok(Some(Flock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => {
                Err(error).context(|| format!("cannot take a lock in {}", self.locks.display()))
            }
        }
    }

    pub(super) fn wait_for(&self, subject: &Subject, role: &str, mode: LockMode, on_wait: Notify) -> Result<Flock> {
        let name = subject.lock_name(role);
        self.try_flock(&name, mode)?.map_or_else(
            || {
                on_wait(&subject.to_string());
                self.flock(&name, mode)
            },
            Ok,
        )
    }

    pub(super) fn take_gates(&self, subjects: &Subjects, mode: LockMode, on_wait: Notify) -> Result<Vec<Flock>> {
        let take = |subject| {
            // A waiting publisher holds the turnstile, so a stream of readers cannot starve it.
            let _turnstile = self.flock(&Subject::lock_name(subject, "turnstile"), LockMode::Exclusive)?;
            self.wait_for(subject, "gate", mode, on_wait)
        };
        subjects.iter().filter(|subject| !subject.is_private()).map(take).collect()
    }

    /// The gates, if no living process holds any of them.
    pub(super) fn try_gates(&self, subjects: &Subjects) -> Result<Option<Vec<Flock>>> {
        let name = |subject: &Subject| subject.owner().map_or_else(|| subject.lock_name("gate"), str::to_owned);
        let names: BTreeSet<_> = subjects.iter().map(name).collect();
        names.iter().map(|name| self.try_flock(name, LockMode::Exclusive)).collect()
    }
}
