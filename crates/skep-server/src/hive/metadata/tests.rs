use std::sync::Arc;

use arrow::util::display::{ArrayFormatter, FormatOptions};
use skep_config::Config;
use skep_engine::statements;
use skep_warehouse::Warehouse;
use tempfile::TempDir;

use super::*;

const SHOP: &str = "
    create database shop; use shop;
    create table people (a int, b int, constraint who primary key (b, a) disable novalidate) comment '客户';
    create table order_lines (x int comment '编号', y decimal(10,2), tags array<string>,
        constraint whose foreign key (y, x) references people (b, a) disable novalidate) partitioned by (dt char(8));
    create view recent comment '最近' as select x from order_lines";

fn session(script: &str) -> (TempDir, Session) {
    let home = tempfile::tempdir().unwrap();
    let mut session = Session::new(Arc::new(Warehouse::open(&Config::load_from(home.path()).unwrap()).unwrap()));
    statements(script, None).iter().for_each(|statement| _ = session.execute(statement).unwrap());
    (home, session)
}

/// The cells of these columns, with `-` for NULL.
fn lines(rows: Result<Rows>, names: &str) -> Vec<String> {
    let (batch, options) = (rows.unwrap().next().unwrap().unwrap(), FormatOptions::new().with_null("-"));
    let cell = |name, row| ArrayFormatter::try_new(&batch[name], &options).unwrap().value(row).to_string();
    (0..batch.num_rows()).map(|row| Vec::from_iter(names.split(' ').map(|name| cell(name, row))).join(" ")).collect()
}

#[test]
fn tables_are_listed_by_pattern_and_type_and_temporary_ones_hide_others() {
    let (_home, session) = session(&format!("{SHOP}; create temporary table people (c int) comment '临时'"));
    let listed = |table, types: &[String]| lines(tables(&session, None, table, types), "TABLE_NAME TABLE_TYPE REMARKS");
    assert_eq!(listed(None, &[]), ["order_lines TABLE -", "people TABLE 临时", "recent VIEW 最近"]);
    assert_eq!(listed(None, &["view".into(), "SYNONYM".into()]), ["recent VIEW 最近"]);
    assert_eq!(listed(Some("%\\_%"), &["MANAGED_TABLE".into()]), ["order_lines TABLE -"]);
    assert_eq!(lines(columns(&session, None, Some("people"), None), "TABLE_SCHEM COLUMN_NAME"), ["shop c"]);
    assert_eq!(lines(schemas(&session, None), "TABLE_SCHEM"), ["default", "shop"]);
    assert!(lines(catalogs(), "TABLE_CAT").is_empty());
}

#[test]
fn columns_have_jdbc_types_and_include_partition_keys() {
    let (_home, session) = session(SHOP);
    let names = "ORDINAL_POSITION COLUMN_NAME DATA_TYPE TYPE_NAME COLUMN_SIZE DECIMAL_DIGITS REMARKS";
    assert_eq!(
        lines(columns(&session, Some("SHOP"), Some("order_lines"), None), names),
        ["1 x 4 INT 10 0 编号", "2 y 3 DECIMAL 10 2 -", "3 tags 2003 array<string> - - -", "4 dt 1 CHAR 8 - -"]
    );
    let found = lines(columns(&session, None, None, Some("x|dt")), "TABLE_NAME ORDINAL_POSITION");
    assert_eq!(found, ["order_lines 1", "order_lines 4", "recent 1"]);
}

#[test]
fn a_table_that_cannot_be_read_is_listed_and_spoils_no_other() {
    let (home, session) = session(SHOP);
    let catalog = rusqlite::Connection::open(home.path().join("catalog.db")).unwrap();
    catalog.execute("UPDATE tables SET definition = '{' WHERE name = 'order_lines'", []).unwrap();
    assert_eq!(lines(tables(&session, None, None, &[]), "TABLE_NAME"), ["order_lines", "people", "recent"]);
    assert_eq!(lines(columns(&session, None, None, None), "COLUMN_NAME"), ["a", "b", "x"]);
    assert!(lines(cross_reference(&session, (None, None), (None, None)), "FK_NAME").is_empty());
}

#[test]
fn keys_are_found_from_either_end() {
    let (_home, session) = session(SHOP);
    let key = lines(primary_keys(&session, Some("shop"), Some("People")), "COLUMN_NAME KEQ_SEQ PK_NAME");
    assert_eq!(key, ["b 1 who", "a 2 who"]);
    let names = "FKCOLUMN_NAME PKTABLE_SCHEM PKCOLUMN_NAME KEQ_SEQ FK_NAME PK_NAME";
    let found = |parent, foreign| lines(cross_reference(&session, (None, parent), (Some("shop"), foreign)), names);
    assert_eq!(found(Some("people"), None), ["y shop b 1 whose who", "x shop a 2 whose who"]);
    assert_eq!(found(None, Some("order_lines")), found(Some("people"), None));
    assert!(found(Some("order_lines"), None).is_empty());
}

#[test]
fn functions_and_types_are_described() {
    let (_home, session) = session("create temporary macro explode2(x int) x");
    let found = lines(functions(&session, Some("explode|explode_")), "FUNCTION_NAME FUNCTION_TYPE");
    assert_eq!(found, ["explode 2", "explode2 1"]);
    let types = lines(type_info(), "TYPE_NAME DATA_TYPE PRECISION CASE_SENSITIVE SEARCHABLE");
    for expected in ["DECIMAL 3 38 false 3", "STRING 12 - true 3", "MAP 2000 - false 0"] {
        assert!(types.contains(&expected.to_owned()), "{types:?}");
    }
}

fn matching(pattern: &str) -> Vec<&'static str> {
    let pattern = Pattern::new(Some(pattern)).unwrap();
    ["a_b", "a+b", "a%", "a\\", "订单"].into_iter().filter(|name| pattern.matches(name)).collect()
}

#[test]
fn patterns_have_wildcards_and_escapes_and_ignore_case() {
    assert_eq!(matching("A_B"), ["a_b", "a+b"]);
    assert_eq!(matching("a\\_b"), ["a_b"]);
    assert_eq!(matching("%\\%"), ["a%"]);
    assert_eq!(matching("a+b|_单"), ["a+b", "订单"]);
    assert_eq!([matching("a\\\\"), matching("a\\")], [["a\\"]; 2]);
    assert!(matching("a.b").is_empty() && matching("(").is_empty() && matching("a").is_empty());
    assert!(["", "%", "%%", "*", ".*"].iter().all(|pattern| matching(pattern).len() == 5));
}

#[test]
fn a_pattern_of_absurd_length_is_refused() {
    assert!(Pattern::new(Some(&"_%".repeat(100_000))).is_err());
}
