//! Counting what passes, and holding it to the job's speed.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};
use skep_engine::Progress;
use skep_error::Result;

use crate::datax::job::settings::Settings;

/// How soon a reader that is held back sees that the job is cancelled.
const LONGEST_SLEEP: f64 = 0.1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Meter {
    #[serde(skip, default = "Instant::now")]
    pub(crate) started: Instant,
    /// Of the rows that went to the writer.
    pub(crate) rows: AtomicU64,
    pub(crate) bytes: AtomicU64,
    pub(crate) rejected: AtomicU64,
    pub(crate) filtered: AtomicU64,
    pub(crate) failed_edits: AtomicU64,
    /// Rows and bytes a second.
    limits: [Option<u64>; 2],
}

impl Meter {
    pub(crate) fn new(settings: &Settings) -> Self {
        let [rows, bytes, rejected, filtered, failed_edits] = Default::default();
        let limits = [settings.rows_per_second, settings.bytes_per_second];
        Self { started: Instant::now(), rows, bytes, rejected, filtered, failed_edits, limits }
    }

    /// Takes the counts of a copy that has been to an executor.
    pub(super) fn catch_up(&self, copy: &Self) {
        for (own, counted) in self.counters().into_iter().zip(copy.counters()) {
            own.store(counted.load(Relaxed), Relaxed);
        }
    }

    fn counters(&self) -> [&AtomicU64; 5] {
        [&self.rows, &self.bytes, &self.rejected, &self.filtered, &self.failed_edits]
    }

    /// Returns when the batch is due.
    pub(super) fn pass(&self, batch: &RecordBatch, rejected: u64, progress: &Progress) -> Result<()> {
        self.rejected.fetch_max(rejected, Relaxed);
        let add = |counter: &AtomicU64, more: usize| counter.fetch_add(more as u64, Relaxed) + more as u64;
        let totals = [add(&self.rows, batch.num_rows()), add(&self.bytes, batch.columns().iter().map(size).sum())];
        let dues = totals.into_iter().zip(self.limits).filter_map(|(total, limit)| Some(total as f64 / limit? as f64));
        let due = dues.fold(0.0, f64::max);
        loop {
            progress.check()?;
            match due - self.started.elapsed().as_secs_f64() {
                ..=0.0 => return Ok(()),
                early => thread::sleep(Duration::from_secs_f64(early.min(LONGEST_SLEEP))),
            }
        }
    }
}

fn size(array: &ArrayRef) -> usize {
    let span = |offsets: &[i32]| offsets.last().zip(offsets.first()).map_or(0, |(end, start)| (end - start) as usize);
    match array.data_type() {
        DataType::Utf8 => span(array.as_string::<i32>().value_offsets()),
        DataType::Binary => span(array.as_binary::<i32>().value_offsets()),
        other => other.primitive_width().unwrap_or(1) * (array.len() - array.null_count()),
    }
}
