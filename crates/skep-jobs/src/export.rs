//! From the warehouse to a database.

use std::iter;
use std::path::PathBuf;

use skep_config::{Config, Connection, Tolerance};
use skep_databases::{Exported, Mode};
use skep_engine::{Batches, Session};
use skep_error::{Error, Excerpt, Result};

use crate::transfer::{Limits, Target, Transfer};

pub struct Export {
    pub connection: Connection,
    pub table: String,
    pub source: ExportSource,
    /// For the query.
    pub vars: Vec<(String, String)>,
    pub mode: Option<Mode>,
    pub tolerance: Tolerance,
}

pub enum ExportSource {
    Table(String),
    Query(String),
}

/// Also gives the file of rejected rows, if there are any. Only the job's own limit allows them, not `config.toml`.
pub fn export(session: &mut Session, job: &Export) -> Result<(Exported, Option<PathBuf>)> {
    export_announced(session, job, || Ok(()))
}

/// Calls `announce` before any row can have reached the table for good: after the last one has been read, or before the
/// first where the table cannot roll back. If that fails, so does the export.
pub fn export_announced(
    session: &mut Session,
    job: &Export,
    announce: impl FnOnce() -> Result<()> + Send + 'static,
) -> Result<(Exported, Option<PathBuf>)> {
    job.vars.iter().try_for_each(|(name, value)| session.set_variable(name, value))?;
    let rows = match &job.source {
        ExportSource::Query(sql) => session.query(sql, Some("--query"))?,
        ExportSource::Table(name) => skep_hiveql::parse_table_name(name)
            .and_then(|name| session.read_table(&name))
            .map_err(|error| error.within(Excerpt::of_flag("--from", name)))?,
    };
    let tolerance = job.tolerance.clone().or(settings(session.warehouse().config(), &job.connection, &job.table));
    let export = skep_databases::Export {
        table: job.table.clone(),
        columns: rows.columns().to_vec(),
        mode: job.mode.clone(),
        non_atomic: tolerance.non_atomic,
        round: tolerance.round,
        ..Default::default()
    };
    let announcement = iter::once_with(announce).filter_map(|outcome| outcome.err().map(Err));
    let rows: Batches =
        if tolerance.non_atomic { Box::new(announcement.chain(rows)) } else { Box::new(rows.chain(announcement)) };
    if job.tolerance.max_rejects.is_none_or(|limit| limit == 0) {
        return Ok((skep_databases::export(&job.connection, &export, rows)?, None));
    }
    let columns = export.columns.clone();
    let target = Target::Database(Box::new((job.connection.clone(), export)));
    let transfer = Transfer::begin(session, target, Limits { tolerance, ..Limits::default() })?;
    let input = transfer.read_batches(columns, vec![rows]);
    let done = transfer.write(input)?;
    Ok((done.exported.ok_or_else(|| Error::internal("the export made no report"))?, done.written.rejects_file))
}

/// What `config.toml` allows for a database's table.
pub(crate) fn settings(config: &Config, connection: &Connection, table: &str) -> Tolerance {
    config.tolerance(&format!("{}.{table}", connection.database_name())).or(config.tolerance(table))
}
