//! A run: its days, oldest first, and what it has to do again because of them.

mod alarm;
mod appends;
mod attempt;
mod calendar;
mod day;
mod effects;
mod identity;
mod redo;
mod selection;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use chrono::NaiveDate;
use skep_engine::Progress;
use skep_error::{Error, Result};
use skep_warehouse::{Access, Warehouse};

pub use self::alarm::Alarm;
pub use self::calendar::parse_day;
use self::selection::Choice;
use crate::history::{HeadLog, History};
use crate::{Assumed, Pipeline, Plan};

#[derive(Debug, Clone, Default)]
pub struct Request {
    /// Without them, yesterday and the days missed before it.
    pub days: Option<RangeInclusive<NaiveDate>>,
    pub restate: bool,
    /// Limits a restate to these steps, and what depends on them.
    pub steps: Vec<String>,
    /// The user's word on the appends of some steps.
    pub assumed: Vec<(String, Assumed)>,
    pub fill_snapshots: bool,
    /// Drops what earlier runs left to be done again.
    pub forget_restate: bool,
    /// Goes on with a history that another file has made.
    pub take_over: bool,
    /// Those that the pipeline was loaded with.
    pub vars: Vec<(String, String)>,
}

impl Request {
    fn assumed(&self, step: &str) -> Option<Assumed> {
        self.assumed.iter().find(|(name, _)| name == step).map(|(_, assumed)| *assumed)
    }
}

/// What a run did, as far as it came.
#[derive(Debug, Default)]
pub struct Report {
    /// Those on which a step was run.
    pub days: u64,
    pub steps: u64,
    pub rows: u64,
    /// Steps that an earlier run had finished.
    pub skipped: u64,
    /// Days with a missing snapshot.
    pub incomplete_days: Vec<NaiveDate>,
    /// The day in hand, and the first step that failed on it.
    pub day: Option<NaiveDate>,
    pub failed_step: Option<String>,
}

/// What a run would do.
pub struct Forecast {
    /// That of the first day that was asked for.
    pub plan: Plan,
    /// The names of the steps to run on each day.
    pub days: Vec<(NaiveDate, Vec<String>)>,
}

#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub pipeline: &'a Pipeline,
    pub file: &'a Path,
    pub warehouse: &'a Arc<Warehouse>,
    pub request: &'a Request,
    /// Cancelling it cancels every step.
    pub progress: &'a Progress,
    /// Is given lines for people to read.
    pub say: &'a (dyn Fn(&str) + Sync),
}

struct Run<'a> {
    runner: Runner<'a>,
    history: History,
    state: HeadLog,
    yesterday: NaiveDate,
    days: RangeInclusive<NaiveDate>,
    /// The undated snapshots that this run has taken.
    taken: BTreeSet<String>,
}

impl<'a> Runner<'a> {
    /// Waits for any other run of the pipeline to end.
    pub fn run(self, report: &mut Report) -> Result<()> {
        let history = self.history()?;
        let _lock = self.warehouse.write([history.lock()], Access::Exclusive)?;
        self.progress.check()?;
        let mut run = self.prepare(history)?;
        run.note_flows();
        // All that is to be done again is recorded at once, before any of it is touched.
        run.state.save()?;
        for day in run.agenda() {
            report.day = Some(day);
            if let Err(error) = run.run_day(day, report) {
                // If this fails, the next run finds the days before this one finished all the same.
                let _ = run.state.save();
                return Err(run.with_way_out(error, day));
            }
            run.state.head.settle(day);
            run.pass(day);
        }
        report.day = None;
        run.pass_finished_days()?;
        if report.steps > 0 {
            // Only now are the tables known of a database that is imported whole.
            run.note_flows();
        }
        run.state.save()
    }

    /// Changes nothing.
    pub fn forecast(self) -> Result<Forecast> {
        let run = self.prepare(self.history()?)?;
        let steps = |day| {
            let plan = run.plan(day)?;
            let choices = run.choose(&plan, &run.history.day(day)?)?;
            let chosen = plan.tasks.into_iter().zip(choices).filter(|(_, choice)| matches!(choice, Choice::Run { .. }));
            Ok((day, chosen.map(|(task, _)| task.name).collect()))
        };
        Ok(Forecast {
            plan: run.plan(*run.days.start())?,
            days: run.agenda().into_iter().map(steps).collect::<Result<_>>()?,
        })
    }

    fn history(&self) -> Result<History> {
        self.request.days.iter().try_for_each(|days| calendar::check(days, self.pipeline.yesterday()))?;
        History::open(self.warehouse, &self.pipeline.name)
    }

    fn prepare(self, history: History) -> Result<Run<'a>> {
        let (yesterday, mut state) = (self.pipeline.yesterday(), history.head()?);
        state.head.run += 1;
        let mut run =
            Run { runner: self, history, state, yesterday, days: yesterday..=yesterday, taken: BTreeSet::new() };
        run.claim_history()?;
        run.choose_days()?;
        run.compare_vars()?;
        if let Some(first) = run.state.head.redo.iter().map(|redo| redo.start.0).min() {
            if self.request.forget_restate {
                run.state.head.redo.clear();
                run.say(format!("Forgetting what was left to do again, from {first} on"));
            } else {
                run.say(format!("Also finishing what an earlier run left to do again, from {first} on"));
            }
        }
        let redo = redo::work_out(&run)?;
        run.state.head.redo.extend(redo);
        Ok(run)
    }
}

impl Run<'_> {
    fn say(&self, line: impl AsRef<str>) {
        (self.runner.say)(line.as_ref());
    }

    fn plan(&self, day: NaiveDate) -> Result<Plan> {
        self.runner.progress.check()?;
        self.runner.pipeline.plan(day, self.runner.warehouse)
    }

    /// A fault of the plan is left for its day to report.
    fn note_flows(&mut self) {
        if let Ok(plan) = self.plan(*self.days.end()) {
            self.state.head.flows = self.runner.pipeline.flows(&plan);
        }
    }

    /// The days that were asked for, and those on which something is to be done again.
    fn agenda(&self) -> BTreeSet<NaiveDate> {
        let owed = self.state.head.redo.iter().map(|redo| redo.start.0..=redo.end.0);
        owed.chain([self.days.clone()]).flat_map(calendar::each_day).collect()
    }

    fn with_way_out(&self, error: Error, day: NaiveDate) -> Error {
        match self.days.contains(&day) || error.kind() == skep_error::Kind::Interrupted {
            true => error,
            false => {
                error.hint(format!("{day} has to be done again, and every run tries; --forget-restate gives that up"))
            }
        }
    }
}
