//! Declaring SerDes, and tables whose partitions differ in format and columns.

use itertools::Itertools;
use skep_formats::Serde;

use crate::support::Engine;

const CSV: &str = "'org.apache.hadoop.hive.serde2.OpenCSVSerde'";

fn lines(engine: &mut Engine, script: &str) -> Vec<String> {
    engine.rows(script).iter().map(|row| row.join("|")).collect()
}

fn error(engine: &mut Engine, script: &str) -> String {
    engine.run(script).unwrap_err().to_string()
}

#[test]
fn a_table_gives_back_its_class_and_the_rows_written() {
    let mut engine = Engine::new();
    for class in Serde::ALL.map(Serde::class) {
        let create = format!(
            "CREATE TABLE t (id int, name string) ROW FORMAT SERDE '{class}'
             WITH SERDEPROPERTIES ('field.delim'='@#', 'input.regex'='(\\\\d+) (.*)') STORED AS TEXTFILE"
        );
        let shown = lines(&mut engine, &format!("{create}; SHOW CREATE TABLE t")).join("\n");
        let described = lines(&mut engine, &format!("DROP TABLE t; {shown}; DESCRIBE FORMATTED t"));
        assert!(described.contains(&format!("SerDe Library:|{class}|")), "{described:?}");
        let script = "INSERT INTO t VALUES (1, '华,\"@'), (2, NULL); SELECT * FROM t";
        if class.ends_with("RegexSerDe") {
            assert!(error(&mut engine, script).ends_with("RegexSerDe only reads"));
        } else {
            assert_eq!(lines(&mut engine, script), ["1|华,\"@", "2|NULL"]);
        }
        engine.run("DROP TABLE t").unwrap();
    }
}

#[test]
fn every_column_of_a_csv_table_is_a_string() {
    let script = format!(
        "CREATE TABLE t ROW FORMAT SERDE {CSV} AS SELECT 10 AS id UNION ALL SELECT 9;
         ALTER TABLE t ADD COLUMNS (day date)"
    );
    let mut engine = Engine::new();
    assert_eq!(lines(&mut engine, &format!("{script}; DESCRIBE t")), ["id|string|", "day|string|"]);
    assert_eq!(lines(&mut engine, "SELECT max(id), max(day) FROM t"), ["9|NULL"]);
}

#[test]
fn a_serde_that_cannot_work_is_refused_at_once() {
    let regex = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.RegexSerDe'";
    for (definition, message) in [
        (format!("(a int) ROW FORMAT SERDE {CSV} STORED AS PARQUET"), "this SerDe does not read the file format"),
        (format!("(a int) {regex}"), "RegexSerDe has no pattern"),
        (format!("(a int) {regex} WITH SERDEPROPERTIES ('input.regex'='a)(b')"), "is not a regular expression"),
        (format!("(a array<int>) {regex} WITH SERDEPROPERTIES ('input.regex'='(a)')"), "cannot read the array<int>"),
        ("(a int) TBLPROPERTIES ('serialization.encoding'='UTF-16')".into(), "'UTF-16' is not supported"),
    ] {
        let error = error(&mut Engine::new(), &format!("CREATE TABLE t {definition}"));
        assert!(error.contains(message), "{error}");
    }
}

const FORMATS: [&str; 6] = ["csv", "avro", "jsonfile", "orc", "parquet", "textfile"];

/// A table `t`, now in Parquet, with one row in a partition of each format.
fn mixed() -> Engine {
    let mut engine = Engine::new();
    engine.run("CREATE TABLE t (id int, name string) PARTITIONED BY (p string)").unwrap();
    for format in FORMATS {
        let set = if format == "csv" { format!("SERDE {CSV}") } else { format!("FILEFORMAT {format}") };
        let script = format!(
            "ALTER TABLE t SET {set};
             ALTER TABLE t REPLACE COLUMNS (id int, name string);
             INSERT INTO t PARTITION (p='{format}') VALUES (7, 'a')"
        );
        engine.run(&script).unwrap();
    }
    engine.run("ALTER TABLE t SET FILEFORMAT PARQUET").unwrap();
    engine
}

fn in_each(row: &str) -> Vec<String> {
    FORMATS.iter().map(|format| format!("{row}|{format}")).sorted().collect()
}

#[test]
fn partitions_of_every_format_follow_added_and_widened_columns() {
    for cascade in ["", "CASCADE"] {
        let mut engine = mixed();
        assert_eq!(lines(&mut engine, "SELECT * FROM t WHERE id = 7 ORDER BY p"), in_each("7|a"));
        for (change, row) in [
            ("ADD COLUMNS (tags array<int>)", "7|a|NULL"),
            ("CHANGE id id decimal(12,1)", "7.0|a|NULL"),
            ("CHANGE id id double", "7.0|a|NULL"),
            ("REPLACE COLUMNS (id string)", "7"),
        ] {
            let script = format!("ALTER TABLE t {change} {cascade}; SELECT * FROM t ORDER BY p");
            assert_eq!(lines(&mut engine, &script), in_each(row), "{change} {cascade}");
        }
    }
}

#[test]
fn a_column_is_renamed_only_where_its_values_follow() {
    for cascade in ["", "CASCADE"] {
        let (mut engine, rename) = (mixed(), format!("ALTER TABLE t CHANGE name title string {cascade}"));
        for format in FORMATS.iter().filter(|format| !["csv", "textfile"].contains(format)) {
            assert!(error(&mut engine, &rename).contains("files know the column as `name`"), "{format}");
            engine.run(&format!("ALTER TABLE t DROP PARTITION (p='{format}')")).unwrap();
        }
        assert_eq!(lines(&mut engine, &format!("{rename}; SELECT title FROM t")), ["a", "a"]);
    }
}

#[test]
fn an_old_partition_is_overwritten_but_never_mixed() {
    let mut engine = mixed();
    engine.run("ALTER TABLE t ADD COLUMNS (n int)").unwrap();
    for format in FORMATS {
        let write = |how| format!("INSERT {how} TABLE t PARTITION (p='{format}') VALUES (8, 'b', 1)");
        if format == "parquet" {
            let script = format!("{}; SELECT id, n FROM t WHERE p = 'parquet' ORDER BY id", write("INTO"));
            assert_eq!(lines(&mut engine, &script), ["7|NULL", "8|1"]);
        } else {
            assert!(error(&mut engine, &write("INTO")).contains("another format than its table"));
        }
        engine.run(&write("OVERWRITE")).unwrap();
    }
    assert_eq!(lines(&mut engine, "SELECT * FROM t ORDER BY p"), in_each("8|b|1"));
}

#[test]
fn a_table_is_rewritten_from_its_own_old_partitions() {
    let script = "INSERT OVERWRITE TABLE t PARTITION (p) SELECT id + 1, name, p FROM t;
        INSERT INTO t PARTITION (p) SELECT * FROM t;
        SELECT sum(id), max(name), p FROM t GROUP BY p ORDER BY p";
    assert_eq!(lines(&mut mixed(), script), in_each("16|a"));
}
