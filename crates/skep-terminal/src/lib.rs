//! Talking to the person, or the scheduler, that runs skep. Results go to stdout, and all else to stderr.

mod error;
pub mod output;
mod password;
mod progress;
mod prompt;
pub mod script;
mod signal;
mod summary;

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Arc;

pub use error::{INTERRUPTED, report_failure, report_usage, show_error, show_error_as};
pub use password::ask_password;
pub use progress::{show_progress, with_ticks};
pub use prompt::run_prompt;
pub use signal::{StopSignal, exit_on_signal_with};
use skep_config::Config;
use skep_engine::Session;
use skep_error::{Error, Kind, Result};
pub use skep_jobs::words::{count, written_remarks};
use skep_warehouse::Warehouse;
pub use summary::{Summary, written_json};

/// A session that says when it waits for a lock, and that Ctrl-C cancels.
pub fn open_session(config: &Config) -> Result<Session> {
    let session = Session::new(open_warehouse(config)?);
    signal::cancel_on_signal(session.progress());
    Ok(session)
}

/// A warehouse that says when it waits for a lock.
pub fn open_warehouse(config: &Config) -> Result<Arc<Warehouse>> {
    let notify = |subject: &str| say(format_args!("Waiting for another job to finish with {subject}"));
    Ok(Arc::new(Warehouse::open(config)?.on_wait(notify)))
}

/// A line on stderr. A job does not fail because nobody is listening.
pub fn say(line: impl Display) {
    progress::above_bar(|| drop(writeln!(io::stderr(), "{line}")));
}

/// A line on stdout.
pub fn print(line: impl Display) -> Result<()> {
    writeln!(io::stdout(), "{line}").map_err(output_error)
}

pub fn output_error(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Error::new(Kind::ClosedPipe, error),
        _ => Error::from(error).context("cannot write the output"),
    }
}
