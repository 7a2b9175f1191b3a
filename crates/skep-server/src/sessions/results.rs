//! The rows between a query and its client.
//!
//! A query holds up the writes to its tables until its last row is taken, and a BI tool may leave a result open for
//! hours. So a query waits only briefly for its client, and then runs on into a scratch file.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use parking_lot::{Condvar, Mutex, MutexGuard};
use skep_config::Config;
use skep_engine::{Place, Spill};
use skep_error::{Error, Result};
use skep_types::size_of_rows;

use super::budget::{Budget, Loan};
use crate::Limits;

/// How far a query runs ahead of its client, and how long in all it waits there.
const AHEAD_BYTES: usize = 4 << 20;
const PATIENCE: Duration = Duration::from_secs(2);
/// A page ends early once it has this much.
const PAGE_BYTES: usize = 16 << 20;
/// A result can be read again from its start while no more than this has been taken.
const REWIND_BYTES: usize = 1 << 20;
/// Rows come back from the scratch file in pieces of about this size, so one that is half fetched holds little.
const PIECE_BYTES: usize = 1 << 20;

/// How many of the batch's rows make about `bytes`. At least one.
fn rows_within(batch: &RecordBatch, bytes: usize) -> usize {
    (bytes.saturating_mul(batch.num_rows()) / size_of_rows(batch).max(1)).max(1)
}

/// What all results share.
pub(super) struct Room {
    folder: PathBuf,
    memory: Budget,
    disk: Budget,
    disk_bytes: usize,
}

impl Room {
    pub(super) fn new(config: &Config, limits: &Limits) -> Self {
        let (memory, disk) = (Budget::new(limits.result_memory_bytes), Budget::new(limits.result_disk_bytes));
        Self { folder: config.home.clone(), memory, disk, disk_bytes: limits.result_disk_bytes }
    }

    pub(super) fn lend_disk(&self, bytes: usize) -> Result<Loan> {
        self.disk.lend(bytes).ok_or_else(|| {
            Error::refused(format!("the rows that clients have not fetched fill their {} MB", self.disk_bytes >> 20))
                .hint("narrow the query, or close the results that are left open")
        })
    }
}

enum Waiting {
    InMemory(RecordBatch, Arc<Loan>),
    OnDisk(Place),
}

type Taken = (RecordBatch, Option<Arc<Loan>>);

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Waiting>,
    /// What the last page left of a batch.
    rest: Option<Taken>,
    bytes_in_memory: usize,
    waited: Duration,
    spill: Option<(Spill, Vec<Loan>)>,
    taken: Vec<Waiting>,
    taken_bytes: usize,
    end: Option<Result<()>>,
}

#[derive(Default)]
pub(super) struct Results {
    queue: Mutex<Queue>,
    changed: Condvar,
}

impl Results {
    pub(super) fn put(&self, batch: RecordBatch, room: &Room) -> Result<()> {
        let mut queue = self.queue.lock();
        while queue.end.is_none() && queue.bytes_in_memory >= AHEAD_BYTES && queue.waited < PATIENCE {
            let (began, left) = (Instant::now(), PATIENCE - queue.waited);
            self.changed.wait_for(&mut queue, left);
            queue.waited += began.elapsed();
        }
        queue.end.clone().transpose()?;
        let bytes = batch.get_array_memory_size();
        match room.memory.lend(bytes).filter(|_| queue.bytes_in_memory < AHEAD_BYTES) {
            Some(loan) => {
                queue.bytes_in_memory += bytes;
                queue.waiting.push_back(Waiting::InMemory(batch, Arc::new(loan)));
            }
            None => queue.set_aside(&batch, room)?,
        }
        self.changed.notify_all();
        Ok(())
    }

    /// A failure reaches the client after the rows before it.
    pub(super) fn end(&self, outcome: Result<()>) {
        self.queue.lock().end.get_or_insert(outcome);
        self.changed.notify_all();
    }

    pub(super) fn discard(&self, reason: Error) {
        *self.queue.lock() = Queue { end: Some(Err(reason)), ..Queue::default() };
        self.changed.notify_all();
    }

    /// Waits for a whole page, since some clients take a short one for the last.
    pub(super) fn page(&self, mut rows: usize) -> Result<Vec<RecordBatch>> {
        let (mut queue, mut page, mut bytes) = (self.queue.lock(), Vec::new(), 0);
        while rows > 0
            && bytes < PAGE_BYTES
            && let Some((batch, loan)) = self.next(&mut queue)?
        {
            let (size, room) = (batch.num_rows(), rows_within(&batch, PAGE_BYTES - bytes));
            let wanted = rows.min(size).min(room);
            bytes = if wanted == room { PAGE_BYTES } else { bytes + size_of_rows(&batch) * wanted / size.max(1) };
            rows -= wanted;
            queue.rest = (wanted < size).then(|| (batch.slice(wanted, size - wanted), loan));
            page.extend((wanted > 0).then(|| batch.slice(0, wanted)));
        }
        Ok(page)
    }

    pub(super) fn is_exhausted(&self) -> bool {
        let queue = self.queue.lock();
        queue.rest.is_none() && queue.waiting.is_empty() && matches!(queue.end, Some(Ok(())))
    }

    pub(super) fn rewind(&self) -> Result<()> {
        let queue = &mut *self.queue.lock();
        if queue.taken_bytes > REWIND_BYTES {
            return Err(Error::unsupported("a result of this size can only be read forwards").hint("run it again"));
        }
        for waiting in queue.taken.drain(..).rev() {
            if let Waiting::InMemory(_, loan) = &waiting {
                queue.bytes_in_memory += loan.bytes();
            }
            queue.waiting.push_front(waiting);
        }
        (queue.rest, queue.taken_bytes) = (None, 0);
        Ok(())
    }

    fn next(&self, queue: &mut MutexGuard<Queue>) -> Result<Option<Taken>> {
        if let Some(rest) = queue.rest.take() {
            return Ok(Some(rest));
        }
        self.changed.wait_while(queue, |queue| queue.waiting.is_empty() && queue.end.is_none());
        let Some(waiting) = queue.waiting.pop_front() else { return queue.end.clone().transpose().map(|_| None) };
        self.changed.notify_all();
        // A batch that cannot be read back must not be passed over by the next page.
        let batch = queue.take(waiting);
        batch.map(Some).inspect_err(|error| **queue = Queue { end: Some(Err(error.clone())), ..Queue::default() })
    }
}

impl Queue {
    fn set_aside(&mut self, batch: &RecordBatch, room: &Room) -> Result<()> {
        let loan = room.lend_disk(size_of_rows(batch))?;
        let (spill, loans) = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert((Spill::new(&room.folder)?, Vec::new())),
        };
        loans.push(loan);
        let (size, step) = (batch.num_rows(), rows_within(batch, PIECE_BYTES));
        for first in (0..size).step_by(step) {
            self.waiting.push_back(Waiting::OnDisk(spill.put(&batch.slice(first, step.min(size - first)))?));
        }
        Ok(())
    }

    fn take(&mut self, waiting: Waiting) -> Result<Taken> {
        let (batch, loan) = match (&waiting, &mut self.spill) {
            (Waiting::InMemory(batch, loan), _) => {
                self.bytes_in_memory -= loan.bytes();
                (batch.clone(), Some(Arc::clone(loan)))
            }
            (Waiting::OnDisk(place), Some((spill, _))) => (spill.get(*place)?, None),
            (Waiting::OnDisk(_), None) => return Err(Error::internal("a result has lost its scratch file")),
        };
        self.taken_bytes += size_of_rows(&batch);
        self.taken.push(waiting);
        if self.taken_bytes > REWIND_BYTES {
            self.taken.clear();
            // A client that has caught up needs the file no more.
            self.spill.take_if(|_| self.waiting.is_empty());
        }
        Ok((batch, loan))
    }
}
