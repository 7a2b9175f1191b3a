//! A file that is not whole fails, and never gives fewer rows.

use fastrand::Rng;
use orc_rust::proto::column_encoding::Kind as Encoding;
use orc_rust::proto::stream::Kind::{Data, Length};
use orc_rust::proto::r#type::Kind;
use proptest::prelude::*;
use skep_formats::{Codec, StoredAs};
use skep_types::HiveType::{self, Array, Int, Struct};

use super::sketch::{Sketch, read_named, signed, unsigned};
use crate::files::{columns, format, read, rows, seeded, whole, write};
use crate::values::table;

const CODECS: [Codec; 7] =
    [Codec::None, Codec::None, Codec::Deflate, Codec::Snappy, Codec::Lzo, Codec::Lz4, Codec::Zstd];

fn error(file: &Sketch, hive_type: HiveType) -> String {
    file.read(&[("c", hive_type)]).unwrap_err().to_string()
}

fn numbers(rows: u64) -> Sketch {
    Sketch::new(rows).column("c", Kind::Int, &[(Data, &signed(&[1, 2, 3]))])
}

#[test]
fn streams_must_end_with_the_rows() {
    assert_eq!(error(&numbers(4), Int), "column c: the ORC file is damaged: a stream ends before its last row");
    assert_eq!(error(&numbers(2), Int), "column c: the ORC file is damaged: a stream goes on after its last row");
}

#[test]
fn a_false_length_fails_before_it_is_allocated() {
    let lengths = unsigned(&[i32::MAX.into()]);
    let text = Sketch::new(1).column("c", Kind::String, &[(Length, &lengths)]);
    assert!(error(&text, HiveType::String).contains("ends before its last row"));
    assert!(error(&text.encoded(Encoding::Dictionary, Some(u32::MAX)), HiveType::String).contains("damaged"));
    let hollow = Sketch::new(1).column("c", Kind::List, &[(Length, &lengths)]).part_of(1, "", Kind::Struct, &[]);
    assert!(error(&hollow, Array(Struct(vec![("a".into(), Int)]).into())).contains("more items than the file holds"));
}

#[test]
fn types_must_form_a_tree() {
    assert!(error(&numbers(3).with(|file| file.footer.types[1].subtypes = vec![1]), Int).contains("tree"));
    assert!(error(&numbers(3).with(|file| file.footer.types.clear()), Int).contains("tree"));
}

#[test]
fn two_files_joined_into_one_are_not_read_as_the_first() {
    let error = read_named(&numbers(3).bytes().repeat(2), &[]).unwrap_err();
    assert!(error.to_string().contains("its stripes do not end where its footer starts"), "{error}");
}

#[test]
fn a_file_of_hive_0_11_needs_no_mark_at_its_end() {
    assert_eq!(numbers(3).with(|file| file.postscript.magic = None).read(&[("c", Int)]).unwrap(), ["1", "2", "3"]);
}

#[test]
fn a_file_of_another_format_is_told_by_its_looks() {
    let parquet = write(&format(StoredAs::Parquet, &[]), &columns(&[Int]), &[]).unwrap();
    for (bytes, looks) in [(&parquet[..], "Parquet"), (b"1,Ann\n", "text"), (b"Obj\x01\x04\x14avro", "Avro")] {
        assert_eq!(
            read_named(bytes, &[]).unwrap_err().to_string(),
            format!("it is not an ORC file: it looks like {looks}")
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

    #[test]
    fn a_cut_file_fails_and_a_changed_one_fails_or_keeps_its_rows(
        (columns, batch) in table(),
        codec in prop::sample::select(&CODECS),
        seed: u64,
    ) {
        let (orc, mut rng) = (format(StoredAs::Orc, &[]).with_codec(codec), Rng::with_seed(seed));
        let bytes = write(&orc, &columns, &[batch.clone(), batch.clone()]).unwrap();
        prop_assert_eq!(rows(&read(&orc, whole("f", &bytes), &columns).unwrap()), [rows(&batch), rows(&batch)].concat());
        for _ in 0..30 {
            prop_assert!(read(&orc, whole("f", &bytes[..rng.usize(1..bytes.len())]), &columns).is_err());
            let mut changed = bytes.clone();
            let start = rng.usize(..bytes.len());
            let noise = [0, 0x7F, 0xFF, rng.u8(..), bytes[start] ^ 1 << rng.u8(..8)];
            changed[start..bytes.len().min(start + rng.usize(1..4))].fill_with(|| rng.choice(noise).unwrap());
            if let Ok(read) = read(&orc, whole("f", &changed), &columns) {
                prop_assert_eq!(read.num_rows(), 2 * batch.num_rows());
            }
        }
    }
}
