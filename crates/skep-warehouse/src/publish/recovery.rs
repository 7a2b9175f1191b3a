//! Finishing or clearing what dead processes left.

use skep_error::{Context, Error, Result};

use super::private;
use crate::journal::JournalEntry;
use crate::ledger::{Adopted, CursorChange, Ledger, Unfinished};
use crate::shared::Home;
use crate::stamps::new_id;
use crate::subject::Subjects;
use crate::{Access, Location, Subject, TableName, Warehouse};

/// What to do about a committed write that is not finished by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    /// Take its steps with this user's rights, wherever they lead.
    Finish,
    /// Leave the steps that it has not taken, and have its tables' cursors checked.
    Abandon,
}

impl Warehouse {
    /// Finishes every committed write, and clears what the dead have left. Gives the ids of those that were unfinished,
    /// each with what came of it.
    pub fn recover(&self) -> Result<Vec<(String, Result<()>)>> {
        self.shared.iter().try_for_each(|shared| shared.look())?;
        let mut outcomes = Vec::new();
        for ledger in self.ledgers() {
            for write in ledger.unfinished()? {
                outcomes.push((write.id.clone(), self.resume(&*ledger, &write, &Subjects::new())));
            }
            self.sweep(&*ledger)?;
        }
        Ok(outcomes)
    }

    /// The id and the subjects of each committed write whose steps may not all have been taken. Changes nothing.
    pub fn unfinished_writes(&self) -> Result<Vec<(String, Vec<Subject>)>> {
        self.shared.iter().try_for_each(|shared| shared.look())?;
        let writes = self.ledgers().map(|ledger| ledger.unfinished()).collect::<Result<Vec<_>>>()?;
        Ok(writes.into_iter().flatten().map(|write| (write.id, Vec::from_iter(write.subjects))).collect())
    }

    /// Settles the unfinished write with this id.
    pub fn remedy(self: &std::sync::Arc<Self>, id: &str, remedy: Remedy) -> Result<()> {
        self.shared.iter().try_for_each(|shared| shared.look())?;
        for ledger in self.ledgers() {
            let Some(write) = ledger.unfinished()?.into_iter().find(|write| write.id == id) else { continue };
            match remedy {
                Remedy::Finish => {
                    let adopted = ledger.adopt(&write, Some(&*self.on_wait))?;
                    adopted.map_or(Ok(()), |adopted| self.replay(&*ledger, &adopted.entry))?;
                }
                Remedy::Abandon => self.abandon(&*ledger, &write)?,
            }
            return self.sweep(&*ledger);
        }
        Err(Error::not_found(format!("no unfinished write has the id {id}")).hint("`skep recover` lists them"))
    }

    fn abandon(&self, ledger: &dyn Ledger, write: &Unfinished) -> Result<()> {
        // First, so that no cursor is ever trusted for rows that did not arrive.
        let id = new_id();
        let _locks = self.take_write_locks(ledger, &id, &write.subjects, Access::Exclusive)?;
        let gates = ledger.close_gates(&id, &write.subjects, &*self.on_wait)?;
        let stale: Vec<_> =
            write.subjects.iter().filter_map(Subject::table).cloned().map(CursorChange::MarkStale).collect();
        ledger
            .commit(&JournalEntry { id: id.clone(), subjects: write.subjects.clone(), ..Default::default() }, &stale)?;
        ledger.finish(&id)?;
        drop(gates);
        ledger.abandon(write, &*self.on_wait)
    }

    /// Never waits, and fails only if the ledger does: trouble with one table is for that table's next user to report.
    pub(crate) fn sweep(&self, ledger: &dyn Ledger) -> Result<()> {
        ledger.evict_the_dead()?;
        for write in ledger.unfinished()?.iter().filter(|write| !write.is_stuck) {
            if let Ok(Some(adopted)) = ledger.adopt(write, None) {
                let _ = self.take_over(ledger, &adopted, &Subjects::new());
            }
        }
        ledger.sweep(&|id, folder| drop(self.clear_staging(ledger, id, folder)))
    }

    /// Calls `enter` until it does so with no unfinished write to the subjects.
    pub(super) fn once_whole<T>(
        &self,
        ledger: &dyn Ledger,
        subjects: &Subjects,
        enter: impl Fn() -> Result<T>,
    ) -> Result<T> {
        loop {
            let entered = enter()?;
            let mut unfinished = ledger.unfinished()?.into_iter();
            let Some(write) = unfinished.find(|it| !it.subjects.is_disjoint(subjects)) else { return Ok(entered) };
            drop(entered);
            self.resume(ledger, &write, subjects)?;
        }
    }

    /// Says whether a write that another machine committed to this table had to be finished.
    pub(crate) fn finish_shared(&self, table: &TableName) -> Result<bool> {
        let Some(shared) = self.shared.as_deref().filter(|_| !table.is_private()) else { return Ok(false) };
        shared.look()?;
        let subjects = Subjects::from([table.clone().into()]);
        let was_unfinished = shared.unfinished()?.iter().any(|write| !write.subjects.is_disjoint(&subjects));
        self.once_whole(shared, &subjects, || Ok(was_unfinished))
    }

    /// Waits for a write to be finished, and finishes it if no one else is doing so.
    pub(super) fn resume(&self, ledger: &dyn Ledger, write: &Unfinished, ours: &Subjects) -> Result<()> {
        let adopted = ledger.adopt(write, Some(&*self.on_wait));
        let resumed = adopted.and_then(|it| it.map_or(Ok(()), |adopted| self.take_over(ledger, &adopted, ours)));
        let subjects: Vec<_> = write.subjects.iter().map(ToString::to_string).collect();
        resumed
            .map_err(|error| with_way_out(error, &write.id))
            .context(|| format!("cannot finish an earlier write to {}", subjects.join(", ")))
    }

    fn take_over(&self, ledger: &dyn Ledger, adopted: &Adopted, ours: &Subjects) -> Result<()> {
        if !adopted.is_own {
            self.check_confined(&adopted.entry, ours)?;
        }
        self.replay(ledger, &adopted.entry)
    }

    /// Removes a staging folder, unless the journal still needs its files.
    pub(super) fn clear_staging(&self, ledger: &dyn Ledger, id: &str, folder: &Location) -> Result<()> {
        let unfinished = ledger.unfinished()?;
        if unfinished.iter().any(|write| write.id == id) {
            return Ok(());
        }
        if *folder == private::folder(id) {
            // An unfinished write to one of them would bring it back, and may have its files here.
            if unfinished.iter().flat_map(|write| &write.subjects).any(|it| it.owner() == Some(id))
                || Home::new(&self.config.home).may_need(id)
            {
                return Ok(());
            }
            self.drop_private_tables(id)?;
        }
        self.storage.remove(folder)?;
        ledger.remove_staging(id)
    }
}

pub(super) fn with_way_out(error: Error, id: &str) -> Error {
    error.hint(format!("if it can never be finished, give up its remaining steps: skep recover --abandon {id}"))
}
