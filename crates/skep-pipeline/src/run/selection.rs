//! What becomes of each step of one day.

use skep_error::Result;

use super::Run;
use super::effects::{is_dated_snapshot, share_a_partition};
use crate::history::{DayLog, StepState};
use crate::{Plan, steps};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Choice {
    /// Its record stays as it is.
    Leave,
    Run {
        is_restated: bool,
    },
    /// The snapshot of a past day, which is there and is not touched.
    Keep,
    Missing,
    LeaveOut,
}

impl Run<'_> {
    /// For each step that cannot be run because its day is past, what is done instead.
    pub(super) fn bars(&self, plan: &Plan, log: &DayLog) -> Result<Vec<Option<Choice>>> {
        let mut bars: Vec<Option<Choice>> = Vec::new();
        for task in &plan.tasks {
            let is_done = log.step(&task.name).state == StepState::Done;
            let bar = if task.after.iter().any(|it| matches!(bars[*it], Some(Choice::Missing | Choice::LeaveOut))) {
                Some(if is_done { Choice::Leave } else { Choice::LeaveOut })
            } else if plan.day >= self.yesterday || !is_dated_snapshot(task) {
                None
            } else if is_done {
                Some(Choice::Leave)
            } else {
                // The partition proves nothing if another step has made it.
                let others =
                    plan.tasks.iter().filter(|other| other.name != task.name && share_a_partition(task, other));
                let is_proof =
                    !task.dated.is_empty() && others.into_iter().all(|it| log.step(&it.name).series.is_none());
                match is_proof && steps::holds_day(task, self.runner.warehouse)? {
                    true => Some(Choice::Keep),
                    // Filling the rest would overwrite what is there.
                    false if is_proof && steps::holds_part_of_day(task, self.runner.warehouse)? => {
                        Some(Choice::Missing)
                    }
                    false => (!self.runner.request.fill_snapshots).then_some(Choice::Missing),
                }
            };
            bars.push(bar);
        }
        Ok(bars)
    }

    /// Whether all the day's unfinished steps are to be run.
    pub(super) fn is_whole(&self, plan: &Plan) -> bool {
        self.days.contains(&plan.day) || self.state.head.redo_on(plan.day).any(|redo| redo.is_whole)
    }

    pub(super) fn choose(&self, plan: &Plan, log: &DayLog) -> Result<Vec<Choice>> {
        let bars = self.bars(plan, log)?;
        let mut is_needed = vec![self.is_whole(plan); plan.tasks.len()];
        let mut choices = vec![Choice::Leave; plan.tasks.len()];
        for (index, task) in plan.tasks.iter().enumerate().rev() {
            let step = log.step(&task.name);
            let owed = self.state.head.owes(plan.day, &step);
            let is_restated = owed == Some(true);
            if is_restated || (step.state != StepState::Done && (is_needed[index] || owed.is_some())) {
                choices[index] = bars[index].unwrap_or(Choice::Run { is_restated });
                task.after.iter().for_each(|earlier| is_needed[*earlier] = true);
            }
        }
        Ok(choices)
    }
}
