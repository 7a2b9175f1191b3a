//! ADD, REPLACE and CHANGE COLUMN. These change definitions, never files.

use std::sync::Arc;

use skep_error::{Error, Result};
use skep_formats::{FileFormat, StoredAs};
use skep_functions::common_type;
use skep_hiveql::ast::{ColumnDefinition, ColumnPosition, Ident, TableName};
use skep_types::{Column, HiveType};
use skep_warehouse::Table;

use super::create_table;
use super::scope::{Reply, Scope};

const WAY_OUT: &str = "copy the rows with CREATE TABLE ... AS; or, to read the same files anew, use REPLACE COLUMNS";

/// Without `cascade`, the partitions that exist keep the columns that they have.
pub(super) fn set(
    scope: &Scope,
    name: &TableName,
    cascade: bool,
    columns: impl FnOnce(&Table) -> Result<Vec<Column>>,
) -> Result<Reply> {
    scope.change_table(name, |change, mut table| {
        table.layout.columns = columns(&table)?;
        table.layout.settle_types();
        if cascade {
            for mut partition in scope.warehouse.catalog().partitions(&table.name)? {
                Arc::make_mut(&mut partition.layout).columns.clone_from(&table.layout.columns);
                change.put_partition(&table.name, partition);
            }
        }
        change.put_table(table)
    })
}

/// The table's columns after CHANGE COLUMN.
pub(super) fn changed(
    scope: &Scope,
    table: &Table,
    old: &Ident,
    new: &ColumnDefinition,
    position: Option<&ColumnPosition>,
) -> Result<Vec<Column>> {
    if table.partition_keys.iter().any(|key| key.is_named(&old.name)) {
        return Err(Error::unsupported(format!("changing the partition key `{old}` is not supported")).at(old.span));
    }
    let mut columns = table.layout.columns.clone();
    let index = column_position(table, &columns, old)?;
    let (before, mut after) = (columns.remove(index), create_table::column(new));
    check_values_survive(scope, table, &before, &after).map_err(|error| error.at(new.name.span))?;
    after.comment = after.comment.or(before.comment);
    let index = match position {
        None => index,
        Some(ColumnPosition::First) => 0,
        Some(ColumnPosition::After(other)) => column_position(table, &columns, other)? + 1,
    };
    columns.insert(index, after);
    Ok(columns)
}

pub(super) fn column_position(table: &Table, columns: &[Column], name: &Ident) -> Result<usize> {
    columns.iter().position(|column| column.is_named(&name.name)).ok_or_else(|| {
        let error = Error::not_found(format!("{} has no column `{name}`", table.name));
        error.suggest(&name.name, columns.iter().map(|column| &column.name)).at(name.span)
    })
}

/// Refuses a change after which values that are in the table would read as NULL.
fn check_values_survive(scope: &Scope, table: &Table, before: &Column, after: &Column) -> Result<()> {
    let (name, from, to) = (&before.name, &before.hive_type, &after.hive_type);
    let message = if !widens(from, to) && first_with_files(scope, table, |_| true)?.is_some() {
        format!("`{name}` holds values of type {from}, which may not fit {to}")
    } else if !before.is_named(&after.name)
        && let Some(format) = first_with_files(scope, table, FileFormat::finds_columns_by_name)?
    {
        format!("{} files know the column as `{name}`, so `{}` would be NULL", format.name(), after.name)
    } else {
        return Ok(());
    };
    Err(Error::refused(message).hint(WAY_OUT))
}

fn widens(from: &HiveType, to: &HiveType) -> bool {
    from == to || (*to == HiveType::String && !from.is_nested()) || common_type(from, to).as_ref() == Some(to)
}

/// The format of the first folder that has files, of those whose format is wanted.
fn first_with_files(scope: &Scope, table: &Table, is_wanted: impl Fn(&FileFormat) -> bool) -> Result<Option<StoredAs>> {
    let partitions = scope.warehouse.catalog().partitions(&table.name)?;
    let unpartitioned = table.partition_keys.is_empty().then_some((&table.location, &table.layout));
    for (folder, layout) in partitions.iter().map(|it| (&it.location, &*it.layout)).chain(unpartitioned) {
        if is_wanted(&table.format_of(layout)?) && !scope.warehouse.data_files(folder)?.is_empty() {
            return Ok(Some(layout.stored_as));
        }
    }
    Ok(None)
}
