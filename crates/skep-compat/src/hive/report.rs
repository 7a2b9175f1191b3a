//! What each program says on stderr, and its exit code.

use std::time::Duration;

use skep_engine::HiveFailure;
use skep_error::Error;
use skep_terminal::script::Answer;
use skep_terminal::{count, say, show_error_as, written_remarks};

use super::Program;

impl Program {
    /// The original's first line, followed by our own place and hints.
    pub(super) fn show_failure(self, error: &Error) {
        let failure = HiveFailure::of(error);
        show_error_as(error, |message| match self {
            Self::Hive => failure.line(message),
            Self::SparkSql => format!("Error in query: {message}"),
            Self::Beeline => {
                let HiveFailure { number, sql_state, .. } = failure;
                format!("Error: {} (state={sql_state},code={number})", failure.server_line(message))
            }
        });
    }

    /// The exit code of a script that ends in this error.
    pub(super) fn exit_code(self, error: &Error) -> u8 {
        match self {
            Self::Hive => HiveFailure::of(error).number.to_le_bytes()[0],
            Self::Beeline => 2,
            Self::SparkSql => 1,
        }
    }

    pub(super) fn show_answer(self, answer: &Answer, taken: Duration) {
        if let Answer::Written { target, written } = answer {
            let headline = format!("Wrote {} into {target}", count(written.rows, "row"));
            say([vec![headline], written_remarks(written)].concat().join("; "));
        }
        let seconds = format!("{:.3} seconds", taken.as_secs_f64());
        say(match (self, answer) {
            (Self::Hive, Answer::Rows(0)) => format!("Time taken: {seconds}"),
            (Self::Hive, Answer::Rows(rows)) => format!("Time taken: {seconds}, Fetched: {rows} row(s)"),
            (Self::Hive, _) => format!("OK\nTime taken: {seconds}"),
            (Self::SparkSql, Answer::Rows(rows @ 1..)) => format!("Time taken: {seconds}, Fetched {rows} row(s)"),
            (Self::SparkSql, _) => format!("Time taken: {seconds}"),
            (Self::Beeline, Answer::Rows(0)) => format!("No rows selected ({seconds})"),
            (Self::Beeline, Answer::Rows(rows)) => format!("{} selected ({seconds})", count(*rows, "row")),
            (Self::Beeline, _) => format!("No rows affected ({seconds})"),
        });
    }
}
