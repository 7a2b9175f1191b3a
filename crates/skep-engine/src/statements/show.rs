//! SHOW.

use itertools::Itertools;
use regex::RegexBuilder;
use skep_error::{Error, Result};
use skep_hiveql::ast::{Ident, Show};
use skep_warehouse::partition_name;

use super::{partition_spec, properties, show_create, stored_view};
use crate::Outcome;
use crate::scope::Scope;

pub(super) fn show(scope: &Scope, show: &Show) -> Result<Outcome> {
    let catalog = scope.warehouse.catalog();
    match show {
        Show::Databases { pattern } => names("database_name", catalog.database_names()?, pattern.as_deref()),
        Show::Tables { database, pattern } => {
            names("tab_name", table_names(scope, database.as_ref())?, pattern.as_deref())
        }
        Show::Views { database, pattern } => {
            names("tab_name", catalog.view_names(&named_or_current(scope, database.as_ref())?)?, pattern.as_deref())
        }
        Show::CreateTable(name) if let Some(view) = stored_view::find(scope, name)? => {
            Outcome::lines("createtab_stmt", show_create::view_lines(scope, &view))
        }
        Show::Partitions { table, partition } if let Some(view) = stored_view::find(scope, table)? => Outcome::lines(
            "partition",
            stored_view::partition_names(&view, partition).map_err(|error| error.at(table.span()))?,
        ),
        Show::Columns { table, pattern } => names(
            "field",
            stored_view::table_or_outline(scope, table)?.all_columns().into_iter().map(|column| column.name),
            pattern.as_deref(),
        ),
        Show::Functions { .. } => Err(Error::internal("only a session knows its functions")),
        Show::Partitions { table: name, partition } => scope.inspect_table(name, |table| {
            partition_spec::require_partitioned(&table).map_err(|error| error.at(name.span()))?;
            let listed = match partition.is_empty() {
                true => catalog.partition_values(&table)?,
                false => partition_spec::matching(scope, &table, partition)?.into_iter().map(|it| it.values).collect(),
            };
            let names = listed.iter().map(|values| partition_name(&table.partition_keys, values));
            Outcome::lines("partition", names.sorted())
        }),
        Show::TableProperties { table, key: None } => {
            let rows = scope
                .shown(properties::listed(&stored_view::table_or_outline(scope, table)?))
                .into_iter()
                .map(<[String; 2]>::from);
            Outcome::rows(["prpt_name", "prpt_value"], &rows.collect_vec())
        }
        Show::TableProperties { table, key: Some(key) } => {
            let table = stored_view::table_or_outline(scope, table)?;
            let value =
                scope.shown(properties::listed(&table)).remove(key).ok_or_else(|| properties::missing(&table, key))?;
            Outcome::lines("prpt_value", [value])
        }
        Show::CreateDatabase(name) => {
            Outcome::lines("createdb_stmt", show_create::database_lines(scope, &scope.named_database(name)?))
        }
        Show::TableExtended { database, pattern, partition } => {
            super::show_extended::show(scope, database.as_ref(), pattern, partition)
        }
        Show::CreateTable(table) => Outcome::lines("createtab_stmt", show_create::lines(scope, &scope.table(table)?)),
    }
}

fn named_or_current(scope: &Scope, database: Option<&Ident>) -> Result<String> {
    Ok(database.map_or_else(|| scope.warehouse.database(&scope.database), |name| scope.named_database(name))?.name)
}

/// With the views and the temporary tables.
pub(super) fn table_names(scope: &Scope, database: Option<&Ident>) -> Result<Vec<String>> {
    let (database, catalog) = (named_or_current(scope, database)?, scope.warehouse.catalog());
    let temporary = scope.temporary_tables_in(&database).map(|name| name.table.clone()).collect();
    Ok([catalog.table_names(&database)?, catalog.view_names(&database)?, temporary]
        .concat()
        .into_iter()
        .sorted()
        .dedup()
        .collect())
}

/// In a pattern, `|` separates choices, `*` is any text and `.` any character. Hive 4's `%` is any text too.
pub(super) fn names(column: &str, names: impl IntoIterator<Item = String>, pattern: Option<&str>) -> Result<Outcome> {
    let Some(pattern) = pattern else { return Outcome::lines(column, names) };
    let regex = compile(pattern)?;
    Outcome::lines(column, names.into_iter().filter(|name| regex.is_match(name)))
}

pub(super) fn compile(pattern: &str) -> Result<regex::Regex> {
    let translate = |choice: &str| {
        regex::escape(choice.trim()).replace("\\.\\*", "%").replace("\\*", "%").replace("\\.", ".").replace('%', ".*")
    };
    RegexBuilder::new(&format!("^(?:{})$", pattern.split('|').map(translate).join("|")))
        .case_insensitive(true)
        .build()
        .map_err(|_| Error::invalid("the pattern is too long"))
}
