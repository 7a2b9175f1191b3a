//! Finding, describing and reading tables.

use std::net::TcpListener;

use arrow::array::AsArray;
use skep_config::Connection;
use skep_databases::{Selection, Source};
use skep_testkit::MariaDb;

use super::{Subject, on_every_source, on_servers};
use crate::import::*;

/// More rows than anyone could wait for.
fn endless_on(db: Subject) -> Selection {
    db.pick(endless(), query("SELECT repeat('x', 1000), generate_series(1, 1000000000000)"), endless())
}

#[test]
fn a_wrong_password_or_a_closed_port_is_one_clear_message() {
    on_servers(|db| {
        let message = |url: &str| explain(&Source::connect(&Connection::parse(url).unwrap()).err().unwrap());
        let denied = message(&db.url().replace(MariaDb::PASSWORD, "wrong-secret"));
        assert_holds(&denied, db.pick("Access denied", "password authentication failed", ""));
        let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let unreached = message(&format!("{}://etl:wrong-secret@{closed}/shop", db.pick("mysql", "postgres", "")));
        assert_holds(&unreached, "check the host and the port");
        assert!(!denied.contains("wrong-secret") && !unreached.contains("wrong-secret"));
    });
}

#[test]
fn mistakes_are_named() {
    on_every_source(|db| {
        db.run("CREATE TABLE orders (amount int)");
        let source = db.source();
        for (selection, expected) in [
            (table("ordres"), "did you mean `orders`?"),
            (only(table("orders"), &["amuont"]), "orders has no column amuont; did you mean `amount`?"),
            (only(table("orders"), &["amount", "AMOUNT"]), "is selected twice"),
            (filtered(table("orders"), "city = 1"), "city"),
            (filtered(table("orders"), "1) OR (1"), "parentheses do not match"),
            (query("SELECT amount, amount FROM orders"), "two columns are named amount; rename one with AS"),
            (query(db.pick("SELECT ? FROM orders", "SELECT $1 FROM orders", "SELECT ? FROM orders")), "placeholder"),
        ] {
            assert_holds(&explain(&source.describe(&selection).unwrap_err()), expected);
        }
        assert!(read(&source, &table("orders")).is_empty());
    });
}

#[test]
fn finds_tables_and_keys_of_any_name_in_any_case() {
    on_every_source(|db| {
        db.run(
            "CREATE TABLE `Order.订单` (`desc` int, `a``b:c?` int, c int NOT NULL UNIQUE, d int UNIQUE, PRIMARY KEY (`a``b:c?`, `desc`));
             INSERT INTO `Order.订单` VALUES (1, 2, 3, NULL); CREATE TABLE plain (a int); CREATE VIEW v AS SELECT 1 AS one",
        );
        let source = db.source();
        assert_eq!(source.tables().unwrap(), ["Order.订单", "plain"]);
        let key = |columns: &[&str]| source.describe(&only(table("Order.订单"), columns)).unwrap().key;
        assert_eq!(key(&["DESC", &db.spell("a`b:c?"), "c"]), [1, 0]);
        assert_eq!([key(&["desc", "c"]), key(&["d"])], [vec![1], vec![]]);
        assert_eq!([read(&source, &table("ORDER.订单")), read(&source, &table("v"))], [["1|2|3|NULL"], ["1"]]);
    });
}

#[test]
fn a_users_sql_may_end_in_any_way_but_cannot_write() {
    on_every_source(|db| {
        db.run("CREATE TABLE t (a int); INSERT INTO t VALUES (1), (2)");
        db.run(db.pick(
            "CREATE FUNCTION wipe() RETURNS int BEGIN DELETE FROM t; RETURN 1; END",
            "CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM t; SELECT 1'",
            "",
        ));
        let source = db.source();
        let condition = db.pick("a > 1; # why", "a > 1 AND $$;$$ <> E'\\''; /* /* why */ */", "[a] > 1; --why");
        let selection = filtered(query("WITH u AS (SELECT a FROM t) SELECT * FROM u; -- it's all"), condition);
        assert_eq!(read(&source, &selection), ["2"]);
        for sql in
            ["DELETE FROM t", "DELETE FROM t RETURNING a", "DROP TABLE t", "SELECT 1; DELETE FROM t", "SELECT wipe()"]
        {
            assert!(try_read(&source, &query(sql), None).is_err(), "{sql}");
        }
        assert_eq!(db.lines("SELECT a FROM t"), ["1", "2"]);
    });
}

#[test]
fn batches_are_bounded_in_bytes() {
    on_every_source(|db| {
        let repeat = |text, times| {
            let function = format!("repeat('{text}', {times})");
            db.pick(function.clone(), function, format!("replace(hex(zeroblob({times})), '00', '{text}')"))
        };
        db.run(&format!(
            "CREATE TABLE t (v {}); INSERT INTO t SELECT {} FROM {}; INSERT INTO t VALUES ({})",
            db.pick("longtext", "text", "text"),
            repeat("x", 500_000),
            db.numbers(20),
            repeat("单", 6_000_000),
        ));
        let read = batches(&db.source().snapshot(&[], None).unwrap().read(&table("t"), None).unwrap()).unwrap();
        let sizes: Vec<_> = read.iter().map(|batch| batch.column(0).as_string::<i32>().values().len()).collect();
        assert_eq!(sizes, [&[1_500_000; 6][..], &[19_000_000]].concat());
    });
}

#[test]
fn no_table_of_a_snapshot_shows_later_writes() {
    on_every_source(|db| {
        db.run(&format!(
            "CREATE TABLE a (id int PRIMARY KEY, n int); INSERT INTO a SELECT seq, 0 FROM {};
             CREATE TABLE b (n int); INSERT INTO b VALUES (0)",
            db.numbers(3000)
        ));
        let selections = ["a", "b"].map(|name| only(table(name), &["n"]));
        let snapshot = db.source().snapshot(&selections, Some(4)).unwrap();
        db.run("UPDATE a SET n = 1; DELETE FROM a WHERE id < 9; INSERT INTO b VALUES (1)");
        for (selection, rows) in selections.iter().zip([3000, 1]) {
            assert_eq!(lines(&snapshot.read(selection, None).unwrap()).unwrap(), vec!["0"; rows]);
        }
    });
}

#[test]
fn a_reader_dropped_in_an_endless_result_leaves_the_snapshot_usable() {
    on_servers(|db| {
        db.run("CREATE TABLE t (a int); INSERT INTO t VALUES (1)");
        let snapshot = snapshot_of(&db.source(), &table("t"), 1).unwrap();
        db.run("UPDATE t SET a = 2");
        snapshot.read(&endless_on(db), None).unwrap().readers()[0].next().unwrap().unwrap();
        assert_eq!(lines(&snapshot.read(&table("t"), None).unwrap()).unwrap(), ["1"]);
    });
}

#[test]
fn a_cut_connection_is_an_error_and_never_a_short_result() {
    on_servers(|db| {
        let signals = ["SELECT pg_cancel_backend", "SELECT pg_terminate_backend"];
        for kill in db.pick(["KILL QUERY", "KILL CONNECTION"], signals, signals) {
            let snapshot = snapshot_of(&db.source(), &endless_on(db), 1).unwrap();
            let id = query(db.pick("SELECT CONNECTION_ID()", "SELECT pg_backend_pid()", ""));
            let id = lines(&snapshot.read(&id, None).unwrap()).unwrap().concat();
            let mut reader = snapshot.read(&endless_on(db), None).unwrap().readers().remove(0);
            reader.next().unwrap().unwrap();
            db.run(&format!("{kill} ({id})"));
            assert_holds(&reader.last().unwrap().unwrap_err().to_string(), "cannot read the query");
        }
    });
}
