//! Exports to a SQLite file.

use skep_databases::Mode;
use skep_types::HiveType::{
    self, BigInt, Binary, Boolean, Date, Decimal, Double, Float, Int, String as Text, Timestamp,
};

use super::Job;
use crate::sqlite_file::File;

/// The rows of `t` as literals, which show how each value is stored.
fn literals(file: &File, columns: &[&str]) -> Vec<String> {
    let literals: Vec<_> = columns.iter().map(|column| format!("quote({column})")).collect();
    file.lines(&format!("SELECT {} FROM t", literals.join(", ")))
}

#[test]
fn a_missing_file_and_table_are_created_only_on_success() {
    let cases: [(HiveType, &str, &str); 10] = [
        (Boolean, "true", "1"),
        (BigInt, "-9223372036854775808", "-9223372036854775808"),
        (Float, "0.1", "0.1"),
        (Decimal(15, 2), "9999999999999.75", "9999999999999.75"),
        (Decimal(18, 0), "999999999999999999", "999999999999999999"),
        (Decimal(17, 2), "99999999999999.99", "'99999999999999.99'"),
        (Text, "007", "'007'"),
        (Binary, "a", "X'61'"),
        (Date, "0001-01-01", "'0001-01-01'"),
        (Timestamp, "2020-09-01 10:00:00.000001", "'2020-09-01 10:00:00.000001'"),
    ];
    for (hive_type, value, stored) in cases {
        let file = File::missing();
        let job = Job::new(&[("金额 `desc`", hive_type)]).rows(&[value, "NULL"]);
        let job = job.with(|export| export.columns[0].comment = Some("a */ b".into()));
        assert_eq!(job.clone().then_fail().run(&file.url()).unwrap_err().to_string(), "the query failed");
        assert!(!file.path().exists());
        assert!(job.run(&file.url()).unwrap().created_table);
        assert_eq!(literals(&file, &["\"金额 `desc`\""]), [stored, "NULL"]);
    }
}

#[test]
fn conflict_clauses_and_triggers_cannot_drop_rows() {
    let file = File::with(
        "CREATE TABLE t (id INT PRIMARY KEY, name TEXT UNIQUE ON CONFLICT REPLACE);
                           CREATE TRIGGER drops BEFORE INSERT ON t WHEN new.id = 13 BEGIN SELECT RAISE(IGNORE); END;
                           INSERT INTO t VALUES (1, 'old')",
    );
    let job = Job::names().many_names();
    job.clone().rows(&["2|old"]).mode(Mode::Append).fails(&file.url(), &["row 30001", "t.name"]);
    job.clone().rows(&["2|old"]).mode(Mode::Upsert).fails(&file.url(), &["t.name"]);
    job.clone().rows(&["1000|again"]).mode(Mode::Upsert).fails(&file.url(), &["same key twice", "id = 1000"]);
    job.clone().rows(&["13|a"]).replace(None).fails(&file.url(), &["took 30000 of the 30001"]);
    job.replace(Some("id < 30999")).fails(&file.url(), &["1 of the 30000"]);
    assert_eq!(literals(&file, &["id", "name"]), ["1|'old'"]);
}

#[test]
fn what_affinity_would_alter_is_refused() {
    for (declared, hive_type, value, outcome) in [
        ("INTEGER", Text, "12", Ok("12")),
        ("INTEGER", Double, "1.5", Err("--round")),
        ("INTEGER", Decimal(20, 0), "18446744073709551615", Err("out of range")),
        ("INTEGER PRIMARY KEY", Int, "NULL", Err("number of its own")),
        ("REAL", Double, "NaN", Err("not a number")),
        ("", Double, "NaN", Err("not a number")),
        ("", Decimal(5, 2), "1.5", Ok("'1.50'")),
        ("DECIMAL(30,2)", Decimal(30, 2), "1.5", Ok("1.5")),
        ("DECIMAL(30,2)", Decimal(30, 2), "99999999999999.99", Err("rounded")),
        ("NUMERIC", Decimal(30, 2), "99999999999999.99", Err("rounded")),
        ("STRING", Text, "007", Err("written differently")),
        ("STRING", Text, "7 up", Ok("'7 up'")),
        ("VARCHAR(1)", Date, "2020-09-01", Ok("'2020-09-01'")),
    ] {
        let file = File::with(&format!("CREATE TABLE t (v {declared})"));
        let job = Job::new(&[("v", hive_type)]).rows(&[value]);
        match outcome {
            Ok(stored) => assert_eq!(job.run(&file.url()).map(|_| literals(&file, &["v"])).unwrap(), [stored]),
            Err(reason) => drop(job.fails(&file.url(), &["v = ", "row 1", reason])),
        }
    }
}
