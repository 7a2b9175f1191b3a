//! CSV and JSON files that belong to no table.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use skep_error::Result;
use skep_formats::local::{Fitting, LocalFile, Request, TextOptions};
use skep_types::{Column, HiveType, Printer};

type Row = Vec<Option<String>>;

/// The columns as `name type`, and the rows. A misfit is an error.
fn load(name: &str, content: &[u8], options: TextOptions, table: &[Column]) -> Result<(String, Vec<Row>)> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join(name), content)?;
    let request =
        Request { table, computed: &[], columns: None, fitting: Fitting::default(), max_threads: 2, check: &|| Ok(()) };
    let opened = LocalFile::new(&folder.path().join(name), options)?.open(&request)?;
    let mut found = Vec::new();
    for rows in opened.readers.into_iter().flatten() {
        let rows = rows?;
        rows.misfits.into_iter().try_for_each(|misfit| Err(misfit.refusal))?;
        let values = rows.batch.columns().iter().map(|array| Printer::new(array)).collect::<Result<Vec<_>>>()?;
        found.extend((0..rows.batch.num_rows()).map(|row| values.iter().map(|it| it.text(row)).collect::<Row>()));
    }
    let columns: Vec<_> = opened.columns.iter().map(|it| format!("{} {}", it.name, it.hive_type)).collect();
    Ok((columns.join(", "), found))
}

/// A line for the columns and one for each row, or else the error.
fn shown(name: &str, content: impl AsRef<[u8]>, options: TextOptions, table: &[Column]) -> String {
    let line = |row: Row| row.into_iter().map(|it| it.unwrap_or("NULL".into())).collect::<Vec<_>>().join("|");
    match load(name, content.as_ref(), options, table) {
        Ok((columns, rows)) => [columns].into_iter().chain(rows.into_iter().map(line)).collect::<Vec<_>>().join("\n"),
        Err(error) => error.to_string(),
    }
}

/// What an import makes of a file that declares its columns.
pub(crate) fn imported(name: &str, content: &[u8]) -> String {
    shown(name, content, TextOptions::default(), &[])
}

fn csv(content: impl AsRef<[u8]>) -> String {
    shown("a.csv", content, TextOptions::default(), &[])
}

fn json(content: &str) -> String {
    shown("a.json", content, TextOptions::default(), &[])
}

#[test]
fn what_excel_saves_is_the_same_as_a_clean_file() {
    let clean = "id bigint, shop_name string\n1|北京\n2|a,\"b\"\nc";
    let text = "id,shop_name\n1,北京\n2,\"a,\"\"b\"\"\nc\"\n";
    assert_eq!(csv(text), clean);
    assert_eq!(csv("\u{feff}\"ID\", Shop Name ,,\r\n1,北京,,\r\n\r\n2,\"a,\"\"b\"\"\nc\"\r\n,,,\r\n,,,\r\n"), clean);
    assert_eq!(csv("sep=;\r\n;\r\nid;shop_name\r\n1;北京\r\n2;\"a,\"\"b\"\"\nc\""), clean);
    assert_eq!(csv(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), clean);
    let gbk = TextOptions { encoding: Some("GBK".into()), ..TextOptions::default() };
    assert_eq!(shown("A.CSV", encoding_rs::GBK.encode(text).0, gbk, &[]), clean);
}

#[test]
fn a_file_that_would_be_misread_is_refused_with_its_line() {
    let cases: [(&[u8], &str); 10] = [
        (b"a,b\n1,x\n2,\xb1\xb1\n", "line 3 is not UTF-8"),
        (b"a\0,\0b\0\n\0", "UTF-16"),
        (b"a;b\n1,5;x\n", "divided by ';'"),
        (b"a,b\n\"x\ny\",1\n1,2,3\n", "line 4 has 3 fields, but the header in line 1 has 2"),
        (b"a,b\r\n\r\n1\r\n", "line 3 has 1 field,"),
        (b"a,b\n1,\"x\n2,y\n", "a quote in line 2 is never closed"),
        (b"a,b\n1,\"x\n2,\"y\"\n", "a quote in line 2 is not closed at the end"),
        (b"Sales,,\nid,a,b\n1,2,3\n", "as a title would"),
        (b"1,x\n2,y\n", "line 1 looks like a row"),
        (b"\n\n", "empty"),
    ];
    for (content, cause) in cases {
        assert!(csv(content).contains(cause), "{}", csv(content));
    }
}

#[test]
fn quotes_around_every_field_do_not_make_numbers_text() {
    assert_eq!(csv("\"n\"\n\"1\"\n\"\"\n"), "n bigint\n1\nNULL");
    assert_eq!(csv("n\n1\n\"\"\n"), "n string\n1\n");
}

#[test]
fn headings_become_distinct_names() {
    assert_eq!(csv(",A,a,a_2\nw,x,y,z"), "_c0 string, a string, a_3 string, a_2 string\nw|x|y|z");
}

#[test]
fn types_are_guessed_only_where_nothing_is_lost() {
    let cases = [
        ("1 -20 0 13800138000", "bigint"),
        ("1.50 20.00", "decimal(18,2)"),
        ("1.5 2.25 3", "decimal(18,2)"),
        ("0.30000000000000004", "decimal(38,17)"),
        ("TRUE false", "boolean"),
        ("2024-02-29", "date"),
        ("2024-02-29T08:00:00.123456", "timestamp"),
    ];
    let doubtful = "007,+86,1e5,1.,.5,-0,1.1 1.10,110101199003077777,2023-02-29,2024-3-1,08:30:00,1 true,NaN,\
        2024-03-01T08:00:00Z,2024-03-01T08:00:00.1234567";
    for (values, hive_type) in cases.into_iter().chain(doubtful.split(',').map(|values| (values, "string"))) {
        let found = csv(format!("v\n{}", values.replace(' ', "\n")));
        assert_eq!(found.lines().next(), Some(&*format!("v {hive_type}")), "{values}");
    }
}

#[test]
fn the_whole_of_a_long_file_is_judged_and_its_lines_are_counted() {
    let rows = "12345,\"a\r\n\"\"b\"\"\",5'6\"\r\n".repeat(100_000);
    let found = csv(format!("n,s,t\r\n{rows}007,x,y\r\n"));
    assert!(found.starts_with("n string") && found.ends_with("\n007|x|y"));
    assert_eq!(found.matches("12345|a\r\n\"b\"|5'6\"\n").count(), 100_000);
    assert!(csv(format!("n,s,t\r\n{rows}1\r\n")).starts_with("line 200002 has"));
    assert_eq!(csv(format!("n\r\n{}1", "1\r\n\r\n".repeat(500_000))).matches("NULL").count(), 500_000);

    let objects = "{\"a\":{\"b\":\"}\\\"{\"}},\n".repeat(100_000);
    let found = json(&format!("[{objects}{{\"late\":1}}]"));
    assert!(found.starts_with("a struct<b:string>, late bigint") && found.lines().count() == 100_002);
    assert!(json(&format!("[{objects}{{\"late\":}}]")).starts_with("line 100001 is not valid JSON"));
}

#[test]
fn json_keeps_nested_values_and_every_digit() {
    let rows = r#"{"Id": 9007199254740993, "n": 1.50, "zip": "007", "o": {"A": [1, null]}, "any": 1}
        {"id": null, "n": 1e2, "big": 123456789012345678901234567890, "o": {"b": "\u5317"}, "any": {"x y": [ 1 ]}}"#;
    let expected = r#"id bigint, n decimal(18,2), zip string, o struct<a:array<bigint>,b:string>, any string, big decimal(38,0)
9007199254740993|1.50|007|{"a":[1,null],"b":null}|1|NULL
NULL|100.00|NULL|{"a":null,"b":"北"}|{"x y":[1]}|123456789012345678901234567890"#;
    assert_eq!(json(rows), expected);
    assert_eq!(json(&format!("[{}]", rows.replace('\n', ",\n"))), expected);
    for (content, cause) in [
        ("[{\"a\":1},\n{\"a\":2}", "ends in line 2, before its array is closed"),
        ("{\"a\":1}\n{\"a\":", "starts in line 2 is never closed"),
        ("[1]", "where an object should be"),
        ("{\"a\":1,\"A\":2}", "the key 'A' twice"),
    ] {
        assert!(json(content).contains(cause), "{}", json(content));
    }
}

#[test]
fn values_are_fitted_to_a_table() {
    let scores = HiveType::Map(Box::new(HiveType::Int), Box::new(HiveType::Double));
    let table = [Column::new("n", HiveType::String), Column::new("m", scores)];
    let into = |name, content: &str| shown(name, content, TextOptions::default(), &table);
    let expected = "n string, m map<int,double>\n1.5|{1:2.0}";
    assert_eq!(into("a.jsonl", r#"{"n":1.5,"m":{"1":2}}"#), expected);
    assert_eq!(into("a.csv", "N,M\n1.5,\"{\"\"1\"\":2}\""), expected);
    assert!(into("a.jsonl", "{}\n{\"m\":{\"x\":2}}").ends_with("does not fit map<int,double>, in line 2"));
}

/// A number without the zeros that pad its fraction.
fn unpadded(text: &str) -> &str {
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_guess_changes_a_value_only_by_padding_its_fraction(
        values in prop::collection::vec(
            "-?[1-9][0-9]{0,3}(\\.[0-9]{1,3})?|[-+]?[0-9]{1,40}(\\.[0-9]{0,20})?(e[0-9])?|[0-9]{4}-[01][0-9]-[0-3][0-9]( [0-2][0-9]:[0-6]0:00)?",
            1..4,
        ),
    ) {
        let content = format!("v\n{}", values.join("\n"));
        let (_, rows) = load("a.csv", content.as_bytes(), TextOptions::default(), &[]).unwrap();
        prop_assert_eq!(rows.len(), values.len());
        for (read, written) in rows.concat().into_iter().flatten().zip(&values) {
            prop_assert!(read.starts_with(written) && unpadded(&read) == unpadded(written), "{written} became {read}");
        }
    }

    #[test]
    fn quoted_text_reads_back_the_same(
        mut rows in (1..4_usize).prop_flat_map(|width| {
            prop::collection::vec(prop::collection::vec(prop::option::of("[a北,;\" \r\n]{0,4}"), width), 1..8)
        }),
        ending in "\n|\r\n|\r",
    ) {
        // Empty rows at the end are not data.
        rows.push(vec![Some("last".to_owned()); rows[0].len()]);
        let field = |value: &Option<String>| match value {
            Some(text) if text.is_empty() || text.contains([',', '"', '\r', '\n']) => format!("\"{}\"", text.replace('"', "\"\"")),
            other => other.clone().unwrap_or_default(),
        };
        let lines = rows.iter().map(|row| row.iter().map(field).collect::<Vec<_>>().join(",") + &ending);
        let options = TextOptions { delimiter: Some(b','), has_header: Some(false), encoding: None };
        prop_assert_eq!(load("a.csv", lines.collect::<String>().as_bytes(), options, &[]).unwrap().1, rows);
    }

    #[test]
    fn any_text_loads_or_is_refused(text in "(\u{feff}|sep=|[a1,;\"\r\n{}:\\[\\]\\\\北-]){0,24}", name in "a\\.(csv|json)") {
        let kind = load(&name, text.as_bytes(), TextOptions::default(), &[]).err().map(|error| error.kind());
        prop_assert_ne!(kind, Some(skep_error::Kind::Internal));
    }
}
