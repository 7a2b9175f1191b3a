//! How a home, and each drop-in command, comes to use a cluster. Nobody listens at these addresses.

use serde_json::json;

use crate::home::{Home, Run, assert_mentions};

const STORE: (&str, &str) = ("fs.defaultFS", "hdfs://127.0.0.1:1");
const METASTORE: (&str, &str) = ("hive.metastore.uris", "thrift://127.0.0.1:1");

pub(crate) fn site(home: &Home, file: &str, properties: &[(&str, &str)]) {
    let property =
        |(key, value): &(&str, &str)| format!("<property><name>{key}</name><value>{value}</value></property>");
    home.write(
        file,
        format!("<configuration>\n{}\n</configuration>", properties.iter().map(property).collect::<String>()),
    );
}

pub(crate) fn with_files(home: &Home, line: &str) -> Run {
    Run::of(home.command(line).env("HADOOP_CONF_DIR", home.path("conf")))
}

#[test]
fn a_warehouse_in_use_is_not_left_for_a_cluster_in_silence() {
    for (file, property) in [("conf/core-site.xml", STORE), ("conf/hive-site.xml", METASTORE)] {
        let home = Home::new();
        home.sql("create table t as select 7 n");
        site(&home, file, &[property]);
        let refused = with_files(&home, "hive -e 'select n from t'").expect(1);
        assert_mentions(&refused.stderr, &[property.1, "site.xml, line 2", "conf_dirs = []"]);
        with_files(&home, &format!("hive --hiveconf {}={} -e 'select 1'", property.0, property.1)).expect(1);
        home.write("home/config.toml", "[cluster]\nconf_dirs = []");
        assert_eq!(with_files(&home, "hive -e 'select n from t'").expect(0).stdout, "7\n");
    }
}

#[test]
fn one_job_cannot_take_the_embedded_tables_to_another_store() {
    let home = Home::new();
    home.sql("create table t as select 7 n");
    assert_mentions(&home.fails("hive --hiveconf fs.defaultFS=hdfs://127.0.0.1:1 -e 'select 1'"), &["[storage]"]);
}

#[test]
fn a_cluster_that_local_aliases_lists_is_never_joined() {
    let home = Home::new();
    home.write("home/config.toml", format!("[storage]\nlocal_aliases = ['{}']", STORE.1));
    home.sql("create table t as select 7 n");
    site(&home, "conf/core-site.xml", &[STORE]);
    site(&home, "conf/hive-site.xml", &[METASTORE]);
    assert_eq!(with_files(&home, "hive -e 'select n from t'").expect(0).stdout, "7\n");
}

#[test]
fn a_job_that_has_lost_the_variables_does_not_start_an_empty_warehouse() {
    let home = Home::new();
    site(&home, "conf/core-site.xml", &[STORE]);
    with_files(&home, "hive -e 'select 1'");
    assert_mentions(&home.fails("hive -e 'create table t (n int)'"), &[STORE.1, "HADOOP_CONF_DIR"]);
}

#[test]
fn a_metastore_database_with_no_service_is_explained() {
    let home = Home::new();
    site(
        &home,
        "conf/hive-site.xml",
        &[("javax.jdo.option.ConnectionURL", "jdbc:mysql://127.0.0.1:1/h?password=hunter2")],
    );
    let refused = with_files(&home, "hive -e 'show tables'").expect(1).stderr;
    assert_mentions(&refused, &["hive-site.xml, line 2", "hive --service metastore", "uri = \"embedded\""]);
    assert!(!refused.contains("hunter2"));
    home.write("home/config.toml", "[catalog]\nuri = 'embedded'");
    with_files(&home, "hive -e 'show tables'").expect(0);
}

#[test]
fn the_demo_stays_off_the_cluster() {
    let home = Home::new();
    site(&home, "conf/core-site.xml", &[STORE, METASTORE]);
    with_files(&home, "demo --dir demo").expect(0);
    let mut again = home.command("hive -e 'select count(*) from dw.daily'");
    again.env("SKEP_HOME", home.path("demo/warehouse")).env("HADOOP_CONF_DIR", home.path("conf"));
    assert_eq!(Run::of(&mut again).expect(0).stdout, "4\n");
}

#[test]
fn new_databases_go_into_the_warehouse_folder() {
    let home = Home::new();
    home.write("home/config.toml", "[storage]\nwarehouse = '/仓库'");
    home.write("in.csv", "n\n1\n");
    home.sql("create database a; create table a.t as select 1 n; create table t as select 1 n");
    home.ok("import in.csv --into b.t");
    home.ok("hive --hiveconf hive.metastore.warehouse.dir=/flag -e 'create table f as select 1 n'");
    home.ok("spark-sql --conf d=/top -e 'set spark.sql.warehouse.dir=${d}; create table s as select 1 n'");
    for folder in ["仓库/a.db/t", "仓库/t", "仓库/b.db/t", "flag/f", "top/s"] {
        assert!(home.path("home/fs").join(folder).is_dir(), "{folder}");
    }
}

#[test]
fn a_setting_that_comes_too_late_is_refused_by_name_and_check_agrees() {
    let home = Home::new();
    for (key, value) in [STORE, METASTORE, ("fs.s3a.secret.key", "hunter2"), ("hive.metastore.warehouse.dir", "/w")] {
        home.write("late.hql", format!("select 1;\nset {key}={value};"));
        let refused = home.fails("hive -f late.hql");
        assert_mentions(&refused, &[&format!("{key} cannot be changed"), "--hiveconf"]);
        let checked = Run::of(&mut home.command("check late.hql")).expect(1).stdout;
        assert!(checked.contains(key) && !(refused + &checked).contains("hunter2"), "{checked}");
        home.write("early.hql", format!("-- first\nuse default;\nset {key}={value};\nselect 1;\nset {key}={value};"));
        assert!(!home.ok("check early.hql").stdout.contains("local_aliases"));
    }
    home.ok("hive -e 'select 1; set dfs.replication=2; set hive.metastore.warehouse.dir=/user/hive/warehouse/'");
    home.ok("hive -e 'set fs.s3a.access.key=a; select 1; set fs.s3a.access.key=a'");
}

#[test]
fn each_door_goes_to_the_server_that_it_is_given() {
    let service =
        json!({ "dfs.nameservices": "ns", "dfs.ha.namenodes.ns": "a", "dfs.namenode.rpc-address.ns.a": "127.0.0.1:1" });
    let files =
        json!({ "defaultFS": "hdfs://ns", "hadoopConfig": service, "path": "/t", "fileType": "text", "column": ["*"] });
    let content =
        json!({ "reader": { "name": "hdfsreader", "parameter": files }, "writer": { "name": "streamwriter" } });
    for line in [
        "hive --hiveconf hive.metastore.uris=thrift://127.0.0.1:1 -e 'show tables'",
        "spark-sql --conf spark.hadoop.fs.defaultFS=hdfs://127.0.0.1:1 -e 'create table t as select 1 n'",
        "sqoop job -conf job.xml --list",
        "sqoop job -D hive.metastore.uris=thrift://127.0.0.1:1 --list",
        "datax job.json",
    ] {
        let home = Home::new();
        site(&home, "job.xml", &[METASTORE]);
        home.write("job.json", json!({ "job": { "content": [content] } }).to_string());
        let run = Run::of(&mut home.command(line));
        assert!(run.code != Some(0) && run.stderr.contains("127.0.0.1:1"), "{line}: {}", run.stderr);
    }
}

#[test]
fn a_hiveserver2_of_the_cluster_needs_no_alias() {
    let home = Home::new();
    site(&home, "conf/hive-site.xml", &[METASTORE, ("hive.server2.thrift.port", "2")]);
    home.write(
        "a.sh",
        "beeline -u jdbc:hive2://127.0.0.1:2 -e 'select 1'\nbeeline -u jdbc:hive2://127.0.0.1:3 -e 'select 1'",
    );
    assert_mentions(&with_files(&home, "check a.sh").stdout, &["local_aliases = [\"jdbc:hive2://127.0.0.1:3\"]"]);
}

#[test]
fn only_a_cluster_knows_the_user_by_the_account() {
    let home = Home::new();
    let user = || {
        let mut command = home.command("sql --format tsv --no-header -e 'select current_user()'");
        Run::of(command.env_remove("USER").env_remove("LOGNAME")).expect(0).stdout
    };
    assert_eq!(user(), "hive\n");
    home.write("home/config.toml", format!("[storage]\ndefault = '{}'", STORE.1));
    assert_eq!(user(), Run::of(std::process::Command::new("id").arg("-un")).stdout);
}

#[test]
fn sparks_names_pick_the_columns_of_a_view_until_it_has_another_query() {
    let home = Home::new();
    home.sql("create table t (id int) partitioned by (day string); insert into t partition (day='一') values (1)");
    home.sql(
        "create view v tblproperties ('view.query.out.col.0'='DAY', 'view.query.out.col.1'='id')
         as select id, day from t",
    );
    assert_eq!(home.sql("select * from v"), ["一|1"]);
    home.sql("alter view v as select id, day from t");
    assert_eq!(home.sql("select * from v"), ["1|一"]);
}
