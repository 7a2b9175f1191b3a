//! An operator that does blocking work on an executor, on each of its input's streams.

use std::sync::Arc;
use std::{fmt, iter};

use arrow::array::RecordBatch;
use datafusion::common::Statistics;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::utils::take_function_args;
use datafusion::error::Result as DataFusionResult;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties, StatisticsArgs,
};
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Kind, Result};
use tokio::sync::mpsc;

use super::errand::Ticket;
use super::parcels::{Packing, Unpacking};
use super::{Submitter, Worker, json_rows};
use crate::Progress;
use crate::error::to_datafusion;
use crate::write::Part;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Task {
    pub(crate) submitter: Submitter,
    pub(crate) work: Work,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Work {
    Write(Box<Part>),
    Pack(Packing),
    Unpack(Unpacking),
    Errand(Ticket),
}

impl Task {
    fn run(
        &self,
        worker: &Worker,
        progress: Arc<Progress>,
        input: &mut dyn Iterator<Item = Result<RecordBatch>>,
        output: &dyn Fn(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let session = || {
            let mut session = worker.session(&self.submitter);
            session.report_to(progress);
            session
        };
        match &self.work {
            Work::Write(part) => output(part.stage(&session(), input)?),
            Work::Pack(packing) => output(packing.run(&worker.warehouse(&self.submitter), input)?),
            Work::Unpack(_) => Unpacking::run(&**worker.warehouse(&self.submitter).storage(), input, output),
            Work::Errand(ticket) => output(ticket.redeem(&session())?),
        }
    }
}

pub(crate) struct TaskExec {
    pub(super) task: Task,
    input: Arc<dyn ExecutionPlan>,
    properties: Arc<PlanProperties>,
}

impl TaskExec {
    pub(crate) fn over(input: Arc<dyn ExecutionPlan>, task: Task) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
        let schema = match &task.work {
            Work::Write(_) | Work::Pack(_) | Work::Errand(_) => json_rows::schema(),
            Work::Unpack(unpacking) => unpacking.layout.schema()?,
        };
        let streams = Partitioning::UnknownPartitioning(input.output_partitioning().partition_count());
        let nothing = EquivalenceProperties::new(schema);
        let properties = PlanProperties::new(nothing, streams, input.pipeline_behavior(), input.boundedness());
        Ok(Arc::new(Self { task, input, properties: Arc::new(properties) }))
    }
}

impl fmt::Debug for TaskExec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl DisplayAs for TaskExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for TaskExec {
    fn name(&self) -> &str {
        match self.task.work {
            Work::Write(_) => "WriteExec",
            Work::Pack(_) => "PackExec",
            Work::Unpack(_) => "UnpackExec",
            Work::Errand(_) => "ErrandExec",
        }
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> DataFusionResult<TreeNodeRecursion>,
    ) -> DataFusionResult<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
        let [input] = take_function_args(self.name(), children)?;
        Self::over(input, self.task.clone())
    }

    /// The work stops at its next batch once the stream is dropped.
    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> DataFusionResult<SendableRecordBatchStream> {
        let (worker, task) = (Worker::of(&context).map_err(to_datafusion)?, self.task.clone());
        let progress = context.session_config().get_extension().unwrap_or_default();
        let mut rows = self.input.execute(partition, context)?;
        let mut stream = RecordBatchReceiverStream::builder(self.schema(), 1);
        let (results, failures) = (stream.tx(), stream.tx());
        // The end is sent too, so that a failed input cannot pass for a whole one.
        let (feed, mut fed) = mpsc::channel(1);
        stream.spawn(async move {
            loop {
                let is_over = match rows.next().await.transpose() {
                    Ok(Some(batch)) => feed.send(Some(batch)).await.is_err(),
                    Ok(None) => {
                        _ = feed.send(None).await;
                        true
                    }
                    Err(error) => {
                        _ = failures.send(Err(error)).await;
                        true
                    }
                };
                if is_over {
                    return Ok(());
                }
            }
        });
        stream.spawn_blocking(move || {
            let stopped = || Error::new(Kind::Interrupted, "the task was stopped");
            let mut input = iter::from_fn(|| fed.blocking_recv().ok_or_else(stopped).transpose());
            let output = |batch| results.blocking_send(Ok(batch)).map_err(|_| stopped());
            if let Err(error) = task.run(&worker, progress, &mut input, &output) {
                _ = results.blocking_send(Err(to_datafusion(error)));
            }
            Ok(())
        });
        Ok(stream.build())
    }

    fn statistics_from_inputs(&self, _: &[Arc<Statistics>], _: &StatisticsArgs) -> DataFusionResult<Arc<Statistics>> {
        let unknown = Statistics::new_unknown(&self.schema());
        Ok(Arc::new(if let Work::Unpack(unpacking) = &self.task.work {
            unpacking.statistics(unknown)
        } else {
            unknown
        }))
    }
}
