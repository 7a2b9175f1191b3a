//! Databases, to and from Arrow.

mod login;
mod mysql;
mod postgres;
#[doc(hidden)]
pub mod replay;
mod source;
mod sqlite;
mod statement;
mod target;

pub use source::{
    Comparison, Description, Filter, Floor, Piece, Reader, Reading, Relation, Selection, Since, Snapshot,
    SnapshotMethod, Source, SourceType, Unreadable,
};
pub use statement::{Heading, Reply, execute, quote_name, quote_table};
pub use target::{
    Export, Exported, Matching, Method, Mode, Rejected, Rejects, describe_target, export, export_leniently,
};
