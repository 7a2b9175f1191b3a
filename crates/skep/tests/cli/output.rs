//! How `skep sql` prints.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::home::{Home, Run, assert_mentions};

const QUERY: &str = r#"select * from (select 1 n, '北京,"a"' s, array(1, null) a union all select 22, '', null
    union all select null, 'x\ty', null) t order by s desc"#;

fn printed(flags: &str) -> String {
    Run::of(Home::new().command(&format!("sql {flags} -e")).arg(QUERY)).expect(0).stdout
}

#[test]
fn each_format() {
    let table = r#"+------+----------+----------+
|    n | s        | a        |
+------+----------+----------+
|    1 | 北京,"a" | [1,null] |
| NULL | x\ty     | NULL     |
|   22 |          | NULL     |
+------+----------+----------+
"#;
    assert_eq!(printed(""), table);
    assert_eq!(printed("--format tsv --no-header"), "1\t北京,\"a\"\t[1,null]\nNULL\tx\\ty\tNULL\n22\t\tNULL\n");
    assert_eq!(printed("--format csv"), "n,s,a\n1,\"北京,\"\"a\"\"\",\"[1,null]\"\n,x\ty,\n22,\"\",\n");
    let json: serde_json::Value = serde_json::from_str(&printed("--format json")).unwrap();
    assert_eq!(json[0], serde_json::json!({"n": 1, "s": "北京,\"a\"", "a": [1, null]}));
}

#[test]
fn json_keeps_columns_that_share_a_name() {
    let run = Home::new().ok("sql --format json -e 'select 1 a, 2 a, 3 a_2'");
    assert_eq!(run.json(), serde_json::json!([{"a": 1, "a_3": 2, "a_2": 3}]));
}

#[test]
fn an_output_file_is_whole_or_untouched() {
    let home = Home::new();
    home.ok("sql -e 'select 1 a, 2 b' --output out.csv");
    home.fails("sql -e 'select 3; select nothing' --output out.csv");
    assert_eq!(std::fs::read_to_string(home.path("out.csv")).unwrap(), "a,b\n1,2\n");
}

#[test]
fn a_closed_pipe_is_quiet_and_skips_no_write() {
    let home = Home::new();
    let line = "sql --format tsv -e \"select explode(split(space(500000), ' ')); create table t (a int)\"";
    let mut child = home.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let output = child.wait_with_output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    // A busy machine has time to show progress.
    assert!(output.status.success() && stderr.lines().all(|line| line.starts_with("Running: ")), "{stderr}");
    assert_eq!(home.sql("show tables"), ["t"]);
}

#[test]
fn an_error_in_a_script_shows_its_line_and_stops_there() {
    let home = Home::new();
    home.write("job.hql", "create table t (名字 string);\n\nselect 名字,\n       uper(名字) from t;\ndrop table t;");
    let run = Run::of(&mut home.command("sql -f job.hql --json")).expect(1);
    assert_mentions(&run.stderr, &["job.hql:4:8", "^^^^", "did you mean `upper`"]);
    assert_eq!(run.json()["status"], "failed");
    assert_eq!(home.sql("show tables"), ["t"]);

    home.write("gbk.hql", b"select '\xb1\xb1\xbe\xa9'");
    assert_mentions(&home.fails("sql -f gbk.hql"), &["gbk.hql is not UTF-8", "iconv"]);
}

#[test]
fn a_script_ends_at_exit() {
    let script = "select 1;\n-- the rest is old\nEXIT;\nselect 2";
    assert_eq!(Run::of(Home::new().command("sql --format tsv --no-header -e").arg(script)).expect(0).stdout, "1\n");
}
