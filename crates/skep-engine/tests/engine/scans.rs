//! Reading the files that are in a table's folders, whoever put them there.

use std::fs;

use itertools::Itertools;
use tempfile::TempDir;

use crate::support::Engine;

/// An external table `t`, whose folder the test can reach.
struct Table {
    engine: Engine,
    folder: TempDir,
}

impl Table {
    fn new(definition: &str) -> Self {
        let (mut engine, folder) = (Engine::new(), TempDir::new().unwrap());
        let location = folder.path().display();
        engine.run(&format!("CREATE EXTERNAL TABLE t {definition} LOCATION 'file://{location}'")).unwrap();
        Self { engine, folder }
    }

    fn text(columns: &str) -> Self {
        Self::new(&format!("{columns} ROW FORMAT DELIMITED FIELDS TERMINATED BY ','"))
    }

    fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn lines(&mut self, script: &str) -> Vec<String> {
        self.engine.rows(script).iter().map(|row| row.join("|")).collect()
    }

    fn error(&mut self, script: &str) -> String {
        self.engine.run(script).unwrap_err().to_string()
    }
}

#[test]
fn visible_files_are_read_in_order_whatever_their_names() {
    let mut table = Table::text("(id int, name string)");
    assert_eq!(table.lines("SELECT count(*) FROM t"), ["0"]);
    for (name, content) in
        [("b 50%#", "2,b"), ("a", "1,a\n"), ("c/华北", "3"), ("_SUCCESS", "4"), (".a.crc", "5"), ("d", "")]
    {
        table.put(name, content);
    }
    assert_eq!(table.lines("SELECT name, id FROM t"), ["a|1", "b|2", "NULL|3"]);
}

#[test]
fn a_large_file_among_many_small_ones_gives_each_row_once() {
    let mut table = Table::text("(id int, padding string)");
    let padding = "x".repeat(1000);
    table.put("5", (0..10_000).map(|id| format!("{id},{padding}")).join("\r\n"));
    (10_000..10_300).for_each(|id| table.put(&format!("{}-{id}", id % 10), id.to_string()));
    assert_eq!(table.lines("SELECT count(*), count(DISTINCT id), max(id) FROM t"), ["10300|10300|10299"]);
    assert_eq!(table.lines("SELECT id FROM t LIMIT 3"), ["10000", "10010", "10020"]);
}

#[test]
fn only_what_a_query_needs_is_read_and_a_bad_file_is_named() {
    let mut table = Table::text("(id int, name string)");
    table.put("a", "1,a");
    table.put("gbk.txt", b"2,\xBB\xAA");
    assert_eq!(table.lines("SELECT count(*), sum(id) FROM t"), ["2|3"]);
    assert_eq!(table.lines("SELECT name FROM t LIMIT 1"), ["a"]);
    let error = table.error("SELECT name FROM t");
    assert!(error.starts_with("cannot read default.t: "), "{error}");
    assert!(error.ends_with("/gbk.txt: line 1: column name: a value is not valid UTF-8"), "{error}");
}

#[test]
fn filters_on_keys_keep_other_partitions_closed() {
    let mut table = Table::text("(id int) PARTITIONED BY (day date, hour int)");
    table.put("day=2024-03-01/hour=9/a", "1");
    table.put("day=2024-03-01/hour=10/a", "2\n3");
    table.put("day=2024-03-02/hour=__HIVE_DEFAULT_PARTITION__/a", "4");
    table.put("day=2024-04-01/hour=0/broken.gz", "not gzip");
    table.engine.run("MSCK REPAIR TABLE t").unwrap();
    assert_eq!(table.lines("SELECT * FROM t WHERE hour > 9 AND id > 2"), ["3|2024-03-01|10"]);
    assert_eq!(table.lines("SELECT day, id FROM t WHERE hour IS NULL"), ["2024-03-02|4"]);
    assert_eq!(table.lines("SELECT count(*) FROM t WHERE day < '2024-04-01'"), ["4"]);
    assert_eq!(table.lines("SELECT count(*) FROM t WHERE day = '2030-01-01'"), ["0"]);
    assert!(table.error("SELECT count(*) FROM t").contains("broken.gz"));
}

#[test]
fn partitions_keep_the_columns_that_they_were_made_with() {
    let mut table = Table::text("(id int) PARTITIONED BY (p string)");
    table.put("p=old/a", "1,unseen");
    let script = "ALTER TABLE t ADD PARTITION (p='old');
        ALTER TABLE t ADD COLUMNS (name string);
        ALTER TABLE t CHANGE id id bigint;
        INSERT INTO t PARTITION (p='new') VALUES (2, 'b');
        SELECT * FROM t ORDER BY id";
    assert_eq!(table.lines(script), ["1|NULL|old", "2|b|new"]);
}

#[test]
fn statistics_skip_row_groups_but_never_a_wanted_row() {
    let mut table = Table::new("(id int, name string, price decimal(5,2)) STORED AS PARQUET");
    table.engine.run("INSERT INTO t VALUES (1, 'a', -1.5), (2, NULL, 2.56)").unwrap();
    let first = fs::read_dir(table.folder.path()).unwrap().next().unwrap().unwrap().path();
    table.engine.run("INSERT INTO t VALUES (8, '华', NULL), (9, 'b', 0.01)").unwrap();
    for (filter, id) in [("name IS NULL", "2"), ("name > 'z'", "8"), ("price < 0", "1"), ("price IS NULL", "8")] {
        assert_eq!(table.lines(&format!("SELECT id FROM t WHERE {filter}")), [id], "{filter}");
    }

    // With its first page ruined, the file can be skipped but not read.
    let mut bytes = fs::read(&first).unwrap();
    bytes[4..12].fill(0xFF);
    fs::write(&first, bytes).unwrap();
    assert_eq!(table.lines("SELECT name FROM t WHERE id = 9"), ["b"]);
    assert!(table.error("SELECT name FROM t WHERE id = 1").contains(first.file_name().unwrap().to_str().unwrap()));
}

impl Table {
    /// Of the files that `script` adds.
    fn suffixes_after(&mut self, script: &str) -> Vec<String> {
        let names = |folder: &TempDir| {
            let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
            names.filter(|name| name.starts_with("part-")).collect_vec()
        };
        let before = names(&self.folder);
        self.engine.run(&format!("{script}; INSERT INTO t VALUES (1)")).unwrap();
        let added = names(&self.folder).into_iter().filter(|name| !before.contains(name));
        added.map(|name| name.split_once('.').map_or("", |(_, suffix)| suffix).to_owned()).collect()
    }
}

#[test]
fn the_table_or_else_the_session_chooses_the_codec_and_one_folder_mixes_them() {
    let mut table = Table::text("(id int)");
    let steps = [
        ("SET hive.exec.compress.output=true", "gz"),
        ("SET mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.BZip2Codec", "bz2"),
        ("SET mapred.output.compression.codec=com.hadoop.compression.lzo.LzoCodec", "lzo_deflate"),
        ("SET hive.exec.compress.output=false", ""),
        ("ALTER TABLE t SET TBLPROPERTIES ('mapred.output.compression.codec'='DefaultCodec')", "deflate"),
        ("ALTER TABLE t SET TBLPROPERTIES ('hive.exec.compress.output'='false')", ""),
        ("ALTER TABLE t SET SERDEPROPERTIES ('compression'='lz4')", "lz4"),
        ("ALTER TABLE t SET TBLPROPERTIES ('compression'='SNAPPY')", "snappy"),
        ("ALTER TABLE t SET TBLPROPERTIES ('compression'='zstd')", "zst"),
    ];
    for (step, suffix) in steps {
        assert_eq!(table.suffixes_after(step), [suffix], "{step}");
    }
    assert_eq!(table.lines("SELECT sum(id) FROM t"), [steps.len().to_string()]);
    table.put("cut.bz2", "BZh91AY&SY");
    assert!(table.error("SELECT sum(id) FROM t").ends_with("cut.bz2: its bzip2 data is cut short"));
}

#[test]
fn an_lzo_table_keeps_its_input_format_and_is_written_as_lzo() {
    let class = "com.hadoop.mapred.DeprecatedLzoTextInputFormat";
    let output = "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat";
    let mut table = Table::new(&format!("(id int) STORED AS INPUTFORMAT '{class}' OUTPUTFORMAT '{output}'"));
    assert_eq!(table.suffixes_after("SET hive.exec.compress.output=true"), ["lzo"]);
    table.put("a.lzo.index", [0, 0, 0, 0, 0, 0, 0, 38]);
    assert_eq!(table.lines("SELECT * FROM t"), ["1"]);
    let shown = table.lines("CREATE TABLE u LIKE t; SHOW CREATE TABLE u").join("\n");
    assert!(shown.contains(&format!("INPUTFORMAT\n  '{class}'")) && !shown.contains("SERDEPROPERTIES"), "{shown}");

    let error = table.error("ALTER TABLE t SET TBLPROPERTIES ('compression'='gzip'); INSERT INTO t VALUES (1)");
    assert!(error.contains("reads only .lzo files"), "{error}");
    assert_eq!(table.suffixes_after("ALTER TABLE t SET FILEFORMAT TEXTFILE"), ["gz"]);
}

#[test]
fn statistics_skip_orc_stripes_but_never_a_wanted_row() {
    let mut table = Table::new("(id int, name string, price decimal(5,2), paid timestamp) STORED AS ORC");
    table.engine.run("INSERT INTO t VALUES (1, 'a', -1.5, '2024-01-01 00:00:00.0005'), (2, NULL, 2.56, NULL)").unwrap();
    let first = fs::read_dir(table.folder.path()).unwrap().next().unwrap().unwrap().path();
    table.engine.run("INSERT INTO t VALUES (8, '华', NULL, '1500-01-01'), (9, 'b', 0.01, NULL)").unwrap();
    for (filter, id) in [
        ("name IS NULL", "2"),
        ("name > 'z'", "8"),
        ("price < 0", "1"),
        ("price IS NULL", "8"),
        ("paid > '2024-01-01'", "1"),
        ("paid < '1600-01-01'", "8"),
    ] {
        assert_eq!(table.lines(&format!("SELECT id FROM t WHERE {filter}")), [id], "{filter}");
    }

    // With its streams ruined, the file can be skipped and counted but not read.
    let mut bytes = fs::read(&first).unwrap();
    let streams = 3..bytes.len() / 2;
    bytes[streams].fill(0xFF);
    fs::write(&first, bytes).unwrap();
    assert_eq!(table.lines("SELECT name FROM t WHERE id = 9"), ["b"]);
    assert_eq!(table.lines("SELECT count(*) FROM t"), ["4"]);
    assert!(table.error("SELECT name FROM t WHERE id = 1").contains(first.file_name().unwrap().to_str().unwrap()));
}

#[test]
fn an_orc_table_takes_its_codec_from_the_session_and_guards_its_files() {
    let mut table = Table::new("(id int) STORED AS ORC");
    assert!(table.error("SET orc.compress=bzip2; INSERT INTO t VALUES (1)").contains("not a compression codec of ORC"));
    assert_eq!(table.lines("SET orc.compress=ZLIB; INSERT INTO t VALUES (1); SELECT * FROM t"), ["1"]);
    assert!(table.lines("SHOW CREATE TABLE t").concat().contains("orc.OrcSerde"));
    assert!(table.error("ALTER TABLE t CHANGE id n int").contains("ORC files know the column as `id`"));

    let load = format!("LOAD DATA LOCAL INPATH '{}' INTO TABLE", table.folder.path().display());
    assert!(table.error(&format!("CREATE TABLE plain (id int); {load} plain")).contains("ORC"));
    assert_eq!(table.lines(&format!("CREATE TABLE twin LIKE t; {load} twin; SELECT * FROM twin")), ["1"]);

    let by_position = "ALTER TABLE t SET TBLPROPERTIES ('orc.force.positional.evolution'='true')";
    assert_eq!(table.lines(&format!("{by_position}; ALTER TABLE t CHANGE id n bigint; SELECT n FROM t")), ["1"]);
}
