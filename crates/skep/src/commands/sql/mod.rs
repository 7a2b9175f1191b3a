//! `skep sql`.

mod runner;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::json;
use skep_engine::Session;
use skep_error::Result;
use skep_jobs::options::values::assignment;
use skep_terminal::Summary;
use skep_terminal::output::{Format, Output};
use skep_terminal::script::{read_script, run_script, script_text};

use self::runner::Runner;

/// Run HiveQL. With neither -e nor -f, read it from stdin or start a prompt
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Run these statements. Repeatable
    #[arg(short, long, value_name = "SQL", allow_hyphen_values = true)]
    execute: Vec<String>,
    /// Run the statements in this file
    #[arg(short, long, value_name = "FILE", conflicts_with = "execute")]
    file: Option<PathBuf>,
    /// Define ${NAME}. Repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    var: Vec<(String, String)>,
    /// How to print rows [default: by the ending of --output, or else table]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// Leave out the column names
    #[arg(long)]
    no_header: bool,
    /// Write the rows to this file, which appears only if every statement succeeds
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

const EXAMPLES: &str = "\
Examples:
  skep sql -e 'show tables in ods'
  skep sql -f daily.hql --var day=2024-03-01
  skep sql -e 'select * from dw.daily' --output daily.csv";

impl Args {
    pub(super) fn run(self, session: &mut Session, json: bool) -> Result<()> {
        self.var.iter().try_for_each(|(name, value)| session.set_variable(name, value))?;
        let format = match (self.format, &self.output) {
            (None, Some(file)) => Format::of_file(file)?,
            (format, _) => format.unwrap_or(Format::Table),
        };
        let output = Output::open(self.output.as_deref(), format, !self.no_header)?;
        let (mut runner, started) = (Runner::new(session, output, json), Instant::now());
        match &self.file {
            Some(path) if path != Path::new("-") => {
                run_script(&mut runner, &read_script(path)?, Some(&path.display().to_string()))?;
            }
            None if !self.execute.is_empty() => {
                self.execute.iter().try_for_each(|sql| run_script(&mut runner, sql, None).map(drop))?
            }
            None if io::stdin().is_terminal() => runner.prompt()?,
            _ => _ = run_script(&mut runner, &script_text(io::read_to_string(io::stdin()), "stdin")?, Some("stdin"))?,
        }
        let (rows, writes) = runner.finish()?;
        if json {
            let details = json!({ "writes": writes });
            Summary { headline: String::new(), rows, started, remarks: Vec::new(), details }.print(json)?;
        }
        Ok(())
    }
}
