//! SQLite's loose types.

use skep_error::Kind;
use tempfile::TempDir;

use super::*;
use crate::sqlite_file::File;

fn one_column(declared: &str, values: &str) -> File {
    File::with(&format!("CREATE TABLE t (id INTEGER PRIMARY KEY, v {declared}); INSERT INTO t (v) VALUES ({values})"))
}

#[test]
fn types_come_from_declarations_or_else_from_values() {
    for (declared, values, hive_type, expected) in [
        ("TINYINT", "-9223372036854775808), (NULL", "bigint", "-9223372036854775808,NULL"),
        ("REAL", "1), (0.1", "double", "0.1,1.0"),
        ("DECIMAL(10, 2)", "0.1 + 0.2), (5), ('-19.99'", "decimal(10,2)", "-19.99,0.30,5.00"),
        ("NUMERIC(30,20)", "1.5", "decimal(30,20)", "1.50000000000000000000"),
        ("BOOLEAN", "0), (1), ('TRUE'", "boolean", "false,true,true"),
        ("DATE", "'0001-01-01'), ('2024-03-01T00:00:00'", "date", "0001-01-01,2024-03-01"),
        ("DATETIME", "'2024-03-01'), ('2024-03-01 08:30'", "timestamp", "2024-03-01 00:00:00,2024-03-01 08:30:00"),
        ("TIMESTAMP", "'2024-03-01T08:30:00.123456Z'", "timestamp", "2024-03-01 08:30:00.123456"),
        ("TIMESTAMP", "'2024-03-01 07:30:00+08:00'", "timestamp", "2024-02-29 23:30:00"),
        ("VARCHAR(1)", "'👑 long'), (7", "string", "7,👑 long"),
        ("", "1), (2", "bigint", "1,2"),
        ("NUMERIC", "1), (2.5", "double", "1.0,2.5"),
        ("", "1), ('a'), (2.5", "string", "1,2.5,a"),
        ("", "NULL", "string", "NULL"),
    ] {
        let file = one_column(declared, values);
        for selection in [only(table("T"), &["V"]), query("SELECT v FROM t; -- all")] {
            assert_eq!(types(&file.source().describe(&selection).unwrap()), [hive_type], "{declared}");
            assert_eq!(read(&file.source(), &selection).join(","), expected, "{declared}");
        }
    }
    let file = one_column("BLOB", "X'FF'");
    let computed = query("SELECT count(*), avg(id) AS mean, hex(v), v FROM t");
    assert_eq!(types(&file.source().describe(&computed).unwrap()), ["bigint", "double", "string", "binary"]);
}

#[test]
fn a_value_that_does_not_fit_is_refused_with_its_row() {
    for (declared, value, fault) in [
        ("INT", "'n/a'", "v = 'n/a' is not a valid bigint"),
        ("INT", "1.5", "v = 1.5 is not a valid bigint"),
        ("BOOLEAN", "2", "v = 2 is not a valid boolean"),
        ("DECIMAL(4,2)", "1.005", "v = 1.005 does not fit decimal(4,2)"),
        ("DECIMAL(4,2)", "100", "v = 100 does not fit decimal(4,2)"),
        ("DECIMAL(4,2)", "9e999", "v = inf does not fit decimal(4,2)"),
        ("DATE", "'2024-03-01 08:00:00'", "v = '2024-03-01 08:00:00' is not a valid date"),
        ("DATE", "'2023-02-30'", "v = '2023-02-30' is not a valid date"),
        ("DATETIME", "1700000000", "v = 1700000000 is not a valid timestamp"),
        ("TEXT", "X'E8AE'), (X'A2'", "v = '\u{fffd}' is not UTF-8 text"),
    ] {
        let message = failure(&one_column(declared, &format!("NULL), ({value}")).source(), &table("t"));
        assert_holds(&message, &format!("cannot read t: {fault}, in the row with id = 2; correct the value"));
    }
    let mixed = one_column("", "0.5), (9007199254740993");
    assert_holds(&failure(&mixed.source(), &table("t")), "9007199254740993 is not a valid double");
    assert_eq!(read(&mixed.source(), &query("SELECT CAST(v AS CHAR) FROM t")), ["0.5", "9007199254740993"]);
}

#[test]
fn times_in_every_spelling_meet_a_floor() {
    let values = "'2024-03-01T09:00:00'), ('2024-03-01 10:00'), ('2024-03-01T10:00:00.000Z'), ('2024-03-02'),
                  ('2024-03-01 17:00:00+08:00'), ('2024-03-01 09:00:00-01:00'";
    assert_eq!(ids(&one_column("DATETIME", values).source(), &[1], time("2024-03-01 10:00:00")), "2346");
}

#[test]
fn a_missing_file_is_not_created() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("missing.db");
    assert_eq!(Source::connect(&Connection::Sqlite(path.clone())).err().unwrap().kind(), Kind::NotFound);
    assert!(!path.exists());
}

#[test]
fn its_own_tables_are_not_listed() {
    let file = File::with("CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT)");
    assert_eq!(file.source().tables().unwrap(), ["t"]);
    assert_holds(&failure(&file.source(), &query("DELETE FROM t RETURNING id")), "it would change the database");
}
