//! An import, in the mode that makes its day safe to run again.

use itertools::Itertools;
use skep_engine::Session;
use skep_error::{Error, Result};
use skep_jobs::words::count;
use skep_jobs::{Import, ImportMode, ImportOptions, Imported};
use skep_warehouse::Slice;

use super::marks::Marks;
use super::overwrite::{OwnPartitions, keep_other_days};
use super::write::Write;
use super::{Attempt, Done, partitions};
use crate::plan::{Origin, Task, Work};

pub(super) fn run(
    task: &Task,
    attempt: &Attempt,
    session: &mut Session,
    source: &Origin,
    tables: &[String],
    options: &ImportOptions,
) -> Result<Done> {
    let mut marks = Marks::load(session.warehouse(), task, attempt)?;
    if let Some(done) = marks.done_before() {
        return Ok(done);
    }
    let mut job = match source {
        Origin::Database(connection) => options.database_job(connection.clone(), tables)?,
        Origin::File(path) => options.file_job(path, tables)?,
    };
    let (mut replaces, mut remarks) = (settle_mode(task, &mut job)?, Vec::new());
    if let Some(held) = attempt.held {
        job.except = held.to_vec();
        replaces.retain(|slice| !held.contains(&slice.table));
        if task.dated.is_empty() {
            // With no mode, an import stops rather than replace rows.
            job.mode.take_if(|mode| *mode == ImportMode::Overwrite);
        }
        remarks.extend(held.iter().map(|table| format!("kept the day's rows in {table}")));
    }
    let may_take_part = task.dated.is_empty()
        && !task.is_snapshot
        && matches!(task.work, Work::Import { has_whole_partitions: false, .. });
    let own = (may_take_part && job.mode == Some(ImportMode::Overwrite)).then(|| OwnPartitions::new(task, attempt));
    job.approve = own.clone().map(|own| keep_other_days(own, job.condition.clone()));
    if !options.overwrite {
        replaces.iter().try_for_each(|slice| partitions::refuse_increments(session.warehouse(), slice))?;
    }
    marks.own.is_done = true;
    let write =
        Write::new(task, attempt, session, &marks, replaces).repeatable(!job.incremental.is_empty()).noting(own);
    let imported = write.run(session, (&mut marks, &mut remarks), |session| skep_jobs::import(session, &job))?;
    let mut done = imported.map(summary).unwrap_or_default();
    done.remarks.extend(remarks);
    Ok(done)
}

/// Gives the job a mode if it needs one, and returns the partitions that it replaces.
fn settle_mode(task: &Task, job: &mut Import) -> Result<Vec<Slice>> {
    if !job.incremental.is_empty() || matches!(job.mode, Some(ImportMode::Merge(_))) {
        return Ok(Vec::new());
    }
    if !task.dated.is_empty() {
        job.mode.get_or_insert(ImportMode::Append);
        return Ok(partitions::own_slices(task));
    }
    match job.mode {
        // None of a whole database's tables exists yet.
        None if task.writes.is_empty() && !job.partition.is_empty() => {}
        None if task.is_snapshot => job.mode = Some(ImportMode::Overwrite),
        None => {
            return Err(Error::usage("the source depends on the date, but the place that it is written to does not")
                .hint("keep each day apart: partition = { dt = \"${date}\" }")
                .hint("or say what becomes of other days' rows: --merge-key COLUMNS, --append or --overwrite"));
        }
        Some(_) => {}
    }
    Ok(Vec::new())
}

fn summary(Imported { tables, created_database, .. }: Imported) -> Done {
    let mut remarks = Vec::from_iter(created_database.map(|name| format!("created the database {name}")));
    match &tables[..] {
        [only] => remarks.extend(only.remarks()),
        _ => {
            let total = tables.len();
            remarks.push(count(total as u64, "table"));
            // What is said of many tables is said once.
            let all = tables.iter().flat_map(|it| it.remarks().into_iter().map(move |remark| (remark, &it.table)));
            let by_remark = all.into_group_map().into_iter().sorted();
            remarks.extend(by_remark.map(|(remark, tables)| match tables[..] {
                [table] => format!("{table}: {remark}"),
                _ if tables.len() == total => format!("each: {remark}"),
                _ => format!("{}: {remark}", count(tables.len() as u64, "table")),
            }));
        }
    }
    Done { rows: tables.iter().map(|table| table.written.rows).sum(), remarks }
}
