//! Parquet columns whose pages are our own work.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, AsArray, Date32Array, Decimal128Array, Int64Array, StringArray, TimestampMicrosecondArray,
};
use arrow::datatypes::Int64Type;
use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::basic::Encoding;
use parquet::file::reader::{FileReader, SerializedFileReader};
use skep_formats::StoredAs;
use skep_types::HiveType;

use crate::files::{batch, columns, format, read, rows, whole, write};

#[test]
fn many_pages_with_nulls_read_back_and_have_true_bounds() {
    let mut random = fastrand::Rng::with_seed(1);
    for null_share in [0.0, 0.001, 0.5] {
        let mut numbers = |spread: i64| -> Vec<_> {
            let value =
                |row: i64| (row < 1000 || random.f64() >= null_share).then(|| row - 20_000 + random.i64(0..spread));
            (0..40_000).map(value).collect()
        };
        let decimals: Decimal128Array = numbers(1 << 20).into_iter().map(|it| it.map(i128::from)).collect();
        let (bigints, texts) = (numbers(1), numbers(1 << 40).into_iter().map(|it| Some(format!("订单-{:x}", it?))));
        let arrays: Vec<ArrayRef> = vec![
            Arc::new(Int64Array::from(bigints.clone())),
            Arc::new(numbers(9).into_iter().map(|it| Some(it? as i32)).collect::<Date32Array>()),
            Arc::new(TimestampMicrosecondArray::from(numbers(1 << 33))),
            Arc::new(decimals.with_precision_and_scale(12, 2).unwrap()),
            Arc::new(texts.collect::<StringArray>()),
        ];
        let columns = columns(&[
            HiveType::BigInt,
            HiveType::Date,
            HiveType::Timestamp,
            HiveType::Decimal(12, 2),
            HiveType::String,
        ]);
        let (all, parquet) = (batch(&columns, arrays), format(StoredAs::Parquet, &[]));
        let bytes = write(&parquet, &columns, &[all.slice(0, 3), all.slice(3, 39_997)]).unwrap();
        assert!(rows(&read(&parquet, whole("a", &bytes), &columns).unwrap()) == rows(&all));

        let file = SerializedFileReader::new(Bytes::from(bytes)).unwrap();
        let group = file.metadata().row_group(1);
        assert!([0, 2, 3, 4].iter().all(|&column| group.column(column).dictionary_page_offset().is_none()));
        let (bounds, greatest) = (group.column(0).statistics().unwrap(), bigints.iter().flatten().max().unwrap());
        assert_eq!(bounds.min_bytes_opt(), Some(&(-19_997_i64).to_le_bytes()[..]));
        assert_eq!(bounds.max_bytes_opt(), Some(&greatest.to_le_bytes()[..]));
        assert_eq!(bounds.null_count_opt(), Some(bigints.iter().filter(|it| it.is_none()).count() as u64));
    }
}

#[test]
fn the_library_reads_keys_of_every_width_and_what_follows_a_full_dictionary() {
    let mut random = fastrand::Rng::with_seed(2);
    for most in [1, 2, 3, 255, 256, 257, 5000, 1 << 40] {
        // Few values at first, then pages of nothing but NULL, then ever more values.
        let mut value = |row: i64| match row {
            ..2000 => Some(random.i64(0..most.min(5))),
            2000..420_000 => None,
            _ => (row % 11 > 0).then(|| random.i64(0..most.min(row - 419_999) * (1 + most / (1 << 30)))),
        };
        let numbers: Int64Array = (0..520_003).map(&mut value).collect();
        let texts: StringArray =
            numbers.iter().map(|it| Some("桂".repeat(it? as usize % 3) + &it?.to_string())).collect();
        let columns = columns(&[HiveType::BigInt, HiveType::String]);
        let all = batch(&columns, vec![Arc::new(numbers.clone()), Arc::new(texts.clone())]);
        let parquet = format(StoredAs::Parquet, &[]);
        let bytes = Bytes::from(write(&parquet, &columns, std::slice::from_ref(&all)).unwrap());

        let found = ParquetRecordBatchReader::try_new(bytes.clone(), 1 << 20).unwrap().next().unwrap().unwrap();
        assert!(*found.column(0).as_primitive::<Int64Type>() == numbers && *found.column(1).as_string() == texts);
        assert!(read(&parquet, whole("a", &bytes), &columns).unwrap().columns() == all.columns());
        let file = SerializedFileReader::new(bytes).unwrap();
        let pages = file.get_row_group(0).unwrap().get_column_page_reader(0).unwrap();
        let last = pages.last().unwrap().unwrap().encoding();
        assert_eq!(last, if most > 5000 { Encoding::PLAIN } else { Encoding::RLE_DICTIONARY });
    }
}
