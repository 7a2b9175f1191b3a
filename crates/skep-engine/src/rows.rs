//! The result of a query.

use std::iter;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use skep_error::Result;
use skep_types::Column;
use skep_warehouse::ReadGuard;

use crate::{Batches, Progress, Relation, Session};

/// Rows that are computed as they are taken. Until the last is, or this is dropped, writes to their tables wait;
/// on a shared warehouse, such a write ends them with an error.
pub struct Rows {
    columns: Vec<Column>,
    tables: Vec<Option<String>>,
    batches: Batches,
    progress: Option<Arc<Progress>>,
}

impl Rows {
    pub(crate) fn streamed(relation: &Relation, batches: Batches, guard: ReadGuard, progress: Arc<Progress>) -> Self {
        let (columns, tables) = (relation.columns(), relation.tables.clone());
        Self { columns, tables, batches: guarded(batches, guard), progress: Some(progress) }
    }

    pub fn ready(columns: Vec<Column>, batch: RecordBatch) -> Self {
        Self { columns, tables: Vec::new(), batches: Box::new(iter::once(Ok(batch))), progress: None }
    }

    /// Waits for the first batch, and keeps it.
    pub(crate) fn started(mut self) -> Result<Self> {
        let first = self.batches.next().transpose()?;
        Ok(Self { batches: Box::new(first.map(Ok).into_iter().chain(self.batches)), ..self })
    }

    /// Ends after so many rows, and computes no more.
    pub fn first(self, mut rows: usize) -> Self {
        let mut batches = self.batches;
        let first = iter::from_fn(move || {
            let batch = if rows > 0 { batches.next()? } else { return None };
            let batch = batch.map(|batch| batch.slice(0, rows.min(batch.num_rows())));
            Some(batch.inspect(|batch| rows -= batch.num_rows()))
        });
        Self { batches: Box::new(first), ..self }
    }

    /// The batches' own field names mean nothing.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The names in Hive's headers: `table.column` for what was selected by `*` or with its table's name.
    pub fn qualified_names(&self) -> Vec<String> {
        let name = |(index, column): (usize, &Column)| match self.tables.get(index) {
            Some(Some(table)) => format!("{table}.{}", column.name),
            _ => column.name.clone(),
        };
        self.columns.iter().enumerate().map(name).collect()
    }

    /// Takes the tables out of [`Self::qualified_names`], if the session's settings ask for that.
    pub fn named_for(mut self, session: &Session) -> Self {
        if !session.qualifies_names() {
            self.tables.clear();
        }
        self
    }
}

impl Iterator for Rows {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.batches.next();
        if let (Some(Ok(batch)), Some(progress)) = (&batch, &self.progress) {
            progress.add(batch.num_rows());
        }
        batch
    }
}

/// Keeps the guard until the last batch or a failure. Where it needs checking, batches are held back until a check has
/// passed, so all that is ever given out is from one version of the tables.
pub fn guarded(mut batches: Batches, guard: ReadGuard) -> Batches {
    const HELD_BYTES: usize = 16 << 20;
    const HELD_TIME: Duration = Duration::from_millis(500);
    let (is_checked, mut guard) = (guard.watch().is_some(), Some(guard));
    let shares = iter::from_fn(move || {
        let (held, began, mut share, mut bytes) = (guard.take()?, Instant::now(), Vec::new(), 0);
        let has_more = loop {
            match batches.next() {
                Some(Ok(batch)) => {
                    bytes += batch.get_array_memory_size();
                    share.push(Ok(batch));
                }
                end => break end.transpose().map(|_| false),
            }
            // A lone batch waits for the end, which mostly comes next.
            if !is_checked || bytes > HELD_BYTES || (share.len() > 1 && began.elapsed() > HELD_TIME) {
                break Ok(true);
            }
        };
        match held.check(has_more) {
            Ok(has_more) => guard = has_more.then_some(held),
            Err(error) => share = vec![Err(error)],
        }
        Some(share)
    });
    Box::new(shares.flatten())
}
