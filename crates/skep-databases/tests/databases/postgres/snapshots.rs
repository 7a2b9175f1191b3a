//! Ranges of pages cover each row once, at one instant.

use skep_databases::SnapshotMethod;
use skep_testkit::{Database, Postgres};

use crate::import::*;

/// `t` has no key, and holes between its rows.
fn numbers() -> Database<'static, Postgres> {
    let database = Postgres::shared().database();
    database.run(
        "CREATE TABLE t AS SELECT n, n % 10 AS kind FROM generate_series(1, 20000) n; CREATE INDEX ON t (n);
         DELETE FROM t WHERE n BETWEEN 5000 AND 9000; UPDATE t SET kind = NULL WHERE kind = 3; ANALYZE t",
    );
    database
}

fn wait_until_blocked(database: &Database<Postgres>) {
    let waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    while database.rows(waiting).is_empty() {
        std::thread::yield_now();
    }
}

#[test]
fn every_kind_of_table_gives_each_row_once() {
    let database = numbers();
    database.run(
        "CREATE TABLE parts (LIKE t) PARTITION BY RANGE (n); CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (900);
         CREATE TABLE high PARTITION OF parts DEFAULT PARTITION BY HASH (n);
         CREATE TABLE h0 PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 0);
         CREATE TABLE h1 PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 1); INSERT INTO parts TABLE t;
         CREATE TABLE parent (n int PRIMARY KEY, kind int); CREATE TABLE heir () INHERITS (parent);
         INSERT INTO parent TABLE t; INSERT INTO heir TABLE t;
         CREATE MATERIALIZED VIEW stored AS TABLE t; CREATE VIEW v AS TABLE t",
    );
    let source = connect(&database.url());
    for (name, condition, readers) in [
        ("t", "TRUE", 3),
        ("t", "n % 1999 = 1 OR kind IS NULL", 3),
        ("t", "n > 19990", 1),
        ("parts", "TRUE", 3),
        ("parent", "TRUE", 3),
        ("stored", "TRUE", 3),
        ("v", "TRUE", 1),
    ] {
        let selection = filtered(table(name), condition);
        let reading = snapshot_of(&source, &selection, 3).unwrap().read(&selection, None).unwrap();
        assert_eq!(reading.readers().len(), readers, "{name} where {condition}");
        let expected = sorted(database.lines(&format!("SELECT * FROM {name} WHERE {condition}")));
        assert!(lines(&reading).unwrap() == expected, "{name} where {condition}");
    }
    assert!(source.describe(&table("parent")).unwrap().key.is_empty());
}

#[test]
fn a_login_that_may_only_select_shares_a_snapshot_while_rows_move() {
    let database = numbers();
    let expected = sorted(database.lines("TABLE t"));
    let mut writer = database.connect();
    writer.batch_execute("BEGIN; UPDATE t SET n = -n WHERE kind = 1").unwrap();
    let snapshot = snapshot_of(&connect(&database.url_with("SELECT ON t")), &table("t"), 4).unwrap();
    assert_eq!((snapshot.method(), snapshot.connections()), (&SnapshotMethod::Exported, 4));
    writer.batch_execute("UPDATE t SET kind = 0; COMMIT").unwrap();
    database.run("VACUUM t");
    assert!(lines(&snapshot.read(&table("t"), None).unwrap()).unwrap() == expected);
}

#[test]
fn a_limited_login_uses_one_connection() {
    let database = numbers();
    let (one_column, one_connection) = (database.url_with("SELECT (n) ON t"), database.url_with("SELECT ON t"));
    let user = one_connection.trim_start_matches("postgres://").split(':').next().unwrap();
    database.run(&format!("ALTER USER {user} CONNECTION LIMIT 1"));
    let selection = only(table("t"), &["n"]);
    for (url, method) in [(one_column, "one connection"), (one_connection, "a second connection could not join")] {
        let snapshot = snapshot_of(&connect(&url), &selection, 4).unwrap();
        assert_holds(&snapshot.method().to_string(), method);
        assert_eq!(lines(&snapshot.read(&selection, None).unwrap()).unwrap().len(), 15_999);
    }
}

#[test]
fn a_table_that_is_truncated_and_refilled_never_looks_empty() {
    let database = Postgres::shared().database();
    database.run("CREATE TABLE t AS SELECT 1 AS n; CREATE VIEW v AS TABLE t");
    for selection in [table("t"), table("v"), query("SELECT n FROM t")] {
        let (source, mut writer) = (connect(&database.url()), database.connect());
        source.describe(&selection).unwrap();
        writer.batch_execute("BEGIN; TRUNCATE t; INSERT INTO t VALUES (2)").unwrap();
        let snapshot = std::thread::scope(|scope| {
            let snapshot = scope.spawn(|| snapshot_of(&source, &selection, 1).unwrap());
            wait_until_blocked(&database);
            writer.batch_execute("COMMIT").unwrap();
            snapshot.join().unwrap()
        });
        assert!(writer.batch_execute("SET lock_timeout = 1; TRUNCATE t").is_err());
        assert_eq!(lines(&snapshot.read(&selection, None).unwrap()).unwrap(), ["2"]);
    }
}
