//! Executors that are killed in the middle of a statement.

use std::path::{Path, PathBuf};

use super::{Cluster, Process, files_in, wait_until};
use crate::home::{Home, assert_mentions};

const GROUPS: &str = "select k, count(*) n, sum(id) total from numbers group by k";

/// 400,000 rows in eight files, with two rows for each `k`.
fn with_numbers(cluster: &Cluster) -> Home {
    let home = cluster.submitter();
    home.ok(
        "sql --cluster local -e 'create table numbers (id int, k int) row format delimited fields terminated by \",\"'",
    );
    for file in 0..8 {
        let rows = (file * 50_000..(file + 1) * 50_000).map(|id| format!("{id},{}\n", id % 200_000));
        home.write(&format!("home/fs/user/hive/warehouse/numbers/{file}"), rows.collect::<String>());
    }
    home
}

fn has_rows(file: &Path) -> bool {
    file.metadata().is_ok_and(|it| it.len() > 1000)
}

fn wait_for_staged_rows(home: &Home) {
    let is_staged = |file: &PathBuf| file.to_string_lossy().contains("staging") && has_rows(file);
    wait_until(|| files_in(&home.path("home/fs")).iter().any(is_staged));
}

#[track_caller]
fn assert_whole(insert: Process, home: &Home, check: &str, expected: &str) {
    let (code, said) = insert.finish();
    assert_eq!(code, Some(0), "{said}");
    assert_eq!(home.sql(check), [expected]);
    assert!(!home.files().iter().any(|file| file.contains("staging")));
}

#[test]
fn a_shuffle_that_loses_an_executor_counts_each_row_once() {
    let mut cluster = Cluster::start(2);
    let home = with_numbers(&cluster);
    let insert = Process::start(&home, &format!("sql -e 'create table sums as {GROUPS}'"));
    // Either may get the task that reads the table.
    let has_shuffled = |place| files_in(&cluster.home.path(&format!("work/{place}"))).iter().any(|it| has_rows(it));
    wait_until(|| has_shuffled(0) || has_shuffled(1));
    let place = usize::from(!has_shuffled(0));
    cluster.executors.remove(place);
    assert_whole(insert, &home, "select count(*), min(n), max(n), sum(total) from sums", "200000|2|2|79999800000");
}

#[test]
fn an_insert_that_loses_an_executor_adds_each_row_once() {
    let mut cluster = Cluster::start(1);
    let home = with_numbers(&cluster);
    home.sql("create table copy (id int, digest string) partitioned by (p int)");
    let select = "select id, md5(cast(id as string)), k % 3 from numbers";
    let insert = Process::start(&home, &format!("sql -e 'insert into copy partition (p) {select}'"));
    wait_for_staged_rows(&home);
    cluster.add_executor();
    cluster.executors.remove(0);
    assert_whole(insert, &home, "select count(*), sum(id) from copy", "400000|79999800000");
}

#[test]
fn an_insert_that_loses_the_last_executor_publishes_nothing() {
    let mut cluster = Cluster::start(1);
    let home = with_numbers(&cluster);
    home.sql("create table copy as select 'old' digest");
    let before = home.files();
    let line = "sql -e 'insert overwrite table copy select md5(cast(id as string)) from numbers'";
    let insert = Process::start(&home, line);
    wait_for_staged_rows(&home);
    cluster.executors.clear();
    let (code, said) = insert.finish();
    assert_eq!(code, Some(1), "{said}");
    assert_mentions(&said, &["executor"]);
    assert_eq!(home.files(), before);
}
