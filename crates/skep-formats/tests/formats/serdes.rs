//! The rules of the CSV, JSON, Regex and MultiDelimit SerDes, and of encodings.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, StringArray};
use proptest::prelude::*;
use proptest::sample::select;
use skep_error::Result;
use skep_formats::Serde::{self, Json, MultiDelimit, OpenCsv, OpenxJson, Regex};
use skep_formats::{FileFormat, Flaw, StoredAs};
use skep_types::HiveType::{self, Array, Boolean, Decimal, Double, Int, Map, String as Text, Struct, Timestamp};

use crate::files::{self, batch, columns, format, rows, seeded, split, whole, write};

const GBK: [(&str, &str); 3] = [("serialization.encoding", "GBK"), ("field.delim", "|"), ("escape.delim", "\\")];

fn serde(serde: Serde, properties: &[(&str, &str)]) -> FileFormat {
    format(StoredAs::Lines(serde), properties)
}

fn try_read(format: &FileFormat, bytes: impl AsRef<[u8]>, types: &[HiveType]) -> Result<Vec<String>> {
    Ok(rows(&files::read(format, whole("a", bytes.as_ref()), &columns(types))?))
}

fn read(format: &FileFormat, bytes: impl AsRef<[u8]>, types: &[HiveType]) -> Vec<String> {
    try_read(format, bytes, types).unwrap()
}

fn error(format: &FileFormat, bytes: impl AsRef<[u8]>, types: &[HiveType]) -> String {
    try_read(format, bytes, types).unwrap_err().to_string()
}

/// The file that holds one row of strings, or the first reason why none can.
fn written(format: &FileFormat, row: &[Option<&str>]) -> Result<Vec<u8>, Flaw> {
    let columns = columns(&vec![Text; row.len()]);
    let batch = batch(&columns, row.iter().map(|&text| Arc::new(StringArray::from(vec![text])) as ArrayRef).collect());
    match format.unwritable(&columns, &batch).first() {
        Some(value) => Err(value.reason),
        None => Ok(write(format, &columns, &[batch]).unwrap()),
    }
}

#[test]
fn csv_is_read_as_opencsv_reads_it() {
    for (line, row) in [
        (r#"a,"b,c",d"#, "a|b,c"),
        (r#""a""b","c\"d\\""#, r#"a"b|c"d\"#),
        (r#""","#, "|"),
        (r"C:\temp,\N", "C:temp|N"),
        (r#"abc,  "d,e""#, "abc|d,e"),
        (r#"abc,de"f"g"#, r#"abc|de"f"g"#),
        ("a", "a|NULL"),
        ("", "NULL|NULL"),
    ] {
        assert_eq!(read(&serde(OpenCsv, &[]), format!("{line}\r\n"), &[Text, Text]), [row], "{line}");
    }
    let other = serde(OpenCsv, &[("separatorChar", "，"), ("quoteChar", "'x"), ("escapeChar", "^")]);
    assert_eq!(read(&other, r"'华，^'北'，a\b", &[Text, Text]), [r"华，'北|a\b"]);
}

#[test]
fn a_csv_value_of_several_lines_fails_even_if_it_is_not_wanted() {
    let error = error(&serde(OpenCsv, &[]), "1,a\n2,\"b\nc\"\n", &[Text]);
    assert_eq!(error, "line 2: a quote is still open at the end of the line");
}

#[test]
fn csv_is_written_quoted_and_has_null_only_at_the_end() {
    let csv = serde(OpenCsv, &[]);
    assert_eq!(written(&csv, &[Some(r#"a"\"#), Some(""), None]).unwrap(), b"\"a\"\"\\\\\",\"\"\n");
    assert_eq!(written(&csv, &[None, Some("a")]), Err(Flaw::NullInCsv));
    assert_eq!(written(&csv, &[Some("a\nb")]), Err(Flaw::QuotedLineBreak));
    let lenient = serde(OpenCsv, &[("serialization.null.format", ""), ("escapeChar", "\\")]);
    assert_eq!(written(&lenient, &[None, Some("\""), None]).unwrap(), b",\"\\\"\",\n");
}

#[test]
fn json_members_are_found_by_name_in_any_case_or_by_number() {
    let text = r#"{"C1":"a\"\u534e\ud83d\ude00\ud83d", "x":{"c0":[1,{}]}, "c0":7.9}
        {"_col0":"2","c\u0031":{"a": [1]}},
        {"c0":1,"c0":null}"#;
    assert_eq!(read(&serde(Json, &[]), text, &[Int, Text]), ["7|a\"华😀?", r#"2|{"a": [1]}"#, "NULL|NULL"]);
}

#[test]
fn json_nests() {
    let point = Struct(vec![("x".into(), Decimal(3, 1)), ("ok".into(), Boolean)]);
    let types = [Array(point.into()), Map(Int.into(), Text.into())];
    let text = r#"{"c0":[{"OK":true,"x":1.25},null,{"x":1e9}],"c1":{"1":"a","2":null,"01":"b"}}"#;
    let row = r#"[{"x":1.3,"ok":true},null,{"x":null,"ok":null}]|{2:null,1:"b"}"#;
    assert_eq!(read(&serde(Json, &[]), text, &types), [row]);
}

#[test]
fn bad_json_fails_with_its_place() {
    let (json, types) = (serde(Json, &[]), [Int, Array(Int.into())]);
    for (line, message) in [
        (r#"{"c0":1"#, "it is not a JSON object: expected `,` or `}`, but found the end of the line"),
        (r#"{"c0":1}{}"#, "it is not a JSON object: expected the end of the line, but found '{}'"),
        ("", "it is empty, where a JSON object belongs"),
        (r#"{"c0":"x"}"#, "column c0: 'x' is no value of type int"),
        (r#"{"c1":5}"#, "column c1: '5' is no value of type array<int>"),
    ] {
        assert_eq!(error(&json, format!("{}{line}\n{{}}", "{}\n".repeat(9)), &types), format!("line 10: {message}"));
    }
    let later_part = files::read(&json, split("a", b"{}\n{}\n[]\n", 2..9), &columns(&types));
    assert!(later_part.unwrap_err().to_string().starts_with("the line at byte 6: "));
    assert!(error(&json, format!("{{\"x\":{}", "[".repeat(1000)), &types).contains("128 levels"));
}

#[test]
fn openx_maps_names_reads_epochs_and_can_pass_over_bad_lines() {
    let openx = serde(OpenxJson, &[("ignore.malformed.json", "true"), ("mapping.c0", "@Time")]);
    let text = r#"{"@time":86400.5,"c1":{"A":1}}
        {"@time":1,"c1":
        {"@time":1700000000000}
        {"@time":"2024-03-01T08:00:00+08:00"}"#;
    let rows =
        [r#"1970-01-02 00:00:00.5|{"a":1}"#, "NULL|NULL", "2023-11-14 22:13:20|NULL", "2024-03-01 00:00:00|NULL"];
    assert_eq!(read(&openx, text, &[Timestamp, Map(Text.into(), Int.into())]), rows);
    assert_eq!(written(&openx, &[Some("\n"), None]).unwrap(), b"{\"@Time\":\"\\n\",\"c1\":null}\n");
}

#[test]
fn json_has_no_infinity() {
    let columns = columns(&[Double]);
    let batch = batch(&columns, vec![Arc::new(Float64Array::from(vec![1.0, f64::INFINITY]))]);
    let refused = serde(Json, &[]).unwritable(&columns, &batch);
    assert_eq!(refused.iter().map(|value| (value.row, value.reason)).collect::<Vec<_>>(), [(1, Flaw::NotInJson)]);
}

#[test]
fn a_regex_must_match_a_whole_line_and_only_reads() {
    let regex = serde(Regex, &[("input.regex", r"id=(\S+)(?: (\w+))?|x"), ("input.regex.case.insensitive", "true")]);
    let rows = read(&regex, "ID=1 a\nid=2\nid=3 a b\nid=4.5 b", &[Int, Text]);
    assert_eq!(rows, ["1|a", "2|NULL", "NULL|NULL", "NULL|b"]);
    assert_eq!(error(&regex, "a", &[Int]), "input.regex has 2 groups for 1 columns");
    assert_eq!(write(&regex, &columns(&[Int]), &[]).unwrap_err().to_string(), "RegexSerDe only reads");
    assert_eq!(
        read(&serde(Regex, &[("input.regex", r"(.)\1(?!b)(.*)")]), "aac\naab", &[Text, Text]),
        ["a|c", "NULL|NULL"]
    );
}

#[test]
fn a_long_delimiter_is_taken_whole() {
    let multi = serde(MultiDelimit, &[("field.delim", "||"), ("collection.delim", ",")]);
    let rows = read(&multi, "a|b||1,2||x\n||\n\\N", &[Text, Array(Int.into())]);
    assert_eq!(rows, ["a|b|[1,2]", "|[]", "NULL|NULL"]);
    assert_eq!(written(&multi, &[Some("|a"), Some("b|")]).unwrap(), b"|a||b|\n");
    assert_eq!(written(&multi, &[Some("a|"), Some("b")]), Err(Flaw::LongDelimiter));
}

#[test]
fn the_second_byte_of_a_character_is_no_delimiter() {
    let (gbk, bytes) = (format(StoredAs::Text, &GBK), b"\x83\x7C\x81\x5C|\xBB\xAA\n");
    assert_eq!(read(&gbk, bytes, &[Text, Text]), ["億乗|华"]);
    assert_eq!(written(&gbk, &[Some("億乗"), Some("华")]).unwrap(), bytes);
    assert_eq!(written(&gbk, &[Some("a😀")]), Err(Flaw::NotInEncoding('😀')));
    assert_eq!(error(&gbk, b"a\n\xBB\n", &[Text]), "line 2: it is not valid GBK");
    assert!(error(&gbk, "\u{FEFF}华", &[Text]).contains("marked as UTF-8"));
}

#[test]
fn an_encoding_holds_only_its_own_characters() {
    let encoded = |name| format(StoredAs::Text, &[("serialization.encoding", name)]);
    assert_eq!(read(&encoded("ISO-8859-1"), b"\x80\xE9", &[Text]), ["\u{80}é"]);
    assert_eq!(read(&encoded("windows-1252"), b"\x80\xE9", &[Text]), ["€é"]);
    assert_eq!(error(&encoded("US-ASCII"), b"\xE9", &[Text]), "line 1: it is not valid US-ASCII");
    for (name, character) in [("ISO-8859-1", '€'), ("Shift_JIS", '¥'), ("GB2312", '億')] {
        assert_eq!(written(&encoded(name), &[Some(&character.to_string())]), Err(Flaw::NotInEncoding(character)));
    }
}

#[test]
fn a_table_may_spell_times_and_booleans_in_more_ways() {
    let formats = r"MM/dd/yyyy,dd/MM/yyyy,MMM d\, yyyy HH:mm:ss.SSS,millis";
    let properties = [("timestamp.formats", formats), ("hive.lazysimple.extended_boolean_literal", "true")];
    let text = "13/02/2024\u{1}1\nMar 1, 2024 08:00:00.5\u{1}F\n1000\u{1}2\n2024-03-01 00:00:00\n01/02/2024x";
    let rows = read(&format(StoredAs::Text, &properties), text, &[Timestamp, Boolean]);
    let times = ["2024-02-13 00:00:00|true", "2024-03-01 08:00:00.5|false", "1970-01-01 00:00:01|NULL"];
    assert_eq!(rows, [&times[..], &["2024-03-01 00:00:00|NULL", "NULL|NULL"]].concat());
}

/// Lines that are often nearly right for one SerDe or another.
fn noise() -> impl Strategy<Value = Vec<u8>> {
    let words = r#"{"c0": {"c1": ,"c2": { } [ ] " "a" , : \ \u \ud83d 1 -0.5e3 null true || 华"#;
    let word = select(words.split(' ').chain(["\n", " "]).map(|word| word.as_bytes().to_vec()).collect::<Vec<_>>());
    let piece = prop_oneof![20 => word, 1 => any::<u8>().prop_map(|byte| vec![byte])];
    prop::collection::vec(piece, 0..24).prop_map(|pieces| pieces.concat())
}

fn json_value() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![
        Just("null".to_owned()),
        "-?[1-9](\\.5)?(e-?2)?",
        ".{0,12}".prop_map(|text| serde_json::json!(text).to_string())
    ];
    leaf.prop_recursive(4, 20, 3, |inner| {
        (prop::collection::vec(inner, 0..3), any::<bool>()).prop_map(|(items, is_array)| match is_array {
            true => format!("[{}]", items.join(", ")),
            false => format!("{{{}}}", items.iter().map(|item| format!("\"k\" :{item}")).collect::<Vec<_>>().join(",")),
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

    #[test]
    fn any_bytes_give_a_row_for_each_line_or_an_error(
        bytes in noise(),
        format in select(vec![
            serde(OpenCsv, &[]),
            serde(OpenCsv, &[("quoteChar", "华")]),
            serde(Json, &[]),
            serde(OpenxJson, &[("ignore.malformed.json", "true")]),
            serde(Regex, &[("input.regex", "(.)(.*),(.*)")]),
            serde(MultiDelimit, &[("field.delim", "||")]),
            format(StoredAs::Text, &GBK),
        ]),
        last in select(vec![Timestamp, Array(Text.into()), Map(Text.into(), Int.into())]),
    ) {
        if let Ok(rows) = try_read(&format, &bytes, &[Text, Int, last]) {
            let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
            prop_assert_eq!(rows.len(), text.split_terminator(['\n', '\r']).count());
        }
    }

    #[test]
    fn json_is_accepted_where_another_parser_accepts_it(value in json_value(), cut in any::<prop::sample::Index>(), damage: bool) {
        let mut characters: Vec<_> = value.chars().collect();
        if damage {
            characters.remove(cut.index(characters.len()));
        }
        let line = format!("{{\"x\":{}}}", String::from_iter(characters));
        let is_valid = serde_json::from_str::<serde::de::IgnoredAny>(&line).is_ok();
        prop_assert_eq!(try_read(&serde(Json, &[]), &line, &[Int]).is_ok(), is_valid, "{}", line);
    }

    #[test]
    fn csv_gives_back_any_strings(
        row in prop::collection::vec("([a华 ,，\"'\\\\]|x{70}){0,6}", 1..4),
        properties in select(vec![&[][..], &[("escapeChar", "\\")], &[("separatorChar", "，"), ("quoteChar", "'")]]),
    ) {
        let csv = serde(OpenCsv, properties);
        let bytes = written(&csv, &row.iter().map(|text| Some(text.as_str())).collect::<Vec<_>>()).unwrap();
        prop_assert_eq!(read(&csv, bytes, &vec![Text; row.len()]), [row.join("|")]);
    }
}
