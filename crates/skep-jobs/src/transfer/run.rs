//! An input that is being written, and the limit on its rejected rows.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::array::RecordBatch;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_config::{Connection, Tolerance};
use skep_databases::{Export, Rejected};
use skep_engine::{Destination, Relation, Session, Written};
use skep_error::{Error, Reason, Result};
use skep_types::{Column, Printer};
use skep_warehouse::ReadGuard;

use super::{Consumer, Transferred};
use crate::sieve::Sieve;

pub(super) struct Run {
    pub(super) relation: Relation,
    pub(super) row_key: Vec<String>,
    pub(super) tolerance: Tolerance,
    /// Whether the rows come from readers in this process, rather than from a table.
    pub(super) is_read_here: bool,
    pub(super) tally: Tally,
    pub(super) guard: Option<ReadGuard>,
}

/// What the readers saw.
#[derive(Serialize, Deserialize)]
pub(super) struct Counts {
    rows_read: u64,
    zero_dates: u64,
}

impl Counts {
    pub(super) fn with(self, written: Written) -> Transferred {
        Transferred { rows_read: self.rows_read, written, zero_dates: self.zero_dates, ..Transferred::default() }
    }
}

impl Run {
    /// Gives `work` the session in which to run the relation.
    pub(super) fn beside_rows<T>(&self, session: &Session, work: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        if self.is_read_here { session.here(work) } else { work(session) }
    }

    /// Call this once the relation is in the destination's order.
    pub(super) fn complete(&self, destination: Destination) -> Destination {
        let columns = self.relation.columns();
        let key = self.row_key.iter().map(|name| columns.iter().position(|column| column.is_named(name)));
        let row_key = key.collect::<Option<Vec<_>>>().filter(|key| !key.is_empty()).unwrap_or_else(|| vec![0]);
        Destination { row_key, tolerance: self.tolerance.clone(), ..destination }
    }

    /// Names the write that overlapped the reading, if that is why it failed.
    pub(super) fn explain<T>(&self, outcome: Result<T>) -> Result<T> {
        match &self.guard {
            Some(guard) if outcome.is_err() => guard.check(outcome),
            _ => outcome,
        }
    }

    /// Lets go of the source, which must be done before a publish, and checks the limit.
    pub(super) fn end(self, written: &mut Written) -> Result<Counts> {
        drop(self.relation);
        self.guard.map_or(Ok(()), |guard| guard.end(Ok(())))?;
        self.tally.check(written.rows).map(|()| self.tally.count(written))
    }

    pub(super) fn feed(self, session: &Session, consume: Consumer) -> Result<Transferred> {
        let sent = Arc::new(AtomicU64::new(0));
        let (counted, checked, tally) = (Arc::clone(&sent), Arc::clone(&sent), self.tally.clone());
        let batches = self.batches(session)?.inspect(move |batch| {
            counted.fetch_add(batch.as_ref().map_or(0, RecordBatch::num_rows) as u64, Ordering::Relaxed);
        });
        let verdict = std::iter::once_with(move || tally.check(checked.load(Ordering::Relaxed)).err().map(Err));
        consume(&self.relation.columns(), Box::new(batches.chain(verdict.flatten())))?;
        self.report(sent.load(Ordering::Relaxed))
    }

    pub(super) fn export(self, session: &Session, connection: &Connection, mut export: Export) -> Result<Transferred> {
        export.columns = self.relation.columns();
        export.round |= self.tolerance.round;
        export.non_atomic |= self.tolerance.non_atomic;
        let batches = self.batches(session)?;
        let exported = if self.tolerance.max_rejects.is_some_and(|limit| limit > 0) {
            let mut keeper = Keeper { columns: &export.columns, tally: &self.tally };
            skep_databases::export_leniently(connection, &export, batches, &mut keeper)?
        } else {
            skep_databases::export(connection, &export, batches)?
        };
        let after_commit = |error: Error| error.because(Reason::UnknownResult).context("the rows were exported");
        let mut transferred = self.report(exported.rows).map_err(after_commit)?;
        transferred.rows_read = self.tally.rows_read(exported.rows + exported.skipped);
        Ok(Transferred { exported: Some(exported), ..transferred })
    }

    fn batches(&self, session: &Session) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        let progress = Arc::clone(session.progress());
        let mut batches = self.explain(self.beside_rows(session, |session| session.run(&self.relation)))?;
        if let Some(watch) = self.guard.as_ref().and_then(ReadGuard::watch) {
            batches = skep_engine::guarded(batches, watch);
        }
        Ok(batches.inspect(move |batch| progress.add(batch.as_ref().map_or(0, RecordBatch::num_rows))))
    }

    fn report(&self, rows: u64) -> Result<Transferred> {
        let (rejected_rows, rejects_file) = self.tally.sieve.rejects.finish()?;
        let mut written = Written { rows, rejected_rows, rejects_file, ..Written::default() };
        Ok(self.tally.count(&mut written).with(written))
    }
}

/// Puts the rows that a database objects to under the same limit as the others.
struct Keeper<'a> {
    columns: &'a [Column],
    tally: &'a Tally,
}

impl skep_databases::Rejects for Keeper<'_> {
    fn set_aside(&mut self, Rejected { row, reason }: Rejected) -> Result<()> {
        let values: Vec<_> = row.columns().iter().map(|array| Printer::new(array)).try_collect()?;
        self.tally.sieve.rejects.add(self.columns, &values, 0, reason)
    }

    fn settle(&mut self, accepted: u64) -> Result<()> {
        self.tally.check(accepted)
    }
}

#[derive(Clone)]
pub(super) struct Tally {
    pub(super) sieve: Arc<Sieve>,
    pub(super) fraction: Option<f64>,
    pub(super) needs_a_sound_row: bool,
}

impl Tally {
    fn rows_read(&self, written: u64) -> u64 {
        match self.sieve.rows.load(Ordering::Relaxed) {
            0 => written + self.sieve.rejects.count(),
            counted => counted,
        }
    }

    fn check(&self, written: u64) -> Result<()> {
        let (rejected, read) = (self.sieve.rejects.count(), self.rows_read(written));
        let message = match self.fraction {
            Some(limit) if rejected > 0 && rejected as f64 / read as f64 > limit => {
                format!("{rejected} of {read} rows were rejected, which is more than the limit of {limit}")
            }
            _ if self.needs_a_sound_row && rejected > 0 && written == 0 => {
                format!("every row was rejected, {rejected} in all, so nothing would replace what the job deletes")
            }
            _ => return Ok(()),
        };
        Err(self.sieve.rejects.first().map_or_else(|| Error::refused(&message), |first| first.context(&message)))
    }

    /// Also adds what the readers rounded to `written`.
    fn count(&self, written: &mut Written) -> Counts {
        written.rounded_values += self.sieve.rounded_values.load(Ordering::Relaxed);
        Counts { rows_read: self.rows_read(written.rows), zero_dates: self.sieve.zero_dates.load(Ordering::Relaxed) }
    }
}
