//! The folders that a scan reads: the table's own, or those of the partitions that its filters keep.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::catalog::Session;
use datafusion::common::cast::as_boolean_array;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, lit};
use skep_error::{Error, Result};
use skep_formats::{FileFormat, parse_scalars};
use skep_types::{arrow_schema, batch_of};
use skep_warehouse::{DEFAULT_PARTITION, Layout, Location, Partition, Table, Warehouse};

use super::{key_filters, unreadable};
use crate::settings::NAMES_DEFAULT_PARTITION;

pub(super) struct Folder {
    pub(super) location: Location,
    pub(super) layout: Arc<Layout>,
    pub(super) format: FileFormat,
    /// One for each partition key.
    pub(super) values: Vec<ScalarValue>,
}

/// `filters` name no column but partition keys.
pub(super) fn matching(
    warehouse: &Warehouse,
    table: &Table,
    listed: Option<Vec<Partition>>,
    state: &dyn Session,
    filters: &[Expr],
) -> DataFusionResult<Vec<Folder>> {
    let failed = |error| unreadable(table, error);
    let partitions = partitions(warehouse, table, listed, state, filters)?;
    let keys = key_values(table, &partitions, |partition| &partition.values).map_err(failed)?;
    let folder = |(row, Partition { location, layout, .. })| {
        let values = keys.columns().iter().map(|key| ScalarValue::try_from_array(key, row));
        let format = warehouse.format_of(table, &layout).map_err(|error| failed(error.context(&location)))?;
        Ok(Folder { location, layout, format, values: values.collect::<DataFusionResult<_>>()? })
    };
    partitions.into_iter().enumerate().map(folder).collect()
}

/// Those of `listed`, or else of the catalog's, that the filters keep. A table with no keys counts as one partition.
pub(super) fn partitions(
    warehouse: &Warehouse,
    table: &Table,
    listed: Option<Vec<Partition>>,
    state: &dyn Session,
    filters: &[Expr],
) -> DataFusionResult<Vec<Partition>> {
    let (catalog, failed) = (warehouse.catalog(), |error| unreadable(table, error));
    let candidates = match (listed, key_filters::of(&table.partition_keys, filters)) {
        (Some(listed), _) => listed,
        _ if table.partition_keys.is_empty() => {
            let (location, layout) = (table.location.clone(), Arc::new(table.layout.clone()));
            vec![Partition { values: Vec::new(), location, layout }]
        }
        (_, Some(simple)) => catalog.partitions_where(table, &simple).map_err(failed)?,
        // Only the engine can test these filters, and it needs no more than the values for that.
        _ => {
            let values = catalog.partition_values(table).map_err(failed)?;
            let kept = passing(table, values, |values| values, state, filters)?;
            return warehouse.partitions_among(table, &kept).map_err(failed);
        }
    };
    passing(table, candidates, |partition| &partition.values, state, filters)
}

fn passing<T>(
    table: &Table,
    partitions: Vec<T>,
    values_of: fn(&T) -> &[String],
    state: &dyn Session,
    filters: &[Expr],
) -> DataFusionResult<Vec<T>> {
    let keys = key_values(table, &partitions, values_of).map_err(|error| unreadable(table, error))?;
    let filter = conjunction(filters.iter().cloned()).unwrap_or_else(|| lit(true));
    let filter = state.create_physical_expr(filter, &DFSchema::try_from(keys.schema())?)?;
    let kept = filter.evaluate(&keys)?.into_array(partitions.len())?;
    let judged = partitions.into_iter().zip(as_boolean_array(&kept)?);
    Ok(judged.filter_map(|(partition, is_kept)| is_kept?.then_some(partition)).collect())
}

/// A row for each partition.
fn key_values<T>(table: &Table, partitions: &[T], values_of: fn(&T) -> &[String]) -> Result<RecordBatch> {
    let arrays = table.partition_keys.iter().enumerate().map(|(index, key)| {
        let values = partitions.iter().map(|partition| values_of(partition).get(index));
        let is_named = key.hive_type.is_text() && table.properties.contains_key(NAMES_DEFAULT_PARTITION);
        let texts =
            values.map(|value| value.filter(|value| is_named || *value != DEFAULT_PARTITION).map(String::as_bytes));
        parse_scalars(&key.hive_type, texts)
    });
    batch_of(&arrow_schema(&table.partition_keys), arrays.collect::<Result<_>>()?, partitions.len())
        .map_err(Error::internal)
}
