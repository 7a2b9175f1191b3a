//! Running one task so that it can be killed at any point and run again.

mod check;
mod export;
mod import;
mod marks;
mod overwrite;
mod partitions;
mod script;
mod shell;
mod write;

use chrono::NaiveDate;
use skep_engine::Session;
use skep_error::{Error, Reason, Result};
use skep_jobs::options::in_file_terms;
use skep_warehouse::TableName;

pub(crate) use self::partitions::{existing, targets};
use crate::plan::{Task, Work};

#[derive(Debug, Clone, Copy, Default)]
pub struct Attempt<'a> {
    pub pipeline: &'a str,
    pub day: NaiveDate,
    /// The same when an unfinished step is resumed, and new when a finished one is restated.
    pub token: &'a str,
    /// Whether the step was done for this day before, under another token.
    pub is_restated: bool,
    /// The tokens of the step's other days that may yet be resumed. The marks of all others are forgotten.
    pub unfinished: &'a [String],
    pub assumed: Option<Assumed>,
    /// For the snapshot of a past day: the tables that have that day already, and are left as they are.
    pub held: Option<&'a [TableName]>,
}

/// The user's word on an append that skep cannot tell is safe: `--assume-done STEP` or `--assume-undone STEP`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Assumed {
    /// Its rows are there, so it is skipped.
    Done,
    /// They are not, so it is run.
    Undone,
}

#[derive(Debug, Clone, Default)]
pub struct Done {
    pub rows: u64,
    pub remarks: Vec<String>,
}

/// `session` must be a fresh one. A failed check is an error that shows sample rows.
pub fn execute(task: &Task, attempt: &Attempt, session: &mut Session) -> Result<Done> {
    session.progress().check()?;
    match &task.work {
        Work::Import { source, tables, options, .. } => {
            import::run(task, attempt, session, source, tables, options).map_err(in_file_terms)
        }
        Work::Sql { statements } => script::run(task, attempt, session, statements),
        Work::Shell { command, environment, folder } => {
            shell::run(task, attempt, session, command, environment, folder)
        }
        Work::Check(check) => check::run(session, check).map_err(in_file_terms),
        Work::Export { connection, table, options } => {
            export::run(task, attempt, session, connection, table, options).map_err(in_file_terms)
        }
    }
}

/// Whether the step may well succeed, and can do no harm, if it is tried again with the same token.
pub fn is_passing(error: &Error) -> bool {
    matches!(error.reason(), Some(Reason::Passing | Reason::Overlapped))
}

/// Adds the ways in which the user can say whether an append's rows are there.
pub(crate) fn with_assumptions(error: Error, step: &str) -> Error {
    let step = format!("'{}'", step.replace('\'', r"'\''"));
    error
        .hint(format!("if the rows are there as they should be, run again with --assume-done {step}"))
        .hint(format!("if they are not there, or you have removed them, run again with --assume-undone {step}"))
}
