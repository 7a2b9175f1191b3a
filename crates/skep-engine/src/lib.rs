//! Sessions, statements, the resolver, scans and writes.
//!
//! A [`Session`] parses a statement, resolves its query into a [`Relation`], and either streams the [`Rows`] or stages
//! them as files and publishes those.

mod buckets;
mod confinement;
mod error;
mod executor;
mod files;
mod functions;
mod hive_failure;
mod jdbc;
mod outcome;
mod planner;
mod progress;
mod rehearsal;
pub mod remote;
mod resolve;
mod rows;
mod scan;
mod scope;
mod secrets;
mod session;
mod settings;
mod source;
mod spool;
mod statements;
mod storage_clause;
mod tables;
mod temporary;
mod transform;
mod watchdog;
mod write;

pub use error::{from_datafusion, in_our_words, ours_in, to_datafusion};
pub use executor::{Batches, Engine, STACK_BYTES};
pub use hive_failure::HiveFailure;
pub use outcome::Outcome;
pub use progress::Progress;
pub use rehearsal::Rehearsal;
pub use resolve::{Relation, Tables, resolve_query};
pub use rows::{Rows, guarded};
pub use scan::Portion;
pub use secrets::{mask_properties, mask_secrets};
pub use session::{Reach, Session, statements};
pub use settings::cluster::is_decisive;
pub use skep_functions::Dialect;
pub use watchdog::Watchdog;
pub use write::{Advice, Destination, Place, Rejects, Spill, Staged, Written, scratch_file};
