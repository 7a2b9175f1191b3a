//! Columns of dates and times.

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{AsArray, BinaryBuilder};
use arrow::datatypes::{Date32Type, TimestampMicrosecondType};
use skep_types::calendar::{self, MICROS_PER_DAY, MICROS_PER_SECOND};
use skep_types::{parse, print};

use super::{Checked, Values, into_strings, require, scan};
use crate::target::misfit::Fault;

/// The years 0 to 9999, in microseconds.
const YEARS: Range<i64> = -719_528 * MICROS_PER_DAY..2_932_897 * MICROS_PER_DAY;
/// 839 hours.
const TIME_LIMIT: i64 = 839 * 3600 * MICROS_PER_SECOND;

pub(super) fn dates(values: &Values<'_>) -> Checked {
    if let Some(dates) = values.array.as_primitive_opt::<Date32Type>() {
        scan(dates, |days| in_range(calendar::start_of(days)))?;
        return values.unchanged();
    }
    Ok(Arc::new(values.primitives::<Date32Type>(|text| {
        let micros = moment(text).ok_or(Fault::Not("a date"))?;
        require(micros % MICROS_PER_DAY == 0, Fault::TimeOfDay)?;
        in_range(micros).map(|()| calendar::day_of(micros))
    })?))
}

pub(super) fn timestamps(values: &Values<'_>, digits: u8, round: bool) -> Checked {
    let unit = unit(digits);
    let fit = |micros| {
        in_range(micros)?;
        let micros = to_unit(micros, unit, round)?;
        in_range(micros).map(|()| micros)
    };
    let timestamps = match values.array.as_primitive_opt::<TimestampMicrosecondType>() {
        Some(timestamps) => {
            scan(timestamps, |micros| fit(micros).map(drop))?;
            if !round {
                return values.unchanged();
            }
            timestamps.unary::<_, TimestampMicrosecondType>(|micros| fit(micros).unwrap_or(micros))
        }
        None => values.primitives(|text| fit(moment(text).ok_or(Fault::Not("a date and time"))?))?,
    };
    Ok(Arc::new(timestamps))
}

/// With their zone, since the session keeps the server's.
pub(super) fn instants(values: &Values<'_>, digits: u8, round: bool) -> Checked {
    let checked = timestamps(values, digits, round)?;
    let (mut builder, mut text) = (BinaryBuilder::new(), Vec::new());
    for micros in checked.as_primitive::<TimestampMicrosecondType>() {
        text.clear();
        builder.append_option(micros.map(|micros| {
            print::timestamp(micros, &mut text);
            text.extend_from_slice(b"+00");
            &text
        }));
    }
    Ok(Arc::new(into_strings(builder.finish())?))
}

pub(super) fn times(values: &Values<'_>, digits: u8, round: bool) -> Checked {
    let unit = unit(digits);
    let times = values.rewritten(|text, out| {
        let (sign, text) = text.strip_prefix(b"-").map_or(("", text), |rest| ("-", rest));
        let micros = to_unit(duration(text).ok_or(Fault::Not("a time such as 12:30:00"))?, unit, round)?;
        require(micros < TIME_LIMIT, Fault::Range)?;
        let (seconds, fraction) = (micros / MICROS_PER_SECOND, micros % MICROS_PER_SECOND);
        // Writing to memory cannot fail.
        let _ = write!(out, "{sign}{}:{:02}:{:02}.{fraction:06}", seconds / 3600, seconds / 60 % 60, seconds % 60);
        Ok(())
    })?;
    Ok(Arc::new(into_strings(times)?))
}

fn in_range(micros: i64) -> Result<(), Fault> {
    require(YEARS.contains(&micros), Fault::Range)
}

/// The microseconds in the last of so many digits after the second.
fn unit(digits: u8) -> i64 {
    10_i64.pow(6_u8.saturating_sub(digits).into())
}

fn to_unit(micros: i64, unit: i64, round: bool) -> Result<i64, Fault> {
    match micros.rem_euclid(unit) {
        0 => Ok(micros),
        extra if round => Ok(micros - extra + if extra * 2 >= unit { unit } else { 0 }),
        _ => Err(Fault::Digits),
    }
}

/// A real date with an optional time, or `yyyyMMdd`, which is how many partitions are named.
fn moment(text: &[u8]) -> Option<i64> {
    let parsed = match *text {
        [y1, y2, y3, y4, m1, m2, d1, d2] if text.iter().all(u8::is_ascii_digit) => {
            parse::timestamp(&[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2])
        }
        _ => parse::timestamp(text),
    };
    parsed?.if_exact()
}

/// `H:mm[:ss[.fraction]]`, with any number of hours.
fn duration(text: &[u8]) -> Option<i64> {
    let mut parts = text.splitn(3, |&byte| byte == b':');
    let mut part = |scale, limit: i64| {
        let digits = parts.next()?;
        let plain = digits.iter().all(|&byte| byte.is_ascii_digit() || (byte == b'.' && scale > 0));
        let value = parse::decimal(digits, 12, scale).filter(|_| plain).and_then(parse::Parsed::if_exact);
        Some(value.and_then(|value| i64::try_from(value).ok()).filter(|&value| value < limit))
    };
    let (hours, minutes) = (part(0, i32::MAX.into())??, part(0, 60)??);
    Some((hours * 60 + minutes) * 60 * MICROS_PER_SECOND + part(6, 60 * MICROS_PER_SECOND).unwrap_or(Some(0))?)
}
