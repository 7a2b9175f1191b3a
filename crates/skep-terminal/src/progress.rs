//! A bar on a terminal, and a plain line now and then in a log.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use skep_engine::Progress;

use super::say;

/// A job that is quicker than this shows nothing.
const BAR_PERIOD: Duration = Duration::from_millis(200);
const LOG_PERIOD: Duration = Duration::from_secs(5);

static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

pub fn show_progress<T>(verb: &str, progress: &Progress, job: impl FnOnce() -> T) -> T {
    let (started, is_terminal) = (Instant::now(), io::stderr().is_terminal());
    let show = || {
        let rows = progress.rows();
        let rate = HumanCount((rows as f64 / started.elapsed().as_secs_f64()) as u64);
        let status = format!("{} rows, {rate} rows/s", HumanCount(rows));
        if is_terminal { draw(verb, progress, status) } else { say(format_args!("{verb}: {status}")) }
    };
    let outcome = with_ticks(if is_terminal { BAR_PERIOD } else { LOG_PERIOD }, show, job);
    if let Some(bar) = with_bar(Option::take) {
        bar.finish_and_clear();
    }
    outcome
}

/// Calls `tick` on another thread after each `period`, for as long as `job` runs.
pub fn with_ticks<T>(period: Duration, tick: impl Fn() + Send, job: impl FnOnce() -> T) -> T {
    let (running, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                tick();
            }
        });
        let _running = running;
        job()
    })
}

pub(super) fn above_bar(write: impl FnOnce()) {
    match with_bar(|bar| bar.clone()) {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

fn draw(verb: &str, progress: &Progress, status: String) {
    let bar = with_bar(|bar| bar.get_or_insert_with(|| ProgressBar::no_length().with_prefix(verb.to_owned())).clone());
    let template = match progress.expected_rows() {
        Some(expected) => {
            bar.set_length(expected.max(progress.rows()));
            "{prefix} [{bar:30}] {msg}, {elapsed}"
        }
        None => "{prefix} {spinner} {msg}, {elapsed}",
    };
    if let Ok(style) = ProgressStyle::with_template(template) {
        bar.set_style(style.progress_chars("=> "));
    }
    bar.set_message(status);
    bar.set_position(progress.rows());
}

fn with_bar<T>(act: impl FnOnce(&mut Option<ProgressBar>) -> T) -> T {
    act(&mut BAR.lock().unwrap_or_else(PoisonError::into_inner))
}
