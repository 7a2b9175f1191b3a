//! A running server, met over its sockets.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a helper that fails must fail its test")]

mod connections;
mod console;
mod hive;
mod requests;
mod site;
mod tls;
