//! `skep import`.

use std::path::Path;
use std::time::Instant;

use serde_json::{Value, json};
use skep_engine::Session;
use skep_error::{Error, Result};
use skep_formats::local::LocalFile;
use skep_jobs::{Import, ImportOptions, Imported, ImportedTable};
use skep_terminal::{self as terminal, Summary, count, show_progress};

use crate::login::Login;

/// Copy tables, or a query's rows, from a database into the warehouse, or load a data file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// mysql://user:password@host:port/database, postgres://..., sqlite://file, a connection in config.toml, or a
    /// .csv, .tsv, .json, .jsonl, .parquet, .orc or .avro file
    #[arg(value_name = "URL|FILE")]
    url: String,
    /// The tables to copy. With none, every table of the database
    #[arg(value_name = "TABLE")]
    tables: Vec<String>,
    #[command(flatten)]
    options: ImportOptions,
    #[command(flatten)]
    login: Login,
}

const EXAMPLES: &str = "\
Examples:
  Every table of a database:
    skep import mysql://etl@localhost/shop --into ods

  What is new or changed since the last run, into today's partition:
    skep import mysql://etl@localhost/shop orders --into ods.orders \\
      --incremental create_time,update_time --partition dt=$(date +%Y%m%d)

  A partition for each month:
    skep import mysql://etl@localhost/shop orders --into ods.orders --overwrite \\
      --partition-by \"month=date_format(create_time, 'yyyy-MM')\"

  A file that Excel saved on a Chinese system:
    skep import stores.csv --into ods.stores --encoding gbk";

impl Args {
    pub(super) fn run(self, session: &Session, json: bool) -> Result<()> {
        let job = self.job(session)?;
        let started = Instant::now();
        let imported = show_progress("Importing", session.progress(), || skep_jobs::import(session, &job))?;
        summary(&imported, started).print(json)
    }

    fn job(&self, session: &Session) -> Result<Import> {
        let (config, path) = (session.warehouse().config(), Path::new(&self.url));
        // A mistyped URL must never be shown as the name of a missing file, since it may hold a password.
        let is_file = !config.has_connection(&self.url)
            && (path.is_file() || (LocalFile::is_named(path) && !self.url.contains([':', '@'])));
        if !is_file {
            return self.options.database_job(self.login.connection(config, &self.url)?, &self.tables);
        }
        let job = self.options.file_job(path, &self.tables)?;
        if self.login.is_given() {
            return Err(Error::usage("--password-file and --ask-password are for a database, not a file"));
        }
        Ok(job)
    }
}

fn summary(imported: &Imported, started: Instant) -> Summary {
    let Imported { tables, created_database, snapshot, connections } = imported;
    let rows = tables.iter().map(|table| table.written.rows).sum();
    let mut remarks = Vec::from_iter(created_database.iter().map(|name| format!("created the database {name}")));
    let target = match &tables[..] {
        [only] => {
            remarks.extend(only.remarks());
            only.table.to_string()
        }
        _ => {
            for table in tables {
                let line = [vec![count(table.written.rows, "row")], table.remarks()].concat().join("; ");
                terminal::say(format_args!("  {}: {line}", table.table));
            }
            count(tables.len() as u64, "table")
        }
    };
    let snapshot = snapshot.as_ref().map(ToString::to_string);
    remarks.extend(snapshot.clone());
    Summary {
        headline: format!("Imported {} into {target}", count(rows, "row")),
        rows,
        started,
        remarks,
        details: json!({
            "tables": tables.iter().map(table_json).collect::<Vec<_>>(),
            "created_database": created_database,
            "snapshot": snapshot,
            "connections": connections,
        }),
    }
}

fn table_json(table: &ImportedTable) -> Value {
    let mut fields = terminal::written_json(&table.table.to_string(), &table.written);
    fields["source"] = json!(table.source);
    fields["created"] = json!(table.created);
    fields["columns_left_out"] = json!(table.columns_left_out);
    fields["zero_dates"] = json!(table.zero_dates);
    fields["cursor"] = json!(table.cursor);
    fields["notes"] = json!(table.notes);
    fields
}
