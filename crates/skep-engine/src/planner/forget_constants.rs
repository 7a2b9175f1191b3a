//! Keeps what DataFusion knows of constant columns from reaching a join or a union.
//!
//! It takes the `flag` of `a LEFT JOIN (SELECT id, 1 AS flag FROM b) b` to be constant above the join too, where it can
//! be NULL, and then skips sorting by it. Above an inner join or a union it skips the sort rightly, but later
//! rejects its own plan.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::union::UnionExec;

use super::{PromisesExec, is_join};

#[derive(Debug)]
pub(super) struct ForgetConstants;

impl PhysicalOptimizerRule for ForgetConstants {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, _: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        let shield = |input: Arc<dyn ExecutionPlan>| {
            let has_constants = !input.properties().equivalence_properties().constants().is_empty();
            let nothing = EquivalenceProperties::new(input.schema());
            Ok(if has_constants {
                Transformed::yes(PromisesExec::over(input, nothing))
            } else {
                Transformed::no(input)
            })
        };
        plan.transform_up(|node| {
            if is_join(&*node) || node.is::<UnionExec>() {
                node.map_children(shield)
            } else {
                Ok(Transformed::no(node))
            }
        })
        .data()
    }

    fn name(&self) -> &str {
        "forget_constants"
    }

    fn schema_check(&self) -> bool {
        true
    }
}
