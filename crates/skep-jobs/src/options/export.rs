//! The options of an export.

use schemars::JsonSchema;
use serde::Deserialize;
use skep_config::{Connection, Tolerance};
use skep_error::{Error, Result};

use super::at_most_one;
use super::values::{self, assignment};
use crate::{Export, ExportMode, ExportSource};

const MODE: &str = "When the table already holds rows";
const WAYS_OUT: &str = "Ways out of a refusal";

// A doc comment here would become the command's help.
#[derive(Debug, Clone, Default, clap::Args, Deserialize, JsonSchema)]
#[command(group = clap::ArgGroup::new("rows").required(true))]
#[serde(default, deny_unknown_fields)]
pub struct ExportOptions {
    /// Export every row of this warehouse table
    #[arg(long, value_name = "DB.TABLE", group = "rows")]
    pub from: Option<String>,
    /// Export the rows of this HiveQL query
    #[arg(long, value_name = "SQL", group = "rows", allow_hyphen_values = true)]
    pub query: Option<String>,
    /// Define ${NAME} for the query. Repeatable
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = assignment)]
    #[serde(deserialize_with = "values::read_pairs")]
    #[schemars(schema_with = "values::pairs_schema")]
    pub vars: Vec<(String, String)>,

    /// Keep the rows that are there
    #[arg(long, group = "mode", help_heading = MODE)]
    pub append: bool,
    /// Update the rows whose key is there, and add the others
    #[arg(long, group = "mode", help_heading = MODE)]
    pub upsert: bool,
    /// Delete the rows that are there
    #[arg(long, group = "mode", help_heading = MODE)]
    pub replace: bool,
    /// With --replace, delete only the rows that meet this condition, in the target's SQL
    #[arg(long = "where", value_name = "COND", requires = "replace", conflicts_with_all = ["append", "upsert"], help_heading = MODE)]
    #[serde(rename = "where")]
    pub condition: Option<String>,

    /// Round numbers and times that have more digits than their column
    #[arg(long, help_heading = WAYS_OUT)]
    pub round: bool,
    /// Write to a table that cannot roll back, such as a MyISAM one
    #[arg(long, help_heading = WAYS_OUT)]
    pub non_atomic: bool,
    /// Keep up to this many rows that the table does not take in a file, and export the rest
    #[arg(long, value_name = "N", help_heading = WAYS_OUT)]
    pub max_rejects: Option<u64>,
}

impl ExportOptions {
    /// Refuses what cannot be meant.
    pub fn validate(&self) -> Result<()> {
        at_most_one(&[("--from", self.from.is_some()), ("--query", self.query.is_some())])?;
        at_most_one(&[("--append", self.append), ("--upsert", self.upsert), ("--replace", self.replace)])?;
        if self.from.is_none() && self.query.is_none() {
            return Err(Error::usage("no rows are named").hint("give --from or --query"));
        }
        if self.condition.is_some() && !self.replace {
            return Err(Error::usage("--where needs --replace: it chooses the old rows that are deleted")
                .hint("to export only some rows, use --query"));
        }
        Ok(())
    }

    pub fn job(&self, connection: Connection, table: &str) -> Result<Export> {
        self.validate()?;
        let query = || ExportSource::Query(self.query.clone().unwrap_or_default());
        Ok(Export {
            connection,
            table: table.to_owned(),
            source: self.from.clone().map_or_else(query, ExportSource::Table),
            vars: self.vars.clone(),
            mode: match (self.append, self.upsert, self.replace) {
                (true, ..) => Some(ExportMode::Append),
                (_, true, _) => Some(ExportMode::Upsert),
                (.., true) => Some(ExportMode::Replace { condition: self.condition.clone() }),
                _ => None,
            },
            tolerance: Tolerance {
                round: self.round,
                non_atomic: self.non_atomic,
                max_rejects: self.max_rejects,
                ..Tolerance::default()
            },
        })
    }
}
