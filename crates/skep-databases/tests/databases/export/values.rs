//! Each value arrives intact, or is refused.

use std::sync::Arc;

use arrow::array::{ListBuilder, StringBuilder};
use skep_databases::{Method, Mode};
use skep_testkit::{Database, Flavor};
use skep_types::HiveType::{
    self, BigInt, Binary, Boolean, Date, Decimal, Double, Float, Int, String as Text, Timestamp,
};

use super::{Job, SMALL_PACKET, on_each_path};

/// Makes the table `t` for one value `v`, which comes first, where an upsert puts its guard.
fn job(db: &Database<'_>, declared: &str, hive_type: &HiveType, values: &[&[u8]]) -> Job {
    db.run(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t (v {declared}, id int KEY)"));
    let ids: Vec<_> = (1..=values.len()).map(|id| id.to_string()).collect();
    Job::new(&[("v", hive_type.clone()), ("id", Int)])
        .columns(&[values.to_vec(), ids.iter().map(String::as_bytes).collect()])
}

/// Exports values and a NULL as new rows, then as updates by both kinds of upsert.
#[track_caller]
fn arrives(db: &Database<'_>, declared: &str, hive_type: &HiveType, shown_by: &str, cases: &[(&[u8], &str)]) {
    let (values, expected): (Vec<_>, Vec<_>) = cases.iter().copied().chain([(&b"NULL"[..], "NULL")]).unzip();
    let job = job(db, declared, hive_type, &values);
    for (mode, url) in
        [(Mode::Append, db.url()), (Mode::Upsert, db.url()), (Mode::Upsert, db.url_with("SELECT, INSERT, UPDATE"))]
    {
        job.clone().mode(mode.clone()).run(&url).unwrap_or_else(|error| panic!("{declared}, {mode:?}: {error}"));
        let stored = db.lines(&format!("SELECT {shown_by} FROM t ORDER BY id; UPDATE t SET v = NULL"));
        assert_eq!(stored, expected, "{hive_type} into {declared}, {mode:?}");
    }
}

#[test]
fn every_type_holds_its_extremes() {
    let widest = format!("-{}.{}", "9".repeat(35), "9".repeat(30));
    let cases: &[(&str, HiveType, &[&str])] = &[
        ("tinyint", HiveType::TinyInt, &["-128", "127"]),
        ("tinyint unsigned", HiveType::SmallInt, &["0", "255"]),
        ("smallint", HiveType::SmallInt, &["-32768", "32767"]),
        ("mediumint", Int, &["-8388608", "8388607"]),
        ("int unsigned", BigInt, &["4294967295"]),
        ("bigint", BigInt, &["-9223372036854775808", "9223372036854775807"]),
        ("bigint unsigned", Decimal(20, 0), &["18446744073709551615"]),
        ("decimal(38,2)", Decimal(38, 2), &["-999999999999999999999999999999999999.99", "0.01"]),
        ("decimal(65,30)", Text, &[&widest]),
        ("double", Double, &["-1.7976931348623157e308", "5e-324", "0.30000000000000004"]),
        ("year", HiveType::SmallInt, &["0000", "1901", "2155"]),
        ("date", Date, &["0001-01-01", "1582-10-10", "9999-12-31"]),
        ("datetime(6)", Timestamp, &["0001-01-01 00:00:00.000001", "9999-12-31 23:59:59.999999"]),
        ("time(6)", Text, &["-838:59:59.000000", "838:59:59.000000", "-00:00:00.000001"]),
        ("char(2)", Text, &["", " a", "👑👑"]),
        ("varchar(9)", Text, &["\u{FEFF}a", "a ", "\\N", "null", "\t\n\r\0\x1A", "'\"\\", "\\", ""]),
        ("varchar(2) CHARSET gbk", Text, &["中文", "乗\\"]),
        ("tinytext CHARSET latin1", Text, &["é€", &"é".repeat(255)]),
        ("enum('2','1','','it''s','👍')", Text, &["1", "2", "", "it's", "👍"]),
        ("set('b','a','c')", Text, &["", "b,a", "c"]),
        ("json", Text, &[Flavor::pick(r#"{"b": "\n\"", "a": 1.10}"#, r#"{"a": 1.1, "b": "\n\"👑"}"#)]),
        (Flavor::pick("uuid", "char(36)"), Text, &["123e4567-e89b-12d3-a456-426655440000"]),
    ];
    on_each_path(|db, _| {
        for (declared, hive_type, values) in cases {
            let same: Vec<_> = values.iter().map(|value| (value.as_bytes(), *value)).collect();
            arrives(db, declared, hive_type, "v", &same);
        }
        let floats: &[(&[u8], _)] =
            &[(b"3.4028235e38", "3.4028234663852886e38"), (b"1.4e-45", "1.401298464324817e-45")];
        arrives(db, "float", &Float, "CAST(v AS DOUBLE)", floats);
        arrives(db, "bit(1)", &Boolean, "v + 0", &[(b"true", "1"), (b"false", "0")]);
        arrives(
            db,
            "bit(64)",
            &Decimal(20, 0),
            "HEX(v)",
            &[(b"18446744073709551615", "FFFFFFFFFFFFFFFF"), (b"1", "1")],
        );
        arrives(db, "binary(2)", &Binary, "HEX(v)", &[(b"\xFF\0", "FF00")]);
        arrives(db, "blob", &Binary, "HEX(v)", &[(b"", ""), (b"\xE4\\\t\n'", "E45C090A27")]);
        let point = [&[0xE6, 0x10, 0, 0, 1, 1, 0, 0, 0][..], &1.5_f64.to_le_bytes(), &2_f64.to_le_bytes()].concat();
        arrives(db, "geometry", &Binary, "HEX(v)", &[(&point, &hex::encode_upper(&point))]);
        // The export's session shows the server's own zone, and this one UTC.
        let moments: &[(&[u8], _)] =
            &[(b"1970-01-02 00:00:00.001", "1970-01-02 00:00:00.001"), (b"2038-01-18", "2038-01-18 00:00:00.000")];
        arrives(db, "timestamp(3) NULL", &Timestamp, "CONVERT_TZ(v, '+00:00', 'SYSTEM')", moments);
    });
}

#[test]
fn values_cross_types_when_nothing_is_lost() {
    on_each_path(|db, _| {
        for (declared, hive_type, value, stored) in [
            ("date", Text, "2020-9-1", "2020-09-01"),
            ("date", Text, "20200901", "2020-09-01"),
            ("date", Timestamp, "2020-09-01 00:00:00", "2020-09-01"),
            ("datetime", Date, "2020-09-01", "2020-09-01 00:00:00"),
            ("time", Text, "9:30", "09:30:00"),
            ("int", Text, "-42", "-42"),
            ("int", BigInt, "2147483647", "2147483647"),
            ("int", Double, "1e9", "1000000000"),
            ("int", Decimal(9, 2), "3.00", "3"),
            ("tinyint(1)", Boolean, "true", "1"),
            ("double", Decimal(38, 20), "0.10000000000000000001", "0.1"),
            ("double", Float, "0.1", "0.1"),
            ("double(5,2)", Double, "1.25", "1.25"),
            ("float", Double, "0.1", "0.1"),
            ("decimal(9,2)", Double, "0.1", "0.10"),
            ("decimal(9,2)", Decimal(20, 6), "-1.5", "-1.50"),
            ("decimal(65,0)", Double, "1e40", &format!("1{}", "0".repeat(40))),
            ("varchar(10)", Date, "2020-09-01", "2020-09-01"),
            ("varchar(10)", Decimal(5, 2), "0.5", "0.50"),
            ("varchar(10)", Boolean, "false", "false"),
            ("enum('2','1')", Int, "1", "1"),
            ("varbinary(9)", Int, "12", "12"),
        ] {
            arrives(db, declared, &hive_type, "v", &[(value.as_bytes(), stored)]);
        }
    });
}

#[test]
fn what_a_server_would_alter_is_refused() {
    on_each_path(|db, _| {
        for (declared, hive_type, value, reason) in [
            ("int", BigInt, "2147483648", "out of range"),
            ("int unsigned", Int, "-1", "out of range"),
            ("int", Text, "12abc", "not a number"),
            ("int", Text, "", "not a number"),
            ("int", Text, "1e999999999", "out of range"),
            ("int NOT NULL", Int, "NULL", "NOT NULL"),
            ("timestamp NOT NULL", HiveType::Void, "NULL", "NOT NULL"),
            ("bit(3)", Int, "8", "out of range"),
            ("year", Int, "24", "out of range"),
            ("decimal(4,2)", Decimal(9, 1), "100.0", "out of range"),
            ("decimal(4,2)", Text, "1e999999999", "out of range"),
            ("decimal(4,2) unsigned", Int, "-1", "out of range"),
            ("double", Double, "NaN", "not a number"),
            ("double", Double, "Infinity", "out of range"),
            ("float", Double, "1e39", "out of range"),
            ("date", Text, "2021-02-30", "not a date"),
            ("date", Text, "0000-00-00", "not a date"),
            ("date", Date, "10000-01-01", "out of range"),
            ("date", Timestamp, "2020-09-01 00:00:01", "time of day"),
            ("time", Text, "839:00:00", "out of range"),
            ("time", Int, "1230", "not a time"),
            ("char(3)", Text, "a ", "trailing spaces"),
            ("varchar(2)", Text, "ab ", "too long"),
            ("tinytext", Text, &"中".repeat(86), "too long"),
            ("text CHARSET utf8mb3", Text, "👑", "utf8mb4"),
            ("binary(3)", Binary, "ab", "padded"),
            ("varbinary(1)", Binary, "ab", "too long"),
            ("enum('a','b')", Text, "A", "list"),
            ("enum('a','b')", Int, "2", "list"),
            ("set('a','b')", Text, "b,a", "reordered"),
            ("set('a','b')", Text, "a,a", "merged"),
        ] {
            for round in [false, true] {
                let job = job(db, declared, &hive_type, &[value.as_bytes()]).with(|export| export.round = round);
                job.fails(&db.url(), &["v = ", "with id = 1", reason]);
            }
        }
        job(db, "text", &Binary, &[b"a", b"\xFF"]).fails(&db.url(), &["with id = 2", "not UTF-8"]);
        job(db, "timestamp NULL", &Date, &[b"1960-01-01"]).fails(&db.url(), &["v", "at row 1"]);
    });
}

#[test]
fn digits_are_lost_only_with_round() {
    on_each_path(|db, _| {
        for (declared, hive_type, value, rounded) in [
            ("int", Double, "-1.5", "-2"),
            ("decimal(5,2)", Double, "0.30000000000000004", "0.30"),
            ("decimal(5,2)", Decimal(9, 3), "99.995", "100.00"),
            ("decimal(5,2)", Text, "1e-999999999", "0.00"),
            ("float", Int, "16777217", "16777200"),
            ("double(5,2)", Double, "1.256", "1.26"),
            ("datetime", Timestamp, "1969-12-31 23:59:59.5", "1970-01-01 00:00:00"),
            ("datetime(3)", Text, "2020-09-01 10:00:00.1234", "2020-09-01 10:00:00.123"),
            ("time", Text, "-1:59:59.5", "-02:00:00"),
        ] {
            let job = job(db, declared, &hive_type, &[value.as_bytes()]);
            job.fails(&db.url(), &["digits would be lost", "--round"]);
            job.with(|export| export.round = true).run(&db.url()).unwrap();
            assert_eq!(db.value("SELECT v FROM t"), rounded, "{value} into {declared}");
        }
    });
}

#[test]
fn a_lone_empty_string_is_a_row_and_an_array_is_json() {
    on_each_path(|db, _| {
        Job::new(&[("v", Text)]).rows(&["", "NULL", ""]).run(&db.url()).unwrap();
        let mut lists = ListBuilder::new(StringBuilder::new());
        lists.append_value([Some("a\""), None]);
        let job = Job::new(&[("v", HiveType::Array(Box::new(Text)))]).arrays(vec![Arc::new(lists.finish())]);
        job.mode(Mode::Append).run(&db.url()).unwrap();
        assert_eq!(db.lines("SELECT v FROM t"), ["", "NULL", "", r#"["a\"",null]"#]);
    });
}

#[test]
fn a_row_may_be_larger_than_a_packet() {
    on_each_path(|db, method| {
        let (text, bytes) = ("中'\\".repeat(SMALL_PACKET / 5), vec![0xFF; SMALL_PACKET]);
        let job = Job::new(&[("id", Int), ("a", Text), ("b", Binary)]);
        let large = text.as_bytes();
        let columns =
            [vec![&b"1"[..], b"2", b"3", b"4"], vec![b"x", large, b"NULL", large], vec![b"y", &bytes, &bytes, b""]];
        job.clone().columns(&columns).run(&db.url()).unwrap();
        let same = format!("a = REPEAT('中''\\\\', {}), b = REPEAT(X'FF', {SMALL_PACKET})", SMALL_PACKET / 5);
        assert_eq!(db.lines(&format!("SELECT id, {same} FROM t")), ["1|0|0", "2|1|1", "3|NULL|1", "4|1|0"]);
        if method == Method::Inserts {
            let too_large = job.rows(&[format!("5|{text}{text}|")]).mode(Mode::Append);
            too_large.fails(&db.url(), &["a has", "row 1", "max_allowed_packet"]);
        }
    });
}
