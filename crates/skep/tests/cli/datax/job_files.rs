//! The command line, the job file, streams, transformers and the summary.

use std::time::Instant;

use super::*;
use crate::home::assert_mentions;

const LOOSE: &str = "\u{feff}{ // a test\r
  job: { setting: { speed: { channel: $n, byte: -1 }, },\r
    content: [{\r
      reader: { name: 'streamreader', parameter: { sliceRecordCount: '1', colour: 1, column: [\r
        { value: '${t}', type: 'Date' }, { value: 12.50, type: 'double' }, { value: '$x $5' }, { random: '7,7', type: 'long' },\r
      ] } },\r
      writer: { name: 'streamwriter' } }] } }";

#[test]
fn a_space_after_a_backslash_is_named() {
    let run = Run::of(home().command("datax").arg(" ")).expect(2);
    assert!(run.stderr.contains("a backslash and a space"), "{}", run.stderr);
}

#[test]
fn a_job_that_is_all_one_variable_is_known_to_check() {
    let home = home();
    home.write("job.json", "{ \"job\": ${content} }");
    assert!(Run::of(&mut home.command("check job.json")).stdout.contains("cannot tell  job.json"));
}

#[test]
fn a_loose_job_runs_with_variables_and_prints_the_summary() {
    let home = home();
    home.write("job.json", LOOSE);
    let run = home.ok(r#"datax -j "-Xmx1g -Dn=2" job.json -p"-Dt='2024-03-01 08:00:00' -Dx=a(b)&c""#);
    assert_eq!(rows(&run), ["2024-03-01 08:00:00\t12.50\ta(b)&c $5\t7"; 2]);
    assert_mentions(&run.stdout, &["JobContainer - \n任务启动时刻                    : 20", "Total 2 records"]);
    assert_mentions(&run.stdout, &["读出记录总数                    :                   2\n读写失败总数"]);
    assert_mentions(&run.stderr, &["job.json, line 4: `colour`"]);
}

#[test]
fn mistakes_on_the_command_line_have_the_original_codes() {
    let home = home();
    home.write("job.json", LOOSE);
    let fails = |line: &str, code| Run::of(&mut home.command(line)).expect(code);
    fails("datax", 255);
    fails("datax job.json other.json", 255);
    assert_mentions(&fails("datax --parms x job.json", 2).stderr, &["--params"]);
    assert_mentions(&fails("datax -p '-Dt=2024-03-01 00:00:00' job.json", 1).stderr, &["after -Dt", "quotes"]);
    assert_mentions(&fails("datax job.json", 1).stdout, &["经DataX智能分析", "job.json, line 2, column 39", "${n}"]);
    assert_eq!(
        home.ok("datax -r mysqlreader -w hdfswriter").json()["job"]["content"][0]["writer"]["name"],
        "hdfswriter"
    );
}

#[test]
fn a_job_that_could_not_do_as_it_says_is_refused() {
    let (home, url) = (home(), "mysql://u@127.0.0.1:1/db");
    let reader = |more| database("mysqlreader", url, "t", more);
    for (job, parts) in [
        (job(json!({ "name": "oraclereader" }), printer()), ["oraclereader", "mysqlreader"]),
        (job(reader(json!({ "wehre": "id > 1" })), printer()), ["`wehre`", "`where`"]),
        (job(reader(json!({ "where": "day = '$day'" })), printer()), ["${day}", "-Dday="]),
        (job(reader(json!({})), hdfs_writer("/t/dt=${dt}", "a int", json!({}))), ["${dt}", "line"]),
        (
            job(reader(json!({})), database("mysqlwriter", url, "t", json!({ "writerMode": "update" }))),
            ["writerMode", "`writeMode`"],
        ),
    ] {
        assert_mentions(&run(&home, &job, 1).stderr, &parts);
    }
    home.write("job.json", "{\"password\": \"sesame\" \"a\": 1}");
    let broken = Run::of(&mut home.command("datax job.json")).expect(1);
    assert_mentions(&broken.stderr, &["line 1, column 23"]);
    assert!(!(broken.stdout + &broken.stderr).contains("sesame"));
}

#[test]
fn transformers_edit_filter_and_reject() {
    let home = home();
    home.write(
        "in.csv",
        "1,13812345678,张三,a\n20,13900001111,李四,b\n3,1,王五,c\n4,13700002222,N,\n5,13700003333,测试,e\n",
    );
    let columns = [("long", 0), ("string", 1), ("string", 2), ("string", 3)]
        .map(|(kind, index)| json!({ "index": index, "type": kind }));
    let mut job = job(text_reader("in.csv", json!({ "column": columns, "nullFormat": "N" })), printer());
    let step =
        |name, column, paras: &[&str]| json!({ "name": name, "parameter": { "columnIndex": column, "paras": paras } });
    job["job"]["content"][0]["transformer"] = json!([
        step("dx_filter", 0, &[">", "9"]),
        step("dx_filter", 2, &["like", "测.*"]),
        step("dx_replace", 1, &["3", "4", "****"]),
        step("dx_substr", 2, &["1", "9"]),
        step("dx_pad", 0, &["l", "4", "ab"]),
        step("dx_digest", 3, &["md5", "toUpperCase"]),
        step("dx_substr", 3, &["0", "6"]),
    ]);
    assert_mentions(&run(&home, &job, 1).stderr, &["too short", "errorLimit"]);
    job["job"]["setting"]["errorLimit"] = json!({ "record": 1 });
    let run = run(&home, &job, 0);
    assert_eq!(rows(&run), ["aba1|138****5678|三|0CC175", "aba4|137****2222|null|D41D8C"]);
    let labels = ["读出记录总数", "读写失败总数", "Transformer成功", "Transformer失败", "Transformer过滤"];
    assert_eq!(labels.map(|label| figure(&run, label)), ["5", "1", "2", "1", "2"]);
}

#[test]
fn a_speed_limit_holds_the_job_back() {
    let reader =
        json!({ "name": "streamreader", "parameter": { "sliceRecordCount": 500, "column": [{ "random": "1,3" }] } });
    let mut job = job(reader, json!({ "name": "streamwriter", "parameter": { "path": "out", "fileName": "rows" } }));
    job["job"]["setting"]["speed"] = json!({ "record": 1000 });
    let (home, started) = (home(), Instant::now());
    run(&home, &job, 0);
    assert!(started.elapsed().as_millis() >= 500);
    assert_eq!(text_in(&home, "out").lines().filter(|line| (1..=3).contains(&line.len())).count(), 500);
}
