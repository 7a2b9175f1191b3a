//! A source value that is not of its column's type is refused, and each way out that the message names works.

use skep_testkit::MariaDb;

use crate::home::{Home, assert_mentions};

/// Row 2 of `table` holds the bad value in the column `v`. Gives what the suggested query makes of it.
fn follow_the_hints(home: &Home, url: &str, table: &str, fault: &str) -> String {
    let message = home.fails(&format!("import {url} {table} --into default"));
    assert_mentions(&message, &[fault, "in the row with id = 2", "--where", "--query"]);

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
