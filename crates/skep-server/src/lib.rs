//! HiveServer2's protocol and the web console, over one set of confined sessions.

mod limits;
mod sessions;

pub use limits::Limits;
