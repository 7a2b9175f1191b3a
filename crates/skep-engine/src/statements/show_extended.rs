//! SHOW TABLE EXTENDED, with Hive's labels.

use std::time::SystemTime;

use itertools::Itertools;
use skep_error::Result;
use skep_hiveql::ast::{Ident, PartitionKey};
use skep_types::{Column, HiveType};
use skep_warehouse::{Entry, Table, TableName};

use super::{partition_spec, show};
use crate::Outcome;
use crate::scope::Scope;

pub(super) fn show(scope: &Scope, database: Option<&Ident>, pattern: &str, spec: &[PartitionKey]) -> Result<Outcome> {
    let (pattern, mut lines) = (show::compile(pattern)?, Vec::new());
    for name in show::table_names(scope, database)?.iter().filter(|name| pattern.is_match(name)) {
        let name = TableName::new(database.map_or(&scope.database, |database| &database.name), name);
        lines.extend(scope.warehouse.reading(std::slice::from_ref(&name), || {
            scope.warehouse.catalog().table(&name)?.map_or(Ok(Vec::new()), |table| facts(scope, &table, spec))
        })?);
    }
    Outcome::lines("tab_name", lines)
}

fn facts(scope: &Scope, table: &Table, spec: &[PartitionKey]) -> Result<Vec<String>> {
    let partition = (!spec.is_empty()).then(|| partition_spec::existing(scope, table, spec)).transpose()?;
    let (location, layout) =
        partition.as_ref().map_or((&table.location, &table.layout), |it| (&it.location, &it.layout));
    let is_partitioned = !table.partition_keys.is_empty();
    let mut files = if is_partitioned { Vec::new() } else { scope.warehouse.data_files(location)? };
    for partition in partition_spec::matching(scope, table, spec)? {
        files.extend(scope.warehouse.data_files(&partition.location)?);
    }
    let (classes, sizes) = (skep_warehouse::classes::shown(layout).0, || files.iter().map(|file| file.bytes));
    let milliseconds =
        |file: &Entry| file.modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis();
    let keys = is_partitioned.then(|| structure("partition_columns", &table.partition_keys));
    Ok(vec![
        format!("tableName:{}", table.name.table),
        format!("owner:{}", table.notes.owner.as_ref().map_or("", |owner| &owner.name)),
        format!("location:{location}"),
        format!("inputformat:{}", classes.input),
        format!("outputformat:{}", classes.output),
        format!("columns:{}", structure("columns", &table.layout.columns)),
        format!("partitioned:{is_partitioned}"),
        format!("partitionColumns:{}", keys.unwrap_or_default()),
        format!("totalNumberFiles:{}", files.len()),
        format!("totalFileSize:{}", sizes().sum::<u64>()),
        format!("maxFileSize:{}", sizes().max().unwrap_or(0)),
        format!("minFileSize:{}", sizes().min().unwrap_or(0)),
        format!("lastUpdateTime:{}", files.iter().map(milliseconds).max().unwrap_or(0)),
        String::new(),
    ])
}

/// In Thrift's notation.
fn structure(name: &str, columns: &[Column]) -> String {
    let field = |Column { name, hive_type, .. }: &Column| match hive_type {
        HiveType::Boolean => format!("bool {name}"),
        HiveType::TinyInt => format!("byte {name}"),
        HiveType::SmallInt => format!("i16 {name}"),
        HiveType::Int => format!("i32 {name}"),
        HiveType::BigInt => format!("i64 {name}"),
        other => format!("{other} {name}"),
    };
    format!("struct {name} {{ {}}}", columns.iter().map(field).join(", "))
}
