//! The export command. The databases crate tests the modes and the checks on values.

use skep_testkit::MariaDb;

use crate::home::{Home, assert_mentions};

const SCORES: &str = "create table scores (id int, name string, score decimal(5,2));
    insert into scores values (1, '甲', 90.25), (2, null, 60)";

#[test]
fn a_table_makes_the_round_trip_through_each_database() {
    let (db, home) = (MariaDb::shared().database(), Home::new());
    home.sql(SCORES);
    for (index, url) in [db.url(), "sqlite://scores.db".to_owned()].iter().enumerate() {
        assert_mentions(
            &home.ok(&format!("export {url} marks --from scores")).stderr,
            &["2 rows", "created the table"],
        );
        assert_mentions(
            &home.fails(&format!("export {url} marks --from scores")),
            &["--append", "--upsert", "--replace"],
        );
        home.ok(&format!("import {url} marks --into back.t{index}"));
        assert_eq!(
            home.sql(&format!("select * from back.t{index} order by id")),
            home.sql("select * from scores order by id")
        );
    }
}

#[test]
fn replacing_the_rows_keeps_the_tables_definition() {
    let (db, home) = (MariaDb::shared().database(), Home::new());
    db.run("CREATE TABLE marks (id INT PRIMARY KEY, name VARCHAR(9), score DECIMAL(5,2) DEFAULT 1, INDEX (score))");
    let definition = db.lines("INSERT INTO marks VALUES (7, 'old', 0); SHOW CREATE TABLE marks");
    home.sql(SCORES);
    home.ok(&format!("export {} marks --from scores --replace", db.url()));
    assert_eq!(db.lines("SELECT id FROM marks ORDER BY id"), ["1", "2"]);
    assert_eq!(db.lines("SHOW CREATE TABLE marks"), definition);
}

#[test]
fn a_query_that_fails_half_way_leaves_the_target_as_it_was() {
    let (db, home) = (MariaDb::shared().database(), Home::new());
    db.run("CREATE TABLE marks (id INT); INSERT INTO marks VALUES (7)");
    home.sql("create table scores stored as parquet as select 1 id");
    home.write("home/fs/user/hive/warehouse/scores/zz.parquet", "not Parquet at all");
    assert_mentions(&home.fails(&format!("export {} marks --from scores --replace", db.url())), &["zz.parquet"]);
    assert_eq!(db.lines("SELECT * FROM marks"), ["7"]);
}

#[test]
fn a_tables_settings_stand_in_for_the_flags() {
    let (db, home) = (MariaDb::shared().database(), Home::new());
    db.run("CREATE TABLE marks (id INT, name TEXT, score DECIMAL(4,1)) ENGINE MyISAM");
    home.sql(SCORES);
    let export = format!("export {} marks --from scores", db.url());
    assert_mentions(&home.fails(&export), &["--non-atomic"]);
    home.write("home/config.toml", format!("[tables.'{}.marks']\nnon_atomic = true\nround = true", db.name()));
    home.ok(&export);
    assert_eq!(db.lines("SELECT score FROM marks ORDER BY id"), ["90.3", "60.0"]);
}
