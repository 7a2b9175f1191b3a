//! Importing local files, and writing results to them.

use std::fs;

use crate::home::{Home, Run, assert_mentions};

#[test]
fn a_file_is_a_source_like_any_other() {
    let home = Home::new();
    home.write("Day 1.CSV", "Id,Shop Code,Day,Note\n1,007,2024-03-01,x\n2,8,2024-03-02,y\n3,9,2024-03-02,z\n");
    let shape = "--columns 'id,Shop Code,day' --add twice=id*2 --partition-by day=day";
    home.ok(&format!("import 'Day 1.CSV' --into ods {shape} --where 'id < 3'"));
    assert_mentions(&home.fails(&format!("import 'Day 1.CSV' --into ods {shape}")), &["already holds rows"]);

    home.write("more.jsonl", r#"{"day": "2024-03-03", "ID": 2, "shop code": 10}"#);
    home.ok(&format!("import more.jsonl --into ods.day_1 {shape} --merge-key id"));
    assert_eq!(home.sql("select * from ods.day_1 order by id"), ["1|007|2|2024-03-01", "2|10|4|2024-03-03"]);
}

#[test]
fn a_misfit_names_its_line_and_has_ways_out() {
    let home = Home::new();
    home.sql("create table t (n int, price decimal(5,1), day date)");
    home.write("a.txt", "1;1.25;2024/3/1\nx;2;2024/3/2\n");
    let line = "import a.txt --into default.t --delimiter ';' --no-header";
    assert_mentions(&home.fails(line), &["a.txt", "price = '1.25' does not fit decimal(5,1), in line 1", "--round"]);
    home.ok(&format!("{line} --round --max-rejects 1 --add \"day=replace(day, '/', '-')\""));
    assert_eq!(home.sql("select * from t"), ["1|1.3|2024-03-01"]);
}

#[test]
fn a_guessed_number_column_refuses_a_later_code() {
    let home = Home::new();
    home.write("a.csv", "zip\n100080\n");
    assert_mentions(&home.ok("import a.csv --into default").stderr, &["zip bigint"]);
    home.write("a.csv", "zip\n010010\n");
    assert_mentions(&home.fails("import a.csv --into default --append"), &["'010010'", "line 2"]);
    home.ok("import a.csv --into default --append --add 'zip=cast(zip as bigint)'");
    home.sql("alter table a change zip zip string");
    home.ok("import a.csv --into default --append");
    assert_eq!(home.sql("select * from a order by zip"), ["010010", "100080", "10010"]);
}

#[test]
fn orc_and_avro_files_bring_their_types() {
    let home = Home::new();
    for format in ["orc", "avro"] {
        let values = "1 n, 1.50bd price, map('k', array(named_struct('day', date '2024-03-01'))) nested";
        home.sql(&format!("create table in_{format} stored as {format} as select {values}"));
        let file = home.files().into_iter().find(|file| file.starts_with(&format!("in_{format}/"))).unwrap();
        fs::copy(home.path("home/fs/user/hive/warehouse").join(file), home.path(&format!("a.{format}"))).unwrap();
        let run = home.ok(&format!("import a.{format} --into default.from_{format}"));
        assert_mentions(&run.stderr, &["n int, price decimal(", "map<string,array<struct<day:date>>>"]);
        assert_eq!(home.sql(&format!("select * from from_{format}")), home.sql(&format!("select * from in_{format}")));
    }
}

#[test]
fn flags_that_cannot_apply_are_refused_by_name() {
    let home = Home::new();
    home.write("a.json", "{\"a\":1}");
    for (flags, name) in
        [("--query x", "--query"), ("--incremental a", "--incremental"), ("--no-header", "--no-header")]
    {
        let run = Run::of(&mut home.command(&format!("import a.json --into ods {flags}"))).expect(2);
        assert_mentions(&run.stderr, &[name]);
    }
    assert_mentions(&home.fails("import missing.csv --into ods"), &["missing.csv", "No such file"]);
}

#[test]
fn results_read_back_the_same() {
    let home = Home::new();
    home.sql(
        r#"create table t stored as parquet as select 1 n, '007' code, 1.50bd price, 'a,"b"\nc' note, date '2024-03-01' day,
            array(1, null) list, map('k', 1.5) pairs, named_struct('x', true) flags
        union all select 2, '', null, null, null, null, null, null"#,
    );
    for suffix in ["csv", "json", "parquet"] {
        home.ok(&format!("sql -e 'select * from t; create table {suffix}_copy like t' --output out.{suffix}"));
        home.ok(&format!("import out.{suffix} --into default.{suffix}_copy"));
        home.ok(&format!("import out.{suffix} --into guessed.{suffix}_copy"));
        let rows = |columns: &str, table: &str| home.sql(&format!("select {columns} from {table} order by n"));
        assert_eq!(rows("*", &format!("{suffix}_copy")), rows("*", "t"));
        let plain = "n, code, price, note, day, list";
        assert_eq!(rows(plain, &format!("guessed.{suffix}_copy")), rows(plain, "t"));
    }
}

#[test]
fn a_parquet_file_holds_one_result_with_distinct_names() {
    let home = Home::new();
    assert_mentions(&home.fails("sql -e 'select 1; select 2' -o out.parquet"), &["one result"]);
    assert!(!home.path("out.parquet").exists());
    home.ok("sql -e 'select 1 a, 2 a, null b' -o out.parquet");
    home.ok("import out.parquet --into default");
    assert_eq!(home.sql("select a, a_2, b from `out`"), ["1|2|NULL"]);
}

#[test]
fn a_workbook_is_whole_or_absent() {
    let home = Home::new();
    assert_mentions(&home.fails("sql -e 'select space(32768) s' -o out.xlsx"), &["`s` in row 2", "32767"]);
    assert!(!home.path("out.xlsx").exists());
    home.ok("sql -e 'select 1; select 2' -o out.XLSX");
    assert_mentions(&String::from_utf8_lossy(&fs::read(home.path("out.XLSX")).unwrap()), &["worksheets/sheet2.xml"]);
}

#[test]
fn a_table_keeps_the_codec_of_the_import_that_created_it() {
    let home = Home::new();
    home.write("a.csv", "id,name\n1,a\n2,b\n");
    home.write("b.csv", "id,name\n2,c\n");
    for (format, codec, mark) in [("text", "gzip", &b"\x1F\x8B"[..]), ("avro", "bzip2", b"BZh")] {
        home.ok(&format!("import a.csv --into default.in_{format} --stored-as {format} --compress {codec}"));
        home.ok(&format!("import b.csv --into default.in_{format} --merge-key id"));
        assert_eq!(home.sql(&format!("select * from in_{format} order by id")), ["1|a", "2|c"]);
        assert_mentions(
            &home.sql(&format!("show create table in_{format}")).concat(),
            &[&format!("'compression'='{codec}'")],
        );
        let file = home.files().into_iter().find(|file| file.starts_with(&format!("in_{format}/"))).unwrap();
        let bytes = fs::read(home.path("home/fs/user/hive/warehouse").join(file)).unwrap();
        assert!(bytes.windows(mark.len()).any(|window| window == mark), "{format}");
    }
    home.ok("import a.csv --into default.gzip_avro --stored-as avro --compress gzip");
    home.ok("import a.csv --into default.deflate_parquet --compress deflate");
    home.ok("import b.csv --into default.in_text --append --compress zstd");
    assert!(home.files().iter().any(|file| file.ends_with(".zst")));
    let refused = Run::of(&mut home.command("import a.csv --into default.t --stored-as orc --compress bzip2"));
    assert_mentions(&refused.stderr, &["bzip2", "ORC"]);
}

#[test]
fn a_result_is_not_written_under_the_ending_of_another_format() {
    let home = Home::new();
    for ending in ["orc", "csv.gz"] {
        let run = Run::of(&mut home.command(&format!("sql -e 'select 1' -o out.{ending}"))).expect(2);
        assert_mentions(&run.stderr, &["does not write"]);
    }
    home.ok("sql -e 'select 1' --format csv -o out.orc");
}
