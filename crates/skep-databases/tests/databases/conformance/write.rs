//! Which rows and columns an export touches, and that a failed one touches none.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::thread;

use skep_config::{Connection, Vendor};
use skep_databases::Mode;
use skep_error::Kind;
use skep_types::HiveType;

use super::{on_every_target, on_target_servers};
use crate::export::Job;
use crate::import::{read, sorted, table};

#[test]
fn a_table_with_rows_needs_a_mode() {
    on_every_target(|db| {
        db.run("CREATE TABLE t (id int, name text)");
        let job = Job::names().many_names().rows(&["1|a"]);
        let exported = job.run(&db.url()).unwrap();
        assert_eq!((exported.rows, exported.deleted, exported.created_table), (30_001, 0, false));
        job.fails(&db.url(), &["cannot export to t", "--append", "--upsert", "--replace"]);
        job.mode(Mode::Append).run(&db.url()).unwrap();
        assert_eq!(db.lines("SELECT count(*), count(DISTINCT id), count(DISTINCT name) FROM t"), ["60002|30001|30001"]);
    });
}

#[test]
fn columns_match_by_name_and_the_rest_fill_themselves() {
    on_every_target(|db| {
        db.run(&format!(
            "CREATE TABLE t (n {} PRIMARY KEY, `NAME` text, flag int NOT NULL DEFAULT 7, `Id` int,
                             twice int GENERATED ALWAYS AS (`Id` * 2) STORED)",
            db.pick("int AUTO_INCREMENT", "int GENERATED ALWAYS AS IDENTITY", "INTEGER")
        ));
        let counter = Job::new(&[("n", HiveType::Int)]).mode(Mode::Append);
        counter.clone().rows(&["0", "40"]).run(&db.url()).unwrap();
        counter.rows(&["NULL"]).fails(&db.url(), &["n = NULL"]);
        let job = Job::new(&[("id", HiveType::Int), ("twice", HiveType::Int), ("name", HiveType::String)]);
        assert_eq!(job.rows(&["5|10|a"]).mode(Mode::Append).run(&db.url()).unwrap().columns_left_out, ["twice"]);
        assert_eq!(
            db.lines("SELECT * FROM t ORDER BY n"),
            ["0|NULL|7|NULL|NULL", "40|NULL|7|NULL|NULL", "41|a|7|5|10"]
        );
    });
}

#[test]
fn columns_that_do_not_match_are_named() {
    on_every_target(|db| {
        db.run("CREATE TABLE t (id int NOT NULL, name text)");
        Job::new(&[("id", HiveType::Int), ("nmae", HiveType::String)]).fails(&db.url(), &["no column nmae", "`name`?"]);
        Job::new(&[("name", HiveType::String)]).fails(&db.url(), &["column id is NOT NULL"]);
        Job::new(&[("id", HiveType::Int), ("ID", HiveType::Int)]).fails(&db.url(), &["two columns named ID"]);
    });
}

#[test]
fn any_name_works_in_every_mode() {
    on_every_target(|db| {
        db.run("CREATE TABLE `订单.a``b` (`desc` int PRIMARY KEY, `金额 (元)` text, `a``b'?:c@v0$1` text)");
        let odd = db.spell("a`b'?:c@v0$1");
        let columns = [("DESC", HiveType::Int), ("金额 (元)", HiveType::String), (&odd, HiveType::String)];
        let job = Job::new(&columns).with(|export| export.table = db.spell("订单.a`b"));
        job.clone().rows(&["1|a|b", "2|c|d"]).run(&db.url()).unwrap();
        let condition = db.spell("`desc` = 2 AND `a``b'?:c@v0$1` <> ':x' -- why");
        job.clone().rows(&["2|e|f"]).replace(Some(&condition)).run(&db.url()).unwrap();
        job.rows(&["1|g|h"]).mode(Mode::Upsert).run(&db.url()).unwrap();
        assert_eq!(db.lines("SELECT * FROM `订单.a``b` ORDER BY 1"), ["1|g|h", "2|e|f"]);
    });
}

#[test]
fn a_missing_table_is_created_only_on_success_and_gives_its_rows_back() {
    on_every_target(|db| {
        let job = Job::new(&[
            ("n", HiveType::BigInt),
            ("x", HiveType::Double),
            ("price", HiveType::Decimal(12, 2)),
            ("note", HiveType::String),
            ("bytes", HiveType::Binary),
            ("day", HiveType::Date),
            ("at", HiveType::Timestamp),
        ]);
        let rows = [
            "-9223372036854775808|1.7976931348623157E308|-9999999999.99|👑\t\r\n\\N\\|\0\\\n|0001-01-01|9999-12-31 23:59:59.999999",
            "0|0.1|0.00|||2024-02-29|1969-12-31 23:59:59.000001",
            "NULL|NULL|NULL|NULL|NULL|NULL|NULL",
        ];
        let job = job.rows(&rows);
        job.clone().then_fail().fails(&db.url(), &["the query failed"]);
        job.clone().mode(Mode::Upsert).fails(&db.url(), &["does not exist", "key"]);
        assert!(db.source().tables().unwrap().is_empty());
        assert!(job.run(&db.url()).unwrap().created_table);
        assert_eq!(read(&db.source(), &table("t")), sorted(rows.map(Into::into).into()));
    });
}

#[test]
fn replace_deletes_only_what_the_condition_names() {
    on_every_target(|db| {
        db.run(
            "CREATE TABLE t (id int PRIMARY KEY, name varchar(9)); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'b')",
        );
        let job = Job::names().replace(Some("name = 'b'"));
        assert_eq!(job.clone().rows(&["3|b"]).run(&db.url()).unwrap().deleted, 2);
        job.rows(&["4|b", "5|c", "6|NULL"]).fails(&db.url(), &["2 of the 3", "name = 'b'", "rerun"]);
        Job::names().replace(Some("nmae = 'b'")).fails(&db.url(), &["nmae"]);
        Job::names().replace(Some("TRUE); COMMIT; SELECT (1")).fails(&db.url(), &["cannot be deleted"]);
        assert_eq!(db.lines("SELECT * FROM t ORDER BY id"), ["1|a", "3|b"]);
        let emptied = Job::names().replace(None).run(&db.url()).unwrap();
        assert_eq!((emptied.rows, emptied.deleted), (0, 2));
        assert!(Job::names().rows(&["1|a", "1|b"]).run(&db.url()).is_err(), "the key is gone");
    });
}

#[test]
fn upsert_keeps_other_columns_and_refuses_what_would_lose_or_double_a_row() {
    on_every_target(|db| {
        db.run(
            "CREATE TABLE t (id int PRIMARY KEY, name varchar(30) UNIQUE, note varchar(9) DEFAULT 'new');
             INSERT INTO t VALUES (1, 'a', 'old'), (2, 'b', 'old')",
        );
        let job = Job::names().mode(Mode::Upsert);
        assert_eq!(job.clone().rows(&["1|x", "2|b", "3|c"]).many_names().run(&db.url()).unwrap().rows, 30_003);
        let collision = db.pick("second unique key", "second unique key", "t.name");
        job.clone().rows(&["7|z", "4|b"]).fails(&db.url(), &[collision]);
        job.clone().rows(&["1|b"]).fails(&db.url(), &[collision]);
        job.clone().rows(&["5|y"]).rows(&["5|z"]).fails(&db.url(), &["same key twice", "5"]);
        assert_eq!(db.lines("SELECT * FROM t WHERE id < 9 ORDER BY id"), ["1|x|old", "2|b|old", "3|c|new"]);
        db.run("DROP TABLE t; CREATE TABLE t (id int UNIQUE, name text)");
        job.clone().rows(&["NULL|x"]).fails(&db.url(), &["id = NULL", "add the row again"]);
        db.run("DROP TABLE t; CREATE TABLE t (id int, day int DEFAULT 1, name text, PRIMARY KEY (id, day))");
        job.fails(&db.url(), &["--upsert needs", "export id, day too"]);
    });
}

#[test]
fn a_failure_at_the_last_row_changes_nothing() {
    on_every_target(|db| {
        db.run(
            "CREATE TABLE t (id int PRIMARY KEY, name varchar(30) NOT NULL, CONSTRAINT lucky CHECK (id <> 13));
             INSERT INTO t VALUES (1000, 'old')",
        );
        for job in [Job::names().replace(None).many_names(), Job::names().mode(Mode::Upsert).many_names()] {
            let misfit =
                job.clone().rows(&["7|NULL"]).fails(&db.url(), &["to t", "name = NULL", "row 30001, with id = 7"]);
            assert_eq!(misfit.kind(), Kind::Refused);
            job.clone().rows(&["13|a"]).fails(&db.url(), &["lucky"]);
            job.clone().rows(&["1001|again"]).fails(&db.url(), &[db.pick("'1001'", "(1001)", "row 30001")]);
            assert_eq!(job.then_fail().run(&db.url()).unwrap_err().to_string(), "the query failed");
            assert_eq!(db.lines("SELECT * FROM t"), ["1000|old"]);
        }
    });
}

#[test]
fn exports_that_all_find_the_table_missing_take_turns() {
    on_target_servers(|db| {
        let (job, url) = (Job::names().many_names().mode(Mode::Append), db.url());
        thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(|| job.run(&url).unwrap()))));
        assert_eq!([db.source().tables().unwrap(), db.lines("SELECT count(*) FROM t")], [["t"], ["90000"]]);
    });
}

#[test]
fn a_lost_link_rolls_back_unless_it_is_lost_at_commit() {
    on_target_servers(|db| {
        // PostgreSQL is sent READ COMMITTED first.
        let (job, commit) = (Job::names().many_names(), db.pick("COMMIT", "COMMIT\0", ""));
        for words in ["number 20000", commit] {
            job.fails(&cut_at(&db.url(), words), &["connection was lost"]);
            assert!(db.source().tables().unwrap().is_empty());
        }
        db.run("CREATE TABLE t (id int, name text)");
        job.fails(&cut_at(&db.url(), commit), &["the result is unknown"]);
    });
}

/// The URL of a relay to the same server, which hangs up when the client sends `words`.
fn cut_at(url: &str, words: &'static str) -> String {
    let Ok(Connection::Server(server)) = Connection::parse(url) else { panic!("not a server") };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let relayed = url.replace(&format!(":{}/", server.port), &format!(":{}/", listener.local_addr().unwrap().port()));
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut upstream = TcpStream::connect((Ipv4Addr::LOCALHOST, server.port)).unwrap();
            let (mut from, mut to) = (upstream.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut from, &mut to));
            let (mut seen, mut buffer) = (Vec::new(), [0; 8192]);
            while let Ok(count @ 1..) = client.read(&mut buffer) {
                seen.drain(..seen.len().saturating_sub(words.len()));
                seen.extend_from_slice(&buffer[..count]);
                if memchr::memmem::find(&seen, words.as_bytes()).is_some()
                    || upstream.write_all(&buffer[..count]).is_err()
                {
                    break;
                }
            }
            let _ = (client.shutdown(Shutdown::Both), upstream.shutdown(Shutdown::Both));
        }
    });
    let separator = if url.contains('?') { '&' } else { '?' };
    format!(
        "{relayed}{separator}{}",
        if server.vendor == Vendor::MySql { "ssl-mode=DISABLED" } else { "sslmode=disable" }
    )
}
