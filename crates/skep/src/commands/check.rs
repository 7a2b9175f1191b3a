//! `skep check`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::{Value, json};
use skep_compat::check::{FileKind, FileReport, Finding, Reach, Report, Verdict, check};
use skep_config::Config;
use skep_error::{Error, Result};
use skep_terminal::{self as terminal, count};

use crate::verdict::exit_code;

/// Say which scripts will run on skep, and what stops the others. Runs nothing and connects to nothing
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Shell scripts, .hql and .sql files, Sqoop options files and DataX jobs, or folders of them
    #[arg(value_name = "DIR|FILE", required = true)]
    paths: Vec<PathBuf>,
}

const EXAMPLES: &str = "\
Examples:
  skep check ~/bin /opt/module/datax/job
  skep check nightly.sh --json

Exit codes: 0 nothing is known to stop, 1 something stops or the check failed, 2 wrong usage.";

impl Args {
    pub(super) fn run(self, config: &Config, json: bool) -> Result<ExitCode> {
        let report = check(&self.paths, config)?;
        if report.files.is_empty() {
            return Err(Error::not_found("found no shell script, .hql, .sql, Sqoop options file or DataX job"));
        }
        let checked = || report.files.iter().filter(|file| file.kind != FileKind::Mysql);
        let [runs, cannot_tell, stops] = [Verdict::Runs, Verdict::CannotTell, Verdict::Stops]
            .map(|verdict| checked().filter(|file| file.verdict() == verdict).count());
        let printed = if json {
            terminal::print(json!({
                "status": if stops == 0 { "done" } else { "stops" },
                "runs": runs,
                "cannot_tell": cannot_tell,
                "stops": stops,
                "files": report.files.iter().map(file_json).collect::<Vec<_>>(),
                "addresses": report.addresses.keys().collect::<Vec<_>>(),
                "config": aliases_line(&report, config).map(|line| format!("[storage]\n{line}")),
                "shims": shims_commands(&report),
            }))
        } else {
            let printed =
                report.files.iter().flat_map(file_lines).chain(setup(&report, config)).try_for_each(terminal::print);
            let files = count(checked().count() as u64, "file");
            terminal::say(format_args!(
                "Checked {files}: {runs} will run, {stops} will stop, cannot tell for {cannot_tell}"
            ));
            printed
        };
        exit_code(stops == 0, printed)
    }
}

fn file_lines(file: &FileReport) -> Vec<String> {
    let word = |verdict, otherwise| match verdict {
        Verdict::Runs => otherwise,
        Verdict::CannotTell => "cannot tell",
        Verdict::Stops => "stops",
    };
    let (verdict, remark) = match file.kind {
        FileKind::Mysql => ("skipped", " (for MySQL, not Hive)"),
        _ if file.needs_alias && file.verdict() == Verdict::Runs => ("runs", " (once local_aliases is set as below)"),
        _ => (word(file.verdict(), "runs"), ""),
    };
    let mut lines = vec![format!("{verdict:11}  {}{remark}", file.path.display())];
    for Finding { verdict, place, message, hints } in &file.findings {
        lines.push(format!("    {}:{}: {}: {message}", place.file.display(), place.line, word(*verdict, "note")));
        lines.extend(hints.iter().map(|hint| format!("        Hint: {hint}")));
    }
    // Names and messages quote files that anyone may have written.
    let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    lines.iter().map(|line| line.chars().map(shown).collect()).collect()
}

fn setup(report: &Report, config: &Config) -> Vec<String> {
    let mut lines = Vec::new();
    if !report.addresses.is_empty() {
        lines.push("\nAddresses in the scripts:".to_owned());
        let line = |(address, reach): (&String, &Reach)| match reach {
            Reach::Alias => format!("    {address} (in local_aliases)"),
            Reach::Store => format!("    {address} (skep will connect to it)"),
            Reach::ClusterServer => format!("    {address} (skep will do its work, on the configured cluster)"),
            Reach::Unknown => format!("    {address}"),
        };
        lines.extend(report.addresses.iter().map(line));
    }
    if let Some(line) = aliases_line(report, config) {
        let file = config.home.join("config.toml");
        lines.push(format!(
            "For those with no remark to mean skep's warehouse, put into {}:\n    [storage]\n    {line}",
            file.display()
        ));
    }
    if !report.folders.is_empty() {
        lines.push("\nTools are called by their paths. To put skep there, keeping the originals:".to_owned());
        lines.extend(shims_commands(report).iter().map(|command| format!("    {command}")));
    }
    lines
}

/// The whole setting, with the addresses that it already has. `None` if it lacks none.
fn aliases_line(report: &Report, config: &Config) -> Option<String> {
    let missing: Vec<_> =
        report.addresses.iter().filter(|(_, reach)| **reach == Reach::Unknown).map(|it| it.0).collect();
    let all: Vec<_> =
        config.storage.local_aliases.iter().chain(missing.clone()).map(|it| json!(it).to_string()).collect();
    (!missing.is_empty()).then(|| format!("local_aliases = [{}]", all.join(", ")))
}

fn shims_commands(report: &Report) -> Vec<String> {
    let command = |(folder, doors): (&String, &BTreeSet<&str>)| {
        let doors: Vec<_> = doors.iter().copied().collect();
        format!("skep shims {folder} --only {} --replace", doors.join(","))
    };
    report.folders.iter().map(command).collect()
}

fn file_json(file: &FileReport) -> Value {
    json!({
        "path": file.path.to_string_lossy(),
        "kind": file.kind,
        "verdict": if file.kind == FileKind::Mysql { json!("skipped") } else { json!(file.verdict()) },
        "needs_alias": file.needs_alias,
        "findings": file.findings.iter().map(finding_json).collect::<Vec<_>>(),
    })
}

fn finding_json(Finding { verdict, place, message, hints }: &Finding) -> Value {
    let file = place.file.to_string_lossy();
    json!({ "verdict": verdict, "file": file, "line": place.line, "message": message, "hints": hints })
}
