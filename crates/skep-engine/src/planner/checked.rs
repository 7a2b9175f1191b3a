//! An expression that lets a check stop the plan before each batch.

use std::fmt::{self, Debug, Display, Formatter};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{FieldRef, Schema};
use datafusion::common::utils::take_function_args;
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::ColumnarValue;
use datafusion::physical_plan::PhysicalExpr;
use skep_error::Result;

use crate::error::to_datafusion;

type Check = dyn Fn(&RecordBatch) -> Result<()> + Send + Sync;

/// In all but `check`, it is `expr`.
pub(crate) fn checked(
    expr: &Arc<dyn PhysicalExpr>,
    check: impl Fn(&RecordBatch) -> Result<()> + Send + Sync + 'static,
) -> Arc<dyn PhysicalExpr> {
    Arc::new(Checked { expr: Arc::clone(expr), check: Arc::new(check) })
}

struct Checked {
    expr: Arc<dyn PhysicalExpr>,
    check: Arc<Check>,
}

impl PhysicalExpr for Checked {
    fn return_field(&self, schema: &Schema) -> DataFusionResult<FieldRef> {
        self.expr.return_field(schema)
    }

    fn evaluate(&self, batch: &RecordBatch) -> DataFusionResult<ColumnarValue> {
        (self.check)(batch).map_err(to_datafusion)?;
        self.expr.evaluate(batch)
    }

    fn children(&self) -> Vec<&Arc<dyn PhysicalExpr>> {
        vec![&self.expr]
    }

    fn with_new_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn PhysicalExpr>>,
    ) -> DataFusionResult<Arc<dyn PhysicalExpr>> {
        let [expr] = take_function_args("checked", children)?;
        Ok(Arc::new(Self { expr, check: Arc::clone(&self.check) }))
    }

    fn fmt_sql(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        self.expr.fmt_sql(formatter)
    }
}

impl Debug for Checked {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Checked").field(&self.expr).finish()
    }
}

impl Display for Checked {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.expr, formatter)
    }
}

impl PartialEq for Checked {
    fn eq(&self, other: &Self) -> bool {
        self.expr.eq(&other.expr)
    }
}

impl Eq for Checked {}

impl Hash for Checked {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.expr.hash(state);
    }
}
