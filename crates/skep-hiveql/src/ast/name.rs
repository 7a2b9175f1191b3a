//! Names of things.

use std::fmt;

use skep_error::Span;

/// One name, in lower case and without its backticks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ident {
    pub name: String,
    pub span: Span,
}

impl fmt::Display for Ident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// `table` or `database.table`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TableName {
    pub database: Option<Ident>,
    pub table: Ident,
}

impl TableName {
    pub fn span(&self) -> Span {
        self.database.as_ref().map_or(self.table.span, |database| database.span.to(self.table.span))
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.database {
            Some(database) => write!(f, "{database}.{}", self.table),
            None => self.table.fmt(f),
        }
    }
}

/// A string literal outside an expression, such as a path or a delimiter, with its escapes resolved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Text {
    pub value: String,
    pub span: Span,
}
