//! What a server's client can and cannot do.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use skep_engine::Dialect;
use skep_error::Kind;
use tempfile::TempDir;

use crate::support::Engine;

const FOLDER: &str = "/user/hive/warehouse";

/// An owner with the tables `t` and `p`, and a folder of the machine that holds `data/rows`.
fn owner() -> (Engine, TempDir) {
    let (mut owner, outside) = (Engine::new(), TempDir::new().unwrap());
    owner.run("create table t as select '好' as s; create table p (s string) partitioned by (k int)").unwrap();
    fs::create_dir(outside.path().join("data")).unwrap();
    fs::write(outside.path().join("data/rows"), "private\n").unwrap();
    (owner, outside)
}

fn on_disk(engine: &Engine, path: &str) -> PathBuf {
    engine.warehouse().config().home.join("fs").join(&path[1..])
}

#[track_caller]
fn assert_refused(client: &mut Engine, sql: &str, why: &str) {
    let Err(error) = client.run(sql) else { panic!("{sql:.200} ran") };
    let said = format!("{} {}", error.messages().join(": "), error.hints().join(" "));
    assert!(error.kind() == Kind::Refused && said.contains(why), "{sql:.200}: {said}");
}

/// Each way to name a path.
fn uses_of(path: &str) -> [String; 19] {
    [
        format!("select * from csv.`{path}`"),
        format!("explain with w as (select * from csv.`{path}`) select * from w"),
        format!("create view v as select * from t where s in (select _c0 from csv.`{path}`)"),
        format!("create temporary view v using csv options (path '{path}')"),
        format!("create temporary view v using hive options (path '{FOLDER}/t', 'avro.schema.url' '{path}')"),
        format!("create external table n (s string) stored as textfile location '{path}'"),
        format!("create table n using csv options (path '{path}')"),
        format!("create external table n (s string) location '{path}'"),
        format!("create temporary table n (s string) location '{path}'"),
        format!("create table n location '{path}' as select 1 as a"),
        format!("create table n (s string) tblproperties ('avro.schema.url'='{path}')"),
        format!("alter table t set serdeproperties ('avro.schema.url'='{path}')"),
        format!("alter table t set location '{path}'"),
        format!("alter table p add partition (k=1) location '{path}'"),
        format!("create database d location '{path}'"),
        format!("alter database default set location '{path}'"),
        format!("load data inpath '{path}' into table t"),
        format!("insert overwrite directory '{path}' select 1"),
        format!("from t insert into table p partition (k=1) select s insert overwrite directory '{path}' select s"),
    ]
}

#[test]
fn a_reader_keeps_its_own_session_and_writes_nothing() {
    let (owner, _outside) = owner();
    let mut reader = owner.client(false);
    let script = "use default; set -v; set hive.exec.parallel=true; set hivevar:n=2; reset; show tables; describe t;
        create temporary macro twice(x string) repeat(x, ${n}); create temporary view v as select twice(s) from t;
        create temporary view w as select 1; drop view w; explain insert into t values ('x'); select * from v";
    assert_eq!(reader.lines(script), ["好好"]);
    let mut writer = owner.client(true);
    for sql in [
        "insert into t values ('x')",
        "from t insert into table p partition (k=1) select s insert into table p partition (k=2) select s",
        "insert overwrite directory '/user/hive/warehouse/out' select 1",
        "load data inpath '/user/hive/warehouse/out' into table t",
        "create temporary table n (a int)",
        "create table c as select 1 as a",
        "create view stored as select twice from (select repeat(s, 2) as twice from t) u",
        "alter view stored as select 1 as a",
        "drop view stored",
        "alter table t set tblproperties ('a'='b')",
        "alter table t touch",
        "msck repair table p",
        "truncate table t",
        "drop table t",
        "create database d",
        "drop database d",
    ] {
        assert_refused(&mut reader, sql, "--allow-writes");
        writer.run(sql).unwrap();
    }
}

#[test]
fn no_path_leads_out_of_the_warehouse_folder() {
    let (owner, outside) = owner();
    let (mut client, local) = (owner.client(true), outside.path().join("data"));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    symlink(&local, on_disk(&owner, &format!("{FOLDER}/link"))).unwrap();
    for path in [
        format!("file://{}", local.display()),
        format!("file://{}", on_disk(&owner, &format!("{FOLDER}/t")).display()),
        format!("hdfs://{address}{FOLDER}/t"),
        format!("http://{address}{FOLDER}/t"),
        format!("{FOLDER}/../etl"),
        format!("{FOLDER}/t/../../etl"),
        format!("file://{}/../data", local.display()),
        format!("{FOLDER}/{{.,x}}{{.,x}}/etl"),
        format!("{FOLDER}/.skep"),
        format!("{FOLDER}/link"),
        FOLDER.to_owned(),
        "/.Trash".to_owned(),
    ] {
        uses_of(&path).iter().for_each(|sql| assert_refused(&mut client, sql, "client"));
    }
    let local = local.display();
    assert_refused(&mut client, "alter table p add partition (k=1) location '../../etl'", "inside");
    assert_refused(&mut client, &format!("load data local inpath '{local}' into table t"), "LOCAL");
    assert_refused(&mut client, &format!("insert overwrite local directory '{local}' select 1"), "LOCAL");
    let url = format!("jdbc:mysql://{address}/shop");
    assert_refused(
        &mut client,
        &format!("create temporary view j using jdbc options (url '{url}', dbtable 't')"),
        "connect",
    );

    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(fs::read_to_string(outside.path().join("data/rows")).unwrap(), "private\n");
    assert_eq!(client.lines(&format!("select * from csv.`{FOLDER}/t/*`")), ["好"]);
}

#[test]
fn a_link_is_not_followed_from_a_glob_or_a_folder() {
    let (owner, outside) = owner();
    let (mut client, folder) = (owner.client(true), on_disk(&owner, &format!("{FOLDER}/linking")));
    fs::create_dir(&folder).unwrap();
    symlink(outside.path().join("data/rows"), folder.join("rows")).unwrap();
    for sql in [
        format!("select * from csv.`{FOLDER}/linking`"),
        format!("select * from csv.`{FOLDER}/link*/r*`"),
        format!("load data inpath '{FOLDER}/linking' into table t"),
        format!("create table n (s string) location '{FOLDER}/linking'"),
        "create table linking (s string)".to_owned(),
    ] {
        assert_refused(&mut client, &sql, "inside");
    }
}

#[test]
fn the_owners_tables_on_the_machine_are_read_and_never_changed() {
    let (mut owner, outside) = owner();
    let local = format!("file://{}", outside.path().display());
    let script = format!(
        "create external table e (s string) location '{local}/data'; create database home location '{local}';
         alter table p add partition (k=1) location '{local}/data';
         create external table far (s string) location '/far/away'; create database store location '/far'"
    );
    owner.run(&script).unwrap();
    let mut client = owner.client(true);
    assert_eq!(client.lines("select s from e union all select s from p"), ["private", "private"]);
    assert_eq!(client.lines("insert into far values ('x'); select * from far"), ["x"]);
    for sql in [
        "insert overwrite table e select 'x'",
        "insert overwrite table p partition (k=1) select 'x'",
        "alter table e set tblproperties ('EXTERNAL'='FALSE')",
        "create table home.data (s string)",
        "alter table t rename to home.t",
        &format!("create temporary table n (s string) location '{FOLDER}/n'; alter table n rename to home.n"),
        "drop database home",
    ] {
        assert_refused(&mut client, sql, "server's own files");
    }
    assert_refused(&mut client, "create table store.away (s string)", "inside");
}

#[test]
fn nothing_runs_a_program_or_reads_a_file_now_or_in_the_owners_jobs() {
    let (mut owner, outside) = owner();
    let (file, mark) = (outside.path().join("data/rows"), outside.path().join("ran"));
    let in_file = format!("in_file('private', '{}')", file.display());
    let transform = format!("select transform(s) using 'touch {}' as a from t", mark.display());
    owner.run(&format!("create view runs as {transform}; create view reads as select {in_file} as a")).unwrap();
    let class = "org.apache.hadoop.hive.ql.udf.generic.GenericUDFInFile";
    for sql in [
        transform.clone(),
        format!("explain {transform}"),
        format!("create view v as {transform}"),
        "select * from runs".to_owned(),
        "select * from reads".to_owned(),
        format!("select {in_file}"),
        format!("create temporary macro m() {in_file}"),
        format!("create temporary function f as '{class}'; select f('private', '{}')", file.display()),
        format!("create function nvl as '{class}'"),
        format!("create temporary macro in_file(a string, b string) true; create view v as select {in_file} as a"),
        format!("create table n (a boolean default {in_file})"),
        format!("add file {}", file.display()),
        "alter table t set serdeproperties ('Path'='/elsewhere')".to_owned(),
        "create table n (a int) tblproperties ('spark.sql.sources.provider'='jdbc')".to_owned(),
    ] {
        assert_refused(&mut owner.client(true), &sql, "a client cannot");
    }
    assert!(!mark.exists());

    let mut client = owner.client(false);
    assert_eq!(client.error("select reflect('java.lang.System', 'getenv', 'PATH')").kind(), Kind::Unsupported);
    let xml = format!(r#"<!DOCTYPE a [<!ENTITY e SYSTEM "file://{}">]><a>&e\;</a>"#, file.display());
    assert!(client.error(&format!("select xpath_string('{xml}', 'a')")).to_string().contains("not XML"));
}

#[test]
fn the_environment_and_the_stores_keys_are_out_of_reach() {
    let owner = Engine::configured("[hadoop]\n\"fs.s3a.secret.key\" = \"right\"");
    let mut client = owner.client(true);
    for sql in ["select '${env:PATH}'", "set env:PATH", "set system:user.home", "set x=${system:user.dir}"] {
        assert_refused(&mut client, sql, "environment");
    }
    client.session().set_variable("x", "${env:PATH}").unwrap();
    assert_refused(&mut client, "select '${x}'", "environment");
    assert!(owner.client(true).with_dialect(Dialect::Spark).run("select '${hiveconf:env:PATH}'").is_err());
    for key in ["fs.s3a.secret.key", "hiveconf:fs.s3a.endpoint", "fs.default.name", "hive.metastore.uris"] {
        assert_eq!(client.session().set_setting(key, "right").unwrap_err().kind(), Kind::Refused);
        assert_eq!(client.lines(&format!("set {key}")), [format!("{key} is undefined")]);
    }
    assert_eq!(client.lines("set -v"), ["hivevar:x=${env:PATH}"]);
}

#[test]
fn passwords_among_properties_are_masked() {
    let mut owner = Engine::new();
    let properties =
        "('dbcp.password'='hunter2', 'from'='mysql://etl:hunter2@db/shop', 'to'='x?pwd=hunter2', 'a'='seen')";
    let script = format!(
        "create database d with dbproperties {properties}; create table t (a int) tblproperties {properties};
         create table s (a int); alter table s set serdeproperties {properties};
         create view v tblproperties {properties} as select 1 as a"
    );
    owner.run(&script).unwrap();
    let mut client = owner.client(false);
    let of_tables =
        ["t", "s", "v"].map(|name| [format!("describe formatted {name}"), format!("show create table {name}")]);
    let others = ["describe database extended d", "show create database d", "show tblproperties t"];
    for sql in of_tables.iter().flatten().map(String::as_str).chain(others) {
        let shown = client.lines(sql).concat();
        assert!(shown.contains("seen") && !shown.contains("hunter2"), "{shown}");
        assert!(owner.lines(sql).concat().contains("hunter2"));
    }
    assert_eq!(client.lines("show tblproperties t ('dbcp.password')"), ["***"]);
}

#[test]
fn a_statement_that_would_exhaust_the_server_is_refused() {
    let mut client = Engine::new().client(false);
    let many = |item: &str, count| vec![item; count].join(", ");
    let rows = "(select posexplode(split(space(4999), ' ')) as (n, s)) t";
    for sql in [
        "select space(2000000000)".to_owned(),
        "select split(repeat('a,', 1000000000), ',')".to_owned(),
        format!("select max(lpad(s, 300000000 + n, 'x')) from {rows}"),
        "select concat_ws(repeat(repeat('x', 1000), 1000), split(space(99999), ' '))".to_owned(),
        "select reflect2(space(999999), 'replace', ' ', space(999999))".to_owned(),
        "select regexp_replace(space(99999), ' +', repeat('$0', 99999))".to_owned(),
        "select printf(repeat('%1$s', 9999), space(999999))".to_owned(),
        "select replicate_rows(40000000, space(9999))".to_owned(),
        format!("select n, space(999999) from {rows}"),
        format!("select array(s, space(999999)) from {rows}"),
        format!("select {}", many("repeat(space(9999), 999)", 10)),
        format!("select {}", many("1", 400_000)),
        format!("set hivevar:a=x; {}", "set hivevar:a=${a}${a}${a}${a};".repeat(20)),
    ] {
        assert_refused(&mut client, &sql, "client's");
    }
    assert_eq!(client.lines(&format!("select n, space(9999) from {rows} where n < 2"))[1].len(), 10_001);
    for sql in [
        format!("select {}1{}", "(".repeat(100_000), ")".repeat(100_000)),
        format!("{}select 1", "explain ".repeat(100_000)),
        format!("create temporary macro m(x string) concat({}); select m(repeat(space(999), 999))", many("x", 2000)),
        "select xpath_string(concat(repeat('<a>', 999), repeat('</a>', 999)), 'a')".to_owned(),
        "select 'a' rlike concat(repeat('(', 99999), repeat(')', 99999))".to_owned(),
    ] {
        assert!(client.run(&sql).is_err(), "{sql:.100}");
    }
    assert_eq!(
        client.lines("select get_json_object(repeat('[', 999999), '$.a'), length(space(99999))"),
        ["NULL|99999"]
    );
}

#[test]
fn a_session_keeps_only_so_many_definitions() {
    let (mut owner, _outside) = owner();
    let many: String = (0..1000).map(|n| format!("create temporary function f{n} as 'C';")).collect();
    for sql in [
        "create temporary view v as select 1".to_owned(),
        format!("create temporary view w using csv options (path '{FOLDER}/t')"),
        "create temporary macro m() 1".to_owned(),
        "create temporary function g as 'C'".to_owned(),
    ] {
        let mut client = owner.client(false);
        client.run(&many).unwrap();
        assert_refused(&mut client, &sql, "at most 1000");
        client.run(&format!("drop temporary function f0; {sql}")).unwrap();
        assert_refused(&mut client, "create temporary macro last() 1", "at most 1000");
    }
    owner.run(&format!("{many} create temporary macro m() 1")).unwrap();
}

#[test]
fn a_replaced_definition_counts_only_while_another_holds_it() {
    let (mut client, long) = (Engine::new().client(false), "x".repeat(400_000));
    client.run(&format!("create or replace temporary view v as select '{long}' as s;").repeat(4)).unwrap();
    let again = format!("create temporary macro m() concat(m(), '{long}');");
    client.run(&format!("drop view v; create temporary macro m() ''; {again} {again}")).unwrap();
    assert_refused(&mut client, &again, "1 MB of SQL");
    client.run(&format!("drop temporary macro m; create temporary macro m() '{long}'")).unwrap();
}
