//! One day's steps, as many at once as the limits allow.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use chrono::{NaiveDate, Utc};
use skep_engine::STACK_BYTES;
use skep_error::{Error, Kind, Result};
use skep_jobs::words::count;
use skep_warehouse::TableName;
use uuid::Uuid;

use super::attempt::{Job, stored_error};
use super::effects::is_dated_snapshot;
use super::{Choice, Report, Run};
use crate::history::{Date, DayLog, Series, StepRecord, StepState};
use crate::steps::Done;
use crate::{Plan, Task, Work};

/// How soon a cancellation reaches the steps.
const TICK: Duration = Duration::from_millis(50);
const PROGRESS_PERIOD: Duration = Duration::from_secs(10);

type Ending = (usize, Result<Done>);

struct Board<'a> {
    plan: &'a Plan,
    log: DayLog,
    /// The steps that are yet to start, and whether each is restated.
    waiting: BTreeMap<usize, bool>,
    running: BTreeMap<usize, (Job<'a>, Instant)>,
    is_settled: Vec<bool>,
    unfinished: Arc<[String]>,
    /// For each snapshot of a past day that is to be filled, the tables that it leaves alone.
    held: BTreeMap<usize, Arc<[TableName]>>,
    failure: Option<Error>,
}

impl Run<'_> {
    pub(super) fn run_day(&mut self, day: NaiveDate, report: &mut Report) -> Result<()> {
        let (plan, mut log) = (self.plan(day)?, self.history.day(day)?);
        let choices = self.choose(&plan, &log)?;
        log.enrol(plan.tasks.iter().map(|task| task.name.as_str()));
        let is_settled = vec![true; plan.tasks.len()];
        let has_work = choices.iter().any(|choice| matches!(choice, Choice::Run { .. }));
        let unfinished = if has_work { self.open(day)? } else { Arc::default() };
        let mut held = BTreeMap::new();
        for (index, task) in plan.tasks.iter().enumerate() {
            if day < self.yesterday && is_dated_snapshot(task) && matches!(choices[index], Choice::Run { .. }) {
                held.insert(index, self.held(&plan, task, &log)?.into());
            }
        }
        let mut board = Board {
            plan: &plan,
            log,
            waiting: BTreeMap::new(),
            running: BTreeMap::new(),
            is_settled,
            unfinished,
            held,
            failure: None,
        };
        self.set_out(&mut board, &choices, report);
        let chosen: Vec<_> = board.waiting.keys().copied().collect();
        report.days += u64::from(!chosen.is_empty());
        self.work(&mut board, report)?;

        let Board { log, failure, is_settled, waiting, .. } = board;
        let is_over = |task: &Task| {
            let step = log.step(&task.name);
            matches!(step.state, StepState::Done | StepState::Missing | StepState::LeftOut)
        };
        // A day that was begun early is finished only by a run that is for it, and so has done it again.
        let was_early = log.steps().filter_map(|step| step.series.as_ref()).any(|series| series.is_early);
        let is_due = day <= self.yesterday && (self.days.contains(&day) || !was_early);
        let is_finished = is_due && !is_settled.contains(&false) && plan.tasks.iter().all(is_over);
        log.close(is_finished)?;
        if is_settled.contains(&false) {
            self.runner.progress.check()?;
        }
        if let Some(error) = failure {
            waiting.keys().for_each(|index| self.say(format!("{day} {}: not run", plan.tasks[*index].name)));
            return Err(error);
        }
        let snapshots = chosen.iter().map(|index| &plan.tasks[*index]).filter(|task| is_same_each_day(task, &plan));
        self.taken.extend(snapshots.map(|task| task.name.clone()));
        Ok(())
    }

    /// Notes that work on the day begins, and gives the tokens that other days have left unfinished.
    fn open(&mut self, day: NaiveDate) -> Result<Arc<[String]>> {
        let (mut open, mut tokens) = (vec![Date(day)], Vec::new());
        for other in self.state.head.open.iter().filter(|other| other.0 != day) {
            let (log, before) = (self.history.day(other.0)?, tokens.len());
            let unfinished = log.steps().filter(|step| step.state != StepState::Done);
            tokens.extend(unfinished.filter_map(|step| Some(step.series.as_ref()?.token.clone())));
            open.extend((tokens.len() > before).then_some(*other));
        }
        self.state.head.open = open;
        self.state.save().map(|()| tokens.into())
    }

    /// Records the steps that are not run, and queues the others.
    fn set_out(&self, board: &mut Board, choices: &[Choice], report: &mut Report) {
        let day = board.plan.day;
        for (index, (task, choice)) in board.plan.tasks.iter().zip(choices).enumerate() {
            let old = board.log.step(&task.name);
            let (state, remark) = match *choice {
                Choice::Leave => {
                    let is_skipped = old.state == StepState::Done && self.days.contains(&day);
                    report.skipped += u64::from(is_skipped);
                    if is_skipped && self.runner.request.restate && day < self.yesterday && is_dated_snapshot(task) {
                        self.say(format!("{day} {}: kept, since it is the snapshot of a past day", task.name));
                    }
                    continue;
                }
                Choice::Run { .. }
                    if self.taken.contains(&task.name) && (old.series.is_none() || old.state == StepState::Done) =>
                {
                    (StepState::Done, "this run has loaded it already")
                }
                Choice::Run { is_restated } => {
                    board.waiting.insert(index, is_restated);
                    board.is_settled[index] = false;
                    continue;
                }
                Choice::Keep => (StepState::Done, "kept, since it is the snapshot of a past day"),
                Choice::Missing => (StepState::Missing, "missing, since the source no longer shows that day"),
                Choice::Occupied => (
                    StepState::Missing,
                    "missing, since filling it would replace the day's rows; drop its partition first",
                ),
                Choice::LeaveOut => (StepState::LeftOut, "left out, since it depends on a missing snapshot"),
            };
            self.say(format!("{day} {}: {remark}", task.name));
            board.log.set(StepRecord { state, rows: 0, error: None, remarks: vec![remark.to_owned()], ..old });
        }
        if choices.iter().any(|choice| matches!(choice, Choice::Missing | Choice::Occupied)) {
            report.incomplete_days.push(day);
        }
    }

    /// Fails only if the history does.
    fn work<'b>(&'b self, board: &mut Board<'b>, report: &mut Report) -> Result<()> {
        let (ended, endings) = mpsc::channel::<Ending>();
        thread::scope(|scope| {
            loop {
                let started = self.start_ready(board);
                if board.running.is_empty() {
                    return Ok(());
                }
                // A step's start is on record before it does anything. The same write carries the ends before it.
                if let Err(error) = board.log.save() {
                    board.cancel();
                    return Err(error);
                }
                for (index, job) in started {
                    let sender = ended.clone();
                    let work = move || drop(sender.send((index, job.run())));
                    if let Err(error) = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work) {
                        let _ = ended.send((index, Err(error.into())));
                    }
                }
                for (index, outcome) in [self.wait(board, &endings)].into_iter().chain(endings.try_iter()) {
                    self.end(board, index, outcome, report);
                }
            }
        })
    }

    fn start_ready<'b>(&'b self, board: &mut Board<'b>) -> Vec<(usize, Job<'b>)> {
        let (pipeline, plan, mut started) = (self.runner.pipeline, board.plan, Vec::new());
        for (index, is_restated) in board.waiting.clone() {
            if board.running.len() >= pipeline.jobs.max(1) || self.runner.progress.check().is_err() {
                break;
            }
            let task = &plan.tasks[index];
            let has_room = |connection: &String| {
                let users = board.running.keys().filter(|other| plan.tasks[**other].connections.contains(connection));
                users.count() < pipeline.max_steps(connection).max(1)
            };
            if !task.after.iter().all(|earlier| board.is_settled[*earlier]) || !task.connections.iter().all(has_room) {
                continue;
            }
            let (run, resumed) = (self.state.head.run, board.log.step(&task.name).series.filter(|_| !is_restated));
            let series = resumed.unwrap_or_else(|| Series {
                token: Uuid::new_v4().simple().to_string(),
                first_run: run,
                is_restated,
                is_early: plan.day > self.yesterday,
                vars: self.vars(),
            });
            board.log.set(StepRecord {
                name: task.name.clone(),
                state: StepState::Running,
                started: Some(Utc::now().timestamp_millis()),
                run,
                series: Some(series.clone()),
                ..StepRecord::default()
            });
            let job =
                Job::new(self.runner, task, plan.day, series, Arc::clone(&board.unfinished), board.held.remove(&index));
            board.waiting.remove(&index);
            board.running.insert(index, (job.clone(), Instant::now()));
            started.push((index, job));
        }
        started
    }

    fn wait(&self, board: &Board, endings: &Receiver<Ending>) -> Ending {
        let mut told = Instant::now();
        loop {
            if self.runner.progress.check().is_err() {
                board.cancel();
            }
            if let Ok(ending) = endings.recv_timeout(TICK) {
                return ending;
            }
            if told.elapsed() >= PROGRESS_PERIOD {
                told = Instant::now();
                for (index, (job, started)) in &board.running {
                    let (name, rows) = (&board.plan.tasks[*index].name, count(job.progress().rows(), "row"));
                    self.say(format!(
                        "{} {name}: running for {} s, {rows}",
                        board.plan.day,
                        started.elapsed().as_secs()
                    ));
                }
            }
        }
    }

    fn end(&self, board: &mut Board, index: usize, outcome: Result<Done>, report: &mut Report) {
        let (day, task) = (board.plan.day, &board.plan.tasks[index]);
        let time = board.running.remove(&index).map(|(_, started)| started.elapsed()).unwrap_or_default();
        let mut step = StepRecord { milliseconds: Some(time.as_millis() as u64), ..board.log.step(&task.name) };
        match outcome {
            Ok(Done { rows, remarks }) => {
                let what = match task.work {
                    Work::Check(_) => "passed".to_owned(),
                    Work::Shell { .. } => "done".to_owned(),
                    _ => count(rows, "row"),
                };
                let line = format!("{day} {}: {what} in {:.2} s", task.name, time.as_secs_f64());
                self.say([&[line], &remarks[..]].concat().join("; "));
                step = StepRecord { state: StepState::Done, rows, remarks, ..step };
                board.is_settled[index] = true;
                report.steps += 1;
                report.rows += rows;
            }
            // Ctrl-C reaches a shell step's command too, which then fails in its own way.
            Err(_) if self.runner.progress.check().is_err() => step.state = StepState::Interrupted,
            Err(error) => {
                let text = stored_error(&error, task);
                // The first failure is the run's, and is shown in full at its end.
                let cause = if board.failure.is_some() { format!(": {text}") } else { String::new() };
                self.say(format!("{day} {}: failed{cause}", task.name));
                step = StepRecord { state: StepState::Failed, error: Some(text), ..step };
                report.failed_step.get_or_insert_with(|| task.name.clone());
                board.failure.get_or_insert_with(|| explain(error, task, day));
            }
        }
        board.log.set(step);
    }
}

impl Board<'_> {
    fn cancel(&self) {
        self.running.values().for_each(|(job, _)| job.progress().cancel());
    }
}

/// Whether an import would only load the same table again for the run's next day.
fn is_same_each_day(task: &Task, plan: &Plan) -> bool {
    let is_alone = plan.tasks.iter().all(|other| other.name == task.name || other.writes.is_disjoint(&task.writes));
    task.is_snapshot && !task.is_dated && task.after.is_empty() && is_alone
}

fn explain(error: Error, task: &Task, day: NaiveDate) -> Error {
    let error = error.context(format!("`{}` failed for {day}", task.name));
    match task.work {
        _ if error.kind() == Kind::Interrupted => error,
        Work::Check(_) => error.hint(format!(
            "the next run only checks again. Once the source is put right, --date {day} --restate reloads what it checks"
        )),
        _ => error.hint("the next run goes on from this step"),
    }
}
