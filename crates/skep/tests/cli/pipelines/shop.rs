//! A small SQLite shop, and a pipeline over it.

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use chrono::{Days, NaiveDate, Utc};
use rusqlite::Connection;
use serde_json::Value;

use crate::home::{Home, Run};

pub(super) const ORDERS: &str = r#"
[[import]]
name = "orders"
connection = "shop"
table = "orders"
into = "ods.orders"
where = "day = '${date}'"
partition = { dt = "${date}" }
"#;

/// Each day's total builds on that of the day before.
pub(super) const TOTALS: &str = r#"
[[sql]]
name = "totals"
query = """
create table if not exists ods.sales (amount bigint) partitioned by (dt string);
create table if not exists ods.totals (total bigint) partitioned by (dt string);
insert into ods.sales partition (dt = '${date}') select amount from ods.orders where dt = '${date}';
insert into ods.totals partition (dt = '${date}') select sum(n) from (
  select amount n from ods.sales where dt = '${date}' union all select total from ods.totals where dt = '${date-1}') t
"""
"#;

pub(super) const APPEND: &str = r#"
[[import]]
name = "append"
connection = "shop"
table = "orders"
into = "ods.all_orders"
where = "day = '${date}'"
append = true
"#;

pub(super) const CHECK: &str = r#"
[[check]]
name = "positive"
query = "select * from ods.orders where dt = '${date}' and amount < 0"
"#;

/// The pipeline is `p.toml`. Its source has an order for each day from `first`, whose amounts are 1, 2, 3 and so on.
pub(super) fn shop(first: NaiveDate, days: usize, steps: &[&str]) -> Home {
    let home = Home::new();
    let orders = first.iter_days().zip(1..=days).map(|(day, id)| format!("({id}, '{day}', {id})"));
    source(&home)
        .execute_batch(&format!(
            "create table orders (id integer primary key, day text, amount integer); insert into orders values {}",
            orders.collect::<Vec<_>>().join(", ")
        ))
        .unwrap();
    let connections = format!("connections = {{ shop = 'sqlite://{}' }}", home.path("shop.db").display());
    home.write("p.toml", format!("time_zone = 'UTC'\n{connections}\n{}", steps.concat()));
    home
}

pub(super) fn source(home: &Home) -> Connection {
    Connection::open(home.path("shop.db")).unwrap()
}

pub(super) fn march(day: u32) -> NaiveDate {
    NaiveDate::from_ymd_opt(2024, 3, day).unwrap()
}

/// Waits out the last minutes of a day, in which yesterday would change under a test.
pub(super) fn days_ago(days: u64) -> NaiveDate {
    while (Utc::now() + Duration::from_secs(120)).date_naive() != Utc::now().date_naive() {
        thread::sleep(Duration::from_secs(1));
    }
    Utc::now().date_naive() - Days::new(days)
}

#[track_caller]
pub(super) fn exits(home: &Home, code: i32, line: &str) -> String {
    Run::of(&mut home.command(line)).expect(code).stderr
}

/// Its messages go to `log`.
pub(super) fn start(home: &Home, line: &str, log: &str) -> Child {
    home.command(line).stdout(Stdio::null()).stderr(fs::File::create(home.path(log)).unwrap()).spawn().unwrap()
}

pub(super) fn read(home: &Home, file: &str) -> String {
    fs::read_to_string(home.path(file)).unwrap_or_default()
}

#[track_caller]
pub(super) fn wait_until(is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(120), "it never happened");
        thread::sleep(Duration::from_millis(5));
    }
}

pub(super) fn history(home: &Home) -> Vec<Value> {
    home.ok("history p.toml --start 2000-01-01 --json").json()["pipelines"][0]["days"].as_array().unwrap().clone()
}

/// That of one step, on each day.
pub(super) fn states(home: &Home, step: &str) -> Vec<String> {
    let days = history(home);
    let steps = days.iter().flat_map(|day| day["steps"].as_array().unwrap()).filter(|it| it["name"] == step);
    steps.map(|step| step["state"].as_str().unwrap().to_owned()).collect()
}

pub(super) fn totals(home: &Home) -> Vec<String> {
    home.sql("select total from ods.totals order by dt")
}
