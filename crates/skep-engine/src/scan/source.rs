//! A table's files as one DataFusion source, whatever mix of formats its partitions have.

use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::internal_err;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::config::ConfigOptions;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileOpenFuture, FileOpener, FileScanConfig, FileSource};
use datafusion::datasource::projection::{ProjectionOpener, SplitProjection};
use datafusion::datasource::table_schema::TableSchema;
use datafusion::error::Result as DataFusionResult;
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::{PhysicalExpr, conjunction_opt};
use datafusion::physical_expr_common::physical_expr::{is_volatile, snapshot_physical_expr};
use datafusion::physical_plan::filter_pushdown::{FilterPushdownPropagation, PushedDown};
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use datafusion::physical_plan::{DisplayFormatType, apply_expression_roots};
use futures::{FutureExt, StreamExt, future, stream};
use itertools::Itertools;
use object_store::ObjectStore;
use skep_formats::{RowGroups, Selection, Split};
use skep_types::arrow_schema;
use skep_warehouse::{Storage, Table};

use super::row_groups::Pruner;
use super::sieve::{Sieve, is_from_join};
use super::splits::DataFile;
use super::unreadable;

#[derive(Clone)]
pub(super) struct TableFiles {
    storage: Arc<dyn Storage>,
    pub(super) table: Arc<Table>,
    pub(super) pruner: Option<Pruner>,
    pub(super) schema: TableSchema,
    pub(super) projection: SplitProjection,
    /// Over the columns of the files. A row that fails one is dropped.
    pub(super) filters: Vec<Arc<dyn PhysicalExpr>>,
    batch_rows: Option<usize>,
    metrics: ExecutionPlanMetricsSet,
}

impl TableFiles {
    pub(super) fn new(storage: Arc<dyn Storage>, table: Arc<Table>, pruner: Option<Pruner>) -> Self {
        let keys = arrow_schema(&table.partition_keys).fields().clone();
        let schema = TableSchema::builder(arrow_schema(&table.layout.columns)).with_table_partition_cols(keys).build();
        let projection = SplitProjection::unprojected(&schema);
        Self {
            storage,
            table,
            pruner,
            schema,
            projection,
            filters: Vec::new(),
            batch_rows: None,
            metrics: ExecutionPlanMetricsSet::new(),
        }
    }

    fn can_apply(&self, filter: &Arc<dyn PhysicalExpr>) -> bool {
        let stored = self.schema.file_schema();
        // A join's filter bounds its keys, and these kinds have no order that agrees with its idea of equality.
        let is_ordered = |key: &Arc<dyn PhysicalExpr>| {
            key.data_type(stored).is_ok_and(|kind| !kind.is_floating() && !kind.is_nested() && !kind.is_null())
        };
        let columns = collect_columns(filter);
        !is_volatile(filter)
            && !columns.is_empty()
            && columns.iter().all(|column| column.index() < stored.fields().len())
            && (!is_from_join(filter) || filter.children().into_iter().all(is_ordered))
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
        // A join's keys must not change which rows a LIMIT below it takes.
        let applies = |filter: &&Arc<dyn PhysicalExpr>| config.limit.is_none() || !is_from_join(filter);
        let source = Self { filters: self.filters.iter().filter(applies).cloned().collect(), ..self.clone() };
        let tested = source.filters.iter().flat_map(collect_columns).map(|column| column.index());
        let read = self.projection.file_indices.iter().copied().chain(tested).unique().collect_vec();
        let wanted = read.iter().map(|&index| (index, self.table.layout.columns[index].clone()));
        let least_rows = batch_rows.min(config.limit.unwrap_or(usize::MAX));
        let is_filtered = !source.filters.is_empty();
        let mut selection = Selection::new(wanted.collect(), if is_filtered { batch_rows } else { least_rows });
        selection.keeps_dictionaries = is_filtered;
        let opener = Opener {
            source,
            selection,
            read: self.schema.file_schema().project(&read)?,
            output: Arc::new(self.schema.file_schema().project(&self.projection.file_indices)?),
            least_rows: least_rows.min(batch_rows / 2),
            join_pruner: OnceLock::new(),
        };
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

    fn try_pushdown_filters(
        &self,
        filters: Vec<Arc<dyn PhysicalExpr>>,
        _config: &ConfigOptions,
    ) -> DataFusionResult<FilterPushdownPropagation<Arc<dyn FileSource>>> {
        let mut source = self.clone();
        let answers = filters.into_iter().map(|filter| {
            let is_taken = self.can_apply(&filter);
            // The join applies its own again, so the scan is free to skip it.
            let is_exact = is_taken && !is_from_join(&filter);
            source.filters.extend(is_taken.then_some(filter));
            if is_exact { PushedDown::Yes } else { PushedDown::No }
        });
        let answers = FilterPushdownPropagation::with_parent_pushdown_result(answers.collect());
        Ok(answers.with_updated_node(Arc::new(source) as _))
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
        write!(f, ", table={}", self.table.name)?;
        self.filters.iter().try_for_each(|filter| write!(f, ", filter={filter}"))
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> DataFusionResult<TreeNodeRecursion>,
    ) -> DataFusionResult<TreeNodeRecursion> {
        match apply_expression_roots(self.projection.source.iter(), visit)? {
            TreeNodeRecursion::Stop => Ok(TreeNodeRecursion::Stop),
            _ => apply_expression_roots(self.filters.iter(), visit),
        }
    }
}

struct Opener {
    source: TableFiles,
    selection: Selection,
    /// The columns of the selection, which starts with those of the output.
    read: Schema,
    output: SchemaRef,
    /// What is left of filtered batches is gathered until it has so many rows.
    least_rows: usize,
    join_pruner: OnceLock<Option<Pruner>>,
}

impl Opener {
    /// By the least and the greatest keys of the joins above.
    fn join_pruner(&self) -> Option<&Pruner> {
        let make = || {
            let of_joins = self.source.filters.iter().filter(|filter| is_from_join(filter));
            let filter = snapshot_physical_expr(conjunction_opt(of_joins.cloned())?).ok()?;
            Pruner::of_compiled(&self.source.table, self.source.schema.file_schema(), filter)
        };
        self.join_pruner.get_or_init(make).as_ref()
    }
}

impl FileOpener for Opener {
    /// Reads on the thread that polls: parsing outweighs waiting, and each batch is used while still in the cache.
    fn open(&self, part: PartitionedFile) -> DataFusionResult<FileOpenFuture> {
        let file = DataFile::of(&part)?;
        let TableFiles { storage, table, pruner, .. } = &self.source;
        let content = file.open(&**storage).map_err(|error| unreadable(table, error))?;
        let (name, (start, end)) = (file.location.name().to_owned(), part.range());
        let split = Split { name, content: Box::new(content), bytes: file.bytes, range: start..end };

        let (table, location) = (Arc::clone(table), file.location.clone());
        let failed = move |error: skep_error::Error| unreadable(&table, error.context(&location));
        let prune = |groups: &dyn RowGroups| {
            let verdicts = pruner.iter().chain(self.join_pruner()).filter_map(|pruner| pruner.keep(groups));
            verdicts.reduce(|first, second| first.into_iter().zip(second).map(|(one, other)| one && other).collect())
        };
        let batches = file.folder.format.read(split, &file.folder.layout.columns, &self.selection, &prune);
        let batches = batches.map_err(&failed)?.map(move |batch| batch.map_err(&failed));
        if self.source.filters.is_empty() {
            return Ok(future::ok(stream::iter(batches).boxed()).boxed());
        }
        let sieve = Sieve::new(&self.source.filters, &self.read, Arc::clone(&self.output))?;
        Ok(future::ok(sieve.sift_all(batches, self.least_rows).boxed()).boxed())
    }
}
