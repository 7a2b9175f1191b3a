//! A home whose tables are in a real metastore, with their files on this machine.

use crate::home::{Home, Run, assert_mentions};

/// A home, and a new database.
fn joined(version: u8) -> (Home, String) {
    let (home, uri) = (Home::new(), std::env::var(format!("SKEP_TEST_METASTORE_{version}")).unwrap());
    let folder = home.path("lake");
    let settings = format!("[catalog]\nuri = '{uri}'\n[storage]\nwarehouse = 'file://{}'", folder.display());
    // The ledger is in the folder of the database `default`, on HDFS.
    let files = std::env::var("SKEP_TEST_HADOOP_CONF").unwrap();
    home.write("home/config.toml", format!("{settings}\n[cluster]\nconf_dirs = ['{files}']"));
    let database = format!("cli_{}", home.path("").file_name().unwrap().display()).replace('.', "").to_lowercase();
    home.sql(&format!("create database {database}"));
    (home, database)
}

#[test]
#[ignore = "run by scripts/interop cluster"]
fn times_are_instants_in_the_machines_zone_whatever_the_store() {
    let (home, database) = joined(3);
    let script = format!("create table {database}.t stored as parquet as select timestamp '2024-01-01 08:00:00' t");
    Run::of(home.command("sql -e").arg(script).env("TZ", "Asia/Shanghai")).expect(0);
    let files = std::fs::read_dir(home.path(&format!("lake/{database}.db/t"))).unwrap();
    let bytes: Vec<_> = files.flat_map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect();
    assert!(String::from_utf8_lossy(&bytes).contains("Asia/Shanghai"));
    assert_eq!(home.sql(&format!("select t from {database}.t")), ["2024-01-01 08:00:00"]);
    home.sql(&format!("drop database {database} cascade"));
}

#[test]
#[ignore = "run by scripts/interop cluster"]
fn a_session_may_allow_any_change_of_type() {
    // Hive 2.3 takes this setting from no client.
    for version in [3, 4] {
        let (home, database) = joined(version);
        let (allow, alter) = (
            "SET hive.metastore.disallow.incompatible.col.type.changes=false",
            format!("alter table {database}.t change n n int"),
        );
        home.sql(&format!("create table {database}.t (n string)"));
        assert_mentions(&home.fails(&format!("sql -e '{alter}'")), &[allow]);
        let script = format!("insert into {database}.t values ('07'); {allow}; {alter}; select n from {database}.t");
        assert_eq!(home.sql(&script), ["7"]);
        home.sql(&format!("drop database {database} cascade"));
    }
}

#[test]
#[ignore = "run by scripts/interop cluster"]
fn no_property_puts_a_table_out_of_reach() {
    let (home, database) = joined(2);
    let create = format!("create table {database}.t (n int) stored as orc");
    let refused = home.fails(&format!(r#"sql -e "{create} tblproperties ('transactional'='true')""#));
    assert_mentions(&refused, &["ACID"]);
    home.sql(&create);
    home.fails(&format!(r#"sql -e "alter table {database}.t set tblproperties ('table_type'='ICEBERG')""#));
    home.sql(&format!("drop database {database} cascade"));
}
