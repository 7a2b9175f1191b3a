//! A failed export leaves the table as it was.

use skep_databases::Mode;
use skep_error::Kind;

use super::{Job, on_each_path};

#[test]
fn a_string_that_its_column_cannot_hold_changes_nothing() {
    on_each_path(|db, _| {
        db.run("CREATE TABLE t (id int KEY, name varchar(30) CHARSET latin1); INSERT INTO t VALUES (1000, 'old')");
        for job in [Job::names().replace(None).many_names(), Job::names().mode(Mode::Upsert).many_names()] {
            let long = format!("7|{}", "x".repeat(31));
            let misfit = job
                .clone()
                .rows(&[long])
                .fails(&db.url(), &["to t", "name = 'xxx", "varchar(30)", "row 30001, with id = 7", "widen"]);
            assert_eq!(misfit.kind(), Kind::Refused);
            job.clone().rows(&["7|中"]).fails(&db.url(), &["name", "at row 30001"]);
            assert_eq!(db.lines("SELECT * FROM t"), ["1000|old"]);
        }
    });
}

#[test]
fn a_row_with_no_parent_or_no_partition_fails_the_export() {
    on_each_path(|db, _| {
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
    on_each_path(|db, _| {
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
fn a_login_that_may_not_rename_still_creates_its_table() {
    on_each_path(|db, _| {
        for privileges in ["SELECT, INSERT, DELETE, CREATE", "SELECT, INSERT, DELETE, CREATE, DROP", "ALL"] {
            let job = Job::names().rows(&["1|a"]).replace(Some("t.id = 1"));
            assert!(job.run(&db.url_with(privileges)).unwrap().created_table);
            assert_eq!(db.lines("SHOW TABLES; SELECT * FROM t; DROP TABLE t"), ["t", "1|a"]);
        }
    });
}
