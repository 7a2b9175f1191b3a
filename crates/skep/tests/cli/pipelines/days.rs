//! Which days a run does, and which it does again.

use std::fs;

use super::shop::{APPEND, ORDERS, TOTALS, days_ago, exits, history, march, read, shop, source, states, totals};
use crate::home::{Home, assert_mentions};

const NOTE: &str = "\n[[shell]]\nname = 'note'\ncommand = 'echo ${date} >> days'\n";

const SNAPSHOT: &str = r#"
[[import]]
name = "snapshot"
connection = "shop"
table = "orders"
into = "ods.snapshots"
partition = { dt = "${date}" }

[[sql]]
name = "sizes"
query = """create table if not exists ods.sizes (n bigint) partitioned by (dt string);
insert overwrite table ods.sizes partition (dt = '${date}') select count(*) from ods.snapshots where dt = '${date}'"""
"#;

/// The days that `NOTE` has seen since the last call, as days before today.
fn noted(home: &Home) -> Vec<i64> {
    let days = read(home, "days");
    home.write("days", "");
    days.lines().map(|day| (days_ago(0) - day.parse::<chrono::NaiveDate>().unwrap()).num_days()).collect()
}

/// Makes it look as if plain runs had stopped before this day.
fn stop_before(home: &Home, days: u64) {
    let file = fs::read_dir(home.path("home/runs/p/head")).unwrap().next().unwrap().unwrap().path();
    let mut head: serde_json::Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    head["record"]["next"] = days_ago(days).to_string().into();
    fs::write(file, head.to_string()).unwrap();
}

#[test]
fn a_plain_run_fills_the_missed_days_up_to_a_limit() {
    let home = shop(march(1), 1, &[NOTE]);
    home.ok(&format!("run p.toml --date {}", days_ago(400)));
    assert_mentions(&home.ok("run p.toml").stderr, &[&format!("--start {}", days_ago(399))]);
    home.ok("run p.toml");
    assert_eq!(noted(&home), [400, 1]);

    stop_before(&home, 4);
    home.ok(&format!("run p.toml --date {}", days_ago(3)));
    home.ok("run p.toml");
    assert_eq!(noted(&home), [3, 4, 2]);

    stop_before(&home, 50);
    assert_mentions(&exits(&home, 1, "run p.toml"), &["more than 31 days", &format!("--start {}", days_ago(50))]);
    home.ok(&format!("run p.toml --date {}", days_ago(1)));
    home.ok("run p.toml");
    assert!(noted(&home).is_empty());
}

#[test]
fn plain_runs_go_on_from_a_recent_backfill() {
    let home = shop(march(1), 1, &[NOTE]);
    home.ok(&format!("run p.toml --start {} --end {}", days_ago(5), days_ago(4)));
    home.ok("run p.toml");
    assert_eq!(noted(&home), [5, 4, 3, 2, 1]);
}

#[test]
fn a_day_that_was_run_before_it_ended_is_run_again() {
    let home = shop(march(1), 1, &[NOTE]);
    let text = read(&home, "p.toml");
    // It is always at least a day later in the second zone.
    home.write("p.toml", text.replace("UTC", "Etc/GMT+12"));
    let day = (chrono::Utc::now() - chrono::TimeDelta::hours(12)).date_naive();
    (0..2).for_each(|_| drop(home.ok(&format!("run p.toml --date {day}"))));
    assert_eq!(noted(&home).len(), 1);
    home.write("p.toml", text.replace("UTC", "Etc/GMT-14"));
    (0..2).for_each(|_| drop(home.ok(&format!("run p.toml --date {day}"))));
    assert_eq!(noted(&home).len(), 1);
}

#[test]
fn wrong_days_and_steps_are_refused_and_a_dry_run_changes_nothing() {
    let home = shop(march(1), 1, &[ORDERS, NOTE]);
    for (flags, cause) in [
        ("--date 2999-01-01", "in the future"),
        ("--date 2024-02-30", "such as 2024-03-01"),
        ("--start 2024-03-02 --end 2024-03-01", "comes after"),
        ("--start 1024-03-02", "more than 10000 days"),
        ("--restate --step order", "did you mean `orders`"),
    ] {
        assert_mentions(&exits(&home, 2, &format!("run p.toml {flags}")), &[cause]);
    }
    fs::remove_file(home.path("shop.db")).unwrap();
    let run = home.ok("run p.toml --start 20240301 --end 20240303 --dry-run");
    assert_mentions(&run.stdout, &["day = '2024-03-01'", "2024-03-01 to 2024-03-03: would run every step"]);
    assert!(noted(&home).is_empty() && !home.path("home/runs").exists());
}

#[test]
fn later_days_follow_an_earlier_one_and_undated_tables_end_with_the_newest() {
    let latest = r#"
        [[sql]]
        name = "latest"
        query = """create table if not exists ods.latest (amount bigint);
        insert overwrite table ods.latest select amount from ods.orders where dt = '${date}'"""
        [[sql]]
        name = "copy"
        query = """create table if not exists ods.copies (amount bigint) partitioned by (dt string);
        insert overwrite table ods.copies partition (dt = '${date}') select amount from ods.latest"""
    "#;
    let home = shop(march(1), 4, &[ORDERS, TOTALS, latest]);
    home.ok("run p.toml --start 20240303 --end 20240304");
    home.ok("run p.toml --start 20240301 --end 20240302");
    assert_eq!(totals(&home), ["1", "3", "6", "10"]);
    assert_eq!(home.sql("select * from ods.latest"), ["4"]);

    source(&home).execute("update orders set amount = amount * 10", []).unwrap();
    home.ok("run p.toml --date 20240302 --restate");
    assert_eq!(totals(&home), ["1", "21", "24", "28"]);
    let run = home.ok("run p.toml --date 20240301 --restate --step copy");
    assert!(!run.stderr.contains("orders:") && !run.stderr.contains("totals:"), "{}", run.stderr);
    assert_eq!(home.sql("select amount from ods.copies order by dt"), ["1", "20", "3", "4"]);
    assert_eq!(home.sql("select * from ods.latest"), ["4"]);
}

#[test]
fn an_old_day_does_not_undo_a_merge() {
    let merge = APPEND.replace("append = true", "merge_key = 'amount'");
    let home = shop(march(1), 3, &[&merge]);
    source(&home).execute("update orders set amount = 1 where id = 2", []).unwrap();
    home.ok("run p.toml --start 20240301 --end 20240303");
    home.ok("run p.toml --date 20240301 --restate");
    assert_eq!(home.sql("select amount, id from ods.all_orders order by amount"), ["1|2", "3|3"]);
}

#[test]
fn restating_an_append_is_refused_before_anything_is_done() {
    let home = shop(march(1), 2, &[ORDERS, APPEND]);
    home.ok("run p.toml --date 20240301");
    assert_mentions(&home.fails("run p.toml --date 20240301 --restate"), &["would double", "--step", "--assume-done"]);
    assert_eq!(home.ok("run p.toml --date 20240302 --json").json()["steps"], 2);
    home.ok("run p.toml --date 20240301 --restate --step orders");
    home.ok("run p.toml --date 20240301 --restate --assume-done append");
    assert_eq!(home.sql("select id from ods.all_orders order by id"), ["1", "2"]);
}

#[test]
fn a_past_snapshot_is_filled_only_when_asked_and_never_overwritten() {
    let home = shop(days_ago(2), 2, &[SNAPSHOT, ORDERS]);
    let line = format!("run p.toml --start {}", days_ago(2));
    assert_mentions(&home.ok(&line).stderr, &["Snapshots are missing for 1 past day", "--fill-snapshots"]);
    assert_eq!([states(&home, "snapshot"), states(&home, "sizes")].concat(), ["missing", "done", "left_out", "done"]);
    assert_eq!(states(&home, "orders"), ["done", "done"]);
    assert_eq!(home.ok("run p.toml --json").json()["steps"], 0);

    source(&home).execute("insert into orders values (3, '', 0)", []).unwrap();
    home.ok(&format!("{line} --fill-snapshots"));
    assert_eq!(home.sql("select n from ods.sizes order by dt"), ["3", "2"]);

    source(&home).execute("delete from orders where id > 1", []).unwrap();
    home.ok(&format!("{line} --restate --fill-snapshots"));
    assert_eq!(home.sql("select n from ods.sizes order by dt"), ["3", "1"]);
    assert!(history(&home).iter().all(|day| day["state"] == "done"));

    fs::remove_dir_all(home.path("home/runs")).unwrap();
    home.ok(&format!("run p.toml --date {} --fill-snapshots", days_ago(2)));
    assert_eq!(home.sql("select n from ods.sizes order by dt"), ["3", "1"]);
}

#[test]
fn a_past_snapshot_that_is_partly_there_gets_only_its_missing_tables() {
    let whole = "[[import]]\nconnection = 'shop'\ninto = 'ods'\npartition = { dt = '${date}' }\n";
    let home = shop(days_ago(2), 2, &[whole]);
    let line = format!("run p.toml --date {} --fill-snapshots", days_ago(2));
    home.ok(&line);
    home.sql("create table ods.other (id int) partitioned by (dt string); create table ods.plain (id int)");
    for change in ["delete from orders where id > 1", "create table late as select 7 as id"] {
        source(&home).execute(change, []).unwrap();
        fs::remove_dir_all(home.path("home/runs")).unwrap();
        assert_mentions(&home.ok(&line).stderr, &["kept the day's rows in ods.orders"]);
        assert_eq!(home.sql("select count(*) from ods.orders"), ["2"]);
    }
    assert_eq!(home.sql("select id from ods.late"), ["7"]);
}

#[test]
fn a_renamed_snapshot_does_not_replace_a_partition_that_it_shares() {
    let snapshot = "[[import]]\nname = 'old'\nconnection = 'shop'\ntable = 'orders'\ninto = 'ods.t'\ncolumns = 'id'\n\
                    partition = { dt = '${date}' }\n";
    let more = "[[sql]]\nquery = \"insert into ods.t partition (dt = '${date}') values (9)\"\n";
    let home = shop(days_ago(2), 2, &[snapshot, more]);
    let line = format!("run p.toml --date {} --fill-snapshots", days_ago(2));
    home.ok(&line);
    source(&home).execute("delete from orders", []).unwrap();
    fs::write(home.path("p.toml"), read(&home, "p.toml").replace("'old'", "'new'")).unwrap();
    assert_mentions(&home.ok(&line).stderr, &["filling it would replace the day's rows"]);
    assert_eq!(home.sql("select id from ods.t order by id"), ["1", "2", "9"]);
}
