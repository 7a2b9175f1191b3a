//! Columns of numbers.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::{DataType, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type};
use skep_types::parse::{self, POWERS_OF_TEN};
use skep_types::print;

use super::{Checked, Values, into_strings, require, scan};
use crate::target::DOUBLE_DIGITS;
use crate::target::digits::{Digits, Doubles};
use crate::target::misfit::Fault;

const NOT_A_NUMBER: Fault = Fault::Not("a number");
const ROUNDED: Fault = Fault::Becomes("a rounded number");

pub(super) struct Decimal {
    pub(super) precision: u8,
    pub(super) scale: u8,
    pub(super) unsigned: bool,
    pub(super) binary: bool,
}

pub(super) struct Floating {
    pub(super) single: bool,
    pub(super) scale: Option<u8>,
    pub(super) infinite: bool,
    pub(super) nan: bool,
}

pub(super) fn booleans(values: &Values<'_>) -> Checked {
    if *values.array.data_type() != DataType::Boolean {
        values.each(|text| {
            require(text.is_none_or(|text| matches!(numeral(text), b"0" | b"1")), Fault::Not("true, false, 0 or 1"))
        })?;
    }
    values.unchanged()
}

pub(super) fn integers(values: &Values<'_>, round: bool, holds: impl Fn(i128) -> bool) -> Checked {
    let test = |value| require(holds(value), Fault::Range);
    if let Some(checked) = scan_unscaled(values, 0, test) {
        return checked;
    }
    let mut digits = Digits::default();
    let integers = values.primitives::<Decimal128Type>(|text| {
        let text = numeral(text);
        let Some(parsed) = parse::decimal(text, 38, 0) else {
            return Err(digits.read(text).map_or(NOT_A_NUMBER, |_| Fault::Range));
        };
        require(parsed.exact || round, Fault::Digits)?;
        test(parsed.value).map(|()| parsed.value)
    })?;
    Ok(Arc::new(integers.with_data_type(DataType::Decimal128(38, 0))))
}

pub(super) fn decimals(values: &Values<'_>, column: &Decimal, round: bool) -> Checked {
    let whole = column.precision.saturating_sub(column.scale);
    let own_scale = own_scale(values);
    let through_double = column.binary && column.precision > DOUBLE_DIGITS;
    if own_scale <= column.scale && !through_double {
        let limit = POWERS_OF_TEN.get(usize::from(whole) + usize::from(own_scale)).copied().unwrap_or(i128::MAX);
        let range = if column.unsigned { 0..limit } else { 1 - limit..limit };
        if let Some(checked) = scan_unscaled(values, own_scale, |value| require(range.contains(&value), Fault::Range)) {
            return checked;
        }
    }
    let (mut digits, mut doubles) = (Digits::default(), Doubles::default());
    let numbers = values.rewritten(|text, out| {
        let number = digits.read(numeral(text)).ok_or(NOT_A_NUMBER)?;
        require(round || number.scale() <= column.scale.into(), Fault::Digits)?;
        number.round(column.scale);
        require(number.whole() <= whole.into() && !(column.unsigned && number.is_negative()), Fault::Range)?;
        number.write(out);
        require(!through_double || round || is_kept_as_number(out, &mut doubles), ROUNDED)
    })?;
    Ok(Arc::new(into_strings(numbers)?))
}

/// Sends each number as it is written, since a column with no scale keeps trailing zeros. The server does the rounding.
pub(super) fn numerics(values: &Values<'_>, whole: i32, scale: i32, round: bool) -> Checked {
    let own_scale = own_scale(values);
    if let Ok(digits) = usize::try_from(whole + i32::from(own_scale))
        && i32::from(own_scale) <= scale
    {
        let limit = POWERS_OF_TEN.get(digits).copied().unwrap_or(i128::MAX);
        let test = |value| require((1 - limit..limit).contains(&value), Fault::Range);
        if let Some(checked) = scan_unscaled(values, own_scale, test) {
            return checked;
        }
    }
    let mut digits = Digits::default();
    let numbers = values.rewritten(|text, out| {
        out.extend_from_slice(numeral(text));
        if matches!(text, b"NaN" | b"Infinity" | b"-Infinity") {
            return Ok(());
        }
        let number = digits.read(out).ok_or(NOT_A_NUMBER)?;
        require(round || number.ends_by(scale), Fault::Digits)?;
        require(number.whole() <= whole.max(0).into(), Fault::Range)
    })?;
    Ok(Arc::new(into_strings(numbers)?))
}

fn own_scale(values: &Values<'_>) -> u8 {
    match values.array.data_type() {
        DataType::Decimal128(_, scale) => scale.cast_unsigned(),
        _ => 0,
    }
}

/// Gives doubles even for a FLOAT column, because that is what the server parses: the shortest digits of the greatest
/// float are past the greatest float.
pub(super) fn floats(values: &Values<'_>, column: &Floating, round: bool) -> Checked {
    let &Floating { single, scale, infinite, nan } = column;
    let in_range = |value: f64| {
        require(nan || !value.is_nan(), NOT_A_NUMBER)?;
        require(infinite || value.is_finite(), Fault::Range)
    };
    match (values.array.data_type(), single, scale) {
        (DataType::Float64, false, None) => {
            scan(values.array.as_primitive::<Float64Type>(), in_range)?;
            return values.unchanged();
        }
        (DataType::Float32, true, None) => {
            let doubles = values.array.as_primitive::<Float32Type>().unary::<_, Float64Type>(f64::from);
            scan(&doubles, in_range)?;
            return Ok(Arc::new(doubles));
        }
        _ => {}
    }
    let (mut digits, mut shortest) = (Digits::default(), Vec::new());
    Ok(Arc::new(values.primitives::<Float64Type>(|text| {
        let text = numeral(text);
        let value: f64 = parse::floating(text).ok_or(NOT_A_NUMBER)?;
        in_range(value)?;
        require(!value.is_infinite() || text.ends_with(b"Infinity"), Fault::Range)?;
        if let (Some(scale), false) = (scale, round) {
            require(digits.read(text).ok_or(NOT_A_NUMBER)?.scale() <= scale.into(), Fault::Digits)?;
        }
        if !single || value.is_nan() {
            return Ok(value);
        }
        let float = value as f32;
        in_range(float.into())?;
        shortest.clear();
        print::floating(float, &mut shortest);
        require(round || f64::from(float) == value || parse::floating(&shortest) == Some(value), Fault::Digits)?;
        Ok(float.into())
    })?))
}

pub(super) fn numbers_or_text(values: &Values<'_>) -> Checked {
    let (mut digits, mut doubles, mut plain) = (Digits::default(), Doubles::default(), Vec::new());
    match values.array.data_type() {
        DataType::Decimal128(..) => {
            values.strings(|text| require(is_kept_as_number(text.as_bytes(), &mut doubles), ROUNDED))
        }
        kind if *kind == DataType::Utf8 || kind.is_nested() => values.strings(|text| {
            let Some(number) = digits.read(text.trim().as_bytes()) else { return Ok(()) };
            plain.clear();
            if is_kept_as_number(text.as_bytes(), &mut doubles) {
                number.write(&mut plain);
            }
            require(plain == text.as_bytes(), Fault::Becomes("a number that is written differently"))
        }),
        _ => without_nan(values),
    }
}

/// SQLite turns NaN into NULL.
pub(super) fn without_nan(values: &Values<'_>) -> Checked {
    if let Some(floats) = values.array.as_primitive_opt::<Float32Type>() {
        scan(floats, |value| require(!value.is_nan(), NOT_A_NUMBER))?;
    } else if let Some(doubles) = values.array.as_primitive_opt::<Float64Type>() {
        scan(doubles, |value| require(!value.is_nan(), NOT_A_NUMBER))?;
    }
    values.unchanged()
}

/// Whether SQLite, which stores a 64-bit integer or else a double, gives the number back.
fn is_kept_as_number(text: &[u8], doubles: &mut Doubles) -> bool {
    (!text.contains(&b'.') && parse::integer::<i64>(text).is_some()) || doubles.keep(text)
}

/// Tests the unscaled values of integers, or of decimals of this scale. `None` for any other array.
fn scan_unscaled(values: &Values<'_>, scale: u8, test: impl Fn(i128) -> Result<(), Fault>) -> Option<Checked> {
    let array = values.array;
    let scanned = match array.data_type() {
        DataType::Int8 => scan(array.as_primitive::<Int8Type>(), |value| test(value.into())),
        DataType::Int16 => scan(array.as_primitive::<Int16Type>(), |value| test(value.into())),
        DataType::Int32 => scan(array.as_primitive::<Int32Type>(), |value| test(value.into())),
        DataType::Int64 => scan(array.as_primitive::<Int64Type>(), |value| test(value.into())),
        DataType::Decimal128(_, own) if own.cast_unsigned() == scale => {
            scan(array.as_primitive::<Decimal128Type>(), test)
        }
        _ => return None,
    };
    Some(scanned.and_then(|()| values.unchanged()))
}

/// `true` and `false` count as 1 and 0.
fn numeral(text: &[u8]) -> &[u8] {
    parse::boolean(text).map_or(text, |flag| if flag { b"1" } else { b"0" })
}
