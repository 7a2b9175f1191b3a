//! skep's own state: locks, the journal, staging folders and cursors.

use serde::{Deserialize, Serialize};
use skep_error::Result;

use crate::journal::JournalEntry;
use crate::subject::Subjects;
use crate::{Location, Subject, TableName};

/// An `id` names one write, from its locks to its journal entry.
pub(crate) trait Ledger: Send + Sync {
    /// Waits for write locks, given in name order. They are released when dropped, or after their process dies.
    fn lock(&self, id: &str, wanted: &[(Subject, LockMode)], on_wait: Notify) -> Result<Lock>;
    /// Whether a living job holds this write lock alone. For showing to people: it may be out of date at once.
    fn is_locked(&self, subject: &Subject) -> Result<bool>;
    /// Waits until this write is the only one that publishes to the subjects.
    fn close_gates(&self, id: &str, subjects: &Subjects, on_wait: Notify) -> Result<Lock>;
    /// Lets a reader in.
    fn pass_gates(&self, subjects: &Subjects) -> Result<Gates>;
    /// One of the tables for which a write was committed after [`Gates::OpenAt`] this number.
    fn changed_since(&self, number: u64, tables: &[TableName]) -> Result<Option<TableName>>;

    /// The folder is left alone while the lock, and the write locks with this id, are held.
    fn add_staging(&self, id: &str, folder: &Location) -> Result<Lock>;
    fn stagings(&self) -> Result<Vec<(String, Location)>>;
    fn remove_staging(&self, id: &str) -> Result<()>;
    /// Takes their locks from the processes that have died, where the system does not.
    fn evict_the_dead(&self) -> Result<()>;
    /// Calls `clear` for each staging folder that has no owner.
    fn sweep(&self, clear: &dyn Fn(&str, &Location)) -> Result<()>;

    /// Durably records the entry and changes the cursors, all or nothing. This is the moment at which a write counts.
    /// The caller has closed its gates.
    fn commit(&self, entry: &JournalEntry, cursors: &[CursorChange]) -> Result<()>;
    /// The committed writes whose steps may not all have been taken, oldest first, as of the last lock or gate.
    /// Fails rather than leave out a commit of ours whose outcome is unknown.
    fn unfinished(&self) -> Result<Vec<Unfinished>>;
    /// Whether a write may yet take steps.
    fn is_under_way(&self, id: &str) -> Result<bool>;
    /// Becomes the one who finishes a write. `None` if it is finished, or, without `on_wait`, if someone is at it.
    fn adopt(&self, write: &Unfinished, on_wait: Option<Notify>) -> Result<Option<Adopted>>;
    /// Fails if the right to take this write's steps may have passed to another. Called before each step.
    fn confirm(&self, id: &str) -> Result<()>;
    fn finish(&self, id: &str) -> Result<()>;
    /// Forgets a write without looking at its steps, once no one is taking them.
    fn abandon(&self, write: &Unfinished, on_wait: Notify) -> Result<()>;

    fn cursors(&self, table: &TableName) -> Result<Vec<Cursor>>;
}

pub(crate) type Lock = Box<dyn Send + Sync>;

/// Is told the name of what a job is about to wait for.
pub(crate) type Notify<'a> = &'a dyn Fn(&str);

/// This is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum LockMode {
    Shared,
    Exclusive,
}

pub(crate) enum Gates {
    /// Publishers wait for the reader.
    Held(Lock),
    /// They do not, so the reader must ask afterwards what has changed.
    OpenAt(u64),
}

pub(crate) struct Unfinished {
    pub(crate) id: String,
    pub(crate) subjects: Subjects,
    /// Not worth trying for a job that does not need its subjects.
    pub(crate) is_stuck: bool,
}

pub(crate) struct Adopted {
    /// The steps that are ours to take.
    pub(crate) entry: JournalEntry,
    /// It was committed from this home, so no other user can have made it up.
    pub(crate) is_own: bool,
    pub(crate) _lock: Lock,
}

/// Where an incremental import into a table stands. The import job gives meaning to `position` and `seen`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    /// Tells the imports into one table apart. It never holds a password.
    pub source: String,
    pub position: String,
    #[serde(serialize_with = "to_hex", deserialize_with = "from_hex")]
    pub seen: Vec<u8>,
    /// Rows have left the table since the cursor was set, so it may stand too far ahead.
    pub is_stale: bool,
}

fn to_hex<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    hex::encode(bytes).serialize(serializer)
}

fn from_hex<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    hex::decode(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum CursorChange {
    Set(TableName, Cursor),
    MarkStale(TableName),
    Clear(TableName),
    Rename { from: TableName, to: TableName },
}

impl CursorChange {
    pub(crate) fn tables(&self) -> Vec<&TableName> {
        match self {
            Self::Set(table, _) | Self::MarkStale(table) | Self::Clear(table) => vec![table],
            Self::Rename { from, to } => vec![from, to],
        }
    }

    /// The table that may have cursors afterwards, though it has none now.
    pub(crate) fn gaining(&self) -> Option<&TableName> {
        match self {
            Self::Set(table, _) | Self::Rename { to: table, .. } => Some(table),
            Self::MarkStale(_) | Self::Clear(_) => None,
        }
    }
}
