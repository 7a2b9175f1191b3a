//! `skep doctor`.

mod probes;
mod settings;
mod trials;

use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;
use skep_config::Config;
use skep_error::Result;
use skep_terminal::{self as terminal, count};

use self::settings::Setting;
use self::trials::{Finding, Status};
use crate::verdict::exit_code;

/// Show the configuration in force, try each database, store, catalog and scheduler, and say how to fix what fails
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// How long each server has to answer
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    timeout: u16,
}

const EXAMPLES: &str = "\
Examples:
  skep doctor
  HADOOP_CONF_DIR=/etc/hadoop/conf HIVE_CONF_DIR=/etc/hive/conf skep doctor --json

Exit codes: 0 nothing failed, 1 something failed, 2 wrong usage.";

impl Args {
    pub(super) fn run(self, config: Result<Config>, json: bool) -> Result<ExitCode> {
        let patience = Duration::from_secs(self.timeout.into());
        let (settings, findings) = match config {
            Ok(config) => (settings::in_force(&config), trials::of_everything(&config, patience)),
            Err(error) => (settings::sources(), trials::of_broken_configuration(&error, patience)),
        };
        let with = |status| findings.iter().filter(|finding| finding.status == status).count() as u64;
        let failures = with(Status::Failed);
        let printed = if json {
            let status = if failures == 0 { "done" } else { "failed" };
            terminal::print(json!({ "status": status, "settings": settings, "checks": findings }))
        } else {
            let printed = terminal::print(report(&settings, &findings));
            terminal::say(format_args!(
                "Tried {}: {failures} failed, {}",
                count(findings.len() as u64, "thing"),
                count(with(Status::Warning), "warning")
            ));
            printed
        };
        exit_code(failures == 0, printed)
    }
}

fn report(settings: &[Setting], findings: &[Finding]) -> String {
    let width = settings.iter().map(|setting| setting.name.len()).max().unwrap_or_default();
    let mut lines: Vec<_> =
        settings.iter().map(|Setting { name, value, origin }| format!("{name:width$}  {value}  ({origin})")).collect();
    lines.push(String::new());
    for Finding { status, subject, message, hints } in findings {
        let word = match status {
            Status::Ok => "ok",
            Status::Warning => "warning",
            Status::Failed => "FAILED",
        };
        lines.push(format!("{word:7}  {subject}: {message}"));
        lines.extend(hints.iter().map(|hint| format!("         Hint: {hint}")));
    }
    lines.join("\n")
}
