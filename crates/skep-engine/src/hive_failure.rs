//! Hive's numbers and words for a failure, which scripts and drivers match on.

use skep_error::{Error, Kind, Reason};

/// How Hive reports a kind of failure.
pub struct HiveFailure {
    pub number: u32,
    pub sql_state: &'static str,
    exception: &'static str,
}

const UNNUMBERED: u32 = 40000;
/// The statement compiled, and then failed.
const FAILED_TASK: HiveFailure =
    HiveFailure { number: 1, sql_state: "08S01", exception: "Execution Error, return code 1:" };

impl HiveFailure {
    pub fn of(error: &Error) -> Self {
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

    pub fn line(&self, message: &str) -> String {
        match self.number {
            1 | UNNUMBERED => format!("FAILED: {} {message}", self.exception),
            number => format!("FAILED: {} [Error {number}]: {message}", self.exception),
        }
    }

    /// Whether Hive would have found it before running anything.
    pub fn is_in_compiling(&self) -> bool {
        self.number != FAILED_TASK.number
    }

    /// As HiveServer2 words it.
    pub fn server_line(&self, message: &str) -> String {
        let stage = if self.is_in_compiling() { "compiling" } else { "processing" };
        format!("Error while {stage} statement: {}", self.line(message))
    }
}
