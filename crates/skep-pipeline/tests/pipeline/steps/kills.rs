//! Steps in a process that is killed. That process is this binary, running the test `victim`.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use super::*;

/// No statement here can be run twice, or left out, without changing the result.
const SCRIPT: &str = "
    create temporary table fresh as select max(n) + 1 n from log;
    insert into log select n from fresh;
    insert into fresh select n * 10 from fresh;
    create table next as select n + 1 n from counter;
    drop table counter;
    alter table next rename to counter;
    insert into t partition (dt='1') select n from fresh;
    insert into t partition (dt='1') select -n from counter;
    insert into log select sum(n) from fresh";

const TABLES: &str = "
    create table log (n int); insert into log values (1); create table counter as select 5 n;
    create table t (n int) partitioned by (dt string); insert into t values (0, '0'), (99, '1')";

#[test]
#[ignore = "started by the other tests of this file"]
fn victim() {
    let Some(home) = env::var_os("VICTIM_HOME") else { return };
    let warehouse = Arc::new(Warehouse::open(&Config::load_from(Path::new(&home)).unwrap()).unwrap());
    let task = match env::var("VICTIM_COMMAND") {
        Ok(command) => task("s", Work::Shell { command, environment: Vec::new(), folder: home.into() }),
        Err(_) => dated(script("s", SCRIPT), true),
    };
    execute(&task, &first(), &mut Session::new(warehouse)).unwrap();
}

fn start(site: &Site, command: Option<&str>) -> Child {
    let mut victim = Command::new(env::current_exe().unwrap());
    victim.args(["--ignored", "--exact", "--nocapture", "steps::kills::victim"]).stdout(Stdio::null());
    victim.env("VICTIM_HOME", site.home.path()).envs(command.map(|it| ("VICTIM_COMMAND", it))).spawn().unwrap()
}

#[test]
fn a_script_that_is_killed_again_and_again_gives_the_same_rows() {
    for step in [170, 430, 710, 1300] {
        let site = Site::new(TABLES);
        // Each run lives a little longer than the last, and the share keeps that quick on a slow machine.
        let mut life = Duration::from_millis(2);
        loop {
            let mut victim = start(&site, None);
            thread::sleep(life);
            victim.kill().unwrap();
            match victim.wait().unwrap().code() {
                Some(code) => break assert_eq!(code, 0),
                None => life += Duration::from_micros(step) + life / 50,
            }
        }
        assert_eq!(site.sql("select * from log"), ["1", "2", "22"]);
        assert_eq!(site.sql("select * from t"), ["-6 1", "0 0", "2 1", "20 1"]);
        assert_eq!(site.warehouse.catalog().table_locations().unwrap().len(), 3);
    }
}

#[test]
fn a_command_does_not_outlive_a_killed_run() {
    let site = Site::new("");
    let (beats, pause) = (site.home.path().join("beats"), || thread::sleep(Duration::from_millis(200)));
    let mut victim = start(&site, Some("(for _ in $(seq 500); do echo >> beats; sleep 0.02; done) & wait"));
    while !beats.exists() && victim.try_wait().unwrap().is_none() {
        pause();
    }
    victim.kill().and_then(|()| victim.wait()).unwrap();
    let later = || (pause(), fs::read(&beats).unwrap()).1;
    assert_eq!(later(), later());
}
