//! What a file says of the values in each stripe, where that can be trusted.

use std::cell::OnceCell;
use std::sync::Arc;

use arrow::array::UInt64Array;
use arrow::array::{ArrayRef, Date32Array, Decimal128Array, Int64Array, StringArray, TimestampMicrosecondArray};
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{ColumnStatistics, Metadata, StripeStatistics};
use skep_types::calendar::{MICROS_PER_DAY, start_of};
use skep_types::{Column, HiveType, parse};

use super::tail::Tail;
use crate::adapt::adapt;
use crate::julian::FIRST_GREGORIAN_DAY;
use crate::{Bounds, RowGroups};

/// Before this version of the writer, a stripe's greatest value could be wrong, and strings were in UTF-16's order.
const SOUND_STATISTICS: u32 = 1;
/// Java's writer had wrong bounds for decimals of up to 18 digits until this version.
const SOUND_JAVA_DECIMALS: u32 = 7;
/// Writers disagree on the zone of a timestamp's bounds, and cut them to milliseconds. No offset is larger than this.
const TIME_MARGIN: i64 = MICROS_PER_DAY;

pub(super) struct Stripes<'a> {
    tail: &'a Tail,
    find_column: &'a dyn Fn(&Column) -> Option<u32>,
    /// Read only if a filter asks.
    statistics: OnceCell<Option<Vec<StripeStatistics>>>,
}

#[derive(Clone, Copy)]
enum End {
    Least,
    Greatest,
}

impl End {
    fn of<T>(self, least: T, greatest: T) -> T {
        match self {
            Self::Least => least,
            Self::Greatest => greatest,
        }
    }
}

impl<'a> Stripes<'a> {
    pub(super) fn new(tail: &'a Tail, find_column: &'a dyn Fn(&Column) -> Option<u32>) -> Self {
        Self { tail, find_column, statistics: OnceCell::new() }
    }

    /// The column's statistics in each stripe.
    fn of_column(&self, id: u32) -> Option<Vec<&ColumnStatistics>> {
        let stripes = self.statistics.get_or_init(|| {
            let metadata: Metadata = self.tail.chunks.message(self.tail.stripe_statistics.clone()).ok()?;
            Some(metadata.stripe_stats).filter(|stripes| stripes.len() == self.tail.footer.stripes.len())
        });
        stripes.as_ref()?.iter().map(|stripe| stripe.col_stats.get(id as usize)).collect()
    }

    /// `None` unless reading the column as `target` keeps every value as it is. Bounds of floats leave out NaN.
    fn ends(&self, id: u32, target: &HiveType, stripes: &[&ColumnStatistics], end: End) -> Option<ArrayRef> {
        let stored = &self.tail.footer.types[id as usize];
        // Earlier days depend on the calendar, and writers have not always kept to one for values and bounds.
        let is_modern = |micros: i64| micros >= start_of(FIRST_GREGORIAN_DAY);
        Some(match (stored.kind(), target) {
            (Kind::Byte, HiveType::TinyInt)
            | (Kind::Byte | Kind::Short, HiveType::SmallInt)
            | (Kind::Byte | Kind::Short | Kind::Int, HiveType::Int)
            | (Kind::Byte | Kind::Short | Kind::Int | Kind::Long, HiveType::BigInt) => {
                let ends = each::<_, Int64Array>(stripes, |stripe| {
                    stripe.int_statistics.as_ref().and_then(|it| end.of(it.minimum, it.maximum))
                });
                adapt(&(Arc::new(ends) as ArrayRef), target).ok()?
            }
            (Kind::String | Kind::Varchar, HiveType::String) => Arc::new(each::<_, StringArray>(stripes, |stripe| {
                stripe.string_statistics.as_ref().and_then(|it| end.of(&it.minimum, &it.maximum).as_deref())
            })),
            (Kind::Date, HiveType::Date) => Arc::new(each::<_, Date32Array>(stripes, |stripe| {
                let day = stripe.date_statistics.as_ref().and_then(|it| end.of(it.minimum, it.maximum));
                day.filter(|&day| is_modern(start_of(day)))
            })),
            (Kind::Timestamp | Kind::TimestampInstant, HiveType::Timestamp) => {
                Arc::new(each::<_, TimestampMicrosecondArray>(stripes, |stripe| {
                    let times = stripe.timestamp_statistics.as_ref()?;
                    let micros = end.of(times.minimum_utc, times.maximum_utc)?.checked_mul(1000)?;
                    micros.checked_add(end.of(-TIME_MARGIN, TIME_MARGIN)).filter(|&micros| is_modern(micros))
                }))
            }
            (Kind::Decimal, &HiveType::Decimal(precision, scale))
                if (stored.precision(), stored.scale()) == (precision.into(), scale.into())
                    && (!self.tail.is_from_java() || self.tail.writer_version >= SOUND_JAVA_DECIMALS) =>
            {
                let ends = each::<_, Decimal128Array>(stripes, |stripe| {
                    let text =
                        stripe.decimal_statistics.as_ref().and_then(|it| end.of(&it.minimum, &it.maximum).as_ref());
                    parse::decimal(text?.as_bytes(), precision, scale)?.if_exact()
                });
                Arc::new(ends.with_data_type(target.to_arrow()))
            }
            _ => return None,
        })
    }
}

impl RowGroups for Stripes<'_> {
    fn row_counts(&self) -> UInt64Array {
        self.tail.footer.stripes.iter().map(|stripe| stripe.number_of_rows).collect()
    }

    fn bounds(&self, column: &Column) -> Option<Bounds> {
        let id = (self.find_column)(column).filter(|_| self.tail.writer_version >= SOUND_STATISTICS)?;
        let stripes = self.of_column(id)?;
        let null_counts = stripes.iter().zip(&self.tail.footer.stripes).map(|(statistics, stripe)| {
            let nulls = stripe.number_of_rows().checked_sub(statistics.number_of_values?)?;
            (statistics.has_null? == (nulls > 0)).then_some(nulls)
        });
        Some(Bounds {
            least: self.ends(id, &column.hive_type, &stripes, End::Least)?,
            greatest: self.ends(id, &column.hive_type, &stripes, End::Greatest)?,
            null_counts: null_counts.collect(),
        })
    }
}

fn each<'a, T, A: FromIterator<Option<T>>>(
    stripes: &[&'a ColumnStatistics],
    value: impl Fn(&'a ColumnStatistics) -> Option<T>,
) -> A {
    stripes.iter().copied().map(value).collect()
}
