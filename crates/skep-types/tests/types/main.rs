//! Parsing, printing and converting values.

mod fit;
mod round_trips;
