//! Rows that do not fit, set aside under a limit that the user chose.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_config::Tolerance;
use skep_error::{Context, Error, Result};
use skep_types::{Column, Printer};
use skep_warehouse::{Location, Staging, Storage};
use tempfile::NamedTempFile;

/// Keeps one JSON object for each row: its values, and why it was rejected.
pub struct Rejects {
    folder: PathBuf,
    rules: Rules,
    /// On an executor, which hands its rows over.
    is_delegated: bool,
    first: OnceLock<Error>,
    /// The file is removed again if the write fails, since the rows are then still to be loaded.
    kept: Mutex<(u64, Option<NamedTempFile>)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Rules {
    table: String,
    limit: u64,
    /// `None` for a native command.
    advice: Option<Advice>,
}

/// The rows that one task has rejected.
#[derive(Serialize, Deserialize)]
pub(super) struct Rejected {
    count: u64,
    first: Error,
    /// Their lines, in the staging folder.
    file: Location,
}

/// The ways out that a drop-in command has in its own terms, such as `import with --hive-drop-import-delims`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Advice {
    pub to_reject: Option<String>,
    pub to_replace_delimiters: Option<String>,
}

impl Rejects {
    pub fn new(home: &Path, table: &str, tolerance: &Tolerance) -> Self {
        let rules = Rules { table: table.to_owned(), limit: tolerance.max_rejects.unwrap_or(0), advice: None };
        Self { folder: home.join("rejects"), is_delegated: false, ..Self::delegated(home, rules) }
    }

    pub(super) fn delegated(home: &Path, rules: Rules) -> Self {
        Self { folder: home.join("tmp"), rules, is_delegated: true, first: OnceLock::new(), kept: Mutex::default() }
    }

    /// For a command that has none of the native flags.
    #[must_use]
    pub fn with_advice(mut self, advice: Advice) -> Self {
        self.rules.advice = Some(advice);
        self
    }

    pub(super) fn rules(&self) -> Rules {
        self.rules.clone()
    }

    /// A hint that names a way out both as a flag and as the table's setting.
    fn way_out(&self, what: &str, flag: &str, setting: &str, own: fn(&Advice) -> Option<&String>) -> String {
        let first = match &self.rules.advice {
            None => format!("import with {flag}, or "),
            Some(advice) => own(advice).map(|way| format!("{way}, or ")).unwrap_or_default(),
        };
        format!("{what}: {first}set {setting} under [tables.\"{}\"] in config.toml", self.rules.table)
    }

    pub(super) fn replacing_hint(&self) -> String {
        let (flag, setting) = ("--replace-delimiters ' '", "replace_delimiters = \" \"");
        self.way_out("replace them", flag, setting, |advice| advice.to_replace_delimiters.as_ref())
    }

    /// The hint for a value that rounding would make fit.
    pub fn rounding_hint(&self) -> String {
        self.way_out("round such values", "--round", "round = true", |_| None)
    }

    /// Keeps a row, or gives `refusal` back once the limit is reached.
    pub fn add(&self, columns: &[Column], values: &[Printer], row: usize, refusal: Error) -> Result<()> {
        let mut kept = self.kept.lock();
        self.count_in(&mut kept.0, 1, &refusal)?;
        let mut line = format!("{{\"reason\":{},\"row\":{{", json(&refusal.to_string())).into_bytes();
        for (index, (column, value)) in columns.iter().zip(values).enumerate() {
            write!(line, "{}{}:", if index > 0 { "," } else { "" }, json(&column.name))?;
            value.write_json(row, &mut line);
        }
        line.extend_from_slice(b"}}\n");
        self.append(&mut kept.1, &mut &line[..])
    }

    fn count_in(&self, count: &mut u64, more: u64, refusal: &Error) -> Result<()> {
        self.first.get_or_init(|| refusal.clone());
        let Rules { table, limit, .. } = &self.rules;
        if *count + more <= *limit {
            *count += more;
            return Ok(());
        }
        let way_out =
            self.way_out("set such rows aside", "--max-rejects N", "max_rejects = N", |it| it.to_reject.as_ref());
        // Rows that are read with no table's name have no settings.
        let refusal = if table.is_empty() { refusal.clone() } else { refusal.clone().hint(way_out) };
        Err(if *limit == 0 { refusal } else { refusal.context(format!("more than {limit} rows were rejected")) })
    }

    fn append(&self, file: &mut Option<NamedTempFile>, lines: &mut dyn Read) -> Result<()> {
        let open = file.take().map_or_else(|| self.create(), Ok);
        open.and_then(|open| io::copy(lines, file.insert(open))).map(drop).context(|| self.failure())
    }

    pub(super) fn hand_over(&self, staging: &Staging) -> Result<Option<Rejected>> {
        let (count, file) = &mut *self.kept.lock();
        let Some((lines, first)) = file.take().zip(self.first()) else { return Ok(None) };
        Ok(Some(Rejected { count: *count, first, file: staging.put(&mut lines.reopen()?)? }))
    }

    /// Each task keeps to the limit by itself. Here they are held to it together.
    pub(super) fn take_over(&self, rejected: &Rejected, storage: &dyn Storage) -> Result<()> {
        let (count, file) = &mut *self.kept.lock();
        self.count_in(count, rejected.count, &rejected.first)?;
        self.append(file, &mut storage.open(&rejected.file)?)
    }

    /// Why the first row was rejected.
    pub fn first(&self) -> Option<Error> {
        self.first.get().cloned()
    }

    pub fn count(&self) -> u64 {
        self.kept.lock().0
    }

    /// The number of rows, and where they are.
    pub fn finish(&self) -> Result<(u64, Option<PathBuf>)> {
        let (count, file) = &mut *self.kept.lock();
        let keep = |file: NamedTempFile| file.as_file().sync_all().and_then(|()| Ok(file.keep()?.1));
        Ok((*count, file.take_if(|_| !self.is_delegated).map(keep).transpose().context(|| self.failure())?))
    }

    fn create(&self) -> io::Result<NamedTempFile> {
        fs::create_dir_all(&self.folder)?;
        let name: String = self.rules.table.chars().take(50).collect();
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
