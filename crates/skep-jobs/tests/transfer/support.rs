//! A warehouse of a test's own, and short ways to describe a transfer.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use skep_config::Config;
use skep_engine::{Outcome, Session, statements};
use skep_error::Result;
use skep_formats::Dialect;
use skep_jobs::transfer::{
    Existing, FileNames, FolderFormat, FolderTarget, Input, Limits, Named, Stem, Target, Transfer, Transferred,
};
use skep_types::{Column, HiveType, Printer, arrow_schema};
use skep_warehouse::Warehouse;
use tempfile::TempDir;

pub(crate) struct Site {
    pub(crate) session: Session,
    home: TempDir,
}

impl Site {
    pub(crate) fn new(script: &str) -> Self {
        let home = TempDir::new().unwrap();
        let warehouse = Warehouse::open(&Config::load_from(home.path()).unwrap()).unwrap();
        let mut site = Self { session: Session::new(Arc::new(warehouse)), home };
        site.sql(script);
        site
    }

    /// The sorted rows of the last statement.
    pub(crate) fn sql(&mut self, script: &str) -> Vec<String> {
        let run = |statement| match self.session.execute(statement).unwrap() {
            Outcome::Rows(rows) => lines(rows).unwrap(),
            _ => Vec::new(),
        };
        statements(script, None).iter().map(run).fold(Vec::new(), |_, rows| rows)
    }

    fn path(&self, path: &str) -> PathBuf {
        self.home.path().join(format!("fs{path}"))
    }

    pub(crate) fn put(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    /// `name:contents` of all that a folder holds.
    pub(crate) fn list(&self, folder: &str) -> Vec<String> {
        let show = |entry: fs::DirEntry| {
            format!("{}:{}", entry.file_name().display(), fs::read_to_string(entry.path()).unwrap_or_default())
        };
        let mut all: Vec<_> = fs::read_dir(self.path(folder)).unwrap().map(|entry| show(entry.unwrap())).collect();
        all.sort();
        all
    }

    /// As Sqoop writes one.
    pub(crate) fn folder(&self, path: &str, existing: Existing) -> FolderTarget {
        let stem = Stem::NumberedOn("part-m-".to_owned());
        FolderTarget {
            folder: self.session.warehouse().locate(path).unwrap(),
            format: FolderFormat::Text(Dialect::default()),
            named: Named::default(),
            existing,
            file_names: FileNames { stem, suffix: None, at_least_one: true, success_marker: true },
        }
    }

    pub(crate) fn write(&self, target: FolderTarget, rows: &[&str]) -> Result<Transferred> {
        self.send(Target::Folder(Box::new(target)), Limits::default(), "id|name", rows)
    }

    /// `|` parts the names and the values, which are all strings.
    pub(crate) fn send(&self, target: Target, limits: Limits, names: &str, rows: &[&str]) -> Result<Transferred> {
        let columns: Vec<_> = names.split('|').map(|name| Column::new(name, HiveType::String)).collect();
        let values = |place| rows.iter().map(move |row| row.split('|').nth(place).filter(|value| *value != "NULL"));
        let arrays = (0..columns.len()).map(|place| Arc::new(values(place).collect::<StringArray>()) as ArrayRef);
        let batch = RecordBatch::try_new(arrow_schema(&columns), arrays.collect()).unwrap();
        let transfer = Transfer::begin(&self.session, target, limits)?;
        let input = transfer.read_batches(columns, vec![Box::new([Ok(batch)].into_iter())]);
        transfer.write(input)
    }

    /// The sorted rows of a source.
    pub(crate) fn read(
        &self,
        limits: Limits,
        source: impl for<'a> FnOnce(&Transfer<'a>) -> Result<Input<'a>>,
    ) -> Result<(Vec<String>, Transferred)> {
        self.consume(limits, |transfer| source(&transfer).and_then(|input| transfer.write(input)))
    }

    pub(crate) fn consume(
        &self,
        limits: Limits,
        write: impl FnOnce(Transfer) -> Result<Transferred>,
    ) -> Result<(Vec<String>, Transferred)> {
        let mut rows = Vec::new();
        let consume = Box::new(|_: &[Column], batches| lines(batches).map(|all| rows = all));
        let transfer = Transfer::begin(&self.session, Target::Consumer("test".to_owned(), consume), limits)?;
        let transferred = write(transfer)?;
        Ok((rows, transferred))
    }
}

fn lines(batches: impl Iterator<Item = Result<RecordBatch>>) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for batch in batches {
        let batch = batch?;
        let printers: Vec<_> = batch.columns().iter().map(|array| Printer::new(array).unwrap()).collect();
        let values = |row| Vec::from_iter(printers.iter().map(|it| it.text(row).unwrap_or_else(|| "NULL".to_owned())));
        lines.extend((0..batch.num_rows()).map(|row| values(row).join("|")));
    }
    lines.sort();
    Ok(lines)
}

#[track_caller]
pub(crate) fn assert_refused<T>(outcome: Result<T>, parts: &[&str]) {
    let error = outcome.err().expect("it was not refused");
    let text = format!("{error} {}", error.hints().join(" "));
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}
