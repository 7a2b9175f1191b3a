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
mod names;
mod planner;
mod progress;
mod rehearsal;
pub mod remote;
mod resolve;
mod resume;
mod rows;
mod scan;
mod session;
mod settings;
mod source;
mod spool;
mod statements;
mod tables;
mod temporary;
mod transform;
mod write;

pub use confinement::mask_properties;
pub use error::{from_datafusion, in_our_words, ours_in, to_datafusion};
pub use executor::{Batches, Engine, STACK_BYTES};
pub use hive_failure::HiveFailure;
pub use planner::session_state;
pub use progress::Progress;
pub use rehearsal::Rehearsal;
pub use resolve::{Relation, Tables, resolve_query};
pub use resume::Reach;
pub use rows::{Rows, guarded};
pub use scan::Portion;
pub use session::{Outcome, Session, mask_secrets, statements};
pub use settings::cluster::is_decisive;
pub use skep_functions::Dialect;
pub use write::{Advice, Destination, Place, Rejects, Spill, Staged, Written, scratch_file};
