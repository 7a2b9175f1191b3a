//! The faults that callers tell apart.

use serde::{Deserialize, Serialize};

/// Finer than a [`Kind`](crate::Kind), for callers that number an error as Hive does, or decide whether to try again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    Syntax,
    UnknownDatabase,
    UnknownTable,
    UnknownPartition,
    /// A bare name, or the alias before a dot.
    UnknownName,
    /// The name after an alias that is known.
    UnknownColumn,
    AmbiguousColumn,
    UnknownFunction,
    NotGrouped,
    InsertColumnCount,
    NoStaticPartition,
    TruncatesExternal,
    Setting,
    /// A write overlapped the reading, which may well succeed if it is done again.
    Overlapped,
    /// A connection was refused or lost, or a server was too busy. It may well be over soon.
    Passing,
    /// The write may have been made, as when a commit was sent and not answered.
    UnknownResult,
}
