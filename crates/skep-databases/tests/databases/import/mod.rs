//! Helpers for reading, and what is particular to MySQL and SQLite.

mod ranges;
mod snapshots;
mod sqlite;
mod values;

use std::thread;

use arrow::array::RecordBatch;
use skep_config::Connection;
use skep_databases::{Description, Floor, Reading, Relation, Selection, Since, Snapshot, Source};
use skep_error::{Error, Result};
use skep_types::{Printer, parse};

pub(crate) fn connect(url: &str) -> Source {
    Source::connect(&Connection::parse(url).unwrap()).unwrap()
}

pub(crate) fn table(name: &str) -> Selection {
    Relation::Table(name.into()).into()
}

pub(crate) fn query(sql: &str) -> Selection {
    Relation::Query(sql.into()).into()
}

/// More rows than anyone could wait for.
pub(crate) fn endless() -> Selection {
    let tables = ["a", "b", "c", "d", "e"].map(|name| format!("information_schema.CHARACTER_SETS {name}"));
    // Without the hint, MySQL would write the join to disk before it sent a row.
    query(&format!("SELECT /*+ NO_BNL() */ REPEAT('x', 1000) FROM {}", tables.join(", ")))
}

pub(crate) fn filtered(selection: Selection, condition: &str) -> Selection {
    Selection { condition: Some(condition.into()), ..selection }
}

pub(crate) fn only(selection: Selection, columns: &[&str]) -> Selection {
    Selection { columns: Some(columns.iter().map(|&name| name.into()).collect()), ..selection }
}

pub(crate) fn types(description: &Description) -> Vec<String> {
    description.columns.iter().map(|column| column.hive_type.to_string()).collect()
}

/// Runs the readers side by side.
pub(crate) fn batches(reading: &Reading) -> Result<Vec<RecordBatch>> {
    thread::scope(|scope| {
        let readers = reading.readers().into_iter();
        let threads: Vec<_> = readers.map(|reader| scope.spawn(|| reader.collect::<Vec<_>>())).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}

/// Each row as one line with `|` between its values, sorted.
pub(crate) fn lines(reading: &Reading) -> Result<Vec<String>> {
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

pub(crate) fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

pub(crate) fn snapshot_of(source: &Source, selection: &Selection, jobs: usize) -> Result<Snapshot> {
    source.snapshot(std::slice::from_ref(selection), Some(jobs))
}

pub(crate) fn try_read(source: &Source, selection: &Selection, since: Option<&Since>) -> Result<Vec<String>> {
    source.describe(selection)?;
    lines(&snapshot_of(source, selection, 1)?.read(selection, since)?)
}

#[track_caller]
pub(crate) fn read(source: &Source, selection: &Selection) -> Vec<String> {
    try_read(source, selection, None).unwrap()
}

/// The message of the error, with its hints.
#[track_caller]
pub(crate) fn failure(source: &Source, selection: &Selection) -> String {
    explain(&try_read(source, selection, None).unwrap_err())
}

pub(crate) fn explain(error: &Error) -> String {
    [&[error.to_string()], error.hints()].concat().join("; ")
}

/// A snapshot on several connections. On a slow machine a lock can come too late, so this tries again.
fn parallel_snapshot(source: &Source, selections: &[Selection], jobs: usize) -> Snapshot {
    let mut snapshots = (0..50).map(|_| source.snapshot(selections, Some(jobs)).unwrap());
    snapshots.find(|snapshot| snapshot.connections() > 1).unwrap()
}

#[track_caller]
pub(crate) fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}

pub(crate) fn ids(source: &Source, columns: &[usize], floor: Floor) -> String {
    let rows = try_read(source, &table("t"), Some(&Since { columns: columns.to_vec(), floor })).unwrap();
    rows.iter().map(|row| row.split('|').next().unwrap()).collect()
}

pub(crate) fn time(text: &str) -> Floor {
    Floor::Timestamp(parse::timestamp(text.as_bytes()).unwrap().value)
}
