use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::ExecutionPlan;
use serde::{Deserialize, Serialize};

use super::{Converter, Plan};

#[derive(Serialize, Deserialize)]
pub(super) enum Operator {}

impl Operator {
    pub(super) fn of(_node: &dyn ExecutionPlan, _converter: Converter) -> Result<Option<Self>> {
        Ok(None)
    }

    pub(super) fn over(self, _inputs: &[Plan], _context: &TaskContext, _converter: Converter) -> Result<Plan> {
        match self {}
    }
}
