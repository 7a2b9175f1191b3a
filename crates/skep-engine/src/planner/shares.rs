//! A memory budget in which no operator can starve another.
//!
//! In DataFusion's own pools a sort that has filled its part leaves nothing for the merge that would empty it. Here half
//! is divided evenly between the operators that can spill, and the other half is for the rest.

use std::fmt;

use datafusion::common::resources_err;
use datafusion::error::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};
use parking_lot::Mutex;

#[derive(Debug)]
pub(super) struct Shares {
    limit: usize,
    held: Mutex<Held>,
}

#[derive(Debug, Default)]
struct Held {
    spillers: usize,
    by_spillers: usize,
    by_others: usize,
}

impl Held {
    fn of(&mut self, reservation: &MemoryReservation) -> &mut usize {
        if reservation.consumer().can_spill() { &mut self.by_spillers } else { &mut self.by_others }
    }
}

impl Shares {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, held: Mutex::default() }
    }
}

impl fmt::Display for Shares {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl MemoryPool for Shares {
    fn name(&self) -> &str {
        "shares"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.held.lock().spillers += usize::from(consumer.can_spill());
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.held.lock().spillers -= usize::from(consumer.can_spill());
    }

    fn grow(&self, reservation: &MemoryReservation, more: usize) {
        *self.held.lock().of(reservation) += more;
    }

    fn shrink(&self, reservation: &MemoryReservation, less: usize) {
        *self.held.lock().of(reservation) -= less;
    }

    fn try_grow(&self, reservation: &MemoryReservation, more: usize) -> Result<()> {
        let (mut held, consumer) = (self.held.lock(), reservation.consumer());
        let fits = match consumer.can_spill() {
            // It has nothing to spill, and its share shrinks whenever another task starts.
            true if reservation.size() == 0 => (held.by_spillers + held.by_others).saturating_add(more) <= self.limit,
            true => reservation.size().saturating_add(more) <= self.limit / 2 / held.spillers.max(1),
            false => held.by_others.saturating_add(more) <= self.limit / 2,
        };
        if !fits {
            return resources_err!("there is no room for {}", consumer.name());
        }
        *held.of(reservation) += more;
        Ok(())
    }

    fn reserved(&self) -> usize {
        let held = self.held.lock();
        held.by_spillers + held.by_others
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.limit)
    }
}
