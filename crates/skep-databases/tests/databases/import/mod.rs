//! Reading MySQL and SQLite.

mod failures;
mod ranges;
mod since;
mod snapshots;
mod sqlite;
mod values;

use std::thread;

use arrow::array::RecordBatch;
use skep_config::Connection;
use skep_databases::{Description, Reading, Relation, Selection, Since, Snapshot, Source};
use skep_error::{Error, Result};
use skep_types::Printer;

fn connect(url: &str) -> Source {
    Source::connect(&Connection::parse(url).unwrap()).unwrap()
}

fn table(name: &str) -> Selection {
    Relation::Table(name.into()).into()
}

fn query(sql: &str) -> Selection {
    Relation::Query(sql.into()).into()
}

/// More rows than anyone could wait for.
fn endless() -> Selection {
    let tables = ["a", "b", "c", "d", "e"].map(|name| format!("information_schema.CHARACTER_SETS {name}"));
    // Without the hint, MySQL would write the join to disk before it sent a row.
    query(&format!("SELECT /*+ NO_BNL() */ REPEAT('x', 1000) FROM {}", tables.join(", ")))
}

fn filtered(selection: Selection, condition: &str) -> Selection {
    Selection { condition: Some(condition.into()), ..selection }
}

fn only(selection: Selection, columns: &[&str]) -> Selection {
    Selection { columns: Some(columns.iter().map(|&name| name.into()).collect()), ..selection }
}

fn types(description: &Description) -> Vec<String> {
    description.columns.iter().map(|column| column.hive_type.to_string()).collect()
}

/// Runs the readers side by side.
fn batches(reading: &Reading) -> Result<Vec<RecordBatch>> {
    thread::scope(|scope| {
        let readers = reading.readers().into_iter();
        let threads: Vec<_> = readers.map(|reader| scope.spawn(|| reader.collect::<Vec<_>>())).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}

/// Each row as one line with `|` between its values, sorted.
fn lines(reading: &Reading) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for batch in batches(reading)? {
        let printers: Vec<_> = batch.columns().iter().map(|array| Printer::new(array).unwrap()).collect();
        lines.extend((0..batch.num_rows()).map(|row| {
            let values = printers.iter().map(|printer| printer.text(row).unwrap_or("NULL".into()));
            values.collect::<Vec<_>>().join("|")
        }));
    }
    Ok(sorted(lines))
}

fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

fn snapshot_of(source: &Source, selection: &Selection, jobs: usize) -> Result<Snapshot> {
    source.snapshot(std::slice::from_ref(selection), Some(jobs))
}

fn try_read(source: &Source, selection: &Selection, since: Option<&Since>) -> Result<Vec<String>> {
    source.describe(selection)?;
    lines(&snapshot_of(source, selection, 1)?.read(selection, since)?)
}

#[track_caller]
fn read(source: &Source, selection: &Selection) -> Vec<String> {
    try_read(source, selection, None).unwrap()
}

/// The message of the error, with its hints.
#[track_caller]
fn failure(source: &Source, selection: &Selection) -> String {
    explain(&try_read(source, selection, None).unwrap_err())
}

fn explain(error: &Error) -> String {
    [&[error.to_string()], error.hints()].concat().join("; ")
}

/// A snapshot on several connections. On a slow machine a lock can come too late, so this tries again.
fn parallel_snapshot(source: &Source, selections: &[Selection], jobs: usize) -> Snapshot {
    let mut snapshots = (0..50).map(|_| source.snapshot(selections, Some(jobs)).unwrap());
    snapshots.find(|snapshot| snapshot.connections() > 1).unwrap()
}

#[track_caller]
fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}
