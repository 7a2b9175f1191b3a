//! skep's own commands, which turn arguments into jobs. It is a library so that tests can parse a command line
//! without running it.

mod commands;
mod login;
mod names;
mod verdict;

pub use commands::Cli;
