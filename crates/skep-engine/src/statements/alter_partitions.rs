//! ADD, DROP and RENAME PARTITION.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{ArrayRef, make_comparator};
use arrow::compute::SortOptions;
use skep_error::{Error, Result};
use skep_hiveql::ast::{BinaryOp, NewPartition, PartitionComparison, PartitionKey, TableName, Text};
use skep_types::Column;
use skep_warehouse::{DEFAULT_PARTITION, Location, Partition, Table, TableKind, partition_name};

use super::partition_spec;
use crate::Outcome;
use crate::scope::Scope;

pub(super) fn add(
    scope: &Scope,
    name: &TableName,
    partitions: &[NewPartition],
    if_not_exists: bool,
) -> Result<Outcome> {
    scope.change_table(name, |change, table| {
        let layout = Arc::new(table.layout.clone());
        let named = partitions.iter().map(|new| partition_spec::complete_values(&table, &new.spec));
        let named = named.collect::<Result<Vec<_>>>()?;
        change.look_up(&table, &named)?;
        for (NewPartition { spec, location }, values) in partitions.iter().zip(named) {
            if change.partition(&table.name, &values)?.is_none() {
                let location = match location {
                    Some(path) if is_relative(&path.value) => scope.folder(&inside(&table.location, path))?,
                    Some(path) => scope.folder(path)?,
                    None => usual_folder(&table, &values),
                };
                change.put_partition(&table.name, Partition { values, location, layout: Arc::clone(&layout) });
            } else if !if_not_exists {
                return Err(exists(&table, &values, spec).hint("write ADD IF NOT EXISTS to accept that"));
            }
        }
        Ok(())
    })
}

/// As in Hive, it is no error if nothing matches, even without IF EXISTS.
pub(super) fn drop(scope: &Scope, name: &TableName, specs: &[Vec<PartitionComparison>]) -> Result<Outcome> {
    scope.change_table(name, |change, table| {
        let dropped = picked(&table, specs, scope.warehouse.catalog().partition_values(&table)?)?;
        let dropped = scope.warehouse.partitions_among(&table, &dropped)?;
        partition_spec::check_unshared(scope, &table, &dropped)?;
        dropped.iter().try_for_each(|partition| change.drop_partition(&table, partition))
    })
}

/// The folder of a managed table's partition moves with its name.
pub(super) fn rename(scope: &Scope, name: &TableName, from: &[PartitionKey], to: &[PartitionKey]) -> Result<Outcome> {
    scope.change_table(name, |change, table| {
        let old = partition_spec::existing(scope, &table, from)?;
        let values = partition_spec::complete_values(&table, to)?;
        if scope.warehouse.catalog().partition(&table.name, &values)?.is_some() {
            return Err(exists(&table, &values, to));
        }
        let location = match table.kind {
            TableKind::Managed => usual_folder(&table, &values),
            TableKind::External => old.location.clone(),
        };
        partition_spec::check_unshared(scope, &table, std::slice::from_ref(&old))?;
        change.move_partition((&table.name, old), (&table.name, values), location)
    })
}

/// Moves partitions, with their folders, from a table of the same shape.
pub(super) fn exchange(scope: &Scope, name: &TableName, spec: &[PartitionKey], source: &TableName) -> Result<Outcome> {
    let writer =
        scope.warehouse.write([name, source].map(|it| scope.table_name(it)), skep_warehouse::Access::Exclusive)?;
    let (to, from) = (scope.table(name)?, scope.table(source)?);
    let shape = |table: &Table| {
        let columns = table.all_columns().into_iter().map(|column| (column.name, column.hive_type));
        (columns.collect::<Vec<_>>(), table.partition_keys.len())
    };
    if shape(&to) != shape(&from) {
        let message = format!("{} and {} differ in their columns or partition keys", to.name, from.name);
        return Err(Error::invalid(message).at(source.span()));
    }
    let moving = partition_spec::some_matching(scope, &from, spec)?;
    partition_spec::check_unshared(scope, &Table { kind: TableKind::Managed, ..from.clone() }, &moving)?;
    writer.publish(|change| {
        change.look_up(&to, moving.iter().map(|old| &old.values))?;
        for old in moving {
            if change.partition(&to.name, &old.values)?.is_some() {
                return Err(exists(&to, &old.values, spec));
            }
            if to.format_of(&old.layout)? != from.format_of(&old.layout)? {
                let message = format!("{} and {} have different properties for their files", to.name, from.name);
                return Err(Error::refused(message).hint("copy the rows with INSERT, then drop the partition"));
            }
            let location = usual_folder(&to, &old.values);
            let values = old.values.clone();
            change.move_partition((&from.name, old), (&to.name, values), location)?;
        }
        [&from, &to].iter().for_each(|table| change.distrust_cursors(&table.name));
        Ok(Outcome::Done)
    })
}

fn usual_folder(table: &Table, values: &[String]) -> Location {
    table.location.join(&partition_name(&table.partition_keys, values))
}

/// Unlike any other relative path, a partition's starts in its table's folder.
fn is_relative(path: &str) -> bool {
    !path.is_empty() && !path.starts_with('/') && !path.contains(":/")
}

fn inside(folder: &Location, path: &Text) -> Text {
    Text { value: format!("{folder}/{}", path.value), span: path.span }
}

pub(super) fn exists(table: &Table, values: &[String], spec: &[PartitionKey]) -> Error {
    let name = partition_name(&table.partition_keys, values);
    partition_spec::marked(Error::already_exists(format!("{} already has the partition {name}", table.name)), spec)
}

/// The values of those partitions that meet all the comparisons of one of the clauses.
pub(super) fn picked(
    table: &Table,
    specs: &[Vec<PartitionComparison>],
    mut rest: Vec<Vec<String>>,
) -> Result<Vec<Vec<String>>> {
    let mut picked = Vec::new();
    for spec in specs {
        let terms = spec.iter().map(|term| Term::new(table, term)).collect::<Result<Vec<_>>>()?;
        for values in std::mem::take(&mut rest) {
            if terms.iter().try_fold(true, |all, term| Ok::<_, Error>(all && term.holds_for(&values)?))? {
                picked.push(values);
            } else {
                rest.push(values);
            }
        }
    }
    Ok(picked)
}

/// One comparison of DROP PARTITION, which is made in the key's own type.
struct Term<'a> {
    position: usize,
    key: &'a Column,
    op: BinaryOp,
    /// `None` for the default partition, which has no place in the order.
    value: Option<ArrayRef>,
}

impl<'a> Term<'a> {
    fn new(table: &'a Table, PartitionComparison { column, op, value }: &PartitionComparison) -> Result<Self> {
        let position = partition_spec::key_position(table, column)?;
        let key = &table.partition_keys[position];
        let value = unless_default(key, &value.value).map_err(|error| error.at(value.span))?;
        Ok(Self { position, key, op: *op, value })
    }

    fn holds_for(&self, values: &[String]) -> Result<bool> {
        let order = match (unless_default(self.key, &values[self.position])?, &self.value) {
            (Some(left), Some(right)) => {
                make_comparator(&left, right, SortOptions::default()).map_err(Error::internal)?(0, 0)
            }
            (None, None) => Ordering::Equal,
            (Some(_), None) => return Ok(self.op == BinaryOp::NotEqual),
            (None, Some(_)) => return Ok(false),
        };
        Ok(match self.op {
            BinaryOp::NotEqual => order.is_ne(),
            BinaryOp::Less => order.is_lt(),
            BinaryOp::LessOrEqual => order.is_le(),
            BinaryOp::Greater => order.is_gt(),
            BinaryOp::GreaterOrEqual => order.is_ge(),
            _ => order.is_eq(),
        })
    }
}

fn unless_default(key: &Column, text: &str) -> Result<Option<ArrayRef>> {
    (text != DEFAULT_PARTITION).then(|| partition_spec::typed(key, text)).transpose()
}
