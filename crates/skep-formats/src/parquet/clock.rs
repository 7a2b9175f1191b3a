//! Undoing what other writers do to times: Hive shifts them to UTC, and older writers count Julian days before 1582.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Date32Type, TimeUnit, TimestampMicrosecondType};
use chrono::{DateTime, FixedOffset, Offset, TimeZone};
use chrono_tz::Tz;
use parquet::basic::Type as Physical;
use parquet::file::metadata::FileMetaData;
use skep_error::{Error, Result};
use skep_types::calendar::{Civil, MICROS_PER_DAY, MICROS_PER_SECOND, day_of, start_of};
use skep_types::quote_value;

use crate::nested::map_leaves;

/// 1582-10-15.
const FIRST_GREGORIAN_DAY: i32 = -141_427;
/// From 0000-03-01 of the Julian calendar to 1970-01-01.
const JULIAN_DAYS_TO_EPOCH: i64 = 719_470;

/// What a file's footer says of its dates and times.
pub(super) struct Clock {
    /// `None` for UTC.
    zone: Option<String>,
    julian_dates: bool,
    julian_times: bool,
}

impl Clock {
    pub(super) fn of(file: &FileMetaData) -> Self {
        let mark = |key: &str| {
            let found = file.key_value_metadata()?.iter().find(|pair| pair.key == key)?;
            Some(found.value.as_deref().unwrap_or_default())
        };
        let spark_2 = mark("org.apache.spark.version").is_some_and(|version| version.starts_with("2."));
        let spark_dates = spark_2 || mark("org.apache.spark.legacyDateTime").is_some();
        // Hive names its zone in every file, but shifts only INT96.
        let zone = mark("writer.time.zone").filter(|zone| has_int96(file) && !["UTC", "Z", ""].contains(zone));
        Self {
            zone: zone.map(str::to_owned),
            julian_dates: spark_dates || mark("writer.date.proleptic") == Some("false"),
            julian_times: spark_dates || mark("org.apache.spark.legacyINT96").is_some(),
        }
    }

    /// Whether stored values of this type are the values themselves.
    pub(super) fn leaves_alone(&self, data_type: &DataType) -> bool {
        match data_type {
            DataType::Date32 => !self.julian_dates,
            DataType::Timestamp(..) => !self.julian_times && self.zone.is_none(),
            _ => true,
        }
    }

    /// The dates and wall-clock times that the writer was given.
    pub(super) fn restore(&self, array: &ArrayRef) -> Result<ArrayRef> {
        map_leaves(array, &mut |leaf| match leaf.data_type() {
            data_type if self.leaves_alone(data_type) => Ok(Arc::clone(leaf)),
            DataType::Date32 => Ok(Arc::new(leaf.as_primitive::<Date32Type>().unary::<_, Date32Type>(from_julian))),
            DataType::Timestamp(TimeUnit::Microsecond, _) => self.restore_times(leaf),
            _ => Ok(Arc::clone(leaf)),
        })
    }

    fn restore_times(&self, array: &ArrayRef) -> Result<ArrayRef> {
        let zone = self.zone.as_deref().map(Zone::parse).transpose()?;
        let times = array.as_primitive::<TimestampMicrosecondType>();
        Ok(Arc::new(times.unary::<_, TimestampMicrosecondType>(|micros| {
            let local = micros.saturating_add(zone.as_ref().map_or(0, |zone| zone.offset_at(micros)));
            if !self.julian_times {
                return local;
            }
            start_of(from_julian(day_of(local))).saturating_add(local.rem_euclid(MICROS_PER_DAY))
        })))
    }
}

pub(super) fn has_int96(file: &FileMetaData) -> bool {
    file.schema_descr().columns().iter().any(|leaf| leaf.physical_type() == Physical::INT96)
}

enum Zone {
    Named(Tz),
    Fixed(FixedOffset),
}

impl Zone {
    /// Java's names, such as `Asia/Shanghai` and `GMT+08:00`.
    fn parse(name: &str) -> Result<Self> {
        let offset = || name.trim_start_matches("GMT").trim_start_matches("UTC").parse().map(Self::Fixed).ok();
        (name.parse().map(Self::Named).ok().or_else(offset))
            .ok_or_else(|| Error::unsupported(format!("the file's time zone {} is not known", quote_value(name))))
    }

    fn offset_at(&self, micros: i64) -> i64 {
        let offset = match self {
            Self::Fixed(offset) => Some(*offset),
            Self::Named(zone) => DateTime::from_timestamp_micros(micros)
                .map(|time| zone.offset_from_utc_datetime(&time.naive_utc()).fix()),
        };
        offset.map_or(0, |offset| i64::from(offset.local_minus_utc()) * MICROS_PER_SECOND)
    }
}

/// The day of today's calendar that is written like the Julian date of `days`.
fn from_julian(days: i32) -> i32 {
    if days >= FIRST_GREGORIAN_DAY {
        return days;
    }
    let quarter_days = 4 * (i64::from(days) + JULIAN_DAYS_TO_EPOCH) + 3;
    let (year, from_march) = (quarter_days.div_euclid(1461), quarter_days.rem_euclid(1461) / 4);
    Civil { year: year as i32, month: 3, day: 1, ..Civil::default() }.days().saturating_add(from_march as i32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zones_are_known_by_javas_names() {
        for name in ["Asia/Shanghai", "GMT+08:00", "+08:00"] {
            assert_eq!(Zone::parse(name).unwrap().offset_at(0), 8 * 3600 * MICROS_PER_SECOND, "{name}");
        }
        assert!(Zone::parse("Atlantis").is_err());
    }
}
