//! `--merge-key`.

use crate::home::assert_mentions;
use crate::incremental::Feed;

const ACCOUNTS: &str = "CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9), at DATETIME);
    INSERT INTO t VALUES (1, 'a', '2024-03-01'), (2, 'b', '2024-03-02'), (3, 'c', '2024-03-02'), (4, '', NULL)";

#[test]
fn the_newest_version_replaces_the_old_wherever_it_lay() {
    for layout in
        ["", "--stored-as text", "--partition-by 'day=to_date(at)'", "--partition s=x\\'y --partition-by 'p=lower(v)'"]
    {
        let feed = Feed::new(ACCOUNTS, &format!("--incremental at --merge-key id {layout}"));
        assert_eq!(feed.load(), 4);
        feed.db.run(
            "UPDATE t SET v = 'new', at = '2024-03-05' WHERE id IN (1, 2, 4); INSERT INTO t VALUES (5, 'c', NULL)",
        );
        assert_eq!(feed.load(), 4);
        feed.assert_same("id, v, at");
    }
}

#[test]
fn a_log_of_versions_keeps_the_newest_even_if_an_older_comes_late() {
    let feed = Feed::new(
        "CREATE TABLE t (k INT, v CHAR(1), at DATETIME);
         INSERT INTO t VALUES (1, 'b', '2024-03-01 09:00'), (1, 'a', '2024-03-01 08:00')",
        "--incremental at --merge-key k",
    );
    feed.load();
    feed.db.run("INSERT INTO t VALUES (1, 'x', '2024-03-01 08:30'), (2, 'c', '2024-03-01 08:30')");
    feed.load();
    assert_eq!(feed.home.sql("select k, v from ods.t order by k"), ["1|b", "2|c"]);
}

#[test]
fn a_full_load_merges_and_leaves_other_static_partitions_alone() {
    let feed = Feed::new(ACCOUNTS, "--merge-key id");
    for day in 1..=2 {
        feed.home.ok(&format!("{} --partition dt={day}", feed.line()));
    }
    feed.db.run("UPDATE t SET v = 'new' WHERE id = 1; DELETE FROM t WHERE id = 2");
    feed.home.ok(&format!("{} --partition dt=2", feed.line()));
    let rows = feed.home.sql("select dt, id, v from ods.t where id < 3 order by dt, id");
    assert_eq!(rows, ["1|1|a", "1|2|b", "2|1|new", "2|2|b"]);
}

#[test]
fn a_key_that_cannot_name_one_row_is_refused() {
    let feed = Feed::new(ACCOUNTS, "--merge-key at");
    assert_mentions(&feed.home.fails(&feed.line()), &["at = NULL"]);
    feed.db.run("DELETE FROM t WHERE id = 4");
    assert_mentions(&feed.home.fails(&feed.line()), &["several rows have at = '2024-03-02 00:00:00'"]);
}

#[test]
fn a_computed_key_is_not_taken_for_the_sources_own() {
    let feed = Feed::new(ACCOUNTS, "--merge-key id --add id=id%2");
    assert_mentions(&feed.home.fails(&feed.line()), &["several rows have id"]);
}
