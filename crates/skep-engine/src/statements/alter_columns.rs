//! ADD, REPLACE and CHANGE COLUMN, and PARTITION COLUMN. These change definitions, never files.

use std::sync::Arc;

use skep_error::{Error, Result};
use skep_formats::{FileFormat, StoredAs};
use skep_functions::common_type;
use skep_hiveql::ast::{ColumnChange, ColumnDefinition, ColumnPosition, Ident, PartitionKey, TableName};
use skep_types::{Column, HiveType};
use skep_warehouse::{DEFAULT_PARTITION, Layout, Table, partition_name};

use super::{create_table, partition_spec};
use crate::Outcome;
use crate::scope::Scope;
use crate::settings::CHECK_TYPE_CHANGES;

const WAY_OUT: &str = "copy the rows with CREATE TABLE ... AS; or, to read the same files anew, use REPLACE COLUMNS";

/// Changes the partitions that match `spec`, or else the table. Without `cascade`, its partitions keep their columns.
pub(super) fn alter(
    scope: &Scope,
    name: &TableName,
    spec: &[PartitionKey],
    edit: &ColumnChange,
    cascade: bool,
) -> Result<Outcome> {
    scope.warehouse.catalog().allow_any_type_change(!scope.checks_type_changes);
    scope.change_table(name, |change, mut table| {
        if !spec.is_empty() {
            for mut partition in partition_spec::at_least_one(scope, &table, spec)? {
                // What the table shows does not change with this, so there is nothing to guard.
                let columns = edited(&table, &partition.layout, edit, |_, _| Ok(()))?;
                let layout = Arc::make_mut(&mut partition.layout);
                layout.columns = columns;
                layout.settle_types();
                Table { layout: layout.clone(), ..table.clone() }.validate()?;
                change.put_partition(&table.name, partition);
            }
            return Ok(());
        }
        let check = |before: &Column, after: &Column| check_values_survive(scope, &table, before, after);
        table.layout.columns = edited(&table, &table.layout, edit, check)?;
        table.layout.settle_types();
        if let ColumnChange::Change { old, new, .. } = edit {
            table.notes.rename_column(&old.name, &new.name.name);
        }
        super::defaults::check(&table)?;
        if cascade {
            for mut partition in scope.warehouse.catalog().partitions(&table.name)? {
                Arc::make_mut(&mut partition.layout).columns.clone_from(&table.layout.columns);
                change.put_partition(&table.name, partition);
            }
        }
        change.put_table(table)
    })
}

/// Gives a partition key another type or comment. The partitions keep their names, which must fit the type.
pub(super) fn retype_key(scope: &Scope, name: &TableName, definition: &ColumnDefinition) -> Result<Outcome> {
    scope.change_table(name, |change, mut table| {
        let position = partition_spec::key_position(&table, &definition.name)?;
        let key = create_table::column(definition);
        for values in scope.warehouse.catalog().partition_values(&table)? {
            if values[position] != DEFAULT_PARTITION && scope.checks_type_changes {
                partition_spec::typed(&key, &values[position]).map_err(|error| {
                    let name = partition_name(&table.partition_keys, &values);
                    error.hint(format!("rename or drop the partition {name} first")).at(definition.name.span)
                })?;
            }
        }
        table.partition_keys[position] = key;
        change.put_table(table)
    })
}

/// `check` is given a column before and after CHANGE.
fn edited(
    table: &Table,
    layout: &Layout,
    edit: &ColumnChange,
    check: impl Fn(&Column, &Column) -> Result<()>,
) -> Result<Vec<Column>> {
    let mut columns = layout.columns.clone();
    match edit {
        ColumnChange::Add(added) => columns.extend(added.iter().map(create_table::column)),
        ColumnChange::Replace(new) => columns = new.iter().map(create_table::column).collect(),
        ColumnChange::Change { old, new, position } => {
            if table.partition_keys.iter().any(|key| key.is_named(&old.name)) {
                return Err(Error::unsupported(format!("CHANGE is not for the partition key `{old}`"))
                    .hint(format!("to give it another type, write PARTITION COLUMN ({old} type)"))
                    .at(old.span));
            }
            let index = column_position(table, &columns, old)?;
            let (before, mut after) = (columns.remove(index), create_table::column(new));
            check(&before, &after).map_err(|error| error.at(new.name.span))?;
            after.comment = after.comment.or(before.comment);
            let index = match position {
                None => index,
                Some(ColumnPosition::First) => 0,
                Some(ColumnPosition::After(other)) => column_position(table, &columns, other)? + 1,
            };
            columns.insert(index, after);
        }
    }
    Ok(columns)
}

pub(super) fn column_position(table: &Table, columns: &[Column], name: &Ident) -> Result<usize> {
    columns.iter().position(|column| column.is_named(&name.name)).ok_or_else(|| {
        let error = Error::not_found(format!("{} has no column `{name}`", table.name));
        error.suggest(&name.name, columns.iter().map(|column| &column.name)).at(name.span)
    })
}

/// Refuses a change after which values that are in the table would read as NULL, unless Hive allows it.
fn check_values_survive(scope: &Scope, table: &Table, before: &Column, after: &Column) -> Result<()> {
    let (name, from, to) = (&before.name, &before.hive_type, &after.hive_type);
    if scope.checks_type_changes && !is_compatible(from, to) && first_with_files(scope, table, |_| true)?.is_some() {
        return Err(Error::refused(format!("`{name}` holds values of type {from}, which may not fit {to}"))
            .hint(WAY_OUT)
            .hint(format!("to read those that do not fit as NULL, SET {CHECK_TYPE_CHANGES}=false")));
    }
    if !before.is_named(&after.name)
        && let Some(format) = first_with_files(scope, table, FileFormat::finds_columns_by_name)?
    {
        let message = format!("{} files know the column as `{name}`, so `{}` would be NULL", format.name(), after.name);
        return Err(Error::refused(message).hint(WAY_OUT));
    }
    Ok(())
}

/// Hive's metastore looks only at the names of types, and not at their lengths, digits or members.
fn is_compatible(from: &HiveType, to: &HiveType) -> bool {
    std::mem::discriminant(from) == std::mem::discriminant(to)
        || (to.is_text() && !from.is_nested())
        || (from.is_text() && *to == HiveType::Double)
        || (from.is_integer() && matches!(to, HiveType::Decimal(..)))
        || common_type(from, to).as_ref() == Some(to)
}

/// The format of the first folder that has files, of those whose format is wanted.
fn first_with_files(scope: &Scope, table: &Table, is_wanted: impl Fn(&FileFormat) -> bool) -> Result<Option<StoredAs>> {
    let partitions = scope.warehouse.catalog().partitions(&table.name)?;
    let unpartitioned = table.partition_keys.is_empty().then_some((&table.location, &table.layout));
    let mut table = table.clone();
    table.properties.extend(scope.read_properties.clone());
    for (folder, layout) in partitions.iter().map(|it| (&it.location, &*it.layout)).chain(unpartitioned) {
        if is_wanted(&table.format_of(layout)?) && !scope.warehouse.data_files(folder)?.is_empty() {
            return Ok(Some(layout.stored_as));
        }
    }
    Ok(None)
}
