//! Databases, to and from Arrow.

mod mysql;
mod sqlite;
