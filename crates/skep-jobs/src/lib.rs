//! Imports, exports and their cursors. A job owns the snapshot, the transaction and the publish around one copy.

pub mod catalog;
pub mod cursor;
mod export;
mod import;
mod merge;
mod shelf;
mod sieve;
pub mod transfer;
pub mod verify;

pub use export::{Export, ExportSource, export};
pub use import::{Import, ImportMode, ImportSource, Imported, ImportedTable, Sources, import};
pub use shelf::Shelf;
pub use skep_databases::{Exported, Mode as ExportMode};
