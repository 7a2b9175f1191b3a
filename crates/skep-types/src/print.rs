//! Values to text, as Hive prints them. Each function appends to `out`.

use std::fmt::UpperExp;
use std::io::Write;

use crate::calendar::Civil;

#[inline]
pub fn boolean(value: bool, out: &mut Vec<u8>) {
    out.extend_from_slice(if value { b"true" } else { b"false" });
}

#[inline]
pub fn integer(value: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Java's form: the shortest digits that read back the same, with an exponent below 0.001 and from 10,000,000.
#[inline]
pub fn floating<T: ryu::Float + Into<f64> + UpperExp>(value: T, out: &mut Vec<u8>) {
    let wide: f64 = value.into();
    if wide == 0.0 || (1e-3..1e7).contains(&wide.abs()) {
        out.extend_from_slice(ryu::Buffer::new().format_finite(value).as_bytes());
    } else if wide.is_nan() {
        out.extend_from_slice(b"NaN");
    } else if wide.is_infinite() {
        out.extend_from_slice(if wide < 0.0 { b"-Infinity" } else { b"Infinity" });
    } else {
        let first_digit = out.len() + usize::from(wide < 0.0);
        // Writing to memory cannot fail.
        let _ = write!(out, "{value:E}");
        if out.get(first_digit + 1) == Some(&b'E') {
            out.splice(first_digit + 1..=first_digit + 1, *b".0E");
        }
    }
}

/// Padded to `scale` digits after the point.
#[inline]
pub fn decimal(unscaled: i128, scale: u8, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = match u64::try_from(unscaled.unsigned_abs()) {
        Ok(small) => buffer.format(small),
        Err(_) => buffer.format(unscaled.unsigned_abs()),
    };
    let (whole, fraction) = digits.as_bytes().split_at(digits.len().saturating_sub(scale.into()));
    if unscaled < 0 {
        out.push(b'-');
    }
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        out.resize(out.len() + usize::from(scale) - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}

#[inline]
pub fn date(days: i32, out: &mut Vec<u8>) {
    date_part(&Civil::from_days(days), out);
}

/// `yyyy-MM-dd HH:mm:ss`, and a fraction without trailing zeros if there is one.
#[inline]
pub fn timestamp(micros: i64, out: &mut Vec<u8>) {
    let civil = Civil::from_micros(micros);
    date_part(&civil, out);
    let ([h1, h2], [m1, m2], [s1, s2]) = (pair(civil.hour), pair(civil.minute), pair(civil.second));
    out.extend_from_slice(&[b' ', h1, h2, b':', m1, m2, b':', s1, s2]);
    if civil.micro > 0 {
        out.push(b'.');
        let digits = [civil.micro / 10_000, civil.micro / 100 % 100, civil.micro % 100].map(|two| pair(two as u8));
        out.extend_from_slice(digits.as_flattened());
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}

#[inline]
fn date_part(civil: &Civil, out: &mut Vec<u8>) {
    if (0..=9999).contains(&civil.year) {
        out.extend_from_slice([pair((civil.year / 100) as u8), pair((civil.year % 100) as u8)].as_flattened());
    } else {
        out.extend_from_slice(format!("{:+05}", civil.year).as_bytes());
    }
    let ([m1, m2], [d1, d2]) = (pair(civil.month), pair(civil.day));
    out.extend_from_slice(&[b'-', m1, m2, b'-', d1, d2]);
}

#[inline]
fn pair(value: u8) -> [u8; 2] {
    [b'0' + value / 10, b'0' + value % 10]
}
