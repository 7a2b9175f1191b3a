//! Reading tables and queries of a database as Arrow batches. Every call blocks.

mod selection;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use arrow::array::RecordBatch;
use skep_config::Connection;
use skep_error::{Error, Result};

pub use selection::{Description, Floor, Relation, Selection, Since};

fn unsupported<T>() -> Result<T> {
    Err(Error::unsupported("cannot read this database"))
}

/// A database to read. It remembers each definition, so that every description and reading of a relation agree.
pub struct Source(());

impl Source {
    pub fn connect(_connection: &Connection) -> Result<Self> {
        unsupported()
    }

    /// The base tables of the URL's database, in order of name.
    pub fn tables(&self) -> Result<Vec<String>> {
        unsupported()
    }

    pub fn describe(&self, _selection: &Selection) -> Result<Description> {
        unsupported()
    }

    /// Fixes the instant at which `selections` are read, on at most `jobs` connections.
    pub fn snapshot(&self, _selections: &[Selection], _jobs: Option<usize>) -> Result<Snapshot> {
        unsupported()
    }
}

/// Connections that all see one instant.
pub struct Snapshot(SnapshotMethod);

impl Snapshot {
    pub fn method(&self) -> &SnapshotMethod {
        &self.0
    }

    pub fn connections(&self) -> usize {
        1
    }

    /// The source's time just before the snapshot, as a timestamp in the zone in which its values are read.
    pub fn clock(&self) -> i64 {
        0
    }

    /// Readings take turns on the connections, so finish or drop the readers of one before starting the next.
    pub fn read(&self, _selection: &Selection, _since: Option<&Since>) -> Result<Reading> {
        unsupported()
    }
}

/// How the connections came to see one instant. It displays as a phrase for the summary.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SnapshotMethod {
    /// The job has no use for more.
    OneConnection,
    BriefLock,
    LogPosition,
    QuietServer,
    /// One connection, because no way to share an instant worked, for this reason.
    Fallback(String),
}

impl fmt::Display for SnapshotMethod {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

pub type Reader = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// One pass over a selection.
pub struct Reading(Arc<AtomicU64>);

impl Reading {
    /// One for each connection that the selection can use. Together they give each row once, in no order.
    pub fn readers(&self) -> Vec<Reader> {
        Vec::new()
    }

    /// How many zero dates the readers have turned into NULL so far.
    pub fn zero_dates(&self) -> u64 {
        self.0.load(std::sync::atomic::Ordering::Relaxed)
    }
}
