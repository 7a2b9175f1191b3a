//! Each MySQL type, at its extremes, comes back exactly from the warehouse.

use skep_testkit::{Certificates, Database, Flavor, MariaDb};

use crate::home::{Home, Run, assert_mentions};

/// A declaration and its values.
const TYPES: &[(&str, &[&str])] = &[
    ("tinyint(1)", &["0", "1", "2", "-128"]),
    ("tinyint unsigned", &["0", "200", "255"]),
    ("smallint", &["-32768", "32767"]),
    ("smallint unsigned", &["65535"]),
    ("mediumint", &["-8388608", "8388607"]),
    ("mediumint unsigned zerofill", &["7", "16777215"]),
    ("int", &["-2147483648", "2147483647"]),
    ("int unsigned", &["4294967295"]),
    ("bigint", &["-9223372036854775808", "9223372036854775807"]),
    ("bigint unsigned", &["0", "9007199254740993", "18446744073709551615"]),
    ("decimal(17,2)", &["99999999999999.99", "-0.01"]),
    ("decimal(30,10)", &["-99999999999999999999.9999999999", "0.0000000001"]),
    ("decimal(38,0)", &["REPEAT('9', 38)"]),
    ("decimal(65,0)", &["REPEAT('9', 65)", "0"]),
    ("decimal(65,30)", &["CONCAT('-', REPEAT('9', 35), '.', REPEAT('9', 30))", "1e-30"]),
    ("float", &["1.2345678", "3.402823466e38", "-1.17549435e-38", "1.4e-45", "16777216"]),
    ("float(7,3)", &["1234.567", "-0.001"]),
    ("double", &["0.30000000000000004e0", "-1.7976931348623157e308", "5e-324"]),
    ("bit(1)", &["0", "1"]),
    ("bit(8)", &["5", "49", "255"]),
    ("bit(64)", &["0", "18446744073709551615"]),
    ("year", &["0", "1901", "2024", "2155"]),
    ("time", &["'-838:59:59'", "'838:59:59'", "'00:00:00'"]),
    ("time(6)", &["'-00:00:00.000001'", "'25:00:00.120000'"]),
    ("date", &["'0001-01-01'", "'1582-10-10'", "'1969-12-31'", "'9999-12-31'"]),
    // The last two times are skipped and repeated in New York.
    ("datetime", &["'1900-01-01'", "'2024-03-01 08:30:00'", "'2024-03-10 02:30:00'", "'2024-11-03 01:30:00'"]),
    ("datetime(6)", &["'0001-01-01 00:00:00.000001'", "'1969-12-31 23:59:59.123456'", "'9999-12-31 23:59:59.999999'"]),
    ("timestamp(6) NULL", &["'1970-01-01 00:00:01'", "'2024-03-10 02:30:00.5'", "'2038-01-19 03:14:07.999999'"]),
    ("char(3)", &["''", "' a'", "'👑👑👑'"]),
    ("varchar(20)", &[r"'\\N'", "'NULL'", "'a '", r"'\t\n\r\0\\'", "X'010203'", r#"'1,"x'"#, "X'EFBBBF61'"]),
    ("varchar(9) CHARSET gbk", &["'订单?'", r"'乗\\'"]),
    ("text CHARSET latin1", &["'é€'", "X'818DFF'"]),
    ("varchar(9) CHARSET utf16", &["'a👑'"]),
    ("json", &[r#"'{"a": [1, 2.5, null], "b": "\\n👑\\""}'"#, "'null'", "'18446744073709551615'", r#"'"text"'"#]),
    ("enum('2', '1', '', 'it''s', '甲')", &["'1'", "''", "'it''s'", "'甲'"]),
    ("set('b', 'a', '乙')", &["''", "'a,b'", "'乙'"]),
    ("binary(3)", &["X'FF'", "X'000102'"]),
    ("varbinary(9)", &["''", "'YWJj'", "X'5C4E'", "X'0A0D01FF'"]),
    ("point", &["ST_GeomFromText('POINT(1.5 -2)', 4326)"]),
    ("geometry", &["ST_GeomFromText('POLYGON((0 0, 1 0, 1 1, 0 0))')", "ST_GeomFromText('LINESTRING(0 0, 1e300 1)')"]),
    ("longtext", &[r"REPEAT('单\n\\', 1000000)"]),
    ("longblob", &["REPEAT(X'00FF0A', 6000000)"]),
];

/// Makes the table `t` with a column for each type, and gives what shows every bit of each column.
fn every_type(db: &Database<'_>) -> Vec<String> {
    let columns: Vec<_> = TYPES.iter().enumerate().map(|(n, (declared, _))| format!("c{n} {declared}")).collect();
    db.run(&format!("CREATE TABLE t (id int PRIMARY KEY, {})", columns.join(", ")));
    // The last row is all NULL.
    for id in 0..=TYPES.iter().map(|(_, values)| values.len()).max().unwrap() {
        let row: Vec<_> = TYPES.iter().map(|(_, values)| *values.get(id).unwrap_or(&"NULL")).collect();
        db.run(&format!("INSERT INTO t VALUES ({id}, {})", row.join(", ")));
    }
    let shown = |(n, (declared, _)): (usize, &(&str, _))| match declared.split('(').next().unwrap() {
        "float" => format!("CAST(c{n} AS DOUBLE)"),
        "longtext" | "longblob" => format!("SHA2(c{n}, 256)"),
        _ => format!("HEX(CAST(c{n} AS BINARY))"),
    };
    TYPES.iter().enumerate().map(shown).collect()
}

#[track_caller]
fn in_zone(home: &Home, zone: &str, line: &str) -> Run {
    Run::of(home.command(line).env("TZ", zone)).expect(0)
}

fn round_trips(server: &MariaDb, method: &str) {
    let (db, home) = (server.database(), Home::new());
    let (url, shown) = (db.url(), every_type(&db));
    in_zone(&home, "America/New_York", &format!("import {url} t --into default.as_parquet"));
    let columns: Vec<_> = (home.sql("describe as_parquet").iter())
        .map(|line| line.split('|').take(2).collect::<Vec<_>>().join(" "))
        .collect();
    home.sql(&format!(
        r"create table as_text ({}) row format delimited fields terminated by ',' escaped by '\\'",
        columns.join(", ")
    ));
    in_zone(&home, "Asia/Kathmandu", &format!("import {url} t --into default.as_text"));
    for (table, zone) in [("as_parquet", "Australia/Lord_Howe"), ("as_text", "America/New_York")] {
        db.run(&format!("CREATE TABLE {table} LIKE t"));
        assert_mentions(&in_zone(&home, zone, &format!("export {url} {table} --from {table}")).stderr, &[method]);
        for (shown, (declared, _)) in shown.iter().zip(TYPES) {
            let values = |table| db.lines(&format!("SELECT {shown} FROM {table} ORDER BY id"));
            assert_eq!(values(table), values("t"), "{declared} {table}");
        }
    }
}

#[test]
fn every_type_comes_back_by_load_data_east_of_utc() {
    round_trips(&MariaDb::start(&["--local-infile=1", "--default-time-zone=+08:00"]), "LOAD DATA");
}

#[test]
fn every_type_comes_back_by_inserts_west_of_utc() {
    round_trips(&MariaDb::start(&["--local-infile=0", "--default-time-zone=-03:30"]), "inserts");
}

/// Under TLS the driver decodes the rows, and otherwise skep does.
#[test]
fn every_type_reads_the_same_with_and_without_tls() {
    let files = Certificates::generate();
    let options =
        [format!("--ssl-cert={}", files.path("server.pem")), format!("--ssl-key={}", files.path("server.key"))];
    let server = MariaDb::start(&options.each_ref().map(String::as_str));
    let (db, home) = (server.database(), Home::new());
    every_type(&db);
    db.run("SET sql_mode = ''; ALTER TABLE t ADD zero datetime(6) DEFAULT 0");
    for mode in ["disabled", "required"] {
        home.ok(&format!("import {}?ssl-mode={mode} t --into default.tls_{mode}", db.url()));
    }
    home.ok("verify default.tls_disabled --against default.tls_required --key id");
}

#[test]
fn the_machines_zone_never_shows_in_a_value() {
    let (db, home) = (MariaDb::shared().database(), Home::new());
    db.run(
        "CREATE TABLE t (at datetime(6), day date); INSERT INTO t VALUES ('2024-03-10 02:30:00.123456', '0001-01-01')",
    );
    for format in ["parquet", "text"] {
        in_zone(&home, "America/New_York", &format!("import {} t --into a.{format} --stored-as {format}", db.url()));
        let shown =
            in_zone(&home, "Asia/Shanghai", &format!("sql --format csv --no-header -e 'select * from a.{format}'"));
        assert_eq!(shown.stdout.trim_end(), "2024-03-10 02:30:00.123456,0001-01-01");
    }
}

#[test]
fn zero_dates_become_null_and_are_counted() {
    let (db, home) = (MariaDb::shared().database(), Home::new());
    db.run("CREATE TABLE t (a date NOT NULL, b datetime(6), c timestamp NULL); INSERT INTO t VALUES (0, 0, 0), (0, NULL, NULL)");
    for (table, source) in [("a", "t"), ("b", "--query 'SELECT * FROM t' --where 'c IS NULL OR TRUE'")] {
        let run = home.ok(&format!("import {} {source} --into default.{table}", db.url()));
        assert_mentions(&run.stderr, &["4 zero dates became NULL"]);
        assert_eq!(home.sql(&format!("select count(*), count(a), count(b), count(c) from {table}")), ["2|0|0|0"]);
    }
}

#[test]
fn names_may_be_keywords_chinese_or_hold_punctuation() {
    let (db, home) = (MariaDb::shared().database(), Home::new());
    db.run(
        "CREATE TABLE `order` (`desc` int PRIMARY KEY, `金额(元)` decimal(5,2), `a.b c` text, `x``y'z` text, `:k?,%` int);
         INSERT INTO `order` VALUES (1, 2.5, '甲', '', 7), (2, NULL, NULL, NULL, NULL)",
    );
    for format in ["parquet", "text"] {
        home.ok(&format!("import {} order --into {format} --stored-as {format}", db.url()));
        assert_eq!(
            home.sql(&format!("select `金额(元)`, `a.b c` from {format}.`order` where `desc` = 1")),
            ["2.50|甲"]
        );
        home.ok(&format!("export {} 订单-{format} --from {format}.order", db.url()));
        let rows =
            |table: &str| db.lines(&format!("SELECT `desc`, `金额(元)`, `a.b c`, `x``y'z`, `:k?,%` FROM `{table}`"));
        assert_eq!(rows(&format!("订单-{format}")), rows("order"));
    }
}

#[test]
fn invisible_columns_travel_and_generated_ones_are_left_to_the_server() {
    let (db, home) = (MariaDb::shared().database(), Home::new());
    // MySQL gives a table with no key an invisible one.
    let (setting, key) = Flavor::pick(
        ("DO 0", "my_row_id bigint unsigned AUTO_INCREMENT PRIMARY KEY INVISIBLE,"),
        ("SET sql_generate_invisible_primary_key = 1", ""),
    );
    db.run(&format!(
        "{setting}; CREATE TABLE t ({key} a int, hidden int INVISIBLE, twice int AS (a * 2) VIRTUAL,
                                    next int AS (a + 1) STORED, made date DEFAULT (CURRENT_DATE));
         INSERT INTO t (my_row_id, a, hidden, made) VALUES (9, 3, 5, '2001-02-03'); CREATE TABLE back LIKE t"
    ));
    home.ok(&format!("import {} t --into default", db.url()));
    assert_eq!(home.sql("select * from t"), ["9|3|5|6|4|2001-02-03"]);
    for mode in ["--append", "--upsert", "--replace"] {
        let run = home.ok(&format!("export {} back --from t {mode}", db.url()));
        assert_mentions(&run.stderr, &["left out generated columns: twice, next"]);
        assert_eq!(db.lines("SELECT my_row_id, a, hidden, twice, next, made FROM back"), ["9|3|5|6|4|2001-02-03"]);
    }
}

#[test]
fn an_empty_partition_and_an_empty_file_export_no_rows() {
    let (db, home) = (MariaDb::shared().database(), Home::new());
    db.run("CREATE TABLE t (name varchar(9) NOT NULL, dt int)");
    home.sql(
        "create table t (name string) partitioned by (dt int); alter table t add partition (dt = 1) partition (dt = 2)",
    );
    home.write("home/fs/user/hive/warehouse/t/dt=2/000000_0", "");
    assert_mentions(&home.ok(&format!("export {} t --from t", db.url())).stderr, &["0 rows"]);
    home.write("home/fs/user/hive/warehouse/t/dt=2/000001_0", "\n");
    home.ok(&format!("export {} t --from t", db.url()));
    assert_eq!(db.lines("SELECT * FROM t"), ["|2"]);
}
