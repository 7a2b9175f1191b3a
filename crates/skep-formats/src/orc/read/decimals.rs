//! Decimals. Each value has a scale of its own, since Hive drops trailing zeros.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::Decimal128Type;
use orc_rust::proto::stream::Kind as Role;
use skep_error::Result;
use skep_types::parse::POWERS_OF_TEN;
use skep_types::{HiveType, MAX_DECIMAL_PRECISION};

use super::column::{Rows, Values};
use super::damaged;
use super::numbers::primitives;
use super::runs::Runs;
use super::stream::Stream;
use super::stripe::Stripe;

/// What Hive takes a decimal of version 0.11 for, which had neither precision nor scale.
const UNDECLARED: (u8, u8) = (MAX_DECIMAL_PRECISION, 18);
/// Stands for a value that has too many digits, until it is made NULL.
const TOO_LARGE: i128 = i128::MAX;

pub(super) struct Decimals {
    digits: Stream,
    scales: Runs<i64>,
    precision: u8,
    scale: u8,
}

impl Decimals {
    pub(super) fn open(stripe: &Stripe<'_>, id: u32, target: &HiveType) -> Result<Self> {
        let stored = &stripe.tail.footer.types[id as usize];
        let (precision, scale) = match (stored.precision(), stored.scale(), target) {
            (0, _, &HiveType::Decimal(precision, scale)) => (precision, scale),
            (0, ..) => UNDECLARED,
            (precision, scale, _) if scale <= precision && precision <= MAX_DECIMAL_PRECISION.into() => {
                (precision as u8, scale as u8)
            }
            (precision, scale, _) => return Err(damaged(format_args!("it declares decimal({precision},{scale})"))),
        };
        Ok(Self {
            digits: stripe.stream(id, Role::Data),
            scales: stripe.signed(id, Role::Secondary)?,
            precision,
            scale,
        })
    }
}

impl Values for Decimals {
    fn read(&mut self, rows: &Rows) -> Result<ArrayRef> {
        let limit = POWERS_OF_TEN[usize::from(self.precision)].unsigned_abs();
        let scales = self.scales.take(rows.values())?;
        let (mut values, mut all_fit) = (vec![0; scales.len()], true);
        for (value, &scale) in values.iter_mut().zip(scales) {
            let stored = self.digits.varint()?;
            let digits = (stored >> 1).cast_signed() ^ -(stored & 1).cast_signed();
            *value = shifted(digits, i64::from(self.scale).saturating_sub(scale));
            all_fit &= value.unsigned_abs() < limit;
        }
        let array = primitives::<Decimal128Type>(values, rows);
        let array = if all_fit { array } else { array.null_if_overflow_precision(self.precision) };
        Ok(Arc::new(array.with_data_type(HiveType::Decimal(self.precision, self.scale).to_arrow())))
    }

    fn is_spent(&mut self) -> Result<bool> {
        Ok(self.digits.is_spent()? && self.scales.is_spent()?)
    }
}

/// `digits` times ten to the power of `places`, rounded half up.
#[inline]
fn shifted(digits: i128, places: i64) -> i128 {
    match (i64::try_from(digits), places) {
        // Two factors of 64 bits cannot overflow, and need one instruction.
        (Ok(short), 0..=18) => i128::from(short) * i128::from(POWERS_OF_TEN[places as usize] as i64),
        _ => shifted_far(digits, places),
    }
}

fn shifted_far(digits: i128, places: i64) -> i128 {
    match (POWERS_OF_TEN.get(places.unsigned_abs() as usize), places >= 0) {
        (Some(&power), true) => digits.checked_mul(power).unwrap_or(TOO_LARGE),
        (Some(&power), false) => digits / power + (digits % power) / (power / 2),
        (None, true) if digits != 0 => TOO_LARGE,
        (None, _) => 0,
    }
}
