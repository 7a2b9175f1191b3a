//! The type that holds every value of a column as it was meant. In doubt, that is string.

use skep_types::parse::{self, split_digits};
use skep_types::{HiveType, MAX_DECIMAL_PRECISION};

/// A longer whole number in a CSV file is a card or an identity, not an amount.
const LONGEST_AMOUNT: usize = 15;
/// What 64 bits always hold.
const SHORT_PRECISION: u8 = 18;
/// Left free in a decimal, since the next file may have larger numbers.
const SPARE_DIGITS: u8 = 4;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Guess {
    /// Only NULL has been seen.
    #[default]
    Nothing,
    Boolean,
    Number(Digits),
    Date,
    Timestamp,
    Text,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Digits {
    whole: u8,
    scale: u8,
    is_bigint: bool,
    shortest_fraction: u8,
    /// The longest fraction that ends in 0. Beside a shorter one it may matter, as in the versions 1.1 and 1.10.
    longest_padded: u8,
}

impl Guess {
    /// Of a CSV field, which is a number only if it is written as skep would print it.
    #[inline]
    pub(super) fn of_field(text: &[u8]) -> Self {
        let unsigned = text.strip_prefix(b"-").unwrap_or(text);
        let (whole, rest) = split_digits(unsigned);
        let fraction = match (whole, rest) {
            ([], _) => return parse::boolean(text).map_or(Self::Text, |_| Self::Boolean),
            (_, [b'-', ..]) => return Self::of_string(text),
            ([b'0', _, ..], _) => return Self::Text,
            (_, []) if whole.len() <= LONGEST_AMOUNT => rest,
            (_, [b'.', fraction @ ..]) if !fraction.is_empty() && split_digits(fraction).1.is_empty() => fraction,
            _ => return Self::Text,
        };
        if text.starts_with(b"-0") && fraction.iter().all(|&digit| digit == b'0') {
            return Self::Text;
        }
        let Some(mut digits) = Digits::new(whole.len(), fraction.len()) else { return Self::Text };
        if let Some(&last) = fraction.last() {
            digits.shortest_fraction = digits.scale;
            digits.longest_padded = if last == b'0' { digits.scale } else { 0 };
        }
        Self::Number(digits)
    }

    /// Of text that is known not to be a number.
    #[inline]
    pub(super) fn of_string(text: &[u8]) -> Self {
        let guess = match text {
            [_, _, _, _, b'-', _, _, b'-', _, b'0'..=b'9'] if text[8].is_ascii_digit() => Self::Date,
            [_, _, _, _, b'-', _, _, b'-', _, _, b' ' | b'T', _, _, b':', _, _, b':', _, b'0'..=b'9', ..] => {
                Self::Timestamp
            }
            _ => return Self::Text,
        };
        if parse::timestamp(text).is_some_and(|time| time.exact) { guess } else { Self::Text }
    }

    /// Of a well-formed JSON number.
    pub(super) fn of_number(text: &[u8]) -> Self {
        let (whole, rest) = split_digits(text.strip_prefix(b"-").unwrap_or(text));
        let (fraction, rest) = split_digits(rest.strip_prefix(b".").unwrap_or(rest));
        let digits = || {
            let exponent = rest.get(1..).map_or(Some(0), |digits| Some(parse::integer::<i16>(digits)?.value.into()))?;
            let mut digits = Digits::new(
                whole.len().saturating_add_signed(exponent),
                fraction.len().saturating_add_signed(-exponent),
            )?;
            digits.is_bigint = digits.is_bigint || parse::integer::<i64>(text).is_some();
            Some(digits)
        };
        digits().map_or(Self::Text, Self::Number)
    }

    #[inline]
    pub(super) fn merge(&mut self, other: Self) {
        *self = match (*self, other) {
            (Self::Number(one), Self::Number(other)) => Self::Number(Digits {
                whole: one.whole.max(other.whole),
                scale: one.scale.max(other.scale),
                is_bigint: one.is_bigint && other.is_bigint,
                shortest_fraction: one.shortest_fraction.min(other.shortest_fraction),
                longest_padded: one.longest_padded.max(other.longest_padded),
            }),
            (Self::Nothing, only) | (only, Self::Nothing) => only,
            (one, other) if one == other => one,
            _ => Self::Text,
        };
    }

    pub(super) fn hive_type(self) -> HiveType {
        match self {
            Self::Nothing | Self::Text => HiveType::String,
            Self::Boolean => HiveType::Boolean,
            Self::Date => HiveType::Date,
            Self::Timestamp => HiveType::Timestamp,
            Self::Number(digits) if digits.shortest_fraction < digits.longest_padded => HiveType::String,
            Self::Number(Digits { scale: 0, is_bigint: true, .. }) => HiveType::BigInt,
            Self::Number(Digits { whole, scale, .. }) => match whole + scale {
                needed if needed + SPARE_DIGITS <= SHORT_PRECISION => HiveType::Decimal(SHORT_PRECISION, scale),
                ..=MAX_DECIMAL_PRECISION => HiveType::Decimal(MAX_DECIMAL_PRECISION, scale),
                _ => HiveType::String,
            },
        }
    }
}

impl Digits {
    #[inline]
    fn new(whole: usize, scale: usize) -> Option<Self> {
        let count = |digits| u8::try_from(digits).ok().filter(|&digits| digits <= MAX_DECIMAL_PRECISION);
        let (whole, scale) = (count(whole)?, count(scale)?);
        Some(Self { whole, scale, is_bigint: whole <= SHORT_PRECISION, shortest_fraction: u8::MAX, longest_padded: 0 })
    }
}
