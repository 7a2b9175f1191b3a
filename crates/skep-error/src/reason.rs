//! The faults in a statement that Hive's clients tell apart.

/// Finer than a [`Kind`](crate::Kind), for callers that give each of these a number of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
}
