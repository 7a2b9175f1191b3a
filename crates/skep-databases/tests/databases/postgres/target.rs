//! Each value arrives intact, or is refused.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ListArray, StringArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::Field;
use skep_databases::{Method, Mode};
use skep_testkit::{Database, Postgres};
use skep_types::HiveType::{self, BigInt, Binary, Boolean, Decimal, Double, Float, Int, String as Text, Timestamp};
use skep_types::fit;

use crate::export::Job;

fn database() -> Database<'static, Postgres> {
    let database = Postgres::shared().database();
    database.run("CREATE TYPE mood AS ENUM ('sad', '好'); CREATE DOMAIN price AS numeric(5,2) CHECK (VALUE >= 0)");
    database
}

fn new_table(db: &Database<Postgres>, declared: &str) {
    db.run(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, v {declared})"));
}

fn one_value(db: &Database<Postgres>, declared: &str, hive_type: HiveType, value: &str) -> Job {
    new_table(db, declared);
    Job::new(&[("id", Int), ("v", hive_type)]).rows(&["1|NULL".to_owned(), format!("2|{value}")])
}

/// The rows NULL, `[]` and `[value, NULL]`, sliced from a longer array.
fn one_array(item: &HiveType, value: &str) -> Job {
    let texts: ArrayRef = Arc::new(StringArray::from(vec![Some(value), Some(value), None]));
    let items = fit(&texts, item).unwrap().unwrap();
    let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
    let nulls = NullBuffer::from(vec![true, false, true, true]);
    let lists = ListArray::new(field, OffsetBuffer::from_lengths([1, 0, 0, 2]), items, Some(nulls)).slice(1, 3);
    let ids = arrow::array::Int32Array::from(vec![1, 2, 3]);
    Job::new(&[("id", Int), ("v", HiveType::Array(Box::new(item.clone())))])
        .arrays(vec![Arc::new(ids), Arc::new(lists)])
}

#[test]
fn values_arrive_alone_and_in_arrays() {
    let (db, long) = (database(), format!("{}.{}10", "9".repeat(60), "0".repeat(60)));
    for (declared, hive_type, value, stored) in [
        ("boolean", Boolean, "true", "t"),
        ("boolean", Int, "0", "f"),
        ("smallint", Boolean, "true", "1"),
        ("bigint", BigInt, "-9223372036854775808", "-9223372036854775808"),
        ("real", Float, "3.4028235E38", "3.4028235e+38"),
        ("real", Double, "NaN", "NaN"),
        ("float8", Double, "-Infinity", "-Infinity"),
        ("numeric", Text, &long, &long),
        ("numeric(5,2)", Text, "NaN", "NaN"),
        ("numeric(3,-2)", Int, "99900", "99900"),
        ("price", Decimal(20, 4), "1.5", "1.50"),
        ("money", Text, "$1,234.50", "$1,234.50"),
        ("date", Text, "20200901", "2020-09-01"),
        ("timestamp(3)", Timestamp, "0001-01-01 00:00:00.001", "0001-01-01 00:00:00.001"),
        ("timestamptz", Timestamp, "2024-03-01 10:00:00", "2024-03-01 10:00:00+00"),
        ("time(0)", Text, "24:00:00", "24:00:00"),
        ("interval", Text, "1 year -2 days +03:00:00.5", "1 year -2 days +03:00:00.5"),
        ("text", Text, "\\.\r\n\t\"{,} 👑", "\\.\r\n\t\"{,} 👑"),
        ("text", Text, "", ""),
        ("varchar(2)", Text, "订 ", "订 "),
        ("bytea", Binary, "\0\\", r"\x005c"),
        ("uuid", Text, "A0EEBC999C0B4EF8BB6D6BB9BD380A11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("json", Text, r#"{"a":1,  "a":2}"#, r#"{"a":1,  "a":2}"#),
        ("jsonb", Text, r#"{"a":0.10000000000000000001}"#, r#"{"a": 0.10000000000000000001}"#),
        ("mood", Text, "好", "好"),
    ] {
        let job = one_value(&db, declared, hive_type.clone(), value);
        for mode in [Mode::Append, Mode::Upsert] {
            assert_eq!(job.clone().mode(mode).run(&db.url()).unwrap().method, Method::Copy);
            assert_eq!(db.lines("SELECT v FROM t ORDER BY id; UPDATE t SET v = NULL"), ["NULL", stored], "{declared}");
        }
        new_table(&db, &format!("{declared}[]"));
        one_array(&hive_type, value).run(&db.url()).unwrap();
        let arrays = db.lines("SELECT cardinality(v), v[1], v[2] FROM t ORDER BY id");
        assert_eq!(arrays, ["NULL|NULL|NULL", "0|NULL|NULL", &format!("2|{stored}|NULL")], "{declared}");
    }
}

#[test]
fn what_the_server_would_alter_is_refused_alone_and_in_arrays() {
    let db = database();
    for (declared, hive_type, value, reason, rounded) in [
        ("numeric(5,2)", Decimal(9, 3), "1.005", "digits would be lost", Some("1.01")),
        ("numeric(3,-2)", Int, "150", "digits would be lost", Some("200")),
        ("price", Double, "0.125", "digits would be lost", Some("0.13")),
        ("money", Text, "$1.005", "digits would be lost", Some("$1.01")),
        ("real", Double, "0.123456789012", "digits would be lost", Some("0.12345679")),
        ("timestamptz(0)", Timestamp, "2024-03-01 10:00:00.5", "digits would be lost", Some("2024-03-01 10:00:01+00")),
        ("interval(1)", Text, "00:00:00.26", "digits would be lost", Some("00:00:00.3")),
        ("interval day", Text, "1 day 02:00:00", "cut to the column's fields", None),
        ("numeric(5,2)", Int, "1000", "out of range", None),
        ("boolean", Int, "2", "not true, false, 0 or 1", None),
        ("date", Timestamp, "2024-03-01 10:00:00", "time of day", None),
        ("varchar(2)", Text, "ab ", "too long", None),
        ("char(3)", Text, "a ", "trailing spaces", None),
        ("name", Text, &"x".repeat(64), "too long", None),
        ("text", Text, "a\0b", "U+0000", None),
        ("jsonb", Text, r#"{"a":1,"a":2}"#, "repeated key", None),
        ("mood", Text, "SAD", "not in the column's list", None),
    ] {
        let job = one_value(&db, declared, hive_type.clone(), value);
        job.fails(&db.url(), &["v = ", "row 2, with id = 2", reason]);
        let outcome = job.with(|export| export.round = true).run(&db.url());
        assert_eq!(outcome.ok().map(|_| db.value("SELECT v FROM t WHERE id = 2")).as_deref(), rounded, "{declared}");
        new_table(&db, &format!("{declared}[]"));
        one_array(&hive_type, value).fails(&db.url(), &["row 3, with id = 3", reason]);
    }
    one_value(&db, "uuid", Text, "nope").fails(&db.url(), &["invalid input syntax", "line 2, column v"]);
    one_value(&db, "numeric(5,2)[]", Text, "{1.005}").fails(&db.url(), &["it is not an array"]);
    one_value(&db, "int[]", Text, "{{1,2},{3,4}}").run(&db.url()).unwrap();
    assert_eq!(db.value("SELECT v[2][1] FROM t WHERE id = 2"), "3");
}

#[test]
fn a_missing_table_is_created_in_its_schema_with_exact_types() {
    let db = database();
    db.run("CREATE SCHEMA reports");
    let types = [
        (HiveType::TinyInt, "smallint"),
        (Float, "real"),
        (Decimal(38, 10), "numeric(38,10)"),
        (HiveType::Varchar(9), "character varying(9)"),
        (HiveType::Void, "text"),
        (HiveType::Array(Box::new(Binary)), "bytea[]"),
        (HiveType::Map(Box::new(Text), Box::new(Int)), "json"),
    ];
    let names: Vec<_> = (0..types.len()).map(|index| format!("c{index}")).collect();
    let columns: Vec<_> = names.iter().zip(&types).map(|(name, case)| (name.as_str(), case.0.clone())).collect();
    let job = Job::new(&columns).with(|export| {
        export.table = "reports.t".into();
        export.columns[0].comment = Some(r"是否 it's \".into());
    });
    job.clone().with(|export| export.columns[1].name = "订".repeat(22)).fails(&db.url(), &["would cut the name"]);
    assert!(job.run(&db.url()).unwrap().created_table);
    let declared = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'reports.t'::regclass AND attnum > 0 ORDER BY attnum";
    assert_eq!(db.lines(declared), types.map(|case| case.1));
    assert_eq!(db.value("SELECT col_description('reports.t'::regclass, 1)"), r"是否 it's \");
}

#[test]
fn views_partitions_row_security_and_identity_keys_take_rows() {
    let db = database();
    db.run(
        "CREATE TABLE parts (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text) PARTITION BY RANGE (id);
         CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (9); CREATE VIEW t AS TABLE parts",
    );
    Job::names().rows(&["1|a", "2|b"]).run(&db.url()).unwrap();
    let to_parts = |job: Job| job.with(|export| export.table = "parts".into()).mode(Mode::Upsert);
    to_parts(Job::names().rows(&["2|c", "3|d"])).run(&db.url()).unwrap();
    to_parts(Job::new(&[("id", Int)]).rows(&["3", "4"])).run(&db.url()).unwrap();
    to_parts(Job::names().rows(&["1|x", "9|y"])).fails(&db.url(), &["no partition"]);
    db.run("ALTER TABLE parts ENABLE ROW LEVEL SECURITY; CREATE POLICY mine ON parts USING (id < 8)");
    to_parts(Job::names().rows(&["5|e"])).mode(Mode::Append).run(&db.url_with("SELECT, INSERT ON parts")).unwrap();
    assert_eq!(db.lines("TABLE parts ORDER BY id"), ["1|a", "2|c", "3|d", "4|NULL", "5|e"]);
}

#[test]
fn triggers_and_deferred_constraints_have_their_say() {
    let db = database();
    db.run(
        "CREATE TABLE t (id int, name text UNIQUE DEFERRABLE INITIALLY DEFERRED);
         CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
         CREATE TRIGGER drops BEFORE INSERT ON t FOR EACH ROW WHEN (new.id = 13) EXECUTE FUNCTION skip()",
    );
    Job::names().rows(&["1|a", "13|b"]).fails(&db.url(), &["took 1 of the 2"]);
    assert!(!Job::names().rows(&["1|a", "2|a"]).fails(&db.url(), &["(name)=(a)"]).to_string().contains("unknown"));
    Job::names().rows(&["1|a"]).mode(Mode::Append).run(&db.url_with("INSERT ON t")).unwrap();
    assert_eq!(db.lines("TABLE t"), ["1|a"]);
}

#[test]
fn replacements_that_run_together_do_not_double_rows() {
    let db = database();
    db.run("CREATE TABLE t (id int, name text)");
    let job = Job::names().many_names().replace(None);
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| job.run(&db.url()).unwrap()))));
    assert_eq!(db.value("SELECT count(*) FROM t"), "30000");
}

#[test]
fn of_two_names_that_differ_in_case_the_exact_one_is_filled() {
    let db = database();
    db.run(r#"CREATE TABLE t (id int, "NAME" text, name text)"#);
    Job::names().rows(&["1|a"]).run(&db.url()).unwrap();
    assert_eq!(db.lines("TABLE t"), ["1|NULL|a"]);
}
