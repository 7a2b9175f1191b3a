//! What is particular to PostgreSQL.

mod login;
mod snapshots;
mod source;
mod target;
