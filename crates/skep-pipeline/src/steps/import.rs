//! An import, in the mode that makes its day safe to run again.

use std::collections::HashSet;

use itertools::Itertools;
use skep_engine::Session;
use skep_error::{Error, Kind, Result};
use skep_hiveql::backticked;
use skep_jobs::words::count;
use skep_jobs::{Approve, Import, ImportMode, ImportOptions, Imported};
use skep_types::Printer;
use skep_warehouse::{Slice, Table, partition_name};

use super::marks::Marks;
use super::write::Write;
use super::{Attempt, Done, partitions};
use crate::plan::{Origin, Task};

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
    let replaces = settle_mode(task, &mut job)?;
    if !options.overwrite {
        replaces.iter().try_for_each(|slice| partitions::refuse_increments(session.warehouse(), slice))?;
    }
    marks.own.is_done = true;
    let (write, mut remarks) = (Write::new(task, attempt, session, &marks, replaces), Vec::new());
    let write = write.repeatable(!job.incremental.is_empty());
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
        Some(ImportMode::Overwrite) if !task.is_snapshot => job.approve = job.condition.clone().map(keep_other_days),
        Some(_) => {}
    }
    Ok(Vec::new())
}

/// A day's rows must not replace a dynamic partition, such as a month's, that also holds rows which were not read.
fn keep_other_days(condition: String) -> Approve {
    Box::new(move |session: &Session, table: &Table, staged: &[&Vec<String>]| {
        if table.partition_keys.is_empty() || staged.is_empty() {
            return Ok(());
        }
        let staged = HashSet::from_iter(staged.iter().copied());
        match find_outsider(session, table, &condition, &staged) {
            Ok(Some(values)) => {
                let partition = partition_name(&table.partition_keys, &values);
                Err(Error::refused(format!("overwriting {partition} would lose rows that do not meet --where"))
                    .hint("partition by the day, widen --where to whole partitions, or use --merge-key COLUMNS"))
            }
            Err(error) if matches!(error.kind(), Kind::External | Kind::Interrupted) => Err(error),
            // The condition is in the source's SQL, and need not be valid here.
            Ok(None) | Err(_) => Ok(()),
        }
    })
}

/// One of the `staged` partitions that now holds a row outside the condition.
fn find_outsider(
    session: &Session,
    table: &Table,
    condition: &str,
    staged: &HashSet<&Vec<String>>,
) -> Result<Option<Vec<String>>> {
    let keys = table.partition_keys.iter().map(|key| backticked(&key.name)).collect_vec();
    let among = keys.iter().enumerate().map(|(place, key)| {
        let values = staged.iter().map(|values| &values[place]).unique().map(|it| skep_hiveql::quote_string(it));
        format!("CAST({key} AS string) IN ({})", values.format(", "))
    });
    let sql = format!(
        "SELECT DISTINCT {} FROM {}.{} WHERE {} AND NOT coalesce((\n{condition}\n), false)",
        keys.join(", "),
        backticked(&table.name.database),
        backticked(&table.name.table),
        among.format(" AND "),
    );
    for batch in Session::new(session.warehouse().clone()).query(&sql, None)? {
        let batch = batch?;
        let columns = batch.columns().iter().map(|array| Printer::new(array)).collect::<Result<Vec<_>>>()?;
        let mut rows = (0..batch.num_rows()).map(|row| columns.iter().filter_map(|it| it.text(row)).collect_vec());
        if let Some(values) = rows.find(|values| staged.contains(values)) {
            return Ok(Some(values));
        }
    }
    Ok(None)
}

fn summary(Imported { tables, created_database, .. }: Imported) -> Done {
    let mut remarks = Vec::from_iter(created_database.map(|name| format!("created the database {name}")));
    match &tables[..] {
        [only] => remarks.extend(only.remarks()),
        _ => {
            remarks.push(count(tables.len() as u64, "table"));
            // What is said of many tables is said once.
            let all = tables.iter().flat_map(|it| it.remarks().into_iter().map(move |remark| (remark, &it.table)));
            let by_remark = all.into_group_map().into_iter().sorted();
            remarks.extend(by_remark.map(|(remark, tables)| match tables[..] {
                [table] => format!("{table}: {remark}"),
                _ => format!("{}: {remark}", count(tables.len() as u64, "table")),
            }));
        }
    }
    Done { rows: tables.iter().map(|table| table.written.rows).sum(), remarks }
}
