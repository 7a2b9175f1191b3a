//! Full loads.

use skep_testkit::{Database, MariaDb};

use crate::home::{Home, Run, assert_mentions};

pub(crate) fn library() -> Database<'static> {
    let db = MariaDb::shared().database();
    db.run(
        "CREATE TABLE loans (
            id INT UNSIGNED PRIMARY KEY COMMENT '借阅号', Title VARCHAR(80), fee DECIMAL(6,2), taken DATETIME, branch VARCHAR(20)
         ) COMMENT '借阅记录';
         INSERT INTO loans VALUES
            (1, '围城', 1.50, '2023-12-31 23:59:59', '东/馆'), (2, '', NULL, '2024-01-01 08:00:00', '西馆'),
            (3, NULL, 20.00, '2024-01-15 12:30:00', NULL), (4, 'It''s 📚', 0.05, NULL, '西馆');
         CREATE TABLE readers (id INT PRIMARY KEY, name CHAR(10));
         INSERT INTO readers VALUES (1, '阿青')",
    );
    db
}

#[test]
fn a_created_table_has_the_rows_types_and_comments_of_its_source() {
    let (db, home) = (library(), Home::new());
    for format in ["parquet", "text"] {
        let run = home.ok(&format!("import {} loans --into lib.{format}_loans --stored-as {format}", db.url()));
        assert_mentions(&run.stderr, &["Imported 4 rows", "created the table"]);
        assert_eq!((run.stdout.as_str(), run.stderr.lines().count()), ("", 1));
        assert_eq!(home.sql(&format!("select * from lib.{format}_loans order by id")), db.lines("SELECT * FROM loans"));
    }
    let definition = home.sql("show create table lib.text_loans").join("\n");
    assert_mentions(
        &definition,
        &["`id` bigint COMMENT '借阅号'", "`fee` decimal(6,2)", "`taken` timestamp", "借阅记录"],
    );
}

#[test]
fn a_whole_database_is_imported_together_or_not_at_all() {
    let (db, home) = (library(), Home::new());
    home.sql("create database lib; create table lib.readers (id int, name int)");
    assert_mentions(&home.fails(&format!("import {} --into lib", db.url())), &["readers", "'阿青'"]);
    assert_eq!(home.sql("show tables in lib"), ["readers"]);

    home.sql("drop table lib.readers");
    assert_eq!(home.ok(&format!("import {} --into lib --json", db.url())).rows(), 5);
    assert_eq!(home.sql("show tables in lib"), ["loans", "readers"]);
}

#[test]
fn columns_conditions_queries_and_computed_columns() {
    let (db, home) = (library(), Home::new());
    home.ok(&format!("import {} loans --into a.t --columns 'ID, fee' --where 'fee > 1' --add 'due=fee * 2'", db.url()));
    assert_eq!(home.sql("select * from a.t order by id"), ["1|1.50|3.00", "3|20.00|40.00"]);

    let query = "select name, count(*) n from loans join readers on loans.id > readers.id group by name;";
    home.ok(&format!("import {} --query '{query}' --into a.q", db.url()));
    assert_eq!(home.sql("select n, name from a.q"), ["3|阿青"]);
}

#[test]
fn partitions_have_hives_names() {
    let (db, home) = (library(), Home::new());
    let flags = "--partition load=2024-02-01 --partition-by 'year=year(taken)' --partition-by branch=branch";
    home.ok(&format!("import {} loans --into lib.loans {flags}", db.url()));
    let partitions = [
        "load=2024-02-01/year=2023/branch=东%2F馆",
        "load=2024-02-01/year=2024/branch=__HIVE_DEFAULT_PARTITION__",
        "load=2024-02-01/year=2024/branch=西馆",
        "load=2024-02-01/year=__HIVE_DEFAULT_PARTITION__/branch=西馆",
    ];
    assert_eq!(home.sql("show partitions lib.loans"), partitions);
    assert!(home.files().contains(&format!("lib.db/loans/{}/part-00000.parquet", partitions[0])));
    assert_eq!(home.sql("select id, branch from lib.loans order by id"), db.lines("SELECT id, branch FROM loans"));
}

#[test]
fn a_full_load_must_say_what_becomes_of_the_rows_that_are_there() {
    let (db, home) = (library(), Home::new());
    let import =
        |flags: &str| format!("import {} loans --into lib.loans --partition-by 'y=year(taken)' {flags}", db.url());
    let counts = || home.sql("select y, count(*) from lib.loans where y is not null group by y order by y");
    home.ok(&import("--where 'id = 1'"));
    home.ok(&import("--where 'id > 1'"));
    assert_mentions(&home.fails(&import("")), &["already holds rows", "--append", "--overwrite"]);
    home.ok(&import("--append"));
    assert_eq!(counts(), ["2023|2", "2024|4"]);
    home.ok(&import("--overwrite --where 'id = 2'"));
    assert_eq!(counts(), ["2023|2", "2024|1"]);
}

#[test]
fn a_declared_table_is_filled_by_name_in_its_own_types_and_format() {
    let (db, home) = (library(), Home::new());
    home.sql("create table t (taken string, fee double, id string) row format delimited fields terminated by ','");
    let run = home.ok(&format!("import {} loans --into default.t --where 'id < 3'", db.url()));
    assert_mentions(&run.stderr, &["left out", "title, branch"]);
    let file = std::fs::read_to_string(home.path("home/fs/user/hive/warehouse/t/part-00000")).unwrap();
    assert_eq!(file, "2023-12-31 23:59:59,1.5,1\n2024-01-01 08:00:00,\\N,2\n");
}

#[test]
fn a_large_table_goes_into_many_partitions_on_several_connections() {
    let (db, home) = (MariaDb::shared().database(), Home::new());
    db.run("CREATE TABLE t (id INT PRIMARY KEY, pad CHAR(200)) SELECT seq id, REPEAT(seq % 10, 200) pad FROM seq_1_to_300000");
    db.run("ANALYZE TABLE t");
    let run = home.ok(&format!("import {} t --into a.t --partition-by 'p=id % 100' --jobs 2 --json", db.url()));
    assert_eq!((&run.json()["connections"], &run.json()["tables"][0]["partitions"]), (&2.into(), &100.into()));
    let totals =
        "select count(distinct id), count(*), sum(if(p = id % 100 and pad = repeat(id % 10, 200), 1, 0)) from a.t";
    assert_eq!(home.sql(totals), ["300000|300000|300000"]);
    assert!(home.files().iter().filter(|file| file.ends_with(".parquet")).count() <= 200);
}

#[test]
fn a_password_comes_from_a_file_the_environment_or_the_configuration_and_is_never_kept() {
    let (db, home) = (library(), Home::new());
    let bare = db.url().replace(&format!(":{}", MariaDb::PASSWORD), "");
    home.write("secret", format!("\u{feff}{}\r\n", MariaDb::PASSWORD));
    home.write(
        "home/config.toml",
        format!("[connections]\nlib = '{}'", db.url().replace(MariaDb::PASSWORD, "${env:P}")),
    );
    home.ok(&format!("import {bare} readers --into a.t1 --password-file secret"));
    Run::of(home.command(&format!("import {bare} readers --into a.t2")).env("SKEP_PASSWORD", MariaDb::PASSWORD))
        .expect(0);
    Run::of(home.command("import lib readers --into a.t3").env("P", MariaDb::PASSWORD)).expect(0);
    home.ok(&format!("import {} readers --into a.t4 --incremental id", db.url()));

    let mut seen = String::from_utf8_lossy(&std::fs::read(home.path("home/catalog.db")).unwrap()).into_owned();
    for misplaced in
        ["import lib URL --into a", "URL", "sql URL", "import lib readers --into URL", "import URL --jobs=URL"]
    {
        let run = Run::of(home.command(&misplaced.replace("URL", &db.url())).env("P", MariaDb::PASSWORD).arg("--json"));
        assert_ne!(run.code, Some(0));
        seen += &(run.stdout + &run.stderr);
    }
    assert!(!seen.contains(MariaDb::PASSWORD));
}
