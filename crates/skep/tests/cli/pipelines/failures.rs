//! Steps that fail, the limits on steps, and what the history keeps.

use std::fs;

use super::shop::{APPEND, CHECK, ORDERS, TOTALS, exits, history, march, read, shop, source, states, totals};
use crate::home::{Run, assert_mentions};

const ALARM: &str = "on_failure = 'echo \"$SKEP_PIPELINE|$SKEP_DATE|$SKEP_STEP|$SKEP_ERROR\" | head -1 >> alarms'\n";

#[test]
fn a_failed_check_stops_its_readers_and_the_later_days_until_the_day_is_reloaded() {
    let home = shop(march(1), 3, &[ALARM, ORDERS, CHECK, TOTALS, APPEND]);
    source(&home).execute("update orders set amount = -2 where id = 2", []).unwrap();
    let line = "run p.toml --start 20240301 --end 20240303";
    assert_mentions(&exits(&home, 1, line), &["`positive` failed for 2024-03-02", "--restate", "totals: not run"]);
    assert_eq!([states(&home, "totals"), states(&home, "append")].concat(), ["done", "waiting", "done", "done"]);
    let alarms = read(&home, "alarms");
    assert!(alarms.starts_with("p|2024-03-02|positive|") && alarms.lines().count() == 1, "{alarms}");
    assert_mentions(&home.ok("history").stdout, &["2024-03-02 | failed", "1 row, ", "2024-03-02 positive: "]);

    source(&home).execute("update orders set amount = 2 where id = 2", []).unwrap();
    exits(&home, 1, line);
    home.ok("run p.toml --date 20240302 --restate --step orders");
    home.ok(line);
    assert_eq!(totals(&home), ["1", "3", "6"]);
}

#[test]
fn a_restate_that_cannot_be_finished_can_be_given_up() {
    let home = shop(march(1), 2, &[ORDERS, CHECK]);
    home.ok("run p.toml --date 20240301");
    source(&home).execute("update orders set amount = -1 where id = 1", []).unwrap();
    exits(&home, 1, "run p.toml --date 20240301 --restate");
    assert_mentions(&exits(&home, 1, "run p.toml --date 20240302"), &["--forget-restate"]);
    home.ok("run p.toml --date 20240302 --forget-restate");
    assert_eq!(states(&home, "positive"), ["failed", "done"]);
}

#[test]
fn a_file_that_cannot_be_loaded_raises_the_alarm() {
    let home = shop(march(1), 1, &[ALARM, &ORDERS.replace("${date}", "${env:SKEP_TEST_UNSET}")]);
    assert_ne!(Run::of(&mut home.command("run p.toml --dry-run")).code, Some(0));
    assert_eq!(read(&home, "alarms"), "");
    assert_ne!(Run::of(&mut home.command("run p.toml")).code, Some(0));
    assert_mentions(&read(&home, "alarms"), &["p|||", "SKEP_TEST_UNSET"]);
}

#[test]
fn a_server_that_is_away_is_tried_again_and_its_password_is_not_kept() {
    let home = shop(march(1), 1, &[]);
    let url = "mysql://etl:hunter2@127.0.0.1:1/shop";
    let shell = format!("[[shell]]\nname = 'say'\ncommand = 'echo {url} >&2; false'");
    home.write("p.toml", format!("retries = 2\n{ALARM}connections = {{ shop = '{url}' }}\n{ORDERS}\n{shell}"));
    let message = exits(&home, 1, "run p.toml --date 20240301");
    assert_mentions(&message, &["trying again in 1 s", "trying again in 2 s"]);
    assert!(!message.contains("in 4 s"), "{message}");
    let kept = format!("{:?} {}", history(&home), read(&home, "alarms"));
    assert!(kept.contains("127.0.0.1") && !kept.contains("hunter2"), "{kept}");
}

#[test]
fn steps_run_together_up_to_the_limit() {
    let step = |name: &str, other: &str| {
        let wait = format!("for i in $(seq 40); do [ -e {other} ] && exit 0; sleep 0.05; done; exit 1");
        format!("\n[[shell]]\nname = '{name}'\ncommand = 'touch {name}; {wait}'\n")
    };
    for (jobs, code) in [("jobs = 2", 0), ("jobs = 1", 1)] {
        exits(&shop(march(1), 1, &[jobs, &step("a", "b"), &step("b", "a")]), code, "run p.toml");
    }
}

#[test]
fn another_file_or_other_variables_do_not_skip_steps_in_silence() {
    let home = shop(march(1), 1, &["vars = { region = 'north' }", ORDERS]);
    home.ok("run p.toml --date 20240301");
    assert_mentions(&home.ok("run p.toml --date 20240301 --var region=south").stderr, &["other --var values"]);
    home.write("other/p.toml", read(&home, "p.toml").replace("ods.orders", "ods.others"));
    assert_mentions(&home.fails("run other/p.toml --date 20240301"), &["made by another file", "--take-over"]);
    home.ok("run other/p.toml --date 20240301 --take-over");
    home.ok("run other/p.toml --date 20240301");
}

#[test]
fn a_damaged_or_newer_history_is_refused() {
    let home = shop(march(1), 1, &[ORDERS]);
    home.ok("run p.toml --date 20240301");
    assert_eq!(fs::read_dir(home.path("home/runs/p/2024-03/01")).unwrap().count(), 1);
    for (text, cause) in [("{\"format\":2}", "a newer skep"), ("{", "is damaged")] {
        home.write("home/runs/p/2024-03/01/0000000099.json", text);
        assert_mentions(&home.fails("run p.toml --date 20240301"), &[cause, "0000000099.json"]);
        assert_mentions(&home.fails("history p"), &[cause]);
    }
    assert_mentions(&home.fails("history q"), &["no pipeline named q"]);
}
