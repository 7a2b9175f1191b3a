//! Mistakes and lost connections on MySQL.

use std::net::TcpListener;

use skep_testkit::MariaDb;

use super::*;

#[test]
fn a_wrong_password_or_a_closed_port_is_one_clear_message() {
    let message = |url: &str| explain(&Source::connect(&Connection::parse(url).unwrap()).err().unwrap());
    let denied = message(&MariaDb::shared().database().url().replace(MariaDb::PASSWORD, "wrong-secret"));
    assert_holds(&denied, "Access denied");
    assert!(!denied.contains("wrong-secret"));
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    assert_holds(&message(&format!("mysql://etl@{closed}/shop")), "check the host and the port");
}

#[test]
fn mistakes_are_named() {
    let database = MariaDb::shared().database();
    database.run("CREATE TABLE orders (amount int)");
    let source = connect(&database.url());
    for (selection, expected) in [
        (table("ordres"), "ordres does not exist, or this login may not see it; did you mean `orders`?"),
        (only(table("orders"), &["amuont"]), "orders has no column amuont; did you mean `amount`?"),
        (only(table("orders"), &["amount", "AMOUNT"]), "is selected twice"),
        (filtered(table("orders"), "city = 1"), "Unknown column 'city'"),
        (filtered(table("orders"), "1) OR (1"), "parentheses do not match"),
        (query("SELECT amount, amount FROM orders"), "two columns are named amount; rename one with AS"),
        (query("SELECT ? FROM orders"), "placeholder"),
    ] {
        assert_holds(&explain(&source.describe(&selection).unwrap_err()), expected);
    }
}

#[test]
fn a_users_sql_may_end_in_any_way_but_cannot_write() {
    let database = MariaDb::shared().database();
    database.run(
        "CREATE TABLE t (a int); INSERT INTO t VALUES (1), (2);
         CREATE FUNCTION wipe() RETURNS int BEGIN DELETE FROM t; RETURN 1; END",
    );
    let source = connect(&database.url());
    let selection = filtered(query("WITH u AS (SELECT a FROM t) SELECT * FROM u; -- it's all"), "a > 1; # why");
    assert_eq!(read(&source, &selection), ["2"]);
    for sql in
        ["DELETE FROM t", "DELETE FROM t RETURNING a", "DROP TABLE t", "SELECT 1; DELETE FROM t", "SELECT wipe()"]
    {
        assert!(try_read(&source, &query(sql), None).is_err(), "{sql}");
    }
    assert_eq!(database.lines("SELECT a FROM t"), ["1", "2"]);
}

#[test]
fn a_result_that_the_server_cut_is_refused() {
    let source = connect(&MariaDb::shared().database().url());
    assert_holds(
        &failure(&source, &query("SELECT GROUP_CONCAT(REPEAT('x', 99999)) FROM information_schema.CHARACTER_SETS")),
        "GROUP_CONCAT",
    );
}

#[test]
fn a_cut_connection_is_an_error_and_never_a_short_result() {
    let database = MariaDb::shared().database();
    let endless = endless();
    for kill in ["KILL QUERY", "KILL CONNECTION"] {
        let snapshot = snapshot_of(&connect(&database.url()), &endless, 1).unwrap();
        let id = lines(&snapshot.read(&query("SELECT CONNECTION_ID()"), None).unwrap()).unwrap().concat();
        let mut reader = snapshot.read(&endless, None).unwrap().readers().remove(0);
        reader.next().unwrap().unwrap();
        database.run(&format!("{kill} {id}"));
        assert_holds(&reader.last().unwrap().unwrap_err().to_string(), "cannot read the query");
    }
}
