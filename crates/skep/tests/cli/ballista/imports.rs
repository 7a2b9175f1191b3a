//! Imports, transfers and exports on a scheduler and its executors, beside the same commands in one process.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use mysql::prelude::Queryable;
use rustix::process::Signal;
use serde_json::json;
use skep_testkit::{Database, MariaDb, Postgres};

use super::{Cluster, Process, files_in, submitter_to, wait_until};
use crate::home::{Home, Run, assert_mentions};

const ORDERS: &str = "CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9), at DATETIME);
    INSERT INTO t VALUES (1, 'a', '2024-03-01'), (2, 'b', '2024-03-02'), (3, '7', '2024-03-02'), (4, '8', NULL);
    CREATE TABLE u (id INT PRIMARY KEY, n INT); INSERT INTO u VALUES (9, 90)";

/// One warehouse that is alone, and one on a cluster.
struct Twins([Home; 2], Cluster);

impl Twins {
    fn new() -> Self {
        let cluster = Cluster::start(2);
        Self([Home::new(), cluster.submitter()], cluster)
    }

    /// Gives what both said, without what differs between any two runs.
    #[track_caller]
    fn run(&self, line: &str, code: i32) -> String {
        let [alone, remote] = self.0.each_ref().map(|home| {
            let run = Run::of(home.command(line).env("TZ", "Asia/Shanghai")).expect(code);
            let varying = r#"(?m)^\d\d[\d/-]+ [\d:.]+|"(seconds|rejects_file)":[^,}]+|[\d.]+ ?s(econds)?\b|\S+\.jsonl|[\d,]+ rows/s|Speed[^|]+|^(任务|记录写).*"#;
            regex::Regex::new(varying).unwrap().replace_all(&(run.stdout + &run.stderr), "").into_owned()
        });
        assert_eq!(remote, alone);
        alone
    }

    #[track_caller]
    fn sql(&self, script: &str) -> Vec<String> {
        let [alone, remote] = self.0.each_ref().map(|home| home.sql(script));
        assert_eq!(remote, alone);
        alone
    }
}

fn orders() -> Database<'static> {
    let db = MariaDb::shared().database();
    db.run(ORDERS);
    db
}

/// How many statements that hold this text the database is running.
fn running(db: &Database, text: &str) -> String {
    let others = format!("db = '{}' AND id <> CONNECTION_ID()", db.name());
    db.value(&format!("SELECT COUNT(*) FROM information_schema.processlist WHERE {others} AND info LIKE '%{text}%'"))
}

/// The start of an import that reads `t` only once the connection is dropped.
fn held_import(db: &Database) -> (impl Sized + use<>, String) {
    let mut holder = db.connect();
    holder.query_drop("DO GET_LOCK(DATABASE(), 0)").unwrap();
    let query = "select id, at from t where get_lock(database(), 600) and release_lock(database())";
    (holder, format!("import {} --query '{query}'", db.url()))
}

#[test]
fn every_kind_of_import_does_what_it_does_in_one_process() {
    let (twins, db) = (Twins::new(), orders());
    let import = |rest: &str, code| twins.run(&format!("import --json {} {rest}", db.url()), code);
    import("--into whole --merge-key id", 0);
    assert_eq!(twins.sql("select * from whole.u; select count(*) from whole.t"), ["9|90", "4"]);
    import("--query 'select max(id) m from t' --into ods.q --add 'local=from_unixtime(0)'", 0);
    assert_eq!(twins.sql("select * from ods.q"), ["4|1970-01-01 08:00:00"]);

    let merged = "t --into ods.t --incremental at --lookback 2d --merge-key id --partition-by 'day=to_date(at)'";
    assert_mentions(&import(merged, 0), &["\"rows\":4"]);
    db.run("UPDATE t SET at = '2024-03-05' WHERE id = 1; INSERT INTO t VALUES (5, '9', '2024-03-01 12:00')");
    assert_mentions(&import(merged, 0), &["\"rows\":2"]);
    assert_mentions(&import(merged, 0), &["\"rows\":0"]);
    assert_eq!(twins.sql("select id, day from ods.t where id in (1, 5) order by id"), ["1|2024-03-05", "5|2024-03-01"]);
    assert_mentions(&import("t --into whole.t --incremental id", 0), &["took the cursor from the rows", "\"rows\":1"]);

    twins.sql("create table ods.n (id int, v int) clustered by (id) into 2 buckets");
    assert_mentions(&import("t --into ods.n --jobs 1 --max-rejects 1", 1), &["more than 1 rows were rejected"]);
    import("t --into ods.n --max-rejects 2", 0);
    assert_eq!(twins.sql("select sum(v) from ods.n"), ["24"]);
    let [alone, remote] = twins.0.each_ref().map(|home| fs::read(&files_in(&home.path("home/rejects"))[0]).unwrap());
    assert_eq!(remote, alone);
    assert!(files_in(&twins.1.home.path("home/rejects")).is_empty());

    let postgres = Postgres::shared().database();
    postgres.run("CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1), (2)");
    twins.run(&format!("import --json {} p --into ods.p --incremental id", postgres.url()), 0);
    assert_eq!(twins.sql("select sum(id) from ods.p"), ["3"]);
}

#[test]
fn sqoop_and_datax_do_what_they_do_in_one_process() {
    let (twins, db) = (Twins::new(), orders());
    let url = format!("jdbc:mysql://{}", db.url().rsplit_once('@').unwrap().1);
    let login = format!("--connect {url} --username {} --password {}", MariaDb::USER, MariaDb::PASSWORD);
    twins.run(&format!("sqoop import {login} --table t --hive-import --validate"), 0);
    assert_eq!(twins.sql("select at from t where id = 1"), ["2024-03-01 00:00:00.0"]);
    let saved = format!("import {login} --table u --target-dir /u --incremental append --check-column id");
    twins.run(&format!("sqoop job --create u -- {saved}"), 0);
    let again = || twins.run(&format!("sqoop job --exec u -- --password {}", MariaDb::PASSWORD), 0);
    assert_mentions(&again(), &["Upper bound value: 9", "Retrieved 1 records"]);
    db.run("INSERT INTO u VALUES (8, 80), (10, 100)");
    assert_mentions(&again(), &["Retrieved 2 records"]);
    assert_mentions(&again(), &["No new rows"]);

    twins.sql("create table d (id int, v int, at string) row format delimited fields terminated by '\\t'");
    let reader = json!({
        "username": MariaDb::USER, "password": MariaDb::PASSWORD, "column": ["*"],
        "connection": [{ "jdbcUrl": [url], "table": ["t"] }],
    });
    let columns = ["id", "v", "at"].map(|name| json!({ "name": name, "type": "string" }));
    let writer = json!({
        "defaultFS": "hdfs://127.0.0.1:8020", "path": "/user/hive/warehouse/d", "fileName": "f", "fileType": "text",
        "fieldDelimiter": "\t", "writeMode": "append", "column": columns,
    });
    let job = json!({ "job": { "setting": { "errorLimit": { "record": 1 } }, "content": [{
        "reader": { "name": "mysqlreader", "parameter": reader },
        "writer": { "name": "hdfswriter", "parameter": writer },
        "transformer": [{ "name": "dx_filter", "parameter": { "columnIndex": 1, "paras": ["like", "[a]"] } }],
    }] } });
    for home in &twins.0 {
        let settings = fs::read_to_string(home.path("home/config.toml")).unwrap_or_default();
        home.write("home/config.toml", settings + "[storage]\nlocal_aliases = ['hdfs://127.0.0.1:8020']\n");
        home.write("job.json", job.to_string());
    }
    assert_mentions(&twins.run("datax job.json", 0), &["Total 4 records", "Error 1 records"]);
    assert_eq!(twins.sql("select id, v from d order by id"), ["3|7", "4|8"]);
}

#[test]
fn what_the_submitter_reads_or_exports_still_needs_an_executor() {
    let (mut cluster, db) = (Cluster::start(0), orders());
    let home = cluster.submitter();
    home.write("a.csv", "id,n\n1,10\n");
    home.ok("import --cluster local a.csv --into ods.a");
    home.ok("export --cluster local sqlite://a.db a --from ods.a");
    let lines = [
        "import a.csv --into ods.b".to_owned(),
        "import sqlite://a.db a --into ods.c".to_owned(),
        format!("import {} u --into ods.u", db.url()),
        format!("export {} u --from ods.a --append --max-rejects 1", db.url()),
        format!("verify {} u --against ods.a", db.url()),
    ];
    for process in lines.each_ref().map(|line| Process::start(&home, line)) {
        assert_mentions(&process.finish().1, &["no executor"]);
    }
    assert_eq!(home.sql("show tables in ods"), ["a"]);

    cluster.add_executor();
    lines[..4].iter().for_each(|line| drop(home.ok(line)));
    home.sql("insert into ods.a values (9, 90)");
    home.ok(&lines[4]);
    assert_eq!(home.sql("select * from ods.b; select * from ods.c; select count(*) from ods.a"), ["1|10", "1|10", "2"]);
}

/// Passes connections on to an address, and keeps all that is sent there.
fn overhear(address: &str) -> (String, Arc<Mutex<Vec<u8>>>) {
    let (listener, heard) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<u8>>>::default());
    let (own, address, kept) = (listener.local_addr().unwrap().to_string(), address.to_owned(), Arc::clone(&heard));
    thread::spawn(move || {
        for client in listener.incoming() {
            let (mut client, mut server, kept) = (client.unwrap(), TcpStream::connect(&address).unwrap(), kept.clone());
            let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut from, &mut to));
            thread::spawn(move || {
                let mut buffer = [0; 4096];
                while let Ok(count @ 1..) = client.read(&mut buffer) {
                    kept.lock().unwrap().extend(&buffer[..count]);
                    let _ = server.write_all(&buffer[..count]);
                }
                server.shutdown(Shutdown::Both)
            });
        }
    });
    (own, heard)
}

#[test]
fn a_waiting_import_hides_its_password_and_notices_a_changed_table() {
    let (cluster, db) = (Cluster::start(1), orders());
    let (address, heard) = overhear(&cluster.address);
    let (home, (holder, held)) = (submitter_to(&address), held_import(&db));
    let first = Process::start(&home, &format!("{held} --into ods.t"));
    wait_until(|| running(&db, "get_lock") == "1");
    let second = Process::start(&home, &format!("import {} u --into ods.u", db.url()));
    let is_private = |file: &&PathBuf| fs::metadata(file).is_ok_and(|it| it.mode() & 0o007 == 0);
    wait_until(|| files_in(&home.path("home/fs")).iter().filter(is_private).count() == 2);
    db.run("ALTER TABLE u MODIFY n BIGINT");
    let stored = files_in(&home.path("home")).into_iter().filter_map(|file| fs::read(file).ok());
    let mut seen: Vec<_> = stored.collect();

    drop(holder);
    let ((first, _), (second, refusal)) = (first.finish(), second.finish());
    assert_eq!((first, second), (Some(0), Some(1)), "{refusal}");
    assert_mentions(&refusal, &["the definition of u changed"]);
    assert!(!home.files().iter().any(|file| file.contains("staging")));
    let plans = heard.lock().unwrap().clone();
    assert_mentions(&String::from_utf8_lossy(&plans), &["Errand"]);
    seen.extend(files_in(&cluster.home.path("")).into_iter().filter_map(|file| fs::read(file).ok()).chain([plans]));
    let processes = cluster.executors.into_iter().chain([cluster.scheduler]);
    seen.extend(processes.map(|process| process.stop(Signal::TERM).1.into_bytes()));
    assert!(!seen.iter().any(|bytes| String::from_utf8_lossy(bytes).contains(MariaDb::PASSWORD)));
}

#[test]
fn an_import_whose_executor_dies_is_read_again_with_its_own_cursor() {
    let (mut cluster, db) = (Cluster::start(1), orders());
    let (home, (holder, held)) = (cluster.submitter(), held_import(&db));
    let line = format!("{held} --into ods.t --incremental id");
    let import = Process::start(&home, &line);
    wait_until(|| running(&db, "get_lock") == "1");
    db.run("INSERT INTO t VALUES (5, 'late', NULL)");
    cluster.add_executor();
    drop((cluster.executors.remove(0), holder));
    let (code, said) = import.finish();
    assert_eq!(code, Some(0), "{said}");
    assert_eq!(home.ok(&format!("{line} --json")).rows(), 0);
    assert_eq!(home.sql("select id from ods.t order by id"), ["1", "2", "3", "4", "5"]);
}

#[test]
fn cancelling_an_import_stops_its_reading() {
    let (cluster, db) = (Cluster::start(1), orders());
    let (home, tables) = (cluster.submitter(), (0..20).map(|place| format!(", t t{place}")).collect::<String>());
    let import =
        Process::start(&home, &format!("import {} --query 'select u.id from u{tables}' --into ods.t", db.url()));
    wait_until(|| running(&db, "t19") == "1");
    assert_eq!(import.stop(Signal::INT).0, Some(130));
    wait_until(|| running(&db, "t19") == "0");
    assert_eq!(home.files(), [""; 0]);
}

#[test]
fn a_pipelines_imports_spread_over_the_executors() {
    let (cluster, db) = (Cluster::start(2), orders());
    let (home, (holder, held)) = (cluster.submitter(), held_import(&db));
    let query = held.split('\'').nth(1).unwrap();
    let step = |table| format!("[[import]]\nconnection = 'db'\nquery = '{query}'\ninto = 'ods.{table}'\n");
    home.write("both.toml", format!("name = 'both'\n[connections]\ndb = '{}'\n{}{}", db.url(), step("a"), step("b")));
    home.sql("create database ods");
    let run = Process::start(&home, "run both.toml");
    wait_until(|| running(&db, "get_lock") == "2");
    drop(holder);
    let (code, said) = run.finish();
    assert_eq!(code, Some(0), "{said}");
    assert_eq!(home.sql("select count(*) from ods.a; select count(*) from ods.b"), ["4", "4"]);
}
