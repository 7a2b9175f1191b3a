//! One step on its own thread, tried again after passing errors.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use chrono::NaiveDate;
use parking_lot::Mutex;
use skep_config::{Connection, without_passwords};
use skep_engine::{Progress, Session};
use skep_error::{Error, Kind, Result};
use skep_jobs::secrets::{STARS, Secrets, mask};
use skep_warehouse::TableName;

use super::Runner;
use crate::history::Series;
use crate::steps::{self, Attempt, Done};
use crate::{Origin, Task, Work, passwords};

/// Each pause is twice the last.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const NAP: Duration = Duration::from_millis(50);
const MAX_ERROR_BYTES: usize = 4000;

#[derive(Clone)]
pub(super) struct Job<'a> {
    runner: Runner<'a>,
    task: &'a Task,
    day: NaiveDate,
    series: Series,
    /// The tokens of the steps of other days that may yet be resumed.
    unfinished: Arc<[String]>,
    held: Option<Arc<[TableName]>>,
    /// That of the latest attempt.
    progress: Arc<Mutex<Arc<Progress>>>,
}

impl<'a> Job<'a> {
    pub(super) fn new(
        runner: Runner<'a>,
        task: &'a Task,
        day: NaiveDate,
        series: Series,
        unfinished: Arc<[String]>,
        held: Option<Arc<[TableName]>>,
    ) -> Self {
        Self { runner, task, day, series, unfinished, held, progress: Arc::default() }
    }

    pub(super) fn progress(&self) -> Arc<Progress> {
        Arc::clone(&self.progress.lock())
    }

    pub(super) fn run(self) -> Result<Done> {
        let (pipeline, mut pause, mut retries) = (self.runner.pipeline, FIRST_PAUSE, 0);
        loop {
            let outcome = catch_unwind(AssertUnwindSafe(|| self.attempt()));
            let error = match outcome.unwrap_or_else(|_| Err(Error::internal("the step panicked"))) {
                Ok(done) => return Ok(done),
                Err(error) => error,
            };
            let is_passing = error.kind() != Kind::Interrupted && steps::is_passing(&error);
            let mut error = pipeline.conceal(error);
            // This comes last, since it may cut a known password in two.
            if matches!(self.task.work, Work::Shell { .. }) {
                error = error.reword(mask);
            }
            if !is_passing || retries == pipeline.retries {
                return Err(error);
            }
            let (name, cause) = (&self.task.name, stored_error(&error, self.task));
            (self.runner.say)(&format!("{} {name}: trying again in {} s: {cause}", self.day, pause.as_secs()));
            let paused = Instant::now();
            while paused.elapsed() < pause {
                self.progress().check()?;
                thread::sleep(NAP);
            }
            (pause, retries) = (LONGEST_PAUSE.min(pause * 2), retries + 1);
        }
    }

    fn attempt(&self) -> Result<Done> {
        let mut session = Session::new(Arc::clone(self.runner.warehouse));
        // Otherwise `from_unixtime` would end the day at another moment than `${date}` does.
        if let Some(zone) = self.runner.pipeline.own_zone() {
            session.set_setting("hive.local.time.zone", &zone)?;
        }
        std::mem::replace(&mut *self.progress.lock(), Arc::clone(session.progress())).check()?;
        let attempt = Attempt {
            pipeline: &self.runner.pipeline.name,
            day: self.day,
            token: &self.series.token,
            unfinished: &self.unfinished,
            held: self.held.as_deref(),
            assumed: self.runner.request.assumed(&self.task.name),
            is_restated: self.series.is_restated,
        };
        steps::execute(self.task, &attempt, &mut session)
    }
}

pub(super) fn stored_error(error: &Error, task: &Task) -> String {
    let connection = match &task.work {
        Work::Import { source: Origin::Database(connection), .. } | Work::Export { connection, .. } => Some(connection),
        Work::Check(check) => check.source.as_ref().map(|source| &source.connection),
        _ => None,
    };
    match connection {
        Some(Connection::Server(server)) => fit_to_keep(error, server.password.as_ref().map(|it| it.expose())),
        _ => fit_to_keep(error, None),
    }
}

/// An error's text, of bounded length, without the password, the environment's secrets, or those of any URL.
pub(super) fn fit_to_keep(error: &Error, password: Option<&str>) -> String {
    let password = password.filter(|it| it.len() >= passwords::SHORTEST).map(str::to_owned);
    let text = error.to_string();
    let words = text.split_inclusive(char::is_whitespace).map(|word| {
        let url = word.trim_end();
        if url.contains("://") { without_passwords(url) + &word[url.len()..] } else { word.to_owned() }
    });
    let mut known = Secrets::default();
    passwords::inherited().chain(password).for_each(|secret| known.add(STARS, &secret));
    let mut text = known.hide(&words.collect::<String>());
    text.truncate(text.floor_char_boundary(MAX_ERROR_BYTES));
    text.replace('\0', " ")
}
