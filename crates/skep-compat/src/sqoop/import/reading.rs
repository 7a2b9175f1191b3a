//! What an import does within its snapshot.

use serde::{Deserialize, Serialize};
use skep_databases::Description;
use skep_error::Result;
use skep_jobs::transfer::{Databases, Input, Intake, Recipe};
use skep_types::Column;

use super::JOB;
use super::convert::Conversion;
use super::increment::Increment;
use super::rows::{Rows, find_column};
use crate::sqoop::line::Flag;
use crate::sqoop::log::Relay;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Reading {
    pub(super) rows: Rows,
    /// Of the source, with the columns that are not imported.
    pub(super) whole: Description,
    /// A saved job's has the bookmark's last value.
    pub(super) increment: Option<Increment>,
    pub(super) is_saved: bool,
    pub(super) merges: bool,
    pub(super) validates: bool,
    pub(super) conversion: Conversion,
    pub(super) log: Relay,
    pub(super) found: Found,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Found {
    /// For the next run.
    pub(super) last_value: Option<String>,
    /// The source's own count of the rows.
    pub(super) counted: Option<String>,
}

impl Recipe for Reading {
    const NAME: &str = "sqoop import";

    fn columns(&self) -> Vec<Column> {
        self.conversion.columns.clone()
    }

    fn rows<'a>(&mut self, databases: Databases, intake: &mut Intake<'a>) -> Result<Option<Input<'a>>> {
        let Self { rows, whole, log, found, .. } = self;
        let mut snapshots = databases.snapshot(rows.readers)?;
        let mut selection = rows.selection.clone();
        let mut conditions = Vec::from_iter(rows.boundary(&snapshots, whole)?);
        if let Some(increment) = &self.increment {
            let from = if self.is_saved {
                let column = &whole.columns[find_column(whole, Flag::CheckColumn, &increment.column)?].name;
                intake.follow(&mut snapshots, column, self.merges)?
            } else {
                increment.last_value.clone()
            };
            let bounds = (from.as_deref(), increment.last_value.as_deref());
            let Some(window) = increment.window(bounds, &snapshots, &selection, whole, log)? else { return Ok(None) };
            window.last_value.iter().for_each(|value| intake.set_last_value(value));
            conditions.push(window.condition);
            found.last_value = window.last_value;
        }
        for condition in &conditions {
            snapshots.narrow(condition);
            selection.narrow(condition);
        }
        // A saved job reads more rows than it keeps.
        if self.validates && !(self.is_saved && self.increment.is_some()) {
            found.counted = snapshots.aggregate(&selection, "COUNT(*)")?;
        }
        log.info(JOB, format_args!("Beginning import of {}", rows.name()));
        self.conversion.clone().apply(intake.read_databases(snapshots)?).map(Some)
    }
}
