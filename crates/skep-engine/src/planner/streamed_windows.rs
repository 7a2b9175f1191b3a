//! Windows, a batch of whole partitions at a time.
//!
//! For a call that needs all of a partition, such as `sum(x) OVER (PARTITION BY k)`, DataFusion holds its whole input,
//! outside the memory budget. The input is sorted by partition, so here only the open one is held, and it is counted.
//! Other calls, such as `row_number()`, come here for speed, and go back to DataFusion if a partition is large.

use std::sync::Arc;
use std::{fmt, mem};

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::utils::take_function_args;
use datafusion::config::ConfigOptions;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::window::WindowExpr;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::execution_plan::{ChildrenPropertiesMode, ReplaceChildrenOptions};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, InputOrderMode, PlanProperties};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use skep_functions::{over_partitions, runs};
use skep_types::size_of_rows;

use super::PromisesExec;

/// Of a partition that need not be held at all.
const MOST_HELD_BYTES: usize = 4 << 20;

type Batches = BoxStream<'static, Result<RecordBatch>>;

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
pub(crate) struct StreamedWindowExec(Arc<dyn ExecutionPlan>);

impl StreamedWindowExec {
    pub(crate) fn replacing(node: Arc<dyn ExecutionPlan>) -> Transformed<Arc<dyn ExecutionPlan>> {
        let is_sorted = node.downcast_ref::<BoundedWindowAggExec>().is_some_and(|window| {
            window.input_order_mode == InputOrderMode::Sorted && !partition_by(window.window_expr()).is_empty()
        });
        match is_sorted || node.is::<WindowAggExec>() {
            true => Transformed::yes(Arc::new(Self(node))),
            false => Transformed::no(node),
        }
    }

    #[cfg(feature = "cluster")]
    pub(crate) fn window(&self) -> Arc<dyn ExecutionPlan> {
        Arc::clone(&self.0)
    }
}

pub(super) fn window_calls(node: &dyn ExecutionPlan) -> &[Arc<dyn WindowExpr>] {
    let bounded = node.downcast_ref().map(BoundedWindowAggExec::window_expr);
    bounded.or_else(|| node.downcast_ref().map(WindowAggExec::window_expr)).unwrap_or_default()
}

/// The calls of one operator have the same keys.
fn partition_by(calls: &[Arc<dyn WindowExpr>]) -> &[Arc<dyn PhysicalExpr>] {
    calls.first().map(|call| call.partition_by()).unwrap_or_default()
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
        let recompute = ReplaceChildrenOptions::new(ChildrenPropertiesMode::Recompute);
        Ok(Arc::new(Self(Arc::clone(&self.0).replace_children(children, recompute)?)))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let [input] = take_function_args(self.name(), self.children())?;
        let input = input.execute(partition, Arc::clone(&context))?;
        let counted = || MemoryConsumer::new("one partition of a window").register(context.memory_pool());
        let memory = self.0.is::<WindowAggExec>().then(counted);
        let open = OpenPartition { window: Arc::clone(&self.0), context, batches: Vec::new(), bytes: 0, memory };
        let pieces = stream::try_unfold(Some((open, input)), |state| async {
            let Some((mut open, mut input)) = state else { return Ok::<_, DataFusionError>(None) };
            if open.memory.is_none() && open.bytes > MOST_HELD_BYTES {
                return Ok(Some((open.hand_back(input)?, None)));
            }
            Ok(Some(match input.try_next().await? {
                Some(batch) => (open.take(&batch)?, Some((open, input))),
                None => (open.close()?, None),
            }))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), pieces.try_flatten())))
    }
}

struct OpenPartition {
    window: Arc<dyn ExecutionPlan>,
    context: Arc<TaskContext>,
    batches: Vec<RecordBatch>,
    bytes: usize,
    /// For calls that need the partition whole, however large it is.
    memory: Option<MemoryReservation>,
}

impl OpenPartition {
    fn keys(&self) -> &[Arc<dyn PhysicalExpr>] {
        partition_by(window_calls(&*self.window))
    }

    /// Gives the rows of the partitions that are surely whole.
    fn take(&mut self, batch: &RecordBatch) -> Result<Batches> {
        // A batch of one partition may go on from the batches before, and be continued by those after.
        let last = runs(self.keys(), batch)?.last().map_or(0, |rows| rows.start);
        let mut whole = stream::empty().boxed();
        if last > 0 || self.starts_partition(batch)? {
            self.batches.push(batch.slice(0, last));
            whole = self.close()?;
        }
        let rest = batch.slice(last, batch.num_rows() - last);
        // The rows are copied once, to be in one piece.
        let bytes = 2 * size_of_rows(&rest);
        self.memory.iter().try_for_each(|memory| memory.try_grow(bytes))?;
        self.bytes += bytes;
        self.batches.extend(Some(rest).filter(|rest| rest.num_rows() > 0));
        Ok(whole)
    }

    fn starts_partition(&self, batch: &RecordBatch) -> Result<bool> {
        let Some(before) = self.batches.last().filter(|_| batch.num_rows() > 0) else { return Ok(false) };
        let border = concat_batches(batch.schema_ref(), &[before.slice(before.num_rows() - 1, 1), batch.slice(0, 1)])?;
        Ok(runs(self.keys(), &border)?.len() > 1)
    }

    fn close(&mut self) -> Result<Batches> {
        let batches = mem::take(&mut self.batches);
        self.bytes = 0;
        self.memory.iter().for_each(|memory| _ = memory.free());
        let Some(first) = batches.first() else { return Ok(stream::empty().boxed()) };
        let rows = concat_batches(first.schema_ref(), &batches)?;
        drop(batches);
        let (partitions, mut columns) = (runs(self.keys(), &rows)?, rows.columns().to_vec());
        for call in window_calls(&*self.window) {
            columns.push(over_partitions(&**call, &rows, &partitions)?);
        }
        let whole = RecordBatch::try_new(self.window.schema(), columns)?;
        // Even pieces, since there are often just a few rows more than a batch.
        let count = whole.num_rows();
        let step = count.div_ceil(count.div_ceil(self.context.session_config().batch_size()));
        let pieces = (0..count).step_by(step).map(move |start| Ok(whole.slice(start, step.min(count - start))));
        Ok(stream::iter(pieces).boxed())
    }

    /// Leaves this partition and all after it to DataFusion's operator.
    fn hand_back(self, input: SendableRecordBatchStream) -> Result<Batches> {
        let schema = input.schema();
        let batches = Mutex::new(Some(stream::iter(self.batches).map(Ok).chain(input).boxed()));
        let rest: Arc<dyn PartitionStream> = Arc::new(Rest { schema: Arc::clone(&schema), batches });
        let rest = Arc::new(StreamingTableExec::try_new(schema, vec![rest], None, [], false, None)?);
        let [input] = take_function_args("a window", self.window.children())?;
        let rest = PromisesExec::over(rest, input.properties().eq_properties.clone());
        let keep = ReplaceChildrenOptions::new(ChildrenPropertiesMode::Keep);
        Ok(self.window.replace_children(vec![rest], keep)?.execute(0, self.context)?.boxed())
    }
}

/// The rest of a stream, as the input of a plan.
struct Rest {
    schema: SchemaRef,
    batches: Mutex<Option<Batches>>,
}

impl fmt::Debug for Rest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Rest")
    }
}

impl PartitionStream for Rest {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let batches = stream::iter(self.batches.lock().take()).flatten();
        Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.schema), batches))
    }
}
