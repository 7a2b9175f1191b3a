//! The ways in which values are stored.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, Int64Array, StringArray};
use fastrand::Rng;
use orc_rust::ArrowWriterBuilder;
use orc_rust::compression::CompressionType;
use orc_rust::proto::CompressionKind;
use orc_rust::proto::column_encoding::Kind as Encoding;
use orc_rust::proto::stream::Kind::{Data, DictionaryData, Length, Present, Secondary};
use orc_rust::proto::r#type::Kind;
use skep_formats::StoredAs;
use skep_types::HiveType::{BigInt, Binary, Boolean, Char, Decimal, Int, String};

use super::sketch::{Sketch, signed, unsigned, varints};
use crate::files::{batch, columns, format, read, rows, split};

/// Stretches that lead a writer to each kind of run: repeats, steps, slopes, noise, and noise with outliers.
/// Values stay narrow, since `orc-rust` can panic as it writes a patch above 24 bits.
fn stretches(rng: &mut Rng) -> Vec<Option<i64>> {
    let mut values = Vec::new();
    for _ in 0..30 {
        let (shape, bits, mut last) = (rng.u8(..5), rng.u32(1..22), rng.i64(-999..999));
        for _ in 0..rng.usize(1..700) {
            last = match shape {
                0 => last,
                1 => last - i64::from(bits),
                2 => last + rng.i64(0..2 << (bits / 2)),
                3 => rng.i64(-1 << bits..1 << bits),
                _ => rng.i64(-9..99) + if rng.u8(..50) == 0 { 1 << bits } else { 0 },
            };
            values.push((rng.u8(..40) > 0).then_some(last));
        }
    }
    values
}

#[test]
fn the_files_of_another_writer_are_read_in_parts_with_every_codec() {
    let (numbers, columns) = (stretches(&mut Rng::with_seed(1)), columns(&[BigInt, Int, String]));
    let arrays: Vec<ArrayRef> = vec![
        Arc::new(Int64Array::from(numbers.clone())),
        Arc::new(numbers.iter().map(|number| number.map(|it| (it % 1_000_000) as i32)).collect::<Int32Array>()),
        Arc::new(numbers.iter().map(|number| number.map(|it| format!("华{it}"))).collect::<StringArray>()),
    ];
    let (batch, orc) = (batch(&columns, arrays), format(StoredAs::Orc, &[]));
    for codec in [CompressionType::Zlib, CompressionType::Snappy, CompressionType::Lz4, CompressionType::Zstd] {
        let mut bytes = Vec::new();
        let builder = ArrowWriterBuilder::new(&mut bytes, batch.schema()).with_stripe_byte_size(10_000);
        let mut writer = builder.with_compression(codec).with_compression_block_size(1000).try_build().unwrap();
        writer.write(&batch).unwrap();
        writer.close().unwrap();
        let (middle, end) = (bytes.len() as u64 / 2, bytes.len() as u64);
        let parts =
            [0..middle, middle..end].map(|range| rows(&read(&orc, split("f", &bytes, range), &columns).unwrap()));
        assert!(!parts[0].is_empty() && !parts[1].is_empty());
        assert!(parts.concat() == rows(&batch), "{codec}");
    }
}

#[test]
fn integers_of_the_first_version_are_read_from_lzo_chunks() {
    // Four values that fall by two from 5, then literals.
    let data = [&[1, 0xFE, 10], &signed(&[i64::MIN, i64::MAX, 1 << 54])[..]].concat();
    let file = Sketch::new(7).column("n", Kind::Long, &[(Data, &data)]);
    let file = file.with(|file| file.postscript.set_compression(CompressionKind::Lzo));
    let expected = [5, 3, 1, -1, i64::MIN, i64::MAX, 1 << 54].map(|number| number.to_string());
    assert_eq!(file.read(&[("n", BigInt)]).unwrap(), expected);
}

#[test]
fn a_patch_adds_high_bits_above_a_negative_base() {
    // Four values of 4 bits above -3, and one patch of 6 bits with a gap of 2 bits.
    let data = [0b1000_0110, 3, 0b000_00101, 0b001_00001, 0x83, 0x01, 0x2F, 0b10_000011];
    let file = Sketch::new(4).column("n", Kind::Int, &[(Data, &data)]).encoded(Encoding::DirectV2, None);
    assert_eq!(file.read(&[("n", Int)]).unwrap(), ["-3", "-2", "47", "12"]);
}

#[test]
fn bits_carry_over_from_one_batch_to_the_next() {
    let streams = [(Present, &[0xFE, 0b1111_0111, 0b1100_0000][..]), (Data, &[0xFE, 0b1000_0011, 0b1000_0000])];
    let values = Sketch::new(10).column("b", Kind::Boolean, &streams).read(&[("b", Boolean)]).unwrap();
    assert_eq!(values.join(" "), "true false false false NULL false false true true true");
}

#[test]
fn a_char_in_a_dictionary_loses_its_padding() {
    let streams = [(Data, &unsigned(&[1, 0, 1])[..]), (Length, &unsigned(&[3, 3])), (DictionaryData, b"a  bc ")];
    let file = Sketch::new(3).column("s", Kind::Char, &streams).encoded(Encoding::Dictionary, Some(2));
    for hive_type in [Char(3), String] {
        assert_eq!(file.read(&[("s", hive_type)]).unwrap(), ["bc", "a", "bc"]);
    }
}

#[test]
fn bytes_that_are_not_utf_8_are_read_only_as_binary() {
    let file = Sketch::new(1).column("s", Kind::String, &[(Length, &unsigned(&[2])), (Data, b"\xBB\xAA")]);
    assert_eq!(file.read(&[("s", String)]).unwrap_err().to_string(), "column s: a value is not valid UTF-8");
    assert_eq!(file.read(&[("s", Binary)]).unwrap().len(), 1);
}

#[test]
fn decimals_without_a_precision_are_rounded_to_the_table_s_type() {
    let (digits, scales) = (varints(&[12_345, -12_345, 7, 1, 10_i128.pow(37), 5]), signed(&[3, 3, -2, -90, 36, 90]));
    let file = Sketch::new(6).column("m", Kind::Decimal, &[(Data, &digits), (Secondary, &scales)]);
    assert_eq!(file.read(&[("m", Decimal(5, 2))]).unwrap(), ["12.35", "-12.35", "700.00", "NULL", "10.00", "0.00"]);
    assert_eq!(file.read(&[("m", Decimal(3, 1))]).unwrap(), ["12.3", "-12.3", "NULL", "NULL", "10.0", "0.0"]);
}
