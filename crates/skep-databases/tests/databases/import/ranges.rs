//! Ranges cover each row once.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use skep_testkit::{Database, Flavor, MariaDb};

use super::*;

/// Enough for two readers, after repeated keys are left out.
const ROWS: usize = 1500;

#[track_caller]
fn assert_each_row_once(database: &Database, name: &str, condition: &str, readers: usize) {
    let selection = filtered(only(table(name), &["n"]), condition);
    let (source, selections) = (connect(&database.url()), [selection]);
    let snapshot = if readers > 1 {
        parallel_snapshot(&source, &selections, 2)
    } else {
        source.snapshot(&selections, Some(2)).unwrap()
    };
    let reading = snapshot.read(&selections[0], None).unwrap();
    assert_eq!(reading.readers().len(), readers, "{name}");
    let (read, expected) =
        (lines(&reading).unwrap(), database.lines(&format!("SELECT n FROM {name} WHERE {condition}")));
    assert!(read == sorted(expected), "{} rows from {}", read.len(), database.lines("SHOW CREATE TABLE t")[0]);
}

/// Fills tables that have the key `(a)` or `(a, b)` with random literals, and reads them in ranges.
fn check(keys: &[&str], literals: impl Strategy<Value = String>) {
    let database = MariaDb::shared().database();
    let config = ProptestConfig {
        cases: 3,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let test = |values: Vec<String>| {
        let rows: Vec<_> = values.iter().enumerate().map(|(n, key)| format!("({n}, {key})")).collect();
        for key in keys {
            let parts = if key.contains(", b ") { "a, b" } else { "a" };
            database.run(&format!(
                "SET sql_mode = 'ALLOW_INVALID_DATES'; DROP TABLE IF EXISTS t; CREATE TABLE t (n int, {key}, PRIMARY KEY ({parts}));
                 INSERT IGNORE INTO t VALUES {}; ANALYZE TABLE t",
                rows.join(",")
            ));
            assert_each_row_once(&database, "t", "TRUE", 2);
        }
        Ok(())
    };
    TestRunner::new(config).run(&vec(literals, ROWS), test).unwrap();
}

#[test]
fn dense_integers() {
    check(&["a int"], (-1000..1000).prop_map(|key: i32| key.to_string()));
    check(&["a bigint unsigned"], (u64::MAX - 2000..=u64::MAX).prop_map(|key| key.to_string()));
}

#[test]
fn numbers_with_gaps_and_skew() {
    let keys = prop_oneof![8 => 0..3000_i64, 1 => any::<i64>(), 4 => i64::MAX - 3000..=i64::MAX, 1 => Just(i64::MIN)];
    check(&["a bigint", "a decimal(50,20)", "a bigint zerofill"], keys.prop_map(|key| key.to_string()));
}

#[test]
fn text_in_any_collation() {
    let collations = ["utf8mb4_general_ci", "utf8mb4_unicode_ci", "utf8mb4_bin", "utf8mb4_czech_ci"];
    let no_pad: &[_] = Flavor::pick(
        &["utf8mb4_nopad_bin"],
        &["utf8mb4_0900_ai_ci", "utf8mb4_0900_as_cs", "utf8mb4_0900_bin", "utf8mb4_zh_0900_as_cs"],
    );
    let others = ["gbk_chinese_ci", "latin1_german2_ci", "utf8mb3_general_ci", "utf16_general_ci"];
    let mut keys: Vec<_> =
        collations.iter().chain(no_pad).chain(&others).map(|name| format!("a varchar(9) COLLATE {name}")).collect();
    keys.extend(["a char(9) COLLATE utf8mb4_general_ci".into(), "a varbinary(30)".into(), "a binary(30)".into()]);
    if Flavor::current() == Flavor::MySql {
        keys.extend(no_pad.iter().map(|name| format!("a char(9) COLLATE {name}")));
    }
    let text =
        "[aAbBcChHsSeéäß0-3 \t\0'\\\\%_:订单👑]{0,6}".prop_map(|text| format!("_utf8mb4 X'{}'", hex::encode(text)));
    check(&keys.iter().map(String::as_str).collect::<Vec<_>>(), text);
}

#[test]
fn uuids() {
    let uuid = "'[0-9a-f]{8}-[0-9a-f]{4}-[1467][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}'";
    check(&[Flavor::pick("a uuid", "a varchar(36)"), "a char(36)"], uuid);
}

#[test]
fn dates_of_which_some_are_impossible() {
    let dates = prop_oneof![
        30 => "'[0-9]{4}-0[1-9]-[12][0-8] 0[0-9]:00:00\\.[0-9]{6}'",
        1 => "'(0000|2024)-0[02]-(00|01|31)'",
    ];
    check(&["a date", "a datetime(6)"], dates);
}

#[test]
fn composite_keys() {
    let keys = ["a int, b varchar(9)", "a varchar(9), b varchar(9)"];
    check(&keys, "[1112], '[a-dA-D0-9]{1,4}'");
    check(&["a int, b enum('z', 'y', 'x')"], "[0-9]{1,3}, '[xyz]'");
}

#[test]
fn filters_and_tables_that_cannot_be_split() {
    let database = MariaDb::shared().database();
    let (no_pad, no_pad_readers) = Flavor::pick(("utf8mb4_nopad_bin", 1), ("utf8mb4_0900_ai_ci", 2));
    database.run(&format!(
        "CREATE TABLE t (n int PRIMARY KEY) SELECT seq AS n FROM seq_1_to_2000;
         CREATE TABLE by_unique (n int NOT NULL UNIQUE) SELECT n FROM t;
         CREATE TABLE no_key SELECT n % 10 AS n FROM t;
         CREATE TABLE null_keys (n int UNIQUE) SELECT IF(n % 3, n, NULL) AS n FROM t;
         CREATE TABLE no_snapshot (n int PRIMARY KEY) ENGINE = MyISAM SELECT n FROM t;
         CREATE TABLE no_pad (n char(9) COLLATE {no_pad} PRIMARY KEY) SELECT n FROM t;
         CREATE VIEW v AS SELECT n FROM t; ANALYZE TABLE t, by_unique, no_pad"
    ));
    for (condition, readers) in [("n % 1999 = 1", 2), ("n < 900 OR n > 1990", 2), ("n > 1990 -- few", 1), ("FALSE", 1)]
    {
        assert_each_row_once(&database, "t", condition, readers);
    }
    assert_each_row_once(&database, "no_pad", "TRUE", no_pad_readers);
    assert_each_row_once(&database, "by_unique", "TRUE", 2);
    assert_each_row_once(&database, "t", "n IN (SELECT n FROM no_key)", 1);
    for name in ["no_key", "null_keys", "no_snapshot", "v"] {
        assert_each_row_once(&database, name, "TRUE", 1);
    }
}

#[test]
fn every_kind_of_key_gives_many_ranges_that_the_server_reads_by_its_index() {
    // The counters are those of the whole server.
    let server = MariaDb::start(&[]);
    let database = server.database();
    let counter = |names: &str| -> usize {
        let counters = database.rows(&format!("SHOW GLOBAL STATUS WHERE Variable_name RLIKE '{names}'"));
        counters.iter().map(|counter| counter[1].parse::<usize>().unwrap()).sum()
    };
    let work = || [counter("^Com_stmt_execute$"), counter("^Handler_read_(rnd_)?next$")];
    for (declared, value) in [
        ("int", "seq"),
        ("bigint", "IF(seq = 1, -1e18, seq)"),
        ("decimal(30,5)", "seq / 8"),
        ("varchar(32) charset gbk", "MD5(seq)"),
        ("varchar(32) COLLATE utf8mb4_unicode_ci", "MD5(seq)"),
        ("binary(16)", "UNHEX(MD5(seq))"),
        (Flavor::pick("uuid", "char(36)"), "UUID()"),
        ("datetime", "'2024-01-01' + INTERVAL seq HOUR"),
    ] {
        for key in ["a", "tenant, a"] {
            database.run(&format!(
                "DROP TABLE IF EXISTS t; CREATE TABLE t (tenant int, a {declared}, PRIMARY KEY ({key}))
                 SELECT 1 AS tenant, {value} AS a FROM seq_1_to_4000; ANALYZE TABLE t"
            ));
            let reading = parallel_snapshot(&connect(&database.url()), &[table("t")], 2).read(&table("t"), None);
            let before = work();
            assert_eq!(lines(&reading.unwrap()).unwrap().len(), 4000);
            let after = work();
            let (ranges, rows) = (after[0] - before[0], after[1] - before[1]);
            // A busy machine makes the server seem distant, and the ranges fewer.
            assert!(ranges >= 4 && rows < 3 * 4000, "{declared} ({key}): {ranges} ranges read {rows} rows");
        }
    }
}

#[test]
fn a_few_new_rows_are_found_by_their_indexes_on_one_connection() {
    let database = MariaDb::shared().database();
    database.run(
        "CREATE TABLE t (id int PRIMARY KEY, a datetime, b timestamp NULL, note text, KEY (a), KEY (b));
         INSERT INTO t (id, a) SELECT seq, '2024-01-01' + INTERVAL seq DAY FROM seq_1_to_4000; ANALYZE TABLE t",
    );
    let snapshot = parallel_snapshot(&connect(&database.url()), &[table("t")], 2);
    for (floor, readers, rows) in [("2034-12-14", 1, 1), ("2024-01-03", 2, 3999)] {
        let reading = snapshot.read(&table("t"), Some(&Since { columns: vec![1, 2], floor: time(floor) })).unwrap();
        assert_eq!((reading.readers().len(), lines(&reading).unwrap().len()), (readers, rows));
    }
}
