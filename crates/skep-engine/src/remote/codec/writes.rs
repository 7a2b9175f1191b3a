use datafusion::common::utils::take_function_args;
use datafusion::error::Result;
use datafusion::physical_plan::ExecutionPlan;
use serde::{Deserialize, Serialize};

use super::Plan;
use crate::remote::{Task, TaskExec};

#[derive(Serialize, Deserialize)]
pub(super) struct Write(Task);

impl Write {
    pub(super) fn of(node: &dyn ExecutionPlan) -> Option<Self> {
        node.downcast_ref::<TaskExec>().map(|node| Self(node.task.clone()))
    }

    pub(super) fn over(self, inputs: &[Plan]) -> Result<Plan> {
        let [input] = take_function_args("a task", inputs)?;
        TaskExec::over(input.clone(), self.0)
    }
}
