//! `skep cursor`.

use clap::Subcommand;
use serde_json::json;
use skep_engine::Session;
use skep_error::Result;
use skep_jobs::cursor::{self, Standing};
use skep_terminal::{self as terminal, count, output};

use crate::names::table_name;

/// See where each incremental import stands, or move it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// List the cursors of one table, or of all
    List {
        /// The warehouse table [default: every table]
        #[arg(value_name = "DB.TABLE")]
        table: Option<String>,
    },
    /// Make the next import load the rows above a value that the table does not hold
    Set {
        #[command(flatten)]
        cursor: Choice,
        /// A whole number, a date or a time
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Forget a table's cursors. The next import takes one from the table's rows
    Reset(Choice),
}

#[derive(clap::Args)]
struct Choice {
    /// The warehouse table that the import fills
    #[arg(value_name = "DB.TABLE")]
    table: String,
    /// If several imports feed the table, a part of the source that `list` shows
    #[arg(long, value_name = "TEXT")]
    source: Option<String>,
}

const EXAMPLES: &str = "\
Examples:
  skep cursor list
  skep cursor set ods.orders '2024-03-01 00:00:00'
  skep cursor reset ods.orders";

impl Args {
    pub(super) fn run(self, session: &Session, json: bool) -> Result<()> {
        let warehouse = session.warehouse();
        let (table, done) = match self.action {
            Action::List { table } => (table.map(|name| table_name(session, &name)).transpose()?, None),
            Action::Set { cursor: Choice { table, source }, value } => {
                let table = table_name(session, &table)?;
                cursor::set(warehouse, &table, source.as_deref(), &value)?;
                (Some(table.clone()), Some(format!("The next import into {table} loads the rows above {value}")))
            }
            Action::Reset(Choice { table, source }) => {
                let table = table_name(session, &table)?;
                let forgotten = cursor::reset(warehouse, &table, source.as_deref())?;
                (Some(table.clone()), Some(format!("Forgot {} of {table}", count(forgotten as u64, "cursor"))))
            }
        };
        let standings = cursor::list(warehouse, table.as_ref())?;
        match done {
            _ if json => terminal::print(json!({ "status": "done", "cursors": standings })),
            Some(done) => {
                terminal::say(done);
                Ok(())
            }
            None => {
                let header = ["table", "source", "columns", "value", "next run reads from"].map(str::to_owned);
                terminal::print(output::draw_table(Some(&header), &[], standings.into_iter().map(cells)))
            }
        }
    }
}

fn cells(standing: Standing) -> Vec<String> {
    let reads_from = match standing.is_stale {
        true => "what the table now holds".to_owned(),
        false => standing.reads_from.unwrap_or_else(|| "the start".to_owned()),
    };
    vec![standing.table, standing.source, standing.columns.join(","), standing.value.unwrap_or_default(), reads_from]
}
