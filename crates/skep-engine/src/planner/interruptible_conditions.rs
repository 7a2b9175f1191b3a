//! Lets Ctrl-C stop a join that finds no matches.
//!
//! Such a join gives no rows, so nothing above it can pause it. Only its condition is run all along.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec, NestedLoopJoinExecBuilder};

use super::checked;
use crate::Progress;

pub(crate) fn interruptible_conditions(
    plan: Arc<dyn ExecutionPlan>,
    progress: &Arc<Progress>,
) -> Result<Arc<dyn ExecutionPlan>> {
    let watched = |filter: &JoinFilter| {
        let progress = Arc::clone(progress);
        let condition = checked(filter.expression(), move |_| progress.check());
        JoinFilter::new(condition, filter.column_indices().to_vec(), Arc::clone(filter.schema()))
    };
    plan.transform_up(|node| {
        if let Some(join) = node.downcast_ref::<NestedLoopJoinExec>()
            && let Some(filter) = join.filter()
        {
            let join = NestedLoopJoinExecBuilder::from(join).with_filter(Some(watched(filter))).build()?;
            Ok(Transformed::yes(Arc::new(join) as _))
        } else if let Some(join) = node.downcast_ref::<HashJoinExec>()
            && let Some(filter) = join.filter()
        {
            join.builder().with_filter(Some(watched(filter))).build_exec().map(Transformed::yes)
        } else {
            Ok(Transformed::no(node))
        }
    })
    .data()
}
