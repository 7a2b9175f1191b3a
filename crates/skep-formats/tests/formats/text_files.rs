//! Hive's rules for text.

use std::io::Write;
use std::sync::Arc;

use arrow::array::StringArray;
use flate2::Compression;
use flate2::write::GzEncoder;
use skep_error::Result;
use skep_formats::{Flaw, Selection, StoredAs};
use skep_types::HiveType::{
    self, Array, BigInt, Binary, Boolean, Char, Date, Decimal, Int, Map, String as Text, Timestamp, TinyInt, Varchar,
};

use crate::files::{self, batch, columns, format, read_as, rows, select, whole, write};

const COMMAS: [(&str, &str); 3] = [("field.delim", ","), ("collection.delim", ";"), ("mapkey.delim", ":")];

fn read_named(name: &str, bytes: &[u8], types: &[HiveType], more: &[(&str, &str)]) -> Result<Vec<String>> {
    let format = format(StoredAs::Text, &[&COMMAS, more].concat());
    Ok(rows(&files::read(&format, whole(name, bytes), &columns(types))?))
}

fn read(text: &str, types: &[HiveType], more: &[(&str, &str)]) -> Vec<String> {
    read_named("000000_0", text.as_bytes(), types, more).unwrap()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn missing_fields_are_null_and_extra_ones_ignored() {
    assert_eq!(read("1\n2,\"a,b\n\n3,", &[Int, Text], &[]), ["1|NULL", "2|\"a", "NULL|NULL", "3|"]);
    assert_eq!(
        read("1,a,b\n2", &[Int, Text], &[("serialization.last.column.takes.rest", "true")]),
        ["1|a,b", "2|NULL"]
    );
}

#[test]
fn what_is_no_value_of_the_type_is_null() {
    let types = [TinyInt, Boolean, Decimal(4, 2), Date, Timestamp];
    let text = "7.9,TRUE,1.005,2023-2-30,2024-03-01 8:0:0.5\n128,1,100,1-1-1,0\n 1,,\\N,20240301,";
    let nulls = "NULL|NULL|NULL|NULL|NULL";
    assert_eq!(read(text, &types, &[]), ["7|true|1.01|2023-03-02|2024-03-01 08:00:00.5", nulls, nulls]);
}

#[test]
fn strings_are_cut_to_their_length_and_binary_is_base64_if_it_can_be() {
    assert_eq!(read("华北区,a  b,YWI=\nx,y,a b", &[Varchar(2), Char(3), Binary], &[]), ["华北|a|ab", "x|y|a b"]);
}

#[test]
fn maps_keep_the_first_of_each_key_and_drop_null_keys() {
    let types = [Map(Int.into(), Text.into()), Array(Int.into())];
    assert_eq!(read("1:a:b;01:c;x:d;2,1;;3\n,", &types, &[]), [r#"{1:"a:b",2:null}|[1,null,3]"#, "{}|[]"]);
}

#[test]
fn a_line_may_be_longer_than_a_block() {
    let long = "x".repeat(3 << 20);
    assert_eq!(read(&format!("a,1\r\n{long},2\r\nb,3"), &[Varchar(1), Int], &[]), ["a|1", "x|2", "b|3"]);
}

#[test]
fn a_crlf_across_two_blocks_ends_one_line() {
    let long = "x".repeat((1 << 20) - 1);
    assert_eq!(read(&format!("{long}\r\nb\r\n"), &[Varchar(1)], &[]), ["x", "b"]);
}

#[test]
fn every_member_of_a_gzip_file_is_read_and_a_cut_one_fails() {
    let bytes = [gzip("1\n2"), gzip("3\n4\n")].concat();
    assert_eq!(read_named("a.gz", &bytes, &[Int], &[]).unwrap(), ["1", "23", "4"]);
    assert!(read_named("a.gz", &bytes[..bytes.len() - 4], &[Int], &[]).is_err());
}

#[test]
fn files_that_would_be_misread_are_refused() {
    let error = |name, bytes: &[u8]| read_named(name, bytes, &[Text], &[]).unwrap_err().to_string();
    assert_eq!(error("a", b"\xBB\xAA\n"), "line 1: column c0: a value is not valid UTF-8");
    assert!(error("a", &gzip("1")).contains("gzip"));
    assert!(error("a", b"\xFF\xFE1\0").contains("UTF-16"));
    assert!(error("a.lzo", b"1").contains(".lzo"));
}

#[test]
fn columns_that_are_not_asked_for_are_not_parsed() {
    let (format, stored) = (format(StoredAs::Text, &COMMAS), columns(&[Text, Int]));
    let read = |wanted| read_as(&format, whole("a", b"\xBB,1\n\xAA,2"), &stored, &Selection::new(wanted, 9));
    assert_eq!(rows(&read(vec![(1, stored[1].clone())]).unwrap()), ["1", "2"]);
    assert_eq!(read(Vec::new()).unwrap().num_rows(), 2);
}

#[test]
fn an_old_layout_is_read_first_and_then_converted() {
    let (stored, now) = (columns(&[Int, Text]), columns(&[Text, BigInt, Int]));
    let batch = read_as(&format(StoredAs::Text, &COMMAS), whole("a", b"007,8,9"), &stored, &select(&now));
    assert_eq!(rows(&batch.unwrap()), ["7|8|NULL"]);
}

#[test]
fn values_that_would_shift_or_vanish_need_an_escape() {
    let columns = columns(&[Text]);
    let batch = batch(&columns, vec![Arc::new(StringArray::from(vec![Some("a,b"), Some("a\nb"), Some("\\N"), None]))]);
    let refused = format(StoredAs::Text, &COMMAS).unwritable(&columns, &batch);
    let reasons: Vec<_> = refused.iter().map(|value| value.reason).collect();
    assert_eq!(reasons, [Flaw::Delimiter(b','), Flaw::LineBreak, Flaw::LooksNull]);

    let escaped = format(StoredAs::Text, &[("field.delim", ","), ("escape.delim", "\\")]);
    assert_eq!(write(&escaped, &columns, &[batch]).unwrap(), b"a\\,b\na\\nb\n\\\\N\n\\N\n");
}
