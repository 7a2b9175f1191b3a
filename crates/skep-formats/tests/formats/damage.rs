//! Parquet and Avro files that are cut short or have bytes changed.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use fastrand::Rng;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{WriterProperties, WriterVersion};
use proptest::prelude::*;
use proptest::sample::select;
use skep_formats::{Codec, FileFormat, StoredAs};
use skep_types::{Column, HiveType};

use crate::files::{batch, columns, format, read, rows, seeded, split, whole, write};
use crate::values::{table, text_keyed};

/// Changes a few bytes. A run of high bytes makes a length vast.
fn mutated(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    let start = rng.usize(..bytes.len());
    let end = bytes.len().min(start + rng.usize(1..10));
    match rng.u8(..5) {
        0 => bytes[start] ^= 1 << rng.u8(..8),
        1 => bytes[start] = rng.u8(..),
        2 => bytes[start..end].fill(rng.choice([0, 0xFE, 0xFF]).unwrap()),
        3 => drop(bytes.splice(start..=start, [0xFE, 0xFF, 0xFF, 0xFF, 0x07])),
        _ => drop(bytes.drain(start..end)),
    }
    bytes
}

/// Whether it is read whole, in two parts or only counted, a damaged file fails or has all its rows.
fn check_mutations(format: &FileFormat, bytes: &[u8], columns: &[Column], expected: usize, seed: u64) {
    let mut rng = Rng::with_seed(seed);
    for _ in 0..30 {
        let bytes = mutated(bytes, &mut rng);
        let (cut, end) = (rng.u64(..=bytes.len() as u64), bytes.len() as u64);
        for columns in [columns, &[]] {
            let parts = [0..cut, cut..end].map(|range| read(format, split("a", &bytes, range), columns));
            if let [Ok(first), Ok(second)] = parts {
                assert_eq!(first.num_rows() + second.num_rows(), expected);
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, ..seeded() })]

    #[test]
    fn damaged_parquet_loses_no_row_in_silence(
        (columns, batch) in table(),
        codec in select(vec![Codec::None, Codec::None, Codec::Snappy, Codec::Gzip, Codec::Zstd]),
        seed in any::<u64>(),
    ) {
        let format = format(StoredAs::Parquet, &[]).with_codec(codec);
        let bytes = write(&format, &columns, &[batch.clone(), batch.clone()]).unwrap();
        check_mutations(&format, &bytes, &columns, 2 * batch.num_rows(), seed);
    }

    #[test]
    fn damaged_delta_pages_lose_no_row_in_silence((columns, batch) in table(), seed in any::<u64>()) {
        let properties = WriterProperties::builder().set_writer_version(WriterVersion::PARQUET_2_0);
        let properties = properties.set_dictionary_enabled(false).build();
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
        writer.write(&batch).unwrap();
        let (format, bytes) = (format(StoredAs::Parquet, &[]), writer.into_inner().unwrap());
        prop_assert_eq!(rows(&read(&format, whole("a", &bytes), &columns).unwrap()), rows(&batch));
        check_mutations(&format, &bytes, &columns, batch.num_rows(), seed);
    }

    #[test]
    fn damaged_avro_loses_no_row_in_silence(
        (columns, batch) in table().prop_map(text_keyed),
        codec in select(vec![Codec::None, Codec::None, Codec::Snappy, Codec::Deflate, Codec::Zstd, Codec::Bzip2]),
        seed in any::<u64>(),
    ) {
        let format = format(StoredAs::Avro, &[]).with_codec(codec);
        let bytes = write(&format, &columns, &[batch.clone(), batch.clone()]).unwrap();
        check_mutations(&format, &bytes, &columns, 2 * batch.num_rows(), seed);
    }
}

fn sample() -> (Vec<Column>, RecordBatch) {
    let columns = columns(&[HiveType::BigInt, HiveType::String]);
    let arrays: Vec<ArrayRef> =
        vec![Arc::new(Int64Array::from(vec![1, 2])), Arc::new(StringArray::from(vec!["a", "b"]))];
    let batch = batch(&columns, arrays);
    (columns, batch)
}

#[test]
fn avro_that_is_cut_anywhere_but_between_blocks_is_an_error() {
    let ((columns, batch), format) = (sample(), format(StoredAs::Avro, &[]));
    let bytes = write(&format, &columns, &[batch.clone(), batch]).unwrap();
    let marker = &bytes[bytes.len() - 16..];
    for length in 0..bytes.len() {
        let (cut, end) = (&bytes[..length], length as u64);
        let fails = |middle| {
            [0..middle, middle..end].into_iter().any(|part| read(&format, split("a", cut, part), &[]).is_err())
        };
        assert!(
            [end / 2, end.saturating_sub(20), end].into_iter().all(|middle| fails(middle) != cut.ends_with(marker))
        );
    }
}

#[test]
fn a_changed_value_fails_the_checksum_of_its_avro_block() {
    for codec in [Codec::Snappy, Codec::Zstd] {
        let ((columns, batch), format) = (sample(), format(StoredAs::Avro, &[]).with_codec(codec));
        let mut bytes = write(&format, &columns, &[batch]).unwrap();
        let value = memchr::memmem::rfind(&bytes, b"\x02\x02a").unwrap() + 2;
        bytes[value] = b'z';
        assert!(read(&format, whole("a", &bytes), &columns).unwrap_err().to_string().contains("damaged"));
    }
}

#[test]
fn no_avro_size_can_hide_a_block() {
    let columns = columns(&[HiveType::BigInt]);
    let nulls = batch(&columns, vec![Arc::new(Int64Array::new_null(1))]);
    for codec in [Codec::None, Codec::Deflate] {
        let format = format(StoredAs::Avro, &[]).with_codec(codec);
        let bytes = write(&format, &columns, &[nulls.clone(), nulls.clone()]).unwrap();
        let marker = memchr::memmem::find(&bytes, &bytes[bytes.len() - 16..]).unwrap();
        // The sizes of the header's last text and of the first block.
        for place in [marker - "3.1.0".len() - 2, marker + 17] {
            for size in (0..0x80).step_by(2) {
                let changed = [&bytes[..place], &[size], &bytes[place + 1..]].concat();
                assert!(read(&format, whole("a", &changed), &columns).ok().is_none_or(|rows| rows.num_rows() == 2));
            }
        }
    }
}
