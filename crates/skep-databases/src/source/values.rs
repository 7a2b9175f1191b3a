//! The values of one column, gathered straight into Arrow's buffers.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, BooleanArray, BooleanBufferBuilder, ListArray, PrimitiveArray, StringArray};
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Field, Float32Type, Float64Type, Int8Type, Int16Type,
    Int32Type, Int64Type, TimestampMicrosecondType,
};
use skep_types::calendar::{self, Civil};
use skep_types::parse::{self, POWERS_OF_TEN, Parsed};
use skep_types::{HiveType, print, quote_value};

/// A value as a driver gives it.
#[derive(Clone, Copy)]
pub(crate) enum Cell<'a> {
    Null,
    /// MySQL's `0000-00-00`, which becomes NULL and is counted.
    ZeroDate,
    Integer(i64),
    Unsigned(u64),
    Float(f32),
    Double(f64),
    /// Text that is yet to be checked, a decimal's digits, or binary data.
    Bytes(&'a [u8]),
    /// A date or a timestamp, which may be impossible.
    Time(Civil),
    /// An unscaled value and its scale.
    Decimal(i128, u8),
    /// Days since 1970.
    Date(i32),
    /// Microseconds since 1970.
    Timestamp(i64),
    /// An array as it was sent, and the way to its items.
    List(&'a [u8], Unpack),
    /// What no Hive type holds, such as `infinity`.
    Unfit(&'static str),
}

/// Visits the items of an array until the visitor gives `None`.
pub(crate) type Unpack = fn(&[u8], &mut dyn FnMut(Cell) -> Option<()>) -> Option<()>;

impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null | Self::ZeroDate => f.write_str("NULL"),
            Self::Integer(value) => value.fmt(f),
            Self::Unsigned(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Double(value) => write!(f, "{value:?}"),
            Self::Bytes(bytes) => f.write_str(&quote_value(&String::from_utf8_lossy(bytes))),
            Self::Decimal(unscaled, scale) => write!(f, "{unscaled}e-{scale}"),
            Self::Date(days) => Self::Time(Civil::from_days(*days)).fmt(f),
            Self::Timestamp(micros) => Self::Time(Civil::from_micros(*micros)).fmt(f),
            Self::List(bytes, unpack) => {
                let mut unfit = None;
                unpack(bytes, &mut |item| {
                    unfit = unfit.or(if let Cell::Unfit(shown) = item { Some(shown) } else { None });
                    Some(())
                });
                write!(f, "an array with {}", unfit.unwrap_or("such items"))
            }
            Self::Unfit(shown) => f.write_str(shown),
            Self::Time(Civil { year, month, day, hour: 0, minute: 0, second: 0, micro: 0 }) => {
                write!(f, "'{year:04}-{month:02}-{day:02}'")
            }
            Self::Time(Civil { year, month, day, hour, minute, second, .. }) => {
                write!(f, "'{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}'")
            }
        }
    }
}

pub(super) struct Values {
    data: Data,
    /// Noting only these keeps the other rows quick.
    null_rows: Vec<usize>,
}

#[repr(u8)]
enum Data {
    Boolean(Vec<bool>),
    TinyInt(Vec<i8>),
    SmallInt(Vec<i16>),
    Int(Vec<i32>),
    BigInt(Vec<i64>),
    Float(Vec<f32>),
    Double(Vec<f64>),
    /// With its precision and scale.
    Decimal(Vec<i128>, u8, u8),
    Date(Vec<i32>),
    Timestamp(Vec<i64>),
    Text(Strings),
    Binary(Strings),
    /// Where each value ends among the items, and the items. A value that did not fit may have left some.
    List(Vec<i32>, Box<Values>),
}

impl Values {
    pub(super) fn new(hive_type: &HiveType) -> Self {
        let data = match hive_type {
            HiveType::Boolean => Data::Boolean(Vec::new()),
            HiveType::TinyInt => Data::TinyInt(Vec::new()),
            HiveType::SmallInt => Data::SmallInt(Vec::new()),
            HiveType::Int => Data::Int(Vec::new()),
            HiveType::BigInt => Data::BigInt(Vec::new()),
            HiveType::Float => Data::Float(Vec::new()),
            HiveType::Double => Data::Double(Vec::new()),
            HiveType::Decimal(precision, scale) => Data::Decimal(Vec::new(), *precision, *scale),
            HiveType::Date => Data::Date(Vec::new()),
            HiveType::Timestamp => Data::Timestamp(Vec::new()),
            HiveType::Binary => Data::Binary(Strings::new()),
            HiveType::Array(item) => Data::List(Vec::new(), Box::new(Self::new(item))),
            _ => Data::Text(Strings::new()),
        };
        Self { data, null_rows: Vec::new() }
    }

    /// `None`, with nothing added, if the type cannot hold the value exactly.
    #[inline(always)]
    pub(super) fn push(&mut self, cell: Cell) -> Option<()> {
        match (cell, &mut self.data) {
            (Cell::Null | Cell::ZeroDate, _) => {
                self.push_null();
                return Some(());
            }
            (Cell::Bytes(bytes), Data::Text(strings) | Data::Binary(strings)) => strings.push(bytes)?,
            (Cell::Bytes(digits), Data::Decimal(values, precision, scale)) => {
                values.push(parse::decimal(digits, *precision, *scale)?.if_exact()?);
            }
            (Cell::Integer(value), Data::TinyInt(values)) => values.push(value.try_into().ok()?),
            (Cell::Integer(value), Data::SmallInt(values)) => values.push(value.try_into().ok()?),
            (Cell::Integer(value), Data::Int(values)) => values.push(value.try_into().ok()?),
            (Cell::Integer(value), Data::BigInt(values)) => values.push(value),
            (Cell::Float(value), Data::Float(values)) => values.push(value),
            (Cell::Double(value), Data::Double(values)) => values.push(value),
            (Cell::Time(time), Data::Timestamp(values)) if time.is_real() => values.push(time.micros()),
            (Cell::Time(time), Data::Date(values)) if time.is_real() => {
                let (micros, days) = (time.micros(), time.days());
                values.push((micros == calendar::start_of(days)).then_some(days)?);
            }
            (Cell::Decimal(unscaled, own), Data::Decimal(values, precision, scale)) => {
                values.push(scale_up(unscaled, *precision, scale.checked_sub(own)?)?);
            }
            (Cell::Date(days), Data::Date(values)) => values.push(days),
            (Cell::Timestamp(micros), Data::Timestamp(values)) => values.push(micros),
            (_, data) => data.convert(cell)?,
        }
        Some(())
    }

    pub(super) fn push_null(&mut self) {
        self.null_rows.push(self.data.len());
        match &mut self.data {
            Data::Boolean(values) => values.push(false),
            Data::TinyInt(values) => values.push(0),
            Data::SmallInt(values) => values.push(0),
            Data::Int(values) | Data::Date(values) => values.push(0),
            Data::BigInt(values) | Data::Timestamp(values) => values.push(0),
            Data::Float(values) => values.push(0.0),
            Data::Double(values) => values.push(0.0),
            Data::Decimal(values, ..) => values.push(0),
            Data::Text(strings) | Data::Binary(strings) => strings.offsets.push(strings.bytes.len() as i32),
            Data::List(ends, items) => ends.push(items.data.len() as i32),
        }
    }

    /// Hands over the values so far. Text that is not UTF-8 becomes NULL, and is listed with its row and its look.
    pub(super) fn finish(&mut self) -> (ArrayRef, Vec<(usize, String)>) {
        let nulls = (!self.null_rows.is_empty()).then(|| {
            let mut valid = BooleanBufferBuilder::new(self.data.len());
            valid.append_n(self.data.len(), true);
            self.null_rows.drain(..).for_each(|row| valid.set_bit(row, false));
            NullBuffer::new(valid.finish())
        });
        let array: ArrayRef = match &mut self.data {
            Data::Boolean(values) => Arc::new(BooleanArray::new(hand_over(values).into(), nulls)),
            Data::TinyInt(values) => Arc::new(primitives::<Int8Type>(values, nulls)),
            Data::SmallInt(values) => Arc::new(primitives::<Int16Type>(values, nulls)),
            Data::Int(values) => Arc::new(primitives::<Int32Type>(values, nulls)),
            Data::BigInt(values) => Arc::new(primitives::<Int64Type>(values, nulls)),
            Data::Float(values) => Arc::new(primitives::<Float32Type>(values, nulls)),
            Data::Double(values) => Arc::new(primitives::<Float64Type>(values, nulls)),
            Data::Decimal(values, precision, scale) => Arc::new(
                primitives::<Decimal128Type>(values, nulls)
                    .with_data_type(DataType::Decimal128(*precision, scale.cast_signed())),
            ),
            Data::Date(values) => Arc::new(primitives::<Date32Type>(values, nulls)),
            Data::Timestamp(values) => Arc::new(primitives::<TimestampMicrosecondType>(values, nulls)),
            Data::Binary(strings) => Arc::new(strings.finish(nulls)),
            Data::Text(strings) => {
                let binary = strings.finish(nulls);
                let Some(text) = as_text(&binary) else {
                    let mut bad = Vec::new();
                    let texts = binary.iter().enumerate().map(|(row, bytes)| {
                        let bytes = bytes?;
                        str::from_utf8(bytes).map_err(|_| bad.push((row, Cell::Bytes(bytes).to_string()))).ok()
                    });
                    return (Arc::new(texts.collect::<StringArray>()), bad);
                };
                Arc::new(text)
            }
            Data::List(ends, items) => {
                let offsets = OffsetBuffer::new(std::iter::once(0).chain(ends.drain(..)).collect());
                let (items, not_text) = items.finish();
                let row = |item: usize| offsets.partition_point(|&offset| offset as usize <= item).saturating_sub(1);
                let not_text = not_text.into_iter().map(|(item, shown)| (row(item), shown)).collect();
                let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
                return (Arc::new(ListArray::new(field, offsets, items, nulls)), not_text);
            }
        };
        (array, Vec::new())
    }
}

impl Data {
    fn len(&self) -> usize {
        match self {
            Self::Boolean(values) => values.len(),
            Self::TinyInt(values) => values.len(),
            Self::SmallInt(values) => values.len(),
            Self::Int(values) | Self::Date(values) => values.len(),
            Self::BigInt(values) | Self::Timestamp(values) => values.len(),
            Self::Float(values) => values.len(),
            Self::Double(values) => values.len(),
            Self::Decimal(values, ..) => values.len(),
            Self::Text(strings) | Self::Binary(strings) => strings.offsets.len() - 1,
            Self::List(ends, _) => ends.len(),
        }
    }

    /// The pairs in which the value comes as another kind than its column.
    fn convert(&mut self, cell: Cell) -> Option<()> {
        match (cell, self) {
            (Cell::Integer(value @ (0 | 1)), Self::Boolean(values)) => values.push(value == 1),
            (Cell::Bytes(text), Self::Boolean(values)) => values.push(parse::boolean(text)?),
            (Cell::Integer(value), Self::Double(values)) => {
                values.push(Some(value as f64).filter(|&near| near as i128 == i128::from(value))?);
            }
            (Cell::Float(value), Self::Double(values)) => values.push(value.into()),
            (Cell::Integer(value), Self::Decimal(values, precision, scale)) => {
                values.push(scale_up(value.into(), *precision, *scale)?);
            }
            (Cell::Unsigned(value), Self::Decimal(values, precision, scale)) => {
                values.push(scale_up(value.into(), *precision, *scale)?);
            }
            (Cell::Double(value), Self::Decimal(values, precision, scale)) => {
                values.push(nearest_decimal(value, *precision, *scale)?);
            }
            (Cell::Integer(value), Self::Text(strings)) => strings.write(|out| print::integer(value, out))?,
            (Cell::Double(value), Self::Text(strings)) => strings.write(|out| print::floating(value, out))?,
            (Cell::List(bytes, unpack), Self::List(ends, items)) => {
                unpack(bytes, &mut |item| items.push(item))?;
                ends.push(items.data.len().try_into().ok()?);
            }
            _ => return None,
        }
        Some(())
    }
}

fn scale_up(whole: i128, precision: u8, scale: u8) -> Option<i128> {
    let limit = *POWERS_OF_TEN.get(usize::from(precision))?;
    whole.checked_mul(*POWERS_OF_TEN.get(usize::from(scale))?).filter(|unscaled| unscaled.abs() < limit)
}

/// SQLite keeps decimals as doubles and promises 15 digits of them, so 0.1 + 0.2 is taken for 0.3.
fn nearest_decimal(value: f64, precision: u8, scale: u8) -> Option<i128> {
    let unit = *POWERS_OF_TEN.get(usize::from(scale))? as f64;
    let unscaled = (value * unit).round();
    if scale <= 15 && unscaled.abs() < 1e15 && unscaled / unit == value {
        return scale_up(unscaled as i128, precision, 0);
    }
    let exactly = |text: String| parse::decimal(text.as_bytes(), precision, scale).and_then(Parsed::if_exact);
    exactly(format!("{value:e}")).or_else(|| exactly(format!("{value:.14e}")).filter(|_| unscaled.abs() < 1e15))
}

struct Strings {
    /// Where each value starts, and where the last one ends.
    offsets: Vec<i32>,
    bytes: Vec<u8>,
}

impl Strings {
    fn new() -> Self {
        Self { offsets: vec![0], bytes: Vec::new() }
    }

    #[inline(always)]
    fn push(&mut self, value: &[u8]) -> Option<()> {
        self.offsets.push(i32::try_from(self.bytes.len() + value.len()).ok()?);
        self.bytes.extend_from_slice(value);
        Some(())
    }

    fn write(&mut self, print: impl FnOnce(&mut Vec<u8>)) -> Option<()> {
        print(&mut self.bytes);
        self.push(&[])
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> BinaryArray {
        let offsets = OffsetBuffer::new(hand_over(&mut self.offsets).into());
        self.offsets.push(0);
        BinaryArray::new(offsets, Buffer::from_vec(hand_over(&mut self.bytes)), nulls)
    }
}

/// Checks the whole buffer at once, with vector instructions. Arrow's own check is several times slower on Chinese.
#[allow(unsafe_code, reason = "Arrow has no safe way to take text that is already checked")]
fn as_text(binary: &BinaryArray) -> Option<StringArray> {
    let text = simdutf8::basic::from_utf8(binary.value_data()).ok()?;
    if !binary.value_offsets().iter().all(|&offset| text.is_char_boundary(offset as usize)) {
        return None;
    }
    let (offsets, bytes, nulls) = binary.clone().into_parts();
    // SAFETY: the parts are those of a valid binary array, its bytes are UTF-8, and no offset cuts a character.
    Some(unsafe { StringArray::new_unchecked(offsets, bytes, nulls) })
}

fn primitives<T: ArrowPrimitiveType>(values: &mut Vec<T::Native>, nulls: Option<NullBuffer>) -> PrimitiveArray<T> {
    PrimitiveArray::new(hand_over(values).into(), nulls)
}

/// Leaves room for a batch a little larger than this one, so that a buffer seldom has to grow.
fn hand_over<T>(values: &mut Vec<T>) -> Vec<T> {
    std::mem::replace(values, Vec::with_capacity(values.len() + values.len() / 8))
}
