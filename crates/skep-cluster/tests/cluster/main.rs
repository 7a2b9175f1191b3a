//! A real scheduler and real executors, on loopback.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "a helper that fails must fail its test")]

mod processes;
mod queries;
#[path = "../../../skep-engine/tests/engine/slt.rs"]
mod slt;
#[allow(dead_code, reason = "the engine's tests use the rest")]
#[path = "../../../skep-engine/tests/engine/support.rs"]
mod support;
mod wire;
mod writes;
