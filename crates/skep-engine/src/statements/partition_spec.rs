//! What `PARTITION (...)` means for a table.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use itertools::Itertools;
use skep_error::{Error, Reason, Result, Span};
use skep_hiveql::ast::{Ident, PartitionKey};
use skep_types::{Column, fit, quote_value};
use skep_warehouse::{Partition, Table, TableKind, partition_name, partition_value};

use crate::scope::Scope;

/// For each of the table's partition keys, the value that the clause gives it.
pub(super) fn values(table: &Table, spec: &[PartitionKey]) -> Result<Vec<Option<String>>> {
    let mut values = vec![None; table.partition_keys.len()];
    let mut named = Vec::new();
    for PartitionKey { column, value } in spec {
        let position = key_position(table, column)?;
        if named.contains(&position) {
            return Err(Error::invalid(format!("the partition key `{column}` is given twice")).at(column.span));
        }
        named.push(position);
        if let Some(text) = value {
            let key = &table.partition_keys[position];
            values[position] = Some(partition_value(key, &text.value).map_err(|error| error.at(text.span))?);
        }
    }
    Ok(values)
}

/// The values of one partition. An unpartitioned table has none.
pub(super) fn complete_values(table: &Table, spec: &[PartitionKey]) -> Result<Vec<String>> {
    let missing = |key: &Column| {
        let example = table.partition_keys.iter().map(|key| format!("{}=...", key.name)).join(", ");
        let error = Error::invalid(format!("the partition key `{}` needs a value", key.name));
        marked(error.hint(format!("write PARTITION ({example})")), spec)
    };
    let values = values(table, spec)?.into_iter().zip(&table.partition_keys);
    values.map(|(value, key)| value.ok_or_else(|| missing(key))).collect()
}

/// The one partition that the clause names, which must exist.
pub(super) fn existing(scope: &Scope, table: &Table, spec: &[PartitionKey]) -> Result<Partition> {
    let values = complete_values(table, spec)?;
    scope.warehouse.catalog().partition(&table.name, &values)?.ok_or_else(|| {
        let name = partition_name(&table.partition_keys, &values);
        marked(
            Error::not_found(format!("{} has no partition {name}", table.name)).because(Reason::UnknownPartition),
            spec,
        )
    })
}

/// The partitions that have every value that the clause gives.
pub(super) fn matching(scope: &Scope, table: &Table, spec: &[PartitionKey]) -> Result<Vec<Partition>> {
    scope.warehouse.partitions_matching(table, &values(table, spec)?)
}

/// The partitions that a clause names in whole or in part, of which there must be one.
pub(super) fn at_least_one(scope: &Scope, table: &Table, spec: &[PartitionKey]) -> Result<Vec<Partition>> {
    if values(table, spec)?.iter().all(Option::is_some) {
        return Ok(vec![existing(scope, table, spec)?]);
    }
    some_matching(scope, table, spec)
}

/// As [`matching`], but there must be one.
pub(super) fn some_matching(scope: &Scope, table: &Table, spec: &[PartitionKey]) -> Result<Vec<Partition>> {
    let partitions = matching(scope, table, spec)?;
    if partitions.is_empty() {
        let error = Error::not_found(format!("{} has no such partition", table.name));
        return Err(marked(error.because(Reason::UnknownPartition), spec));
    }
    Ok(partitions)
}

/// Whether a partition has each of the [`values`] that are given.
pub(super) fn has_values(own: &[String], wanted: &[Option<String>]) -> bool {
    own.iter().zip(wanted).all(|(own, wanted)| wanted.as_ref().is_none_or(|wanted| wanted == own))
}

/// Refuses to take away the files of some partitions when another partition's folder is among them.
pub(super) fn check_unshared(scope: &Scope, table: &Table, leaving: &[Partition]) -> Result<()> {
    if table.kind == TableKind::External || leaving.is_empty() {
        return Ok(());
    }
    let values: HashSet<_> = leaving.iter().map(|partition| &partition.values).collect();
    let folders: HashSet<_> = leaving.iter().map(|partition| &partition.location).collect();
    for other in scope.warehouse.catalog().partitions(&table.name)?.iter().filter(|it| !values.contains(&it.values)) {
        if let Some(folder) = other.location.ancestors().find(|folder| folders.contains(folder)) {
            let name = partition_name(&table.partition_keys, &other.values);
            return Err(Error::refused(format!("{folder} also holds the partition {name}"))
                .hint("give each partition a folder of its own with SET LOCATION"));
        }
    }
    Ok(())
}

pub(super) fn require_partitioned(table: &Table) -> Result<()> {
    match table.partition_keys.is_empty() {
        true => Err(Error::invalid(format!("{} is not partitioned", table.name))),
        false => Ok(()),
    }
}

pub(super) fn key_position(table: &Table, name: &Ident) -> Result<usize> {
    require_partitioned(table).map_err(|error| error.at(name.span))?;
    table.partition_keys.iter().position(|key| key.is_named(&name.name)).ok_or_else(|| {
        let keys = table.partition_keys.iter().map(|key| &key.name).join(", ");
        let error = Error::not_found(format!("`{name}` is not a partition key of {}", table.name));
        error.hint(format!("its partition keys are: {keys}")).at(name.span)
    })
}

/// The value in the key's type, as an array of one.
pub(super) fn typed(key: &Column, text: &str) -> Result<ArrayRef> {
    let array: ArrayRef = Arc::new(StringArray::from(vec![text]));
    fit(&array, &key.hive_type)?.map_err(|_| {
        let Column { name, hive_type, .. } = key;
        Error::invalid(format!("{} does not fit the partition key `{name}`, of type {hive_type}", quote_value(text)))
    })
}

/// Marks the clause as the place of an error.
pub(super) fn marked(error: Error, spec: &[PartitionKey]) -> Error {
    let span = |key: &PartitionKey| key.value.as_ref().map_or(key.column.span, |value| key.column.span.to(value.span));
    match spec.iter().map(span).reduce(Span::to) {
        Some(span) => error.at(span),
        None => error,
    }
}
