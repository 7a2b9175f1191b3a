//! The ORC files that skep writes, as the `orc-rust` library reads them.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, AsArray, BooleanArray, Decimal128Array, Float64Array, Int64Array, RecordBatch, StringArray,
    TimestampMicrosecondArray,
};
use arrow::compute::cast;
use bytes::Bytes;
use fastrand::Rng;
use orc_rust::proto::column_encoding::Kind as Encoding;
use orc_rust::proto::stream::Kind as StreamKind;
use orc_rust::proto::{ColumnStatistics, Footer, Metadata, PostScript, RowIndex, StripeFooter};
use orc_rust::{ArrowReaderBuilder, TimestampPrecision};
use proptest::prelude::*;
use proptest::sample::select;
use prost::Message;
use skep_formats::{FileFormat, Flaw, StoredAs, Unwritable};
use skep_types::{Column, HiveType};

use crate::files::{batch, columns, format, rows, seeded, write};
use crate::values::{array, table};

const CODECS: [&str; 6] = ["NONE", "ZLIB", "SNAPPY", "ZSTD", "LZ4", "LZO"];

fn orc(codec: &str) -> FileFormat {
    format(StoredAs::Orc, &[("orc.compress", codec)])
}

fn read(bytes: Vec<u8>) -> Vec<RecordBatch> {
    let reader = ArrowReaderBuilder::try_new(Bytes::from(bytes)).unwrap();
    reader.with_timestamp_precision(TimestampPrecision::Microsecond).build().map(Result::unwrap).collect()
}

/// The library leaves the padding on a `char`.
fn unpadded_rows(batches: &[RecordBatch]) -> Vec<String> {
    batches.iter().flat_map(rows).map(|row| row.replace(' ', "")).collect()
}

/// An uncompressed file of one column.
struct File {
    bytes: Vec<u8>,
    footer: Footer,
    metadata: Metadata,
}

impl File {
    fn new(hive_type: HiveType, stripes: &[ArrayRef]) -> Self {
        let columns = columns(&[hive_type]);
        let batches: Vec<_> = stripes.iter().map(|array| batch(&columns, vec![Arc::clone(array)])).collect();
        Self::parse(write(&orc("NONE"), &columns, &batches).unwrap())
    }

    fn parse(bytes: Vec<u8>) -> Self {
        let (&length, mut rest) = bytes.split_last().unwrap();
        let mut last = |length: u64| rest.split_off(rest.len() - length as usize..).unwrap();
        let postscript = PostScript::decode(last(length.into())).unwrap();
        let footer = Footer::decode(last(postscript.footer_length())).unwrap();
        let metadata = Metadata::decode(last(postscript.metadata_length())).unwrap();
        Self { bytes, footer, metadata }
    }

    fn stripe_footer(&self, stripe: usize) -> StripeFooter {
        let stripe = &self.footer.stripes[stripe];
        let start = stripe.offset() + stripe.index_length() + stripe.data_length();
        StripeFooter::decode(&self.bytes[start as usize..][..stripe.footer_length() as usize]).unwrap()
    }

    fn stream(&self, stripe: usize, kind: StreamKind) -> Option<&[u8]> {
        let mut rest = &self.bytes[self.footer.stripes[stripe].offset() as usize..];
        self.stripe_footer(stripe).streams.iter().find_map(|stream| {
            let bytes = rest.split_off(..stream.length() as usize)?;
            (stream.column() == 1 && stream.kind() == kind).then_some(bytes)
        })
    }

    fn index(&self) -> RowIndex {
        RowIndex::decode(self.stream(0, StreamKind::RowIndex).unwrap()).unwrap()
    }
}

fn statistics(hive_type: HiveType, stripes: &[ArrayRef]) -> ColumnStatistics {
    File::new(hive_type, stripes).footer.statistics.remove(1)
}

fn integers(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

fn strings<S: AsRef<str>>(values: impl IntoIterator<Item = S>) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(values))
}

/// Repeats, even steps, uneven steps, noise and rare leaps, of every width and up to both ends of the range.
fn runs(bits: u32, rng: &mut Rng) -> Vec<i64> {
    let (least, most) = (i64::MIN >> (64 - bits), i64::MAX >> (64 - bits));
    let mut values = Vec::new();
    for _ in 0..rng.usize(1..6) {
        let start = [least, most, 0, rng.i64(least..=most) >> rng.u32(..bits)][rng.usize(..4)];
        let (mut value, step, shape) = (start, rng.i64(least..=most) >> rng.u32(..bits), rng.usize(..6));
        for _ in 0..[rng.usize(1..14), rng.usize(125..135), rng.usize(500..1100)][rng.usize(..3)] {
            values.push(value);
            let uneven = rng.i64(step.min(0)..=step.max(0));
            let leap = if rng.u32(..[30, 300][shape % 2]) == 0 { uneven.saturating_abs() } else { rng.i64(0..6) };
            let moves = [(value, 0), (value, step), (value, uneven), (0, uneven), (start, leap), (start, leap)];
            value = moves[shape].0.saturating_add(moves[shape].1).clamp(least, most);
        }
    }
    values
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_value_reads_back((columns, batch) in table(), codec in select(&CODECS[..]), cut in 0..20_usize) {
        let cut = cut.min(batch.num_rows());
        let stripes = [batch.slice(0, cut), batch.slice(cut, batch.num_rows() - cut)];
        let bytes = write(&orc(codec), &columns, &stripes).unwrap();
        prop_assert_eq!(unpadded_rows(&read(bytes)), unpadded_rows(&stripes));
    }

    #[test]
    fn every_shape_of_run_reads_back(seed: u64) {
        use HiveType::{BigInt, Int, SmallInt, TinyInt};
        for (hive_type, bits) in [(TinyInt, 8), (SmallInt, 16), (Int, 32), (BigInt, 64)] {
            let values = cast(&integers(runs(bits, &mut Rng::with_seed(seed))), &hive_type.to_arrow()).unwrap();
            let back = read(File::new(hive_type, std::slice::from_ref(&values)).bytes);
            prop_assert_eq!(back[0].column(0), &values);
        }
    }
}

#[test]
fn uneven_batches_read_back_across_row_groups_and_blocks() {
    use HiveType::*;
    let list = Array(Struct(vec![("a".into(), String), ("b".into(), Boolean)]).into());
    let (columns, mut rng) = (columns(&[Boolean, BigInt, Decimal(38, 10), String, Timestamp, list]), Rng::with_seed(1));
    let all = batch(&columns, columns.iter().map(|column| array(&column.hive_type, 25_000, &mut rng)).collect());
    let expected = unpadded_rows(std::slice::from_ref(&all));
    for codec in CODECS {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = orc(codec).writer(&columns, Box::new(file.reopen().unwrap())).unwrap();
        for ends in [0, 1, 4, 9_999, 20_003, 25_000].windows(2) {
            writer.write(&all.slice(ends[0], ends[1] - ends[0])).unwrap();
        }
        writer.finish().unwrap();
        assert!(unpadded_rows(&read(std::fs::read(file).unwrap())) == expected, "{codec}");
    }
}

#[test]
fn rare_large_values_do_not_widen_the_others() {
    let skewed = integers((0..10_000).map(|row| if row % 100 == 0 { 1 << 29 } else { row % 16 }));
    let bytes = File::new(HiveType::BigInt, &[skewed]).stream(0, StreamKind::Data).unwrap().len();
    assert!(bytes < 6_000, "{bytes}");
}

#[test]
fn times_around_1970_read_back_or_are_refused() {
    let columns = columns(&[HiveType::Timestamp]);
    let times = |micros: &[i64]| batch(&columns, vec![Arc::new(TimestampMicrosecondArray::from(micros.to_vec()))]);
    let kept = [times(&[-2_000_000, -1_999_001, -1_999_000, -1_000_001, -1_000_000, -999_001, 0, 1, 100_000])];
    assert_eq!(rows(&read(write(&orc("NONE"), &columns, &kept).unwrap())[0]), rows(&kept[0]));

    let lost = times(&[-999_000, 0, -1]);
    let refused = [0, 2].map(|row| Unwritable { row, column: 0, reason: Flaw::JustBefore1970 });
    assert_eq!(orc("NONE").unwritable(&columns, &lost), refused);
    assert!(write(&orc("NONE"), &columns, &[lost]).unwrap_err().to_string().contains("last second of 1969"));
}

#[test]
fn names_are_lower_case_and_a_char_is_padded() {
    let columns = [Column::new("Code", HiveType::Char(3))];
    let back = read(write(&orc("NONE"), &columns, &[batch(&columns, vec![strings(["华"])])]).unwrap());
    assert_eq!(back[0].column_by_name("code").unwrap().as_string::<i32>().value(0), "华  ");
}

#[test]
fn each_stripe_has_a_dictionary_and_a_present_stream_only_where_they_serve() {
    let repeating = (0..5000).map(|row| (row > 0).then(|| (row % 50).to_string()));
    let distinct = strings((0..5000).map(|row| row.to_string()));
    let file = File::new(HiveType::String, &[Arc::new(StringArray::from_iter(repeating)), distinct]);
    let layout =
        |stripe| (file.stripe_footer(stripe).columns[1].kind(), file.stream(stripe, StreamKind::Present).is_some());
    assert_eq!([layout(0), layout(1)], [(Encoding::DictionaryV2, true), (Encoding::DirectV2, false)]);
}

#[test]
fn row_groups_stripes_and_the_file_have_their_own_bounds() {
    let file = File::new(HiveType::BigInt, &[integers(0..15_000), integers([-5, 7])]);
    let summary = |of: &ColumnStatistics| {
        let numbers = of.int_statistics.clone().unwrap();
        (of.number_of_values(), numbers.minimum(), numbers.maximum(), numbers.sum())
    };
    let groups: Vec<_> = file.index().entry.iter().map(|group| summary(group.statistics.as_ref().unwrap())).collect();
    assert_eq!(groups, [(10_000, 0, 9_999, 49_995_000), (5_000, 10_000, 14_999, 62_497_500)]);
    assert_eq!(summary(&file.metadata.stripe_stats[1].col_stats[1]), (2, -5, 7, 2));
    assert_eq!(summary(&file.footer.statistics[1]), (15_002, -5, 14_999, 112_492_502));
}

#[test]
fn a_row_group_can_start_inside_a_byte() {
    let flags = BooleanArray::from_iter((0..10_010).map(|row| (row >= 3).then_some(row >= 10_000)));
    let file = File::new(HiveType::Boolean, &[Arc::new(flags)]);
    let [present, 0, 0, data, 0, 5] = file.index().entry[1].positions[..] else { panic!("{:?}", file.index()) };
    assert_eq!(file.stream(0, StreamKind::Present).unwrap()[present as usize..], [0xFE, 0xFF, 0b1100_0000]);
    assert_eq!(file.stream(0, StreamKind::Data).unwrap()[data as usize..], [0xFE, 0b0000_0111, 0b1111_1110]);
}

#[test]
fn sums_that_overflow_are_left_out() {
    let whole = statistics(HiveType::BigInt, &[integers([i64::MAX]), integers([1])]).int_statistics.unwrap();
    assert_eq!((whole.maximum, whole.sum), (Some(i64::MAX), None));

    let large = Decimal128Array::from(vec![10_i128.pow(38) - 1; 3]).with_precision_and_scale(38, 38).unwrap();
    let decimal = statistics(HiveType::Decimal(38, 38), &[Arc::new(large)]).decimal_statistics.unwrap();
    assert_eq!((decimal.minimum, decimal.sum), (Some(format!("0.{}", "9".repeat(38))), None));
}

#[test]
fn bounds_err_outwards() {
    let doubles = |values: Vec<f64>| {
        let found = statistics(HiveType::Double, &[Arc::new(Float64Array::from(values))]).double_statistics.unwrap();
        format!("{:?}", [found.minimum(), found.maximum(), found.sum()])
    };
    assert_eq!(doubles(vec![1.0, f64::NAN]), "[-inf, inf, NaN]");
    assert_eq!(doubles(vec![-0.0]), "[-0.0, 0.0, 0.0]");

    let long = statistics(HiveType::String, &[strings(["华".repeat(500)])]).string_statistics.unwrap();
    assert_eq!((long.minimum, long.maximum), (Some("华".repeat(341)), Some("华".repeat(340) + "协")));

    let times = Arc::new(TimestampMicrosecondArray::from(vec![-1_000_001, 1_001]));
    let times = statistics(HiveType::Timestamp, &[times]).timestamp_statistics.unwrap();
    assert_eq!((times.minimum_utc, times.maximum_utc), (Some(-1_001), Some(2)));
}

#[test]
fn a_stripe_ends_before_it_takes_much_memory() {
    let columns = columns(&[HiveType::Binary]);
    let megabyte = batch(&columns, vec![cast(&strings(["x".repeat(1 << 20)]), &HiveType::Binary.to_arrow()).unwrap()]);
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut writer = orc("NONE").writer(&columns, Box::new(file.reopen().unwrap())).unwrap();
    for megabytes in 1..=40 {
        writer.write(&megabyte).unwrap();
        let held = writer.buffered_bytes() >> 20;
        assert!(held < 32 && (megabytes > 20 || (megabytes..=megabytes + 2).contains(&held)), "{held} at {megabytes}");
    }
    writer.flush_buffered().unwrap();
    assert_eq!(writer.buffered_bytes(), 0);
    writer.finish().unwrap();
    assert_eq!(File::parse(std::fs::read(file).unwrap()).footer.stripes.len(), 2);
}
