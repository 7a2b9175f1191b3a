//! Cursor values as points on one line.

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Date32Type, Decimal128Type, Float64Type, Int64Type, TimestampMicrosecondType};
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_types::parse::{self, POWERS_OF_TEN, Parsed};
use skep_types::{Column, HiveType, calendar, print, quote_value};

/// The whole part of a number, or a time in microseconds. Rows are told apart by their hashes, so ties do no harm.
pub(super) type Point = i128;

/// This is stored, so renaming a variant needs a migration.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Scale {
    Number,
    Time,
    /// Times that fall on midnight, whenever in the day their rows were written.
    Day,
}

impl Scale {
    /// What the columns' types say. `None` if all are text, so that only their values can tell.
    pub(super) fn of(columns: &[&Column]) -> Result<Option<Self>> {
        let mut scale = None;
        for column in columns.iter().filter(|column| !column.hive_type.is_text()) {
            let own = match &column.hive_type {
                HiveType::Date => Self::Day,
                HiveType::Timestamp => Self::Time,
                number if number.is_numeric() => Self::Number,
                other => {
                    return Err(Error::invalid(format!("`{}` is {other}, so it cannot be a cursor", column.name))
                        .hint("give --incremental a column that grows: a number, a date or a time"));
                }
            };
            scale = Some(Self::join(scale, own).ok_or_else(|| {
                Error::invalid("the cursor columns mix numbers and times")
                    .hint("give --incremental columns of one kind")
            })?);
        }
        Ok(scale)
    }

    pub(super) fn join(known: Option<Self>, other: Self) -> Option<Self> {
        match (known.unwrap_or(other), other) {
            (Self::Number, Self::Number) => Some(Self::Number),
            (Self::Number, _) | (_, Self::Number) => None,
            (Self::Time, Self::Time) => Some(Self::Time),
            _ => Some(Self::Day),
        }
    }

    /// Digits are a number, so that `10` comes after `9`.
    pub(super) fn parse(text: &str) -> Option<(Self, Point)> {
        let text = text.trim();
        let time = || parse::timestamp(text.as_bytes()).and_then(Parsed::if_exact).map(Point::from);
        let scale = if text.contains(':') { Self::Time } else { Self::Day };
        text.parse().ok().map(|number| (Self::Number, number)).or_else(|| Some((scale, time()?)))
    }

    pub(super) fn print(self, point: Point) -> String {
        let mut text = Vec::new();
        match (self, i64::try_from(point)) {
            (Self::Day, Ok(time)) if time % calendar::MICROS_PER_DAY == 0 => {
                print::date(calendar::day_of(time), &mut text);
            }
            (Self::Day | Self::Time, Ok(time)) => print::timestamp(time, &mut text),
            _ => print::integer(point, &mut text),
        }
        String::from_utf8_lossy(&text).into_owned()
    }
}

/// Raises each row's point to its value in this column. Text that is blank counts as NULL, and other text settles `scale`.
pub(super) fn raise(
    points: &mut [Option<Point>],
    array: &ArrayRef,
    name: &str,
    scale: &mut Option<Scale>,
) -> Result<()> {
    let mut take = |values: &mut dyn Iterator<Item = Option<Point>>| {
        points.iter_mut().zip(values).for_each(|(point, value)| *point = value.max(*point));
    };
    let as_type = |data_type| cast(array, &data_type).map_err(Error::internal);
    match array.data_type() {
        DataType::Timestamp(..) => {
            take(&mut array.as_primitive::<TimestampMicrosecondType>().iter().map(|time| time.map(Point::from)));
        }
        DataType::Date32 => {
            take(&mut array.as_primitive::<Date32Type>().iter().map(|day| Some(calendar::start_of(day?).into())));
        }
        DataType::Decimal128(_, digits) => {
            let unit = POWERS_OF_TEN[usize::from(digits.unsigned_abs())];
            take(&mut array.as_primitive::<Decimal128Type>().iter().map(|value| Some(value?.div_euclid(unit))));
        }
        DataType::Float32 | DataType::Float64 => {
            let values = as_type(DataType::Float64)?;
            let finite = values.as_primitive::<Float64Type>().iter().map(|value| value.filter(|it| it.is_finite()));
            take(&mut finite.map(|value| Some(value?.floor() as Point)));
        }
        DataType::Utf8 => {
            let texts = array.as_string::<i32>().iter().map(|text| text.filter(|text| !text.trim().is_empty()));
            let values = texts.map(|text| text.map(|text| read_text(text, name, scale)).transpose());
            take(&mut values.collect::<Result<Vec<_>>>()?.into_iter());
        }
        _ => take(&mut as_type(DataType::Int64)?.as_primitive::<Int64Type>().iter().map(|it| it.map(Point::from))),
    }
    Ok(())
}

fn read_text(text: &str, name: &str, scale: &mut Option<Scale>) -> Result<Point> {
    let (joined, point) =
        Scale::parse(text).and_then(|(own, point)| Some((Scale::join(*scale, own)?, point))).ok_or_else(|| {
            Error::refused(format!("the cursor {name} = {} cannot be put in order", quote_value(text)))
                .hint("a text cursor must hold only whole numbers, or only times such as 2024-03-01 08:30:00")
                .hint("choose another column, or compute one in a --query")
        })?;
    *scale = Some(joined);
    Ok(point)
}
