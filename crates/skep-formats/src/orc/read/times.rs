//! Dates and timestamps, as the writer was given them.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{Date32Type, TimestampMicrosecondType};
use orc_rust::proto::stream::Kind as Role;
use skep_error::Result;
use skep_types::calendar::MICROS_PER_SECOND;

use super::column::{Rows, Values};
use super::damaged;
use super::numbers::{Integers, primitives};
use super::runs::Runs;
use super::stripe::Stripe;
use crate::clock::{Times, too_fine};
use crate::julian::{day_from_julian, time_from_julian};
use crate::orc::EPOCH_SECONDS;
use crate::zone::{JAVA_HISTORY_START, Zone};

const EPOCH_MICROS: i64 = EPOCH_SECONDS * MICROS_PER_SECOND;
/// About 140,000 years, so that no sum overflows.
const MAX_SECONDS: u64 = 1 << 42;
/// What the low three bits of a fraction say that the others are to be multiplied by.
const FRACTION_FACTORS: [i64; 8] = [1, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
const NANOS_PER_MILLI: i64 = 1_000_000;
const NANOS_PER_SECOND: u64 = 1_000_000_000;

pub(super) struct Dates {
    days: Integers<Date32Type>,
    is_julian: bool,
}

impl Dates {
    pub(super) fn open(stripe: &Stripe<'_>, id: u32) -> Result<Self> {
        Ok(Self { days: Integers::open(stripe, id)?, is_julian: stripe.tail.is_julian() })
    }
}

impl Values for Dates {
    fn read(&mut self, rows: &Rows) -> Result<ArrayRef> {
        let days = self.days.read(rows)?;
        if !self.is_julian {
            return Ok(days);
        }
        Ok(Arc::new(days.as_primitive::<Date32Type>().unary::<_, Date32Type>(day_from_julian)))
    }

    fn is_spent(&mut self) -> Result<bool> {
        self.days.is_spent()
    }
}

pub(super) struct Timestamps {
    seconds: Runs<i64>,
    fractions: Runs<i64>,
    /// The instant at which the writer's clock showed the epoch.
    epoch: i64,
    /// `None` for UTC.
    zone: Option<Zone>,
    /// The offset of all times before 1900, if the writer did not know their own.
    early_offset: Option<i64>,
    must_be_exact: bool,
    is_julian: bool,
}

impl Timestamps {
    pub(super) fn open(stripe: &Stripe<'_>, id: u32, zone_name: &str) -> Result<Self> {
        let mut zone = Zone::unless_utc(zone_name)?;
        let epoch = zone.as_mut().map_or(EPOCH_MICROS, |zone| {
            let near = EPOCH_MICROS - zone.offset_at(EPOCH_MICROS);
            EPOCH_MICROS - zone.offset_at(near)
        });
        Ok(Self {
            seconds: stripe.signed(id, Role::Data)?,
            fractions: stripe.unsigned(id, Role::Secondary)?,
            epoch,
            early_offset: zone.as_mut().filter(|_| stripe.tail.is_from_java()).map(Zone::standard_offset),
            zone,
            must_be_exact: stripe.times == Times::Exact,
            is_julian: stripe.tail.is_julian(),
        })
    }

    fn instants(&mut self, count: usize) -> Result<Vec<i64>> {
        let (epoch, mut all_fit, mut all_exact) = (self.epoch, true, true);
        let parts = self.seconds.take(count)?.iter().zip(self.fractions.take(count)?);
        let instants = parts.map(|(&seconds, &fraction)| {
            // Some writers give a time before 1970 a negative fraction.
            let nanos = (fraction >> 3).saturating_mul(FRACTION_FACTORS[(fraction & 7) as usize]);
            all_fit &= seconds.unsigned_abs() < MAX_SECONDS && nanos.unsigned_abs() < NANOS_PER_SECOND;
            all_exact &= nanos % 1000 == 0;
            let whole = seconds.wrapping_mul(MICROS_PER_SECOND).wrapping_add(epoch);
            // Java divides milliseconds by 1000, which rounds up before 1970, and the other writers copy it.
            let excess = if whole < 0 && nanos >= NANOS_PER_MILLI { MICROS_PER_SECOND } else { 0 };
            whole.wrapping_add(nanos.div_euclid(1000) - excess)
        });
        let instants = instants.collect();
        if !all_fit {
            return Err(damaged("a timestamp is out of range"));
        }
        if self.must_be_exact && !all_exact { Err(too_fine()) } else { Ok(instants) }
    }
}

impl Values for Timestamps {
    fn read(&mut self, rows: &Rows) -> Result<ArrayRef> {
        let mut times = self.instants(rows.values())?;
        if let Some(zone) = &mut self.zone {
            for time in &mut times {
                let early_offset = self.early_offset.filter(|_| *time < JAVA_HISTORY_START);
                *time += early_offset.unwrap_or_else(|| zone.offset_at(*time));
            }
        }
        if self.is_julian {
            times.iter_mut().for_each(|time| *time = time_from_julian(*time));
        }
        Ok(Arc::new(primitives::<TimestampMicrosecondType>(times, rows)))
    }

    fn is_spent(&mut self) -> Result<bool> {
        Ok(self.seconds.is_spent()? && self.fractions.is_spent()?)
    }
}
