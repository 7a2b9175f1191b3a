//! HiveServer2's protocol, call by call.

mod driver;
mod malformed;
mod statements;
mod transports;
