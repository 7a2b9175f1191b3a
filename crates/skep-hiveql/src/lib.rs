//! HiveQL text to a syntax tree.
//!
//! A script is [`split`] into statements. Each has its variables replaced by [`substitute`] just before it runs, since
//! an earlier one may set them, and is then given to [`parse_statement`].

pub mod assist;
pub mod ast;
mod lexer;
pub mod lineage;
mod mask;
mod parser;
mod script;
mod variables;

pub use mask::mask_passwords;
pub use parser::{
    Reading, backticked, called_functions, parse_expression, parse_mapping, parse_reference, parse_skewed_values,
    parse_statement, parse_statement_with, parse_table_name, parse_type, quote_name, quote_string,
};
pub use script::{Piece, Splitter, comments, runs_on, split};
pub use variables::{Unknown, substitute};
