//! The publish protocol, on a real disk and with real deaths.

#![allow(clippy::unwrap_used, reason = "a helper that fails must fail its test")]

mod catalogs;
mod catalogs_partitions;
mod catalogs_tables;
mod crashes;
mod faults;
mod fixture;
mod http;
mod locks;
mod lossy_link;
mod races;
mod s3_mocks;
mod sharing;
mod sites;
mod stores;
mod stores_hdfs;
mod stores_s3;
mod trash;
