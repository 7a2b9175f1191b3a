use std::thread;
use std::time::Duration;

use skep_pipeline::Assumed;

use super::*;

const DAYS: &str = "create table t (n int) partitioned by (dt string); insert into t partition (dt='0') values (0);";

#[test]
fn a_script_resumes_with_its_settings_and_temporary_tables() {
    let tables = "create database d; create table d.seen (n int); insert into d.seen values (1)";
    resume_on(&Site::new(tables));
    resume_on(&Site::shared(tables));
}

fn resume_on(site: &Site) {
    let task = script(
        "s",
        "use d; set hivevar:k=10; create temporary macro twice(x int) x * 2;
         create temporary table fresh as select n from (select 1 n union all select 2) s where n not in (select n from seen);
         create temporary view v as select twice(n) + ${k} n from fresh;
         insert into seen select n from fresh;
         insert into fresh values (3);
         insert into log select n from v;
         select * from fresh",
    );
    assert!(site.failure(&task, first()).contains("d.log does not exist"));
    site.sql("create table d.log (n int)");
    assert_eq!(site.run(&task, first()).unwrap().remarks, ["resumed after 7 statements"]);
    site.run(&task, first()).unwrap();
    assert_eq!(site.sql("select * from d.seen; select * from d.log"), ["1", "14", "16", "2"]);
    assert_eq!(site.warehouse.catalog().table_locations().unwrap().len(), 2);
    assert!(skep_jobs::cursor::list(&site.warehouse, None).unwrap().is_empty());
}

#[test]
fn a_swap_of_tables_survives_being_stopped_anywhere() {
    let task = script(
        "s",
        "drop table if exists next; create table next as select n + 1 n from t; drop table t;
         alter table next rename to t; insert into t values (100); insert into log select count(*) from t",
    );
    for step in [1, 3, 7] {
        let site = Site::new("create table t (n int); insert into t values (1); create table log (n int)");
        for millis in (0..).step_by(step) {
            let mut session = site.session();
            let progress = Arc::clone(session.progress());
            thread::spawn(move || (thread::sleep(Duration::from_millis(millis)), progress.cancel()));
            match execute(&task, &first(), &mut session) {
                Ok(_) => break,
                Err(error) => assert_eq!(error.kind(), skep_error::Kind::Interrupted, "{error}"),
            }
        }
        site.run(&task, first()).unwrap();
        assert_eq!(site.sql("select n from t; select concat('log ', n) from log"), ["100", "2", "log 2"]);
    }
}

#[test]
fn an_edit_after_the_last_commit_resumes_and_one_before_it_starts_over() {
    let site = Site::new("create table log (n int); create table t (n int)");
    let text = |value: u8, last: &str| {
        script("s", &format!("insert into log values (1); insert overwrite table t values ({value}); {last}"))
    };
    site.run(&text(1, "select * from missing"), first()).unwrap_err();
    site.run(&text(1, "set a=b; select * from absent"), first()).unwrap_err();
    let refusal = site.failure(&text(2, ""), first());
    assert!(refusal.contains("have been edited") && refusal.contains("--assume-done 's'"), "{refusal}");
    // Putting the text back is a way out too.
    site.run(&text(1, ""), first()).unwrap();
    site.run(&text(2, ""), Attempt { assumed: Some(Assumed::Done), ..first() }).unwrap();
    assert_eq!(site.sql("select * from log; select * from t"), ["1", "2"]);
}

#[test]
fn a_dated_partition_is_replaced_once_and_even_by_no_rows() {
    let site = Site::new(DAYS);
    let twice = dated(
        script("s", "insert into t partition (dt='1') values (1); insert into t partition (DT=1) values (2)"),
        true,
    );
    for attempt in [first(), first(), restated("b"), restated("c")] {
        assert_eq!(site.run(&twice, attempt).unwrap().rows, 2);
        assert_eq!(site.sql("select * from t"), ["0 0", "1 1", "2 1"]);
    }
    site.run(&dated(script("s", "insert into t partition (dt='1') select 1 where false"), true), restated("d"))
        .unwrap();
    assert_eq!(site.sql("select * from t"), ["0 0"]);
}

#[test]
fn replacing_a_day_empties_the_hours_that_get_no_rows() {
    let site = Site::new(
        "create table t (n int) partitioned by (dt string, hr string); insert into t values (0,'0','1'), (1,'1','1'), (2,'1','2')",
    );
    site.run(&dated(script("s", "insert into t partition (dt='1', hr) values (3, '2')"), true), first()).unwrap();
    assert_eq!(site.sql("select * from t"), ["0 0 1", "3 1 2"]);
}

#[test]
fn a_query_for_missing_rows_does_not_see_those_that_it_replaces() {
    let site = Site::new(DAYS);
    let text = "insert into t partition (dt='1') select n from (select 0 n union all select 1) s where n not in (select n from t)";
    let task = Task { reads: [TableName::new("default", "t")].into(), ..dated(script("s", text), true) };
    for attempt in [first(), restated("b")] {
        site.run(&task, attempt).unwrap();
        assert_eq!(site.sql("select * from t"), ["0 0", "1 1"]);
    }
}

#[test]
fn a_second_writer_is_restated_only_after_the_first() {
    let site = Site::shared(DAYS);
    let one = dated(script("one", "insert into t partition (dt='1') values (1)"), true);
    let two = dated(script("two", "insert into t partition (dt='1') values (2)"), false);
    for attempt in [first(), restated("b")] {
        site.run(&one, attempt).and_then(|_| site.run(&two, attempt)).unwrap();
    }
    assert!(site.failure(&two, restated("c")).contains("would double"));
    assert_eq!(site.sql("select * from t"), ["0 0", "1 1", "2 1"]);
}

#[test]
fn restating_an_append_needs_the_old_rows_gone() {
    let site = Site::new("create table t (n int)");
    let append = script("s", "insert into t values (1)");
    site.run(&append, first()).unwrap();
    assert!(site.failure(&append, restated("b")).contains("would double"));
    site.run(&script("s", "truncate table t; insert into t values (2); insert into t values (3)"), restated("b"))
        .unwrap();
    site.run(&append, Attempt { assumed: Some(Assumed::Undone), ..restated("c") }).unwrap();
    assert_eq!(site.sql("select * from t"), ["1", "2", "3"]);
}

#[test]
fn only_the_marks_of_unfinished_days_are_kept() {
    let site = Site::new("create table t (n int)");
    let append = script("s", "insert into t values (1)");
    site.run(&append, first()).unwrap();
    let unfinished = &["a".to_owned()];
    for token in ["b", "c", "d"] {
        site.run(&append, Attempt { token, unfinished, ..first() }).unwrap();
    }
    let stored = site.warehouse.marks(&skep_jobs::shelf::key("Step", "\"shop\" s")).unwrap();
    assert_eq!(stored[0].position.matches("is_done").count(), 2);
    site.run(&append, first()).unwrap();
    assert_eq!(site.sql("select count(*) from t"), ["4"]);
}

#[test]
fn an_older_day_over_a_newer_one_is_remarked_on() {
    let site = Site::new("create table t (n int)");
    let task = script("s", "insert overwrite table t values (1)");
    site.run(&task, Attempt { day: first().day.succ_opt().unwrap(), token: "z", ..first() }).unwrap();
    assert!(site.run(&task, first()).unwrap().remarks[0].contains("last written for 2024-03-02"));
}
