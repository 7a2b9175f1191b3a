//! The files to check: finding them, telling their kinds, and finding the one that a script names.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::OnceLock;

use itertools::Itertools;
use regex::Regex;
use skep_config::Config;
use skep_error::{Context, Error, Result};

use super::{FileKind, pattern};

pub(super) const MAX_FILE_BYTES: usize = 4 << 20;
const MAX_FOLDER_DEPTH: usize = 64;
/// How much of a file tells its kind.
const HEAD_BYTES: usize = 64 << 10;

static SHEBANG: LazyLock<Regex> = LazyLock::new(|| pattern(r"\A#!.*[/ ](ba|da|k|z)?sh\b"));
static DATAX_JOB: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?s)\bjob["']?\s*:(\s*\$|.*\b(reader|writer)["']?\s*:)"#));
static SQOOP_OPTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^\s*--(connect|username|table|target-dir|export-dir|hive-import)\s*$"));
static ONLY_MYSQL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) (mysql|mariadb)\ dump | navicat | sqlyog | phpmyadmin | /\*!\d{5} | \)\s*engine\s*= | \bauto_increment\b
          | \bforeign_key_checks\b | \bunlock\ tables\b | \bdefault\ charset\b | \bset\ names\ utf8
          | \b(character\ set|collate)\s*=?\s*(utf8|gbk|latin1) | \)\s*comment\s*= | \bdefault\ character\ set\b",
    )
});
static ONLY_HIVE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?im)^[^'\n]*\b(stored\s+as|partitioned\s+by|row\s+format|insert\s+overwrite|external\s+table)\b")
});

#[derive(Default)]
pub(super) struct Inputs {
    pub(super) files: Vec<(PathBuf, FileKind)>,
    pub(super) config: Config,
    /// The permanent functions that any of the files makes, each with its class. Known once all have been read.
    pub(super) functions: OnceLock<BTreeMap<String, String>>,
    /// Files of every kind, since a script may source any.
    by_name: HashMap<OsString, Vec<PathBuf>>,
}

impl Inputs {
    pub(super) fn find(paths: &[PathBuf]) -> Result<Self> {
        let mut inputs = Self::default();
        for path in paths {
            if fs::metadata(path).context(|| format!("cannot read {}", path.display()))?.is_dir() {
                inputs.add_folder(path, 0)?;
            } else if !inputs.add_file(path) {
                return Err(Error::invalid(format_args!("cannot tell what kind of file {} is", path.display())).hint(
                    "give a shell script (.sh, or with a #! line), .hql, .sql, a Sqoop options file or a DataX job",
                ));
            }
        }
        inputs.files = inputs.files.into_iter().unique_by(|(path, _)| identity(path)).collect();
        Ok(inputs)
    }

    fn add_folder(&mut self, folder: &Path, depth: usize) -> Result<()> {
        if depth > MAX_FOLDER_DEPTH {
            return Err(Error::invalid(format_args!("{} is over {MAX_FOLDER_DEPTH} folders deep", folder.display())));
        }
        let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let entries = entries.context(|| format!("cannot read {}", folder.display()))?;
        for entry in entries.iter().sorted_by_key(|entry| entry.file_name()) {
            // A link to a folder is left alone, since it may lead in a circle.
            if !entry.file_type()?.is_dir() {
                self.add_file(&entry.path());
            } else if !entry.file_name().as_encoded_bytes().starts_with(b".") {
                self.add_folder(&entry.path(), depth + 1)?;
            }
        }
        Ok(())
    }

    /// Whether the file is of a kind to check.
    fn add_file(&mut self, path: &Path) -> bool {
        let Some(name) = path.file_name().filter(|_| path.is_file()) else { return false };
        self.by_name.entry(name.to_owned()).or_default().push(path.to_owned());
        kind(path).map(|kind| self.files.push((path.to_owned(), kind))).is_some()
    }

    /// Scripts are often checked away from where they run. So a path that leads nowhere means the file whose own path
    /// ends most like it, and of those the nearest to the script.
    pub(super) fn locate(&self, written: &str, script: &Path) -> Option<PathBuf> {
        let written = Path::new(written);
        let beside = script.parent()?.join(written.strip_prefix(".").unwrap_or(written));
        if beside.is_file() {
            return Some(beside);
        }
        let likeness = |path: &&PathBuf| {
            let ending = path.iter().rev().zip(written.iter().rev()).take_while(|(a, b)| a == b).count();
            (ending, path.iter().zip(script).take_while(|(a, b)| a == b).count())
        };
        let best = self.by_name.get(written.file_name()?)?.iter().max_set_by_key(likeness);
        best.into_iter().unique().exactly_one().ok().cloned()
    }

    /// The checked files that a pattern such as `/opt/jobs/*.json` means, going by its last folder.
    pub(super) fn matching(&self, written: &str, script: &Path) -> Vec<String> {
        let (folder, name) = written.rsplit_once('/').unwrap_or((".", written));
        let Ok(name) = glob::Pattern::new(name) else { return Vec::new() };
        let is_in_folder = |path: &Path| match Path::new(folder).file_name() {
            Some(last) => path.parent().and_then(Path::file_name) == Some(last),
            None => path.parent() == script.parent(),
        };
        let names =
            self.files.iter().filter(|(path, _)| is_in_folder(path)).filter_map(|(path, _)| path.file_name()?.to_str());
        names.filter(|found| name.matches(found)).unique().map(|found| format!("{folder}/{found}")).collect()
    }
}

/// The same for every path to one file.
pub(super) fn identity(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

pub(super) fn read_start(path: &Path, most: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(most as u64).read_to_end(&mut bytes).map(|_| bytes)
}

pub(super) fn kind(path: &Path) -> Option<FileKind> {
    let head = read_start(path, HEAD_BYTES).unwrap_or_default();
    let head = String::from_utf8_lossy(&head);
    let head = head.trim_start_matches('\u{feff}');
    let is_options = || SQOOP_OPTION.is_match(head) && !head.contains("```") && !head.contains('\0');
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str()? {
        _ if crate::shims::is_shim(head.as_bytes()) => None,
        "sh" | "bash" => Some(FileKind::Shell),
        "sql" if ONLY_MYSQL.is_match(head) && !ONLY_HIVE.is_match(head) => Some(FileKind::Mysql),
        "sql" | "hql" | "hiveql" => Some(FileKind::Hiveql),
        _ if SHEBANG.is_match(head) => Some(FileKind::Shell),
        "json" | "job" if DATAX_JOB.is_match(head) => Some(FileKind::DataxJob),
        "" | "opt" | "opts" | "options" | "txt" | "par" | "conf" | "cfg" | "sqoop" if is_options() => {
            Some(FileKind::SqoopOptions)
        }
        _ => None,
    }
}
