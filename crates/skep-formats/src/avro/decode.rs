//! Rows to arrays of the types that the file has. Only the wanted fields are built.

use std::mem::take;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BinaryArray, BooleanArray, Date32Array, Decimal128Array, Float32Array, Float64Array, Int32Array,
    Int64Array, ListArray, MapArray, NullArray, StringArray, StructArray, UInt32Array, make_array,
};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, Field as ArrowField, TimeUnit};
use arrow::error::ArrowError;
use skep_error::{Error, Result};
use skep_types::{HiveType, MAX_DECIMAL_PRECISION};

use super::binary::{Damaged, Input};
use super::schema::{Branches, Field, Schema};
use super::skip::skip;
use super::{defaults, hive};
use crate::adapt::{find_name, mismatch};

/// Builds the wanted fields of a record.
pub(super) struct Members {
    /// One for each field in the file.
    steps: Vec<Step>,
    /// The fields that the file lacks, each with the bytes of its default.
    defaults: Vec<(Member, Vec<u8>)>,
}

enum Step {
    Skip(Schema),
    Read(Member),
}

struct Member {
    /// As the table spells it.
    name: String,
    decoder: Decoder,
}

impl Members {
    /// `declared` are the fields in the table's own schema, which may give old names and defaults.
    pub(super) fn new<'a>(
        written: &[Field],
        wanted: impl Iterator<Item = (&'a str, &'a HiveType)>,
        declared: &[Field],
    ) -> Result<Self> {
        let find = |fields: &[Field], name: &str| find_name(fields.iter().map(|field| field.name.as_str()), name);
        let steps = written.iter().map(|field| Step::Skip(field.schema.clone())).collect();
        let mut members = Self { steps, defaults: Vec::new() };
        for (name, hive_type) in wanted {
            let own = find(declared, name).map(|index| &declared[index]);
            let member = |schema| {
                let decoder = Decoder::new(schema, hive_type, own.map(|field| &field.schema));
                let decoder = decoder.map_err(|error| error.context(format_args!("column {name}")))?;
                Ok::<_, Error>(Member { name: name.to_owned(), decoder })
            };
            // An old name that the schema has given to another field means that field.
            let is_free = |alias: &&String| find(declared, alias).is_none();
            let by_alias = || own?.aliases.iter().filter(is_free).find_map(|alias| find(written, alias));
            if let Some(index) = find(written, name).or_else(by_alias) {
                members.steps[index] = Step::Read(member(&written[index].schema)?);
            } else if let Some(field) = own
                && let Some(bytes) = defaults::encoded(field)?
            {
                members.defaults.push((member(&field.schema)?, bytes));
            }
        }
        Ok(members)
    }

    #[inline]
    pub(super) fn decode(&mut self, input: &mut Input<'_>) -> Result<(), Damaged> {
        for step in &mut self.steps {
            match step {
                Step::Skip(schema) => skip(schema, input)?,
                Step::Read(member) => member.decoder.decode(input)?,
            }
        }
        self.defaults.iter_mut().try_for_each(|(member, bytes)| member.decoder.decode(&mut Input::new(bytes)))
    }

    fn each(&mut self) -> impl Iterator<Item = &mut Member> {
        let read = self.steps.iter_mut().filter_map(|step| match step {
            Step::Read(member) => Some(member),
            Step::Skip(_) => None,
        });
        read.chain(self.defaults.iter_mut().map(|(member, _)| member))
    }

    /// Takes the rows decoded so far.
    pub(super) fn finish(&mut self, rows: usize, nulls: Option<NullBuffer>) -> Result<StructArray, ArrowError> {
        let (mut fields, mut arrays) = (Vec::new(), Vec::new());
        for member in self.each() {
            let array = member.decoder.finish()?;
            fields.push(ArrowField::new(&member.name, array.data_type().clone(), true));
            arrays.push(array);
        }
        StructArray::try_new_with_length(fields.into(), arrays, nulls, rows)
    }
}

struct Decoder {
    branches: Option<Branches>,
    valid: Vec<bool>,
    values: Values,
}

#[repr(u8)]
enum Values {
    Null,
    Boolean(Vec<bool>),
    Int(Vec<i32>),
    Date(Vec<i32>),
    Long(Vec<i64>, DataType),
    Float(Vec<f32>),
    Double(Vec<f64>),
    Decimal { size: Option<usize>, precision: u8, scale: u8, values: Vec<i128> },
    Bytes(Bytes),
    Enum(Vec<u32>, StringArray),
    Array(Vec<usize>, Box<Decoder>),
    Map(Vec<usize>, Bytes, Box<Decoder>),
    Record(Members),
}

impl Decoder {
    fn new(written: &Schema, wanted: &HiveType, declared: Option<&Schema>) -> Result<Self> {
        let (written, branches) = written.without_null()?;
        let declared = declared.and_then(|schema| Some(schema.without_null().ok()?.0));
        let inner = |written, wanted| match declared {
            Some(Schema::Array(item) | Schema::Map(item)) => Self::new(written, wanted, Some(item)).map(Box::new),
            _ => Self::new(written, wanted, None).map(Box::new),
        };
        let values = match (written, wanted) {
            (Schema::Null, _) => Values::Null,
            (Schema::Boolean, _) => Values::Boolean(Vec::new()),
            (Schema::Int, _) => Values::Int(Vec::new()),
            (Schema::Date, _) => Values::Date(Vec::new()),
            // Hive 3 takes the units that it does not know for plain numbers, so its tables declare them as such.
            (Schema::Long, _) | (Schema::Timestamp(TimeUnit::Microsecond | TimeUnit::Nanosecond), HiveType::BigInt) => {
                Values::Long(Vec::new(), DataType::Int64)
            }
            (Schema::Timestamp(unit), _) => Values::Long(Vec::new(), DataType::Timestamp(*unit, None)),
            (Schema::Float, _) => Values::Float(Vec::new()),
            (Schema::Double, _) => Values::Double(Vec::new()),
            (&Schema::Decimal { size, precision, scale }, _) => {
                Values::Decimal { size, precision: precision.min(MAX_DECIMAL_PRECISION), scale, values: Vec::new() }
            }
            (Schema::Bytes(size), _) => Values::Bytes(Bytes::new(*size, wanted.is_text())),
            (Schema::String | Schema::Char(_) | Schema::Varchar(_), _) => {
                Values::Bytes(Bytes::new(None, wanted.is_text()))
            }
            (Schema::Enum(symbols), _) => Values::Enum(Vec::new(), StringArray::from_iter_values(symbols)),
            (Schema::Array(item), HiveType::Array(wanted)) => Values::Array(Vec::new(), inner(item, wanted)?),
            (Schema::Map(value), HiveType::Map(_, wanted)) => {
                Values::Map(Vec::new(), Bytes::new(None, true), inner(value, wanted)?)
            }
            (Schema::Record(fields), HiveType::Struct(members)) => {
                let declared = if let Some(Schema::Record(fields)) = declared { &fields[..] } else { &[] };
                let wanted = members.iter().map(|(name, hive_type)| (name.as_str(), hive_type));
                Values::Record(Members::new(fields, wanted, declared)?)
            }
            _ => return Err(mismatch(hive::hive_type(written)?, wanted)),
        };
        Ok(Self { branches, valid: Vec::new(), values })
    }

    #[inline(always)]
    fn decode(&mut self, input: &mut Input<'_>) -> Result<(), Damaged> {
        if let Some(Branches { value, null }) = self.branches {
            let branch = input.index(2)?;
            if branch != value {
                return (null == Some(branch)).then(|| self.add_null()).ok_or(Damaged);
            }
        }
        self.valid.push(true);
        match &mut self.values {
            Values::Null => {}
            Values::Boolean(values) => values.push(match input.array()? {
                [byte @ (0 | 1)] => byte == 1,
                _ => return Err(Damaged),
            }),
            Values::Int(values) | Values::Date(values) => values.push(input.int()?),
            Values::Long(values, _) => values.push(input.long()?),
            Values::Float(values) => values.push(f32::from_le_bytes(input.array()?)),
            Values::Double(values) => values.push(f64::from_le_bytes(input.array()?)),
            Values::Decimal { size, values, .. } => values.push(unscaled(input.bytes(*size)?)),
            Values::Bytes(bytes) => bytes.decode(input)?,
            Values::Enum(values, symbols) => values.push(input.index(symbols.len())? as u32),
            nested => nested.decode_nested(input)?,
        }
        Ok(())
    }

    fn add_null(&mut self) {
        self.valid.push(false);
        match &mut self.values {
            Values::Null => {}
            Values::Boolean(values) => values.push(false),
            Values::Int(values) | Values::Date(values) => values.push(0),
            Values::Long(values, _) => values.push(0),
            Values::Float(values) => values.push(0.0),
            Values::Double(values) => values.push(0.0),
            Values::Decimal { values, .. } => values.push(0),
            Values::Bytes(bytes) => bytes.lengths.push(0),
            Values::Enum(values, _) => values.push(0),
            Values::Array(lengths, _) | Values::Map(lengths, ..) => lengths.push(0),
            Values::Record(members) => members.each().for_each(|member| member.decoder.add_null()),
        }
    }

    fn finish(&mut self) -> Result<ArrayRef, ArrowError> {
        let valid = drain(&mut self.valid);
        let rows = valid.len();
        let nulls = valid.contains(&false).then(|| BooleanBuffer::collect_bool(rows, |row| valid[row]).into());
        Ok(match &mut self.values {
            Values::Null => Arc::new(NullArray::new(rows)),
            Values::Boolean(values) => Arc::new(BooleanArray::new(drain(values).into(), nulls)),
            Values::Int(values) => Arc::new(Int32Array::new(drain(values).into(), nulls)),
            Values::Date(values) => Arc::new(Date32Array::new(drain(values).into(), nulls)),
            Values::Long(values, data_type) => {
                let longs = Int64Array::new(drain(values).into(), nulls).into_data().into_builder();
                make_array(longs.data_type(data_type.clone()).build()?)
            }
            Values::Float(values) => Arc::new(Float32Array::new(drain(values).into(), nulls)),
            Values::Double(values) => Arc::new(Float64Array::new(drain(values).into(), nulls)),
            Values::Decimal { precision, scale, values, .. } => {
                let decimals = Decimal128Array::new(drain(values).into(), nulls);
                let limit = 10_u128.pow((*precision).into());
                let fit = decimals.values().iter().all(|value| value.unsigned_abs() < limit);
                let decimals = if fit { decimals } else { decimals.null_if_overflow_precision(*precision) };
                Arc::new(decimals.with_precision_and_scale(*precision, scale.cast_signed())?)
            }
            Values::Bytes(bytes) => bytes.finish(nulls)?,
            Values::Enum(values, symbols) => {
                arrow::compute::take(symbols, &UInt32Array::new(drain(values).into(), nulls), None)?
            }
            Values::Array(lengths, item) => {
                let items = item.finish()?;
                let field = ArrowField::new_list_field(items.data_type().clone(), true);
                Arc::new(ListArray::try_new(field.into(), offsets(lengths)?, items, nulls)?)
            }
            Values::Map(lengths, keys, values) => {
                let (keys, values) = (keys.finish(None)?, values.finish()?);
                let field =
                    |name, array: &ArrayRef, nullable| ArrowField::new(name, array.data_type().clone(), nullable);
                let pair = vec![field("key", &keys, false), field("value", &values, true)];
                let entries = StructArray::try_new(pair.into(), vec![keys, values], None)?;
                let entry = ArrowField::new("entries", entries.data_type().clone(), false);
                Arc::new(MapArray::try_new(entry.into(), offsets(lengths)?, entries, nulls, false)?)
            }
            Values::Record(members) => Arc::new(members.finish(rows, nulls)?),
        })
    }
}

impl Values {
    /// Apart from the scalars, so that those are decoded without a call.
    #[inline(never)]
    fn decode_nested(&mut self, input: &mut Input<'_>) -> Result<(), Damaged> {
        match self {
            Self::Array(lengths, item) => lengths.push(input.items(|input| item.decode(input))?),
            Self::Map(lengths, keys, value) => {
                lengths.push(input.items(|input| keys.decode(input).and_then(|()| value.decode(input)))?);
            }
            Self::Record(members) => members.decode(input)?,
            _ => {}
        }
        Ok(())
    }
}

struct Bytes {
    size: Option<usize>,
    is_text: bool,
    lengths: Vec<usize>,
    bytes: Vec<u8>,
}

impl Bytes {
    fn new(size: Option<usize>, is_text: bool) -> Self {
        Self { size, is_text, lengths: Vec::new(), bytes: Vec::new() }
    }

    #[inline]
    fn decode(&mut self, input: &mut Input<'_>) -> Result<(), Damaged> {
        let value = input.bytes(self.size)?;
        self.lengths.push(value.len());
        self.bytes.extend_from_slice(value);
        Ok(())
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef, ArrowError> {
        let bytes = BinaryArray::try_new(offsets(&mut self.lengths)?, drain(&mut self.bytes).into(), nulls)?;
        // Text that is not UTF-8 stays bytes, and is refused when it is given the table's type.
        let text = self.is_text.then(|| StringArray::try_from_binary(bytes.clone()).ok()).flatten();
        Ok(text.map_or_else(|| Arc::new(bytes) as ArrayRef, |text| Arc::new(text)))
    }
}

/// Takes the values, and leaves room for as many again.
fn drain<T>(values: &mut Vec<T>) -> Vec<T> {
    let taken = take(values);
    values.reserve_exact(taken.len() + taken.len() / 16);
    taken
}

fn offsets(lengths: &mut Vec<usize>) -> Result<OffsetBuffer<i32>, ArrowError> {
    let total = lengths.iter().sum();
    i32::try_from(total).map_err(|_| ArrowError::OffsetOverflowError(total))?;
    Ok(OffsetBuffer::from_lengths(lengths.drain(..)))
}

/// Two's complement, with the high byte first. A number past 128 bits comes out as one that no decimal can hold.
#[inline]
fn unscaled(bytes: &[u8]) -> i128 {
    let sign = bytes.first().map_or(0, |first| first.cast_signed() >> 7);
    let (excess, digits) = bytes.split_at(bytes.len().saturating_sub(16));
    let value = digits.iter().fold(i128::from(sign), |value, byte| (value << 8) | i128::from(*byte));
    if (value < 0) == (sign < 0) && excess.iter().all(|byte| byte.cast_signed() == sign) { value } else { i128::MAX }
}
