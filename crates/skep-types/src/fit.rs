//! Moving values into another type without changing them. Unlike a HiveQL cast, this never rounds or gives NULL.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, PrimitiveArray, StringArray, new_null_array};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, TimestampMicrosecondType,
};
use skep_error::{Error, Result};

use crate::{HiveType, Printer, parse};

/// The rows whose values the target type cannot hold, in order. Never empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Misfit {
    pub rows: Vec<usize>,
}

/// `array` as `target`, if that changes no value. FLOAT and DOUBLE take the nearest value.
///
/// The outer error says that the two types have nothing in common.
pub fn fit(array: &ArrayRef, target: &HiveType) -> Result<Result<ArrayRef, Misfit>> {
    let (from, to) = (array.data_type(), target.to_arrow());
    if array.logical_null_count() == array.len() {
        return Ok(Ok(new_null_array(&to, array.len())));
    }
    if *from == to && !matches!(target, HiveType::Varchar(_) | HiveType::Char(_)) {
        return Ok(Ok(Arc::clone(array)));
    }
    if widens(from, &to) {
        return Ok(Ok(arrow::compute::cast(array, &to).map_err(Error::internal)?));
    }
    // Every other pair goes through text, so that a value means what it looks like.
    let mut values = Values::new(array, target)?;
    let fitted: ArrayRef = match target {
        HiveType::Boolean => Arc::new(values.collect::<_, BooleanArray>(|text| match text {
            b"0" => Some(false),
            b"1" => Some(true),
            _ => parse::boolean(text),
        })),
        HiveType::TinyInt => Arc::new(values.primitives::<Int8Type>(whole_number)),
        HiveType::SmallInt => Arc::new(values.primitives::<Int16Type>(whole_number)),
        HiveType::Int => Arc::new(values.primitives::<Int32Type>(whole_number)),
        HiveType::BigInt => Arc::new(values.primitives::<Int64Type>(whole_number)),
        HiveType::Float => Arc::new(values.primitives::<Float32Type>(nearest)),
        HiveType::Double => Arc::new(values.primitives::<Float64Type>(nearest)),
        HiveType::Decimal(precision, scale) => Arc::new(
            values
                .primitives::<Decimal128Type>(|text| parse::decimal(text, *precision, *scale)?.if_exact())
                .with_data_type(to),
        ),
        HiveType::Date => Arc::new(values.primitives::<Date32Type>(|text| parse::date(text)?.if_exact())),
        HiveType::Timestamp => {
            Arc::new(values.primitives::<TimestampMicrosecondType>(|text| parse::timestamp(text)?.if_exact()))
        }
        HiveType::Binary => Arc::new(values.bytes(|_| true)),
        HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) => {
            let bytes = values.bytes(|text| holds_text(target, text));
            Arc::new(StringArray::try_from_binary(bytes).map_err(Error::internal)?)
        }
        HiveType::Void | HiveType::Array(_) | HiveType::Map(..) | HiveType::Struct(_) => {
            return Err(Error::unsupported(format!("these values cannot be converted to {target}")));
        }
    };
    Ok(if values.misfits.is_empty() { Ok(fitted) } else { Err(Misfit { rows: values.misfits }) })
}

/// Whether `to` holds every value of `from`, so that nothing needs checking.
fn widens(from: &DataType, to: &DataType) -> bool {
    use DataType::{Binary, Date32, Decimal128, Float64, Timestamp, Utf8};
    match (from, to) {
        (Decimal128(from_precision, from_scale), Decimal128(precision, scale)) => {
            from_scale <= scale && from_precision.cast_signed() - from_scale <= precision.cast_signed() - scale
        }
        (Date32, Timestamp(..)) | (Utf8, Binary) => true,
        (_, Float64) => from.is_signed_integer(),
        _ => from.is_signed_integer() && to.is_signed_integer() && from.primitive_width() < to.primitive_width(),
    }
}

fn whole_number<T: TryFrom<i64>>(text: &[u8]) -> Option<T> {
    match parse::integer(text) {
        Some(parsed) => parsed.if_exact(),
        // Large doubles print with an exponent.
        None => i64::try_from(parse::decimal(text, 19, 0)?.if_exact()?).ok()?.try_into().ok(),
    }
}

fn nearest<T: std::str::FromStr + Into<f64> + Copy>(text: &[u8]) -> Option<T> {
    parse::floating::<T>(text).filter(|&value| !value.into().is_infinite() || text.ends_with(b"Infinity"))
}

fn holds_text(target: &HiveType, text: &[u8]) -> bool {
    simdutf8::basic::from_utf8(text).is_ok_and(|text| match *target {
        // CHAR has no trailing spaces of its own, so it would lose these.
        HiveType::Char(_) if text.ends_with(' ') => false,
        HiveType::Varchar(length) | HiveType::Char(length) => {
            text.len() <= length as usize || text.chars().count() <= length as usize
        }
        _ => true,
    })
}

/// The values of an array as text, and the rows that have failed so far.
struct Values<'a> {
    printer: Printer<'a>,
    /// Set when a boolean goes into a number, as 0 or 1.
    flags: Option<&'a BooleanArray>,
    rows: usize,
    text: Vec<u8>,
    misfits: Vec<usize>,
}

impl<'a> Values<'a> {
    fn new(array: &'a ArrayRef, target: &HiveType) -> Result<Self> {
        let flags = array.as_boolean_opt().filter(|_| target.is_numeric());
        Ok(Self { printer: Printer::new(array)?, flags, rows: array.len(), text: Vec::new(), misfits: Vec::new() })
    }

    fn convert<'s, T>(&'s mut self, row: usize, convert: impl FnOnce(&'s [u8]) -> Option<T>) -> Option<T> {
        if self.printer.is_null(row) {
            return None;
        }
        self.text.clear();
        match self.flags {
            Some(flags) => self.text.push(b'0' + u8::from(flags.value(row))),
            None => self.printer.write(row, &mut self.text),
        }
        let value = convert(&self.text);
        if value.is_none() {
            self.misfits.push(row);
        }
        value
    }

    fn collect<T, A: FromIterator<Option<T>>>(&mut self, convert: impl Fn(&[u8]) -> Option<T>) -> A {
        (0..self.rows).map(|row| self.convert(row, &convert)).collect()
    }

    fn primitives<T: ArrowPrimitiveType>(&mut self, convert: impl Fn(&[u8]) -> Option<T::Native>) -> PrimitiveArray<T> {
        self.collect(convert)
    }

    fn bytes(&mut self, holds: impl Fn(&[u8]) -> bool) -> BinaryArray {
        let mut builder = arrow::array::BinaryBuilder::with_capacity(self.rows, self.rows * 8);
        for row in 0..self.rows {
            builder.append_option(self.convert(row, |text| holds(text).then_some(text)));
        }
        builder.finish()
    }
}
