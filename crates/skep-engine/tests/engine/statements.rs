//! Catalog statements: what they print, and what they do to files and cursors.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use skep_error::Kind;
use skep_warehouse::{Access, Cursor, TableName};
use tempfile::TempDir;

use crate::support::Engine;

const SALES: &str = "create table sales (id int, item string) partitioned by (year int, month int)
    row format delimited fields terminated by ',';
    insert into sales values (1, 'a', 2023, 12), (2, 'b', 2024, 2), (3, 'c', 2024, 10)";

impl Engine {
    fn after(script: &str) -> Self {
        let mut engine = Self::new();
        engine.run(script).unwrap();
        engine
    }

    /// A path in the warehouse's file system, without its first slash.
    fn path(&self, path: &str) -> PathBuf {
        self.warehouse().config().home.join("fs").join(path)
    }

    fn put_file(&self, path: &str, contents: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), contents).unwrap();
    }
}

#[test]
fn a_database_is_created_described_and_dropped() {
    let mut engine = Engine::after(
        "create database Ods comment 'raw' with dbproperties ('a'='1'); create database if not exists ods;
        alter database ods set dbproperties ('b'='2'); create table ods.t as select 1 a; create table ods.u2 (a int)",
    );
    assert_eq!(engine.lines("show databases"), ["default", "ods"]);
    assert_eq!(engine.lines("desc database extended ods"), ["ods|raw|/user/hive/warehouse/ods.db|||{a=1, b=2}"]);
    assert_eq!(engine.lines("show tables in ods like 'U*|x'"), ["u2"]);
    assert_eq!(engine.error("create database ods").kind(), Kind::AlreadyExists);
    assert_eq!(engine.error("drop database ods").kind(), Kind::Refused);
    assert_eq!(engine.error("drop database default cascade").kind(), Kind::Invalid);
    assert_eq!(engine.lines("drop database ods cascade; drop database if exists ods; show databases"), ["default"]);
    assert!(!engine.path("user/hive/warehouse/ods.db").exists());
    assert_eq!(engine.error("drop database ods").kind(), Kind::NotFound);
}

#[test]
fn a_wrong_statement_says_why_and_changes_nothing() {
    let mut engine = Engine::after(SALES);
    engine.put_file("plain", "x");
    let before = engine.lines("show create table sales");
    for (statement, message) in [
        ("create table sales (a int)", "already exists"),
        ("create table nowhere.t (a int)", "database nowhere does not exist"),
        ("create table t (a int) partitioned by (A int)", "two columns named `a`"),
        ("create table t (a int) stored as rcfile", "RCFILE is not supported"),
        ("create table t (a int) row format serde 'x.JsonSerDe'", "SerDe x.JsonSerDe is not supported"),
        ("create table t (a int) tblproperties ('transactional'='true')", "transactional"),
        ("create table t (a int) location '/plain'", "is a file"),
        ("create table t (a int) location '/../x'", "climbs above the root"),
        ("alter table sale add columns (b int)", "does not exist"),
        ("alter table sales add columns (item int) cascade", "two columns"),
        ("alter table sales change itme item string", "no column `itme`"),
        ("alter table sales change id id tinyint", "may not fit tinyint"),
        ("alter table sales change year y int", "partition key"),
        ("alter table sales add partition (year=2025, month=1) partition (year=2024, month=02)", "already has"),
        ("alter table sales add partition (year=2025)", "`month` needs a value"),
        ("alter table sales add partition (year='x', month=1)", "does not fit the partition key"),
        ("alter table sales drop partition (year=2024), partition (day=1)", "not a partition key"),
        ("alter table sales partition (year=1, month=1) set location '/x'", "no partition year=1/month=1"),
        ("alter table sales set tblproperties ('EXTERNAL'='yes')", "'TRUE' or 'FALSE'"),
        ("alter table sales unset tblproperties ('x')", "no property `x`"),
        ("truncate table sales partition (year=1999)", "no such partition"),
        ("load data inpath '/plain' into table sales", "`year` needs a value"),
        ("load data inpath '/none*' overwrite into table sales partition (year=2024, month=2)", "no file to load"),
    ] {
        let error = engine.error(statement);
        assert!(error.to_string().contains(message) && error.span().is_some(), "{statement}: {error}");
    }
    assert_eq!(engine.lines("show tables"), ["sales"]);
    assert_eq!(engine.lines("show create table sales"), before);
    assert_eq!(engine.lines("show partitions sales").len(), 3);
    assert_eq!(engine.lines("select count(*) from sales"), ["3"]);
}

#[test]
fn describe_prints_hives_rows() {
    let mut engine = Engine::after(
        r"create external table t (id int comment '编号') partitioned by (day string)
        row format delimited fields terminated by '\t' location '/t'; alter table t add partition (day='a:b')",
    );
    let heading = ["||", "# Partition Information||", "# col_name|data_type|comment", "day|string|"];
    assert_eq!(engine.lines("desc t"), [&["id|int|编号", "day|string|"][..], &heading].concat());
    assert_eq!(engine.lines("desc t day"), ["day|string|"]);
    assert_eq!(engine.lines("show columns in t"), ["id", "day"]);
    assert_eq!(engine.lines("show tblproperties t"), ["EXTERNAL|TRUE"]);
    let details = engine.lines("desc formatted t partition (day='a:b')");
    for line in ["Partition Value:|[a:b]|", "Location:|/t/day=a%3Ab|", r"|field.delim|\t"] {
        assert!(details.contains(&line.to_owned()), "{line} in {details:?}");
    }
    assert!(engine.lines("desc formatted t").contains(&"Table Type:|EXTERNAL_TABLE|".to_owned()));
    assert_eq!(engine.lines("show functions like 'concat_w.'"), ["concat_ws"]);
    assert!(engine.lines("desc function CONCAT")[0].starts_with("concat("));
}

#[test]
fn show_create_table_makes_the_same_table_again() {
    for definition in [
        r"external table t (`a;b` array<struct<`x y`:decimal(5,2)>> comment 'it\'s $\{x}\n') comment 'c'
        partitioned by (`order` date) row format delimited fields terminated by '\001' escaped by '\\' location '/t'",
        "table t (a varchar(3)) stored as parquet tblproperties ('parquet.compression'='zstd')",
    ] {
        let mut engine = Engine::after(&format!("create {definition}"));
        let table = |engine: &Engine| engine.warehouse().table(&TableName::new("default", "t")).unwrap();
        let (before, shown) = (table(&engine), engine.lines("show create table t").join("\n"));
        engine.run(&format!("drop table t; {shown}")).unwrap();
        assert_eq!(skep_warehouse::Table { created: before.created, ..table(&engine) }, before);
    }
}

#[test]
fn like_copies_the_shape_and_no_rows() {
    let mut engine = Engine::after(&format!("{SALES}; create table copy like sales"));
    assert_eq!(engine.lines("desc copy"), engine.lines("desc sales"));
    engine.put_file("row.txt", "9,z\n");
    engine.run("load data inpath '/row.txt' into table copy partition (year=1, month=1)").unwrap();
    assert_eq!(engine.lines("select * from copy"), ["9|z|1|1"]);
}

#[test]
fn partitions_are_listed_as_text_and_dropped_by_value() {
    let mut engine = Engine::after(&format!("{SALES}; insert into sales values (4, 'd', 2024, null)"));
    let listed = engine.lines("show partitions sales partition (year=2024)");
    assert_eq!(listed, ["year=2024/month=10", "year=2024/month=2", "year=2024/month=__HIVE_DEFAULT_PARTITION__"]);
    engine.run("alter table sales drop partition (year=2024, month<10), partition (year<=2023)").unwrap();
    assert_eq!(engine.lines("select id from sales order by id"), ["3", "4"]);
    assert!(!engine.path("user/hive/warehouse/sales/year=2023").exists());
    engine.run("alter table sales drop partition (month='__HIVE_DEFAULT_PARTITION__')").unwrap();
    engine.run("alter table sales partition (year=2024, month=10) rename to partition (year=2025, month=01)").unwrap();
    assert_eq!(engine.lines("select * from sales"), ["3|c|2025|1"]);
    assert!(engine.path("user/hive/warehouse/sales/year=2025/month=1").exists());
}

#[test]
fn only_a_managed_table_loses_its_files() {
    let mut engine = Engine::after("create external table t (a string) partitioned by (d int) location '/t'");
    engine.put_file("t/old/f", "x\n");
    assert_eq!(engine.lines("alter table t add partition (d=1) location 'old'; select * from t"), ["x|1"]);
    assert_eq!(engine.error("truncate table t").kind(), Kind::Refused);
    engine.run("alter table t drop partition (d=1); drop table t; drop table t").unwrap();
    engine.run("create external table t (a string) location '/t/old'").unwrap();
    assert_eq!(engine.lines("select * from t"), ["x"]);
    engine.run("alter table t set tblproperties ('EXTERNAL'='false'); drop table t").unwrap();
    assert!(!engine.path("t/old").exists());
}

#[test]
fn a_partition_does_not_take_anothers_files_with_it() {
    let mut engine = Engine::after(SALES);
    engine.run("alter table sales add partition (year=0, month=0) location '/user/hive/warehouse/sales'").unwrap();
    for statement in [
        "alter table sales drop partition (year=0)",
        "truncate table sales partition (year=0)",
        "alter table sales partition (year=0, month=0) rename to partition (year=1, month=1)",
    ] {
        assert_eq!(engine.error(statement).kind(), Kind::Refused, "{statement}");
    }
    assert_eq!(engine.lines("select count(*) from sales where year > 0"), ["3"]);
}

#[test]
fn truncate_keeps_the_partitions() {
    let mut engine = Engine::after(SALES);
    assert_eq!(engine.lines("truncate table sales partition (year=2024); select id from sales"), ["1"]);
    assert_eq!(engine.lines("truncate table sales; select count(*) from sales"), ["0"]);
    assert_eq!(engine.lines("show partitions sales").len(), 3);
}

#[test]
fn rows_never_leave_a_table_behind_its_cursors_back() {
    for statement in [
        "drop table sales",
        "truncate table sales",
        "truncate table sales partition (year=2024)",
        "alter table sales drop partition (year=2024)",
        "alter table sales partition (year=2024, month=2) set location '/elsewhere'",
        "create table t (a string); load data inpath '/user/hive/warehouse/sales/*/month=2' into table t",
    ] {
        let mut engine = Engine::after(SALES);
        let (warehouse, name) = (Arc::clone(engine.warehouse()), TableName::new("default", "sales"));
        let cursor = Cursor { source: "shop".into(), position: "3".into(), seen: Vec::new(), is_stale: false };
        let writer = warehouse.write([name.clone()], Access::Exclusive).unwrap();
        let set = writer.publish(|change| {
            change.set_cursor(&name, cursor);
            Ok(())
        });
        set.and_then(|()| engine.run(statement)).unwrap();
        assert!(warehouse.cursors(&name).unwrap().iter().all(|cursor| cursor.is_stale), "{statement}");
    }
}

#[test]
fn a_renamed_table_takes_its_folder_along() {
    let mut engine = Engine::after(&format!("{SALES}; create database dw; alter table sales rename to dw.facts"));
    assert_eq!(engine.lines("select sum(id) from dw.facts"), ["6"]);
    assert!(engine.path("user/hive/warehouse/dw.db/facts/year=2024").exists());
    assert!(engine.lines("show tables").is_empty() && !engine.path("user/hive/warehouse/sales").exists());
}

#[test]
fn columns_change_for_old_partitions_only_with_cascade() {
    let mut engine = Engine::after("create table t (a int) partitioned by (d int) location '/t'");
    engine.put_file("t/d=1/f", "1\u{1}x\n");
    engine.run("msck repair table t; alter table t add columns (b string comment 'kept')").unwrap();
    assert_eq!(engine.lines("select * from t"), ["1|NULL|1"]);
    assert_eq!(engine.lines("alter table t change a id bigint cascade; select id, b from t"), ["1|x"]);
    assert_eq!(engine.lines("alter table t change b c string first; desc t")[..2], ["c|string|kept", "id|bigint|"]);
    assert_eq!(engine.lines("alter table t replace columns (z string) cascade; select * from t"), ["1|1"]);
}

#[test]
fn a_parquet_column_widens_but_keeps_its_name() {
    let mut engine = Engine::after("create table t stored as parquet as select 7 a, 1.5 b");
    assert_eq!(engine.error("alter table t change a id int").kind(), Kind::Refused);
    engine.run("alter table t change a a bigint after b; alter table t change b b decimal(10,2)").unwrap();
    assert_eq!(engine.lines("select * from t"), ["1.50|7"]);
    assert_eq!(engine.lines("alter table t change a a string; select a from t"), ["7"]);
}

#[test]
fn msck_follows_the_folders() {
    let mut engine = Engine::after("create external table t (a string) partitioned by (m int, h string) location '/t'");
    for file in ["t/m=01/h=08%3A00/f", "t/m=2/h=x/f", "t/_SUCCESS"] {
        engine.put_file(file, "row\n");
    }
    engine.run("msck repair table t; msck repair table t").unwrap();
    assert_eq!(engine.lines("select * from t order by m"), ["row|1|08:00", "row|2|x"]);
    fs::remove_dir_all(engine.path("t/m=2")).unwrap();
    assert_eq!(engine.lines("msck repair table t; show partitions t").len(), 2);
    assert_eq!(engine.lines("msck repair table t sync partitions; show partitions t"), ["m=1/h=08%3A00"]);
    for (stray, message) in [("t/m=1/h=08%3A00/f", "both the partition"), ("t/notes", "not a folder named m=VALUE")] {
        engine.put_file(stray, "row\n");
        let error = engine.error("msck repair table t");
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[test]
fn load_data_copies_local_files_and_moves_the_warehouses() {
    let mut engine = Engine::after("create table t (a string); create table p (a string) stored as parquet");
    let local = TempDir::new().unwrap();
    for (name, contents) in [("a.txt", "a\n"), ("b.csv", "b\n"), (".hidden", "h\n")] {
        fs::write(local.path().join(name), contents).unwrap();
    }
    let folder = local.path().display();
    engine.run(&format!("load data local inpath '{folder}' into table t")).unwrap();
    engine.run(&format!("load data local inpath '{folder}/*.txt' into table t")).unwrap();
    assert_eq!(engine.lines("select * from t order by a"), ["a", "a", "b"]);
    assert_eq!(engine.error(&format!("load data inpath '{folder}' into table t")).kind(), Kind::NotFound);
    assert_eq!(engine.error(&format!("load data local inpath '{folder}' into table p")).kind(), Kind::Refused);

    engine.put_file("in/c[1].txt", "c\n");
    assert_eq!(engine.lines("load data inpath '/in/c[1].txt' overwrite into table t; select * from t"), ["c"]);
    assert!(!engine.path("in/c[1].txt").exists() && local.path().join("a.txt").exists());
    engine.run("load data inpath '/user/hive/warehouse/t' overwrite into table t").unwrap();
    assert_eq!(engine.lines("select * from t"), ["c"]);
}
