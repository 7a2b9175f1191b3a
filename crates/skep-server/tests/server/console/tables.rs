use serde_json::json;

use super::{Visitor, each};
use crate::site::Site;

#[test]
fn tables_and_views_are_listed_filtered_and_described_without_secrets() {
    let site = Site::start();
    site.sql(
        "create database shop; create table other (n int);
         create table shop.orders (id int comment '编号') comment '订单' partitioned by (dt string) stored as orc
           tblproperties ('db.password' = 'hunter2', 'from' = 'mysql://etl:hunter2@127.0.0.1/shop');
         create view shop.late as select id from shop.orders",
    );
    let visitor = Visitor::new(&site);
    assert_eq!(each(&visitor.get("/api/names?database=shop")["items"], "kind"), json!(["view", "table"]));
    assert_eq!(each(&visitor.get("/api/names?filter=T.OT")["items"], "name"), json!(["other"]));

    let table = visitor.get("/api/table?database=SHOP&table=orders");
    assert_eq!(table["columns"], json!([{ "name": "id", "type": "int", "comment": "编号" }]));
    assert_eq!((&table["comment"], &table["format"]), (&json!("订单"), &json!("ORC")));
    for shown in [table.to_string(), visitor.ask("/api/database?database=shop").text()] {
        assert!(shown.contains("db.password") && !shown.contains("hunter2"), "{shown}");
    }
    assert_eq!(visitor.get("/api/table?database=shop&table=late")["query"], "select id from shop.orders");
    let missing = visitor.ask("/api/table?database=shop&table=order");
    assert!(missing.status == 404 && missing.text().contains("did you mean `shop.orders`?"), "{}", missing.text());
}

#[test]
fn partitions_come_in_pages_from_the_last() {
    let site = Site::start();
    let partitions: String = (0..120).map(|hour| format!(" partition (hour = {hour})")).collect();
    site.sql(&format!("create table t (n int) partitioned by (hour int); alter table t add{partitions}"));
    site.sql("insert into t partition (hour = 119) values (1234)");
    let visitor = Visitor::new(&site);
    let page = |more: &str| visitor.get(&format!("/api/partitions?database=default&table=t&{more}"));
    let first = page("");
    assert_eq!((&first["total"], &first["items"][49]["name"]), (&json!(120), &json!("hour=70")));
    assert_eq!((&first["items"][0]["files"], &first["items"][0]["bytes"]), (&json!(1), &json!(5)));
    assert_eq!(page("offset=100")["items"][19]["name"], "hour=0");
    assert_eq!(page(&format!("offset={}", usize::MAX)), page("offset=100"));
    assert_eq!(each(&page("filter=99")["items"], "name"), json!(["hour=99"]));
}

#[test]
fn files_are_found_by_their_partition_and_never_by_a_path() {
    let site = Site::start();
    site.sql("create table t (n int) partitioned by (k string); insert into t partition (k = 'a/b') values (1)");
    let visitor = Visitor::new(&site);
    let files = visitor.get("/api/files?database=default&table=t&partition=k%3Da%252Fb");
    assert_eq!((&files["total"], &files["bytes"]), (&json!(1), &json!(2)));
    for names in ["table=t", "table=t&partition=..", "table=t&partition=k%3D..", "table=..", "table=", "table=%00"] {
        assert_eq!(visitor.ask(&format!("/api/files?database=default&{names}")).status, 404, "{names}");
    }
}

#[test]
fn a_preview_loses_no_digit_and_gives_its_session_back() {
    let site = Site::with(|options| options.limits.sessions = 1);
    site.sql(
        "create table t stored as parquet as
         select 9223372036854775807L a, 'NULL' b, cast(null as string) c, unhex('00FF') d",
    );
    let visitor = Visitor::new(&site);
    assert_eq!(visitor.ask("/api/preview?database=default&table=t%60%20--").status, 404);
    let preview = visitor.get("/api/preview?database=default&table=t");
    assert_eq!(preview["rows"], json!([["9223372036854775807", "NULL", null, "0x00FF"]]));
}
