//! How the values of each type become streams. No NULL gets this far.

use std::iter::repeat_n;

use arrow::array::{Array, AsArray, BinaryArray, StringArray, StringBuilder};
use arrow::datatypes::{
    ArrowPrimitiveType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, TimestampMicrosecondType,
};
use orc_rust::proto::column_encoding::Kind as Encoding;
use orc_rust::proto::stream::Kind as StreamKind;
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{ColumnEncoding, Type};
use skep_error::{Error, Result};
use skep_types::calendar::MICROS_PER_SECOND;

use super::compress::Compressor;
use super::runs;
use super::statistics::Statistics;
use super::stream::{Bits, Stored, Stream};
use super::strings::{Strings, all_bytes};
use crate::orc::EPOCH_SECONDS;

/// The streams of a column, in the order in which readers take their positions.
pub(super) struct Encoded {
    pub(super) encoding: ColumnEncoding,
    pub(super) streams: Vec<(StreamKind, Stored)>,
}

impl Encoded {
    pub(super) fn new(kind: Encoding, streams: impl Into<Vec<(StreamKind, Stored)>>) -> Self {
        Self { encoding: ColumnEncoding { kind: Some(kind.into()), ..Default::default() }, streams: streams.into() }
    }
}

pub(super) enum Values {
    Booleans(Bits),
    Strings(Strings),
    /// Decimals use the second stream for their scale, and timestamps for their fraction. Arrays and maps hold only
    /// their lengths, and structs nothing.
    Numbers(Stream, Stream),
}

impl Values {
    pub(super) fn new(of: &Type) -> Self {
        match of.kind() {
            Kind::Boolean => Self::Booleans(Bits::new()),
            Kind::String | Kind::Varchar | Kind::Char => Self::Strings(Strings::text()),
            Kind::Binary => Self::Strings(Strings::binary()),
            _ => Self::Numbers(Stream::default(), Stream::default()),
        }
    }

    pub(super) fn write(
        &mut self,
        of: &Type,
        array: &dyn Array,
        statistics: &mut Statistics,
        compressor: Compressor,
    ) -> Result<()> {
        match self {
            Self::Booleans(bits) => {
                statistics.add_size(array.as_boolean().true_count());
                bits.write(array.as_boolean().values());
                Ok(())
            }
            Self::Strings(strings) => strings.write(&string_bytes(of, array, statistics)?, compressor),
            Self::Numbers(first, second) => {
                first.write(compressor, |out| first_stream(of, array, statistics, out))?;
                second.write(compressor, |out| second_stream(of, array, out))
            }
        }
    }

    pub(super) fn end_group(&mut self, compressor: Compressor) -> Result<()> {
        match self {
            Self::Booleans(bits) => bits.end_group(),
            Self::Strings(strings) => strings.end_group(compressor)?,
            Self::Numbers(first, second) => [first, second].into_iter().for_each(Stream::end_group),
        }
        Ok(())
    }

    pub(super) fn memory(&self) -> usize {
        match self {
            Self::Booleans(bits) => bits.memory(),
            Self::Strings(strings) => strings.memory(),
            Self::Numbers(first, second) => first.memory() + second.memory(),
        }
    }

    pub(super) fn finish(self, of: &Type, compressor: Compressor) -> Result<Encoded> {
        use Encoding::{Direct, DirectV2};
        use StreamKind::{Data, Length, Secondary};
        let (first, second) = match self {
            Self::Booleans(bits) => return Ok(Encoded::new(Direct, [(Data, bits.finish(compressor)?)])),
            Self::Strings(strings) => return strings.finish(compressor),
            Self::Numbers(first, second) => (first.finish(compressor)?, second.finish(compressor)?.in_runs()),
        };
        Ok(match of.kind() {
            Kind::Struct => Encoded::new(Direct, []),
            Kind::Byte => Encoded::new(Direct, [(Data, first.in_runs())]),
            Kind::Float | Kind::Double => Encoded::new(Direct, [(Data, first)]),
            Kind::Decimal => Encoded::new(DirectV2, [(Data, first), (Secondary, second)]),
            Kind::Timestamp => Encoded::new(DirectV2, [(Data, first.in_runs()), (Secondary, second)]),
            Kind::List | Kind::Map => Encoded::new(DirectV2, [(Length, first.in_runs())]),
            _ => Encoded::new(DirectV2, [(Data, first.in_runs())]),
        })
    }
}

fn first_stream(of: &Type, array: &dyn Array, statistics: &mut Statistics, out: &mut Vec<u8>) {
    match of.kind() {
        Kind::Byte => {
            whole::<Int8Type>(array, statistics);
            runs::bytes(array.as_primitive::<Int8Type>().values().inner(), out);
        }
        Kind::Short => runs::signed(whole::<Int16Type>(array, statistics).iter().map(|&value| value.into()), out),
        Kind::Int => runs::signed(whole::<Int32Type>(array, statistics).iter().map(|&value| value.into()), out),
        Kind::Long => runs::signed(whole::<Int64Type>(array, statistics).iter().copied(), out),
        Kind::Date => runs::signed(whole::<Date32Type>(array, statistics).iter().map(|&days| days.into()), out),
        Kind::Timestamp => {
            runs::signed(whole::<TimestampMicrosecondType>(array, statistics).iter().copied().map(seconds), out);
        }
        Kind::Decimal => {
            whole::<Decimal128Type>(array, statistics).iter().for_each(|&value| runs::signed_varint(value, out));
        }
        Kind::Float => out.extend(floating::<Float32Type>(array, statistics).iter().flat_map(|v| v.to_le_bytes())),
        Kind::Double => out.extend(floating::<Float64Type>(array, statistics).iter().flat_map(|v| v.to_le_bytes())),
        Kind::List => runs::lengths(array.as_list::<i32>().value_offsets(), out),
        Kind::Map => runs::lengths(array.as_map().value_offsets(), out),
        _ => {}
    }
}

fn second_stream(of: &Type, array: &dyn Array, out: &mut Vec<u8>) {
    match of.kind() {
        Kind::Decimal => runs::signed(repeat_n(of.scale().into(), array.len()), out),
        Kind::Timestamp => {
            runs::unsigned(array.as_primitive::<TimestampMicrosecondType>().values().iter().copied().map(nanos), out);
        }
        _ => {}
    }
}

/// The values, once they are noted in `statistics`.
fn whole<'a, T>(array: &'a dyn Array, statistics: &mut Statistics) -> &'a [T::Native]
where
    T: ArrowPrimitiveType<Native: Ord + Into<i128>>,
{
    let values = array.as_primitive::<T>().values();
    statistics.add_whole(values);
    values
}

fn floating<'a, T>(array: &'a dyn Array, statistics: &mut Statistics) -> &'a [T::Native]
where
    T: ArrowPrimitiveType<Native: Into<f64>>,
{
    let values = array.as_primitive::<T>().values();
    statistics.add_floating(values);
    values
}

fn string_bytes(of: &Type, array: &dyn Array, statistics: &mut Statistics) -> Result<BinaryArray> {
    let bytes = match array.as_string_opt::<i32>() {
        Some(text) => {
            let text = if of.kind() == Kind::Char { padded(text, of.maximum_length() as usize)? } else { text.clone() };
            statistics.add_text((0..text.len()).map(|row| text.value(row)));
            text.into()
        }
        None => array.as_binary::<i32>().clone(),
    };
    statistics.add_size(all_bytes(&bytes).len());
    Ok(bytes)
}

/// Hive stores a `char` with its padding, and compares the bounds with padded constants.
fn padded(text: &StringArray, length: usize) -> Result<StringArray> {
    use std::fmt::Write;
    let mut padded = StringBuilder::new();
    for value in text.iter().flatten() {
        write!(padded, "{value:length$}").map_err(Error::internal)?;
        padded.append_value("");
    }
    Ok(padded.finish())
}

/// Readers take a second off a time before 1970 if its fraction is a millisecond or more, to undo a slip of the first
/// writer. So every writer has to add that second.
#[inline]
fn seconds(micros: i64) -> i64 {
    let has_slip = micros < 0 && micros.rem_euclid(MICROS_PER_SECOND) >= 1000;
    micros.div_euclid(MICROS_PER_SECOND) + i64::from(has_slip) - EPOCH_SECONDS
}

/// With the added second these times are no longer before 1970, so readers would leave it on.
pub(super) fn is_just_before_1970(micros: i64) -> bool {
    (1000 - MICROS_PER_SECOND..0).contains(&micros)
}

/// The nanoseconds without their final zeros, then three bits that hold one less than the number of those.
#[inline]
fn nanos(micros: i64) -> i64 {
    let (mut digits, mut zeros) = (micros.rem_euclid(MICROS_PER_SECOND), 3);
    if digits == 0 {
        return 0;
    }
    while digits % 10 == 0 {
        (digits, zeros) = (digits / 10, zeros + 1);
    }
    digits << 3 | (zeros - 1)
}
