//! Reading a command line. Nothing here connects to a database or opens the warehouse.

mod arguments;
mod delimiters;
mod flags;
pub(super) mod options_file;
mod parse;
mod stray;
#[cfg(test)]
mod tests;
mod tool;

pub(super) use arguments::Arguments;
pub(super) use delimiters::Delimiters;
pub(super) use flags::{Class, Flag, Takes};
pub(super) use tool::Tool;
