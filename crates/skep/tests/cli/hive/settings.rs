//! What SET accepts, honours and refuses.

use super::{run_sql, warehouse};
use crate::home::{Home, assert_mentions};

#[test]
fn tuning_and_our_own_values_pass_in_silence() {
    let script = "set mapreduce.job.queuename=etl; set hive.execution.engine=tez; set hive.mapred.mode=strict;
        set hive.default.nulls.last=FALSE; set spark.sql.ansi.enabled=true";
    let run = run_sql(&Home::new(), "hive", script).expect(0);
    assert_eq!(run.stdout + &run.stderr, "");
}

#[test]
fn a_value_that_would_change_results_is_refused_by_name() {
    let home = Home::new();
    for setting in ["hive.default.nulls.last=true", "hive.exec.default.partition.name=x", "hive.cli.print.header=ture"]
    {
        assert_mentions(&run_sql(&home, "hive", &format!("set {setting}")).expect(1).stderr, &[setting]);
        assert_mentions(&run_sql(&home, &format!("hive --hiveconf {setting}"), "").expect(1).stderr, &[setting]);
    }
}

#[test]
fn keys_that_change_results_are_honoured() {
    let home = warehouse();
    for (script, expected) in [
        ("set hive.support.quoted.identifiers=none; select `(id)?+.+`, `id` from dw.t where id = 1", "北京\t1\n"),
        ("set hive.groupby.orderby.position.alias=true; select id from dw.t group by 1 order by 1", "1\n2\n"),
        (r"set hive.cli.print.escape.crlf=true; select 'a\r\nb'", "a\\r\\nb\n"),
        ("set hivevar:a=1; set hive.variable.substitute=false; select '${a}'", "${a}\n"),
    ] {
        assert_eq!(run_sql(&home, "hive", script).expect(0).stdout, expected);
    }
    let script = "set hive.default.fileformat=Orc; create table o as select 1 a; show create table o";
    assert_mentions(&run_sql(&home, "hive", script).expect(0).stdout, &["OrcSerde"]);
}

#[test]
fn a_session_starts_from_the_site_file_of_its_folder() {
    let home = Home::new();
    let property = |name, value| format!("<property><name>hive.{name}</name><value>{value}</value></property>");
    let properties = property("cli.print.header", "true") + &property("default.nulls.last", "true");
    home.write("conf/hive-site.xml", format!("<configuration>{properties}</configuration>"));
    home.write("conf/.hiverc", "set hivevar:n=7;");
    assert_eq!(run_sql(&home, "hive --config conf", "select ${n} a").expect(0).stdout, "a\n7\n");
    let line = "hive --config conf --hiveconf hive.cli.print.header=false";
    assert_eq!(run_sql(&home, line, "select 1").expect(0).stdout, "1\n");
    assert_mentions(&run_sql(&home, "hive --config cnf", "select 1").expect(1).stderr, &["cnf is not a folder"]);
}
