//! Databases, to and from Arrow.

mod mysql;
mod sqlite;
mod target;

pub use target::{Export, Exported, Method, Mode, export};
