//! The statistics of a chunk of whole numbers, dates or short decimals.

use arrow::array::{Array, AsArray};
use arrow::compute::{max, min};
use arrow::datatypes::{DataType, Date32Type, Decimal128Type, Int32Type, Int64Type};
use parquet::data_type::FixedLenByteArray;
use parquet::file::statistics::Statistics;

use super::stand_in::SHORT_DECIMAL;

#[derive(Default)]
pub(super) struct Extremes {
    least: Option<i64>,
    greatest: Option<i64>,
    nulls: u64,
}

impl Extremes {
    pub(super) fn add(&mut self, array: &dyn Array) {
        macro_rules! of {
            ($type:ty) => {
                [min, max]
                    .map(|extreme| extreme(array.as_primitive::<$type>()).and_then(|it| i128::from(it).try_into().ok()))
            };
        }
        let [least, greatest] = match array.data_type() {
            DataType::Int32 => of!(Int32Type),
            DataType::Date32 => of!(Date32Type),
            DataType::Int64 => of!(Int64Type),
            DataType::Decimal128(..=SHORT_DECIMAL, _) => of!(Decimal128Type),
            _ => return,
        };
        self.least = self.least.into_iter().chain(least).min();
        self.greatest = self.greatest.max(greatest);
        self.nulls += array.null_count() as u64;
    }

    /// `None` for any other type.
    pub(super) fn statistics(&self, data_type: &DataType) -> Option<Statistics> {
        let (ends, nulls) = ([self.least, self.greatest], Some(self.nulls));
        Some(match data_type {
            DataType::Int32 | DataType::Date32 => {
                let [least, greatest] = ends.map(|end| end?.try_into().ok());
                Statistics::int32(least, greatest, None, nulls, false)
            }
            DataType::Int64 => Statistics::int64(self.least, self.greatest, None, nulls, false),
            DataType::Decimal128(..=SHORT_DECIMAL, _) => {
                let [least, greatest] = ends.map(|end| Some(FixedLenByteArray::from(end?.to_be_bytes().to_vec())));
                Statistics::fixed_len_byte_array(least, greatest, None, nulls, false)
            }
            _ => return None,
        })
    }
}
