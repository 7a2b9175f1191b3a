//! Cursors when the target, the source's address or the user moves.

use crate::home::assert_mentions;
use crate::incremental::Feed;

fn three_days(key: &str) -> Feed {
    let feed = Feed::new(
        &format!(
            "CREATE TABLE t (id INT {key}, at DATETIME);
             INSERT INTO t VALUES (1, '2024-03-01 08:00'), (2, '2024-03-02 08:00'), (3, '2024-03-03 08:00')"
        ),
        "--incremental at --partition-by 'day=to_date(at)'",
    );
    assert_eq!(feed.load(), 3);
    feed
}

#[test]
fn rows_that_leave_the_table_are_loaded_again() {
    for key in ["PRIMARY KEY", ""] {
        let feed = three_days(key);
        for (statement, loaded) in [
            ("truncate table ods.t", 3),
            ("drop table ods.t", 3),
            ("alter table ods.t drop partition (day = '2024-03-03')", 1),
            ("insert overwrite table ods.t partition (day = '2024-03-03') select 0, null where false", 1),
            ("drop database ods cascade", 3),
        ] {
            feed.home.sql(statement);
            assert_eq!(feed.load(), loaded, "{statement}");
        }
        std::fs::remove_dir_all(feed.home.path("home/fs/user/hive/warehouse/ods.db/t")).unwrap();
        assert_eq!(feed.load(), 3);
        feed.assert_same("id, at");
    }
}

#[test]
fn dropping_old_partitions_does_not_bring_them_back() {
    let feed = three_days("PRIMARY KEY");
    feed.home.sql("alter table ods.t drop partition (day < '2024-03-03')");
    assert_eq!(feed.load(), 0);
}

#[test]
fn a_full_reload_does_not_double_the_next_increment() {
    let feed = three_days("PRIMARY KEY");
    feed.db.run("INSERT INTO t VALUES (4, '2024-03-04')");
    feed.home.ok(&feed.line().replace("--incremental at", "--overwrite"));
    assert_eq!(feed.load(), 0);
}

#[test]
fn a_cursor_can_be_listed_set_and_reset() {
    let feed = three_days("PRIMARY KEY");
    assert_mentions(&feed.home.ok("cursor list").stdout, &["ods.t", "2024-03-03 08:00:00", "2024-03-03 06:00:00"]);

    feed.db.run("INSERT INTO t VALUES (4, '2024-03-02 01:00'), (5, '2024-02-01')");
    assert_eq!(feed.load(), 0);
    feed.home.ok("cursor set ods.t 2024-03-01");
    assert_eq!(feed.load(), 1);

    feed.home.ok("cursor reset ods.t");
    assert_eq!(feed.home.ok("cursor list ods.t --json").json()["cursors"], serde_json::json!([]));
    assert_eq!(feed.load(), 0);
}

#[test]
fn a_cursor_can_be_set_before_the_first_import() {
    let feed = Feed::new("CREATE TABLE t (id INT PRIMARY KEY) SELECT seq id FROM seq_1_to_9", "--incremental id");
    feed.home.sql("create database ods; create table ods.t (id int)");
    feed.home.ok("cursor set ods.t 7");
    assert_eq!(feed.load(), 2);
    assert_eq!(feed.home.ok("cursor list --json").json()["cursors"].as_array().unwrap().len(), 1);
}

#[test]
fn each_source_of_a_table_has_its_own_cursor() {
    let feed = three_days("PRIMARY KEY");
    feed.db.run("CREATE TABLE shard LIKE t; INSERT INTO shard VALUES (1, '2024-03-01 08:00')");
    let shard = feed.line().replace(" t --into", " shard --into") + " --json";
    assert_eq!(feed.home.ok(&shard).rows(), 1);
    feed.db.run("INSERT INTO shard VALUES (2, '2024-03-01 09:00')");
    assert_eq!((feed.home.ok(&shard).rows(), feed.load()), (1, 0));
}

#[test]
fn a_source_under_another_address_or_condition_is_not_loaded_twice() {
    let feed = three_days("PRIMARY KEY");
    feed.db.run("INSERT INTO t VALUES (4, '2024-03-04')");
    assert_eq!(feed.home.ok(&format!("{} --where 'id > 0' --json", feed.line())).rows(), 1);
    feed.db.run("INSERT INTO t VALUES (5, '2024-03-05')");
    assert_eq!(feed.home.ok(&format!("{} --json", feed.line().replace("127.0.0.1", "localhost"))).rows(), 1);
    assert_eq!(feed.load(), 0);
    feed.assert_same("id, at");
}

#[test]
fn a_computed_column_does_not_hide_that_a_row_is_loaded() {
    let feed = Feed::new(
        "CREATE TABLE t (id INT, phone TEXT); INSERT INTO t VALUES (1, '555'), (2, '556')",
        "--incremental id --add 'phone=md5(phone)'",
    );
    assert_eq!(feed.load(), 2);
    assert_eq!(feed.home.ok(&format!("{} --where 'id > 0' --json", feed.line())).rows(), 0);
}

#[test]
fn a_computed_column_gives_no_cursor() {
    let feed = Feed::new("CREATE TABLE t SELECT 1 id", "--incremental id --add id=id+100");
    assert_eq!(feed.load(), 1);
    feed.home.ok("cursor reset ods.t");
    assert_mentions(&feed.home.fails(&feed.line()), &["skep cursor set ods.t"]);
    feed.home.ok("cursor set ods.t 1");
    feed.db.run("INSERT INTO t VALUES (2)");
    assert_eq!(feed.load(), 1);
}

#[test]
fn a_fraction_above_the_last_row_is_new() {
    let feed = Feed::new("CREATE TABLE t (at DECIMAL(5,1)); INSERT INTO t VALUES (4.5), (5.2)", "--incremental at");
    feed.home.ok(&format!("import {} t --into ods.t", feed.db.url()));
    feed.db.run("INSERT INTO t VALUES (5.7)");
    assert_eq!(feed.load(), 1);
    feed.assert_same("at");
}

#[test]
fn every_source_reloads_a_table_whose_files_were_removed() {
    let feed = Feed::new("CREATE TABLE t SELECT 1 id; CREATE TABLE u SELECT 2 id", "--incremental id");
    let load_both = || {
        feed.load();
        feed.home.ok(&format!("import {} u --into ods.t --incremental id", feed.db.url()));
        assert_eq!(feed.home.sql("select id from ods.t order by id"), ["1", "2"]);
    };
    load_both();
    std::fs::remove_dir_all(feed.home.path("home/fs/user/hive/warehouse/ods.db/t")).unwrap();
    load_both();
}

#[test]
fn a_column_that_came_later_does_not_hide_that_a_row_is_loaded() {
    let feed = Feed::new("CREATE TABLE t SELECT 1 id", "--incremental id");
    assert_eq!(feed.load(), 1);
    feed.db.run("ALTER TABLE t ADD state INT DEFAULT 7; INSERT INTO t VALUES (2, 8)");
    assert_eq!(feed.load(), 1);
    assert_eq!(feed.home.ok(&format!("{} --where 'id > 0' --json", feed.line())).rows(), 0);
}
