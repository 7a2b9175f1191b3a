//! An export. Its rows and its mark are in two databases, so an append notes its intent before it commits.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use skep_config::Connection;
use skep_engine::Session;
use skep_error::Result;
use skep_jobs::words::export_remarks;
use skep_jobs::{ExportMode, ExportOptions};

use super::marks::Marks;
use super::{Attempt, Done};
use crate::plan::Task;

pub(super) fn run(
    task: &Task,
    attempt: &Attempt,
    session: &mut Session,
    connection: &Connection,
    table: &str,
    options: &ExportOptions,
) -> Result<Done> {
    let (job, warehouse) = (options.job(connection.clone(), table)?, Arc::clone(session.warehouse()));
    let done = |(exported, rejects): (_, Option<PathBuf>)| Done {
        remarks: export_remarks(&exported, rejects.as_deref()),
        rows: exported.rows,
    };
    if !matches!(job.mode, None | Some(ExportMode::Append)) {
        return skep_jobs::export(session, &job).map(done);
    }
    let mut marks = Marks::load(&warehouse, task, attempt)?;
    if let Some(done) = marks.done_before() {
        return Ok(done);
    }
    // With no mode, a restated export is refused anyway if the table holds rows.
    if (job.mode.is_some() || marks.own.is_in_doubt) && !marks.should_send(task, attempt, table)? {
        return Ok(Done { rows: 0, remarks: vec!["skipped, since its rows are taken to be there".to_owned()] });
    }
    marks.own.is_in_doubt = false;
    let marks = Arc::new(Mutex::new(marks));
    let announce = {
        let (marks, warehouse) = (Arc::clone(&marks), Arc::clone(&warehouse));
        move || {
            let mut marks = marks.lock();
            marks.own.is_in_doubt = true;
            marks.commit(&warehouse)
        }
    };
    let outcome = skep_jobs::export_announced(session, &job, announce);
    let mut marks = marks.lock();
    let done = outcome.map(done).map_err(|error| marks.settle(&warehouse, error))?;
    (marks.own.is_done, marks.own.is_in_doubt, marks.own.rows) = (true, false, done.rows);
    marks.commit(&warehouse).map(|()| done)
}
