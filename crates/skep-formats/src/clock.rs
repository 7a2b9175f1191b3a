//! Undoing what other writers do to times: Hive shifts them to UTC, and older writers count Julian days before 1582.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, TimestampMicrosecondArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Date32Type, Int64Type, TimeUnit, TimestampNanosecondType};
use skep_error::{Error, Result};

use crate::julian::{day_from_julian, time_from_julian};
use crate::nested::map_leaves;
use crate::shift::ZONE_MARK;
use crate::zone::{JAVA_HISTORY_START, UTC_NAMES, Zone};

/// What becomes of a stored time that a count of microseconds cannot hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Times {
    /// Finer digits are cut off, and a time out of range is NULL.
    Lenient,
    /// Finer digits are cut off, and a time out of range is refused.
    Cut,
    /// Both are refused.
    Exact,
}

/// Which of a file's times were shifted from the writer's zone to UTC.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shifted {
    All,
    /// Those whose Arrow type has a zone.
    Instants,
}

/// What the metadata of a Parquet or Avro file says of its dates and times.
pub(crate) struct Clock {
    /// `None` for UTC.
    zone: Option<String>,
    shifted: Shifted,
    julian_dates: bool,
    julian_times: bool,
}

impl Clock {
    /// `mark` looks up a key. `assumed` is the zone of a file that names none.
    pub(crate) fn new<'a>(mark: impl Fn(&str) -> Option<&'a str>, assumed: &'a str, shifted: Shifted) -> Self {
        let spark_2 = mark("org.apache.spark.version").is_some_and(|version| version.starts_with("2."));
        let spark_dates = spark_2 || mark("org.apache.spark.legacyDateTime").is_some();
        let hive_avro = mark("writer.proleptic") == Some("false");
        let zone = Some(mark(ZONE_MARK).unwrap_or(assumed)).filter(|zone| !UTC_NAMES.contains(zone));
        Self {
            zone: zone.map(str::to_owned),
            shifted,
            julian_dates: spark_dates || hive_avro || mark("writer.date.proleptic") == Some("false"),
            julian_times: spark_dates || hive_avro || mark("org.apache.spark.legacyINT96").is_some(),
        }
    }

    /// Whether values of this type are still in their order once they are restored.
    pub(crate) fn keeps_order(&self, data_type: &DataType) -> bool {
        !matches!(data_type, DataType::Timestamp(..)) || (!self.julian_times && self.zone_of(data_type).is_none())
    }

    fn zone_of(&self, data_type: &DataType) -> Option<&str> {
        let is_shifted = self.shifted == Shifted::All || matches!(data_type, DataType::Timestamp(_, Some(_)));
        self.zone.as_deref().filter(|_| is_shifted)
    }

    /// The dates and wall-clock times that the writer was given. Times come out in microseconds.
    pub(crate) fn restore(&self, array: &ArrayRef, rule: Times) -> Result<ArrayRef> {
        map_leaves(array, &mut |leaf| match leaf.data_type() {
            DataType::Date32 if self.julian_dates => {
                Ok(Arc::new(leaf.as_primitive::<Date32Type>().unary::<_, Date32Type>(day_from_julian)))
            }
            DataType::Timestamp(TimeUnit::Nanosecond, _) if rule == Times::Exact && has_nanoseconds(leaf) => {
                Err(too_fine())
            }
            data_type @ DataType::Timestamp(unit, _) => {
                let times = in_micros(leaf, *unit)?;
                if rule != Times::Lenient && times.null_count() > leaf.null_count() {
                    return Err(Error::refused("a time is far outside the years 0000 to 9999")
                        .hint("leave the column out with --columns"));
                }
                Ok(Arc::new(if self.keeps_order(data_type) { times } else { self.restore_times(&times, data_type)? }))
            }
            _ => Ok(Arc::clone(leaf)),
        })
    }

    fn restore_times(&self, times: &TimestampMicrosecondArray, stored: &DataType) -> Result<TimestampMicrosecondArray> {
        let mut zone = Zone::unless_utc(self.zone_of(stored).unwrap_or_default())?;
        // Those who count Julian days do it with Java's old classes.
        let early_offset = zone.as_mut().filter(|_| self.julian_times).map(Zone::standard_offset);
        let restored = times.values().iter().map(|&micros| {
            let offset = early_offset.filter(|_| micros < JAVA_HISTORY_START);
            let offset = offset.or_else(|| Some(zone.as_mut()?.offset_at(micros)));
            let local = micros.saturating_add(offset.unwrap_or(0));
            if self.julian_times { time_from_julian(local) } else { local }
        });
        Ok(TimestampMicrosecondArray::new(restored.collect(), times.nulls().cloned()))
    }
}

pub(crate) fn too_fine() -> Error {
    Error::refused("a time is finer than a microsecond").hint("cut times to the microsecond: import with --round")
}

fn has_nanoseconds(times: &ArrayRef) -> bool {
    times.as_primitive::<TimestampNanosecondType>().iter().flatten().any(|nanos| nanos % 1000 != 0)
}

/// Arrow's own cast would round the times before 1970 up.
fn in_micros(times: &ArrayRef, unit: TimeUnit) -> Result<TimestampMicrosecondArray> {
    let counts = cast(times, &DataType::Int64).map_err(Error::internal)?;
    let counts = counts.as_primitive::<Int64Type>();
    Ok(match unit {
        TimeUnit::Second => counts.unary_opt(|seconds| seconds.checked_mul(1_000_000)),
        TimeUnit::Millisecond => counts.unary_opt(|millis| millis.checked_mul(1000)),
        TimeUnit::Microsecond => counts.reinterpret_cast(),
        TimeUnit::Nanosecond => counts.unary(|nanos| nanos.div_euclid(1000)),
    })
}
