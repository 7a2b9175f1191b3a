//! Matching a file's columns to a table's.

use orc_rust::proto::stream::Kind::{Data, Length, Present};
use orc_rust::proto::r#type::Kind;
use skep_formats::StoredAs;
use skep_types::Column;
use skep_types::HiveType::{Array, BigInt, Decimal, Int, String, Struct, TinyInt};

use super::sketch::{Sketch, signed, unsigned};
use crate::files::{format, read, rows, whole};

/// One row that holds 100, 200 and so on.
fn numbers(names: &[&str]) -> Sketch {
    let add = |file: Sketch, (name, number): (&&str, i64)| file.column(name, Kind::Int, &[(Data, &signed(&[number]))]);
    names.iter().zip((100..).step_by(100)).fold(Sketch::new(1), add)
}

#[test]
fn columns_are_found_by_name_in_any_case_and_converted() {
    let wanted = [("b", TinyInt), ("new", Int), ("userid", Decimal(5, 1))];
    assert_eq!(numbers(&["userId", "B"]).read(&wanted).unwrap(), ["NULL|NULL|100.0"]);
}

#[test]
fn columns_go_by_position_in_old_files_or_on_request() {
    let wanted = [("b", Int), ("a", Int), ("c", Int)];
    assert_eq!(numbers(&["_col0", "_col1"]).read(&wanted).unwrap(), ["100|200|NULL"]);
    assert_eq!(numbers(&["a", "_col1"]).read(&wanted).unwrap(), ["NULL|100|NULL"]);

    let forced = format(StoredAs::Orc, &[("orc.force.positional.evolution", "true")]);
    let columns = wanted.map(|(name, hive_type)| Column::new(name, hive_type));
    assert_eq!(rows(&read(&forced, whole("f", &numbers(&["a", "b"]).bytes()), &columns).unwrap()), ["100|200|NULL"]);
}

#[test]
fn members_of_structs_are_matched_like_columns_and_a_union_matters_only_if_read() {
    let file = Sketch::new(2)
        .column("items", Kind::List, &[(Length, &unsigned(&[3, 0]))])
        .part_of(1, "", Kind::Struct, &[(Present, &[0xFF, 0b1010_0000])])
        .part_of(2, "either", Kind::Union, &[])
        .part_of(2, "N", Kind::Int, &[(Present, &[0xFF, 0b0100_0000]), (Data, &signed(&[7]))]);
    let items = |members: [&str; 2]| {
        file.read(&[("items", Array(Struct(members.map(|name| (name.to_owned(), String)).into()).into()))])
    };
    assert_eq!(items(["n", "m"]).unwrap(), [r#"[{"n":null,"m":null},null,{"n":"7","m":null}]"#, "[]"]);
    assert!(items(["n", "either"]).unwrap_err().to_string().contains("column items: the file holds a uniontype"));
    let error = file.read(&[("items", BigInt)]).unwrap_err();
    assert_eq!(error.to_string(), "column items: the file holds array, which cannot be read as bigint");
}

#[test]
fn a_file_of_a_transactional_table_is_refused_even_for_a_count() {
    let file = numbers(&["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"]);
    assert!(file.read(&[]).unwrap_err().to_string().contains("transactional (ACID)"));
}

#[test]
fn rows_are_counted_without_their_streams() {
    let file = Sketch::new(20).column("n", Kind::Int, &[]);
    assert_eq!(file.read(&[]).unwrap().len(), 20);
}
