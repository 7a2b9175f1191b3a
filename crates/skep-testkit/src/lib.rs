//! Private database servers for tests.
//!
//! [`MariaDb::shared`] is one server for the whole test binary, and [`MariaDb::database`] gives a test its own database
//! on it. [`Postgres`] works the same way.
//! Everything here panics when it fails, so a missing server fails the test and never skips it.

#![allow(clippy::expect_used, clippy::panic, reason = "a helper that fails must fail its test")]

mod certificates;
mod database;
mod flavor;
mod mariadb;
mod postgres;
mod sandbox;

pub use certificates::Certificates;
pub use database::{Database, Server};
pub use flavor::Flavor;
pub use mariadb::MariaDb;

pub use self::postgres::Postgres;
