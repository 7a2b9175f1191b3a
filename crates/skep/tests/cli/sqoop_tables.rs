//! `sqoop import` into Hive and HCatalog tables.

use crate::home::{Run, assert_mentions};
use crate::sqoop_import::{ORDERS, Site};

const FOLDER: &str = "/user/hive/warehouse/orders";

fn types(site: &Site, table: &str) -> Vec<String> {
    let described = site.home.sql(&format!("describe {table}"));
    described.iter().filter_map(|line| Some(line.split('|').nth(1)?.trim().to_owned())).collect()
}

#[test]
fn a_new_table_keeps_nulls_and_every_digit() {
    let site = Site::new(ORDERS);
    assert_mentions(&site.import("--table orders --hive-import"), &["Retrieved 3 records.", "Hive import complete."]);
    assert_eq!(types(&site, "orders"), ["int", "string", "decimal(20,2)", "boolean", "string"]);
    let expected = ["1|张三|123456789012345678.90|true|2024-03-01 08:00:00.0", "2|NULL|NULL|NULL|NULL"];
    assert_eq!(site.home.sql("select * from orders where id < 3 order by id"), expected);
    assert_eq!(site.home.sql("select id from orders where name is null"), ["2"]);

    site.import("--table orders --hive-import");
    assert_eq!(site.names(FOLDER), ["part-m-00000", "part-m-00000_copy_1"]);
    assert_mentions(&site.refuse("--table orders --hive-import --create-hive-table"), &["already exists"]);
    for flags in ["--hive-overwrite", &format!("--target-dir {FOLDER} --delete-target-dir")] {
        site.import(&format!("--table orders --hive-import {flags}"));
        assert_eq!(site.home.sql("select count(*) from orders"), ["3"]);
    }
}

#[test]
fn a_known_table_is_written_in_its_own_format() {
    let site = Site::new(ORDERS);
    site.db.run("UPDATE orders SET paid = 2 WHERE id = 1");
    site.home.sql(
        "create database ods;
         create table ods.o (id int, name string, total decimal(20,2), paid int, at timestamp, later string)
         partitioned by (dt string) stored as orc",
    );
    for day in ["1", "2", "2"] {
        site.import(&format!(
            "--table orders --hive-import --hive-table ods.o --hive-overwrite --fields-terminated-by , \
             --hive-partition-key dt --hive-partition-value {day}"
        ));
    }
    let rows = site.home.sql("select dt, paid, at, later from ods.o where id = 1 order by dt");
    assert_eq!(rows, ["1|2|2024-03-01 08:00:00|NULL", "2|2|2024-03-01 08:00:00|NULL"]);
}

#[test]
fn hcatalog_matches_columns_by_name() {
    let site = Site::new(ORDERS);
    site.home.sql("create table o (name string, other int) partitioned by (dt string, id int) stored as parquet");
    site.import("--table orders --columns id,name --hcatalog-table o --hcatalog-partition-keys dt --hcatalog-partition-values d");
    assert_eq!(site.home.sql("select * from o where id = 1"), ["张三|NULL|d|1"]);

    site.import("--table orders --hcatalog-table c --create-hcatalog-table");
    assert_eq!(types(&site, "c"), ["int", "varchar(20)", "decimal(20,2)", "boolean", "string"]);
    site.import("--table orders --hcatalog-table c --drop-and-create-hcatalog-table --hcatalog-storage-stanza 'stored as parquet'");
    assert_eq!(site.home.sql("select count(*), min(at) from c"), ["3|2024-03-01 08:00:00.0"]);
    assert_mentions(&site.refuse("--table orders --hcatalog-table missing"), &["does not exist"]);
}

#[test]
fn hcatalog_keeps_times_in_a_bigint_as_milliseconds_and_prefers_a_given_key() {
    let site = Site::new(ORDERS);
    site.home.sql("create table o (id int, at bigint) partitioned by (name string) stored as orc");
    let key = "--hcatalog-partition-keys name --hcatalog-partition-values x";
    site.import(&format!("--table orders --columns id,name,at --where id=1 --hcatalog-table o {key}"));
    assert_eq!(site.home.sql("select * from o"), ["1|1709251200000|x"]);
    site.db.run("CREATE TABLE back (id INT, at DATETIME)");
    let export = site.line("export", "--table back --hcatalog-table o");
    Run::of(site.home.command(&export).env("TZ", "Asia/Shanghai")).expect(0);
    assert_eq!(site.db.lines("SELECT * FROM back"), ["1|2024-03-01 08:00:00"]);
}

#[test]
fn a_definition_follows_the_mapping_the_format_and_the_location() {
    let site = Site::new(ORDERS);
    let flags = "--table orders --hive-table d --map-column-hive 'total=DECIMAL(22%2C4),at=TIMESTAMP'";
    site.home.ok(&site.line("create-hive-table", flags));
    assert_eq!(types(&site, "d"), ["int", "string", "decimal(22,4)", "boolean", "timestamp"]);
    site.import("--table orders --hive-import --hive-table p --as-parquetfile --external-table-dir /ext");
    assert_eq!(site.home.sql("select total, at from p where id = 1"), ["123456789012345678.90|1709251200000"]);
    site.home.sql("drop table p");
    assert_eq!(site.names("/ext").len(), 1);
    let message = site.refuse("--table orders --hive-import --map-column-hive total=INT");
    assert_mentions(&message, &["does not fit int", "id = 1"]);
}

#[test]
fn every_table_and_view_is_imported_but_those_excluded() {
    let site = Site::new(ORDERS);
    site.db.run("CREATE TABLE logs (n INT); CREATE TABLE empty_one (n INT); CREATE VIEW ids AS SELECT id FROM orders");
    let run = site.home.ok(&site.line("import-all-tables", "--hive-import --exclude-tables logs"));
    assert_eq!(run.stdout, "Skipping table: logs\n");
    assert_eq!(site.home.sql("show tables"), ["empty_one", "ids", "orders"]);
    assert_eq!(site.home.sql("select sum(id) from ids"), ["6"]);
}

#[test]
fn several_mappers_load_each_row_once_and_an_escape_is_declared() {
    let site = Site::new(
        r"CREATE TABLE d (n INT); INSERT INTO d VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
          CREATE TABLE t (id INT PRIMARY KEY, k INT, v TEXT);
          INSERT INTO t SELECT a.n + 10 * b.n + 100 * c.n + 1000 * e.n, NULLIF(a.n, 0), 'a,b\nc' FROM d a, d b, d c, d e",
    );
    let flags = "--table t --hive-import --split-by k -m 4 --fields-terminated-by ,";
    assert_mentions(&site.refuse(flags), &["v = ", "--hive-drop-import-delims"]);
    site.import(&format!(r"{flags} --escaped-by '\\' --compress"));
    let rows = site.home.sql("select count(*), count(distinct id), count(k), min(length(v)) from t");
    assert_eq!(rows, ["10000|10000|9000|5"]);
}

#[test]
fn a_parquet_folder_is_merged_under_its_table() {
    let site = Site::new(ORDERS);
    site.import("--table orders --hive-import --as-parquetfile");
    site.db.run("UPDATE orders SET name = '新', at = '2024-04-01' WHERE id = 1");
    site.import(&format!(
        "--table orders --target-dir {FOLDER} --as-parquetfile --incremental lastmodified --check-column at \
         --merge-key id --last-value 20240315"
    ));
    let rows = site.home.sql("select id, name, at from orders order by id");
    assert_eq!(rows, ["1|新|1711900800000", "2|NULL|NULL", "3||1709343000120"]);
}

#[test]
fn slips_that_sqoop_passes_over_are_pointed_out() {
    let site = Site::new(ORDERS);
    site.home.sql("create table swapped (name string, id string)");
    let into = "--table orders --hive-import --hive-table swapped";
    assert_mentions(&site.import(&format!("{into} --columns id,name")), &["id fills name of default.swapped"]);
    let into = format!("{into} --columns name,id");
    assert_mentions(&site.import(&format!("{into} --where 'name = \"${{dt}}\"'")), &["--where holds ${dt}"]);
    let after = format!("{into} --incremental append --check-column id --last-value");
    assert_mentions(&site.import(&format!("{after} 10")), &["ends at 3, below the last value 10"]);
    assert!(!site.import(&format!("{after} 3")).contains("WARN"));
}

#[test]
fn old_rows_that_a_merge_cannot_read_are_never_set_aside() {
    let site = Site::new(ORDERS);
    let flags = "--table orders --target-dir /o";
    site.import(&format!("{flags} --fields-terminated-by '|'"));
    let log = site.refuse(&format!("{flags} --incremental lastmodified --check-column at --merge-key id"));
    assert!(log.contains("seems to use '|'") && !log.contains("max_rejects"), "{log}");
}
