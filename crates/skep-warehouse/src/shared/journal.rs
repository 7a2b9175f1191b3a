//! Committing, adopting and finishing a write in the shared ledger.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use skep_error::{Error, Reason, Result};

use super::folder::to_json;
use super::index::key;
use super::state::{Claims, Pending, Steps, finishing};
use super::{Connected, gate_id};
use crate::Subject;
use crate::journal::JournalEntry;
use crate::ledger::{Adopted, CursorChange, Lock, LockMode, Notify, Unfinished};
use crate::stamps::new_id;

const MAX_INLINE_BYTES: usize = 8 << 10;
/// A publish is usually over sooner than this, and not worth a notice.
const QUIET_WAIT: Duration = Duration::from_secs(1);

impl Connected {
    /// Names the catalog that this process changes. All machines that use a metastore are taken to use the same one.
    fn catalog_id(&self) -> Result<String> {
        if self.has_metastore { Ok("metastore".to_owned()) } else { self.leases.home.id() }
    }

    fn is_for_our_catalog(&self, pending: &Pending) -> Result<bool> {
        pending.catalog.as_ref().map_or(Ok(true), |catalog| Ok(*catalog == self.catalog_id()?))
    }

    pub(super) fn commit(&self, entry: &JournalEntry, cursors: &[CursorChange]) -> Result<()> {
        let Self { leases, folder, .. } = self;
        let (id, json) = (&entry.id, to_json(entry)?);
        let edits = self.edit_cursors(entry, cursors)?;
        let pending = Pending {
            id: id.clone(),
            subjects: entry.subjects.clone(),
            steps: match json.len() <= MAX_INLINE_BYTES {
                true => Steps::Inline(Box::new(entry.clone())),
                false => Steps::Blob(folder.put_blob(&leases.process, &json)?),
            },
            catalog: (!entry.catalog.is_empty()).then(|| self.catalog_id()).transpose()?,
            are_files_moved: false,
            was_adopted: false,
        };
        // A saved job's cursor is under a lock of its own, which must have lasted too.
        let moved = cursors.iter().flat_map(CursorChange::tables).map(|name| Subject::Table(name.clone()));
        let names: BTreeSet<_> = moved.flat_map(|it| [it.lock_name("write"), it.lock_name("gate")]).collect();
        let needed = [leases.locks_on(&names), vec![id.clone()]].concat();

        leases.home.vouch(id, &json)?;
        let (mut first_try, mut is_refused) = (None, false);
        let committed = leases.update(|_, state, number| {
            if state.pending(id).is_some() || state.inherited.contains(id) {
                return Ok(false);
            }
            // Whoever else commits for these subjects must first take our locks away.
            if !needed.iter().all(|lock| state.has_lock(lock)) {
                is_refused = first_try.is_none_or(|first| state.forgot_at < first);
                return Err(leases.lost());
            }
            first_try.get_or_insert(number);
            let gate = state.holders.entry(leases.process.clone()).or_default().locks.entry(gate_id(id)).or_default();
            gate.insert(finishing(id), LockMode::Exclusive);
            state.pending.push(pending.clone());
            state
                .recent
                .versions
                .extend(pending.subjects.iter().filter_map(Subject::table).map(|it| (key(it), number)));
            state.recent.cursors.extend(edits.rows.clone());
            // A later commit can do it as well.
            let _ = self.fold(state, number);
            Ok(true)
        });
        match committed {
            Ok(()) => {
                let _ = self.local.change_cursors(&edits.carried);
                folder.remove_blobs(&edits.unused);
                Ok(())
            }
            Err(error) if is_refused || first_try.is_none() => {
                leases.home.forget_entry(id);
                Err(error.context("nothing was published"))
            }
            Err(error) => {
                leases.doubt_commit();
                Err(error
                    .because(Reason::UnknownResult)
                    .context("it is not known whether the write was committed")
                    .hint(
                        "when the store answers again, run `skep recover`, and look at the target before loading again",
                    ))
            }
        }
    }

    pub(super) fn unfinished(&self) -> Result<Vec<Unfinished>> {
        let mut unfinished = Vec::new();
        for pending in &self.leases.known()?.state.pending {
            if !pending.are_files_moved || self.is_for_our_catalog(pending)? {
                let Pending { id, subjects, was_adopted, .. } = pending.clone();
                let is_stuck = was_adopted && !self.leases.home.may_need(&id);
                unfinished.push(Unfinished { id, subjects, is_stuck });
            }
        }
        Ok(unfinished)
    }

    /// The right to take a write's steps.
    fn claim(&self, write: &Unfinished, on_wait: Option<Notify>) -> Result<Option<Lock>> {
        let (id, began, mut has_told) = (&write.id, Instant::now(), false);
        if on_wait.is_none() && self.leases.known()?.state.finisher(id).is_some() {
            return Ok(None);
        }
        let wait = |_: &str| {
            if let Some((notify, subject)) = on_wait.zip(write.subjects.first())
                && began.elapsed() > QUIET_WAIT
                && !std::mem::replace(&mut has_told, true)
            {
                notify(&subject.to_string());
            }
            on_wait.is_some()
        };
        let claims = Claims::from([(finishing(id), LockMode::Exclusive)]);
        self.leases.acquire(&new_id(), &claims, wait, |state| {
            state.pending.iter_mut().find(|it| it.id == *id).map(|it| it.was_adopted = true).is_some()
        })
    }

    pub(super) fn adopt(&self, write: &Unfinished, on_wait: Option<Notify>) -> Result<Option<Adopted>> {
        let (id, lock, head) = (&write.id, self.claim(write, on_wait)?, self.leases.known()?);
        let Some((lock, pending)) = lock.zip(head.state.pending(id)) else { return Ok(None) };
        let mut entry = match &pending.steps {
            Steps::Inline(entry) => JournalEntry::clone(entry),
            Steps::Blob(name) => self.folder.read_json(name)?,
        };
        if entry.id != *id || entry.subjects != pending.subjects {
            return Err(Error::invalid(format!("the ledger {} is damaged at the write {id}", self.folder.root)));
        }
        let is_own = self.leases.home.vouches_for(id, &to_json(&entry)?);
        entry.keep(!pending.are_files_moved, self.is_for_our_catalog(pending)?);
        Ok(Some(Adopted { entry, is_own, _lock: lock }))
    }

    pub(super) fn confirm(&self, id: &str) -> Result<()> {
        match self.leases.secure()?.state.finisher(id) == Some(&self.leases.process) {
            true => Ok(()),
            false => Err(self.leases.lost()),
        }
    }

    pub(super) fn abandon(&self, write: &Unfinished, on_wait: Notify) -> Result<()> {
        let _lock = self.claim(write, Some(on_wait))?;
        self.finish(&write.id, true)
    }

    /// Unless the write is given up, definitions for another machine's catalog stay until that machine comes.
    pub(super) fn finish(&self, id: &str, is_given_up: bool) -> Result<()> {
        let (name, mut blobs) = (finishing(id), Vec::new());
        self.leases.update(|_, state, _| {
            let Some(place) = state.pending.iter().position(|pending| pending.id == id) else { return Ok(false) };
            if !is_given_up && !self.is_for_our_catalog(&state.pending[place])? {
                if std::mem::replace(&mut state.pending[place].are_files_moved, true) {
                    return Ok(false);
                }
            } else if let Steps::Blob(blob) = state.pending.remove(place).steps {
                blobs = vec![blob];
            }
            // The gates open with the same record.
            for holder in state.holders.values_mut() {
                holder.locks.retain(|_, claims| !claims.contains_key(&name));
            }
            Ok(true)
        })?;
        self.folder.remove_blobs(&blobs);
        self.leases.home.forget_entry(id);
        Ok(())
    }
}
