//! Keeps `row_sequence()` and `rand(seed)` from repeating themselves on a cluster, where each task would start afresh.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::physical_expr::{Distribution, PhysicalExpr, ScalarFunctionExpr};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::output_requirements::OutputRequirementExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};

use super::concatenate::ConcatenateExec;

#[derive(Debug)]
pub(super) struct OneCounter;

impl PhysicalOptimizerRule for OneCounter {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, _: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        plan.transform_up(|node| match counts_rows(&*node)? {
            true => node.map_children(|input| Ok(Transformed::yes(one_stream(input)))),
            false => Ok(Transformed::no(node)),
        })
        .data()
    }

    fn name(&self) -> &str {
        "one_counter"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn counts_rows(node: &dyn ExecutionPlan) -> Result<bool> {
    let is_counter = |expr: &Arc<dyn PhysicalExpr>| {
        let call = expr.downcast_ref::<ScalarFunctionExpr>().map(|call| (call.name(), call.args().len()));
        Ok(matches!(call, Some(("row_sequence", _) | ("rand", 1))))
    };
    let search = node.apply_expressions(&mut |expr| {
        Ok(if expr.exists(is_counter)? { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    });
    Ok(search? == TreeNodeRecursion::Stop)
}

/// The optimizer would push a projection below any of its own ways to merge streams.
fn one_stream(input: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
    let order = input.output_ordering().filter(|_| input.output_partitioning().partition_count() == 1).cloned();
    let demand = OutputRequirementExec::new(input, order.map(Into::into), Distribution::SinglePartition, None);
    ConcatenateExec::over(Arc::new(demand))
}
