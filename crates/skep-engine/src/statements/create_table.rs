//! CREATE TABLE.

use skep_error::{Error, Result};
use skep_hiveql::ast::{ColumnDefinition, CreateTable, StorageClause, TableSource};
use skep_types::Column;
use skep_warehouse::{Access, Layout, Table, TableKind};

use super::{buckets, properties, spark_table, stored_view};
use crate::buckets::VERSION;
use crate::scope::Scope;
use crate::{Outcome, storage_clause};

/// LIKE copies the table properties that say how values are written, and no others.
const COPIED_PROPERTIES: [&str; 5] = ["compression", "serialization.", "parquet.", "orc.", "avro."];

pub(super) fn create(scope: &Scope, create: &CreateTable) -> Result<Outcome> {
    // Asked before the lock too, so that IF NOT EXISTS does not wait for a job that is filling the table.
    if is_there_already(scope, create)? {
        return Ok(Outcome::Done);
    }
    let writer = scope.warehouse.write([scope.new_name(&create.name, create.temporary)], Access::Exclusive)?;
    if !is_there_already(scope, create)? {
        let table = define(scope, create, None)?;
        writer.publish(|change| change.put_table(table)).map_err(|error| error.at(create.name.span()))?;
    }
    Ok(Outcome::Done)
}

/// Whether the table exists and IF NOT EXISTS accepts that. Without those words, it is an error.
pub(super) fn is_there_already(scope: &Scope, create: &CreateTable) -> Result<bool> {
    let name = scope.new_name(&create.name, create.temporary);
    if create.if_not_exists && scope.warehouse.catalog().view(&name)?.is_some() {
        return Ok(true);
    }
    match scope.warehouse.find_table(&name).map_err(|error| error.at(create.name.span()))? {
        Some(_) if !create.if_not_exists => Err(Error::already_exists(format!("the table {name} already exists"))
            .hint("drop it first, or write CREATE TABLE IF NOT EXISTS to keep it")
            .at(create.name.span())),
        found => Ok(found.is_some()),
    }
}

/// The table that the statement describes.
pub(super) fn define(scope: &Scope, create: &CreateTable, columns_of_query: Option<Vec<Column>>) -> Result<Table> {
    let (stored_as, serde_properties) = storage_clause::resolve(&create.storage)?;
    let layout = Layout::new(columns_of_query.unwrap_or_default(), stored_as, serde_properties);
    let mut table = Table::new(&scope.database_of(&create.name)?, &create.name.table.name, layout);
    if let Some(tables) = scope.temporary.as_ref().filter(|_| create.temporary) {
        (table.name, table.location) = (tables.private.name(&table.name), tables.private.new_folder());
    }
    match (&create.source, create.partitioned_by.first()) {
        (TableSource::Columns(declared), _) => {
            table.layout.columns = declared.iter().map(column).collect();
            table.partition_keys = create.partitioned_by.iter().map(column).collect();
        }
        (_, Some(key)) => {
            return Err(Error::unsupported("PARTITIONED BY with AS or LIKE is not supported")
                .hint("name some of the query's columns without types, or declare the table and then INSERT into it")
                .at(key.name.span));
        }
        (TableSource::Like(model), None) => {
            copy_shape(stored_view::table_or_outline(scope, model)?, &mut table, create)
        }
        (TableSource::Query(_), None) => {}
    }
    spark_table::pick_keys(&mut table, &create.partition_names)?;
    if let Some(location) = &create.location {
        table.location = scope.folder(location)?;
    }
    table.comment.clone_from(&create.comment);
    properties::set(&mut table, &create.properties)?;
    if let Some(columns) = scope.warehouse.load_avro_schema(&mut table)?.filter(|_| table.layout.columns.is_empty()) {
        table.layout.columns = columns;
    }
    if let Some(clause) = &create.buckets {
        if scope.warehouse.catalog().bucket_hash()? == skep_warehouse::BucketHash::Java {
            table.properties.entry(VERSION.to_owned()).or_insert_with(|| "1".to_owned());
        }
        table.layout.settle_types();
        table.layout.buckets = Some(buckets::declared(&table, clause)?);
    }
    buckets::follow_version(&mut table)?;
    super::upkeep::set_skew(&mut table, create.skew.as_ref())?;
    create.constraints.iter().try_for_each(|constraint| super::upkeep::add_constraint(&mut table, constraint))?;
    super::defaults::check(&table)?;
    if create.external {
        table.kind = TableKind::External;
    }
    Ok(table)
}

fn copy_shape(model: Table, table: &mut Table, create: &CreateTable) {
    table.layout.columns = model.layout.columns;
    table.partition_keys = model.partition_keys;
    table.layout.buckets = model.layout.buckets;
    let version = model.properties.get(VERSION).map(|version| (VERSION.to_owned(), version.clone()));
    if create.storage == StorageClause::default() {
        table.layout.stored_as = model.layout.stored_as;
        table.layout.serde_properties = model.layout.serde_properties;
        table.properties = model.properties;
        table.properties.retain(|key, _| COPIED_PROPERTIES.iter().any(|prefix| key.starts_with(prefix)));
    }
    table.properties.extend(version);
}

pub(super) fn column(definition: &ColumnDefinition) -> Column {
    Column { comment: definition.comment.clone(), ..Column::new(&definition.name.name, definition.hive_type.clone()) }
}
