//! What statements ask of the catalog, which may be a slow server with thousands of partitions.

use std::sync::Arc;

use itertools::Itertools;
use parking_lot::Mutex;
use skep_error::Result;
use skep_warehouse::{
    Catalog, CatalogChange, Database, Function, KeyFilter, Location, Partition, Table, TableName, View,
};

use crate::support::Engine;

/// Each call's name, and the number of partitions that it loaded.
type Calls = Arc<Mutex<Vec<(&'static str, usize)>>>;

struct Watched(Arc<dyn Catalog>, Calls);

macro_rules! watched {
    ($($method:ident($($name:ident: $type:ty),*) -> $result:ty $(, $count:expr)?;)*) => {$(
        fn $method(&self, $($name: $type),*) -> Result<$result> {
            let result = self.0.$method($($name),*)?;
            self.1.lock().push((stringify!($method), 0 $(+ $count(&result))?));
            Ok(result)
        }
    )*};
}

impl Catalog for Watched {
    watched! {
        database_names() -> Vec<String>;
        database(name: &str) -> Option<Database>;
        table_names(database: &str) -> Vec<String>;
        table(name: &TableName) -> Option<Table>;
        table_locations() -> Vec<(TableName, Location)>;
        partitions(table: &TableName) -> Vec<Partition>, Vec::len;
        partitions_where(table: &Table, filters: &[KeyFilter]) -> Vec<Partition>, Vec::len;
        partition_values(table: &Table) -> Vec<Vec<String>>;
        partition(table: &TableName, values: &[String]) -> Option<Partition>, |found: &Option<_>| found.iter().len();
        partitions_near(folder: &Location) -> Vec<(TableName, Vec<String>, Location)>, Vec::len;
        view_names(database: &str) -> Vec<String>;
        view(name: &TableName) -> Option<View>;
        functions() -> Vec<Function>;
        check(changes: &[CatalogChange]) -> ();
        apply(changes: &[CatalogChange]) -> ();
    }
}

fn watched_engine() -> (Engine, Calls) {
    let calls = Calls::default();
    (
        Engine::wrapped("", |warehouse| warehouse.wrap_catalog(|inner| Arc::new(Watched(inner, Arc::clone(&calls))))),
        calls,
    )
}

#[test]
fn a_statement_loads_only_the_partitions_that_it_names() {
    let (mut engine, calls) = watched_engine();
    engine.run("CREATE TABLE t (a int) PARTITIONED BY (dt string)").unwrap();
    let fill = "INSERT OVERWRITE TABLE t SELECT pos, 20240100 + pos FROM (SELECT posexplode(split(space(39), ' ')) AS (pos, x)) s";
    let add = format!("ALTER TABLE t ADD {}", (1..30).map(|day| format!("PARTITION (dt='1999{day}')")).join(" "));
    for (statement, loaded) in [
        (fill, 0),
        (fill, 40),
        (&add, 0),
        ("SELECT * FROM t WHERE dt = '20240105'", 1),
        ("SELECT * FROM t WHERE dt BETWEEN '20240105' AND '20240107' AND a > 0", 3),
        ("SELECT * FROM t WHERE dt IN ('20240105', '20240109', 'none')", 2),
        ("SELECT * FROM t WHERE dt = 20240105", 1),
        ("SELECT * FROM t WHERE dt LIKE '2024011_'", 10),
        ("SELECT input__file__name FROM t WHERE dt = '20240105'", 1),
        ("SELECT * FROM t x JOIN t y ON x.a = y.a WHERE x.dt = '20240105' AND y.dt = '20240106'", 2),
        ("INSERT INTO t PARTITION (dt='20240105') VALUES (1)", 1),
        ("SHOW PARTITIONS t", 0),
    ] {
        calls.lock().clear();
        engine.run(statement).unwrap();
        let calls = calls.lock();
        assert!(calls.len() <= 8, "{statement}: {calls:?}");
        assert_eq!(calls.iter().map(|(_, loaded)| loaded).sum::<usize>(), loaded, "{statement}: {calls:?}");
    }
}

#[test]
fn a_filter_keeps_the_partitions_that_testing_each_row_would() {
    let mut engine = Engine::new();
    let keys = [
        "'7', 7, '2024-03-01'",
        "'07', 10, '2024-03-02'",
        "'7.0', -1, '0001-01-01'",
        "'10', 9, NULL",
        "'华北', NULL, '2024-12-31'",
        "NULL, 7, '2024-03-01'",
    ];
    engine.run("CREATE TABLE parted (a int) PARTITIONED BY (s string, n int, d date); CREATE TABLE flat (a int, s string, n int, d date)").unwrap();
    let rows = keys.iter().enumerate().map(|(row, keys)| format!("({row}, {keys})")).join(", ");
    engine.run(&format!("INSERT INTO parted VALUES {rows}; INSERT INTO flat VALUES {rows}")).unwrap();
    let constants = [
        ("s", "7"),
        ("s", "'7'"),
        ("s", "'华'"),
        ("n", "'07'"),
        ("n", "9"),
        ("n", "7.5"),
        ("n", "-1L"),
        ("d", "'2024-3-1'"),
        ("d", "timestamp '2024-03-01 12:00:00'"),
    ];
    for (key, value) in constants {
        let forms = [
            "K = V",
            "K > V",
            "V >= K",
            "K <> V",
            "K <=> V",
            "K IN (V, NULL)",
            "K = V OR n = 10",
            "K = V OR K IS NULL",
        ];
        for condition in forms.map(|form| form.replace('K', key).replace('V', value)) {
            let mut rows = |table| engine.lines(&format!("SELECT a FROM {table} WHERE {condition} ORDER BY a"));
            assert_eq!(rows("parted"), rows("flat"), "{condition}");
        }
    }
}

#[test]
fn a_query_without_tables_makes_no_call_and_functions_are_read_once() {
    let (mut engine, calls) = watched_engine();
    engine.run("SELECT 1").unwrap();
    assert_eq!(*calls.lock(), []);
    engine.run("SELECT upper('a'); SELECT lower('a'), length('a')").unwrap();
    assert_eq!(*calls.lock(), [("functions", 0)]);

    let class = "org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper".to_owned();
    let made_elsewhere = Function { name: TableName::new("default", "shout"), class, resources: Vec::new() };
    engine.warehouse().catalog().apply(&[CatalogChange::PutFunction(made_elsewhere)]).unwrap();
    assert_eq!(engine.lines("SELECT shout('a')"), ["A"]);
}
