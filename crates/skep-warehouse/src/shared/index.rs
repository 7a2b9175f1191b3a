//! Each table's version and cursors: recent ones in the record, the others in a checkpoint that few commands read.

use std::collections::HashSet;
use std::sync::Arc;

use skep_error::Result;

use super::Connected;
use super::folder::to_json;
use super::log::Head;
use super::state::{Checkpoint, Index, Places, State, Steps};
use crate::TableName;

const MAX_RECENT_BYTES: usize = 16 << 10;
/// A reader that overlaps writes to more tables than this must start again.
const MAX_VERSIONS: usize = 20_000;

/// The dot cannot make two names alike, as the length says where the database ends.
pub(super) fn key(name: &TableName) -> String {
    format!("{}:{}.{}", name.database.len(), name.database, name.table)
}

impl Connected {
    fn checkpoint(&self, state: &State) -> Result<Arc<Index>> {
        let Some(Checkpoint { blob, .. }) = &state.checkpoint else { return Ok(Arc::default()) };
        let mut loaded = self.checkpoint.lock();
        if loaded.0 != *blob {
            *loaded = (blob.clone(), Arc::new(self.folder.read_json(blob)?));
        }
        Ok(Arc::clone(&loaded.1))
    }

    /// Runs `read` again on the newest record if it fails: a blob that an old one names may have been removed.
    pub(super) fn at_newest<T>(&self, mut head: Arc<Head>, read: impl Fn(&Head) -> Result<T>) -> Result<T> {
        loop {
            let outcome = read(&head);
            let Err(error) = outcome else { return outcome };
            let newest = self.leases.look()?;
            if newest.number == head.number {
                return Err(error);
            }
            head = newest;
        }
    }

    /// Whether a change to the table was committed after the record with this number.
    pub(super) fn has_changed(&self, head: &Head, name: &TableName, number: u64) -> Result<bool> {
        let (state, key) = (&head.state, key(name));
        Ok(match state.recent.versions.get(&key) {
            // The ledger has been removed and begun again.
            _ if head.number < number => true,
            Some(version) => *version > number,
            None if state.checkpoint.as_ref().is_none_or(|checkpoint| checkpoint.number <= number) => false,
            None => {
                let index = self.checkpoint(state)?;
                *index.versions.get(&key).unwrap_or(&index.floor) > number
            }
        })
    }

    pub(super) fn places(&self, state: &State, name: &TableName) -> Result<Places> {
        match state.recent.cursors.get(&key(name)) {
            Some(places) => Ok(places.clone()),
            None => Ok(self.checkpoint(state)?.cursors.get(&key(name)).cloned().unwrap_or_default()),
        }
    }

    /// Moves the recent changes into a new checkpoint, if they have grown large.
    pub(super) fn fold(&self, state: &mut State, number: u64) -> Result<()> {
        if to_json(&state.recent)?.len() <= MAX_RECENT_BYTES {
            return Ok(());
        }
        let mut index = Index::clone(&*self.checkpoint(state)?);
        index.versions.extend(state.recent.versions.clone());
        index.cursors.extend(state.recent.cursors.clone());
        index.cursors.retain(|_, places| !places.is_empty());
        let mut versions: Vec<_> = index.versions.values().copied().collect();
        if let Some(excess) = versions.len().checked_sub(MAX_VERSIONS + 1) {
            let floor = *versions.select_nth_unstable(excess).1;
            index.versions.retain(|_, version| *version > floor);
            index.floor = floor;
        }
        let blob = self.folder.put_blob(&self.leases.process, &to_json(&index)?)?;
        *self.checkpoint.lock() = (blob.clone(), Arc::new(index));
        (state.checkpoint, state.recent) = (Some(Checkpoint { blob, number }), Index::default());
        Ok(())
    }

    /// Removes the blobs that nothing names, and that no living process may be about to commit.
    pub(super) fn collect_garbage(&self) -> Result<()> {
        let blobs = self.folder.storage.list(&self.folder.data())?;
        let head = self.leases.look()?;
        let (state, index) = (&head.state, self.checkpoint(&head.state)?);
        let older = index.cursors.iter().filter(|(key, _)| !state.recent.cursors.contains_key(*key));
        let cursors = older.chain(&state.recent.cursors).flat_map(|(_, places)| places.values().flatten());
        let mut named: HashSet<_> = cursors.filter_map(|cursor| cursor.seen.as_deref()).collect();
        named.extend(state.checkpoint.iter().map(|checkpoint| checkpoint.blob.as_str()));
        named.extend(state.pending.iter().filter_map(|pending| match &pending.steps {
            Steps::Blob(name) => Some(name.as_str()),
            Steps::Inline(_) => None,
        }));
        let is_garbage = |name: &&str| {
            !named.contains(name)
                && !name.starts_with(['.', '_'])
                && name.split_once('-').is_some_and(|(process, _)| !state.holders.contains_key(process))
        };
        let names = blobs.iter().map(|blob| blob.location.name()).filter(is_garbage);
        self.folder.remove_blobs(&names.map(str::to_owned).collect::<Vec<_>>());
        Ok(())
    }
}
