//! Casts, operators and functions, run through DataFusion.

#![allow(clippy::unwrap_used, clippy::panic)]

mod cases;
mod evaluate;
mod plans;
mod portable;
mod properties;
mod reference;
