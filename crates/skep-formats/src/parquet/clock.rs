//! Undoing what other writers do to times: Hive shifts them to UTC, and older writers count Julian days before 1582.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, TimestampMicrosecondArray};
use arrow::datatypes::{DataType, Date32Type, TimeUnit, TimestampMicrosecondType};
use parquet::basic::Type as Physical;
use parquet::file::metadata::FileMetaData;
use skep_error::Result;

use crate::julian::{day_from_julian, time_from_julian};
use crate::nested::map_leaves;
use crate::zone::Zone;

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
            DataType::Date32 => Ok(Arc::new(leaf.as_primitive::<Date32Type>().unary::<_, Date32Type>(day_from_julian))),
            DataType::Timestamp(TimeUnit::Microsecond, _) => self.restore_times(leaf),
            _ => Ok(Arc::clone(leaf)),
        })
    }

    fn restore_times(&self, array: &ArrayRef) -> Result<ArrayRef> {
        let mut zone = Zone::unless_utc(self.zone.as_deref().unwrap_or_default())?;
        let times = array.as_primitive::<TimestampMicrosecondType>();
        let restored = times.values().iter().map(|&micros| {
            let local = micros.saturating_add(zone.as_mut().map_or(0, |zone| zone.offset_at(micros)));
            if self.julian_times { time_from_julian(local) } else { local }
        });
        Ok(Arc::new(TimestampMicrosecondArray::new(restored.collect(), times.nulls().cloned())))
    }
}

pub(super) fn has_int96(file: &FileMetaData) -> bool {
    file.schema_descr().columns().iter().any(|leaf| leaf.physical_type() == Physical::INT96)
}
