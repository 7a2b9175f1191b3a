//! What is written reads back the same, or is refused; and the parts of a file give each row once.

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use skep_formats::{Codec, FileFormat, Serde, StoredAs};
use skep_types::{Column, HiveType};

use crate::files::{columns, format, read, rows, seeded, split, write};
use crate::values::{table, text_keyed};

fn text_format() -> impl Strategy<Value = FileFormat> {
    let formats: Vec<(_, &[_])> = vec![
        (StoredAs::Text, &[]),
        (StoredAs::Text, &[("field.delim", ","), ("serialization.null.format", "n")]),
        (StoredAs::Text, &[("field.delim", ","), ("escape.delim", "\\")]),
        (StoredAs::Text, &[("field.delim", "-"), ("collection.delim", "."), ("escape.delim", "\\")]),
        (StoredAs::Text, &[("skip.header.line.count", "2"), ("skip.footer.line.count", "1")]),
        (StoredAs::Text, &[("serialization.encoding", "GBK"), ("timestamp.formats", "yyyy-dd-MM HH:mm:ss")]),
        (StoredAs::Lines(Serde::MultiDelimit), &[("field.delim", "1,1"), ("escape.delim", "\\")]),
        (StoredAs::Lines(Serde::Json), &[("skip.header.line.count", "1")]),
        (StoredAs::Lines(Serde::OpenxJson), &[("mapping.c0", "K"), ("serialization.encoding", "GB18030")]),
    ];
    (select(formats), select(&Codec::ALL[..]))
        .prop_map(|((stored_as, properties), codec)| format(stored_as, properties).with_codec(codec))
}

fn read_in_parts(format: &FileFormat, bytes: &[u8], columns: &[Column], cuts: &[Index]) -> Vec<String> {
    let mut ends: Vec<_> = cuts.iter().map(|cut| cut.index(bytes.len() + 1)).chain([0, bytes.len()]).collect();
    ends.sort_unstable();
    let name = format!("part{}", format.suffix());
    let part = |ends: &[usize]| read(format, split(&name, bytes, ends[0] as u64..ends[1] as u64), columns).unwrap();
    ends.windows(2).flat_map(|ends| rows(&part(ends))).collect()
}

fn cuts() -> impl Strategy<Value = Vec<Index>> {
    prop::collection::vec(any::<Index>(), 0..6)
}

fn halves(batch: &RecordBatch) -> [RecordBatch; 2] {
    let half = batch.num_rows() / 2;
    [batch.slice(0, half), batch.slice(half, batch.num_rows() - half)]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn parquet_holds_every_value(
        (columns, batch) in table(),
        codec in select(vec![Codec::None, Codec::Snappy, Codec::Gzip, Codec::Zstd, Codec::Lzo]),
        cuts in cuts(),
    ) {
        let format = format(StoredAs::Parquet, &[]).with_codec(codec);
        let bytes = write(&format, &columns, &halves(&batch)).unwrap();
        prop_assert_eq!(read_in_parts(&format, &bytes, &columns, &cuts), rows(&batch));
    }

    #[test]
    fn avro_holds_every_value(
        (columns, batch) in table().prop_map(text_keyed),
        codec in select(vec![Codec::None, Codec::Deflate, Codec::Snappy, Codec::Zstd, Codec::Bzip2]),
        cuts in cuts(),
    ) {
        let format = format(StoredAs::Avro, &[]).with_codec(codec);
        let bytes = write(&format, &columns, &halves(&batch)).unwrap();
        prop_assert_eq!(read_in_parts(&format, &bytes, &columns, &cuts), rows(&batch));
    }

    #[test]
    fn text_holds_every_value_that_it_does_not_refuse(
        (columns, batch) in table(),
        format in text_format(),
        cuts in cuts(),
    ) {
        let refused = format.unwritable(&columns, &batch);
        prop_assert_eq!(write(&format, &columns, &halves(&batch)).is_ok(), refused.is_empty());

        let is_kept = |row| Some(refused.iter().all(|value| value.row != row));
        let kept = filter_record_batch(&batch, &(0..batch.num_rows()).map(is_kept).collect::<BooleanArray>()).unwrap();
        let bytes = write(&format, &columns, &halves(&kept)).unwrap();
        prop_assert_eq!(read_in_parts(&format, &bytes, &columns, &cuts), rows(&kept));
    }

    #[test]
    fn parts_of_any_text_give_each_line_once(
        text in "([ab华,]|x{70}|\n|\r|\r\n){0,30}",
        mark in select(vec!["", "\u{FEFF}"]),
        header in 0..3_usize,
        cuts in cuts(),
    ) {
        let format = format(StoredAs::Text, &[("field.delim", ","), ("skip.header.line.count", &header.to_string())]);
        let lines = text.replace("\r\n", "\n").replace('\r', "\n");
        let fields = |line: &str| line.split(',').chain(["NULL"; 2]).take(3).collect::<Vec<_>>().join("|");
        let expected: Vec<_> = lines.split_terminator('\n').skip(header).map(fields).collect();
        let columns = columns(&vec![HiveType::String; 3]);
        prop_assert_eq!(read_in_parts(&format, format!("{mark}{text}").as_bytes(), &columns, &cuts), expected);
    }
}
