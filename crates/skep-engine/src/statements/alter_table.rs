//! ALTER TABLE.

use std::sync::Arc;

use skep_error::{Error, Result};
use skep_hiveql::ast::{AlterTable, PartitionKey, TableChange, TableName, Text};
use skep_warehouse::{Access, Change, Layout, Location, Table, TableKind};

use super::{alter_columns, alter_partitions, avro_schema, partition_spec, properties};
use crate::scope::Scope;
use crate::{Outcome, storage_clause};

pub(super) fn alter(scope: &Scope, AlterTable { table: name, change }: &AlterTable) -> Result<Outcome> {
    match change {
        TableChange::Rename(to) => rename(scope, name, to),
        TableChange::Columns { partition, change, cascade } => {
            alter_columns::alter(scope, name, partition, change, *cascade)
        }
        TableChange::RetypeKey(key) => alter_columns::retype_key(scope, name, key),
        TableChange::AddPartitions { partitions, if_not_exists } => {
            alter_partitions::add(scope, name, partitions, *if_not_exists)
        }
        TableChange::DropPartitions { specs, .. } => alter_partitions::drop(scope, name, specs),
        TableChange::RenamePartition { from, to } => alter_partitions::rename(scope, name, from, to),
        TableChange::Buckets { .. } => Err(Error::internal("changing buckets needs a session")),
        TableChange::SetProperties(given) => scope.redefine(name, |table| {
            properties::set(table, given)?;
            avro_schema::follow(scope, table, avro_schema::keys(given))
        }),
        TableChange::UnsetProperties { keys, if_exists } => scope.redefine(name, |table| {
            properties::unset(table, keys, *if_exists)?;
            avro_schema::follow(scope, table, keys.iter().map(|key| key.value.as_str()))
        }),
        TableChange::SetLocation { partition, location } => set_storage(scope, name, partition, |_, folder| {
            if !partition.is_empty() {
                partition_spec::complete_values(&scope.table(name)?, partition)?;
            }
            *folder = scope.folder(location)?;
            Ok(())
        }),
        TableChange::SetSerde { partition, class, properties } if partition.is_empty() => {
            scope.redefine(name, |table| {
                table.layout.serde_properties.extend(properties::pairs(properties));
                set_serde(&mut table.layout, class.as_ref())?;
                avro_schema::follow(scope, table, avro_schema::keys(properties))
            })
        }
        TableChange::SetSerde { partition, class, properties } => set_storage(scope, name, partition, |layout, _| {
            layout.serde_properties.extend(properties::pairs(properties));
            set_serde(layout, class.as_ref())
        }),
        TableChange::SetFileFormat { partition, format, serde } => set_storage(scope, name, partition, |layout, _| {
            layout.stored_as = storage_clause::file_format(format)?;
            storage_clause::keep_input_format(format, &mut layout.serde_properties);
            set_serde(layout, serde.as_ref())
        }),
    }
}

fn set_serde(layout: &mut Layout, class: Option<&Text>) -> Result<()> {
    if let Some(class) = class {
        layout.stored_as = storage_clause::with_serde(class, layout.stored_as)?;
    }
    Ok(())
}

/// A managed table that is in its usual folder moves to the usual folder of its new name.
fn rename(scope: &Scope, from: &TableName, to: &TableName) -> Result<Outcome> {
    let name = scope.new_name(to, scope.table_name(from).is_private());
    let writer = scope.warehouse.write([scope.table_name(from), name.clone()], Access::Exclusive)?;
    let (old, database) = (scope.table(from)?, scope.database_of(to)?);
    if scope.warehouse.catalog().table(&name)?.is_some() {
        return Err(Error::already_exists(format!("the table {name} already exists")).at(to.span()));
    }
    let usual = scope.database_of(from)?.table_location(&old.name.table);
    let moves = old.kind == TableKind::Managed && old.location == usual;
    let location = if moves { database.table_location(&name.table) } else { old.location.clone() };
    let new = Table { name, location, ..old.clone() };
    writer.publish(|change| change.rename_table(&old, new)).map_err(|error| error.at(to.span()))?;
    Ok(Outcome::Done)
}

/// Changes how and where the matching partitions are read, or else the table. No file is moved or rewritten.
fn set_storage(
    scope: &Scope,
    name: &TableName,
    spec: &[PartitionKey],
    edit: impl Fn(&mut Layout, &mut Location) -> Result<()>,
) -> Result<Outcome> {
    let edit = |change: &mut Change, layout: &mut Layout, location: &mut Location| -> Result<()> {
        let before = location.clone();
        edit(layout, location)?;
        if *location != before {
            change.distrust_cursors(&scope.table_name(name));
        }
        Ok(())
    };
    scope.change_table(name, |change, mut table| {
        if spec.is_empty() {
            edit(change, &mut table.layout, &mut table.location)?;
            return change.put_table(table);
        }
        for mut partition in partition_spec::at_least_one(scope, &table, spec)? {
            edit(change, Arc::make_mut(&mut partition.layout), &mut partition.location)?;
            table.format_of(&partition.layout)?;
            change.put_partition(&table.name, partition);
        }
        Ok(())
    })
}
