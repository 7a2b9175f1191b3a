//! A real scheduler and real executors, on loopback.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a helper that fails must fail its test")]

mod processes;
