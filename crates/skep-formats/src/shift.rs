//! Spark takes the times in Parquet and Avro files for instants, and neither reads nor writes a zone there. A table that
//! it shares names its zone, so that both programs show the same wall clock.

use std::cell::RefCell;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::TimestampMicrosecondType;
use skep_error::{Context, Error, Result};
use skep_types::calendar::MICROS_PER_DAY;

use crate::nested::map_leaves;
use crate::zone::Zone;
use crate::{Flaw, Properties, Unwritable, years};

const PROPERTY: &str = "skep.time.zone";
/// The key under which Hive records the zone that it shifted from.
pub(crate) const ZONE_MARK: &str = "writer.time.zone";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Shift {
    /// Times are written from this zone, and read into it from a file that names none.
    pub(crate) zone: String,
}

impl Shift {
    pub(crate) fn new(properties: &Properties) -> Result<Self> {
        let zone = properties.get(PROPERTY).map_or("UTC", |zone| zone.trim());
        Zone::unless_utc(zone).context(|| format!("cannot use {PROPERTY}"))?;
        Ok(Self { zone: zone.to_owned() })
    }

    pub(crate) fn unwritable(&self, batch: &RecordBatch) -> Vec<Unwritable> {
        let Ok(Some(zone)) = Zone::unless_utc(&self.zone) else { return Vec::new() };
        let zone = &RefCell::new(zone);
        // Dates come here as midnights, and are not shifted. `apply` still refuses a time at a skipped midnight.
        let is_skipped = |time| time % MICROS_PER_DAY != 0 && instant(&mut zone.borrow_mut(), time).is_none();
        years::find(batch, Flaw::SkippedHour, is_skipped)
    }

    /// The batch with its wall-clock times as instants.
    pub(crate) fn apply(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let Some(zone) = Zone::unless_utc(&self.zone)? else { return Ok(batch.clone()) };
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
