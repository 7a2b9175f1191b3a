//! Reading tables: from a table and its filters to a plan over the files that matter.

mod ahead;
mod by_file;
mod folders;
mod key_filters;
mod listings;
mod narrowed;
mod occupied;
mod row_groups;
mod sample;
#[cfg(feature = "cluster")]
mod shipped;
mod sieve;
mod source;
mod splits;

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::tree_node::TreeNode;
use datafusion::datasource::DefaultTableSource;
use datafusion::datasource::physical_plan::FileScanConfigBuilder;
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::{DataFusionError, Result as DataFusionResult};
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::expr_rewriter::unnormalize_cols;
use datafusion::logical_expr::{self, Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use skep_error::{Error, Result};
use skep_types::arrow_schema;
use skep_warehouse::{Partition, Table, Warehouse};

pub use self::by_file::Portion;
pub(crate) use self::by_file::{FILE_NAME, by_file};
pub(crate) use self::listings::Listings;
pub(crate) use self::narrowed::NarrowByPartitionKeys;
pub(crate) use self::occupied::OneRowForEachPartition;
pub(crate) use self::sample::Sample;
#[cfg(feature = "cluster")]
pub(crate) use self::shipped::{ShippedScan, in_memory};
use self::source::TableFiles;
use self::splits::DataFile;
pub(crate) use self::splits::files_of;
use crate::error::to_datafusion;

/// The table's columns, then its partition keys. Files are listed when a plan is made, under the caller's read gate.
///
/// A table that the catalog does not know comes with its `files`, each as a partition of its own.
pub(crate) fn provider(
    warehouse: Arc<Warehouse>,
    table: Arc<Table>,
    files: Option<Vec<Partition>>,
) -> Result<Arc<dyn TableProvider>> {
    table.format().map_err(|error| error.context(format_args!("cannot read {}", table.name)))?;
    Ok(Arc::new(TableScan { schema: arrow_schema(&table.all_columns()), warehouse, table, files }))
}

/// The size of the files that a scan reads, if it is of a table.
pub(crate) fn stored_bytes(node: &logical_expr::TableScan, state: &dyn Session) -> Option<u64> {
    Some(
        TableScan::of(node)
            .or_else(|| narrowed::whole(node))?
            .list(state, &node.filters)
            .ok()?
            .iter()
            .map(|file| file.bytes)
            .sum(),
    )
}

/// `None` if the scan is not of a table, or fails. Running it will tell why.
pub(crate) fn sample(
    node: &logical_expr::TableScan,
    state: &dyn Session,
    is_wanted: &dyn Fn(&str) -> bool,
) -> Option<Sample> {
    /// About a year of days.
    const USUAL_PARTITIONS: f64 = 400.0;
    if node.source.downcast_ref::<DefaultTableSource>()?.table_provider.is::<occupied::Occupied>() {
        return Some(Sample { rows: USUAL_PARTITIONS, batches: Vec::new() });
    }
    let scan = TableScan::of(node).or_else(|| narrowed::whole(node))?;
    let files = scan.list(state, &node.filters).ok()?;
    let wanted = scan.table.layout.columns.iter().cloned().enumerate().filter(|(_, column)| is_wanted(&column.name));
    let guessed_rows = *splits::estimate(&files, &scan.schema).num_rows.get_value()? as f64;
    sample::take(&**scan.warehouse.storage(), &files, wanted.collect(), guessed_rows).ok()
}

#[derive(Clone)]
struct TableScan {
    warehouse: Arc<Warehouse>,
    table: Arc<Table>,
    files: Option<Vec<Partition>>,
    schema: SchemaRef,
}

impl TableScan {
    fn of(node: &logical_expr::TableScan) -> Option<&Self> {
        let source = node.source.downcast_ref::<DefaultTableSource>()?;
        source.table_provider.downcast_ref()
    }

    /// The files of the partitions that the filters keep.
    fn list(&self, state: &dyn Session, filters: &[Expr]) -> DataFusionResult<Vec<DataFile>> {
        let on_keys = unnormalize_cols(filters.iter().filter(|filter| self.needs_only_partition_keys(filter)).cloned());
        let list = || {
            let folders = folders::matching(&self.warehouse, &self.table, self.files.clone(), state, &on_keys)?;
            splits::list(&self.warehouse, folders, self.files.is_some()).map_err(|error| unreadable(&self.table, error))
        };
        if self.files.is_some() { list() } else { listings::remembered(state, &self.table, &on_keys, list) }
    }

    fn needs_only_partition_keys(&self, filter: &Expr) -> bool {
        let is_key = |name: &str| self.table.partition_keys.iter().any(|key| key.name == name);
        filter.column_refs().iter().all(|column| is_key(&column.name))
    }
}

#[async_trait]
impl TableProvider for TableScan {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> DataFusionResult<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| {
            Ok(if filter.is_volatile() || filter.exists(|part| Ok(needs_another_query(part)))? {
                TableProviderFilterPushDown::Unsupported
            } else if self.needs_only_partition_keys(filter) {
                TableProviderFilterPushDown::Exact
            } else {
                TableProviderFilterPushDown::Inexact
            })
        };
        filters.iter().map(support).collect()
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
        let files = self.list(state, filters)?;
        let on_data = filters.iter().filter(|filter| !self.needs_only_partition_keys(filter)).cloned().collect();
        let pruner = row_groups::Pruner::new(&self.table, &self.schema, state, on_data)?;
        let source = TableFiles::new(Arc::clone(self.warehouse.storage()), Arc::clone(&self.table), pruner);
        // A glance at a table shows its first rows, as in Hive.
        let is_glance = limit.is_some_and(|rows| rows <= state.config().batch_size());
        let cores = if is_glance { 1 } else { state.config().target_partitions() };
        // DataFusion wants an object store, but the source reads through the warehouse's storage.
        let config = FileScanConfigBuilder::new(ObjectStoreUrl::local_filesystem(), Arc::new(source))
            .with_statistics(splits::estimate(&files, &self.schema))
            .with_file_groups(splits::spread(files, cores))
            .with_projection_indices(projection.cloned())?
            .with_limit(limit);
        Ok(DataSourceExec::from_data_source(config.build()))
    }
}

impl fmt::Debug for TableScan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TableScan({})", self.table.name)
    }
}

fn needs_another_query(expr: &Expr) -> bool {
    matches!(
        expr,
        Expr::ScalarSubquery(_)
            | Expr::InSubquery(_)
            | Expr::Exists(_)
            | Expr::SetComparison(_)
            | Expr::OuterReferenceColumn(..)
    )
}

fn unreadable(table: &Table, error: Error) -> DataFusionError {
    to_datafusion(error.context(format_args!("cannot read {}", table.name)))
}
