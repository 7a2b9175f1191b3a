//! MySQL's types and names.

use arrow::array::AsArray;
use skep_testkit::{Flavor, MariaDb};

use super::*;

/// A declaration, its Hive type, values to insert, and how they read.
type Case = (&'static str, &'static str, &'static str, &'static [&'static str]);

const TYPES: &[Case] = &[
    ("tinyint(1)", "tinyint", "-128), (2), (127", &["-128", "127", "2"]),
    ("tinyint unsigned", "smallint", "255", &["255"]),
    ("smallint", "smallint", "-32768", &["-32768"]),
    ("smallint unsigned", "int", "65535", &["65535"]),
    ("mediumint", "int", "-8388608", &["-8388608"]),
    ("mediumint unsigned zerofill", "int", "16777215), (7", &["16777215", "7"]),
    ("int", "int", "-2147483648", &["-2147483648"]),
    ("int unsigned", "bigint", "4294967295", &["4294967295"]),
    ("bigint", "bigint", "-9223372036854775808", &["-9223372036854775808"]),
    ("bigint unsigned", "decimal(20,0)", "18446744073709551615), (1", &["1", "18446744073709551615"]),
    ("decimal(17,2)", "decimal(17,2)", "99999999999999.99), (-0.05", &["-0.05", "99999999999999.99"]),
    ("decimal(6,2) unsigned zerofill", "decimal(6,2)", "1.5", &["1.50"]),
    ("decimal(3,3)", "decimal(3,3)", "-0.999", &["-0.999"]),
    ("decimal(38)", "decimal(38,0)", "REPEAT('9', 38)", &["99999999999999999999999999999999999999"]),
    ("decimal(41,1)", "string", "REPEAT('9', 40)", &["9999999999999999999999999999999999999999.0"]),
    ("float", "float", "1.2345678), (3.402823466e38", &["1.2345678", "3.4028235E38"]),
    ("double", "double", "0.1e0 + 0.2e0), (-1.7e308", &["0.30000000000000004", "-1.7E308"]),
    ("bit(1)", "boolean", "1), (0", &["false", "true"]),
    ("bit(8)", "bigint", "5), (49", &["49", "5"]),
    ("bit(64)", "decimal(20,0)", "18446744073709551615", &["18446744073709551615"]),
    ("year", "smallint", "2155), (0", &["0", "2155"]),
    ("date", "date", "'0001-01-01'), ('1582-10-10'), ('9999-12-31'", &["0001-01-01", "1582-10-10", "9999-12-31"]),
    ("datetime(6)", "timestamp", "'9999-12-31 23:59:59.999999'", &["9999-12-31 23:59:59.999999"]),
    ("datetime", "timestamp", "'0001-01-01'", &["0001-01-01 00:00:00"]),
    ("time", "string", "'-838:59:59'), ('00:00:00'", &["-838:59:59", "00:00:00"]),
    ("time(3)", "string", "'25:00:00.120'), ('-00:00:00.5'", &["-00:00:00.500", "25:00:00.120"]),
    ("char(4)", "string", "'a '), (''", &["", "a"]),
    ("varchar(9)", "string", "'👑\\0\\n '", &["👑\0\n "]),
    ("text charset utf8mb3", "string", "'订单'", &["订单"]),
    ("varchar(9) charset gbk", "string", "'订单'", &["订单"]),
    ("varchar(9) charset latin1", "string", "'é€'", &["é€"]),
    ("varchar(9) charset utf16", "string", "'a👑'", &["a👑"]),
    ("varchar(9) collate utf8mb4_bin", "string", "'é'", &["é"]),
    ("enum('b', '甲') charset gbk", "string", "'甲'", &["甲"]),
    ("set('b', 'a')", "string", "'a,b'), (''", &["", "b,a"]),
];

const MARIADB_TYPES: &[Case] = &[
    ("json", "string", r#"'{"b": 1.10, "a": "é"}'"#, &[r#"{"b": 1.10, "a": "é"}"#]),
    ("uuid", "string", "'123e4567-e89b-12d3-a456-426655440000'", &["123e4567-e89b-12d3-a456-426655440000"]),
    ("inet6", "string", "'::1'", &["::1"]),
];

const MYSQL_TYPES: &[Case] = &[
    ("json", "string", r#"'{"b": 1.10, "a": "é👑"}'), ('null'"#, &[r#"{"a": "é👑", "b": 1.1}"#, "null"]),
    ("varchar(9) charset gb18030", "string", "'订单👑'", &["订单👑"]),
];

#[test]
fn every_type_survives_from_a_table_a_view_and_a_query() {
    let database = MariaDb::shared().database();
    let source = connect(&database.url());
    for (number, (declared, hive_type, values, expected)) in
        TYPES.iter().chain(Flavor::pick(MARIADB_TYPES, MYSQL_TYPES)).enumerate()
    {
        let (name, view) = (format!("t{number}"), format!("v{number}"));
        database.run(&format!(
            "CREATE TABLE {name} (v {declared}); INSERT INTO {name} VALUES ({values}), (NULL);
             CREATE VIEW {view} AS SELECT * FROM {name}"
        ));
        let expected = sorted(expected.iter().chain(&["NULL"]).map(|&line| line.into()).collect());
        let whole = query(&format!("SELECT * FROM {name}"));
        for selection in [table(&name), table(&view), whole.clone(), filtered(whole, "1 = 1")] {
            assert_eq!(types(&source.describe(&selection).unwrap()), [*hive_type], "{declared} {selection:?}");
            assert_eq!(read(&source, &selection), expected, "{declared} {selection:?}");
        }
    }
}

#[test]
fn binary_and_geometry_keep_their_bytes() {
    let database = MariaDb::shared().database();
    database.run(
        "CREATE TABLE t (a binary(3), b varbinary(3), c blob, d point);
         INSERT INTO t VALUES (X'FF', X'00FE', '', ST_PointFromText('POINT(1 2)', 4326))",
    );
    let source = connect(&database.url());
    for selection in [table("t"), query("SELECT * FROM t")] {
        let read = batches(&snapshot_of(&source, &selection, 1).unwrap().read(&selection, None).unwrap()).unwrap();
        let values = read[0].columns().iter().map(|array| hex::encode_upper(array.as_binary::<i32>().value(0)));
        assert_eq!([values.collect::<Vec<_>>()][..], database.rows("SELECT HEX(a), HEX(b), HEX(c), HEX(d) FROM t"));
    }
}

#[test]
fn computed_columns_get_exact_types() {
    let database = MariaDb::shared().database();
    database.run("CREATE TABLE t (n bigint, d decimal(20,2), b bit(8)); INSERT INTO t VALUES (1, 2.5, 5), (2, 1, 49)");
    let source = connect(&database.url());
    let sums = query("SELECT count(*), sum(n), sum(d) AS d, max(b), NULL AS nothing, -1.50 AS k, 'é' AS s FROM t");
    assert_eq!(types(&source.describe(&sums).unwrap())[..3], ["bigint", "decimal(38,0)", "decimal(38,2)"]);
    assert_eq!(read(&source, &sums), ["2|3|3.50|49|NULL|-1.50|é"]);
}

#[test]
fn a_timestamp_and_the_clock_read_in_the_servers_zone() {
    let server = MariaDb::start(&["--default-time-zone=+08:00", "--sql-mode=ANSI,NO_BACKSLASH_ESCAPES"]);
    let database = server.database();
    database.run("CREATE TABLE t (at timestamp(6)); INSERT INTO t VALUES ('2024-03-01 20:30:00.123456')");
    let source = connect(&database.url());
    assert_eq!(read(&source, &table("t")), ["2024-03-02 04:30:00.123456"]);
    let now = || -> i64 {
        database.value("SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', NOW(6) + INTERVAL 8 HOUR)").parse().unwrap()
    };
    let (before, clock) = (now(), source.snapshot(&[], None).unwrap().clock());
    assert!((before..=now()).contains(&clock));
}

#[test]
fn zero_dates_are_counted_and_impossible_ones_refused() {
    let database = MariaDb::shared().database();
    database.run(
        "SET sql_mode = 'ALLOW_INVALID_DATES'; CREATE TABLE t (day date, at datetime, id int PRIMARY KEY);
         INSERT INTO t VALUES ('0000-00-00', '0000-00-00 00:00:00', 1), (NULL, NULL, 2), ('2023-02-30', NULL, 3),
                              (NULL, '2023-00-01 10:00:00', 4)",
    );
    let source = connect(&database.url());
    let reading = source.snapshot(&[], None).unwrap().read(&filtered(table("t"), "id < 3"), None).unwrap();
    assert_eq!(lines(&reading).unwrap(), ["NULL|NULL|1", "NULL|NULL|2"]);
    assert_eq!(reading.zero_dates(), 2);
    assert_holds(&failure(&source, &table("t")), "day = '2023-02-30' is not a valid date, in the row with id = 3");
    assert_holds(&failure(&source, &filtered(table("t"), "id = 4")), "at = '2023-00-01 10:00:00' is not a valid");
    assert_eq!(read(&source, &query("SELECT CAST(day AS CHAR) FROM t WHERE id = 3")), ["2023-02-30"]);
}

#[test]
fn text_that_is_not_unicode_is_refused() {
    let database = MariaDb::shared().database();
    database.run(
        "CREATE TABLE t (id int PRIMARY KEY, u varchar(9), g varchar(9) charset gbk);
         INSERT IGNORE INTO t VALUES (1, 'a', '订?单'), (2, X'EDA080', X'A140')",
    );
    let source = connect(&database.url());
    // MySQL does not store half of a surrogate pair.
    if Flavor::current() == Flavor::MariaDb {
        assert_holds(&failure(&source, &only(table("t"), &["id", "u"])), "is not UTF-8 text, in the row with id = 2");
    }
    for selection in [only(table("t"), &["id", "g"]), query("SELECT id, g FROM t")] {
        assert_holds(&failure(&source, &selection), "is not UTF-8 text, in the row with id = 2");
        assert_eq!(read(&source, &filtered(selection, "id = 1")), ["1|订?单"]);
    }
}

#[test]
fn describes_odd_names_comments_keys_and_invisible_columns() {
    let database = MariaDb::shared().database();
    database.run(
        "CREATE TABLE `Order.订单` (`desc` int COMMENT '说明', `a``b:c?` int, Hidden int NOT NULL DEFAULT 7 INVISIBLE,
                                   PRIMARY KEY (`a``b:c?`, `desc`), UNIQUE (Hidden)) COMMENT '订单表';
         INSERT INTO `Order.订单` VALUES (1, 2); CREATE TABLE plain (a int UNIQUE); CREATE VIEW v AS SELECT 1",
    );
    let source = connect(&database.url());
    assert_eq!(source.tables().unwrap(), ["Order.订单", "plain"]);
    let orders = table("Order.订单");
    let description = source.describe(&orders).unwrap();
    assert_eq!(description.comment.as_deref(), Some("订单表"));
    assert_eq!(description.columns[0].comment.as_deref(), Some("说明"));
    assert_eq!(description.key, [1, 0]);
    assert_eq!(read(&source, &table("ORDER.订单")), ["1|2|7"]);
    let part = source.describe(&only(orders.clone(), &["HIDDEN", "Desc"])).unwrap();
    assert_eq!((part.columns[0].name.as_str(), part.key), ("Hidden", vec![0]));
    assert!(source.describe(&only(orders, &["desc"])).unwrap().key.is_empty());
    assert!(source.describe(&table(&format!("{}.PLAIN", database.name()))).unwrap().key.is_empty());
}

#[test]
fn a_result_that_the_server_cut_is_refused() {
    let source = connect(&MariaDb::shared().database().url());
    assert_holds(
        &failure(&source, &query("SELECT GROUP_CONCAT(REPEAT('x', 99999)) FROM information_schema.CHARACTER_SETS")),
        "GROUP_CONCAT",
    );
}
