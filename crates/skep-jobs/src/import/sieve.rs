//! Which of the rows read go on to be written: those that are new, and readable.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use itertools::Itertools;
use skep_databases::{Piece, Unreadable};
use skep_engine::Rejects;
use skep_error::{Error, Result};
use skep_types::{Column, Printer};

use crate::cursor::Increment;

/// Shared by all the readers of a table.
pub(super) struct Sieve {
    pub(super) columns: Vec<Column>,
    pub(super) increment: Option<Arc<Increment>>,
    pub(super) rejects: Rejects,
    pub(super) rounded_values: AtomicU64,
    pub(super) zero_dates: AtomicU64,
}

impl Sieve {
    /// A row that an earlier run rejected is not new, so it is neither counted nor kept again.
    pub(super) fn pass(&self, Piece { batch, unreadable, rounded, zero_dates }: Piece) -> Result<RecordBatch> {
        let mut passes = match &self.increment {
            Some(increment) => increment.are_new(&batch, &unreadable.iter().map(|it| it.row).collect_vec())?,
            None if unreadable.is_empty() && rounded.is_empty() && zero_dates.is_empty() => return Ok(batch),
            None => vec![true; batch.num_rows()],
        };
        if !unreadable.is_empty() {
            let values: Vec<_> = batch.columns().iter().map(|array| Printer::new(array)).try_collect()?;
            for Unreadable { row, refusal, can_be_rounded } in unreadable {
                if std::mem::take(&mut passes[row]) {
                    let refusal = if can_be_rounded { refusal.hint(self.rejects.rounding_hint()) } else { refusal };
                    self.rejects.add(&self.columns, &values, row, refusal)?;
                }
            }
        }
        for (count, rows) in [(&self.rounded_values, rounded), (&self.zero_dates, zero_dates)] {
            count.fetch_add(rows.iter().filter(|&&row| passes[row]).count() as u64, Ordering::Relaxed);
        }
        filter_record_batch(&batch, &BooleanArray::from(passes)).map_err(Error::internal)
    }
}
