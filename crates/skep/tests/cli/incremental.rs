//! Every row arrives exactly once.

use skep_testkit::{Database, MariaDb};

use crate::home::{Home, assert_mentions};

pub(crate) struct Feed {
    pub(crate) db: Database<'static>,
    pub(crate) home: Home,
    flags: String,
}

impl Feed {
    /// `setup` makes the table `t`, which `flags` import into `ods.t`.
    pub(crate) fn new(setup: &str, flags: &str) -> Self {
        let db = MariaDb::shared().database();
        db.run(setup);
        Self { db, home: Home::new(), flags: flags.to_owned() }
    }

    pub(crate) fn line(&self) -> String {
        format!("import {} t --into ods.t {}", self.db.url(), self.flags)
    }

    /// The number of rows loaded. A second run must load none.
    #[track_caller]
    pub(crate) fn load(&self) -> u64 {
        let [first, second] = [(); 2].map(|()| self.home.ok(&format!("{} --json", self.line())).rows());
        assert_eq!(second, 0);
        first
    }

    #[track_caller]
    pub(crate) fn assert_same(&self, columns: &str) {
        let (mut copy, mut source) = (
            self.home.sql(&format!("select {columns} from ods.t")),
            self.db.lines(&format!("SELECT {columns} FROM t")),
        );
        copy.sort();
        source.sort();
        assert_eq!(copy, source);
    }
}

#[test]
fn ties_nulls_and_late_commits_arrive_once_with_or_without_a_key() {
    for key in ["PRIMARY KEY", ""] {
        let feed = Feed::new(
            &format!(
                "CREATE TABLE t (id INT {key}, at DATETIME);
                 INSERT INTO t VALUES (1, '2024-01-01 00:00'), (2, '2024-03-01 12:00'), (3, NULL)"
            ),
            "--incremental at",
        );
        assert_eq!(feed.load(), 3);
        feed.db
            .run("INSERT INTO t VALUES (4, '2024-03-01 12:00'), (5, NULL), (6, '2024-03-01 10:00'), (7, '2024-03-02')");
        assert_eq!(feed.load(), 4);
        feed.assert_same("id, at");
    }
}

#[test]
fn equal_rows_of_a_table_with_no_key_are_counted() {
    let feed =
        Feed::new("CREATE TABLE t (at DATE); INSERT INTO t VALUES ('2024-03-01'), ('2024-03-01')", "--incremental at");
    assert_eq!(feed.load(), 2);
    feed.db.run("INSERT INTO t VALUES ('2024-03-01'), ('2024-02-29')");
    assert_eq!(feed.load(), 2);
    feed.assert_same("at");
}

#[test]
fn a_transaction_that_is_open_during_a_run_arrives_with_the_next() {
    let feed = Feed::new("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY)", "--incremental id");
    let mut slow = feed.db.connect();
    mysql::prelude::Queryable::query_drop(&mut slow, "BEGIN; INSERT INTO t VALUES ()").unwrap();
    feed.db.run("INSERT INTO t VALUES (), ()");
    assert_eq!(feed.load(), 2);
    mysql::prelude::Queryable::query_drop(&mut slow, "COMMIT").unwrap();
    assert_eq!(feed.load(), 1);
    feed.assert_same("id");
}

#[test]
fn a_future_date_does_not_carry_the_cursor_with_it() {
    let feed = Feed::new(
        "CREATE TABLE t (id INT PRIMARY KEY, at DATETIME); INSERT INTO t VALUES (1, '2024-01-01'), (2, '2999-01-01')",
        "--incremental at",
    );
    assert_eq!(feed.load(), 2);
    feed.db.run("INSERT INTO t VALUES (3, '2024-01-02'), (4, NOW())");
    assert_eq!(feed.load(), 2);
}

#[test]
fn the_greatest_of_several_columns_finds_updates() {
    let feed = Feed::new(
        "CREATE TABLE t (id INT PRIMARY KEY, made DATETIME, changed DATETIME);
         INSERT INTO t VALUES (1, '2024-01-01', NULL), (2, '2024-02-01', NULL), (3, NULL, '2024-01-05')",
        "--incremental made,changed",
    );
    assert_eq!(feed.load(), 3);
    feed.db.run("UPDATE t SET changed = '2024-02-02' WHERE id = 1; INSERT INTO t VALUES (4, '2024-02-03', NULL)");
    assert_eq!(feed.load(), 2);
    assert_eq!(feed.home.sql("select id from ods.t order by id"), ["1", "1", "2", "3", "4"]);
}

#[test]
fn digits_in_text_compare_as_numbers_and_an_update_is_not_a_new_row() {
    let feed = Feed::new(
        "CREATE TABLE t (id VARCHAR(30) PRIMARY KEY, v INT); INSERT INTO t VALUES ('8', 0), ('9', 0)",
        "--incremental id --lookback 0",
    );
    assert_eq!(feed.load(), 2);
    feed.db.run("UPDATE t SET v = 1; INSERT INTO t VALUES ('10', 0), ('9007199254740993', 0)");
    assert_eq!(feed.load(), 2);
    feed.db.run("INSERT INTO t VALUES ('9007199254740994', 0)");
    assert_eq!(feed.load(), 1);
    feed.db.run("INSERT INTO t VALUES ('A7', 0)");
    assert_mentions(&feed.home.fails(&feed.line()), &["id = 'A7'"]);
}

#[test]
fn times_in_text_compare_as_times() {
    let feed =
        Feed::new("CREATE TABLE t (at VARCHAR(30)); INSERT INTO t VALUES ('2024-03-01 08:00:00')", "--incremental at");
    assert_eq!(feed.load(), 1);
    feed.db.run("INSERT INTO t VALUES ('2024-03-01 07:00:00'), ('2024-10-01 00:00:00.5'), ('')");
    assert_eq!(feed.load(), 3);
}

#[test]
fn the_look_back_is_how_late_a_row_may_be() {
    let feed = Feed::new(
        "CREATE TABLE t (at DATETIME); INSERT INTO t VALUES ('2024-03-10')",
        "--incremental at --lookback 3d",
    );
    assert_eq!(feed.load(), 1);
    feed.db.run("INSERT INTO t VALUES ('2024-03-07'), ('2024-03-06 23:59:59')");
    assert_eq!(feed.load(), 1);
}

#[test]
fn a_table_that_another_tool_filled_gives_the_first_cursor() {
    for (key, loaded) in [("PRIMARY KEY", 2), ("", 1)] {
        let feed = Feed::new(
            &format!(
                "CREATE TABLE t (id INT {key}, at DATETIME, v CHAR(1));
                 INSERT INTO t VALUES (1, '2024-01-01', NULL), (2, '2024-03-01', NULL), (3, NULL, 'x'),
                                      (4, '2024-03-01', 'x'), (5, '2024-03-02', 'x')"
            ),
            "--incremental at --partition dt=2",
        );
        feed.home.sql(
            "create database ods; create table ods.t (id string, at string, v string) partitioned by (dt string);
             insert into ods.t partition (dt=1)
             values (1, '2024-01-01 00:00:00.0', 'null'), (2, '2024-03-01 00:00:00.0', 'null'), (3, 'null', 'x')",
        );
        let summary = feed.home.ok(&feed.line()).stderr;
        assert_mentions(&summary, &[&format!("Imported {loaded} row"), "took the cursor", "2024-03-01 00:00:00"]);
        assert_eq!(summary.contains("no key"), key.is_empty());
        assert_eq!(feed.load(), 0);
    }
}

#[test]
fn a_failed_run_leaves_the_cursor_where_it_was() {
    let feed = Feed::new("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1)", "--incremental id");
    feed.home.sql("create database ods; create table ods.t (id int, v tinyint)");
    assert_eq!(feed.load(), 1);
    feed.db.run("INSERT INTO t VALUES (2, 2), (3, 300)");
    feed.home.fails(&feed.line());
    feed.db.run("UPDATE t SET v = 3 WHERE id = 3");
    assert_eq!(feed.load(), 2);
}

#[test]
fn zero_dates_are_counted_only_in_the_rows_loaded() {
    let feed = Feed::new("SET sql_mode = ''; CREATE TABLE t (at DATE); INSERT INTO t VALUES (0)", "--incremental at");
    feed.load();
    feed.db.run("SET sql_mode = ''; INSERT INTO t VALUES (0), (0)");
    assert_mentions(&feed.home.ok(&feed.line()).stderr, &["2 rows", "2 zero dates"]);
}
