//! Databases, to and from Arrow.

mod login;
mod mysql;
mod postgres;
mod source;
mod sqlite;
mod target;

pub use source::{
    Description, Floor, Piece, Reader, Reading, Relation, Selection, Since, Snapshot, SnapshotMethod, Source,
    Unreadable,
};
pub use target::{Export, Exported, Method, Mode, export};
