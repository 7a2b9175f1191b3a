//! Many processes on one warehouse, and processes that are stopped.

use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::home::{Home, Run, assert_mentions};
use crate::incremental::Feed;

fn twenty_at_once<T: Send>(job: impl Fn(usize) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let jobs: Vec<_> = (0..20)
            .map(|number| {
                scope.spawn({
                    let job = &job;
                    move || job(number)
                })
            })
            .collect();
        jobs.into_iter().map(|job| job.join().unwrap()).collect()
    })
}

#[test]
fn twenty_writers_lose_nothing() {
    let home = Home::new();
    twenty_at_once(|number| {
        home.sql(&format!(
            "create table if not exists log (n int) partitioned by (p int); create table if not exists counter (n bigint);
             insert into log partition (p) values ({number}, 0), ({number}, {number} % 3);
             insert overwrite table counter select nvl(max(n), 0) + 1 from counter"
        ))
    });
    assert_eq!(home.sql("select count(*), sum(n) from log; select * from counter"), ["40|380", "20"]);
}

#[test]
fn twenty_imports_load_each_row_once() {
    let feed = Feed::new("CREATE TABLE t (id INT PRIMARY KEY) SELECT seq id FROM seq_1_to_100", "--incremental id");
    let loaded = twenty_at_once(|_| feed.home.ok(&format!("{} --json", feed.line())).rows());
    assert_eq!(loaded.iter().sum::<u64>(), 100);
    twenty_at_once(|_| feed.home.ok(&format!("import {} t --into new.t --append", feed.db.url())));
    assert_eq!(feed.home.sql("select count(*) from ods.t; select count(*) from new.t"), ["100", "2000"]);
}

#[test]
fn a_reader_during_overwrites_sees_one_whole_version() {
    let home = Home::new();
    let overwrite = |version| {
        format!(
            "insert overwrite table t partition (p) select {version}, p from (select posexplode(split(space(9), ' ')) as (p, s)) e"
        )
    };
    home.sql(&format!("create table t (version int) partitioned by (p int); {}", overwrite(0)));
    twenty_at_once(|number| match number % 2 {
        0 => drop(home.sql(&overwrite(number))),
        _ => assert_eq!(home.sql(&"select count(*), max(version) - min(version) from t;".repeat(5)), ["10|0"; 5]),
    });
}

/// An import that has begun to stage, and would go on for minutes.
fn slow_import(feed: &Feed) -> Child {
    feed.db.run(
        "CREATE TABLE slow (id INT, pad MEDIUMTEXT AS (REPEAT('x', 100000)) VIRTUAL);
         INSERT INTO slow (id) SELECT seq FROM seq_1_to_10000",
    );
    let line = format!("import {} slow --where 'NOT SLEEP(0.01)' --into ods.t --incremental id", feed.db.url());
    let child = feed.home.command(&line).stderr(Stdio::piped()).spawn().unwrap();
    let is_staging =
        || feed.home.files().iter().any(|file| file.contains(".staging") && file.matches('/').count() == 3);
    assert!((0..3000).any(|_| is_staging() || {
        thread::sleep(Duration::from_millis(20));
        false
    }));
    child
}

#[test]
fn a_stopped_import_changes_nothing_and_leaves_no_lock() {
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        let feed = Feed::new("CREATE TABLE t (id INT PRIMARY KEY, pad TEXT) SELECT 1 id", "--incremental id");
        assert_eq!(feed.load(), 1);
        let (before, child) = (feed.home.files(), slow_import(&feed));
        kill_process(Pid::from_child(&child), signal).unwrap();
        let status = child.wait_with_output().unwrap().status;
        assert_eq!(status.code(), (signal != Signal::KILL).then_some(130));

        assert_eq!(feed.load(), 0);
        assert_eq!(feed.home.files(), before);
    }
}

#[test]
fn a_disk_that_fills_up_fails_the_write_and_keeps_the_old_rows() {
    let feed = Feed::new("CREATE TABLE t SELECT 0 id, SHA2(0, 512) pad", "--overwrite");
    feed.home.ok(&feed.line());
    feed.db.run("INSERT INTO t SELECT seq, SHA2(seq, 512) FROM seq_1_to_30000");
    let before = feed.home.files();
    // A limit on the size of files refuses a write as a full disk does.
    let script = format!("trap '' XFSZ; ulimit -f 1000; exec '{}' {}", env!("CARGO_BIN_EXE_skep"), feed.line());
    let run = Run::of(feed.home.enter(Command::new("sh").args(["-c", &script]))).expect(1);
    assert_mentions(&run.stderr, &["ods.t", "too large"]);
    assert_eq!((feed.home.files(), feed.home.sql("select id from ods.t")), (before, vec!["0".to_owned()]));
}
