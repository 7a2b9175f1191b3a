//! Windows that need all of a partition, such as `sum(x) OVER (PARTITION BY k)`.
//!
//! DataFusion holds its whole input for them, outside the memory budget. The input is sorted by partition, so here only
//! the open one is held, and it is counted.

use std::ops::Range;
use std::sync::Arc;
use std::{fmt, mem};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::{concat, concat_batches};
use arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::utils::{evaluate_partition_ranges, take_function_args};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::window::WindowExpr;
use datafusion::physical_expr::{PhysicalExpr, PhysicalSortExpr};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::WindowAggExec;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use skep_types::size_of_rows;

#[derive(Debug)]
pub(super) struct StreamedWindows;

impl PhysicalOptimizerRule for StreamedWindows {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, _: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        plan.transform_up(|node| Ok(StreamedWindowExec::replacing(node))).data()
    }

    fn name(&self) -> &str {
        "streamed_windows"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

#[derive(Debug)]
pub(crate) struct StreamedWindowExec(Arc<WindowAggExec>);

impl StreamedWindowExec {
    pub(crate) fn replacing(node: Arc<dyn ExecutionPlan>) -> Transformed<Arc<dyn ExecutionPlan>> {
        match node.downcast_ref::<WindowAggExec>() {
            Some(window) => Transformed::yes(Arc::new(Self(Arc::new(window.clone())))),
            None => Transformed::no(node),
        }
    }

    #[cfg(feature = "cluster")]
    pub(crate) fn window(&self) -> Arc<dyn ExecutionPlan> {
        Arc::clone(&self.0) as _
    }
}

impl DisplayAs for StreamedWindowExec {
    fn fmt_as(&self, style: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt_as(style, f)
    }
}

impl ExecutionPlan for StreamedWindowExec {
    fn name(&self) -> &str {
        Self::static_name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.0.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.0.children()
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.0.apply_expressions(visit)
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        let [input] = take_function_args(self.name(), children)?;
        let is_spread = !self.0.partition_keys().is_empty();
        Ok(Arc::new(Self(Arc::new(WindowAggExec::try_new(self.0.window_expr().to_vec(), input, is_spread)?))))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let mut open = OpenPartition {
            calls: self.0.window_expr().to_vec(),
            keys: self.0.partition_by_sort_keys()?,
            output: self.schema(),
            batches: Vec::new(),
            memory: MemoryConsumer::new("one partition of a window").register(context.memory_pool()),
        };
        let batch_rows = context.session_config().batch_size();
        let input = self.0.input().execute(partition, context)?.map_ok(Some).chain(stream::iter([Ok(None)]));
        let output = input.map(move |batch| open.take(batch?));
        let pieces = output.map_ok(move |whole| {
            let piece = move |whole: RecordBatch| {
                let rows = whole.num_rows();
                (0..rows).step_by(batch_rows).map(move |start| Ok(whole.slice(start, batch_rows.min(rows - start))))
            };
            stream::iter(whole.into_iter().flat_map(piece))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), pieces.try_flatten())))
    }
}

struct OpenPartition {
    calls: Vec<Arc<dyn WindowExpr>>,
    keys: Vec<PhysicalSortExpr>,
    output: SchemaRef,
    batches: Vec<RecordBatch>,
    memory: MemoryReservation,
}

impl OpenPartition {
    /// Takes the next batch, or the end, and gives the rows of the partitions that are surely whole.
    fn take(&mut self, batch: Option<RecordBatch>) -> Result<Option<RecordBatch>> {
        let Some(batch) = batch else { return self.close() };
        // A batch of one partition may go on from the batches before, and be continued by those after.
        let last = self.partitions(&batch)?.last().map_or(0, |rows| rows.start);
        let mut whole = None;
        if last > 0 || self.starts_partition(&batch)? {
            self.batches.push(batch.slice(0, last));
            whole = self.close()?;
        }
        let rest = batch.slice(last, batch.num_rows() - last);
        // The rows are copied once, to be in one piece.
        self.memory.try_grow(2 * size_of_rows(&rest))?;
        self.batches.extend(Some(rest).filter(|rest| rest.num_rows() > 0));
        Ok(whole)
    }

    fn starts_partition(&self, batch: &RecordBatch) -> Result<bool> {
        let Some(before) = self.batches.last().filter(|_| batch.num_rows() > 0) else { return Ok(false) };
        let border = concat_batches(batch.schema_ref(), &[before.slice(before.num_rows() - 1, 1), batch.slice(0, 1)])?;
        Ok(self.partitions(&border)?.len() > 1)
    }

    fn partitions(&self, batch: &RecordBatch) -> Result<Vec<Range<usize>>> {
        let keys: Vec<_> = self.keys.iter().map(|key| key.evaluate_to_sort_column(batch)).try_collect()?;
        evaluate_partition_ranges(batch.num_rows(), &keys)
    }

    fn close(&mut self) -> Result<Option<RecordBatch>> {
        let batches = mem::take(&mut self.batches);
        self.memory.free();
        let Some(first) = batches.first() else { return Ok(None) };
        let rows = concat_batches(first.schema_ref(), &batches)?;
        drop(batches);
        let (partitions, mut columns) = (self.partitions(&rows)?, rows.columns().to_vec());
        for call in &self.calls {
            let results = partitions.iter().map(|range| call.evaluate(&rows.slice(range.start, range.len())));
            let results: Vec<ArrayRef> = results.try_collect()?;
            columns.push(concat(&results.iter().map(AsRef::as_ref).collect_vec())?);
        }
        Ok(Some(RecordBatch::try_new(Arc::clone(&self.output), columns)?))
    }
}
