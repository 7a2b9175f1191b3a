//! The partition values that a job is given.

use itertools::Itertools;
use skep_error::{Error, Result};
use skep_hiveql::quote_string;
use skep_types::Column;
use skep_warehouse::{DEFAULT_PARTITION, Table, partition_value};

/// For each partition key, its value among `fixed`. Every key that is named must be the table's.
pub(crate) fn fixed_values(
    table: &Table,
    fixed: &[(String, String)],
    dynamic: &[(String, String)],
) -> Result<Vec<Option<String>>> {
    let keys = &table.partition_keys;
    let mut given = fixed.iter().chain(dynamic).map(|(key, _)| key);
    if let Some(unknown) = given.find(|name| !keys.iter().any(|key| key.is_named(name))) {
        let names = || keys.iter().map(|key| &key.name);
        let known = if keys.is_empty() {
            "it is not partitioned".to_owned()
        } else {
            format!("its keys are {}", names().join(", "))
        };
        return Err(Error::not_found(format!("{} has no partition key `{unknown}`: {known}", table.name))
            .suggest(unknown, names()));
    }
    let value = |key: &Column| fixed.iter().find(|(name, _)| key.is_named(name));
    keys.iter().map(|key| value(key).map(|(_, text)| partition_value(key, text)).transpose()).collect()
}

/// The HiveQL condition that `column` has a partition value.
pub(crate) fn has_value(column: &str, key: &Column, value: &str) -> String {
    match value {
        DEFAULT_PARTITION => format!("{column} is null"),
        _ => format!("{column} = cast({} as {})", quote_string(value), key.hive_type),
    }
}
