//! The rows of a binary `COPY`, as cells that borrow from the stream.

use std::mem;
use std::ops::Range;

use skep_error::{Error, Result};
use skep_types::calendar::MICROS_PER_DAY;
use tokio_postgres::types::{Kind, Type};

use crate::source::batches::Batches;
use crate::source::values::Cell;

/// The signature, no flags, and no extension.
const HEADER: &[u8] = b"PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0";
/// In place of a row's number of values.
const TRAILER: u16 = 0xFFFF;
/// The server counts from 2000-01-01.
const EPOCH_DAYS: i64 = 10_957;
/// The years 1 to 9999, in days since 1970.
const DAYS: Range<i64> = -719_162..2_932_897;

/// How a type's values are sent.
#[derive(Clone, Copy)]
pub(super) enum Wire {
    Boolean,
    Int2,
    Int4,
    Int8,
    Float4,
    Float8,
    Numeric,
    Date,
    Timestamp,
    Bytes,
    Array,
    Unknown,
}

impl Wire {
    pub(super) fn of(sent: &Type) -> Self {
        match *sent {
            Type::BOOL => Self::Boolean,
            Type::INT2 => Self::Int2,
            Type::INT4 => Self::Int4,
            Type::INT8 => Self::Int8,
            Type::FLOAT4 => Self::Float4,
            Type::FLOAT8 => Self::Float8,
            Type::NUMERIC => Self::Numeric,
            Type::DATE => Self::Date,
            Type::TIMESTAMP | Type::TIMESTAMPTZ => Self::Timestamp,
            Type::TEXT | Type::VARCHAR | Type::JSON | Type::BYTEA => Self::Bytes,
            _ if matches!(sent.kind(), Kind::Array(_)) => Self::Array,
            _ => Self::Unknown,
        }
    }

    /// Takes a length and a value off the front of `rest`. Each arm calls `put` itself, which keeps its cell in registers.
    #[inline(always)]
    fn take<T>(self, rest: &mut &[u8], mut put: impl FnMut(Cell) -> T) -> Option<T> {
        let Ok(length) = usize::try_from(i32::from_be_bytes(take(rest)?)) else { return Some(put(Cell::Null)) };
        let value = rest.split_off(..length)?;
        Some(match self {
            Self::Boolean => put(Cell::Integer(u8::from_be_bytes(value.try_into().ok()?).into())),
            Self::Int2 => put(Cell::Integer(i16::from_be_bytes(value.try_into().ok()?).into())),
            Self::Int4 => put(Cell::Integer(i32::from_be_bytes(value.try_into().ok()?).into())),
            Self::Int8 => put(Cell::Integer(i64::from_be_bytes(value.try_into().ok()?))),
            Self::Float4 => put(Cell::Float(f32::from_be_bytes(value.try_into().ok()?))),
            Self::Float8 => put(Cell::Double(f64::from_be_bytes(value.try_into().ok()?))),
            Self::Numeric => put(numeric(value)?),
            Self::Date => match i32::from_be_bytes(value.try_into().ok()?) {
                days if DAYS.contains(&(i64::from(days) + EPOCH_DAYS)) => put(Cell::Date(days + EPOCH_DAYS as i32)),
                days => put(beyond_the_calendar(days < 0, matches!(days, i32::MIN | i32::MAX))),
            },
            Self::Timestamp => {
                let sent = i64::from_be_bytes(value.try_into().ok()?);
                let micros = sent.saturating_add(EPOCH_DAYS * MICROS_PER_DAY);
                if (DAYS.start * MICROS_PER_DAY..DAYS.end * MICROS_PER_DAY).contains(&micros) {
                    put(Cell::Timestamp(micros))
                } else {
                    put(beyond_the_calendar(sent < 0, matches!(sent, i64::MIN | i64::MAX)))
                }
            }
            Self::Bytes => put(Cell::Bytes(value)),
            Self::Array => put(Cell::List(value, items)),
            Self::Unknown => put(Cell::Unfit("a value of the column's new type")),
        })
    }
}

/// Pushes the rows of one `COPY`. The server sends each in a message of its own, the first behind the header.
pub(super) struct Decoder<'a, 'b> {
    wires: &'a [Wire],
    batches: &'a mut Batches<'b>,
    has_begun: bool,
    has_ended: bool,
}

impl<'a, 'b> Decoder<'a, 'b> {
    pub(super) fn new(wires: &'a [Wire], batches: &'a mut Batches<'b>) -> Self {
        Self { wires, batches, has_begun: false, has_ended: false }
    }

    #[inline(always)]
    pub(super) fn take(&mut self, mut row: &[u8]) -> Result<()> {
        if !mem::replace(&mut self.has_begun, true) {
            row = row.strip_prefix(HEADER).ok_or_else(malformed)?;
        }
        self.has_ended = row == TRAILER.to_be_bytes();
        if self.has_ended || row.is_empty() {
            return Ok(());
        }
        if take(&mut row).map(|count| usize::from(u16::from_be_bytes(count))) != Some(self.wires.len()) {
            return Err(malformed());
        }
        for (column, wire) in self.wires.iter().enumerate() {
            let batches = &mut *self.batches;
            wire.take(
                &mut row,
                #[inline(always)]
                |cell| batches.put(column, cell),
            )
            .ok_or_else(malformed)?;
        }
        if row.is_empty() { self.batches.end_row() } else { Err(malformed()) }
    }

    pub(super) fn finish(self) -> Result<()> {
        if self.has_ended { Ok(()) } else { Err(malformed()) }
    }
}

pub(crate) fn replay(messages: &[&[u8]], types: &[u32], batches: &mut Batches) -> Result<()> {
    let wires: Vec<_> =
        types.iter().map(|&oid| Type::from_oid(oid).map_or(Wire::Unknown, |it| Wire::of(&it))).collect();
    let mut decoder = Decoder::new(&wires, batches);
    messages.iter().try_for_each(|message| decoder.take(message))?;
    decoder.finish()
}

fn malformed() -> Error {
    Error::external("the server's COPY stream is cut short or malformed")
}

#[inline(always)]
fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    let (first, others) = rest.split_first_chunk()?;
    *rest = others;
    Some(*first)
}

#[cold]
fn beyond_the_calendar(is_early: bool, is_infinite: bool) -> Cell<'static> {
    Cell::Unfit(match (is_early, is_infinite) {
        (true, true) => "-infinity",
        (false, true) => "infinity",
        (true, false) => "a date BC",
        (false, false) => "a date after the year 9999",
    })
}

/// Digits in base 10,000, after their count, the power of the first, the sign and the decimal scale.
#[inline(always)]
fn numeric(mut value: &[u8]) -> Option<Cell<'static>> {
    let mut word = || take::<2>(&mut value);
    let (_, weight, [sign, _], scale) = (word()?, word()?, word()?, u16::from_be_bytes(word()?));
    let negative = match sign {
        0x00 => false,
        0x40 => true,
        0xC0 => return Some(Cell::Unfit("NaN")),
        0xD0 => return Some(Cell::Unfit("Infinity")),
        _ => return Some(Cell::Unfit("-Infinity")),
    };
    // The decimal places from the start of the next digit to the end of the scale.
    let mut places = (i32::from(i16::from_be_bytes(weight)) + 1) * 4 + i32::from(scale);
    let mut unscaled = 0_u128;
    let mut append = |factor: u128, digit: u16| {
        unscaled = unscaled.saturating_mul(factor).saturating_add(digit.into());
    };
    for &digit in value.as_chunks().0 {
        let digit = u16::from_be_bytes(digit);
        match places {
            4.. => append(10_000, digit),
            3 => append(1000, digit / 10),
            2 => append(100, digit / 100),
            1 => append(10, digit / 1000),
            _ => return None,
        }
        places -= 4;
    }
    if let Ok(zeros @ 1..) = u32::try_from(places) {
        append(10_u128.saturating_pow(zeros), 0);
    }
    Some(match (i128::try_from(unscaled), u8::try_from(scale)) {
        (Ok(unscaled), Ok(scale)) => Cell::Decimal(if negative { -unscaled } else { unscaled }, scale),
        _ => Cell::Unfit("a number of more than 38 digits"),
    })
}

/// A Hive array has one dimension and no bounds of its own, so any other shape is an item that fits no type.
fn items(mut array: &[u8], visit: &mut dyn FnMut(Cell) -> Option<()>) -> Option<()> {
    let mut number = || take(&mut array).map(u32::from_be_bytes);
    let (dimensions, _, item) = (number()?, number()?, number()?);
    match dimensions {
        0 => return Some(()),
        1 => {}
        _ => return visit(Cell::Unfit("several dimensions")),
    }
    let (length, 1) = (number()?, number()?) else { return visit(Cell::Unfit("a first index other than 1")) };
    let wire = Wire::of(&Type::from_oid(item)?);
    (0..length).try_for_each(|_| wire.take(&mut array, &mut *visit)?)
}
