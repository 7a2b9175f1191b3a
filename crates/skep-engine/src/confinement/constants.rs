//! Stops a plan before it copies a long constant into every row of a batch. The engine's pool does not count that.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result;
use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_plan::expressions::Literal;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::{ExecutionPlan, PhysicalExpr};
use skep_error::Error;
use skep_functions::Allowance;

use crate::planner::checked;

/// No batch has rows enough for less than this to matter.
const HARMLESS_BYTES: usize = 8 << 10;

pub(crate) fn bounded_constants(plan: Arc<dyn ExecutionPlan>) -> Result<Arc<dyn ExecutionPlan>> {
    plan.transform_up(|node| {
        let Some(projection) = node.downcast_ref::<ProjectionExec>() else { return Ok(Transformed::no(node)) };
        let mut columns = projection.expr().to_vec();
        let row_bytes: usize = columns.iter().map(|column| copied_bytes(&column.expr)).sum();
        let first = columns.iter_mut().find(|column| copied_bytes(&column.expr) > 0);
        let Some(first) = first.filter(|_| row_bytes > HARMLESS_BYTES) else { return Ok(Transformed::no(node)) };
        first.expr = checked(&first.expr, move |batch| require_room(row_bytes.saturating_mul(batch.num_rows())));
        Ok(Transformed::yes(Arc::new(ProjectionExec::try_new(columns, Arc::clone(projection.input()))?) as _))
    })
    .data()
}

/// A function takes its constants as they are, and looks after its own results.
fn copied_bytes(expr: &Arc<dyn PhysicalExpr>) -> usize {
    let is_function = expr.downcast_ref::<ScalarFunctionExpr>().is_some();
    let is_copied = |child: &&Arc<dyn PhysicalExpr>| !is_function || child.downcast_ref::<Literal>().is_none();
    match expr.downcast_ref::<Literal>() {
        Some(constant) => constant.value().size().saturating_sub(size_of_val(constant.value())),
        None => expr.children().into_iter().filter(is_copied).map(copied_bytes).sum(),
    }
}

fn require_room(bytes: usize) -> skep_error::Result<()> {
    if bytes > Allowance::BATCH_BYTES {
        let megabytes = Allowance::BATCH_BYTES >> 20;
        let message = format!("the constants of one batch of rows would take more than a client's {megabytes} MB");
        return Err(Error::refused(message));
    }
    Ok(())
}
