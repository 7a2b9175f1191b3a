//! One statement, from its start until its client closes it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use parking_lot::{Condvar, Mutex};
use skep_engine::{Outcome, Progress, Rows};
use skep_error::{Error, Kind, Result};
use skep_jobs::words::{count, written_remarks};
use skep_types::Column;
use uuid::Uuid;

use super::results::{Results, Room};

const CANCELLED: &str = "the statement was cancelled";
const TIMED_OUT: &str = "the statement ran past its time limit";

#[derive(Debug, Clone)]
pub(crate) enum State {
    Running,
    /// A query is finished once its first rows can be fetched. What goes wrong later fails a fetch.
    Finished(Answer),
    Failed(Error),
    Cancelled,
    TimedOut,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Answer {
    /// Empty unless the statement gives rows.
    pub(crate) columns: Vec<Column>,
    /// As Hive's headers have them: `table.column` for what `*` selects.
    pub(crate) qualified_names: Vec<String>,
    pub(crate) rows_written: Option<u64>,
}

/// What a client may still ask of a statement that it has had all of.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    Nothing,
    /// Drivers learn of the end only from this.
    EmptyPage,
}

pub(crate) struct Operation {
    id: Uuid,
    progress: Arc<Progress>,
    started: Instant,
    timeout: Option<Duration>,
    /// Why it was stopped. A write that had begun to publish finishes all the same.
    stopped_as: Mutex<Option<State>>,
    state: Mutex<State>,
    settled: Condvar,
    log: Mutex<Vec<String>>,
    log_lines_read: Mutex<usize>,
    released: Mutex<Option<(Need, Instant)>>,
    fetching: Mutex<()>,
    fetched_since_sweep: AtomicBool,
    database: OnceLock<String>,
    results: Results,
}

impl Operation {
    pub(super) fn new(timeout: Option<Duration>) -> Self {
        Self {
            id: Uuid::new_v4(),
            progress: Arc::default(),
            started: Instant::now(),
            timeout,
            stopped_as: Mutex::default(),
            state: Mutex::new(State::Running),
            settled: Condvar::new(),
            log: Mutex::default(),
            log_lines_read: Mutex::default(),
            released: Mutex::default(),
            fetching: Mutex::default(),
            fetched_since_sweep: AtomicBool::new(false),
            database: OnceLock::new(),
            results: Results::default(),
        }
    }

    pub(crate) fn id(&self) -> Uuid {
        self.id
    }

    pub(crate) fn progress(&self) -> &Arc<Progress> {
        &self.progress
    }

    /// Its state, as soon as it stops running or the time is up.
    pub(crate) fn wait(&self, longest: Duration) -> State {
        let mut state = self.state.lock();
        self.settled.wait_while_for(&mut state, |state| matches!(state, State::Running), longest);
        state.clone()
    }

    /// Waits for as long as it runs.
    pub(crate) fn answer(&self) -> Result<Answer> {
        let mut state = self.state.lock();
        loop {
            match &*state {
                State::Running => self.settled.wait(&mut state),
                State::Finished(answer) => return Ok(answer.clone()),
                State::Failed(error) => return Err(error.clone()),
                State::Cancelled => return Err(Error::new(Kind::Interrupted, CANCELLED)),
                State::TimedOut => return Err(Error::new(Kind::Interrupted, TIMED_OUT)),
            }
        }
    }

    /// Up to so many rows, and fewer only at the end or past 16 MB. No batch is empty.
    pub(crate) fn fetch(&self, rows: usize) -> Result<Vec<RecordBatch>> {
        let _fetching = self.fetching.lock();
        self.fetched_since_sweep.store(true, Ordering::Relaxed);
        self.results.page(rows)
    }

    /// Whether it is known that no rows are left.
    pub(crate) fn is_exhausted(&self) -> bool {
        self.results.is_exhausted()
    }

    pub(crate) fn rewind(&self) -> Result<()> {
        self.results.rewind().inspect(|()| *self.released.lock() = None)
    }

    /// Lines for people to read. It only grows.
    pub(crate) fn log(&self) -> Vec<String> {
        self.log.lock().clone()
    }

    /// Up to so many lines of the log, from its start or from where the last call stopped.
    pub(crate) fn read_log(&self, from_start: bool, most: usize) -> Vec<String> {
        let mut read = self.log_lines_read.lock();
        let first = if from_start { 0 } else { *read };
        let lines: Vec<_> = self.log().into_iter().skip(first).take(most).collect();
        *read = first + lines.len();
        lines
    }

    /// Notes that its client has had all of it. Many never close such a statement, so it makes way for a new one.
    pub(crate) fn release(&self, need: Need) {
        *self.released.lock() = Some((need, Instant::now()));
    }

    pub(super) fn released(&self) -> Option<(Need, Instant)> {
        *self.released.lock()
    }

    /// The session's database just after the statement ran.
    pub(crate) fn database(&self) -> Option<&str> {
        self.database.get().map(String::as_str)
    }

    pub(super) fn leaves_session_in(&self, database: &str) {
        self.database.get_or_init(|| database.to_owned());
    }

    pub(crate) fn cancel(&self) {
        self.stop(State::Cancelled, CANCELLED);
    }

    /// Whether it is running or being fetched, once its time limit has been applied.
    pub(super) fn sweep(&self) -> bool {
        let is_running = matches!(*self.state.lock(), State::Running);
        if is_running && self.timeout.is_some_and(|timeout| self.started.elapsed() > timeout) {
            self.stop(State::TimedOut, TIMED_OUT);
        }
        self.fetched_since_sweep.swap(false, Ordering::Relaxed) || self.fetching.is_locked() || is_running
    }

    fn stop(&self, state: State, reason: &str) {
        self.stopped_as.lock().get_or_insert(state);
        self.progress.cancel();
        self.results.discard(Error::new(Kind::Interrupted, reason));
    }

    /// Takes what the statement gave, and returns when its last row has been computed.
    pub(super) fn complete(&self, outcome: Result<Outcome>, room: &Room) {
        let seconds = self.started.elapsed().as_secs_f64();
        let finish = |answer, mut lines: Vec<String>| {
            lines.push(format!("Finished in {seconds:.3} s"));
            self.log.lock().extend(lines);
            self.settle(State::Finished(answer));
        };
        let end = outcome.and_then(|outcome| {
            match outcome {
                Outcome::Done => finish(Answer::default(), Vec::new()),
                Outcome::Written { target, written } => {
                    let headline = format!("Wrote {} into {target}", count(written.rows, "row"));
                    let answer = Answer { rows_written: Some(written.rows), ..Answer::default() };
                    finish(answer, [vec![headline], written_remarks(&written)].concat());
                }
                Outcome::Rows(rows) => {
                    let (columns, qualified_names) = (rows.columns().to_vec(), rows.qualified_names());
                    finish(Answer { columns, qualified_names, rows_written: None }, Vec::new());
                    self.pass_on(rows, room)?;
                }
            }
            Ok(())
        });
        if let Err(error) = &end {
            let stopped_as = self.stopped_as.lock().clone().filter(|_| error.kind() == Kind::Interrupted);
            self.settle(stopped_as.unwrap_or_else(|| State::Failed(error.clone())));
        }
        self.results.end(end);
    }

    fn pass_on(&self, mut rows: Rows, room: &Room) -> Result<()> {
        rows.try_for_each(|batch| self.results.put(batch?, room))
    }

    fn settle(&self, settled: State) {
        let mut state = self.state.lock();
        if matches!(*state, State::Running) {
            *state = settled;
            self.settled.notify_all();
        }
    }
}
