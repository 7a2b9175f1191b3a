//! `skep cluster` and `--cluster` as processes: what they print, what they refuse, and how they end.

use std::fs;
use std::process::Stdio;

use rustix::process::Signal;

use super::{Process, inside, wait_until};
use crate::home::{Home, Run, assert_mentions};

const QUERY: &str = "-e 'select count(*) from (select explode(array(1, 2, 3))) n'";
const ENDLESS: &str = "-e \"with n as (select posexplode(split(space(999), ' ')))
                            select count(*) from n a, n b, n c, n d where a.pos + b.pos + c.pos + d.pos < 0\"";

/// A job's folder lasts until its last task has ended.
#[track_caller]
fn wait_for_jobs(home: &Home, count: usize) {
    wait_until(|| inside(home.path("home/shuffle")).flat_map(inside).count() == count);
}

#[test]
fn processes_serve_quietly_and_sigterm_ends_them_well() {
    let home = Home::new();
    let (scheduler, address) = Process::scheduler(&home, "127.0.0.1:0");
    let executor = Process::executor(&home, &address, "--slots 3");
    assert_eq!(home.ok(&format!("sql --cluster {address} --format tsv --no-header {QUERY}")).stdout, "3\n");
    assert_mentions(&home.ok(&format!("doctor --cluster {address}")).stdout, &["1 executor with 3 slots"]);
    assert_eq!(executor.stop(Signal::TERM), (Some(0), String::new()));
    assert_eq!(scheduler.stop(Signal::TERM), (Some(0), String::new()));
    assert_eq!(fs::read_dir(home.path("home/shuffle")).unwrap().count(), 0);
}

#[test]
fn with_no_executor_nothing_runs_unless_it_is_told_to_run_here() {
    let home = Home::new();
    let (_scheduler, address) = Process::scheduler(&home, "127.0.0.1:0");
    let mut by_variable = home.command(&format!("hive {QUERY}"));
    let by_variable = by_variable.env("SKEP_CLUSTER", &address).stderr(Stdio::piped()).spawn().unwrap();
    let configured = Home::new();
    configured.write("home/config.toml", format!("[cluster]\nscheduler = {address:?}"));
    assert_mentions(&configured.fails(&format!("sql {QUERY}")), &["has no executor", "--cluster local"]);
    assert_mentions(&String::from_utf8(by_variable.wait_with_output().unwrap().stderr).unwrap(), &["has no executor"]);
    assert_mentions(&Run::of(&mut configured.command("doctor")).expect(1).stdout, &["has no executor"]);

    configured.ok(&format!("sql --cluster local {QUERY}"));
    Run::of(configured.command(&format!("hive {QUERY}")).env("SKEP_CLUSTER", "local")).expect(0);
}

#[test]
fn a_shell_step_is_told_the_scheduler() {
    let home = Home::new();
    let (_scheduler, address) = Process::scheduler(&home, "127.0.0.1:0");
    home.write("night.toml", "[[shell]]\nname = 'tell'\ncommand = 'echo on $SKEP_CLUSTER'");
    assert_mentions(
        &home.ok(&format!("run night.toml --date 2026-01-01 --cluster {address}")).stderr,
        &[&format!("on {address}")],
    );
}

#[test]
fn an_executor_waits_for_its_scheduler() {
    let home = Home::new();
    let (scheduler, address) = Process::scheduler(&home, "127.0.0.1:0");
    scheduler.stop(Signal::KILL);
    let mut executor = Process::start(&home, &format!("cluster executor --scheduler {address}"));
    assert_mentions(&executor.line("Waiting"), &[&address]);
    let _scheduler = Process::scheduler(&home, &address);
    executor.line("is ready");
    home.ok(&format!("sql --cluster {address} {QUERY}"));
}

#[test]
fn a_job_ends_with_its_submitter() {
    let home = Home::new();
    let (_scheduler, address) = Process::scheduler(&home, "127.0.0.1:0");
    let _executor = Process::executor(&home, &address, "--slots 3");
    for (signal, code) in [(Signal::INT, Some(130)), (Signal::KILL, None)] {
        let submitter = Process::start(&home, &format!("sql --cluster {address} {ENDLESS}"));
        wait_for_jobs(&home, 1);
        assert_eq!(submitter.stop(signal).0, code);
        wait_for_jobs(&home, 0);
    }
}

#[test]
fn an_open_cluster_keeps_to_loopback() {
    let home = Home::new();
    let (_scheduler, address) = Process::scheduler(&home, "127.0.0.1:0");
    let everywhere = address.replace("127.0.0.1", "0.0.0.0");
    for line in [
        "cluster scheduler --listen 0.0.0.0:0".to_owned(),
        format!("cluster executor --scheduler {address} --listen 0.0.0.0"),
        format!("cluster executor --scheduler {address} --advertise 0.0.0.0"),
        format!("sql --cluster {everywhere} {QUERY}"),
    ] {
        assert_mentions(&Run::of(&mut home.command(&line)).expect(2).stderr, &["not a loopback address", "authority"]);
    }
}

#[test]
fn a_wrong_address_is_not_repeated() {
    let home = Home::new();
    let run =
        Run::of(&mut home.command(&format!("sql --cluster mysql://etl:hunter2@localhost/shop {QUERY}"))).expect(2);
    assert!(run.stderr.contains("HOST:PORT") && !run.stderr.contains("hunter2"), "{}", run.stderr);
}
