//! Sources whose columns change between runs.

use crate::home::{assert_mentions, suggested_alter};
use crate::incremental::Feed;

fn loaded(layout: &str) -> Feed {
    let feed = Feed::new(
        "CREATE TABLE t (id INT PRIMARY KEY, n INT, price DECIMAL(4,1), at DATETIME);
         INSERT INTO t VALUES (1, 70000, 1.5, '2024-03-01 08:00')",
        &format!("--incremental at {layout}"),
    );
    assert_eq!(feed.load(), 1);
    feed
}

const LAYOUTS: [&str; 4] = ["", "--stored-as text", "--partition dt=1", "--partition dt=1 --stored-as text"];

#[test]
fn new_columns_and_wider_types_are_followed() {
    for feed in LAYOUTS.map(loaded) {
        feed.db.run(
            "ALTER TABLE t ADD note TEXT AFTER id, MODIFY n BIGINT, MODIFY price DECIMAL(20,3);
             INSERT INTO t VALUES (2, '新', 5000000000, 12345.678, '2024-03-01 08:30')",
        );
        assert_mentions(
            &feed.home.ok(&feed.line()).stderr,
            &["1 row", "added the column note", "widened n from int to bigint"],
        );
        assert_eq!(feed.load(), 0);
        feed.assert_same("id, note, n, price");
    }
}

#[test]
fn a_dropped_column_is_refused_with_the_alter_that_settles_it() {
    for feed in LAYOUTS.map(loaded) {
        feed.db.run("ALTER TABLE t DROP n; INSERT INTO t VALUES (2, 2.5, '2024-03-01 08:30')");
        feed.home.sql(suggested_alter(&feed.home.fails(&feed.line())));
        assert_eq!(feed.load(), 1);
        assert_eq!(feed.home.sql("select id, n, price from ods.t order by id"), ["1|70000|1.5", "2|NULL|2.5"]);
    }
}

#[test]
fn a_narrowed_type_is_refused_with_the_alter_that_settles_it() {
    let feed = loaded("");
    feed.db.run("DELETE FROM t; ALTER TABLE t MODIFY n SMALLINT; INSERT INTO t VALUES (2, 2, 2.5, '2024-03-02')");
    let message = feed.home.fails(&feed.line());
    assert_mentions(&message, &["`n` has changed from int to smallint"]);
    feed.home.sql(suggested_alter(&message));
    assert_eq!(feed.load(), 1);
    assert_eq!(feed.home.sql("select n from ods.t order by id"), ["70000", "2"]);
}

#[test]
fn what_the_user_did_to_the_table_stays() {
    let feed = loaded("");
    feed.home.sql("alter table ods.t replace columns (id int, n string, at timestamp)");
    feed.db.run("INSERT INTO t VALUES (2, 2, 2.5, '2024-03-02')");
    assert_mentions(&feed.home.ok(&feed.line()).stderr, &["left out", "price"]);
    assert_eq!(feed.home.sql("select * from ods.t where n = '70000'"), ["1|70000|2024-03-01 08:00:00"]);
}
