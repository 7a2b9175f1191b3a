//! Spark takes the times in Parquet and Avro files for instants, and neither reads nor writes a zone there. So the files
//! that it shares hold instants and name the zone, from which Hive and skep get the same wall clock back.

use std::cell::RefCell;
use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::TimestampMicrosecondType;
use serde::{Deserialize, Serialize};
use skep_error::{Context, Error, Result};
use skep_types::calendar::MICROS_PER_DAY;
use skep_types::java;

use crate::nested::map_leaves;
use crate::zone::Zone;
use crate::{Flaw, Properties, Unwritable, years};

const PROPERTY: &str = "skep.time.zone";
/// The key under which Hive records the zone that it shifted from.
pub(crate) const ZONE_MARK: &str = "writer.time.zone";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shift {
    zone: Option<String>,
}

impl Shift {
    pub(crate) fn new(properties: &Properties) -> Result<Self> {
        let shift = Self { zone: properties.get(PROPERTY).map(|zone| zone.trim().to_owned()) };
        Zone::unless_utc(shift.zone()).context(|| format!("cannot use {PROPERTY}"))?;
        Ok(shift)
    }

    /// Hive and Spark take the machine's zone too, when they are told no other.
    pub(crate) fn default_to_machine(&mut self) {
        static MACHINE: LazyLock<java::zone::Zone> = LazyLock::new(java::zone::Zone::of_machine);
        if let (None, java::zone::Zone::Named(zone)) = (&self.zone, *MACHINE) {
            self.zone = Some(zone.name().to_owned());
        }
    }

    /// Times are written from this zone, and read into it from a file that names none.
    pub(crate) fn zone(&self) -> &str {
        self.zone.as_deref().unwrap_or("UTC")
    }

    pub(crate) fn unwritable(&self, batch: &RecordBatch) -> Vec<Unwritable> {
        let Ok(Some(zone)) = Zone::unless_utc(self.zone()) else { return Vec::new() };
        let zone = &RefCell::new(zone);
        // Dates come here as midnights, and are not shifted. `apply` still refuses a time at a skipped midnight.
        let is_skipped = |time| time % MICROS_PER_DAY != 0 && instant(&mut zone.borrow_mut(), time).is_none();
        years::find(batch, Flaw::SkippedHour, is_skipped)
    }

    /// The batch with its wall-clock times as instants.
    pub(crate) fn apply(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let Some(zone) = Zone::unless_utc(self.zone())? else { return Ok(batch.clone()) };
        let skipped = || Error::refused(format!("a time {}", Flaw::SkippedHour)).hint(Flaw::SkippedHour.hint());
        let zone = &RefCell::new(zone);
        let mut shift = |leaf: &ArrayRef| match leaf.as_primitive_opt::<TimestampMicrosecondType>() {
            Some(times) => {
                let shift = |time| instant(&mut zone.borrow_mut(), time).ok_or_else(skipped);
                Ok(Arc::new(times.try_unary::<_, TimestampMicrosecondType, _>(shift)?) as ArrayRef)
            }
            None => Ok(Arc::clone(leaf)),
        };
        let arrays = batch.columns().iter().map(|array| map_leaves(array, &mut shift)).collect::<Result<Vec<_>>>()?;
        RecordBatch::try_from_iter(arrays.into_iter().map(|array| ("", array))).map_err(Error::internal)
    }
}

/// Of a time that the clocks showed twice, the first, as in Java. `None` for one that they skipped.
fn instant(zone: &mut Zone, time: i64) -> Option<i64> {
    [-MICROS_PER_DAY, MICROS_PER_DAY].into_iter().find_map(|side| {
        let offset = zone.offset_at(time.saturating_add(side));
        Some(time.saturating_sub(offset)).filter(|&instant| zone.offset_at(instant) == offset)
    })
}
