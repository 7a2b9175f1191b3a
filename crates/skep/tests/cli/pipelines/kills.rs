//! Runs that are killed, interrupted, or meet each other.

use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::shop::{
    APPEND, CHECK, ORDERS, TOTALS, history, march, read, shop, source, start, states, totals, wait_until,
};
use crate::home::{Home, assert_mentions};

const EXPORT: &str = r#"
[[export]]
connection = "shop"
table = "report"
query = "select dt, total from ods.totals where dt = '${date}'"
replace = true
where = "dt = '${date}'"
"#;

/// It waits for as long as the file `hold` is there.
const GATE: &str = r#"
[[shell]]
name = "gate"
reads = ["ods.orders"]
command = "echo ${date} >> entered; while [ -e hold ]; do sleep 0.05; done"
"#;

fn sorted_rows(home: &Home, table: &str) -> Vec<String> {
    let mut rows = home.sql(&format!("select * from ods.{table}"));
    rows.sort();
    rows
}

/// The rows that `EXPORT` has left.
fn report(home: &Home) -> String {
    let all = "select group_concat(dt || '|' || total, ' ' order by dt) from report";
    source(home).query_row(all, [], |row| row.get(0)).unwrap()
}

#[test]
fn a_year_that_is_killed_again_and_again_has_the_rows_of_one_that_is_not() {
    let [home, calm] = [(); 2].map(|()| shop(march(1), 365, &[EXPORT, CHECK, TOTALS, APPEND, ORDERS]));
    let line = "run p.toml --start 2024-03-01 --end 2025-02-28";
    let mut calm_run = start(&calm, line, "log");
    let (mut random, mut kills) = (fastrand::Rng::with_seed(365), 0);
    loop {
        let (mut child, steps) = (start(&home, line, "log"), random.usize(0..60));
        // Counting steps puts the kills all over the year, however fast the machine is.
        while read(&home, "log").lines().count() < steps && child.try_wait().unwrap().is_none() {
            thread::sleep(Duration::from_millis(5));
        }
        thread::sleep(Duration::from_micros(random.u64(0..60_000)));
        child.kill().unwrap();
        match child.wait().unwrap().code() {
            None => kills += 1,
            Some(code) => break assert_eq!(code, 0, "{}", read(&home, "log")),
        }
    }
    assert!(kills > 30, "only {kills} kills");
    assert!(calm_run.wait().unwrap().success(), "{}", read(&calm, "log"));

    let tables = calm.sql("show tables in ods");
    assert_eq!(tables, ["all_orders", "orders", "sales", "totals"]);
    assert_eq!(home.sql("show tables in ods"), tables);
    for table in tables {
        assert_eq!(sorted_rows(&home, &table), sorted_rows(&calm, &table), "{table}");
    }
    assert_eq!(report(&home), report(&calm));

    let days = || march(1).iter_days().zip(1..=365_u64);
    let amounts: Vec<_> = days().map(|(day, amount)| format!("{day}|{amount}")).collect();
    for (table, day) in [("orders", "dt"), ("sales", "dt"), ("all_orders", "day")] {
        assert_eq!(home.sql(&format!("select {day}, amount from ods.{table} order by {day}")), amounts, "{table}");
    }
    let sums: Vec<_> = days().map(|(day, n)| format!("{day}|{}", n * (n + 1) / 2)).collect();
    assert_eq!(home.sql("select dt, total from ods.totals order by dt"), sums);
    assert_eq!(report(&home), sums.join(" "));
    assert_eq!(history(&home).iter().filter(|day| day["state"] == "done").count(), 365);
    assert_eq!(home.ok(&format!("{line} --json")).json()["steps"], 0);
}

#[test]
fn a_killed_restate_shows_as_interrupted_and_any_run_finishes_it() {
    let home = shop(march(1), 4, &[ORDERS, TOTALS, GATE]);
    home.ok("run p.toml --start 20240301 --end 20240303");
    source(&home).execute("update orders set amount = 100 where id = 1", []).unwrap();
    home.write("hold", "");
    home.write("entered", "");
    let mut child = start(&home, "run p.toml --date 2024-03-01 --restate", "log");
    wait_until(|| !read(&home, "entered").is_empty());
    assert_eq!(states(&home, "gate")[0], "running");
    child.kill().unwrap();
    child.wait().unwrap();
    std::fs::remove_file(home.path("hold")).unwrap();
    assert_eq!(states(&home, "gate")[0], "interrupted");
    assert_eq!(states(&home, "totals")[1..], ["to_redo", "to_redo"]);

    assert_mentions(&home.ok("run p.toml --date 2024-03-04").stderr, &["Also finishing", "from 2024-03-01"]);
    assert_eq!(totals(&home), ["100", "102", "105", "109"]);
    assert!(history(&home).iter().all(|day| day["state"] == "done"));
}

#[test]
fn a_signal_cancels_the_steps_and_raises_no_alarm() {
    for signal in [Signal::INT, Signal::TERM] {
        let home = shop(march(1), 1, &["on_failure = 'touch alarm'", ORDERS, GATE]);
        home.write("hold", "");
        let mut child = start(&home, "run p.toml --date 2024-03-01", "log");
        wait_until(|| !read(&home, "entered").is_empty());
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(130), "{}", read(&home, "log"));
        assert_eq!([states(&home, "orders"), states(&home, "gate")].concat(), ["done", "interrupted"]);
        assert!(!home.path("alarm").exists());
    }
}

#[test]
fn a_second_run_waits_and_then_skips_what_the_first_did_also_from_another_machine() {
    for is_shared in [false, true] {
        let (home, other) = (shop(march(1), 1, &[ORDERS, GATE]), Home::new());
        let second_home = if is_shared { &other } else { &home };
        if is_shared {
            std::fs::create_dir(home.path("store")).unwrap();
            let config = format!("[storage]\nwarehouse = 'file://{}'", home.path("store").display());
            [&home, &other].iter().for_each(|home| home.write("home/config.toml", &config));
        }
        home.write("hold", "");
        let line = format!("run {} --date 2024-03-01", home.path("p.toml").display());
        let mut first = start(&home, &line, "first");
        wait_until(|| !read(&home, "entered").is_empty());
        let mut second = start(second_home, &line, "second");
        wait_until(|| read(second_home, "second").contains("Waiting for another job to finish with the pipeline p"));
        assert_mentions(&second_home.ok("history p").stdout, &["running"]);
        std::fs::remove_file(home.path("hold")).unwrap();
        assert!(first.wait().unwrap().success() && second.wait().unwrap().success());
        assert_mentions(&read(second_home, "second"), &["Ran 0 steps", "skipped 2 finished steps"]);
    }
}
