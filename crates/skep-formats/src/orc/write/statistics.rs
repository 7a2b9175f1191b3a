//! What a row group, a stripe or a file holds in one column. Readers skip rows by it, so bounds may only err outwards.

use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{
    BinaryStatistics, BucketStatistics, ColumnStatistics, DateStatistics, DecimalStatistics, DoubleStatistics,
    IntegerStatistics, StringStatistics, TimestampStatistics, Type,
};
use skep_types::calendar::{MICROS_PER_DAY, day_of};
use skep_types::{MAX_DECIMAL_PRECISION, print};

use crate::julian::FIRST_GREGORIAN_DAY;

const MAX_BOUND_BYTES: usize = 1024;
/// Java keeps the sum of decimals up to this precision in as many digits.
const SHORT_DECIMAL: u32 = 18;
/// The most by which the Julian and the Gregorian calendar differed.
const CALENDARS_APART: i64 = 10 * MICROS_PER_DAY;

/// Each type uses the fields that suit it.
#[derive(Clone)]
pub(super) struct Statistics {
    values: u64,
    has_null: bool,
    /// Of integers, unscaled decimals, true booleans or the lengths of strings. `None` after an overflow.
    sum: Option<i128>,
    floating_sum: f64,
    whole: Option<(i128, i128)>,
    floating: Option<(f64, f64)>,
    text: Option<(String, String)>,
}

impl Default for Statistics {
    fn default() -> Self {
        Self { values: 0, has_null: false, sum: Some(0), floating_sum: 0.0, whole: None, floating: None, text: None }
    }
}

impl Statistics {
    pub(super) fn has_null(&self) -> bool {
        self.has_null
    }

    pub(super) fn memory(&self) -> usize {
        size_of::<Self>() + self.text.as_ref().map_or(0, |(least, most)| least.len() + most.len())
    }

    pub(super) fn count(&mut self, values: usize, nulls: usize) {
        self.values += values as u64;
        self.has_null |= nulls > 0;
    }

    pub(super) fn add_size(&mut self, size: usize) {
        self.add_sum(Some(size as i128));
    }

    pub(super) fn add_whole<T: Copy + Ord + Into<i128>>(&mut self, values: &[T]) {
        let Some(&first) = values.first() else { return };
        let (least, most) = values.iter().fold((first, first), |(least, most), &v| (least.min(v), most.max(v)));
        widen(&mut self.whole, (least.into(), most.into()));
        self.add_sum(values.iter().try_fold(0, |sum: i128, &value| sum.checked_add(value.into())));
    }

    pub(super) fn add_floating<T: Copy + Into<f64>>(&mut self, values: &[T]) {
        let (mut least, mut most) = (f64::INFINITY, f64::NEG_INFINITY);
        for value in values.iter().map(|&value| value.into()) {
            (least, most) = (least.min(value), most.max(value));
            self.floating_sum += value;
        }
        // Readers disagree about where NaN belongs. Most also stop trusting bounds when they find it in the sum.
        if self.floating_sum.is_nan() {
            (least, most) = (f64::NEG_INFINITY, f64::INFINITY);
        }
        widen(&mut self.floating, (least, most));
    }

    /// Hive 3 does not know the fields for inexact bounds, and takes a missing minimum to mean that all values are
    /// NULL. So the bounds of long strings are stored as if they were values.
    pub(super) fn add_text<'a>(&mut self, values: impl Iterator<Item = &'a str>) {
        let mut bounds = None;
        values.for_each(|value| widen(&mut bounds, (value, value)));
        if let Some((least, most)) = bounds {
            widen(&mut self.text, (shortened(least).to_owned(), upper_bound(most)));
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.values += other.values;
        self.has_null |= other.has_null;
        self.add_sum(other.sum);
        self.floating_sum += other.floating_sum;
        other.whole.into_iter().for_each(|bounds| widen(&mut self.whole, bounds));
        other.floating.into_iter().for_each(|bounds| widen(&mut self.floating, bounds));
        other.text.iter().for_each(|bounds| widen(&mut self.text, bounds.clone()));
    }

    fn add_sum(&mut self, more: Option<i128>) {
        self.sum = self.sum.zip(more).and_then(|(sum, more)| sum.checked_add(more));
    }

    /// Java expects the part for the type even where there are no values.
    pub(super) fn describe(&self, of: &Type) -> ColumnStatistics {
        let mut all = ColumnStatistics::default();
        (all.number_of_values, all.has_null) = (Some(self.values), Some(self.has_null));
        let sum = self.sum.and_then(|sum| i64::try_from(sum).ok());
        match of.kind() {
            Kind::Boolean => {
                all.bucket_statistics = Some(BucketStatistics { count: vec![sum.unwrap_or(0).cast_unsigned()] });
            }
            Kind::Byte | Kind::Short | Kind::Int | Kind::Long => {
                let (minimum, maximum) = self.whole_as(|value| value as i64);
                all.int_statistics = Some(IntegerStatistics { minimum, maximum, sum });
            }
            Kind::Float | Kind::Double => all.double_statistics = Some(self.doubles()),
            Kind::Decimal => all.decimal_statistics = Some(self.decimals(of)),
            Kind::String | Kind::Varchar | Kind::Char => {
                let (minimum, maximum) = self.text.clone().unzip();
                all.string_statistics = Some(StringStatistics { minimum, maximum, sum, ..Default::default() });
            }
            Kind::Binary => all.binary_statistics = Some(BinaryStatistics { sum }),
            Kind::Date => {
                let (minimum, maximum) = self.whole_as(|days| days as i32);
                all.date_statistics = Some(DateStatistics { minimum, maximum });
            }
            Kind::Timestamp | Kind::TimestampInstant => all.timestamp_statistics = Some(self.timestamps()),
            Kind::List | Kind::Map | Kind::Struct | Kind::Union => {}
        }
        all
    }

    fn whole_as<T>(&self, convert: impl Fn(i128) -> T) -> (Option<T>, Option<T>) {
        self.whole.map(|(least, most)| (convert(least), convert(most))).unzip()
    }

    /// Java's bounds put -0.0 below 0.0, though SQL holds them equal.
    fn doubles(&self) -> DoubleStatistics {
        let (least, most) = self.floating.unzip();
        DoubleStatistics {
            minimum: least.map(|least| if least == 0.0 { -0.0 } else { least }),
            maximum: most.map(|most| if most == 0.0 { 0.0 } else { most }),
            sum: Some(self.floating_sum),
        }
    }

    fn decimals(&self, of: &Type) -> DecimalStatistics {
        let text = |unscaled| {
            let mut digits = Vec::new();
            print::decimal(unscaled, of.scale() as u8, &mut digits);
            String::from_utf8_lossy(&digits).into_owned()
        };
        let (minimum, maximum) = self.whole_as(text);
        let digits = if of.precision() <= SHORT_DECIMAL { SHORT_DECIMAL } else { MAX_DECIMAL_PRECISION.into() };
        let sum = self.sum.filter(|sum| sum.unsigned_abs() < 10_u128.pow(digits));
        DecimalStatistics { minimum, maximum, sum: sum.map(text) }
    }

    /// Rounded outwards to milliseconds, since Hive 3 reads nothing finer. Spark compares early bounds with times that
    /// it counts in the Julian calendar, so those leave room for the difference.
    fn timestamps(&self) -> TimestampStatistics {
        let (least, most) = self.whole_as(|micros| micros as i64);
        let room = |micros: i64| if day_of(micros) < FIRST_GREGORIAN_DAY { CALENDARS_APART } else { 0 };
        TimestampStatistics {
            minimum_utc: least.map(|micros| (micros - room(micros)).div_euclid(1000)),
            maximum_utc: most.map(|micros| (micros + room(micros) + 999).div_euclid(1000)),
            ..TimestampStatistics::default()
        }
    }
}

pub(super) fn describe(statistics: &[Statistics], types: &[Type]) -> Vec<ColumnStatistics> {
    statistics.iter().zip(types).map(|(statistics, of)| statistics.describe(of)).collect()
}

#[inline]
fn widen<T: PartialOrd>(bounds: &mut Option<(T, T)>, (low, high): (T, T)) {
    let Some((least, most)) = bounds else { return *bounds = Some((low, high)) };
    if low < *least {
        *least = low;
    }
    if high > *most {
        *most = high;
    }
}

fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_BOUND_BYTES)]
}

/// `text`, or if that is long, a shorter string that sorts after it.
fn upper_bound(text: &str) -> String {
    let raise = |(at, last)| Some(format!("{}{}", &text[..at], (last..=char::MAX).nth(1)?));
    let raised = (text.len() > MAX_BOUND_BYTES).then(|| shortened(text).char_indices().rev().find_map(raise));
    raised.flatten().unwrap_or_else(|| text.to_owned())
}
