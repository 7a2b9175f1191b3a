//! What becomes of each step of one day.

use skep_error::Result;
use skep_warehouse::TableName;

use super::Run;
use super::effects::{is_dated_snapshot, share_a_partition};
use crate::history::{DayLog, StepState};
use crate::{Plan, Task, steps};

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
    /// It is missing, and its partition has another step's rows, which filling it would replace.
    Occupied,
    LeaveOut,
}

impl Run<'_> {
    /// For each step that cannot be run because its day is past, what is done instead.
    pub(super) fn bars(&self, plan: &Plan, log: &DayLog) -> Result<Vec<Option<Choice>>> {
        let mut bars: Vec<Option<Choice>> = Vec::new();
        for task in &plan.tasks {
            let is_done = log.step(&task.name).state == StepState::Done;
            let bar = if task
                .after
                .iter()
                .any(|it| matches!(bars[*it], Some(Choice::Missing | Choice::Occupied | Choice::LeaveOut)))
            {
                Some(if is_done { Choice::Leave } else { Choice::LeaveOut })
            } else if plan.day >= self.yesterday || !is_dated_snapshot(task) {
                None
            } else if is_done {
                Some(Choice::Leave)
            } else {
                self.bar_snapshot(plan, task, log)?
            };
            bars.push(bar);
        }
        Ok(bars)
    }

    fn bar_snapshot(&self, plan: &Plan, task: &Task, log: &DayLog) -> Result<Option<Choice>> {
        let held = self.held(plan, task, log)?;
        Ok(if task.dated.is_empty() || task.dated.iter().any(|dated| !held.contains(&dated.table)) {
            (!self.runner.request.fill_snapshots).then_some(Choice::Missing)
        } else if is_filled_by_another(plan, task, log) {
            Some(Choice::Occupied)
        } else {
            Some(Choice::Keep)
        })
    }

    /// The tables in which a snapshot would replace or double what its day already has.
    pub(super) fn held(&self, plan: &Plan, task: &Task, log: &DayLog) -> Result<Vec<TableName>> {
        // A snapshot that follows another step only adds to that one's rows.
        let follows = is_filled_by_another(plan, task, log);
        let existing = steps::existing(task, self.runner.warehouse)?.into_iter();
        Ok(existing.filter(|dated| dated.is_first_writer || !follows).map(|dated| dated.table.clone()).collect())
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

/// If so, that a partition is there does not show that the task has filled it.
fn is_filled_by_another(plan: &Plan, task: &Task, log: &DayLog) -> bool {
    let mut others = plan.tasks.iter().filter(|other| other.name != task.name && share_a_partition(task, other));
    others.any(|other| log.step(&other.name).series.is_some())
}
