//! The `skep` program, run as users run it, against real databases.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a helper that fails must fail its test")]

#[cfg(feature = "cluster")]
mod ballista;
mod catalog_copy;
mod changing_sources;
mod check;
mod company;
mod cursor_model;
mod cursors;
mod datax;
mod docs;
mod doctor;
mod examples;
mod export;
mod file_requests;
mod files;
mod hdfs;
mod hdfs_cluster;
mod help;
mod hive;
mod home;
mod import;
mod incremental;
mod init;
mod joining;
mod merge;
mod metastore_cluster;
mod nightly;
mod output;
mod pipelines;
mod postgres;
mod prompt;
mod refusals;
mod serve;
mod shims;
mod shop;
mod snapshot;
mod spark_jdbc;
mod sqoop_export;
mod sqoop_import;
mod sqoop_job;
mod sqoop_tables;
mod stored;
mod types;
mod unreadable;
mod verify;
#[cfg(not(feature = "cluster"))]
mod without_ballista;
mod zones;
