//! Talking to the person, or the scheduler, that runs skep. Results go to stdout, and all else to stderr.

mod error;
mod progress;
mod signal;
mod summary;

use std::fmt::Display;
use std::io::{self, Write};

pub(crate) use error::{report_failure, report_usage, show_error};
pub(crate) use progress::show_progress;
pub(crate) use signal::{cancel_on_signal, stay_after_signal};
use skep_error::{Error, Kind, Result};
pub(crate) use summary::{Summary, count, written_json, written_remarks};

/// A line on stderr. A job does not fail because nobody is listening.
pub(crate) fn say(line: impl Display) {
    progress::above_bar(|| drop(writeln!(io::stderr(), "{line}")));
}

/// A line on stdout.
pub(crate) fn print(line: impl Display) -> Result<()> {
    writeln!(io::stdout(), "{line}").map_err(output_error)
}

pub(crate) fn output_error(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Error::new(Kind::ClosedPipe, error),
        _ => Error::from(error).context("cannot write the output"),
    }
}
