//! Reading tables: from a table and its filters to a plan over the files that matter.

mod ahead;
mod by_file;
mod folders;
mod key_filters;
mod listings;
mod narrowed;
mod occupied;
mod provider;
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
use datafusion::catalog::Session;
use datafusion::datasource::physical_plan::FileScanConfigBuilder;
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::{DataFusionError, Result as DataFusionResult};
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::expr_rewriter::unnormalize_cols;
use datafusion::physical_plan::ExecutionPlan;
use skep_error::{Error, Result};
use skep_formats::Split;
use skep_types::arrow_schema;
use skep_warehouse::{Entry, Partition, Storage, Table, Warehouse};

pub use self::by_file::Portion;
pub(crate) use self::by_file::{FILE_NAME, by_file};
pub(crate) use self::listings::Listings;
pub(crate) use self::narrowed::NarrowByPartitionKeys;
pub(crate) use self::occupied::OneRowForEachPartition;
use self::provider::{Approach, Provider};
pub(crate) use self::sample::{Sample, sample, stored_bytes};
#[cfg(feature = "cluster")]
pub(crate) use self::shipped::{ShippedScan, in_memory};
use self::source::TableFiles;
use self::splits::DataFile;
pub(crate) use self::splits::files_of;
use crate::Relation;
use crate::error::to_datafusion;

/// The table's columns, then its partition keys. Files are listed when a plan is made, under the caller's read gate.
///
/// A table that the catalog does not know comes with its `files`, each as a partition of its own.
pub(crate) fn relation(
    name: &str,
    warehouse: &Arc<Warehouse>,
    table: Table,
    files: Option<Vec<Partition>>,
) -> Result<Relation> {
    table.format().map_err(|error| error.context(format_args!("cannot read {}", table.name)))?;
    let (columns, scan) = (table.all_columns(), TableScan::new(Arc::clone(warehouse), table, files));
    Relation::scan(name, Arc::new(Provider { scan, approach: Approach::Plain }), &columns)
}

pub(crate) fn whole_file(storage: &dyn Storage, Entry { location, bytes, .. }: &Entry) -> Result<Split> {
    let content = Box::new(storage.open(location)?);
    Ok(Split { name: location.name().to_owned(), content, bytes: *bytes, range: 0..*bytes })
}

#[derive(Clone)]
struct TableScan {
    warehouse: Arc<Warehouse>,
    table: Arc<Table>,
    files: Option<Vec<Partition>>,
    schema: SchemaRef,
}

impl TableScan {
    fn new(warehouse: Arc<Warehouse>, table: Table, files: Option<Vec<Partition>>) -> Self {
        Self { schema: arrow_schema(&table.all_columns()), warehouse, table: Arc::new(table), files }
    }

    fn plan(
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

    /// The files of the partitions that the filters keep.
    fn list(&self, state: &dyn Session, filters: &[Expr]) -> DataFusionResult<Vec<DataFile>> {
        let on_keys = self.on_keys(filters);
        let list = || {
            let folders = folders::matching(&self.warehouse, &self.table, self.files.clone(), state, &on_keys)?;
            splits::list(&self.warehouse, folders, self.files.is_some()).map_err(|error| unreadable(&self.table, error))
        };
        if self.files.is_some() { list() } else { listings::remembered(state, &self.table, &on_keys, list) }
    }

    fn on_keys(&self, filters: &[Expr]) -> Vec<Expr> {
        unnormalize_cols(filters.iter().filter(|filter| self.needs_only_partition_keys(filter)).cloned())
    }

    fn needs_only_partition_keys(&self, filter: &Expr) -> bool {
        let is_key = |name: &str| self.table.partition_keys.iter().any(|key| key.name == name);
        filter.column_refs().iter().all(|column| is_key(&column.name))
    }
}

impl fmt::Debug for TableScan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TableScan({})", self.table.name)
    }
}

fn unreadable(table: &Table, error: Error) -> DataFusionError {
    to_datafusion(error.context(format_args!("cannot read {}", table.name)))
}
