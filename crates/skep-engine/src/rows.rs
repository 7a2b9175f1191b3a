//! The result of a query.

use std::iter;
use std::sync::Arc;

use arrow::array::RecordBatch;
use skep_error::Result;
use skep_types::Column;
use skep_warehouse::ReadGuard;

use crate::{Batches, Progress};

/// Rows that are computed as they are taken. Until the last is, or this is dropped, writes to their tables wait.
pub struct Rows {
    columns: Vec<Column>,
    batches: Batches,
    guard: Option<ReadGuard>,
    progress: Option<Arc<Progress>>,
}

impl Rows {
    pub(crate) fn streamed(columns: Vec<Column>, batches: Batches, guard: ReadGuard, progress: Arc<Progress>) -> Self {
        Self { columns, batches, guard: Some(guard), progress: Some(progress) }
    }

    pub(crate) fn ready(columns: Vec<Column>, batch: RecordBatch) -> Self {
        Self { columns, batches: Box::new(iter::once(Ok(batch))), guard: None, progress: None }
    }

    /// Waits for the first batch, and keeps it.
    pub(crate) fn started(mut self) -> Result<Self> {
        let first = self.batches.next().transpose()?;
        Ok(Self { batches: Box::new(first.map(Ok).into_iter().chain(self.batches)), ..self })
    }

    /// The batches' own field names mean nothing.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }
}

impl Iterator for Rows {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.batches.next();
        match (&batch, &self.progress) {
            (Some(Ok(batch)), Some(progress)) => progress.add(batch.num_rows()),
            _ => self.guard = None,
        }
        batch
    }
}
