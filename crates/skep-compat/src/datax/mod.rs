//! `datax.py`. A job file is read into a [`job::Job`], which touches nothing, and is then run as a transfer.

pub(crate) mod arguments;
pub(crate) mod job;
mod json;
mod report;
mod run;
mod template;
pub(crate) mod variables;

use std::sync::Arc;

use skep_config::Config;
use skep_error::{Error, Kind, Result};
use skep_terminal::{exit_on_signal_with, open_session, print, say, show_error};

use self::arguments::{Arguments, USAGE};
use self::job::Reading;
use self::run::Meter;
pub(crate) use self::run::Passage;

const FAILED: u8 = 1;
const WRONG_OPTION: u8 = 2;
const KILLED: u8 = 143;
const NOT_ONE_JOB: u8 = 255;

pub(crate) fn run(arguments: &[String]) -> u8 {
    let outcome = Arguments::parse(arguments).and_then(|arguments| match (&arguments.template, &arguments.jobs[..]) {
        _ if arguments.wants_help => print(USAGE).map(|()| 0),
        (Some((reader, writer)), _) => print(template::template(reader, writer)?).map(|()| 0),
        (None, [path]) => Ok(run_job(path, &arguments).map_or_else(|error| failed(&error), |()| 0)),
        (None, jobs) => {
            let error = Error::usage(format!("one job file is needed, and {} are named", jobs.len()));
            show_error(&error.hint("all of -p goes in one pair of quotes: -p \"-Da=1 -Db='x y'\""));
            print(USAGE).map(|()| NOT_ONE_JOB)
        }
    });
    outcome.unwrap_or_else(|error| {
        show_error(&error);
        if error.kind() == Kind::Usage { WRONG_OPTION } else { FAILED }
    })
}

fn run_job(path: &str, arguments: &Arguments) -> Result<()> {
    let Reading { job, remarks, .. } = job::read(path, &job::load(path)?, &arguments.variables);
    for (line, remark) in remarks {
        say(format_args!("Warning: {path}, line {line}: {remark}"));
    }
    let job = job?;
    exit_on_signal_with(KILLED);
    let mut config = Config::load()?;
    job.configure(&mut config)?;
    let session = open_session(&config)?;
    let meter = Arc::new(Meter::new(&job.settings));
    let work = || run::run(&session, &job, &meter);
    let done = if arguments.is_quiet { work() } else { report::with_progress(&meter, session.progress(), work) }?;
    if job.settings.is_dry_run {
        report::dry_run_passed();
        return Ok(());
    }
    done.iter().for_each(report::remarks);
    if !arguments.is_quiet {
        report::summary(&meter, &done, !job.transformers.is_empty());
    }
    Ok(())
}

fn failed(error: &Error) -> u8 {
    match error.kind() {
        Kind::ClosedPipe => return 0,
        _ => report::failure(error),
    }
    if error.kind() == Kind::Interrupted { KILLED } else { FAILED }
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
