//! `skep verify`.

use std::collections::BTreeMap;
use std::io;

use serde_json::{Value, json};

use crate::home::{Home, Run, assert_mentions};
use crate::incremental::Feed;

const SHOP: &str = "CREATE TABLE t (Id INT PRIMARY KEY, v VARCHAR(200), n DECIMAL(6,2));
    INSERT INTO t VALUES (-1, 'a', 1.5), (2, '', 2), (3, NULL, NULL), (10, 'null', 4)";

fn imported(setup: &str, flags: &str) -> Feed {
    let feed = Feed::new(setup, flags);
    feed.home.ok(&feed.line());
    feed
}

fn line(feed: &Feed, flags: &str) -> String {
    format!("verify {} t --against ods.t {flags}", feed.db.url())
}

/// The differences on stdout. The exit code must agree with them.
#[track_caller]
fn listed(home: &Home, line: &str) -> Vec<String> {
    let run = Run::of(&mut home.command(line));
    let code = i32::from(!run.stdout.is_empty());
    run.expect(code).stdout.lines().map(str::to_owned).collect()
}

#[track_caller]
fn differences(feed: &Feed, flags: &str) -> Vec<String> {
    listed(&feed.home, &line(feed, flags))
}

fn report(feed: &Feed, flags: &str) -> Value {
    Run::of(&mut feed.home.command(&line(feed, &format!("--json {flags}")))).json()
}

fn counts(report: &Value) -> [u64; 4] {
    ["missing", "extra", "changed", "doubled"].map(|kind| report[kind].as_u64().expect(kind))
}

#[test]
fn each_kind_of_difference_is_counted_and_named_in_key_order() {
    for format in ["parquet", "text"] {
        let feed = imported(SHOP, &format!("--stored-as {format}"));
        assert_mentions(&feed.home.ok(&line(&feed, "")).stderr, &["4 rows of t with 4 rows of ods.t", "; equal"]);
        feed.home.sql("insert into ods.t select * from ods.t where id = 2");
        feed.db.run(
            "DELETE FROM t WHERE id = 10; INSERT INTO t VALUES (9, 'b', 0); UPDATE t SET v = '' WHERE id = 3;
             UPDATE t SET v = 'A', n = 1.51 WHERE id = -1",
        );
        let expected = [
            "changed  Id = -1: v is 'A' in t, 'a' in ods.t; n is 1.51 in t, 1.50 in ods.t",
            "doubled  Id = 2: 1 row in t, 2 rows in ods.t",
            "changed  Id = 3: v is '' in t, NULL in ods.t",
            "missing  Id = 9: only in t",
            "extra    Id = 10: only in ods.t",
        ];
        assert_eq!(differences(&feed, ""), expected);
        assert_eq!(differences(&feed, "--limit 2"), expected[..2]);

        let report = report(&feed, "--limit 3");
        assert_eq!((counts(&report), &report["status"]), ([1, 1, 2, 1], &json!("different")));
        let change = json!({ "name": "v", "source": "", "against": null });
        assert_eq!(
            report["differences"][2],
            json!({ "kind": "changed", "key": { "Id": "3" }, "source_rows": 1, "against_rows": 1, "columns": [change] })
        );
    }
}

#[test]
fn what_a_cursor_cannot_see_is_found() {
    let feed = imported(
        "CREATE TABLE t (id INT PRIMARY KEY, v CHAR(1), at DATETIME);
         INSERT INTO t VALUES (1, 'a', '2024-01-01'), (2, 'b', '2024-01-01'), (3, 'c', '2024-03-01')",
        "--incremental at",
    );
    feed.db.run("DELETE FROM t WHERE id = 1; UPDATE t SET v = 'x' WHERE id = 2");
    feed.db.run("INSERT INTO t VALUES (4, 'd', '2024-02-01')");
    assert_eq!(feed.load(), 0);
    assert_eq!(
        differences(&feed, ""),
        [
            "extra    id = 1: only in ods.t",
            "changed  id = 2: v is 'x' in t, 'b' in ods.t",
            "missing  id = 4: only in t"
        ]
    );
}

#[test]
fn values_compare_by_meaning_across_types() {
    let feed = Feed::new(
        "CREATE TABLE t (id INT PRIMARY KEY, a DECIMAL(6,2), b DECIMAL(6,2), c DATETIME, d TINYINT, e VARCHAR(9),
                         f DATE, g FLOAT, h VARBINARY(9));
         INSERT INTO t VALUES (1, 0.1, 1.5, '2024-03-01 12:00', 1, '07', '2024-03-01', 0.1, 'a\\0b');
         SET sql_mode = ''; INSERT INTO t (id, c) VALUES (2, '0000-00-00')",
        "",
    );
    feed.home.sql(
        "create database ods;
         create table ods.t (id string, a double, b string, c string, d boolean, e int, f timestamp, g double, h binary)
         stored as parquet;
         insert into ods.t values ('1', 0.1, '1.5', '2024-03-01 12:00:00.0', true, 7, '2024-03-01', 0.1, unhex('610062'));
         insert into ods.t (id) values ('2')",
    );
    assert_mentions(&feed.home.ok(&line(&feed, "")).stderr, &["zero dates read as NULL: 1"]);

    feed.db.run("UPDATE t SET h = x'00FF' WHERE id = 1; UPDATE t SET d = 2, e = 'null' WHERE id = 2");
    assert_eq!(
        differences(&feed, ""),
        [
            "changed  id = 1: h is x'00FF' in t, x'610062' in ods.t",
            "changed  id = 2: d is '2' in t, NULL in ods.t; e is 'null' in t, NULL in ods.t"
        ]
    );
}

#[test]
fn keys_may_be_composite_text_null_repeated_or_absent() {
    let feed = imported(
        "CREATE TABLE t (a VARCHAR(9), b DATE, v INT);
         INSERT INTO t VALUES ('k', NULL, 1), ('K', NULL, 2), ('k ', NULL, 3), (NULL, '2024-03-01', 4),
                              (NULL, '2024-03-01', 5), ('', NULL, 6), ('', NULL, 6)",
        "",
    );
    for flags in ["", "--key a,B", "--key b"] {
        assert_eq!(differences(&feed, flags), [""; 0]);
    }
    feed.db.run("UPDATE t SET v = 9 WHERE v = 4; DELETE FROM t WHERE v = 6 LIMIT 1");
    assert_eq!(
        differences(&feed, "--key a,b"),
        [
            "changed  a = NULL, b = '2024-03-01': v is 9 in t, 4 in ods.t",
            "doubled  a = '', b = NULL: 1 row in t, 2 rows in ods.t"
        ]
    );
    assert_eq!(
        differences(&feed, ""),
        [
            "extra    a = NULL, b = '2024-03-01', v = 4: only in ods.t",
            "missing  a = NULL, b = '2024-03-01', v = 9: only in t",
            "doubled  a = '', b = NULL, v = 6: 1 row in t, 2 rows in ods.t"
        ]
    );
}

#[test]
fn a_column_that_was_not_copied_is_a_difference_unless_it_is_left_out() {
    let feed = imported(SHOP, "--columns id,v --add origin=1");
    assert_eq!(differences(&feed, ""), ["missing  column n: not in ods.t"]);
    assert_mentions(&feed.home.ok(&line(&feed, "--columns V")).stderr, &["by the key Id", "only in ods.t: origin"]);
}

#[test]
fn filters_partitions_and_queries_narrow_the_sides() {
    let feed = imported(SHOP, "--partition dt=it\\'s --partition-by 'big=if(id > 2, id, null)'");
    feed.home.ok(&format!("import {} t --into ods.t --partition dt=2 --partition big=0", feed.db.url()));
    assert_eq!(counts(&report(&feed, "")), [0, 0, 0, 4]);
    for flags in [
        "--partition DT=it\\'s",
        "--partition dt=2 --where 'n > 1.5'",
        "--partition big=010 --where 'id = 10'",
        "--partition big=__HIVE_DEFAULT_PARTITION__ --where 'id < 3'",
        "--where 'id MOD 2 = 0' --against-where 'pmod(id, 2) = 0 and dt = \"2\"'",
    ] {
        assert_eq!(differences(&feed, flags), [""; 0], "{flags}");
    }
    assert_mentions(&feed.home.fails(&line(&feed, "--partition dt=3")), &["4 missing rows", "has no partition dt=3"]);
    assert_mentions(&feed.home.fails(&line(&feed, "--where 'id MOD 2 = 0'")), &["--against-where"]);
    let query = "--query 'SELECT id, n + (id = 2) AS n FROM t' --key id --partition dt=2";
    assert_eq!(
        listed(&feed.home, &format!("verify {} {query} --against ods.t", feed.db.url())),
        ["changed  id = 2: n is 3.00 in the query, 2.00 in ods.t"]
    );
}

#[test]
fn two_warehouse_tables_compare_with_a_tolerance() {
    let home = Home::new();
    home.sql(
        "create table a (k int, x double, y double, l array<int>) partitioned by (dt string, hour int);
         create table b (k bigint, x double, y decimal(4,1), l array<int>) partitioned by (dt string) stored as parquet;
         insert into a partition (dt = '1', hour = 0)
           values (1, 1.0, 5, array(1)), (1, 1.001, 3.01, array(1)), (2, cast('NaN' as double), 0, array(2));
         insert into b partition (dt = '1')
           values (1, 1.001, 5, array(1)), (1, 1.0, 3, array(1)), (2, cast('NaN' as double), 0, array(2));
         insert into a partition (dt = '2', hour = 0) values (3, 1000, 0, array(1));
         insert into b partition (dt = '2') values (3, 1001, 0, array(2))",
    );
    let compare = |flags: &str| listed(&home, &format!("verify a --against b {flags}"));
    assert_eq!(compare("--partition dt=1").len(), 4);
    assert_eq!(compare("--partition dt=1 --tolerance 0.02"), [""; 0]);
    assert_eq!(compare("--partition dt=1 --partition hour=0 --tolerance 0.02 --key k"), [""; 0]);
    assert_eq!(
        compare("--tolerance 0.02 --key k"),
        ["changed  k = 3: l is '[1]' in default.a, '[2]' in default.b; x is 1000.0 in default.a, 1001.0 in default.b"]
    );
}

#[test]
fn long_values_are_shown_where_they_part() {
    let feed = imported(&format!("{SHOP}; UPDATE t SET v = CONCAT(REPEAT('é', 120), 'a')"), "");
    feed.db.run("UPDATE t SET v = REPLACE(v, 'a', '\\n') WHERE id = 2");
    let lead = "é".repeat(30);
    assert_eq!(differences(&feed, ""), [format!("changed  Id = 2: v is ...'{lead}\\n' in t, ...'{lead}a' in ods.t")]);
}

#[test]
fn a_closed_pipe_does_not_hide_a_difference() {
    let feed = imported(SHOP, "--where 'id > 2'");
    let (_, unread) = io::pipe().unwrap();
    Run::of(feed.home.command(&line(&feed, "")).stdout(unread)).expect(1);
}

#[test]
fn wrong_usage_exits_with_2() {
    let feed = imported(SHOP, "");
    for (line, message) in [
        (line(&feed, "--key idd"), "--key names `idd`"),
        (line(&feed, "--columns w"), "--columns names `w`"),
        (line(&feed, "--partition dt=1"), "not a partition key"),
        (line(&feed, "--tolerance -1"), "0 or more"),
        (format!("verify {} --against ods.t", feed.db.url()), "no source table"),
    ] {
        assert_mentions(&Run::of(&mut feed.home.command(&line)).expect(2).stderr, &[message]);
    }
}

#[test]
fn rows_that_outgrow_memory_compare_the_same_with_any_key() {
    let feed = imported(
        "CREATE TABLE t (id INT PRIMARY KEY, k INT, v TEXT);
         INSERT INTO t SELECT seq, seq % 2, REPEAT(MD5(seq), 5) FROM seq_1_to_30000; ANALYZE TABLE t",
        "",
    );
    feed.home.write("home/config.toml", "[engine]\nmemory_mb = 1");
    feed.db.run("DELETE FROM t WHERE id IN (7, 29999); UPDATE t SET v = 'x' WHERE id % 1000 = 0");
    let by_id = report(&feed, "--jobs 3");
    assert_eq!((counts(&by_id), &by_id["differences"][1]["key"]["id"]), ([0, 2, 30, 0], &json!("1000")));
    assert_eq!(counts(&report(&feed, "--jobs 3 --key k")), [0, 0, 30, 2]);
}

#[test]
fn counts_and_order_agree_with_a_naive_comparison() {
    type Rows = Vec<(Option<i8>, &'static str)>;
    let mut random = fastrand::Rng::with_seed(1);
    let feed = imported("CREATE TABLE t (k INT, v VARCHAR(9))", "");
    for _ in 0..12 {
        let [source, copy]: [Rows; 2] = [(); 2].map(|()| {
            let mut row = || {
                let key = Some(random.i8(-9..9)).filter(|&key| key != 8);
                (key, random.choice(["NULL", "''", "'a'", "'A'", "'a '", "'null'"]).unwrap())
            };
            (0..30).map(|_| row()).collect()
        });
        let values = |rows: &Rows| {
            let rows: Vec<_> = rows.iter().map(|(key, value)| format!("({}, {value})", json!(key))).collect();
            rows.join(", ")
        };
        feed.db.run(&format!("DELETE FROM t; INSERT INTO t VALUES {}", values(&source)));
        feed.home.sql(&format!("insert overwrite table ods.t values {}", values(&copy)));

        let mut groups = BTreeMap::<_, [Vec<_>; 2]>::new();
        for (side, rows) in [source, copy].into_iter().enumerate() {
            rows.into_iter().for_each(|(key, value)| groups.entry(key).or_default()[side].push(value));
        }
        let (mut expected, mut keys) = ([0; 4], Vec::new());
        for (key, [mut old, mut new]) in groups {
            let found = match (old.len(), new.len()) {
                (rows, 0) => [rows, 0, 0, 0],
                (0, rows) => [0, rows, 0, 0],
                (old_rows, new_rows) => {
                    old.retain(|value| new.iter().position(|it| it == value).map(|at| new.remove(at)).is_none());
                    [0, 0, old.len().min(new.len()), old_rows.abs_diff(new_rows)]
                }
            };
            for (total, rows) in expected.iter_mut().zip(found).filter(|(_, rows)| *rows > 0) {
                *total += rows as u64;
                keys.push(json!(key.map(|key| key.to_string())));
            }
        }
        let report = report(&feed, "--key k --limit 99");
        let shown: Vec<_> = report["differences"].as_array().unwrap().iter().map(|it| it["key"]["k"].clone()).collect();
        assert_eq!((counts(&report), shown), (expected, keys));
    }
}
