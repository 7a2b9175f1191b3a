//! What one record of the ledger says. All of this is stored: raise [`FORMAT`] when an older release would misread it.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::Location;
use crate::journal::JournalEntry;
use crate::ledger::LockMode;
use crate::subject::Subjects;

pub(super) const FORMAT: u32 = 1;

/// Each record holds all of this, so only the newest is ever read.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct State {
    pub(super) format: u32,
    /// The processes that hold locks, by their ids.
    pub(super) holders: BTreeMap<String, Holder>,
    /// By the id of the write, which is also that of its lock.
    pub(super) stagings: BTreeMap<String, StagingFolder>,
    /// Committed and not finished, oldest first.
    pub(super) pending: Vec<Pending>,
    /// The last writes whose authors lost their locks after the commit, so that one that wakes can tell that it counted.
    pub(super) inherited: VecDeque<String>,
    /// The newest record that dropped an id from `inherited`.
    pub(super) forgot_at: u64,
    /// What has changed since the checkpoint.
    pub(super) recent: Index,
    pub(super) checkpoint: Option<Checkpoint>,
}

/// The mode in which each name is locked.
pub(super) type Claims = BTreeMap<String, LockMode>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Holder {
    pub(super) lease_seconds: u32,
    /// The number of the last record that it wrote.
    pub(super) beat: u64,
    /// That record's time by the store's clock, in milliseconds. Whoever reads that record fills it in.
    pub(super) beat_time: Option<u64>,
    pub(super) locks: BTreeMap<String, Claims>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct StagingFolder {
    pub(super) folder: Location,
    /// Set if only the machine with this home can reach the folder.
    pub(super) home: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Pending {
    pub(super) id: String,
    pub(super) subjects: Subjects,
    pub(super) steps: Steps,
    /// The catalog that its definitions are for, if it has any.
    pub(super) catalog: Option<String>,
    /// Its files are in place, and only its definitions wait for the machine that has that catalog.
    pub(super) are_files_moved: bool,
    /// Someone has set out to finish it for its author.
    pub(super) was_adopted: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Steps {
    Inline(Box<JournalEntry>),
    Blob(String),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    /// Holds an [`Index`].
    pub(super) blob: String,
    /// The record that made it.
    pub(super) number: u64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Index {
    /// The record that last committed a change to each table.
    pub(super) versions: BTreeMap<String, u64>,
    /// No table that is missing from `versions` has changed after this record.
    pub(super) floor: u64,
    pub(super) cursors: BTreeMap<String, Places>,
}

/// The cursors under one name, by the table's folder: two catalogs may mean different tables by a name.
pub(super) type Places = BTreeMap<String, Vec<StoredCursor>>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct StoredCursor {
    pub(super) source: String,
    pub(super) position: String,
    pub(super) is_stale: bool,
    /// The name of a blob.
    pub(super) seen: Option<String>,
}

impl State {
    pub(super) fn pending(&self, id: &str) -> Option<&Pending> {
        self.pending.iter().find(|pending| pending.id == id)
    }

    /// Each lock's holder, id and claims.
    pub(super) fn locks(&self) -> impl Iterator<Item = (&str, &str, &Claims)> {
        self.holders.iter().flat_map(|(process, holder)| {
            holder.locks.iter().map(move |(lock, claims)| (process.as_str(), lock.as_str(), claims))
        })
    }

    pub(super) fn has_lock(&self, id: &str) -> bool {
        self.holders.values().any(|holder| holder.locks.contains_key(id))
    }

    /// The process that is taking this write's steps.
    pub(super) fn finisher(&self, id: &str) -> Option<&str> {
        let name = finishing(id);
        self.locks().find(|(_, _, claims)| claims.contains_key(&name)).map(|(process, ..)| process)
    }

    /// Takes all its locks from a process, in the record with this number.
    pub(super) fn evict(&mut self, process: &str, number: u64) {
        const REMEMBERED: usize = 64;
        let Some(holder) = self.holders.remove(process) else { return };
        let own = self.pending.iter().filter(|pending| holder.locks.contains_key(&pending.id));
        self.inherited.extend(own.map(|pending| pending.id.clone()));
        while self.inherited.len() > REMEMBERED {
            self.inherited.pop_front();
            self.forgot_at = number;
        }
    }
}

/// The name that is locked by whoever takes a write's steps.
pub(super) fn finishing(id: &str) -> String {
    format!("finish {id}")
}
