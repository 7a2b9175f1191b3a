//! `skep verify`.

use std::process::ExitCode;
use std::time::Instant;

use serde_json::{Map, Value, json};
use skep_engine::Session;
use skep_error::{Error, Result};
use skep_jobs::options::values::{assignment, name};
use skep_jobs::verify::{Change, Compared, Counts, Difference, Finding, Relation, Verified, Verify, verify};
use skep_terminal::{self as terminal, Summary, count, show_progress};

use crate::login::Login;
use crate::names::table_name;
use crate::verdict::exit_code;

/// Compare a source table, or a warehouse table, with a warehouse table, and name the rows that differ
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = USAGE)]
pub(super) struct Args {
    /// A database URL, or a connection in config.toml. On its own, a warehouse table
    #[arg(value_name = "URL|DB.TABLE")]
    source: String,
    /// The table of that database
    table: Option<String>,
    /// The warehouse table that should hold the same rows
    #[arg(long, value_name = "DB.TABLE")]
    against: String,

    /// Compare the rows of this query, in the source's SQL
    #[arg(long, value_name = "SQL", conflicts_with = "table", allow_hyphen_values = true, help_heading = READ)]
    query: Option<String>,
    /// Compare only these columns, and the key
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = name, help_heading = READ)]
    columns: Vec<String>,
    /// Compare only the rows that meet this condition: at a database in its SQL, and in the warehouse as HiveQL
    #[arg(long = "where", value_name = "COND", help_heading = READ)]
    condition: Option<String>,
    /// The condition for the --against table, in place of --where
    #[arg(long = "against-where", value_name = "COND", help_heading = READ)]
    against_condition: Option<String>,
    /// Read only this partition of each warehouse table that has the key. Repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment, help_heading = READ)]
    partition: Vec<(String, String)>,
    /// The most connections that read at once [default: by cores and table size, up to 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..), help_heading = READ)]
    jobs: Option<u16>,

    /// The columns that name a row [default: the source's key; with none, whole rows are compared]
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = name, help_heading = COMPARE)]
    key: Vec<String>,
    /// Let float and double values differ by up to this amount. It is absolute, not relative
    #[arg(long, value_name = "X", value_parser = tolerance, allow_negative_numbers = true, help_heading = COMPARE)]
    tolerance: Option<f64>,
    /// How many differences to show. All are counted
    #[arg(long, value_name = "N", default_value_t = 10, help_heading = COMPARE)]
    limit: usize,

    #[command(flatten)]
    login: Login,
}

const READ: &str = "What to read";
const COMPARE: &str = "How to compare it";

const USAGE: &str = "\
skep verify URL TABLE --against DB.TABLE [OPTIONS]
       skep verify URL --query SQL --against DB.TABLE [OPTIONS]
       skep verify DB.TABLE --against DB.TABLE [OPTIONS]";

const EXAMPLES: &str = "\
Examples:
  skep verify mysql://etl@localhost/shop orders --against ods.orders

  One day of a new job's table, against the old job's:
    skep verify old.daily --against dw.daily --partition dt=20240301 --key region --tolerance 1e-6

Exit codes: 0 equal, 1 different or failed, 2 wrong usage.";

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&amount: &f64| amount.is_finite() && amount >= 0.0).ok_or("expected a number, 0 or more")
}

impl Args {
    pub(super) fn run(self, session: &Session, json: bool) -> Result<ExitCode> {
        let job = self.into_job(session)?;
        let started = Instant::now();
        let verified = show_progress("Verifying", session.progress(), || verify(session, &job))?;
        let listed = if json { Ok(()) } else { verified.lines(&job).try_for_each(terminal::print) };
        exit_code(verified.is_equal(), summary(&job, &verified, started).print(json).and(listed))
    }

    fn into_job(self, session: &Session) -> Result<Verify> {
        let config = session.warehouse().config();
        let source = match self.table.map(Relation::Table).or(self.query.map(Relation::Query)) {
            Some(relation) => Compared::Database(self.login.connection(config, &self.source)?, relation),
            None if self.source.contains("://") || config.connection(&self.source).is_ok() => {
                return Err(Error::usage("no source table is named").hint("name one after the URL, or give --query"));
            }
            None => Compared::Table(table_name(session, &self.source)?),
        };
        Ok(Verify {
            source,
            against: table_name(session, &self.against)?,
            key: self.key,
            columns: self.columns,
            partition: self.partition,
            condition: self.condition,
            against_condition: self.against_condition,
            tolerance: self.tolerance,
            limit: self.limit,
            jobs: self.jobs.map(usize::from),
        })
    }
}

fn summary(job: &Verify, verified: &Verified, started: Instant) -> Summary {
    let Verified { source_rows, against_rows, key, missing_columns, extra_columns, counts, notes, .. } = verified;
    let Counts { missing, extra, changed, doubled } = *counts;
    let (source, against) = (job.source_name(), job.against.to_string());
    let remarks = [
        Some(if verified.is_equal() { "equal".to_owned() } else { format!("different: {}", verified.findings()) }),
        Some(if key.is_empty() { "by whole rows".to_owned() } else { format!("by the key {}", key.join(", ")) }),
        (!extra_columns.is_empty()).then(|| format!("columns only in {against}: {}", extra_columns.join(", "))),
    ];
    let [old, new] = [source_rows, against_rows].map(|rows| count(*rows, "row"));
    Summary {
        headline: format!("Compared {old} of {source} with {new} of {against}"),
        rows: *source_rows,
        started,
        remarks: remarks.into_iter().flatten().chain(notes.iter().cloned()).collect(),
        details: json!({
            "status": if verified.is_equal() { "done" } else { "different" },
            "equal": verified.is_equal(),
            "source": source,
            "against": against,
            "source_rows": source_rows,
            "against_rows": against_rows,
            "key": key,
            "missing": missing,
            "extra": extra,
            "changed": changed,
            "doubled": doubled,
            "missing_columns": missing_columns,
            "extra_columns": extra_columns,
            "differences": verified.differences.iter().map(difference_json).collect::<Vec<_>>(),
            "notes": notes,
        }),
    }
}

fn difference_json(Difference { finding, key, rows: [source_rows, against_rows] }: &Difference) -> Value {
    let key: Map<_, _> = key.iter().map(|(name, value)| (name.clone(), json!(value.text()))).collect();
    let changes = if let Finding::Changed(changes) = finding { &changes[..] } else { &[] };
    json!({
        "kind": finding.name(),
        "key": key,
        "source_rows": source_rows,
        "against_rows": against_rows,
        "columns": changes.iter().map(change_json).collect::<Vec<_>>(),
    })
}

fn change_json(Change { column, values: [source, against] }: &Change) -> Value {
    json!({ "name": column, "source": source.text(), "against": against.text() })
}
