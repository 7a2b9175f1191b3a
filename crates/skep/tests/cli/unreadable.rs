//! A source value that is not of its column's type is refused, and each way out that the message names works.

use skep_testkit::{MariaDb, Postgres};

use crate::home::{Home, assert_mentions};
use crate::incremental::Feed;

/// Row 2 of `table` holds the bad value in the column `v`. Gives what the suggested query makes of it.
fn follow_the_hints(home: &Home, url: &str, table: &str, fault: &str) -> String {
    let message = home.fails(&format!("import {url} {table} --into default"));
    assert_mentions(&message, &[fault, "in the row with id = 2", "--where", "--query", "--max-rejects", "max_rejects"]);

    let run = home.ok(&format!("import {url} {table} --into rest --max-rejects 1 --json"));
    assert_eq!((run.rows(), home.sql(&format!("select id from rest.{table}"))), (1, vec!["1".to_owned()]));
    let kept = std::fs::read_to_string(run.json()["tables"][0]["rejects_file"].as_str().unwrap()).unwrap();
    assert_mentions(&kept, &[fault, r#""id":2"#]);

    home.ok(&format!("import {url} {table} --into default --where 'id <> 2'"));
    assert_eq!(home.sql(&format!("select id from {table}")), ["1"]);

    let cast = if url.starts_with("mysql") { "CAST(v AS CHAR)" } else { "CAST(v AS TEXT)" };
    let expression = [cast, "hex(v)"].into_iter().find(|expression| message.contains(expression)).expect(&message);
    home.ok(&format!(
        "import {url} --query 'SELECT id, {expression} AS v FROM {table}' --into default.{table}_as_text"
    ));
    home.sql(&format!("select v from {table}_as_text where id = 2")).concat()
}

#[test]
fn on_mysql() {
    let (db, home) = (MariaDb::shared().database(), Home::new());
    for (table, declared, value, fault, kept) in [
        ("a", "date", "'2024-00-15'", "v = '2024-00-15' is not a valid date", "2024-00-15"),
        ("b", "datetime", "'2023-02-30 10:00:00'", "is not a valid timestamp", "2023-02-30 10:00:00"),
        ("c", "varchar(9) CHARSET gbk", "X'A140'", "is not UTF-8 text", "A140"),
    ] {
        db.run(&format!(
            "SET sql_mode = 'ALLOW_INVALID_DATES'; CREATE TABLE {table} (id int PRIMARY KEY, v {declared});
             INSERT INTO {table} VALUES (1, NULL), (2, {value})"
        ));
        assert_eq!(follow_the_hints(&home, &db.url(), table, fault), kept);
    }
}

#[test]
fn on_sqlite() {
    let home = Home::new();
    let db = rusqlite::Connection::open(home.path("s.db")).unwrap();
    for (table, declared, value, fault, kept) in [
        ("a", "int", "'n/a'", "v = 'n/a' is not a valid bigint", "n/a"),
        ("b", "int", "1.5", "is not a valid bigint", "1.5"),
        ("c", "decimal(5,2)", "1.234", "does not fit decimal(5,2)", "1.234"),
        ("d", "datetime", "1700000000", "is not a valid timestamp", "1700000000"),
        ("e", "boolean", "2", "is not a valid boolean", "2"),
        ("f", "text", "X'FF00'", "is not UTF-8 text", "FF00"),
        ("g", "int", "X'FF00'", "is not a valid bigint", "FF00"),
    ] {
        let rows = format!("INSERT INTO {table} VALUES (1, NULL), (2, {value})");
        db.execute_batch(&format!("CREATE TABLE {table} (id int PRIMARY KEY, v {declared}); {rows}")).unwrap();
        assert_eq!(follow_the_hints(&home, "sqlite://s.db", table, fault), kept);
    }
}

#[test]
fn extra_digits_are_rounded_when_asked() {
    let home = Home::new();
    let rows = "CREATE TABLE t (n int, d decimal(5,2), at datetime);
        INSERT INTO t VALUES (1.5, 1.235, '2024-03-01 08:30:00.1234567'), (3, 4, NULL)";
    rusqlite::Connection::open(home.path("s.db")).unwrap().execute_batch(rows).unwrap();
    assert_mentions(&home.fails("import sqlite://s.db t --into default"), &["--round", "round = true"]);
    home.write("home/config.toml", "[tables.'default.t']\nround = true");
    assert_mentions(&home.ok("import sqlite://s.db t --into default").stderr, &["rounded 3 values"]);
    assert_eq!(home.sql("select * from t order by n"), ["2|1.24|2024-03-01 08:30:00.123456", "3|4.00|NULL"]);
}

#[test]
fn one_limit_covers_reading_and_writing_and_a_rerun_rejects_nothing_again() {
    let feed = Feed::new(
        r"SET sql_mode = ''; CREATE TABLE t (id int PRIMARY KEY, v date, s varchar(9) CHARSET gbk, at date);
         INSERT INTO t (id, v, s) VALUES (1, '2024-00-15', X'A140'), (2, NULL, 'a\nb'), (3, '2024-03-01', '甲'),
                                         (4, NULL, X'A140'), (5, '2024-03-00', 'e'), (6, NULL, X'A141')",
        "--incremental at --stored-as text",
    );
    assert_mentions(&feed.home.fails(&format!("{} --max-rejects 4", feed.line())), &["more than 4 rows"]);
    assert_mentions(&feed.home.ok(&format!("{} --max-rejects 5", feed.line())).stderr, &["rejected 5 rows"]);
    assert_eq!(feed.load(), 0);
    feed.db.run("UPDATE t SET v = NULL WHERE id = 5");
    assert_eq!(feed.load(), 1);
    assert_eq!(feed.home.sql("select id, s from ods.t order by id"), ["3|甲", "5|e"]);
}

#[test]
fn a_rejected_array_leaves_no_items_in_the_next_row() {
    let (db, home) = (Postgres::shared().database(), Home::new());
    db.run(
        "CREATE TABLE t (id int, v date[]); INSERT INTO t VALUES (1, '{infinity}'),
         (2, '{2024-01-02,infinity}'), (3, '{2024-01-03}'), (4, '{2024-01-04,infinity}'), (5, NULL)",
    );
    home.ok(&format!("import {} t --into default --max-rejects 3", db.url()));
    assert_eq!(home.sql("select id, v[0], v[1] from t order by id"), ["3|2024-01-03|NULL", "5|NULL|NULL"]);
}
