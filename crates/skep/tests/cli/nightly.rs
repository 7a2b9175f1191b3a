//! Whole jobs, from the source to the report, checked against the database's own answers.

use std::process::Command;

use skep_testkit::MariaDb;

use crate::home::{Home, Run, assert_mentions};

#[test]
fn a_table_for_each_day_becomes_partitions_and_daily_counts() {
    let (db, home) = (MariaDb::shared().database(), Home::new());
    db.run("CREATE TABLE counts (day DATE PRIMARY KEY, rides INT)");
    home.sql("create table rides (id string, started string) partitioned by (day string)");
    for day in 1..=3 {
        db.run(&format!(
            "CREATE TABLE rides{day} SELECT seq id, TIMESTAMP'2024-05-0{day} 20:00:00' + INTERVAL seq MINUTE started FROM seq_1_to_500"
        ));
        home.ok(&format!(
            "import {} rides{day} --into default.rides --partition-by 'day=date(started)' --append",
            db.url()
        ));
    }
    home.ok(&format!("export {} counts --query 'select day, count(id) rides from rides group by day'", db.url()));
    let all = "SELECT * FROM rides1 UNION ALL SELECT * FROM rides2 UNION ALL SELECT * FROM rides3";
    assert_eq!(
        db.lines("SELECT * FROM counts"),
        db.lines(&format!("SELECT DATE(started), COUNT(*) FROM ({all}) t GROUP BY 1"))
    );
}

#[test]
fn a_ranking_is_built_from_a_script_and_replaces_one_day_of_the_report() {
    let (db, home) = (MariaDb::shared().database(), Home::new());
    db.run(
        "CREATE TABLE stations (id INT PRIMARY KEY, line VARCHAR(9)) SELECT seq id, CONCAT(seq % 3, '号线') line FROM seq_0_to_14;
         CREATE TABLE taps (station INT, at DATETIME)
         SELECT NULLIF(FLOOR(SQRT(seq DIV 2)), 0) station, TIMESTAMP'2024-05-01 09:00:00' + INTERVAL seq % 2 DAY at FROM seq_0_to_449;
         CREATE TABLE busiest (line VARCHAR(9), station INT, taps BIGINT, place INT, day VARCHAR(10))",
    );
    home.write(
        "tables.hql",
        "\u{feff}-- 建表; 只需一次\r\ncreate database metro;\r\nuse metro;\r\n
         create external table stations (id int, line string) row format delimited fields terminated by '\\t' location '/metro/s';
         create external table taps (station string, at string) location '/metro/t';
         create table busiest (line string, station int, taps bigint, place int) partitioned by (day string);",
    );
    home.write(
        "rank.hql",
        "set hive.exec.compress.output=true;
         with counted as (
            select s.line, s.id, count(*) n from metro.taps t join metro.stations s
            on case when t.station is null then concat('none', rand()) else t.station end = s.id
            where substr(t.at, 1, 10) = '${hivevar:day}' group by s.line, s.id)
         insert overwrite table metro.busiest partition (day = '${day}')
         select * from (select line, id, n, row_number() over (partition by line order by n desc) place from counted) r
         where place <= 2 distribute by line",
    );
    home.ok("sql -f tables.hql");
    home.ok(&format!("import {} stations taps --into metro --overwrite", db.url()));
    for day in ["2024-05-01", "2024-05-02", "2024-05-01"] {
        home.ok(&format!("sql -f rank.hql --var day={day}"));
        let rows = format!("--var d={day} --query \"use metro; select * from busiest where day = '${{d}}'\"");
        home.ok(&format!("export {} busiest --replace --where \"day = '{day}'\" {rows}", db.url()));
    }
    let expected = "SELECT * FROM (
        SELECT line, id, COUNT(*), ROW_NUMBER() OVER (PARTITION BY line, DATE(at) ORDER BY COUNT(*) DESC) place, DATE(at) day
        FROM taps JOIN stations ON station = id GROUP BY line, id, DATE(at)) r WHERE place <= 2 ORDER BY day, line, place";
    assert_eq!(db.lines("SELECT * FROM busiest ORDER BY day, line, place"), db.lines(expected));
    assert!(home.files().contains(&"metro.db/busiest/day=2024-05-02/part-00000.gz".to_owned()));
}

#[test]
fn the_demo_leaves_the_users_warehouse_alone_and_its_commands_can_be_repeated() {
    let home = Home::new();
    let run = home.ok("demo --dir 'a shop'");
    assert_mentions(
        &run.stderr,
        &["Imported 28,800 rows", "Imported 5,288 rows", "Exported 4 rows", "Exported 12 rows"],
    );
    assert!(!home.path("home").exists());

    let commands =
        run.stdout.split("\n$ ").skip(1).map(|step| step.split("\n\n").next().unwrap().split("\n+-").next().unwrap());
    let script: Vec<_> = commands.filter(|command| !command.starts_with("sqlite3")).collect();
    let script = format!("skep() {{ '{}' \"$@\"; }}\n{}", env!("CARGO_BIN_EXE_skep"), script.join("\n"));
    let again = Run::of(Command::new("sh").args(["-ec", &script])).expect(0);
    let tables = |text: &str| text.lines().filter(|line| line.starts_with('|')).collect::<Vec<_>>().join("\n");
    assert_eq!(tables(&again.stdout), tables(&run.stdout));
}
