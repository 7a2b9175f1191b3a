//! Settings, connections and secrets.

mod connection;
mod secret;

pub use connection::{Connection, Server, Vendor};
pub use secret::Secret;
