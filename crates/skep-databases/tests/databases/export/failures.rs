//! A failed export leaves the table as it was.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::thread;

use skep_config::Connection;
use skep_databases::Mode;
use skep_error::Kind;
use skep_testkit::Flavor;

use super::{Job, on_both_paths};

#[test]
fn a_failure_at_the_last_row_changes_nothing() {
    on_both_paths(|db, _| {
        db.run("CREATE TABLE t (id int KEY CHECK (id <> 13), name varchar(30) CHARSET latin1); INSERT INTO t VALUES (1000, 'old')");
        for job in [Job::names().replace(None).many_names(), Job::names().mode(Mode::Upsert).many_names()] {
            let long = format!("7|{}", "x".repeat(31));
            let misfit = job
                .clone()
                .rows(&[long])
                .fails(&db.url(), &["to t", "name = 'xxx", "varchar(30)", "row 30001, with id = 7", "widen"]);
            assert_eq!(misfit.kind(), Kind::Refused);
            job.clone().rows(&["7|中"]).fails(&db.url(), &["name", "at row 30001"]);
            job.clone().rows(&["13|a"]).fails(&db.url(), &[Flavor::pick("CONSTRAINT", "Check constraint")]);
            job.clone().rows(&["1001|again"]).fails(&db.url(), &["Duplicate entry '1001'"]);
            assert_eq!(job.then_fail().run(&db.url()).unwrap_err().to_string(), "the query failed");
            assert_eq!(db.lines("SELECT * FROM t"), ["1000|old"]);
        }
    });
}

#[test]
fn a_row_with_no_parent_or_no_partition_fails_the_export() {
    on_both_paths(|db, _| {
        for (definition, reason) in [
            ("(id int, name text, FOREIGN KEY (id) REFERENCES parent (id))", "foreign key"),
            ("(id int, name text) PARTITION BY LIST (id) (PARTITION p VALUES IN (1))", "no partition"),
        ] {
            db.run(&format!("CREATE TABLE parent (id int KEY) SELECT 1 AS id; CREATE TABLE t {definition}"));
            Job::names().rows(&["1|a", "2|b"]).fails(&db.url(), &[reason]);
            assert_eq!(db.value("SELECT count(*) FROM t; DROP TABLE t, parent"), "0");
        }
    });
}

#[test]
fn a_table_that_cannot_roll_back_needs_consent() {
    on_both_paths(|db, _| {
        db.run("CREATE TABLE t (id int, name text) ENGINE = MyISAM");
        let job = Job::names().rows(&["1|a"]).mode(Mode::Append);
        job.fails(&db.url(), &["MyISAM", "--non-atomic"]);
        let job = job.with(|export| export.non_atomic = true);
        job.run(&db.url()).unwrap();
        assert_eq!(db.lines("SELECT * FROM t"), ["1|a"]);
        job.rows(&[format!("2|{}", "x".repeat(70_000))]).fails(&db.url(), &["partly changed"]);
    });
}

#[test]
fn a_lost_link_rolls_back_unless_it_is_lost_at_commit() {
    on_both_paths(|db, _| {
        let job = Job::names().many_names();
        job.fails(&cut_at(&db.url(), "number 20000"), &["connection was lost"]);
        assert!(db.rows("SHOW TABLES").is_empty());
        job.fails(&cut_at(&db.url(), "COMMIT"), &["connection was lost"]);
        assert!(db.rows("SHOW TABLES").is_empty());
        db.run("CREATE TABLE t (id int, name text)");
        job.fails(&cut_at(&db.url(), "COMMIT"), &["the result is unknown"]);
    });
}

#[test]
fn a_login_that_may_not_rename_still_creates_its_table() {
    on_both_paths(|db, _| {
        for privileges in ["SELECT, INSERT, DELETE, CREATE", "SELECT, INSERT, DELETE, CREATE, DROP", "ALL"] {
            let job = Job::names().rows(&["1|a"]).replace(Some("t.id = 1"));
            assert!(job.run(&db.url_with(privileges)).unwrap().created_table);
            assert_eq!(db.lines("SHOW TABLES; SELECT * FROM t; DROP TABLE t"), ["t", "1|a"]);
        }
    });
}

#[test]
fn exports_that_all_find_the_table_missing_take_turns() {
    on_both_paths(|db, _| {
        let job = Job::names().many_names().mode(Mode::Append);
        thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(|| job.run(&db.url()).unwrap()))));
        assert_eq!(db.lines("SHOW TABLES; SELECT count(*) FROM t"), ["t", "90000"]);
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
    format!("{relayed}?ssl-mode=DISABLED")
}
