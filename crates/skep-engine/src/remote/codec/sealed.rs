//! Operators that the scheduler carries unread, and that a task opens when it runs.

use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{Distribution, EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::filter_pushdown::FilterPushdown;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties};
use datafusion_proto::protobuf;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::{Node, Plan, Proto, damaged, read};
use crate::executor::with_checks;
use crate::remote::{Submitter, Worker};
use crate::scan::ShippedScan;
use crate::{Progress, to_datafusion};

/// Who sent a plan.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Origin {
    pub submitter: Submitter,
    pub is_confined: bool,
}

/// A node, which comes after its inputs. The number says how many it has.
#[derive(Serialize, Deserialize)]
pub(super) enum Step {
    /// The next input of the sealed node.
    Input,
    Scan(Box<ShippedScan>),
    Ours(Box<Node>, usize),
    Stock(Proto, usize),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sealed {
    steps: Box<RawValue>,
    schema: Proto,
    /// For each input, whether every task reads all of it. The others are sliced alike.
    are_whole: Vec<bool>,
    origin: Origin,
}

impl Sealed {
    pub(super) fn over(self, inputs: &[Plan]) -> Result<Plan> {
        let schema = Schema::try_from(&self.schema.message::<protobuf::Schema>()?)?;
        Ok(SealedExec::over(Arc::new(self), Arc::new(schema), inputs.to_vec()))
    }
}

pub(super) struct SealedExec {
    pub(super) sealed: Arc<Sealed>,
    inputs: Vec<Plan>,
    properties: Arc<PlanProperties>,
    /// The partitions of a task share it, and so the tables of its joins.
    opened: OnceLock<Result<Plan, Arc<DataFusionError>>>,
}

impl SealedExec {
    pub(super) fn of(steps: &[Step], schema: SchemaRef, inputs: Vec<(Plan, bool)>, origin: &Origin) -> Result<Plan> {
        let (inputs, are_whole) = inputs.into_iter().unzip();
        let sealed = Sealed {
            steps: to_raw_value(steps).map_err(|error| DataFusionError::External(error.into()))?,
            schema: Proto::of(&protobuf::Schema::try_from(&*schema)?),
            are_whole,
            origin: origin.clone(),
        };
        Ok(Self::over(Arc::new(sealed), schema, inputs))
    }

    fn over(sealed: Arc<Sealed>, schema: SchemaRef, inputs: Vec<Plan>) -> Plan {
        let sliced = inputs.iter().zip(&sealed.are_whole).find(|(_, is_whole)| !**is_whole);
        let partitions = sliced.map_or(1, |(input, _)| input.output_partitioning().partition_count());
        let properties = PlanProperties::new(
            EquivalenceProperties::new(schema),
            Partitioning::UnknownPartitioning(partitions),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Arc::new(Self { sealed, inputs, properties: Arc::new(properties), opened: OnceLock::new() })
    }

    /// Only here do joins get to filter the scans below them, since the two must share memory.
    fn ready(&self, context: &TaskContext) -> Result<Plan> {
        let plan = FilterPushdown::new_post_optimization()
            .optimize(self.open(context)?, context.session_config().options())?;
        let plan = plan.transform_up(without_routed_filter).data()?;
        let progress = context.session_config().get_extension::<Progress>().unwrap_or_default();
        with_checks(plan, self.sealed.origin.is_confined, &progress)
    }

    fn open(&self, context: &TaskContext) -> Result<Plan> {
        // A branch of a union that other tasks compute.
        if self.properties.partitioning.partition_count() == 0 {
            return Ok(MemorySourceConfig::try_new_exec(&[], self.schema(), None)?);
        }
        let (mut inputs, mut stack) = (self.inputs.iter(), Vec::new());
        for step in read::<Vec<Step>>(self.sealed.steps.get().as_bytes())? {
            let mut last = |count: usize| -> Result<Vec<Plan>> {
                Ok(stack.split_off(stack.len().checked_sub(count).ok_or_else(|| damaged("a node lacks an input"))?))
            };
            let node = match step {
                Step::Input => opened(inputs.next().ok_or_else(|| damaged("a stage lacks an input"))?, context)?,
                Step::Scan(scan) => {
                    let worker = Worker::of(context).map_err(to_datafusion)?;
                    scan.over(&last(1)?, worker.warehouse(&self.sealed.origin.submitter).storage(), context)?
                }
                Step::Ours(node, count) => node.over(&last(count)?, context)?,
                Step::Stock(node, count) => node.node(last(count)?, context)?,
            };
            stack.push(node);
        }
        stack.pop().ok_or_else(|| damaged("a stage is empty"))
    }
}

/// The filter of a shuffled join finds a row's partition by its hash, but a task has only some of the partitions.
fn without_routed_filter(node: Plan) -> Result<Transformed<Plan>> {
    match node.downcast_ref::<HashJoinExec>().filter(|join| *join.partition_mode() == PartitionMode::Partitioned) {
        Some(join) => join.builder().reset_state().build_exec().map(Transformed::yes),
        None => Ok(Transformed::no(node)),
    }
}

fn opened(input: &Plan, context: &TaskContext) -> Result<Plan> {
    // It only marked the end of a stage.
    if let Some(mark) = input.downcast_ref::<CoalescePartitionsExec>() {
        return opened(mark.input(), context);
    }
    let open = |node: Plan| match node.downcast_ref::<SealedExec>() {
        Some(branch) => Ok(Transformed::new(branch.open(context)?, true, TreeNodeRecursion::Jump)),
        None => Ok(Transformed::no(node)),
    };
    Arc::clone(input).transform_down(open).data()
}

/// What is sealed stays out of logs and status pages.
impl fmt::Debug for SealedExec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple(self.name()).field(&self.inputs).finish()
    }
}

impl DisplayAs for SealedExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for SealedExec {
    fn name(&self) -> &str {
        Self::static_name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        self.inputs.iter().collect()
    }

    fn required_input_distribution(&self) -> Vec<Distribution> {
        let of =
            |&is_whole| if is_whole { Distribution::SinglePartition } else { Distribution::UnspecifiedDistribution };
        self.sealed.are_whole.iter().map(of).collect()
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false; self.inputs.len()]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Plan>) -> Result<Plan> {
        Ok(Self::over(Arc::clone(&self.sealed), self.schema(), inputs))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let plan = self.opened.get_or_init(|| self.ready(&context).map_err(Arc::new));
        plan.as_ref().map_err(DataFusionError::from)?.execute(partition, context)
    }
}
