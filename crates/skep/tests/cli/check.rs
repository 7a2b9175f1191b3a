//! `skep check`.

use crate::home::{Home, Run, assert_mentions};

/// Checks a folder of files. Gives each verdict, and each finding as `file:line verdict: message`.
#[track_caller]
fn check(files: &[(&str, &[u8])]) -> String {
    let home = Home::new();
    files.iter().for_each(|(name, contents)| home.write(&format!("jobs/{name}"), contents));
    let run = Run::of(&mut home.command("check jobs --json"));
    let report = run.json();
    assert_eq!(run.code, Some((report["stops"] != 0).into()), "{report}");
    assert!(!home.path("home").exists());
    let mut lines = Vec::new();
    for file in report["files"].as_array().unwrap() {
        lines.push(format!("{} {}", file["path"], file["verdict"]));
        let line =
            |it: &serde_json::Value| format!("{}:{} {}: {}", it["file"], it["line"], it["verdict"], it["message"]);
        lines.extend(file["findings"].as_array().unwrap().iter().map(line));
    }
    lines.join("\n").replace(['"'], "").replace("jobs/", "")
}

#[track_caller]
fn script(text: &str) -> String {
    check(&[("a.sh", text.as_bytes())])
}

#[test]
fn a_fault_is_found_however_the_call_is_reached() {
    for text in [
        "h=/opt/hive/bin/hive; sql='select nope(1)'; $h -e \"$sql\"",
        "run() { local q=$1; shift; hive \"$@\" -e \"$q\"; }; run 'select nope(1)' -S",
        "never_called() { hive -e \"select nope('$1')\"; }",
        "case $1 in a) ;; b|c) hive -e 'select nope(1)';; esac",
        "for f in abs nope; do hive -e \"select $f(1)\"; done",
        "for pair in a:abs b:nope; do hive -e \"select ${pair#*:}(1)\"; done",
        "cat list | while read t; do hive -e \"select nope(1) from $t.x_$t where d = '$(date +%F)'\"; done",
        "n=`hive -S -e 'select nope(1)'`",
        "echo 'select nope(1);' | nohup sudo -u etl timeout 5 spark-sql >log 2>&1 &",
        "su - etl -c \"hive -e 'select nope(1)'\"",
        "f=(-e 'select nope(1)'); time ${HIVE:-hive} \"${f[@]}\"",
        "echo 'select nope(1)' > /tmp/q_$$.hql; eval \"hive -f /tmp/q_$$.hql\"",
        "hive --hivevar f=nope -e 'select ${f}(1)'",
        "beeline -u jdbc:hive2://h:10000 <<< 'select * from t lateral view nope(a) b as c'",
    ] {
        assert_mentions(&script(text), &["a.sh stops", "a.sh:1 stops: there is no function `nope`"]);
    }
}

#[test]
fn what_the_script_rules_out_is_not_reported() {
    for text in [
        "load() { if [ \"$1\" = full ]; then hive -e \"$2\"; else hive -e \"$3\"; fi; }; load full 'select 1' x",
        "mode=a; case $mode in a) ;; *) spark-submit x.jar;; esac; [[ $mode == b* ]] && spark-submit x.jar",
        "# spark-submit x.jar\necho spark-submit; command -v spark-submit; exit 0; spark-submit x.jar",
        "hive -e \"use $1; insert into $2 partition (d = $3) select * from t_$3 limit $4\"",
        "if [ -n \"$1\" ]; then w='where a = 1'; else w=; fi; hive -e \"select 1 from t $w\"",
        "sqoop import --connect jdbc:mysql://$3:$4/$5 --table $1 -m $2 --target-dir /a/`date +%F`",
        "if $(hadoop fs -test -d /a/$1); then hdfs dfs -rm -r /a/$1; fi",
        "source /etc/profile; hive -e 'select ${env:N}'",
    ] {
        assert_eq!(script(text), "a.sh runs", "{text}");
    }
    assert_mentions(&script("hive -e \"select '${dt}'\""), &["a.sh:1 runs: the script does not set ${dt}"]);
}

#[test]
fn an_error_that_an_unknown_value_may_cause_stops_nothing() {
    for (text, cause) in [
        ("hive -e \"$1\"", "the statement $1"),
        ("hive -e \"select a from t where a = 1 $(cat more) b\"", "depending on $(cat ...)"),
        ("hive -e \"select $F(1)\"", "${F}"),
        ("sqoop import $LOGIN --table t", "${LOGIN}"),
        ("if [ $1 ]; then q='select 1'; else q='select nope()'; fi; hive -e \"$q\"", "with one of the values"),
        ("$1 -e x", "the command $1"),
        (". /opt/etl/env.sh", "cannot find /opt/etl/env.sh"),
        ("ssh edge 'hive -e x'", "ssh"),
        ("f() { f; }; f", "40 deep"),
        ("if true; then", "never closed"),
    ] {
        assert_mentions(&script(text), &["a.sh cannot_tell", cause]);
    }
}

#[test]
fn a_fault_is_placed_where_it_was_written() {
    let report = check(&[
        ("a.sh", b". /srv/etl/conf/env\nsql=\"\nuse $DB;\nselect 1,\n  one('$1');\"\nhive -e \"$sql\"\nhive <<E\n\nselect two();\nE\n"),
        ("b.sh", b"sh $(dirname $0)/c.sh 1\nspark-submit x.jar\nhive --service metastore\nhadoop jar x.jar\n--table t\n"),
        ("c.sh", b"hive -hivevar n=$1 -f /srv/etl/q.hql"),
        ("conf/env", b"DB=ods"),
        ("q.hql", b"select ${n};\nselect 1 from t where d = '${day}';\ncreate table t (a int) stored as rcfile"),
    ]);
    assert_mentions(
        &report,
        &[
            "a.sh:5 stops: there is no function `one`",
            "a.sh:9 stops: there is no function `two`",
            "b.sh:4 stops",
            "b.sh:5 stops: --table starts a command of its own",
            "b.sh:2 stops: spark-submit is not supported",
            "b.sh:3 stops: hive --service metastore is not supported",
            "q.hql stops\nq.hql:2 stops: the variable `day` has no value\nq.hql:3 stops: the file format RCFILE",
        ],
    );
}

#[test]
fn files_are_known_for_what_they_are() {
    let job = br#"{"job": {"content": [{"writer": {"name": "streamwriter", "parameter": {}},
        "reader": {"name": "NAME", "parameter": {"sliceRecordCount": $n, "column": [{"type": "long", "value": 1}]}}}]}}"#;
    let job = |name| String::from_utf8_lossy(job).replace("NAME", name);
    let report = check(&[
        ("bom.hql", "\u{feff}select '${day}';\r\n".as_bytes()),
        ("crlf.sh", b"hive -e \\\r\n 'select 1'\r\n"),
        ("dump.sql", b"CREATE TABLE `t` (`id` int(11) NOT NULL) ENGINE=InnoDB;"),
        ("gbk.hql", b"select 1;\n-- \xd6\xd0"),
        ("gbk.sh", b"# \xd6\xd0\nhive -e 'select 1'"),
        ("good.json", job("streamreader").as_bytes()),
        ("hbase.opt", b"import\n--connect\njdbc:mysql://db/shop\n--hbase-table\nt\n"),
        ("mongo.json", job("mongodbreader").as_bytes()),
        ("nightly", b"#!/usr/bin/env bash\npython /opt/datax/bin/datax.py good.json"),
        ("report.sh", b"mysql -uetl shop < report.sql"),
        ("report.sql", b"select sleep(1)"),
        ("package.json", b"{}"),
    ]);
    assert_mentions(
        &report,
        &[
            "bom.hql runs\nbom.hql:1 runs: the file starts with a byte order mark",
            "crlf.sh stops\ncrlf.sh:1 stops: the file has Windows line ends (CRLF)",
            "dump.sql skipped",
            "gbk.hql:2 stops: the file is not UTF-8",
            "gbk.sh runs",
            "report.sql skipped",
            "hbase.opt:4 stops: --hbase-table is not supported",
            "mongo.json:2 stops",
            "nightly stops\ngood.json:2 stops: there is no value, or a blank one, for ${n}",
        ],
    );
    assert!(!report.contains("package.json"));
    assert_eq!(check(&[("good.json", job("streamreader").as_bytes())]), "good.json runs");
}

#[test]
fn the_set_up_is_printed_and_passwords_are_not() {
    let home = Home::new();
    home.write("home/config.toml", "[storage]\nlocal_aliases = [\"hdfs://old:8020\"]");
    home.write(
        "a.sh",
        "DB_PASS='Tiger lily9'
         '/opt/my apps/bin/sqoop' import --connect 'jdbc:mysql://u:Hunter2@db/shop' --password $DB_PASS --table t
         $HIVE_HOME/bin/beeline -u 'jdbc:hive2://hs2:10000/ods;password=Swordfish' -n etl -p Marmot -e 'Marmot Swordfish'
         /opt/hadoop/bin/hdfs dfs -cp hdfs://old:8020/a hdfs://nn:9000/b
         beeline <<END\n!connect jdbc:hive2://hs2:10000\nOpenSesame\nselect 1;\nEND",
    );
    let report = Run::of(&mut home.command("check a.sh")).expect(1).stdout;
    assert_mentions(
        &report,
        &[
            "local_aliases = [\"hdfs://old:8020\", \"jdbc:hive2://hs2:10000\"]",
            "hdfs://nn:9000 (skep will connect to it)",
            "skep shims '/opt/my apps/bin' --only sqoop --replace",
            "skep shims \"${HIVE_HOME}\"/bin --only beeline --replace",
            "skep shims /opt/hadoop/bin --only hdfs --replace",
        ],
    );
    for password in ["tiger", "lily9", "hunter2", "swordfish", "marmot", "opensesame"] {
        assert!(!report.to_lowercase().contains(password), "{report}");
    }
}

#[test]
fn scripts_beyond_the_limits_are_given_up() {
    for (text, limit) in [
        ("echo ".to_owned() + &"$(".repeat(50_000), "200 deep"),
        ("if true; then ".repeat(5_000), "200 deep"),
        ("x=1\n".to_owned() + &"x=$x$x\n".repeat(60), "too much text"),
        (format!("[[ {}a ]]", "! ".repeat(5_000)), "200 deep"),
        ("#".repeat(5 << 20), "4 MB"),
    ] {
        assert_mentions(&script(&text), &["a.sh cannot_tell", limit]);
    }
    assert_mentions(&check(&[("q.hql", b"!hive -f q.hql;")]), &["q.hql stops", "sources itself"]);
}

#[test]
fn sqoops_other_databases_and_unsaved_passwords_are_named() {
    for (url, name) in [("oracle:thin:etl/hunter2@db:1521/o", "oracle"), ("jtds:sqlserver://db/o", "jtds")] {
        let report = script(&format!("sqoop import --connect jdbc:{url} --table t"));
        assert_mentions(&report, &[&format!("a.sh:1 stops: {name} databases are not supported")]);
    }
    let create = "sqoop job --create j -- import --connect jdbc:mysql://db/shop --table t";
    assert_mentions(&script(&format!("{create} --password hunter2")), &["a.sh:1 cannot_tell", "never saved"]);
    assert_eq!(script(&format!("{create} --password-file /pw")), "a.sh runs");
}

#[test]
fn a_space_given_as_a_delimiter_is_no_fault() {
    let report = script("sqoop import --connect \"$URL\" --table t --hive-delims-replacement ' '");
    assert_mentions(&report, &["a.sh cannot_tell", "depending on ${URL}"]);
}
