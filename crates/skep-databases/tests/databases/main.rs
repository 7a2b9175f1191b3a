//! Reading and writing real databases.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a helper that fails must fail its test")]

mod conformance;
mod export;
mod import;
mod mysql_login;
mod mysql_settings;
mod postgres;
mod sqlite_file;
