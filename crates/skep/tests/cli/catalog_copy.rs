//! `skep catalog copy`.

use std::sync::Arc;

use skep_config::Config;
use skep_engine::Progress;
use skep_jobs::catalog::CatalogCopy;
use skep_warehouse::Warehouse;

use crate::home::{Home, Run, assert_mentions};

/// A database with a table of each kind, a view, a function and a cursor.
fn fill(home: &Home, database: &str, location: &str) {
    home.sql(&format!(
        "CREATE DATABASE {database} COMMENT '库' {location}; USE {database};
         CREATE TABLE sales (n int COMMENT '数量', seen timestamp) PARTITIONED BY (city string) STORED AS parquet;
         INSERT INTO sales VALUES (1, '2024-03-01 08:00:00', '北京'), (2, NULL, 'a/b'), (3, NULL, NULL);
         CREATE TABLE plain (a int) CLUSTERED BY (a) INTO 4 BUCKETS; INSERT INTO plain VALUES (1);
         CREATE VIEW total AS SELECT sum(n) AS n FROM sales;
         CREATE FUNCTION shout AS 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper'"
    ));
    let shop = rusqlite::Connection::open(home.path("shop.db")).unwrap();
    shop.execute_batch("CREATE TABLE orders (id integer primary key); INSERT INTO orders VALUES (1), (2)").unwrap();
    assert_eq!(import(home, home, database), 2);
}

fn import(home: &Home, shop: &Home, database: &str) -> u64 {
    let shop = shop.path("shop.db");
    home.ok(&format!("import sqlite://{} orders --into {database}.orders --incremental id --json", shop.display()))
        .rows()
}

fn contents(home: &Home, database: &str) -> Vec<String> {
    home.sql(&format!(
        "USE {database}; SELECT * FROM sales ORDER BY n; SELECT * FROM plain; SELECT n, shout('a') FROM total;
         SELECT * FROM orders ORDER BY id; SHOW PARTITIONS sales"
    ))
}

/// Copies between two embedded catalogs, and gives a line for each thing that is not unchanged.
fn copy(from: &Home, to: &Home, flags: &[&str]) -> Vec<String> {
    let open = |home: &Home| Arc::new(Warehouse::open(&Config::load_from(&home.path("home")).unwrap()).unwrap());
    let [with_files, replace, dry_run] = ["files", "replace", "dry"].map(|flag| flags.contains(&flag));
    let (source, target, progress, mut lines) = (&open(from), &open(to), &Progress::default(), Vec::new());
    let copy = CatalogCopy { source, target, names: Vec::new(), with_files, replace, dry_run, progress };
    let mut report = |item: skep_jobs::catalog::Item| {
        let outcome = item.outcome.map_or_else(|error| error.to_string(), |carried| format!("{:?}", carried.action));
        lines.push(format!("{}: {outcome}", item.name));
    };
    copy.run(&mut report).unwrap();
    lines.retain(|line| !line.ends_with("Unchanged"));
    lines
}

fn filled_outside_fs() -> Home {
    let home = Home::new();
    fill(&home, "ods", &format!("LOCATION 'file://{}'", home.path("files").display()));
    home
}

#[test]
fn a_copy_without_files_never_owns_them() {
    let (from, to) = (filled_outside_fs(), Home::new());
    let (before, planned) = (contents(&from, "ods"), copy(&from, &to, &["dry"]));
    assert_eq!(to.sql("SHOW DATABASES"), ["default"]);
    assert_eq!((copy(&from, &to, &[]), planned.len()), (planned, 6));
    assert_eq!(contents(&to, "ods"), before);
    assert!(copy(&from, &to, &[]).is_empty() && copy(&to, &from, &["replace"]).is_empty());
    to.sql("DROP DATABASE ods CASCADE");
    assert_eq!(contents(&from, "ods"), before);
}

#[test]
fn a_copy_with_files_follows_its_source_and_overwrites_only_when_asked() {
    let (from, to) = (filled_outside_fs(), Home::new());
    to.write("home/fs/user/hive/warehouse/ods.db/plain/stray", "9\n");
    assert_mentions(&copy(&from, &to, &["files", "replace"]).concat(), &["plain already holds other files"]);
    to.ok("hdfs dfs -rm /user/hive/warehouse/ods.db/plain/stray");
    assert_eq!(copy(&from, &to, &["files"]), ["ods.plain: Created"]);
    assert_eq!(to.files().iter().filter(|file| file.starts_with("ods.db/plain/")).count(), 4);
    assert_eq!(to.ok("cursor list").stdout, from.ok("cursor list").stdout);
    assert!(copy(&from, &to, &["files"]).is_empty());

    from.sql("INSERT INTO ods.sales VALUES (4, NULL, '上海')");
    // The new file has the name and the size of the old.
    let bucket = (0..4).map(|bucket| format!("files/plain/00000{bucket}_0"));
    bucket.filter(|file| from.path(file).metadata().unwrap().len() > 0).for_each(|file| from.write(&file, "7\n"));
    let refused = "ods.plain: the target has it already, and differs in its files";
    assert_eq!(copy(&from, &to, &["files"]), [refused, "ods.sales: Extended"]);
    assert_eq!(to.sql("SELECT * FROM ods.plain"), ["1"]);
    assert_eq!(copy(&from, &to, &["files", "replace"]), ["ods.plain: Replaced"]);

    let before = contents(&from, "ods");
    from.sql("DROP DATABASE ods CASCADE");
    assert_eq!(contents(&to, "ods"), before);
}

#[test]
fn a_missing_metastore_or_name_is_named() {
    let home = Home::new();
    assert_mentions(&Run::of(&mut home.command("catalog copy --to metastore")).expect(2).stderr, &["--metastore"]);
    let copy = "catalog copy --to metastore --metastore thrift://127.0.0.1:1";
    assert_mentions(&home.fails(copy), &["127.0.0.1:1"]);
    assert_mentions(&home.fails(&format!("{copy} default.none")), &["no table, view or function default.none"]);
}

#[test]
#[ignore = "run by scripts/interop cluster"]
fn a_warehouse_moves_to_a_cluster_and_back() {
    for version in [2, 3, 4] {
        let variable = |name: &str| std::env::var(name).unwrap();
        let uri = variable(&format!("SKEP_TEST_METASTORE_{version}"));
        let cluster =
            format!("[cluster]\nconf_dirs = [{:?}]\n[catalog]\nuri = {uri:?}", variable("SKEP_TEST_HADOOP_CONF"));
        let (alone, member, leaver) = (Home::new(), Home::new(), Home::new());
        let database = format!("moved_{version}_{}", std::process::id());
        fill(&alone, &database, "");
        let before = contents(&alone, &database);
        [&alone, &member, &leaver].iter().for_each(|home| home.write("home/config.toml", &cluster));

        let there = format!("catalog copy --to metastore {database} --json");
        let refused = Run::of(&mut alone.command(&format!("{there} --dry-run"))).expect(1);
        assert_mentions(&refused.stderr, &["sales", "on this machine alone", "--with-files"]);
        assert_eq!(alone.ok(&format!("{there} --with-files")).json()["copied"], 6);
        assert_eq!(alone.ok(&format!("{there} --with-files")).json()["copied"], 0);
        assert_eq!(contents(&member, &database), before);
        assert_mentions(&member.ok(&format!("cursor list {database}.orders")).stdout, &["shop.db"]);
        assert_eq!(import(&member, &alone, &database), 0);

        let back = format!("catalog copy --to embedded {database} --json --with-files");
        assert_eq!((&leaver.ok(&back).json()["copied"], &leaver.ok(&back).json()["copied"]), (&6.into(), &0.into()));
        member.sql(&format!("DROP DATABASE {database} CASCADE"));
        leaver.write("home/config.toml", "");
        assert_eq!(contents(&leaver, &database), before);
    }
}
