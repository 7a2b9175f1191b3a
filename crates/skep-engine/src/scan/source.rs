//! A table's files as one DataFusion source, whatever mix of formats its partitions have.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{internal_datafusion_err, internal_err};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileOpenFuture, FileOpener, FileScanConfig, FileSource};
use datafusion::datasource::projection::{ProjectionOpener, SplitProjection};
use datafusion::datasource::table_schema::TableSchema;
use datafusion::error::Result as DataFusionResult;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use datafusion::physical_plan::{DisplayFormatType, apply_expression_roots};
use futures::{FutureExt, StreamExt, future, stream};
use object_store::ObjectStore;
use skep_formats::{RowGroups, Selection, Split};
use skep_types::arrow_schema;
use skep_warehouse::{Storage, Table};

use super::row_groups::Pruner;
use super::splits::DataFile;
use super::unreadable;

#[derive(Clone)]
pub(super) struct TableFiles {
    storage: Arc<dyn Storage>,
    table: Arc<Table>,
    pruner: Option<Pruner>,
    schema: TableSchema,
    projection: SplitProjection,
    batch_rows: Option<usize>,
    metrics: ExecutionPlanMetricsSet,
}

impl TableFiles {
    pub(super) fn new(storage: Arc<dyn Storage>, table: Arc<Table>, pruner: Option<Pruner>) -> Self {
        let keys = arrow_schema(&table.partition_keys).fields().clone();
        let schema = TableSchema::builder(arrow_schema(&table.layout.columns)).with_table_partition_cols(keys).build();
        let projection = SplitProjection::unprojected(&schema);
        Self { storage, table, pruner, schema, projection, batch_rows: None, metrics: ExecutionPlanMetricsSet::new() }
    }
}

impl FileSource for TableFiles {
    fn create_file_opener(
        &self,
        _store: Arc<dyn ObjectStore>,
        config: &FileScanConfig,
        _partition: usize,
    ) -> DataFusionResult<Arc<dyn FileOpener>> {
        let Some(batch_rows) = self.batch_rows else { return internal_err!("a scan has no batch size") };
        let wanted =
            self.projection.file_indices.iter().map(|&index| (index, self.table.layout.columns[index].clone()));
        let batch_rows = batch_rows.min(config.limit.unwrap_or(usize::MAX));
        let opener = Opener { source: self.clone(), selection: Selection::new(wanted.collect(), batch_rows) };
        ProjectionOpener::try_new(self.projection.clone(), Arc::new(opener), self.schema.file_schema())
    }

    fn table_schema(&self) -> &TableSchema {
        &self.schema
    }

    fn with_batch_size(&self, batch_size: usize) -> Arc<dyn FileSource> {
        Arc::new(Self { batch_rows: Some(batch_size), ..self.clone() })
    }

    fn projection(&self) -> Option<&ProjectionExprs> {
        Some(&self.projection.source)
    }

    fn try_pushdown_projection(&self, projection: &ProjectionExprs) -> DataFusionResult<Option<Arc<dyn FileSource>>> {
        let merged = self.projection.source.try_merge(projection)?;
        let projection = SplitProjection::new(self.schema.file_schema(), &merged);
        Ok(Some(Arc::new(Self { projection, ..self.clone() })))
    }

    /// The files are spread already, by one who knows which of them can be split.
    fn supports_repartitioning(&self) -> bool {
        false
    }

    fn metrics(&self) -> &ExecutionPlanMetricsSet {
        &self.metrics
    }

    fn file_type(&self) -> &str {
        "hive"
    }

    fn fmt_extra(&self, _style: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, ", table={}", self.table.name)
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> DataFusionResult<TreeNodeRecursion>,
    ) -> DataFusionResult<TreeNodeRecursion> {
        apply_expression_roots(self.projection.source.iter(), visit)
    }
}

struct Opener {
    source: TableFiles,
    selection: Selection,
}

impl FileOpener for Opener {
    /// Reads on the thread that polls: parsing outweighs waiting, and each batch is used while still in the cache.
    fn open(&self, part: PartitionedFile) -> DataFusionResult<FileOpenFuture> {
        let file = part.extension::<DataFile>().ok_or_else(|| internal_datafusion_err!("a file has no location"))?;
        let TableFiles { storage, table, pruner, .. } = &self.source;
        let content = storage.open(&file.location).map_err(|error| unreadable(table, error))?;
        let (name, (start, end)) = (file.location.name().to_owned(), part.range());
        let split = Split { name, content: Box::new(content), bytes: file.bytes, range: start..end };

        let (table, location) = (Arc::clone(table), file.location.clone());
        let failed = move |error: skep_error::Error| unreadable(&table, error.context(&location));
        let prune = |groups: &dyn RowGroups| pruner.as_ref()?.keep(groups);
        let batches = file.folder.format.read(split, &file.folder.layout.columns, &self.selection, &prune);
        let batches = batches.map_err(&failed)?.map(move |batch| batch.map_err(&failed));
        Ok(future::ok(stream::iter(batches).boxed()).boxed())
    }
}
