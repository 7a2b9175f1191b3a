//! Which finished steps must be done again, because of a restate, or because an earlier day is run after them.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;
use skep_error::{Error, Result};
use skep_jobs::words::count;
use skep_warehouse::TableName;

use super::effects::{Trace, is_dated_snapshot, partners, reads_undated_from, traces};
use super::{Choice, Run, appends};
use crate::history::{Date, DayLog, Redo, StepRecord, StepState};
use crate::steps::with_assumptions;
use crate::{Plan, Work};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    /// The step is not run.
    None,
    /// It is run, and what depends on it need not be.
    Same,
    Changes,
}

/// Goes through the days in order, and carries along what the earlier ones will change.
struct Walk<'a> {
    run: &'a Run<'a>,
    /// The last day on which each step was started.
    last_days: BTreeMap<String, NaiveDate>,
    newest: Option<NaiveDate>,
    changed: BTreeSet<TableName>,
    /// The steps that will have been run on an earlier day.
    disturbed: BTreeSet<String>,
    /// Found when they are first needed.
    appends: Option<BTreeMap<String, String>>,
    warned: BTreeSet<String>,
}

struct Marks<'a> {
    plan: &'a Plan,
    records: Vec<StepRecord>,
    bars: Vec<Option<Choice>>,
    partners: Vec<Vec<usize>>,
    effects: Vec<Effect>,
    is_redone: Vec<bool>,
}

pub(super) fn work_out(run: &Run) -> Result<Vec<Redo>> {
    let (request, mut days) = (run.runner.request, run.agenda());
    check_step_names(run)?;
    let first = days.first().copied().unwrap_or(run.yesterday);
    let recorded = run.history.dates(first, NaiveDate::MAX, usize::MAX)?;
    let (newest, mut last_days) = (recorded.last().copied(), BTreeMap::new());
    for day in &recorded {
        let log = run.history.day(*day)?;
        last_days.extend(log.steps().filter(|step| step.series.is_some()).map(|step| (step.name.clone(), *day)));
    }
    days.retain(|day| request.restate || Some(*day) <= newest);
    days.extend(recorded);

    let (changed, disturbed, appends, warned) = Default::default();
    let mut walk = Walk { run, last_days, newest, changed, disturbed, appends, warned };
    let (mut redo, mut later_days) = (Vec::<Redo>::new(), 0);
    for day in days {
        let is_asked = run.days.contains(&day);
        if !is_asked && walk.disturbed.is_empty() && run.state.head.redo_on(day).next().is_none() {
            continue;
        }
        let (steps, is_whole) = (walk.day(&run.plan(day)?, &run.history.day(day)?)?, is_asked && request.restate);
        later_days += u64::from(!is_asked && !steps.is_empty());
        match redo.last_mut() {
            _ if steps.is_empty() && !is_whole => {}
            Some(last) if last.end.0.succ_opt() == Some(day) && last.steps == steps && last.is_whole == is_whole => {
                last.end = Date(day);
            }
            _ => redo.push(Redo { start: Date(day), end: Date(day), steps, run: run.state.head.run, is_whole }),
        }
    }
    if later_days > 0 {
        run.say(format!("This affects steps of {}, which will be done again", count(later_days, "other day")));
    }
    Ok(redo)
}

fn check_step_names(run: &Run) -> Result<()> {
    let request = run.runner.request;
    if let Some((name, _)) = request.assumed.iter().find(|(name, assumed)| request.assumed(name) != Some(*assumed)) {
        return Err(Error::usage(format!("`{name}` cannot be both done and undone")));
    }
    for name in request.steps.iter().chain(request.assumed.iter().map(|(name, _)| name)) {
        let names: Vec<_> = run.plan(*run.days.start())?.tasks.into_iter().map(|task| task.name).collect();
        if !names.contains(name) {
            let error = Error::usage(format!("the pipeline has no step named `{name}`")).suggest(name, names);
            return Err(error.hint("--dry-run lists the steps"));
        }
    }
    Ok(())
}

impl Walk<'_> {
    /// The names of the day's steps that are to be done again.
    fn day(&mut self, plan: &Plan, log: &DayLog) -> Result<Vec<String>> {
        let (traces, size) = (traces(plan), plan.tasks.len());
        let mut marks = Marks {
            plan,
            records: plan.tasks.iter().map(|task| log.step(&task.name)).collect(),
            bars: self.run.bars(plan, log)?,
            partners: partners(plan, &traces),
            effects: vec![Effect::None; size],
            is_redone: vec![false; size],
        };
        for (index, trace) in traces.iter().enumerate() {
            self.mark_causes(&mut marks, index, *trace)?;
        }
        self.spread(&mut marks, &traces)?;
        for (task, effect) in plan.tasks.iter().zip(&marks.effects).filter(|(_, effect)| **effect != Effect::None) {
            self.disturbed.insert(task.name.clone());
            // What does not depend on the day comes out the same on any, unless it sums up other days.
            if *effect == Effect::Changes && (is_dated_snapshot(task) || !task.is_snapshot) {
                self.changed.extend(task.writes.iter().cloned());
            }
        }
        let redone = plan.tasks.iter().zip(marks.is_redone).filter(|(_, is_redone)| *is_redone);
        Ok(redone.map(|(task, _)| task.name.clone()).collect())
    }

    fn mark_causes(&mut self, marks: &mut Marks, index: usize, trace: Trace) -> Result<()> {
        let (run, plan) = (self.run, marks.plan);
        let (request, task, record) = (run.runner.request, &plan.tasks[index], marks.records[index].clone());
        if marks.bars[index].is_some() {
            return Ok(());
        }
        let (is_done, owed) = (record.state == StepState::Done, run.state.head.owes(plan.day, &record));
        if !is_done && run.is_whole(plan) && !matches!(task.work, Work::Check(_)) {
            marks.effects[index] = Effect::Changes;
        } else if owed == Some(true) || (!is_done && (owed.is_some() || run.is_whole(plan))) {
            marks.effects[index] = Effect::Same;
        }

        let is_asked = run.days.contains(&plan.day);
        let is_named = is_asked && request.restate && (request.steps.is_empty() || request.steps.contains(&task.name));
        let was_early = is_asked && plan.day <= run.yesterday && record.series.is_some_and(|series| series.is_early);
        let is_last = self.last_days.get(&task.name) == Some(&plan.day);
        let reads_changes =
            task.reads_other_days && (task.is_dated || is_last) && !task.reads.is_disjoint(&self.changed);
        let is_disturbed = self.disturbed.contains(&task.name);
        if is_named || was_early || reads_changes || (is_disturbed && trace == Trace::Merged) {
            self.mark(marks, index, Effect::Changes)?;
        } else if is_disturbed && is_last && trace == Trace::Replaced {
            self.mark(marks, index, Effect::Same)?;
        }
        Ok(())
    }

    /// Follows the marks to what depends on a step, to its partners, and to the undated tables that it needs.
    fn spread(&mut self, marks: &mut Marks, traces: &[Trace]) -> Result<()> {
        let plan = marks.plan;
        loop {
            let before = (marks.effects.clone(), marks.is_redone.clone());
            for (index, task) in plan.tasks.iter().enumerate() {
                if task.after.iter().any(|earlier| marks.effects[*earlier] == Effect::Changes) {
                    self.mark(marks, index, Effect::Changes)?;
                }
                if marks.partners[index].iter().any(|partner| marks.is_redone[*partner]) {
                    self.mark(marks, index, Effect::Same)?;
                }
                for &earlier in &task.after {
                    let writer = &plan.tasks[earlier];
                    let holds_another_day = Some(plan.day) < self.newest || self.disturbed.contains(&writer.name);
                    if marks.effects[index] != Effect::None
                        && marks.effects[earlier] == Effect::None
                        && (traces[earlier] == Trace::Replaced && holds_another_day)
                        && reads_undated_from(task, writer)
                        && self.verdict(marks, earlier).is_ok()
                    {
                        self.mark(marks, earlier, Effect::Same)?;
                    }
                }
            }
            if marks.effects == before.0 && marks.is_redone == before.1 {
                return Ok(());
            }
        }
    }

    fn mark(&mut self, marks: &mut Marks, index: usize, effect: Effect) -> Result<()> {
        let (day, record) = (marks.plan.day, &marks.records[index]);
        if marks.bars[index].is_some() || (record.series.is_none() && record.state != StepState::Done) {
            return Ok(());
        }
        let Err(error) = self.verdict(marks, index) else {
            marks.effects[index] = marks.effects[index].max(effect);
            marks.is_redone[index] = true;
            return Ok(());
        };
        let name = &record.name;
        match record.state {
            // It is resumed instead.
            state if state != StepState::Done => {}
            _ if self.run.runner.request.restate && self.run.days.contains(&day) => {
                let error = error.context(format!("cannot restate `{name}` for {day}"));
                return Err(error.hint("--step limits a restate to some steps, and those that depend on them"));
            }
            _ if self.warned.insert(name.clone()) => self.run.say(format!(
                "`{name}` is not done again for {day} or later, so its target may not reflect the days in order: {error}"
            )),
            _ => {}
        }
        Ok(())
    }

    /// Fails unless the step, and each partner that has rows in the same place, can be done again.
    fn verdict(&mut self, marks: &Marks, index: usize) -> Result<()> {
        let (runner, plan) = (self.run.runner, marks.plan);
        let appends = self.appends.get_or_insert_with(|| appends::find(plan, runner.warehouse));
        let done = marks.partners[index].iter().copied().filter(|it| marks.records[*it].state == StepState::Done);
        for index in [index].into_iter().chain(done) {
            let name = &plan.tasks[index].name;
            if marks.bars[index].is_some() {
                return Err(Error::refused(format!("that would lose the rows of `{name}`, a snapshot of a past day")));
            }
            let is_vouched_for = runner.request.assumed(name).is_some() && self.run.days.contains(&plan.day);
            if let Some(table) = appends.get(name).filter(|_| !is_vouched_for) {
                let error = Error::refused(format!("it has added the day's rows to {table}, and would double them"));
                return Err(runner.pipeline.conceal(with_assumptions(error, name)));
            }
        }
        Ok(())
    }
}
