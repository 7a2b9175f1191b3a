//! Sessions, statements, the resolver, scans and writes.

mod error;
mod planner;
mod resolve;

pub use error::{from_datafusion, to_datafusion};
pub use planner::session_state;
pub use resolve::{Relation, Tables, resolve_query};
