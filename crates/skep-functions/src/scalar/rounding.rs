//! Rounding numbers, and writing them with so many digits.

use skep_error::Result;
use skep_types::parse::POWERS_OF_TEN;
use skep_types::{HiveType, MAX_DECIMAL_PRECISION};

use super::strings::put;
use crate::call::Call;
use crate::call::Parameter::{Any, BigInt, Double, Int};
use crate::decimal::{self, Rounding, Wide};
use crate::registry::Builder::Scalar;
use crate::registry::Entry;
use crate::{Typed, cast};

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Entry] = &[
    ("round(number[, digits])", "Rounded half up to so many digits after the point.",
        Scalar(|call| round(call, Rounding::HalfUp))),
    ("bround(number[, digits])", "Rounded half to even.", Scalar(|call| round(call, Rounding::HalfEven))),
    ("floor(number)", "The greatest whole number that is not above it.",
        Scalar(|call| whole(call, Rounding::Floor, f64::floor))),
    ("ceil|ceiling(number)", "The least whole number that is not below it.",
        Scalar(|call| whole(call, Rounding::Ceiling, f64::ceil))),
    ("format_number(number, digits)", "Written like `1,234.50`.", Scalar(format_number)),
];

const MOST_DIGITS: i64 = MAX_DECIMAL_PRECISION as i64;

pub(super) fn round(call: Call, rounding: Rounding) -> Result<Typed> {
    let call = call.or_default(1, Typed::int(0));
    let result = call.number(0)?.hive_type;
    match result {
        // The digits are part of the type of the result.
        HiveType::Decimal(..) => {
            let digits = call.constant_integer(1, -MOST_DIGITS..=MOST_DIGITS)?;
            round_decimal(call, digits as i32, rounding)
        }
        HiveType::Float | HiveType::Double => {
            let (number, digits) = (as_printed(&call)?, call.coerce(1, Int)?);
            call.with_args(vec![number, digits]).kernel(&[Double, Int], result, move |batch| {
                let (numbers, digits) = (batch.number::<f64>(0), batch.number::<i32>(1));
                batch.floats(|row| round_double(numbers.at(row)?, digits.at(row)?, rounding))
            })
        }
        _ => call.kernel(&[BigInt, Int], result, move |batch| {
            let (numbers, digits) = (batch.number::<i64>(0), batch.number::<i32>(1));
            batch.integers(|row| {
                let dropped = digits.at(row)?.min(0).unsigned_abs();
                Some(drop_digits(numbers.at(row)?.into(), dropped, dropped, rounding)? as i64)
            })
        }),
    }
}

/// The first argument, with a float replaced by the text that it prints as.
fn as_printed(call: &Call) -> Result<Typed> {
    let number = call.number(0)?;
    if number.hive_type == HiveType::Float { cast(number, &HiveType::String, call.env) } else { Ok(number) }
}

/// Rounds the last `dropped` digits away, and puts `zeros` in their place.
fn drop_digits(value: i128, dropped: u32, zeros: u32, rounding: Rounding) -> Option<i128> {
    let Some(&divisor) = POWERS_OF_TEN.get(dropped as usize) else { return Some(0) };
    value.divide(divisor, rounding)?.checked_mul(*POWERS_OF_TEN.get(zeros as usize)?)
}

fn round_decimal(call: Call, digits: i32, rounding: Rounding) -> Result<Typed> {
    let (from_precision, from_scale) = crate::coercion::digits(&call.arg(0).hive_type).unwrap_or_default();
    let dropped = (i32::from(from_scale) - digits).max(0).unsigned_abs();
    let whole = from_precision - from_scale + u8::from(dropped > 0);
    // Zeros are added only as far as the whole part leaves room for them.
    let scale = (digits.max(0) as u8).min(from_scale.max(MAX_DECIMAL_PRECISION.saturating_sub(whole)));
    let precision = (whole + scale).clamp(1, MAX_DECIMAL_PRECISION);
    call.kernel(&[Any], HiveType::Decimal(precision, scale), move |batch| {
        let (numbers, zeros) = (batch.number::<i128>(0), digits.min(0).unsigned_abs());
        let rescale = decimal::rescale(scale.min(from_scale), precision, scale);
        batch.numbers(|row| rescale(drop_digits(numbers.at(row)?, dropped, zeros, rounding)?))
    })
}

/// Rounds the digits that the double prints with, so 2.675 becomes 2.68 although it lies just below that.
fn round_double(value: f64, digits: i32, rounding: Rounding) -> Option<f64> {
    if !value.is_finite() {
        return Some(value);
    }
    // Away from a tie, the error of one multiplication cannot change the answer.
    if let (0..=15, Rounding::HalfUp | Rounding::HalfEven) = (digits, rounding) {
        let factor = POWERS_OF_TEN[digits as usize] as i64 as f64;
        let scaled = value * factor;
        if scaled.abs() < 1e12 && (scaled.abs().fract() - 0.5).abs() > 1e-3 {
            return Some(scaled.round() / factor + 0.0);
        }
    }
    let printed = format!("{value:e}");
    let (mantissa, exponent) = printed.split_once('e')?;
    let fraction_digits = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let dropped = fraction_digits as i64 - exponent.parse::<i64>().ok()? - i64::from(digits);
    let Ok(dropped @ 1..) = u32::try_from(dropped) else { return Some(value) };
    let kept = drop_digits(mantissa.replace('.', "").parse().ok()?, dropped, 0, rounding)?;
    format!("{kept}e{}", -i64::from(digits)).parse().ok()
}

fn whole(call: Call, rounding: Rounding, round: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Result<Typed> {
    match call.number(0)?.hive_type {
        HiveType::Decimal(..) => round_decimal(call, 0, rounding),
        HiveType::Float | HiveType::Double => call.kernel(&[Double], HiveType::BigInt, move |batch| {
            let numbers = batch.number::<f64>(0);
            batch.numbers(|row| Some(round(numbers.at(row)?) as i64))
        }),
        _ => call.coerce(0, BigInt),
    }
}

fn format_number(call: Call) -> Result<Typed> {
    let digits = call.constant_integer(1, 0..=MOST_DIGITS)? as usize;
    let Some((_, scale)) = crate::coercion::digits(&call.number(0)?.hive_type) else {
        return call.kernel(&[Double, Int], HiveType::String, move |batch| {
            let numbers = batch.number::<f64>(0);
            batch.written(|row, out| put_grouped(&format!("{:.digits$}", numbers.at(row)?), digits, out))
        });
    };
    let number = cast(call.arg(0).clone(), &HiveType::Decimal(MAX_DECIMAL_PRECISION, scale), call.env)?;
    let args = vec![number, call.arg(1).clone()];
    call.with_args(args).kernel(&[Any], HiveType::String, move |batch| {
        let (numbers, kept, mut plain) = (batch.number::<i128>(0), scale.min(digits as u8), Vec::new());
        batch.written(|row, out| {
            plain.clear();
            let rounded = drop_digits(numbers.at(row)?, (scale - kept).into(), 0, Rounding::HalfEven)?;
            skep_types::print::decimal(rounded, kept, &mut plain);
            put_grouped(str::from_utf8(&plain).ok()?, digits, out)
        })
    })
}

/// Writes a plain number with commas between thousands, and its fraction padded to `digits`.
fn put_grouped(plain: &str, digits: usize, out: &mut Vec<u8>) -> Option<()> {
    let (whole, fraction) = plain.split_once('.').unwrap_or((plain, ""));
    for (index, byte) in whole.bytes().enumerate() {
        out.push(byte);
        let left = whole.len() - index - 1;
        if byte.is_ascii_digit() && left > 0 && left.is_multiple_of(3) {
            out.push(b',');
        }
    }
    if digits > 0 { put(out, &format!(".{fraction:0<digits$}")) } else { Some(()) }
}
