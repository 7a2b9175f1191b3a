//! Executors that read and write a real HDFS and a real S3 store themselves.

use skep_testkit::MariaDb;

use super::{Cluster, files_in};
use crate::hdfs_cluster::variable;

/// Every process has `settings` after the line `[cluster]`. The database is kept below `root`.
fn import_and_transform(settings: &str, root: &str) {
    let (mut cluster, db) = (Cluster::start(0), MariaDb::shared().database());
    cluster.home.write("home/config.toml", format!("[cluster]\n{settings}"));
    (0..2).for_each(|_| cluster.add_executor());
    let home = cluster.submitter();
    home.write("home/config.toml", format!("[cluster]\nscheduler = '{}'\n{settings}", cluster.address));
    db.run("CREATE TABLE t (id INT PRIMARY KEY) SELECT seq id FROM seq_1_to_100000");

    home.sql(&format!("create database ods location '{root}/{}'", db.name()));
    home.ok(&format!("import {} t --into ods.t", db.url()));
    home.sql(
        "create table ods.sums (k int, total bigint) partitioned by (p int) stored as orc;
         insert overwrite table ods.sums partition (p) select id % 1000, sum(id), id % 2 from ods.t group by id % 1000, id % 2",
    );
    assert_eq!(home.sql("select count(*), count(distinct p), sum(total) from ods.sums"), ["1000|2|5000050000"]);
    assert!(files_in(&home.path("home/fs")).is_empty() && files_in(&cluster.home.path("home/fs")).is_empty());
    home.sql("drop database ods cascade");
}

#[test]
#[ignore = "run by scripts/interop cluster"]
fn a_cluster_works_on_hdfs() {
    let settings = format!("conf_dirs = ['{}']\n", variable("SKEP_TEST_HADOOP_CONF"));
    import_and_transform(&settings, &format!("{}/tmp", variable("SKEP_TEST_HDFS")));
}

#[test]
#[ignore = "run by scripts/interop cluster"]
fn a_cluster_works_on_s3() {
    let [endpoint, id, secret, bucket] =
        ["ENDPOINT", "KEY_ID", "SECRET", "BUCKET"].map(|name| variable(&format!("SKEP_TEST_S3_{name}")));
    let settings = format!("[s3]\nendpoint = '{endpoint}'\naccess_key_id = '{id}'\nsecret_access_key = '{secret}'\n");
    import_and_transform(&settings, &format!("s3://{bucket}"));
}
