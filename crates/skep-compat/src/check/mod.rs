//! Which scripts will run, told without running them or opening a warehouse.
//!
//! [`shell`] follows a script to its calls. Each call goes to the argument reader of its own door, and each statement
//! to the engine's parser, so that a check refuses just what a run would.

mod clients;
mod doors;
mod inputs;
mod inspector;
mod report;
mod secrets;
mod shell;
mod sql;
mod stand_in;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use itertools::Itertools;
use regex::Regex;
use skep_config::Config;
use skep_error::Result;
use skep_warehouse::StoreKind;

use crate::hive::is_cluster_server;
use inputs::{Inputs, identity};
use inspector::{Inspector, Learnt};
pub use report::{FileKind, FileReport, Finding, Place, Reach, Report, Verdict};

/// The shell parser backtracks, and some nestings take it for ever.
const PATIENCE: Duration = Duration::from_secs(20);

/// Checks files, and the files in folders.
pub fn check(paths: &[PathBuf], config: &Config) -> Result<Report> {
    let mut inputs = Inputs::find(paths)?;
    inputs.config.clone_from(config);
    let inputs = Arc::new(inputs);
    let inspect_all = || inputs.files.iter().map(|(path, kind)| inspect_in_time(&inputs, path, *kind)).try_collect();
    let mut learnt: Vec<Learnt> = inspect_all()?;
    // One file may call the functions that another makes.
    if !inputs.functions.get_or_init(|| learnt.iter().flat_map(|it| it.functions.clone()).collect()).is_empty() {
        learnt = inspect_all()?;
    }
    // Files that only use each other count as unused, so that each keeps its own findings.
    let named: HashSet<_> = learnt.iter().flat_map(|learnt| &learnt.used_files).collect();
    let users = learnt.iter().zip(&inputs.files).filter(|(_, (path, _))| !named.contains(&identity(path)));
    let users = users.map(|(learnt, _)| learnt).collect_vec();
    let used: HashSet<_> = users.iter().flat_map(|learnt| &learnt.used_files).collect();
    let by_file = users.iter().flat_map(|learnt| &learnt.findings).into_group_map_by(|it| identity(&it.place.file));
    let for_mysql: HashSet<_> = learnt.iter().flat_map(|learnt| &learnt.mysql_files).collect();

    let mut report = Report::default();
    for ((path, kind), learnt) in inputs.files.iter().zip(&learnt) {
        if for_mysql.contains(&identity(path)) && !used.contains(&identity(path)) {
            let (path, kind) = (path.clone(), FileKind::Mysql);
            report.files.push(FileReport { path, kind, findings: Vec::new(), needs_alias: false });
            continue;
        }
        // A script that uses a file gives it arguments, variables and a dialect, and so knows better than it does.
        let findings = match used.contains(&identity(path)) {
            false => learnt.findings.clone(),
            true => {
                let own =
                    learnt.findings.iter().filter(|it| *kind == FileKind::Shell && it.verdict != Verdict::CannotTell);
                let in_use = by_file.get(&identity(path)).into_iter().flatten().copied();
                own.chain(in_use).unique_by(|it| (it.place.line, &it.message)).cloned().collect()
            }
        };
        let addresses = learnt.addresses.iter().map(|address| (address.clone(), reach(config, address)));
        let needs_alias = addresses.clone().any(|(_, reach)| reach == Reach::Unknown);
        report.addresses.extend(addresses);
        for (folder, doors) in &learnt.folders {
            report.folders.entry(folder.clone()).or_default().extend(doors);
        }
        report.files.push(FileReport { path: path.clone(), kind: *kind, findings, needs_alias });
    }
    Ok(report)
}

fn reach(config: &Config, address: &str) -> Reach {
    match StoreKind::of_scheme(&address.split(':').next().unwrap_or_default().to_ascii_lowercase()) {
        _ if config.storage.is_local(address) => Reach::Alias,
        StoreKind::Hdfs | StoreKind::S3 => Reach::Store,
        _ if address.starts_with("jdbc:") && is_cluster_server(config, address) => Reach::ClusterServer,
        _ => Reach::Unknown,
    }
}

fn inspect_in_time(inputs: &Arc<Inputs>, path: &Path, kind: FileKind) -> Result<Learnt> {
    let (sender, receiver) = mpsc::channel();
    let (shared, file) = (Arc::clone(inputs), path.to_owned());
    let work = move || drop(sender.send(inspect(&shared, &file, kind)));
    thread::Builder::new().stack_size(skep_engine::STACK_BYTES).spawn(work)?;
    Ok(receiver.recv_timeout(PATIENCE).unwrap_or_else(|failure| {
        let mut inspector = Inspector::new(inputs);
        let limit = match failure {
            RecvTimeoutError::Timeout => format!(" within {} seconds", PATIENCE.as_secs()),
            RecvTimeoutError::Disconnected => ", through a fault in skep".to_owned(),
        };
        let why = format!("the file could not be followed to its end{limit}");
        inspector.cannot_tell(&Place { file: path.to_owned(), line: 1 }, why);
        inspector.finish()
    }))
}

fn inspect(inputs: &Inputs, path: &Path, kind: FileKind) -> Learnt {
    let mut inspector = Inspector::new(inputs);
    let start = Place { file: path.to_owned(), line: 1 };
    let source = if kind == FileKind::Mysql { None } else { inspector.read(path, kind == FileKind::Shell) };
    match (kind, source) {
        (FileKind::Mysql, _) | (_, None) => {}
        (FileKind::Shell, Some(source)) => shell::follow(&mut inspector, &source.text, start),
        (FileKind::Hiveql, Some(source)) => sql::check_alone(&mut inspector, &source, &start),
        (FileKind::SqoopOptions, Some(source)) => doors::check_options_alone(&mut inspector, &source, &start),
        (FileKind::DataxJob, Some(source)) => doors::check_job_alone(&mut inspector, &source, &start),
    }
    inspector.finish()
}

#[allow(clippy::expect_used, reason = "the patterns are constants, and the tests use each")]
fn pattern(constant: &str) -> Regex {
    Regex::new(constant).expect("a valid pattern")
}
