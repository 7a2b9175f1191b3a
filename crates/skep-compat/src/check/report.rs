//! What a check found.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Serialize;

#[derive(Debug, Default)]
pub struct Report {
    pub files: Vec<FileReport>,
    /// The `hdfs://` and `jdbc:hive2://` addresses, and the like.
    pub addresses: BTreeMap<String, Reach>,
    /// The folders from which tools are called, each as a word for a shell, and the doors that each needs.
    pub folders: BTreeMap<String, BTreeSet<&'static str>>,
}

/// What skep does with an address.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// `local_aliases` lists it.
    Alias,
    /// A store that skep connects to.
    Store,
    /// A HiveServer2 of the configured cluster.
    ClusterServer,
    /// Refused until `local_aliases` lists it.
    Unknown,
}

#[derive(Debug)]
pub struct FileReport {
    pub path: PathBuf,
    pub kind: FileKind,
    pub findings: Vec<Finding>,
    /// Whether it names an address that is [`Reach::Unknown`].
    pub needs_alias: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    Shell,
    Hiveql,
    /// For MySQL to run, and so not checked.
    Mysql,
    SqoopOptions,
    DataxJob,
}

/// From the best to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Runs,
    CannotTell,
    Stops,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: PathBuf,
    pub line: usize,
}

#[derive(Debug, Clone)]
pub struct Finding {
    /// `Runs` for a mere remark.
    pub verdict: Verdict,
    /// In the file that is checked, or in one that it uses.
    pub place: Place,
    pub message: String,
    pub hints: Vec<String>,
}

impl FileReport {
    pub fn verdict(&self) -> Verdict {
        self.findings.iter().map(|finding| finding.verdict).max().unwrap_or(Verdict::Runs)
    }
}
