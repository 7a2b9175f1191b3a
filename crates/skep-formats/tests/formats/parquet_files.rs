//! The Parquet that we write, and that of other writers.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, Date32Array, Decimal128Array, Float64Array, Int32Array, Int64Array, RecordBatch,
    StringArray, StructArray, TimestampMicrosecondArray, TimestampMillisecondArray, UInt64Array,
};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Type as Physical};
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader};
use parquet::file::properties::WriterProperties;
use skep_formats::{FileFormat, Flaw, RowGroups, StoredAs};
use skep_types::{Column, HiveType, Printer, parse};

use crate::files::{batch, columns, format, read, read_as, rows, select, whole, write};

fn parquet() -> FileFormat {
    format(StoredAs::Parquet, &[])
}

/// A file as the library writes it when left alone.
fn foreign(arrays: Vec<(&str, ArrayRef)>, marks: &[(&str, &str)]) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(arrays).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    for (key, value) in marks {
        writer.append_key_value_metadata(KeyValue::new(key.to_string(), value.to_string()));
    }
    writer.into_inner().unwrap()
}

fn read_rows(bytes: &[u8], columns: &[Column]) -> Vec<String> {
    rows(&read(&parquet(), whole("a", bytes), columns).unwrap())
}

#[test]
fn files_have_the_types_that_hive_3_reads() {
    let columns = columns(&[HiveType::Timestamp, HiveType::Decimal(5, 2)]);
    let prices = Decimal128Array::from(vec![-250]).with_precision_and_scale(5, 2).unwrap();
    let batch = batch(&columns, vec![Arc::new(TimestampMicrosecondArray::from(vec![-1])), Arc::new(prices)]);
    let bytes = Bytes::from(write(&parquet(), &columns, &[batch]).unwrap());

    let footer = ParquetMetaDataReader::new().parse_and_finish(&bytes).unwrap();
    let chunks = footer.row_group(0).columns().iter().map(|chunk| (chunk.column_type(), chunk.compression()));
    let expected = [Physical::INT96, Physical::FIXED_LEN_BYTE_ARRAY].map(|physical| (physical, Compression::SNAPPY));
    assert_eq!(chunks.collect::<Vec<_>>(), expected);
    let zone = KeyValue::new("writer.time.zone".to_owned(), "UTC".to_owned());
    assert!(footer.file_metadata().key_value_metadata().unwrap().contains(&zone));
    assert_eq!(read_rows(&bytes, &columns), ["1969-12-31 23:59:59.999999|-2.50"]);
}

#[test]
fn only_columns_of_few_values_get_a_dictionary() {
    let columns = columns(&[HiveType::String, HiveType::String]);
    let strings = |kinds| Arc::new(StringArray::from_iter_values((0..500).map(|row: i32| format!("v{}", row % kinds))));
    let bytes = Bytes::from(write(&parquet(), &columns, &[batch(&columns, vec![strings(5), strings(500)])]).unwrap());
    let footer = ParquetMetaDataReader::new().parse_and_finish(&bytes).unwrap();
    let has_dictionary = footer.row_group(0).columns().iter().map(|chunk| chunk.dictionary_page_offset().is_some());
    assert_eq!(has_dictionary.collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_year_past_9999_is_refused() {
    let columns = columns(&[HiveType::Date]);
    let batch = batch(&columns, vec![Arc::new(Date32Array::from(vec![0, 3_000_000]))]);
    let refused = parquet().unwritable(&columns, &batch);
    assert_eq!(refused.iter().map(|value| (value.row, value.reason)).collect::<Vec<_>>(), [(1, Flaw::YearOutOfRange)]);
    assert!(write(&parquet(), &columns, &[batch]).is_err());
}

#[test]
fn columns_and_members_are_found_by_name_in_any_case() {
    let member: ArrayRef = Arc::new(Int32Array::from(vec![7]));
    let point = StructArray::try_from(vec![("Y", Arc::clone(&member))]).unwrap();
    let bytes = foreign(vec![("Point", Arc::new(point)), ("spare", Arc::clone(&member)), ("ID", member)], &[]);
    let point = HiveType::Struct(vec![("x".into(), HiveType::Int), ("y".into(), HiveType::BigInt)]);
    let columns = [Column::new("id", HiveType::Int), Column::new("added", HiveType::Date), Column::new("point", point)];
    assert_eq!(read_rows(&bytes, &columns), [r#"7|NULL|{"x":null,"y":7}"#]);
    assert_eq!(read_rows(&bytes, &columns[1..2]), ["NULL"]);
}

#[test]
fn stored_types_become_those_of_the_table() {
    let cases: [(ArrayRef, HiveType, &str); 8] = [
        (Arc::new(Int32Array::from(vec![7])), HiveType::Decimal(5, 2), "7.00"),
        (Arc::new(Int32Array::from(vec![7])), HiveType::String, "7"),
        (Arc::new(Int64Array::from(vec![1 << 40])), HiveType::Int, "NULL"),
        (Arc::new(UInt64Array::from(vec![u64::MAX])), HiveType::Decimal(20, 0), "18446744073709551615"),
        (Arc::new(Float64Array::from(vec![2.9])), HiveType::Int, "2"),
        (Arc::new(StringArray::from(vec!["2024-03-01"])), HiveType::Date, "2024-03-01"),
        (Arc::new(BinaryArray::from_vec(vec!["华北".as_bytes()])), HiveType::Varchar(1), "华"),
        (
            Arc::new(TimestampMillisecondArray::from(vec![1500]).with_timezone("+00:00")),
            HiveType::Timestamp,
            "1970-01-01 00:00:01.5",
        ),
    ];
    for (array, hive_type, expected) in cases {
        assert_eq!(read_rows(&foreign(vec![("c0", array)], &[]), &columns(&[hive_type])), [expected]);
    }
}

#[test]
fn types_with_nothing_in_common_are_refused() {
    let bytes = foreign(vec![("c0", Arc::new(Int64Array::from(vec![1])))], &[]);
    let error = read(&parquet(), whole("a", &bytes), &columns(&[HiveType::Timestamp])).unwrap_err();
    assert_eq!(error.to_string(), "column c0: the file holds Int64, which cannot be read as timestamp");
}

#[test]
fn int96_times_are_shifted_back_to_the_writers_zone() {
    let columns = columns(&[HiveType::Timestamp]);
    let time: ArrayRef = Arc::new(TimestampMicrosecondArray::from(vec![0]));
    let int64 = foreign(vec![("c0", Arc::clone(&time))], &[("writer.time.zone", "PRC")]);
    assert_eq!(read_rows(&int64, &columns), ["1970-01-01 00:00:00"]);

    let mut int96 = write(&parquet(), &columns, &[batch(&columns, vec![time])]).unwrap();
    let zone = memchr::memmem::rfind(&int96, b"UTC").unwrap();
    int96[zone..zone + 3].copy_from_slice(b"PRC");
    assert_eq!(read_rows(&int96, &columns), ["1970-01-01 08:00:00"]);
}

#[test]
fn only_instants_are_read_in_the_tables_zone() {
    let in_shanghai = format(StoredAs::Parquet, &[("skep.time.zone", "Asia/Shanghai")]);
    let year_1800 = parse::timestamp(b"1800-01-01 00:00:00").unwrap().value;
    let wall_clock = TimestampMicrosecondArray::from(vec![0, year_1800]);
    let times = |marks: &[(&str, &str)]| {
        let instants = Arc::new(wall_clock.clone().with_timezone("UTC"));
        let bytes = foreign(vec![("c0", instants), ("c1", Arc::new(wall_clock.clone()))], marks);
        rows(&read(&in_shanghai, whole("a", &bytes), &columns(&[HiveType::Timestamp, HiveType::Timestamp])).unwrap())
    };
    assert_eq!(times(&[]), ["1970-01-01 08:00:00|1970-01-01 00:00:00", "1800-01-01 08:05:43|1800-01-01 00:00:00"]);
    assert_eq!(times(&[("org.apache.spark.version", "2.4.8")])[1], "1800-01-01 08:00:00|1800-01-01 00:00:00");
}

#[test]
fn julian_dates_keep_their_spelling() {
    let days = ["1582-10-15", "1582-10-14", "0000-12-30"].map(|text| parse::date(text.as_bytes()).unwrap().value);
    let bytes =
        foreign(vec![("c0", Arc::new(Date32Array::from(days.to_vec())))], &[("writer.date.proleptic", "false")]);
    assert_eq!(read_rows(&bytes, &columns(&[HiveType::Date])), ["1582-10-15", "1582-10-04", "0001-01-01"]);
}

#[test]
fn row_groups_are_skipped_by_their_bounds() {
    let columns = columns(&[HiveType::Int]);
    let group = |values: Vec<i32>| batch(&columns, vec![Arc::new(Int32Array::from(values))]);
    let bytes = write(&parquet(), &columns, &[group(vec![2, 1]), group(vec![8, 9])]).unwrap();
    let prune = |groups: &dyn RowGroups| {
        assert!(groups.bounds(&Column::new("c0", HiveType::String)).is_none(), "numbers and strings sort differently");
        let greatest = groups.bounds(&columns[0])?.greatest;
        Some((0..2).map(|group| Printer::new(&greatest).unwrap().describe(group) == "9").collect())
    };
    let batches = parquet().read(whole("a", &bytes), &columns, &select(&columns), &prune).unwrap();
    assert_eq!(batches.flat_map(|batch| rows(&batch.unwrap())).collect::<Vec<_>>(), ["8", "9"]);
}

#[test]
fn a_file_that_is_cut_short_is_an_error() {
    let bytes = foreign(vec![("c0", Arc::new(Int32Array::from(vec![1, 2, 3])))], &[]);
    for length in 0..bytes.len() {
        let error = read(&parquet(), whole("a", &bytes[..length]), &columns(&[HiveType::Int])).unwrap_err();
        assert!(error.to_string().starts_with("it is not a whole Parquet file"), "{error}");
    }
}

#[test]
fn batches_may_cross_pages_row_groups_and_the_end_of_a_dictionary() {
    let columns = columns(&[HiveType::BigInt, HiveType::String, HiveType::Decimal(20, 2)]);
    let mut random = fastrand::Rng::with_seed(1);
    for (values, run) in [(1, 1), (2, 1), (7, 20), (100, 1), (700, 3), (1 << 40, 1)] {
        let runs = std::iter::repeat_with(|| (random.u8(..9) > 0).then(|| random.i64(0..values) - 3));
        let numbers: Vec<_> = runs.flat_map(|number| std::iter::repeat_n(number, run)).take(4000).collect();
        let texts: StringArray = numbers.iter().map(|number| number.map(|number| format!("第{number}"))).collect();
        let decimals: Decimal128Array = numbers.iter().map(|number| number.map(i128::from)).collect();
        let decimals = decimals.with_precision_and_scale(20, 2).unwrap();
        let written = batch(&columns, vec![Arc::new(Int64Array::from(numbers)), Arc::new(texts), Arc::new(decimals)]);
        let properties = WriterProperties::builder()
            .set_write_batch_size(150)
            .set_data_page_row_count_limit(300)
            .set_dictionary_page_size_limit(4000)
            .set_max_row_group_row_count(Some(1500));
        let mut writer = ArrowWriter::try_new(Vec::new(), written.schema(), Some(properties.build())).unwrap();
        writer.write(&written).unwrap();
        let bytes = writer.into_inner().unwrap();
        for batch_rows in [7, 512, 8192] {
            let mut selection = select(&columns);
            selection.batch_rows = batch_rows;
            let found = read_as(&parquet(), whole("a", &bytes), &columns, &selection).unwrap();
            assert!(found == written, "{values} values in batches of {batch_rows}");
        }
    }
}
