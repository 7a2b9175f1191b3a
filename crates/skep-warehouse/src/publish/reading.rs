//! Reading whole versions of tables.

use std::sync::Arc;

use skep_error::{Error, Reason, Result};

use crate::ledger::{Gates, Ledger, Lock};
use crate::{Subject, TableName, Warehouse};

/// How often a read is tried in all while writes overlap it.
const ATTEMPTS: u32 = 5;

/// Taken before tables are read, and [checked](Self::check) after.
///
/// On one machine, no publish changes the tables while this lives. On a shared warehouse a reader holds no lock, so
/// nothing that it has read may be trusted, published or committed before the check.
#[must_use]
pub struct ReadGuard {
    _gates: Option<Lock>,
    watch: Option<Watch>,
}

#[derive(Clone)]
struct Watch {
    ledger: Arc<dyn Ledger>,
    since: u64,
    tables: Vec<TableName>,
}

impl ReadGuard {
    /// Gives back the outcome of reading, unless a write to the tables overlapped it. That is then the error, also in
    /// place of another: a file that vanished, say.
    pub fn check<T>(&self, outcome: Result<T>) -> Result<T> {
        let Some(Watch { ledger, since, tables }) = &self.watch else { return outcome };
        match ledger.changed_since(*since, tables) {
            Ok(None) => outcome,
            Ok(Some(table)) => Err(Error::external(format!("another job changed {table} while it was being read"))
                .because(Reason::Overlapped)
                .hint("run this again")),
            Err(error) => {
                outcome.and(Err(error.context("cannot tell whether the tables changed while they were read")))
            }
        }
    }

    /// [`check`](Self::check), for a reader that is done.
    pub fn end<T>(self, outcome: Result<T>) -> Result<T> {
        self.check(outcome)
    }

    /// A guard that keeps no publish waiting, and makes the same check. `None` if there is nothing to check.
    pub fn watch(&self) -> Option<Self> {
        self.watch.clone().map(|watch| Self { _gates: None, watch: Some(watch) })
    }

    /// Repeats, a few times, work that fails its check. It must have handed nothing out.
    pub fn retry<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        for _ in 1..ATTEMPTS {
            match attempt() {
                Err(error) if error.reason() == Some(Reason::Overlapped) => {}
                outcome => return outcome,
            }
        }
        attempt()
    }
}

impl Warehouse {
    /// Runs `read` on whole versions of these tables, again if a write overlaps it.
    pub fn reading<T>(&self, tables: &[TableName], mut read: impl FnMut() -> Result<T>) -> Result<T> {
        ReadGuard::retry(|| self.read(tables.iter().cloned())?.end(read()))
    }

    /// Waits until these tables are whole. A job holds one guard at a time, and ends it before it publishes.
    pub fn read(&self, tables: impl IntoIterator<Item = TableName>) -> Result<ReadGuard> {
        let mut tables: Vec<_> = tables.into_iter().collect();
        let subjects = tables.iter().cloned().map(Subject::Table).collect();
        let ledger = self.ledger_for(&subjects)?;
        tables.retain(|table| !table.is_private());
        Ok(match self.once_whole(&*ledger, &subjects, || ledger.pass_gates(&subjects))? {
            Gates::Held(gates) => ReadGuard { _gates: Some(gates), watch: None },
            Gates::OpenAt(since) => ReadGuard { _gates: None, watch: Some(Watch { ledger, since, tables }) },
        })
    }
}
