use datafusion::error::Result;
use datafusion::physical_plan::ExecutionPlan;
use serde::{Deserialize, Serialize};

use super::Plan;

#[derive(Serialize, Deserialize)]
pub(super) enum Errand {}

impl Errand {
    pub(super) fn of(_node: &dyn ExecutionPlan) -> Option<Self> {
        None
    }

    pub(super) fn over(self, _inputs: &[Plan]) -> Result<Plan> {
        match self {}
    }
}
