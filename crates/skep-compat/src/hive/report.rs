//! What each program says on stderr, and its exit code.

use std::time::Duration;

use skep_error::{Error, Kind, Reason};
use skep_terminal::script::Answer;
use skep_terminal::{count, say, show_error_as, written_remarks};

use super::Program;

/// How Hive reports a kind of failure.
struct Failure {
    number: u32,
    sql_state: &'static str,
    exception: &'static str,
}

const UNNUMBERED: u32 = 40000;
/// The statement compiled, and then failed.
const FAILED_TASK: Failure = Failure { number: 1, sql_state: "08S01", exception: "Execution Error, return code 1:" };

impl Failure {
    fn of(error: &Error) -> Self {
        let (number, sql_state) = match (error.reason(), error.kind()) {
            (Some(Reason::Syntax), _) => {
                return Self { number: UNNUMBERED, sql_state: "42000", exception: "ParseException" };
            }
            (Some(Reason::Setting), _) => return Self { sql_state: "42000", ..FAILED_TASK },
            (Some(Reason::UnknownTable), _) => (10001, "42S02"),
            (Some(Reason::UnknownColumn), _) => (10002, "42000"),
            (Some(Reason::UnknownName), _) => (10004, "42000"),
            (Some(Reason::UnknownPartition), _) => (10006, "42000"),
            (Some(Reason::AmbiguousColumn), _) => (10007, "42000"),
            (Some(Reason::UnknownFunction), _) => (10011, "42000"),
            (Some(Reason::NotGrouped), _) => (10025, "42000"),
            (Some(Reason::InsertColumnCount), _) => (10044, "42000"),
            (Some(Reason::UnknownDatabase), _) => (10072, "42000"),
            (Some(Reason::NoStaticPartition), _) => (10096, "42000"),
            (Some(Reason::TruncatesExternal), _) => (10146, "42000"),
            (None, Kind::Invalid | Kind::NotFound | Kind::Unsupported) => (UNNUMBERED, "42000"),
            (None | Some(Reason::Overlapped | Reason::Passing | Reason::UnknownResult), _) => return FAILED_TASK,
        };
        Self { number, sql_state, exception: "SemanticException" }
    }

    fn line(&self, message: &str) -> String {
        match self.number {
            1 | UNNUMBERED => format!("FAILED: {} {message}", self.exception),
            number => format!("FAILED: {} [Error {number}]: {message}", self.exception),
        }
    }
}

impl Program {
    /// The original's first line, followed by our own place and hints.
    pub(super) fn show_failure(self, error: &Error) {
        let failure = Failure::of(error);
        show_error_as(error, |message| match self {
            Self::Hive => failure.line(message),
            Self::SparkSql => format!("Error in query: {message}"),
            Self::Beeline => {
                let Failure { number, sql_state, .. } = failure;
                let stage = if number == FAILED_TASK.number { "processing" } else { "compiling" };
                let line = failure.line(message);
                format!("Error: Error while {stage} statement: {line} (state={sql_state},code={number})")
            }
        });
    }

    /// The exit code of a script that ends in this error.
    pub(super) fn exit_code(self, error: &Error) -> u8 {
        match self {
            Self::Hive => Failure::of(error).number.to_le_bytes()[0],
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
