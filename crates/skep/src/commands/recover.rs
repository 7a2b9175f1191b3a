//! `skep recover`.

use serde_json::json;
use skep_engine::Session;
use skep_error::Result;
use skep_terminal::{self as terminal, count};
use skep_warehouse::Remedy;

/// Finish the writes that were interrupted, or give one up
///
/// Any command finishes an interrupted write to a table that it uses. This is for one that it says it cannot finish.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skep recover\n  skep recover --abandon ID")]
pub(super) struct Args {
    /// Finish this write with your own rights, though it reaches outside its tables
    #[arg(long, value_name = "ID")]
    finish: Option<String>,
    /// Give up this write's remaining steps. Its tables may be left with some of its files, so load them again
    #[arg(long, value_name = "ID", conflicts_with = "finish")]
    abandon: Option<String>,
}

impl Args {
    pub(super) fn run(self, session: &Session, json: bool) -> Result<()> {
        let warehouse = session.warehouse();
        let (verb, outcomes) = match (self.finish, self.abandon) {
            (Some(id), _) => ("Finished", vec![(id.clone(), warehouse.remedy(&id, Remedy::Finish))]),
            (_, Some(id)) => ("Abandoned", vec![(id.clone(), warehouse.remedy(&id, Remedy::Abandon))]),
            _ => ("Finished", warehouse.recover()?),
        };
        // The first failure names its way out. The next run shows the next.
        let ids = outcomes.into_iter().map(|(id, outcome)| outcome.map(|()| id)).collect::<Result<Vec<_>>>()?;
        match json {
            true => terminal::print(json!({ "status": "done", "writes": ids }))?,
            false => terminal::say(format!("{verb} {}", count(ids.len() as u64, "interrupted write"))),
        }
        Ok(())
    }
}
