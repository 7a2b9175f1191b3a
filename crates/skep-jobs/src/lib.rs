//! The jobs: [`import`], [`export`], [`transfer`], [`verify`] and [`catalog`] copy. Each owns the snapshot, the
//! transaction and the publish around its rows. The other modules are what their callers share.

pub mod catalog;
mod columns;
pub mod cursor;
mod described;
mod export;
mod import;
pub mod layout;
mod merge;
pub mod options;
mod partitions;
mod rejects;
pub mod secrets;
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
