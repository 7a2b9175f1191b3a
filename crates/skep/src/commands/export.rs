//! `skep export`.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use serde_json::json;
use skep_engine::Session;
use skep_error::Result;
use skep_jobs::words::export_remarks;
use skep_jobs::{ExportOptions, Exported};
use skep_terminal::{Summary, count, show_progress};

use crate::login::Login;

/// Write a table, or a query's rows, into a database, in one transaction
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// mysql://user:password@host:port/database, postgres://..., sqlite://file, or a connection in config.toml
    url: String,
    /// The table to write. Columns are matched by name. A missing table is created
    table: String,
    #[command(flatten)]
    options: ExportOptions,
    #[command(flatten)]
    login: Login,
}

const EXAMPLES: &str = "\
Examples:
  skep export mysql://etl@localhost/reports daily --from dw.daily --upsert

  One day's rows, safe to run again:
    skep export mysql://etl@localhost/reports daily --replace --where \"day = '2024-03-01'\" \\
      --var day=2024-03-01 --query \"select * from dw.daily where day = '\\${day}'\"";

impl Args {
    pub(super) fn run(self, session: &mut Session, json: bool) -> Result<()> {
        let job = self.options.job(self.login.connection(session.warehouse().config(), &self.url)?, &self.table)?;
        let (started, progress) = (Instant::now(), Arc::clone(session.progress()));
        let (exported, rejects_file) = show_progress("Exporting", &progress, || skep_jobs::export(session, &job))?;
        summary(&job.table, &exported, rejects_file.as_deref(), started).print(json)
    }
}

fn summary(table: &str, exported: &Exported, rejects_file: Option<&Path>, started: Instant) -> Summary {
    let Exported { rows, rejected, deleted, created_table, columns_left_out, method, .. } = exported;
    Summary {
        headline: format!("Exported {} to {table}", count(*rows, "row")),
        rows: *rows,
        started,
        remarks: export_remarks(exported, rejects_file),
        details: json!({
            "table": table,
            "created": created_table,
            "deleted_rows": deleted,
            "columns_left_out": columns_left_out,
            "rejected_rows": rejected,
            "rejects_file": rejects_file.map(Path::to_string_lossy),
            "method": method.to_string(),
        }),
    }
}
