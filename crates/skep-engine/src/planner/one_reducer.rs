//! Plans a small query as Hive runs it with one reducer.
//!
//! SQL promises no order without ORDER BY, but people compare what the two programs print, and cut it with LIMIT. So
//! where one thread is enough, groups come out in the order of their keys, and windows in that of their partitions.
//! The branches of a union come one after another, so that two runs print the same.

use std::sync::Arc;

use arrow::compute::SortOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{Distribution, LexOrdering, PhysicalExpr, PhysicalSortExpr};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::output_requirements::OutputRequirementExec;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::statistics::StatisticsContext;
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, StatisticsArgs};
use itertools::Itertools;

use super::concatenate::ConcatenateExec;
use super::streamed_windows::window_calls;

/// Sorting this many rows takes a few milliseconds.
const MOST_ROWS: usize = 50_000;

/// Runs all the other rules, since it changes the options that they see.
#[derive(Debug)]
pub(super) struct OneReducer(pub Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>>);

impl PhysicalOptimizerRule for OneReducer {
    fn optimize(&self, mut plan: Arc<dyn ExecutionPlan>, config: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        let mut config = config.clone();
        // Joins are sorted only for a plan that has run out of memory, however little it reads.
        if config.optimizer.prefer_hash_join && rows_read(&plan).is_some_and(|rows| rows <= MOST_ROWS) {
            config.execution.target_partitions = 1;
            config.optimizer.enable_distinct_aggregation_soft_limit = false;
            plan = plan.transform_up(in_steady_order).data()?;
        }
        self.0.iter().try_fold(plan, |plan, rule| rule.optimize(plan, &config))
    }

    fn name(&self) -> &str {
        "one_reducer"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// An estimate, if every source has one and is a single stream.
fn rows_read(plan: &Arc<dyn ExecutionPlan>) -> Option<usize> {
    let (mut pending, mut rows) = (vec![plan], 0_usize);
    while let Some(node) = pending.pop() {
        let inputs = node.children();
        if inputs.is_empty() {
            if node.output_partitioning().partition_count() > 1 {
                return None;
            }
            let statistics = StatisticsContext::new().compute(&**node, &StatisticsArgs::new()).ok()?;
            rows = rows.saturating_add(*statistics.num_rows.get_value()?);
        }
        pending.extend(inputs);
    }
    Some(rows)
}

fn in_steady_order(node: Arc<dyn ExecutionPlan>) -> Result<Transformed<Arc<dyn ExecutionPlan>>> {
    if node.is::<UnionExec>() {
        return Ok(Transformed::yes(ConcatenateExec::over(node)));
    }
    if let Some(aggregate) = node.downcast_ref::<AggregateExec>().filter(|it| *it.mode() != AggregateMode::Partial) {
        let keys = group_keys(aggregate).into_iter().map(ascending).collect();
        return Ok(sorted(node, keys));
    }
    let Some(call) = window_calls(&*node).first().cloned() else { return Ok(Transformed::no(node)) };
    let partition = call.partition_by().iter().cloned().map(ascending);
    let keys: Vec<_> = partition.chain(call.order_by().iter().cloned()).collect();
    node.map_children(|input| Ok(sorted(input, keys.clone())))
}

/// Keys that are all plain columns count in the order in which the source has them.
fn group_keys(last: &AggregateExec) -> Vec<Arc<dyn PhysicalExpr>> {
    let partial = last.input().downcast_ref::<AggregateExec>().filter(|it| *it.mode() == AggregateMode::Partial);
    let sources = partial.unwrap_or(last).group_expr().expr().iter();
    let places: Option<Vec<_>> = sources.map(|(key, _)| key.downcast_ref().map(Column::index)).collect();
    let keys = last.output_group_expr().into_iter().enumerate();
    keys.sorted_by_key(|(index, _)| places.as_ref().and_then(|places| places.get(*index))).map(|(_, key)| key).collect()
}

fn ascending(key: Arc<dyn PhysicalExpr>) -> PhysicalSortExpr {
    PhysicalSortExpr::new(key, SortOptions { descending: false, nulls_first: true })
}

/// Asks for an order. The other rules add the sort, unless the rows are in that order already.
fn sorted(input: Arc<dyn ExecutionPlan>, mut keys: Vec<PhysicalSortExpr>) -> Transformed<Arc<dyn ExecutionPlan>> {
    keys.retain(|key| key.expr.data_type(&input.schema()).is_ok_and(|data_type| !data_type.is_null()));
    let Some(order) = LexOrdering::new(keys) else { return Transformed::no(input) };
    let demand = OutputRequirementExec::new(input, Some(order.into()), Distribution::SinglePartition, None);
    Transformed::yes(Arc::new(demand))
}
