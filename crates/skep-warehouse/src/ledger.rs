//! skep's own state: locks, the journal, staging folders and cursors.

use skep_error::Result;

use crate::publish::JournalEntry;
use crate::{Location, TableName};

pub(crate) trait Ledger: Send + Sync {
    /// Waits for a lock. It is released when it is dropped, or when its process dies.
    fn lock(&self, name: &str, mode: LockMode) -> Result<Lock>;
    fn try_lock(&self, name: &str, mode: LockMode) -> Result<Option<Lock>>;

    fn add_staging(&self, id: &str, folder: &Location) -> Result<()>;
    fn stagings(&self) -> Result<Vec<(String, Location)>>;
    /// Also forgets the lock that is named `id`.
    fn remove_staging(&self, id: &str) -> Result<()>;

    /// Durably records the entry and changes the cursors, all or nothing. This is the moment at which a write counts.
    fn commit(&self, entry: &JournalEntry, cursors: &[CursorChange]) -> Result<()>;
    /// The committed entries whose steps may not all have been taken, oldest first.
    fn unfinished(&self) -> Result<Vec<JournalEntry>>;
    fn finish(&self, id: &str) -> Result<()>;

    fn cursors(&self, table: &TableName) -> Result<Vec<Cursor>>;
}

pub(crate) type Lock = Box<dyn Send + Sync>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum LockMode {
    Shared,
    Exclusive,
}

/// Where an incremental import into a table stands. The import job gives meaning to `position` and `seen`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cursor {
    /// Tells the imports into one table apart. It never holds a password.
    pub source: String,
    pub position: String,
    pub seen: Vec<u8>,
    /// Rows have left the table since the cursor was set, so it may stand too far ahead.
    pub is_stale: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum CursorChange {
    Set(TableName, Cursor),
    MarkStale(TableName),
    Clear(TableName),
    Rename { from: TableName, to: TableName },
}
