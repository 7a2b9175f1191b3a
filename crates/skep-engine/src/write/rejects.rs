//! Rows that do not fit, set aside under a limit that the user chose.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use skep_config::Tolerance;
use skep_error::{Context, Error, Result};
use skep_types::{Column, Printer};
use tempfile::NamedTempFile;

/// Keeps one JSON object for each row: its values, and why it was rejected.
pub struct Rejects {
    folder: PathBuf,
    table: String,
    limit: u64,
    /// The file is removed again if the write fails, since the rows are then still to be loaded.
    kept: Mutex<(u64, Option<NamedTempFile>)>,
}

impl Rejects {
    pub fn new(home: &Path, table: &str, tolerance: &Tolerance) -> Self {
        let limit = tolerance.max_rejects.unwrap_or(0);
        Self { folder: home.join("rejects"), table: table.to_owned(), limit, kept: Mutex::default() }
    }

    /// A hint that names a way out both as a flag and as the table's setting.
    pub(super) fn way_out(&self, what: &str, flag: &str, setting: &str) -> String {
        format!("{what}: import with {flag}, or set {setting} under [tables.\"{}\"] in config.toml", self.table)
    }

    /// The hint for a value that rounding would make fit.
    pub fn rounding_hint(&self) -> String {
        self.way_out("round such values", "--round", "round = true")
    }

    /// Keeps a row, or gives `refusal` back once the limit is reached.
    pub fn add(&self, columns: &[Column], values: &[Printer], row: usize, refusal: Error) -> Result<()> {
        let refusal = refusal.hint(self.way_out("set such rows aside", "--max-rejects N", "max_rejects = N"));
        let (count, file) = &mut *self.kept.lock();
        match self.limit {
            0 => return Err(refusal),
            limit if *count == limit => return Err(refusal.context(format!("more than {limit} rows were rejected"))),
            _ => *count += 1,
        }
        let mut line = format!("{{\"reason\":{},\"row\":{{", json(&refusal.to_string())).into_bytes();
        for (index, (column, value)) in columns.iter().zip(values).enumerate() {
            write!(line, "{}{}:", if index > 0 { "," } else { "" }, json(&column.name))?;
            value.write_json(row, &mut line);
        }
        line.extend_from_slice(b"}}\n");
        let open = file.take().map_or_else(|| self.create(), Ok);
        open.and_then(|open| file.insert(open).write_all(&line)).context(|| self.failure())
    }

    /// The number of rows, and where they are.
    pub(super) fn finish(&self) -> Result<(u64, Option<PathBuf>)> {
        let (count, file) = &mut *self.kept.lock();
        let keep = |file: NamedTempFile| file.as_file().sync_all().and_then(|()| Ok(file.keep()?.1));
        Ok((*count, file.take().map(keep).transpose().context(|| self.failure())?))
    }

    fn create(&self) -> std::io::Result<NamedTempFile> {
        fs::create_dir_all(&self.folder)?;
        let name: String = self.table.chars().take(50).collect();
        let name = name.replace(|character: char| !character.is_alphanumeric() && character != '.', "_");
        let prefix = format!("{name}-{}-", chrono::Local::now().format("%Y%m%d-%H%M%S"));
        tempfile::Builder::new().prefix(&prefix).suffix(".jsonl").tempfile_in(&self.folder)
    }

    fn failure(&self) -> String {
        format!("cannot keep the rejected rows in {}", self.folder.display())
    }
}

fn json(text: &str) -> serde_json::Value {
    text.into()
}
