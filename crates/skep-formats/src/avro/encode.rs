//! Arrays to rows of a schema.

use std::collections::HashMap;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray};
use arrow::buffer::{NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::compute::cast;
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int64Type, TimeUnit,
    TimestampMicrosecondType,
};
use skep_error::{Error, Result};
use skep_types::HiveType;

use super::binary::{put_bytes, put_count, put_items, put_long};
use super::blocks::MAX_BLOCK_BYTES;
use super::hive;
use super::schema::{Branches, Field, Schema};
use crate::Flaw;
use crate::adapt::find_name;
use crate::nested::items_of;

/// An encoder for each field in order, with the position of its array.
pub(super) fn fields<'a, 'b>(
    fields: &'a [Field],
    members: impl Iterator<Item = (&'b str, &'b HiveType)>,
    arrays: &[ArrayRef],
) -> Result<Vec<(usize, Encoder<'a>)>> {
    let (names, types): (Vec<_>, Vec<_>) = members.unzip();
    let encoders = fields.iter().map(|field| {
        let index = find_name(names.iter().copied(), &field.name)
            .ok_or_else(|| disagreement(format!("the field {} of the Avro schema has no column", field.name)))?;
        let encoder = Encoder::new(&field.schema, types[index], &arrays[index]);
        Ok((index, encoder.map_err(|error| error.context(format_args!("column {}", names[index])))?))
    });
    let encoders = encoders.collect::<Result<Vec<_>>>()?;
    match (0..names.len()).find(|index| encoders.iter().all(|(used, _)| used != index)) {
        Some(index) => Err(disagreement(format!("the Avro schema has no field {}", names[index]))),
        None => Ok(encoders),
    }
}

fn disagreement(message: String) -> Error {
    Error::refused(message).hint("change the columns by setting avro.schema.literal or avro.schema.url")
}

pub(super) struct Encoder<'a> {
    branches: Option<Branches>,
    nulls: Option<NullBuffer>,
    values: Values<'a>,
}

#[repr(u8)]
enum Values<'a> {
    Null,
    Boolean(BooleanArray),
    Date(ScalarBuffer<i32>),
    Long(ScalarBuffer<i64>),
    Millis(ScalarBuffer<i64>),
    Nanos(ScalarBuffer<i64>),
    Float(ScalarBuffer<f32>),
    Double(ScalarBuffer<f64>),
    Decimal(ScalarBuffer<i128>, Option<usize>),
    Bytes(BinaryArray, Option<usize>),
    Enum(BinaryArray, HashMap<&'a [u8], usize>),
    Array(OffsetBuffer<i32>, Box<Encoder<'a>>),
    Map(OffsetBuffer<i32>, BinaryArray, Box<Encoder<'a>>),
    Record(Vec<(usize, Encoder<'a>)>),
}

impl<'a> Encoder<'a> {
    fn new(schema: &'a Schema, hive_type: &HiveType, array: &ArrayRef) -> Result<Self> {
        use HiveType::{BigInt, Binary, Boolean, Date, Decimal, Double, Float, Int, SmallInt, Timestamp, TinyInt};
        let (schema, branches) = schema.without_null()?;
        let holds = |length: &u32| matches!(hive_type, HiveType::Char(own) | HiveType::Varchar(own) if own <= length);
        let values = match (schema, hive_type) {
            (Schema::Null, HiveType::Void) => Values::Null,
            (Schema::Boolean, Boolean) => Values::Boolean(array.as_boolean().clone()),
            (Schema::Int | Schema::Long, TinyInt | SmallInt | Int)
            | (Schema::Long | Schema::Timestamp(TimeUnit::Microsecond | TimeUnit::Nanosecond), BigInt) => {
                Values::Long(values::<Int64Type>(&cast(array, &DataType::Int64).map_err(Error::internal)?))
            }
            (Schema::Float, Float) => Values::Float(values::<Float32Type>(array)),
            (Schema::Double, Double) => Values::Double(values::<Float64Type>(array)),
            (Schema::Date, Date) => Values::Date(values::<Date32Type>(array)),
            (Schema::Timestamp(unit), Timestamp) => match (unit, values::<TimestampMicrosecondType>(array)) {
                (TimeUnit::Millisecond, micros) => Values::Millis(micros),
                (TimeUnit::Nanosecond, micros) => Values::Nanos(micros),
                (_, micros) => Values::Long(micros),
            },
            (Schema::Decimal { size, precision, scale }, Decimal(digits, places))
                if digits <= precision && places == scale =>
            {
                Values::Decimal(values::<Decimal128Type>(array), *size)
            }
            (Schema::Bytes(size), Binary) => Values::Bytes(bytes(array), *size),
            (Schema::String, _) if hive_type.is_text() => Values::Bytes(bytes(array), None),
            (Schema::Char(length) | Schema::Varchar(length), _) if holds(length) => Values::Bytes(bytes(array), None),
            (Schema::Enum(symbols), _) if hive_type.is_text() => {
                Values::Enum(bytes(array), symbols.iter().map(String::as_bytes).zip(0..).collect())
            }
            (Schema::Array(schema), HiveType::Array(item)) => {
                let list = array.as_list::<i32>();
                Values::Array(list.offsets().clone(), Self::new(schema, item, list.values())?.into())
            }
            (Schema::Map(schema), HiveType::Map(key, value)) if key.is_text() => {
                let map = array.as_map();
                Values::Map(map.offsets().clone(), bytes(map.keys()), Self::new(schema, value, map.values())?.into())
            }
            (Schema::Record(own), HiveType::Struct(members)) => {
                let members = members.iter().map(|(name, hive_type)| (name.as_str(), hive_type));
                Values::Record(fields(own, members, array.as_struct().columns())?)
            }
            _ => {
                return Err(disagreement(format!("the Avro schema has {}, not {hive_type}", hive::hive_type(schema)?)));
            }
        };
        Ok(Self { branches, nulls: array.nulls().cloned(), values })
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>, row: usize) -> Result<(), Flaw> {
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            put_count(out, self.branches.and_then(|branches| branches.null).ok_or(Flaw::OutsideSchema)?);
            return Ok(());
        }
        if let Some(branches) = self.branches {
            put_count(out, branches.value);
        }
        match &self.values {
            Values::Null => {}
            Values::Boolean(values) => out.push(values.value(row).into()),
            Values::Date(days) => put_long(out, days[row].into()),
            Values::Long(values) => put_long(out, values[row]),
            Values::Millis(micros) if micros[row] % 1000 == 0 => put_long(out, micros[row] / 1000),
            Values::Millis(_) => return Err(Flaw::OutsideSchema),
            Values::Nanos(micros) => put_long(out, micros[row].checked_mul(1000).ok_or(Flaw::OutsideSchema)?),
            Values::Float(values) => out.extend(values[row].to_le_bytes()),
            Values::Double(values) => out.extend(values[row].to_le_bytes()),
            Values::Decimal(values, size) => put_decimal(out, values[row], *size)?,
            Values::Bytes(values, None) => put_bytes(out, values.value(row)),
            Values::Bytes(values, Some(size)) if values.value(row).len() == *size => out.extend(values.value(row)),
            Values::Bytes(..) => return Err(Flaw::OutsideSchema),
            Values::Enum(values, symbols) => {
                put_count(out, *symbols.get(values.value(row)).ok_or(Flaw::OutsideSchema)?)
            }
            Values::Array(offsets, item) => put_items(out, items_of(offsets, row), |out, at| item.encode(out, at))?,
            Values::Map(offsets, keys, value) => put_items(out, items_of(offsets, row), |out, at| {
                put_bytes(out, keys.value(at));
                value.encode(out, at)
            })?,
            Values::Record(members) => members.iter().try_for_each(|(_, member)| member.encode(out, row))?,
        }
        Ok(())
    }
}

fn values<T: ArrowPrimitiveType>(array: &ArrayRef) -> ScalarBuffer<T::Native> {
    array.as_primitive::<T>().values().clone()
}

fn bytes(array: &ArrayRef) -> BinaryArray {
    array.as_string_opt::<i32>().map_or_else(|| array.as_binary().clone(), |text| text.clone().into())
}

/// Two's complement, with the high byte first.
fn put_decimal(out: &mut Vec<u8>, value: i128, size: Option<usize>) -> Result<(), Flaw> {
    let sign = value >> 127;
    let unused = ((value ^ sign).leading_zeros() as usize - 1) / 8;
    let digits = &value.to_be_bytes()[unused..];
    match size {
        None => put_count(out, digits.len()),
        Some(size) => {
            let padding = size.checked_sub(digits.len()).filter(|_| size <= MAX_BLOCK_BYTES);
            out.resize(out.len() + padding.ok_or(Flaw::OutsideSchema)?, sign as u8);
        }
    }
    out.extend_from_slice(digits);
    Ok(())
}
