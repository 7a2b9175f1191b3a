//! The values of columns that an INSERT leaves out, or gives as DEFAULT.

use std::borrow::Cow;

use skep_error::{Error, Result};
use skep_functions::{Environment, Typed, store};
use skep_hiveql::ast::{self, Expr, ExprKind, Insert, Query, QueryBody};
use skep_hiveql::parse_expression;
use skep_types::Column;
use skep_warehouse::{Notes, Rule, Table};

use crate::Session;
use crate::resolve::resolve_constant;

/// NULL unless the column declares another.
fn expression(notes: &Notes, column: &Column) -> Result<Expr> {
    let declared = notes.rules_of(column).find_map(|rule| match rule {
        Rule::Default(text) => Some(text.as_str()),
        Rule::NotNull | Rule::Disabled => None,
    });
    parse_expression(declared.unwrap_or("NULL")).map_err(|error| failure(error, column))
}

pub(super) fn value(notes: &Notes, column: &Column, environment: &Environment) -> Result<Typed> {
    resolve_constant(&expression(notes, column)?, environment).map_err(|error| failure(error, column))
}

/// Refuses a default that no INSERT could use.
pub(super) fn check(table: &Table) -> Result<()> {
    let environment =
        Environment { user: skep_config::user_name(), ..Environment::new(&table.name.database, Some("UTC"))? };
    table.layout.columns.iter().try_for_each(|column| {
        let value = value(&table.notes, column, &environment)?;
        store(value, &column.name, &column.hive_type, &environment).map(drop).map_err(|error| failure(error, column))
    })
}

fn failure(error: Error, column: &Column) -> Error {
    error.unplaced().context(format!("cannot use the DEFAULT of `{}`", column.name))
}

fn is_keyword(cell: &Expr) -> bool {
    matches!(&cell.kind, ExprKind::Name(ast::Ident { name, .. }) if name == "default")
}

impl Session {
    /// Writes out each DEFAULT among VALUES.
    pub(super) fn with_defaults<'q>(&self, insert: &Insert, query: &'q Query) -> Result<Cow<'q, Query>> {
        let mut rows = match &query.body {
            QueryBody::Values(rows) if rows.iter().flatten().any(is_keyword) => rows.clone(),
            _ => return Ok(Cow::Borrowed(query)),
        };
        let table = self.scope().table(&insert.table)?;
        let columns = table.all_columns();
        for (position, cell) in rows.iter_mut().flat_map(|row| row.iter_mut().enumerate()) {
            let column = match insert.columns.get(position) {
                Some(listed) => columns.iter().find(|column| column.is_named(&listed.name)),
                None => columns.get(position).filter(|_| insert.columns.is_empty()),
            };
            if let Some(column) = column.filter(|_| is_keyword(cell)) {
                cell.kind = expression(&table.notes, column)?.kind;
            }
        }
        Ok(Cow::Owned(Query { body: QueryBody::Values(rows), ..query.clone() }))
    }
}
