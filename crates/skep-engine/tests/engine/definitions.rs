//! Mapped functions, programs, and how far definitions can be piled up.

use std::time::Duration;
use std::{fs, thread};

use itertools::Itertools;

use crate::support::Engine;

const MAPPINGS: &str = r#"[functions]
"a.Items" = "explode_json_array"
"a.Keys" = "(json) -> explode(json_object_keys(json))"
"a.Mask" = "(phone string, kept int) -> concat(substr(phone, 1, kept), '*')"
"a.Broken" = "(a) -> a +"
"#;

#[test]
fn a_class_runs_as_its_mapping() {
    let mut engine = Engine::configured(MAPPINGS);
    let script = r#"add jar /none.jar; create function items as 'a.Items' using jar 'hdfs://nn/a.jar';
        create temporary function names as 'a.Keys'; create temporary function mask as 'a.Mask';
        create view v as select item from (select '[{"k":"茶"}, {"m": 2}]' as j) t lateral view items(j) e as item;
        create database other; use other;
        select item, k, mask(13800, '2') from default.v lateral view names(item) e as k"#;
    assert_eq!(engine.lines(script), [r#"{"k":"茶"}|k|13*"#, r#"{"m":2}|m|13*"#]);
    assert_eq!(engine.lines(r#"select names('{"a":1,"b":2}')"#), ["a", "b"]);
    let json = r#"select json_to_array('[1,"a",null]'), json_to_array('{}'), json_to_map('{"a":1,"b":[],"a":null}')"#;
    assert_eq!(engine.lines(json), [r#"["1","a",null]|NULL|{"a":null,"b":"[]"}"#]);
    let sequence = "create temporary function n as 'org.apache.hadoop.hive.contrib.udf.UDFRowSequence';
        select n() from (select explode(array(7, 8))) t";
    assert_eq!(engine.lines(sequence), ["1", "2"]);
}

#[test]
fn a_class_without_a_sound_mapping_is_refused_when_it_is_called() {
    let mut engine = Engine::configured(MAPPINGS);
    engine.run("create function url_decode as 'a.Other'; create function g as 'a.Broken'").unwrap();
    assert!(engine.error("select url_decode('a')").hints().concat().contains("[functions]\n\"a.Other\" = "));
    assert!(engine.error("select g(1)").to_string().contains("the mapping of a.Broken"));
}

#[test]
fn a_program_streams_more_than_its_pipes_hold() {
    let mut engine = Engine::new();
    let rows = "(select posexplode(split(space(99999), ' ')) as (n, s)) t";
    let through = |program: &str| {
        format!("select count(*), sum(n) from (select transform(n) using '{program}' as n int from {rows}) u")
    };
    assert_eq!(engine.lines(&through("tee /dev/stderr")), ["100000|4999950000"]);
    assert!(engine.error(&through("head -1")).to_string().contains("without reading all"));
    assert_eq!(engine.lines("select transform(1) using 'yes' as y limit 1"), ["y"]);
}

#[test]
fn an_added_script_runs_by_its_name() {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("up.sh");
    fs::write(&script, "#!/bin/sh\ntr a-z A-Z\n").unwrap();
    let mut engine = Engine::new();
    engine.run(&format!("add file {}", script.display())).unwrap();
    for command in ["up.sh", "./up.sh", "sh up.sh"] {
        assert_eq!(engine.lines(&format!("select transform('a') using '{command}' as a")), ["A"]);
    }
}

#[test]
fn definitions_that_multiply_are_refused() {
    let doubling = (1..40).map(|n| format!("create temporary macro m{n}(x int) m{0}(x) + m{0}(1)", n - 1)).join(";");
    let error = Engine::new().error(&format!("create temporary macro m0(x int) x; {doubling}"));
    assert!(error.to_string().contains("written out"), "{error}");

    let nested = format!("select {}a{} from (select 1 as a) t", "d(".repeat(60), ")".repeat(60));
    let error = Engine::new().error(&format!("create temporary macro d(x int) x + x; {nested}"));
    assert!(error.to_string().contains("written out"), "{error}");

    let views = (1..40).map(|n| format!("create view v{n} as select a from v{0} union all select a from v{0}", n - 1));
    let error = Engine::new().error(&format!("create view v0 as select 1 as a; {}", { views }.join(";")));
    assert!(error.to_string().contains("too large"), "{error}");
}

#[test]
fn what_a_program_has_started_ends_with_its_statement() {
    let mut engine = Engine::new();
    let program = "sh -c 'sleep 600 </dev/null >/dev/null 2>&1 & echo $! && cat >/dev/null'";
    let id = engine.lines(&format!(r#"select transform(1) using "{program}" as id"#)).concat();
    assert!(id.parse::<u32>().is_ok(), "{id}");
    // One that nobody has waited for is still listed, but with no command line.
    let is_running = || fs::read(format!("/proc/{id}/cmdline")).is_ok_and(|line| !line.is_empty());
    for _ in (0..3000).take_while(|_| is_running()) {
        thread::sleep(Duration::from_millis(10));
    }
    assert!(!is_running());
}
