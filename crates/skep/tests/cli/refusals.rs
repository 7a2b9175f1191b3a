//! Each failure gives one clear message and changes nothing, and each way out that it names works.

use std::net::TcpListener;

use skep_testkit::MariaDb;

use crate::home::{Home, Run, assert_mentions, suggested_alter};
use crate::import::library;

#[test]
fn mistakes_are_named() {
    let (db, home) = (library(), Home::new());
    let (url, closed) = (db.url(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    home.sql("create table t (id int) partitioned by (day date)");
    for (line, parts) in [
        (format!("import {} loans --into a.t", url.replace(MariaDb::PASSWORD, "wrong")), &["Access denied"][..]),
        (format!("import mysql://u@{closed}/x loans --into a.t"), &[&closed.to_string(), "refused"]),
        (format!("import {url} laons --into a.t"), &["laons", "did you mean `loans`"]),
        (format!("import {url} loans --columns id,titel --into a.t"), &["titel", "did you mean `Title`"]),
        (format!("import {url} loans --incremental tkaen --into a.t"), &["did you mean `taken`"]),
        (format!("import {url} loans --add 'x=upper(titl)' --into a.t"), &["--add", "^^^^", "did you mean `title`"]),
        (format!("import {url} loans --partition day=monday --into default.t"), &["'monday'", "date"]),
        (format!("import {url} loans --partition dya=2024-01-01 --into default.t"), &["did you mean `day`"]),
        ("import sqlite://missing.db t --into a.t".to_owned(), &["missing.db"]),
        ("sql -e 'select idd from t'".to_owned(), &["select idd from t", "^^^", "did you mean `id`"]),
        ("sql -f missing.hql".to_owned(), &["missing.hql"]),
    ] {
        let message = home.fails(&line);
        assert_mentions(&message, parts);
        assert_eq!(message.matches("Error:").count(), 1, "{message}");
    }
    assert_eq!(home.sql("show databases"), ["default"]);
}

#[test]
fn wrong_usage_exits_with_2() {
    let (db, home) = (library(), Home::new());
    for line in [
        "import URL loans",
        "import URL loans readers --into a.t",
        "import URL loans --into a.t --append --overwrite",
        "import URL loans --into a.t --incremental id --overwrite",
        "import URL loans --into a.t --incremental id --lookback 2h",
        "export URL t --from a.t --append --where 1",
        "export URL t --query 'drop table t'",
        "sql --format xml",
    ] {
        Run::of(&mut home.command(&line.replace("URL", &db.url()))).expect(2);
    }
}

#[test]
fn a_value_that_does_not_fit_has_three_ways_out() {
    let (db, home) = (library(), Home::new());
    home.sql("create table t (id int, fee decimal(4,1))");
    let import = format!("import {} loans --into default.t --overwrite", db.url());
    let message = home.fails(&import);
    assert_mentions(
        &message,
        &["fee = 0.05 does not fit decimal(4,1), in the row with id = 4", "--round", "--max-rejects"],
    );

    assert_mentions(&home.ok(&format!("{import} --round")).stderr, &["rounded 1 value"]);
    assert_eq!(home.sql("select fee from t where id = 4"), ["0.1"]);

    let summary = home.ok(&format!("{import} --max-rejects 1 --json")).json();
    assert_eq!(home.sql("select count(*) from t"), ["3"]);
    let kept = std::fs::read_to_string(summary["tables"][0]["rejects_file"].as_str().unwrap()).unwrap();
    let kept: serde_json::Value = serde_json::from_str(&kept).unwrap();
    assert_eq!((&kept["row"]["id"], &kept["row"]["title"]), (&4.into(), &"It's 📚".into()));

    home.sql(suggested_alter(&message));
    home.ok(&import);
    assert_eq!(home.sql("select fee from t where id = 4"), ["0.05"]);
}

#[test]
fn too_many_rejects_fail_the_import_and_keep_no_file() {
    let (db, home) = (library(), Home::new());
    home.sql("create table t (id int, fee int)");
    let message = home.fails(&format!("import {} loans --into default.t --max-rejects 1", db.url()));
    assert_mentions(&message, &["more than 1 rows", "id = 4"]);
    assert_eq!(std::fs::read_dir(home.path("home/rejects")).unwrap().count(), 0);
}

#[test]
fn a_delimiter_in_a_value_is_refused_escaped_or_replaced() {
    let (db, home) = (library(), Home::new());
    db.run("UPDATE loans SET title = 'a,b\\r\\nc' WHERE id = 2");
    home.sql(
        "create table plain (id int, title string) row format delimited fields terminated by ',';
         create table escaped (id int, title string) row format delimited fields terminated by ',' escaped by '\\\\'",
    );
    let import = |table: &str| format!("import {} loans --into default.{table} --overwrite", db.url());
    assert_mentions(&home.fails(&import("plain")), &["title", "id = 2", "ESCAPED BY", "--replace-delimiters"]);
    home.ok(&import("escaped"));
    assert_eq!(home.sql("select title from escaped where id = 2"), [r"a,b\r\nc"]);
    home.ok(&format!("{} --replace-delimiters _", import("plain")));
    assert_eq!(home.sql("select title from plain where id = 2"), ["a_b__c"]);

    // The setting serves every command that writes the table.
    home.fails("sql -e 'insert overwrite table plain select * from escaped'");
    home.write("home/config.toml", "[tables.'default.plain']\nreplace_delimiters = ''");
    assert_eq!(
        home.sql("insert overwrite table plain select * from escaped; select title from plain where id = 2"),
        ["abc"]
    );
    assert_mentions(&home.fails(&format!("{} --replace-delimiters ,", import("plain"))), &["id = 2"]);
}
