//! The publish protocol, on a real disk and with real deaths.

#![allow(clippy::unwrap_used, reason = "a helper that fails must fail its test")]

mod crashes;
mod faults;
mod fixture;
mod locks;
mod sites;
mod stores;
mod stores_hdfs;
mod trash;
