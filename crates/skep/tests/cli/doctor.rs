//! `skep doctor`.

use std::net::TcpListener;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::home::{Home, Run, assert_mentions};
use crate::joining::{site, with_files};

#[test]
fn a_sound_warehouse_passes_and_is_left_as_it_was() {
    let home = Home::new();
    home.sql("create table t as select 1 n");
    rusqlite::Connection::open(home.path("shop.db")).unwrap().execute_batch("create table t (n)").unwrap();
    home.write("home/config.toml", "[connections]\nshop = 'sqlite://shop.db'");
    let before = home.files();
    assert_mentions(
        &home.ok("doctor").stdout,
        &["embedded  (default)", "connection shop: logged in", "removed a file"],
    );
    assert_eq!(home.files(), before);
}

#[test]
fn silent_servers_are_given_up_together_and_no_secret_is_shown() {
    let (home, silent) = (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = silent.local_addr().unwrap();
    home.write("home/config.toml", format!("[connections]\nshop = 'mysql://etl:hunter2@{address}/shop'"));
    site(
        &home,
        "conf/core-site.xml",
        &[("fs.defaultFS", &format!("hdfs://{address}")), ("fs.s3a.secret.key", "hunter2")],
    );
    site(&home, "conf/hive-site.xml", &[("hive.metastore.uris", &format!("thrift://{address}"))]);
    let started = Instant::now();
    let run = with_files(&home, "doctor --json --timeout 2").expect(1);
    assert!(started.elapsed() < Duration::from_secs(8) && !run.stdout.contains("hunter2"), "{}", run.stdout);
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    let find =
        |list: &str, key: &str, name: &str| report[list].as_array().unwrap().iter().find(|it| it[key] == name).unwrap();
    assert!(find("settings", "name", "store")["origin"].as_str().unwrap().ends_with("core-site.xml, line 2"));
    for subject in ["connection shop", "catalog", &format!("store hdfs://{address}")] {
        assert_eq!(find("checks", "subject", subject)["status"], "failed");
    }
}

#[test]
fn a_broken_configuration_is_a_finding() {
    let home = Home::new();
    site(&home, "conf/hive-site.xml", &[("javax.jdo.option.ConnectionURL", "jdbc:derby:metastore_db")]);
    assert_mentions(&with_files(&home, "doctor").expect(1).stdout, &["hive --service metastore", "removed a file"]);
    home.write("conf/core-site.xml", "<configuration>\n<property>\n</configuration>");
    assert_mentions(&with_files(&home, "doctor").expect(1).stdout, &["HADOOP_CONF_DIR", "core-site.xml: line 3"]);
    home.write("home/config.toml", "\n[storage");
    assert_mentions(&Run::of(&mut home.command("doctor")).expect(1).stdout, &["config.toml: line 2"]);
}
