//! Exports as Sqoop and DataX ask for them.

use skep_databases::{Matching, Mode};
use skep_types::HiveType;

use super::{Subject, on_every_target};
use crate::export::{Job, on_each_path};

const TABLE: &str = "CREATE TABLE t (id int PRIMARY KEY, name varchar(30) UNIQUE CHECK (name <> 'bad'));
                     INSERT INTO t VALUES (1, 'a'), (2, 'b')";

fn first_rows(db: Subject) -> Vec<String> {
    db.lines("SELECT * FROM t WHERE id < 1000 ORDER BY id")
}

fn around(job: Job, before: &[&str], after: &[&str]) -> Job {
    job.mode(Mode::Append).with(|export| {
        export.before = before.iter().map(|&sql| sql.into()).collect();
        export.after = after.iter().map(|&sql| sql.into()).collect();
    })
}

#[test]
fn text_fills_columns_by_position_or_by_a_list() {
    on_every_target(|db| {
        let text = Job::new(&[("x", HiveType::String), ("x", HiveType::String)]).mode(Mode::Append);
        let by_position = text.clone().with(|export| export.matching = Matching::ByPosition);
        by_position.fails(&db.url(), &["does not exist"]);
        db.run(TABLE);
        by_position.clone().rows(&["3|丙"]).run(&db.url()).unwrap();
        by_position.clone().rows(&["4.5|d"]).fails(&db.url(), &["4.5"]);
        let listed = text.with(|export| export.matching = Matching::Listed(vec!["NAME".into(), "id".into()]));
        listed.rows(&["e|5"]).run(&db.url()).unwrap();
        assert_eq!(first_rows(db), ["1|a", "2|b", "3|丙", "5|e"]);
        db.run("ALTER TABLE t ADD more int");
        by_position.fails(&db.url(), &["2 columns", "id, name, more"]);
    });
}

#[test]
fn an_update_counts_the_rows_that_match_nothing() {
    let check = |db: Subject, url: &str| {
        db.run(
            "CREATE TABLE t (id int, name varchar(30), note int NOT NULL);
                INSERT INTO t VALUES (1, 'a', 7), (1, 'a', 8), (2, 'b', 9)",
        );
        let job = Job::names().mode(Mode::Update { key: vec!["ID".into()] });
        let exported = job.rows(&["1|x", "2|b", "3|c", "NULL|d", "1|y"]).run(url).unwrap();
        assert_eq!((exported.rows, exported.skipped), (3, 2));
        assert_eq!(db.lines("SELECT * FROM t ORDER BY note"), ["1|y|7", "1|y|8", "2|b|9"]);
        Job::names().mode(Mode::Update { key: vec!["note".into()] }).fails(url, &["note is not among"]);
    };
    on_every_target(|db| check(db, &db.url()));
    on_each_path(|db, _| check(Subject::MySql(db), &db.url_with("SELECT, UPDATE")));
}

#[test]
fn insert_ignore_skips_repeated_keys_and_nothing_else() {
    on_every_target(|db| {
        db.run(TABLE);
        let job = Job::names().mode(Mode::InsertIgnore).many_names().many_names();
        job.clone().rows(&["9|bad"]).fails(&db.url(), &[]);
        let exported = job.rows(&["1|x", "3|b", "4|d"]).run(&db.url()).unwrap();
        assert_eq!((exported.rows, exported.skipped), (30_001, 30_002));
        assert_eq!(first_rows(db), ["1|a", "2|b", "4|d"]);
    });
}

#[test]
fn any_unique_key_replaces_or_updates_a_row() {
    on_every_target(|db| {
        db.run(TABLE);
        let replace = Job::names().mode(Mode::ReplaceInto).rows(&["1|b", "3|c", "3|d"]);
        let update = Job::names().mode(Mode::OnDuplicateKeyUpdate);
        if let Subject::Postgres(_) = db {
            replace.fails(&db.url(), &["no REPLACE INTO"]);
            update.rows(&["1|x"]).run(&db.url()).unwrap();
            return assert_eq!(first_rows(db), ["1|x", "2|b"]);
        }
        assert_eq!(replace.run(&db.url()).unwrap().rows, 3);
        assert_eq!(first_rows(db), ["1|b", "3|d"]);
        assert_eq!(update.rows(&["4|d", "1|x", "1|y", "5|e"]).run(&db.url()).unwrap().rows, 4);
        assert_eq!(first_rows(db), ["1|y", "4|d", "5|e"]);
    });
}

#[test]
fn statements_around_the_rows_are_undone_with_them() {
    on_every_target(|db| {
        db.run(TABLE);
        let empty = db.pick("/* all */ TRUNCATE TABLE `t`; COMMIT;", "truncate t; commit", "DELETE FROM t");
        let job = Job::names().rows(&["1|x"]);
        around(job.clone().many_names().then_fail(), &[empty], &[]).fails(&db.url(), &["query failed"]);
        around(job.clone(), &[empty], &["DELETE FROM missing"]).fails(&db.url(), &["after the rows", "missing"]);
        around(Job::names().then_fail(), &["DROP TABLE t"], &[]).fails(&db.url(), &["query failed"]);
        assert_eq!(first_rows(db), ["1|a", "2|b"]);
        around(job, &[empty, " "], &["UPDATE t SET id = 5", db.pick("ANALYZE TABLE t", "VACUUM t", "SELECT 1")])
            .run(&db.url())
            .unwrap();
        assert_eq!(first_rows(db), ["5|x"]);
    });
}

#[test]
fn on_mysql_a_statement_neither_spoils_the_rows_nor_ends_their_transaction() {
    on_each_path(|db, _| {
        db.run("CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, name text); INSERT INTO t VALUES (70, 'a')");
        let job = Job::new(&[("name", HiveType::String)]).rows(&[r"甲\", "乙"]);
        let before = ["SET NAMES latin1, sql_mode = 'NO_BACKSLASH_ESCAPES'", "truncate t"];
        around(job.clone(), &before, &[]).run(&db.url()).unwrap();
        assert_eq!(db.lines("SELECT id, char_length(name) FROM t"), ["1|2", "2|1"]);
        let failing = around(job.clone().then_fail(), &["ALTER TABLE t COMMENT 'x'", "DELETE FROM t"], &[]);
        failing.fails(&db.url(), &["commits by itself"]);
        db.run("CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE); INSERT INTO child VALUES (1)");
        around(job, &["truncate t"], &[]).fails(&db.url(), &["foreign key"]);
        assert_eq!(db.lines("SELECT count(*) FROM t, child"), ["2"]);
    });
}

#[test]
fn bad_rows_are_set_aside_within_a_limit() {
    on_every_target(|db| {
        db.run(&TABLE.replace("int PRIMARY", "int NOT NULL PRIMARY"));
        let job =
            Job::names().rows(&["3|c", "NULL|n", "1|x", "4|bad", "3|again", "5|e"]).many_names().mode(Mode::Append);
        assert!(job.run_leniently(&db.url(), 3).is_err());
        assert_eq!(first_rows(db), ["1|a", "2|b"]);
        let (exported, reasons) = job.run_leniently(&db.url(), 4).unwrap();
        assert_eq!((exported.rows, exported.rejected), (30_002, 4));
        assert!(reasons.iter().zip(2..).all(|(reason, row)| reason.contains(&format!("row {row}"))), "{reasons:?}");
        assert_eq!(first_rows(db), ["1|a", "2|b", "3|c", "5|e"]);
        for mode in [Mode::Upsert, Mode::Update { key: vec!["id".into()] }] {
            let (exported, _) = Job::names().rows(&["1|z", "2|bad"]).mode(mode).run_leniently(&db.url(), 1).unwrap();
            assert_eq!((exported.rows, exported.rejected), (1, 1));
        }
    });
}
