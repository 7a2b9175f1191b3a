//! Parsing, printing and converting values.

#![allow(clippy::unwrap_used, reason = "a helper that fails must fail its test")]

mod fit;
mod round_trips;
