//! Text to values, by Hive's rules. No function here trims: casts do, and table files do not.

use crate::MAX_DECIMAL_PRECISION;
use crate::calendar::Civil;

/// A value, and whether it says all that the text said.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Parsed<T> {
    pub value: T,
    /// False if digits were cut or rounded, or a date rolled over.
    pub exact: bool,
}

impl<T> Parsed<T> {
    pub fn if_exact(self) -> Option<T> {
        self.exact.then_some(self.value)
    }
}

/// Powers of ten up to the widest decimal.
pub const POWERS_OF_TEN: [i128; MAX_DECIMAL_PRECISION as usize + 1] = {
    let mut powers = [1; MAX_DECIMAL_PRECISION as usize + 1];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

#[inline]
pub(crate) fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

/// The digits that `text` starts with, and the rest.
#[inline]
pub fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
}

/// `true` or `false`, in any case.
pub fn boolean(text: &[u8]) -> Option<bool> {
    if text.eq_ignore_ascii_case(b"true") { Some(true) } else { text.eq_ignore_ascii_case(b"false").then_some(false) }
}

/// An optional sign and digits. A fraction is cut off; an exponent or an overflow gives `None`.
#[inline]
pub fn integer<T: TryFrom<i64>>(text: &[u8]) -> Option<Parsed<T>> {
    let (negative, text) = split_sign(text);
    if matches!(text, b"" | b".") {
        return None;
    }
    let (mut magnitude, mut exact) = (0_u64, true);
    for (index, &byte) in text.iter().enumerate() {
        if byte.is_ascii_digit() {
            magnitude = magnitude.checked_mul(10)?.checked_add(u64::from(byte - b'0'))?;
            continue;
        }
        let fraction = text[index..].strip_prefix(b".").filter(|rest| rest.iter().all(u8::is_ascii_digit))?;
        exact = fraction.iter().all(|&digit| digit == b'0');
        break;
    }
    let value = if negative { 0_i64.checked_sub_unsigned(magnitude)? } else { i64::try_from(magnitude).ok()? };
    Some(Parsed { value: T::try_from(value).ok()?, exact })
}

/// An `f32` or `f64` as Java reads it: `NaN`, `Infinity`, exponents, and a closing `d` or `f`.
#[inline]
pub fn floating<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    // Java's parser trims by itself, so this holds in table files too.
    let text = text.trim_ascii();
    let number = match (split_sign(text).1, text) {
        (b"NaN" | b"Infinity", _) => text,
        ([b'0'..=b'9' | b'.', ..], [number @ .., b'd' | b'D' | b'f' | b'F']) => number,
        ([b'0'..=b'9' | b'.', ..], _) => text,
        _ => return None,
    };
    str::from_utf8(number).ok()?.parse().ok()
}

/// The unscaled value of a `decimal(precision, scale)`, rounded half up. `None` if the whole part does not fit.
#[inline(always)]
pub fn decimal(text: &[u8], precision: u8, scale: u8) -> Option<Parsed<i128>> {
    match plain_decimal(text, scale.into()) {
        Some(value) => (value < *POWERS_OF_TEN.get(usize::from(precision))?).then_some(Parsed { value, exact: true }),
        None => any_decimal(text, precision, scale),
    }
}

/// The usual case: a few digits, with just `scale` of them after the point.
#[inline(always)]
fn plain_decimal(text: &[u8], scale: usize) -> Option<i128> {
    let point =
        text.len().checked_sub(scale + 1).filter(|&point| point > 0 && text.len() < 20 && text[point] == b'.')?;
    let (mut value, mut is_plain) = (0_u64, true);
    for part in [&text[..point], &text[point + 1..]] {
        for digit in part.iter().map(|byte| byte.wrapping_sub(b'0')) {
            is_plain &= digit < 10;
            value = value.wrapping_mul(10).wrapping_add(digit.into());
        }
    }
    is_plain.then_some(value.into())
}

fn any_decimal(text: &[u8], precision: u8, scale: u8) -> Option<Parsed<i128>> {
    let (negative, text) = split_sign(text);
    let (whole, rest) = split_digits(text);
    let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let limit = *POWERS_OF_TEN.get(usize::from(precision))?;
    let digits = whole.iter().chain(fraction).map(|digit| digit - b'0');
    let mut parsed = match rest {
        // A negative or a whole number may still need no rounding, and no 128-bit arithmetic for each digit.
        [] if fraction.len() == usize::from(scale) && whole.len() + fraction.len() <= 18 => {
            Parsed { value: digits.fold(0_u64, |sum, digit| sum * 10 + u64::from(digit)).into(), exact: true }
        }
        [] => round_digits(digits, whole.len() as i64 + i64::from(scale))?,
        [b'e' | b'E', exponent @ ..] if !exponent.contains(&b'.') => {
            round_digits(digits, whole.len() as i64 + i64::from(scale) + i64::from(integer::<i32>(exponent)?.value))?
        }
        _ => return None,
    };
    if parsed.value >= limit {
        return None;
    }
    if negative {
        parsed.value = -parsed.value;
    }
    Some(parsed)
}

/// The number made of the first `kept` digits, padded with zeros or rounded half up.
fn round_digits(digits: impl Iterator<Item = u8>, kept: i64) -> Option<Parsed<i128>> {
    let (mut value, mut exact, mut seen) = (0_i128, true, 0);
    for digit in digits {
        if seen < kept {
            value = value.checked_mul(10)?.checked_add(digit.into())?;
        } else if digit != 0 {
            exact = false;
            value = value.checked_add(i128::from(seen == kept && digit >= 5))?;
        }
        seen += 1;
    }
    if seen < kept && value != 0 {
        value = value.checked_mul(*POWERS_OF_TEN.get(usize::try_from(kept - seen).ok()?)?)?;
    }
    Some(Parsed { value, exact })
}

/// `y-M-d`, as days. Whatever follows a space is ignored, and parts that are out of range roll over.
#[inline]
pub fn date(text: &[u8]) -> Option<Parsed<i32>> {
    let (civil, rest) = date_part(text)?;
    let midnight = match rest {
        [] => true,
        [b' ', ..] => timestamp(text).and_then(Parsed::if_exact) == Some(civil.micros()),
        _ => return None,
    };
    Some(Parsed { value: civil.days(), exact: midnight && civil.is_real() })
}

/// `y-M-d`, optionally followed by ` H:m:s[.fraction]` or an ISO time, as microseconds.
#[inline]
pub fn timestamp(text: &[u8]) -> Option<Parsed<i64>> {
    let Parsed { value: civil, exact } = match date_part(text)? {
        (date, []) => Parsed { value: date, exact: true },
        (date, [separator @ (b' ' | b'T'), time @ ..]) => time_of_day(date, time, *separator == b'T')?,
        _ => return None,
    };
    Some(Parsed { value: civil.micros(), exact: exact && civil.is_real() })
}

/// `H:m:s[.fraction]` on `date`. An ISO time may end after its minutes.
#[inline(always)]
pub(crate) fn time_of_day(date: Civil, text: &[u8], is_iso: bool) -> Option<Parsed<Civil>> {
    let (hour, rest) = small_number(text)?;
    let (minute, rest) = small_number(rest.strip_prefix(b":")?)?;
    let (second, rest) = match rest {
        [] if is_iso => (0, rest),
        _ => small_number(rest.strip_prefix(b":")?)?,
    };
    let mut nanos = 0;
    if !rest.is_empty() {
        let (fraction, rest) = split_digits(rest.strip_prefix(b".")?);
        if !rest.is_empty() || !(1..=9).contains(&fraction.len()) {
            return None;
        }
        nanos = number(fraction) * 10_u32.pow(9 - fraction.len() as u32);
    }
    let value = Civil { hour, minute, second, micro: nanos / 1000, ..date };
    Some(Parsed { value, exact: nanos.is_multiple_of(1000) })
}

#[inline]
fn date_part(text: &[u8]) -> Option<(Civil, &[u8])> {
    let (year, rest) = split_digits(text);
    if !(1..=5).contains(&year.len()) {
        return None;
    }
    let (month, rest) = small_number(rest.strip_prefix(b"-")?)?;
    let (day, rest) = small_number(rest.strip_prefix(b"-")?)?;
    Some((Civil { year: number(year).cast_signed(), month, day, ..Civil::default() }, rest))
}

/// One or two digits.
#[inline]
pub(crate) fn small_number(text: &[u8]) -> Option<(u8, &[u8])> {
    match text {
        [tens @ b'0'..=b'9', units @ b'0'..=b'9', rest @ ..] => Some(((tens - b'0') * 10 + (units - b'0'), rest)),
        [units @ b'0'..=b'9', rest @ ..] => Some((units - b'0', rest)),
        _ => None,
    }
}

/// At most nine digits.
#[inline]
fn number(digits: &[u8]) -> u32 {
    digits.iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'))
}
