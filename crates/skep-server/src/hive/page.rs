//! A page of rows as a `TRowSet`, written column by column from Arrow's buffers into the reply.

use arrow::array::{Array, ArrayRef, AsArray, BooleanBufferBuilder, GenericByteArray, RecordBatch};
use arrow::datatypes::{
    ArrowNativeType, ArrowPrimitiveType, ByteArrayType, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type,
};
use skep_error::{Error, Result};
use skep_thrift::{TType, Value, WireResult, Writer, begin_field, begin_list, end_struct};
use skep_types::{HiveType, Printer, pad_chars, print};

use super::service::Response;

pub(super) struct Page {
    pub(super) types: Vec<HiveType>,
    pub(super) batches: Vec<RecordBatch>,
    pub(super) has_more: bool,
}

impl Response for Page {
    fn write_to(&self, writer: &mut Writer) -> Result<()> {
        let wire = |written: WireResult<()>| written.map_err(Error::internal);
        wire(self.begin(writer))?;
        for (index, hive_type) in self.types.iter().enumerate() {
            let arrays = || self.batches.iter().map(|batch| batch.column(index));
            wire(begin_column(hive_type, arrays().map(Array::len).sum(), writer))?;
            arrays().try_for_each(|array| values(array, hive_type, &mut writer.transport))?;
            wire(end_column(arrays(), writer))?;
        }
        wire(end_struct(writer).and_then(|()| end_struct(writer)))
    }
}

impl Page {
    fn begin(&self, writer: &mut Writer) -> WireResult<()> {
        self.has_more.write_field(2, writer)?;
        begin_field(writer, 3, TType::Struct)?;
        // The offset, which Hive leaves at 0, and the rows of older protocols are required.
        0_i64.write_field(1, writer)?;
        begin_field(writer, 2, TType::List)?;
        begin_list(writer, TType::Struct, 0)?;
        begin_field(writer, 3, TType::List)?;
        begin_list(writer, TType::Struct, self.types.len())
    }
}

fn begin_column(hive_type: &HiveType, rows: usize, writer: &mut Writer) -> WireResult<()> {
    let (variant, value_type) = match hive_type {
        HiveType::Boolean => (1, TType::Bool),
        HiveType::TinyInt => (2, TType::I08),
        HiveType::SmallInt => (3, TType::I16),
        HiveType::Int => (4, TType::I32),
        HiveType::BigInt => (5, TType::I64),
        HiveType::Float | HiveType::Double => (6, TType::Double),
        HiveType::Binary => (8, TType::String),
        _ => (7, TType::String),
    };
    begin_field(writer, variant, TType::Struct)?;
    begin_field(writer, 1, TType::List)?;
    begin_list(writer, value_type, rows)
}

fn end_column<'a>(arrays: impl Iterator<Item = &'a ArrayRef>, writer: &mut Writer) -> WireResult<()> {
    let mut nulls = BooleanBufferBuilder::new(0);
    for array in arrays {
        match array.logical_nulls() {
            Some(valid) => nulls.append_buffer(&!valid.inner()),
            None => nulls.append_n(array.len(), false),
        }
    }
    // Drivers go through the bitmap bit by bit, so it ends at the last NULL, as Hive's does.
    let mut bitmap = nulls.as_slice().to_vec();
    bitmap.resize(bitmap.iter().rposition(|byte| *byte != 0).unwrap_or(0) + 1, 0);
    bitmap.into_boxed_slice().write_field(2, writer)?;
    end_struct(writer)?;
    end_struct(writer)
}

/// A NULL has a value too: zero, or no bytes. What Arrow holds in its place is never sent.
fn values(array: &ArrayRef, hive_type: &HiveType, out: &mut Vec<u8>) -> Result<()> {
    if !array.data_type().equals_datatype(&hive_type.to_arrow()) && !array.data_type().is_nested() {
        return Err(Error::internal(format!("a column of {hive_type} is held as {}", array.data_type())));
    }
    match hive_type {
        HiveType::Boolean => out.extend(array.as_boolean().iter().map(|value| u8::from(value == Some(true)))),
        HiveType::TinyInt => numbers::<Int8Type, _>(array, out, i8::to_be_bytes),
        HiveType::SmallInt => numbers::<Int16Type, _>(array, out, i16::to_be_bytes),
        HiveType::Int => numbers::<Int32Type, _>(array, out, i32::to_be_bytes),
        HiveType::BigInt => numbers::<Int64Type, _>(array, out, i64::to_be_bytes),
        HiveType::Double => numbers::<Float64Type, _>(array, out, f64::to_be_bytes),
        HiveType::Float => {
            let mut text = Vec::new();
            numbers::<Float32Type, _>(array, out, |value| widen(value, &mut text).to_be_bytes());
        }
        HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) => {
            strings(pad_chars(array, hive_type)?.as_string::<i32>(), out);
        }
        HiveType::Binary => strings(array.as_binary::<i32>(), out),
        _ => printed(&pad_chars(array, hive_type)?, out)?,
    }
    Ok(())
}

fn numbers<T: ArrowPrimitiveType, const WIDTH: usize>(
    array: &dyn Array,
    out: &mut Vec<u8>,
    mut encode: impl FnMut(T::Native) -> [u8; WIDTH],
) {
    let start = out.len();
    out.resize(start + array.len() * WIDTH, 0);
    let (slots, values) = (out[start..].as_chunks_mut().0, array.as_primitive::<T>().values());
    match array.nulls() {
        Some(nulls) => nulls.valid_indices().for_each(|row| slots[row] = encode(values[row])),
        None => slots.iter_mut().zip(values).for_each(|(slot, value)| *slot = encode(*value)),
    }
}

/// Hive widens a float through its text, so that 0.1 arrives as 0.1 and not as 0.10000000149.
fn widen(value: f32, text: &mut Vec<u8>) -> f64 {
    text.clear();
    print::floating(value, text);
    str::from_utf8(text).ok().and_then(|text| text.parse().ok()).unwrap_or(value.into())
}

fn strings<T: ByteArrayType<Offset = i32>>(array: &GenericByteArray<T>, out: &mut Vec<u8>) {
    let offsets = array.value_offsets();
    out.reserve((offsets[array.len()] - offsets[0]).as_usize() + 4 * array.len());
    for value in array {
        let bytes: &[u8] = value.map_or(&[], AsRef::as_ref);
        out.extend_from_slice(&(bytes.len() as u32).to_be_bytes());
        out.extend_from_slice(bytes);
    }
}

fn printed(array: &dyn Array, out: &mut Vec<u8>) -> Result<()> {
    let (printer, is_nested) = (Printer::new(array)?, array.data_type().is_nested());
    for row in 0..array.len() {
        out.extend_from_slice(&[0; 4]);
        if printer.is_null(row) {
            continue;
        }
        let start = out.len();
        printer.write(row, out);
        // Bytes inside a nested value are printed raw, and a Thrift string must be UTF-8.
        if is_nested && str::from_utf8(&out[start..]).is_err() {
            let raw = out.split_off(start);
            out.extend_from_slice(String::from_utf8_lossy(&raw).as_bytes());
        }
        let length = (out.len() - start) as u32;
        out[start - 4..start].copy_from_slice(&length.to_be_bytes());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{BooleanArray, Decimal128Array, Int64Array, StringArray};
    use arrow::compute::nullif;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;
    use skep_thrift::{Reader, structs};

    use super::*;

    structs! {
        struct Fetched { 3 rows: RowSet }
        struct RowSet { 3 columns: Vec<Column> }
        struct Column { 5 numbers: Numbers, 7 texts: Texts }
        struct Numbers { 1 values: Vec<i64>, 2 nulls: Box<[u8]> }
        struct Texts { 1 values: Vec<String>, 2 nulls: Box<[u8]> }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn slices_read_back_as_one_page_with_nothing_under_a_null(rows in vec(any::<(i64, bool)>(), 1..70), cut: Index) {
            let (numbers, mask) = (rows.iter().map(|row| row.0), rows.iter().map(|row| Some(row.1)).collect::<BooleanArray>());
            let arrays: [ArrayRef; 3] = [
                Arc::new(Int64Array::from_iter_values(numbers.clone())),
                Arc::new(StringArray::from_iter_values(numbers.clone().map(|number| number.to_string()))),
                Arc::new(Decimal128Array::from_iter_values(numbers.map(i128::from)).with_precision_and_scale(20, 0)?),
            ];
            let batch = RecordBatch::try_from_iter(arrays.map(|array| ("", nullif(&array, &mask).unwrap())))?;
            let (cut, types) = (cut.index(rows.len()), vec![HiveType::BigInt, HiveType::String, HiveType::Decimal(20, 0)]);
            let mut writer = Writer::new(Vec::new(), true);
            Page { types, batches: vec![batch.slice(0, cut), batch.slice(cut, rows.len() - cut)], has_more: true }.write_to(&mut writer)?;

            let columns = Fetched::read(&mut Reader::new(&mut &*writer.transport)?)?.rows.columns;
            let bitmap = &columns[0].numbers.nulls;
            prop_assert_eq!(&columns[1], &columns[2]);
            prop_assert_eq!(bitmap, &columns[1].texts.nulls);
            for row in 0..rows.len().max(bitmap.len() * 8) {
                let is_null = bitmap.get(row / 8).is_some_and(|byte| byte >> (row % 8) & 1 == 1);
                prop_assert_eq!(is_null, rows.get(row).is_some_and(|row| row.1));
            }
            let expected = rows.iter().map(|&(number, is_null)| if is_null { Default::default() } else { (number, number.to_string()) });
            prop_assert!(expected.eq(columns[0].numbers.values.iter().copied().zip(columns[1].texts.values.clone())));
        }
    }
}
