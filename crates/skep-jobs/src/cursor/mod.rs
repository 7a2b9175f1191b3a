//! Where an incremental import stands.
//!
//! A cursor is more than the greatest value seen, since rows can tie with that value, have none, or commit late. It is
//! a *floor* somewhat below that value, and a hash of every row seen at or above the floor or with no value. Each run
//! reads from the floor and loads the rows whose hashes are new.

mod commands;
mod fingerprint;
mod increment;
mod lookback;
mod position;
mod scale;
mod start;
mod window;

pub use commands::{Standing, list, reset, set};
pub(crate) use increment::{Advance, Increment, Outset};
pub use lookback::Lookback;
pub(crate) use position::Origin;
pub(crate) use start::Caveats;
