//! Exports to a SQLite file.

use std::path::PathBuf;

use rusqlite::Connection;
use skep_databases::Mode;
use skep_types::HiveType::{
    self, BigInt, Binary, Boolean, Date, Decimal, Double, Float, Int, String as Text, Timestamp,
};
use tempfile::TempDir;

use super::Job;

struct File(TempDir);

impl File {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn with(sql: &str) -> Self {
        let file = Self::new();
        Connection::open(file.path()).unwrap().execute_batch(sql).unwrap();
        file
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("report.db")
    }

    fn url(&self) -> String {
        format!("sqlite://{}", self.path().display())
    }

    /// The rows of `t` as literals, which show how each value is stored.
    fn lines(&self, columns: &[&str]) -> Vec<String> {
        let literals: Vec<_> = columns.iter().map(|column| format!("quote({column})")).collect();
        let connection = Connection::open(self.path()).unwrap();
        let mut query = connection.prepare(&format!("SELECT {} FROM t", literals.join(" || '|' || "))).unwrap();
        query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }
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
        let file = File::new();
        let job = Job::new(&[("金额 `desc`", hive_type)]).rows(&[value, "NULL"]);
        let job = job.with(|export| export.columns[0].comment = Some("a */ b".into()));
        assert_eq!(job.clone().then_fail().run(&file.url()).unwrap_err().to_string(), "the query failed");
        assert!(!file.path().exists());
        assert!(job.run(&file.url()).unwrap().created_table);
        assert_eq!(file.lines(&["\"金额 `desc`\""]), [stored, "NULL"]);
    }
}

#[test]
fn each_mode_touches_only_its_rows() {
    let file = File::with(
        "CREATE TABLE T (ID INTEGER PRIMARY KEY, name TEXT, note DEFAULT 'new', twice AS (id * 2));
                           INSERT INTO t VALUES (1, 'a', 'old'), (2, 'b', 'old')",
    );
    Job::names().fails(&file.url(), &["--append"]);
    Job::names().rows(&["1|x", "3|c"]).mode(Mode::Upsert).run(&file.url()).unwrap();
    assert_eq!(Job::names().rows(&["4|b"]).replace(Some("name = 'b'")).run(&file.url()).unwrap().deleted, 1);
    Job::new(&[("name", Text), ("twice", Int)]).rows(&["d|10"]).mode(Mode::Append).run(&file.url()).unwrap();
    let expected = ["1|'x'|'old'|2", "3|'c'|'new'|6", "4|'b'|'new'|8", "5|'d'|'new'|10"];
    assert_eq!(file.lines(&["id", "name", "note", "twice"]), expected);
}

#[test]
fn a_failure_at_the_last_row_changes_nothing() {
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
    assert_eq!(file.lines(&["id", "name"]), ["1|'old'"]);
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
            Ok(stored) => assert_eq!(job.run(&file.url()).map(|_| file.lines(&["v"])).unwrap(), [stored]),
            Err(reason) => drop(job.fails(&file.url(), &["v = ", "row 1", reason])),
        }
    }
}
