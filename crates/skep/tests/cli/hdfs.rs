//! `hdfs dfs`, `hadoop fs` and the other commands of those programs.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;

use crate::home::{Home, Run, assert_mentions};

const TABLE: &str = "/user/hive/warehouse/t";

#[track_caller]
fn dfs(home: &Home, line: &str, code: i32) -> Run {
    let mut command = home.command(&format!("hdfs dfs {line}"));
    Run::of(command.env("HADOOP_USER_NAME", "etl").env("TZ", "Asia/Shanghai")).expect(code)
}

#[track_caller]
fn out(home: &Home, line: &str) -> String {
    dfs(home, line, 0).stdout
}

/// `/d/a.txt`, `/d/b.txt` and `/d/sub/丙.csv`.
fn with_files() -> Home {
    let home = Home::new();
    home.write("d/a.txt", "1\n");
    home.write("d/b.txt", "22\n");
    home.write("d/sub/丙.csv", "丙\n");
    out(&home, "-put d /");
    home
}

fn with_table() -> Home {
    let home = Home::new();
    home.sql(
        "create table t (n int) partitioned by (dt string); insert into t partition (dt) values (1, 'a'), (2, 'b')",
    );
    home
}

#[test]
fn listings_have_hadoops_columns() {
    let home = with_files();
    out(&home, "-chmod -R u=rwX,go=rX /d");
    out(&home, "-touch -t 20240301:080000 /d/*");
    out(&home, "-touch -t 20240302:080000 /d/b.txt");
    let expected = "Found 3 items\n\
        -rw-r--r--   1 etl supergroup          2 2024-03-01 08:00 /d/a.txt\n\
        -rw-r--r--   1 etl supergroup          3 2024-03-02 08:00 /d/b.txt\n\
        drwxr-xr-x   - etl supergroup          0 2024-03-01 08:00 /d/sub\n";
    assert_eq!(out(&home, "-ls /d/"), expected);
    assert_eq!(out(&home, "-ls -C -t /d"), "/d/b.txt\n/d/a.txt\n/d/sub\n");
    assert_eq!(out(&home, "-ls -C -S -r /d"), "/d/sub\n/d/a.txt\n/d/b.txt\n");
    assert_eq!(out(&home, "-lsr -C /d/s*"), "/d/sub/丙.csv\n");
    assert_eq!(out(&home, "-stat '%n %b %F %a %y' /d/a.txt"), "a.txt 2 regular file 644 2024-03-01 00:00:00\n");
    assert_eq!(out(&home, "-du /d"), "2  2  /d/a.txt\n3  3  /d/b.txt\n4  4  /d/sub\n");
    assert_eq!(out(&home, "-dus /d"), "9  9  /d\n");
    assert_eq!(out(&home, "-count /d"), "           2            3                  9 /d\n");
    assert_eq!(out(&home, "-find / -iname '*.CSV' -print"), "/d/sub/丙.csv\n");
    assert_eq!(out(&home, "-setrep -w 3 /d/sub"), "Replication 3 set: /d/sub/丙.csv\n");
    assert!(out(&home, "-df -h").starts_with("Filesystem "));
}

#[test]
fn a_path_that_fails_does_not_stop_the_others() {
    let home = with_files();
    let run = dfs(&home, "-cat /nope /d/{b,a}.txt /d/sub", 1);
    assert_eq!(run.stdout, "1\n22\n");
    assert_eq!(run.stderr, "cat: `/nope': No such file or directory\ncat: `/d/sub': Is a directory\n");
    for (line, message) in [
        ("-put d/a.txt /d", "put: `/d/a.txt': File exists"),
        ("-put d/a.txt /new/", "put: `/new/': No such file or directory"),
        ("-mkdir /x/y", "mkdir: `/x/y': No such file or directory"),
        ("-rm /d", "rm: `/d': Is a directory"),
        ("-rmdir /d", "rmdir: `/d': Directory is not empty"),
        ("-mv /d/a.txt /d/b.txt", "mv: `/d/b.txt': File exists"),
        ("-mv /d /d/sub", "cannot move into itself"),
        ("-cp /d /d/sub", "Is a subdirectory of itself"),
        ("-touchz /d/a.txt", "Not a zero-length file"),
        ("-get /d/a.txt d", "get: `d/a.txt': File exists"),
    ] {
        assert_mentions(&dfs(&home, line, 1).stderr, &[message]);
    }
    for line in ["", "-lss /", "-rm -rf /d", "-mv /d", "-test /d", "-chmod 9 /d", "-rm -r ''", "-mkdir '/e\r'"] {
        dfs(&home, line, 255);
    }
    for (line, code) in
        [("-e /d", 0), ("-d /d", 0), ("-f /d", 1), ("-s /d/a.txt", 0), ("-z /d/a.txt", 1), ("-e /n*", 1)]
    {
        assert_eq!(dfs(&home, &format!("-test {line}"), code).stderr, "");
    }
    assert_eq!(out(&home, "-rm -f /nope"), "");
    assert_eq!(out(&home, "-count /"), "           3            3                  9 /\n");
}

#[test]
fn files_go_in_and_come_out() {
    let home = with_files();
    Run::of(home.command("hadoop fs -put - /tmp/in").stdin(File::open(home.path("d/a.txt")).unwrap())).expect(0);
    out(&home, "-appendToFile d/b.txt d/a.txt /tmp/in");
    out(&home, "-cp /tmp/in mine");
    assert_eq!(out(&home, "-ls -C . /user/etl"), "mine\n/user/etl/mine\n");
    assert_eq!(out(&home, "-tail mine"), "1\n22\n1\n");
    out(&home, "-moveFromLocal -f d/b.txt mine");
    assert!(!home.path("d/b.txt").exists());
    out(&home, "-mv mine /d/*.txt /d/sub");
    out(&home, "-getmerge -nl /d/sub all");
    assert_eq!(fs::read_to_string(home.path("all")).unwrap(), "1\n\n22\n\n22\n\n丙\n\n");
    out(&home, "-copyToLocal /d back");
    assert_eq!(fs::read_to_string(home.path("back/sub/丙.csv")).unwrap(), "丙\n");

    home.sql("set hive.exec.compress.output=true; insert overwrite directory '/z' select 7");
    assert_eq!(out(&home, "-text /z/*"), "7\n");
    assert_ne!(
        fs::read(fs::read_dir(home.path("home/fs/z")).unwrap().next().unwrap().unwrap().path()).unwrap(),
        b"7\n"
    );
}

#[test]
fn removed_files_go_to_a_trash_that_cannot_be_reached() {
    let home = with_files();
    let in_trash = || fs::read_dir(home.path("home/fs/.Trash")).map_or(0, Iterator::count);
    out(&home, "-rm -skipTrash /d/a.txt");
    assert_eq!(in_trash(), 0);
    assert_eq!(out(&home, "-rm -r /*"), "Deleted /d\n");
    assert_eq!(out(&home, "-ls /"), "");
    let local = format!("-rm file://{}", home.path("d/a.txt").display());
    for line in
        ["-ls /.Trash", "-rm -r /.T*", "-rm -r /{.Trash,x}", "-rm -r /", "-mkdir /.staging-1", "-ls /..", &local]
    {
        dfs(&home, line, 1);
    }
    out(&home, "-expunge");
    assert_eq!(in_trash(), 1);
    out(&home, "-expunge -immediate");
    assert_eq!(in_trash(), 0);
}

#[test]
fn only_listed_addresses_mean_the_warehouse() {
    let home = with_files();
    for line in
        ["-ls hdfs://127.0.0.1:1/d", "-fs hdfs://127.0.0.1:1 -ls /d", "-Dfs.defaultFS=hdfs://127.0.0.1:1 -ls /d"]
    {
        assert_mentions(&dfs(&home, line, 1).stderr, &["no active NameNode answers at 127.0.0.1:1", "local_aliases"]);
    }
    home.write("home/config.toml", "[storage]\nlocal_aliases = ['hdfs://127.0.0.1:1']");
    assert_eq!(out(&home, "-D dfs.replication=1 -ls -C hdfs://127.0.0.1:1/d/a*"), "hdfs://127.0.0.1:1/d/a.txt\n");
    assert_eq!(home.ok("hdfs getconf -confKey fs.defaultFS").stdout, "hdfs://127.0.0.1:1\n");
}

#[test]
fn the_configuration_is_answered_for_and_dead_name_nodes_are_not_called_active() {
    let home = Home::new();
    let properties = [
        ("dfs.nameservices", "pair"),
        ("dfs.ha.namenodes.pair", "nn1,nn2"),
        ("dfs.namenode.rpc-address.pair.nn1", "127.0.0.1:1"),
        ("dfs.namenode.rpc-address.pair.nn2", "localhost:1"),
        ("fs.s3a.secret.key", "hunter2"),
    ];
    let xml = properties.map(|(key, value)| format!("<property><name>{key}</name><value>{value}</value></property>"));
    home.write("conf/hdfs-site.xml", format!("<configuration>{}</configuration>", xml.concat()));
    let hdfs = |line: &str, code| Run::of(&mut home.command(&format!("hdfs --config conf {line}"))).expect(code);
    assert_eq!(hdfs("getconf -confKey dfs.ha.namenodes.pair", 0).stdout, "nn1,nn2\n");
    assert_eq!(hdfs("getconf -namenodes", 0).stdout, "127.0.0.1 localhost\n");
    assert_eq!(home.ok("hdfs getconf -conf conf/hdfs-site.xml -confKey dfs.nameservices").stdout, "pair\n");
    for key in ["fs.s3a.secret.key", "no.such"] {
        assert_eq!(hdfs(&format!("getconf -confKey {key}"), 255).stdout, "");
    }
    assert_mentions(&hdfs("haadmin -getServiceState nn1", 255).stderr, &["127.0.0.1:1"]);
    assert_mentions(&hdfs("dfsadmin -safemode get", 255).stderr, &["127.0.0.1:1"]);
    assert_eq!(hdfs("haadmin -getAllServiceState", 0).stdout.matches("Failed to connect").count(), 2);
}

#[test]
fn scripts_can_handle_partition_folders() {
    let home = with_table();
    out(&home, &format!("-rm -r {TABLE}/dt=a"));
    assert_eq!(home.sql("select * from t; show partitions t"), ["2|b", "dt=a", "dt=b"]);
    out(&home, &format!("-mkdir {TABLE}/dt=a"));
    out(&home, &format!("-touch -t 20200101:000000 {TABLE}/dt=a"));
    home.sql("insert overwrite table t partition (dt='a') select 1 where false");
    assert!(!out(&home, &format!("-ls {TABLE}")).contains("2020-01-01"));
    let run = home.ok(&format!("hive -S -e 'dfs -cp {TABLE}/dt=b/* {TABLE}/dt=a; select sum(n) from t'"));
    assert_eq!(run.stdout, "4\n");
    out(&home, "-rm -r /user");
    assert_eq!(home.sql("select count(*) from t"), ["0"]);
}

#[test]
fn a_file_is_unseen_until_it_is_whole_and_its_table_stays_locked() {
    let home = with_table();
    let mut put = home.command(&format!("hdfs dfs -put - {TABLE}/dt=a/more")).stdin(Stdio::piped()).spawn().unwrap();
    // More than a pipe holds, so the command has begun to stage it.
    put.stdin.as_mut().unwrap().write_all("5\n".repeat(200_000).as_bytes()).unwrap();
    assert_eq!(home.sql("select count(*) from t"), ["2"]);
    assert_eq!(out(&home, &format!("-ls -C {TABLE}/dt=a")).lines().count(), 1);

    let mut remove = home.command(&format!("hdfs dfs -mv {TABLE}/dt=a /a")).stderr(Stdio::piped()).spawn().unwrap();
    let mut notice = String::new();
    std::io::BufRead::read_line(&mut std::io::BufReader::new(remove.stderr.as_mut().unwrap()), &mut notice).unwrap();
    assert_mentions(&notice, &["Waiting", "default.t"]);
    assert!(put.wait().unwrap().success() && remove.wait().unwrap().success());
    assert_eq!(out(&home, "-stat %b /a/more"), "400000\n");
}

#[test]
fn rows_that_are_removed_by_hand_are_imported_again() {
    let home = Home::new();
    let source = rusqlite::Connection::open(home.path("shop.db")).unwrap();
    source.execute_batch("create table t (id integer primary key); insert into t values (1), (2)").unwrap();
    let import = format!("import sqlite://{} t --into default.t --incremental id", home.path("shop.db").display());
    home.ok(&import);
    out(&home, &format!("-rm {TABLE}/*"));
    home.ok(&import);
    assert_eq!(home.sql("select count(*) from t"), ["2"]);
}

#[test]
fn a_few_other_commands_answer_and_the_rest_are_refused_by_name() {
    let home = Home::new();
    home.ok("hadoop jar hadoop-lzo-0.4.20.jar com.hadoop.compression.lzo.DistributedLzoIndexer -Dq=1 /origin/t");
    assert!(home.ok("hadoop version").stdout.starts_with("Hadoop 3."));
    assert_eq!(home.ok("hdfs dfsadmin -safemode wait").stdout, "Safe mode is OFF\n");
    assert_eq!(home.ok("hdfs haadmin -getServiceState nn1").stdout, "active\n");
    for line in ["hadoop jar wc.jar WordCount", "hdfs dfsadmin -safemode enter", "hdfs fsck", "hadoop distcp"] {
        assert_mentions(&home.fails(line), &[line, "not supported"]);
    }
}
