//! Imports, exports and their cursors. A job owns the snapshot, the transaction and the publish around one copy.

pub mod catalog;
pub mod cursor;
mod described;
mod export;
mod import;
pub mod layout;
mod merge;
pub mod options;
mod rejects;
pub mod shelf;
mod sieve;
pub mod transfer;
pub mod verify;
pub mod words;

pub use export::{Export, ExportSource, export, export_announced};
pub use import::{Approve, Import, ImportMode, ImportSource, Imported, ImportedTable, Sources, import};
pub use options::{ExportOptions, ImportOptions};
pub use shelf::Shelf;
pub use skep_databases::{Exported, Mode as ExportMode};

/// What an executor needs in order to read an [`import`]'s database.
pub const IMPORT_HANDLER: skep_engine::remote::Handler = skep_engine::remote::Handler::of::<import::Fetch>();
