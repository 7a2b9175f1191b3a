//! Pieces of a definition, as a catalog keeps them.

use skep_error::Result;
use skep_types::HiveType;

use super::Parser;
use crate::ast::{Ident, TableName};

pub fn parse_type(text: &str) -> Result<HiveType> {
    Parser::new(text).all_of("type", Parser::hive_type)
}

/// The values in the clause of a note on skew.
pub fn parse_skewed_values(clause: &str) -> Result<Vec<Vec<String>>> {
    Parser::new(clause).all_of("clause", |parser| {
        parser.expect("SKEWED BY")?;
        parser.parenthesized_list(Parser::column_name)?;
        parser.expect("ON")?;
        parser.parenthesized_list(|parser| parser.parenthesized_list(|parser| Ok(parser.partition_value()?.value)))
    })
}

/// The table and the columns that the clause of a foreign key refers to.
pub fn parse_reference(clause: &str) -> Result<(TableName, Vec<Ident>)> {
    let mut parser = Parser::new(clause);
    parser.expect("FOREIGN KEY")?;
    parser.parenthesized_list(Parser::column_name)?;
    parser.expect("REFERENCES")?;
    Ok((parser.table_name()?, parser.parenthesized_list(Parser::column_name)?))
}
