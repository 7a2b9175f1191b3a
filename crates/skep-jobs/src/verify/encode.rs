//! The rows of a batch as records.

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, RecordBatch};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int64Type};
use skep_error::{Context, Error, Result};
use skep_types::{Column, Fitted, HiveType, fit_each};

use super::cell::Cell;

pub(super) struct Encoder(Vec<Converted>);

/// One column, in the type in which it is compared.
struct Converted {
    values: Values,
    /// Values that did not convert are among these.
    nulls: Option<NullBuffer>,
    /// The text of every value, if some did not convert.
    originals: Option<BinaryArray>,
}

enum Values {
    Integer(ScalarBuffer<i64>),
    Decimal(ScalarBuffer<i128>),
    Float(ScalarBuffer<f64>),
    Bytes(BinaryArray),
}

impl Encoder {
    pub(super) fn new(batch: &RecordBatch, columns: &[Column]) -> Result<Self> {
        let convert = |(array, column): (_, &Column)| {
            Converted::new(array, &column.hive_type).context(|| format!("cannot read the column `{}`", column.name))
        };
        batch.columns().iter().zip(columns).map(convert).collect::<Result<_>>().map(Self)
    }

    pub(super) fn write(&self, row: usize, record: &mut Vec<u8>) {
        for Converted { values, nulls, originals } in &self.0 {
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                let original = originals.as_ref().filter(|texts| texts.is_valid(row));
                original.map_or(Cell::Null, |texts| Cell::Misfit(texts.value(row))).write(record);
                continue;
            }
            match values {
                Values::Integer(values) => Cell::Integer(values[row].into()).write(record),
                Values::Decimal(values) => Cell::Integer(values[row]).write(record),
                Values::Float(values) => Cell::Float(values[row]).write(record),
                Values::Bytes(values) => Cell::Bytes(values.value(row)).write(record),
            }
        }
    }
}

impl Converted {
    fn new(original: &ArrayRef, hive_type: &HiveType) -> Result<Self> {
        let Fitted { array, misfits, .. } = fit_each(original, hive_type, false)?;
        let as_type = |data_type| cast(&array, &data_type).map_err(Error::internal);
        let values = match array.data_type() {
            DataType::Utf8 | DataType::Binary => Values::Bytes(as_type(DataType::Binary)?.as_binary().clone()),
            DataType::Decimal128(..) => Values::Decimal(array.as_primitive::<Decimal128Type>().values().clone()),
            DataType::Float32 | DataType::Float64 => {
                Values::Float(as_type(DataType::Float64)?.as_primitive::<Float64Type>().values().clone())
            }
            _ => Values::Integer(as_type(DataType::Int64)?.as_primitive::<Int64Type>().values().clone()),
        };
        let texts = (!misfits.is_empty()).then(|| fit_each(original, &HiveType::Binary, false)).transpose()?;
        Ok(Self { values, nulls: array.logical_nulls(), originals: texts.map(|texts| texts.array.as_binary().clone()) })
    }
}
