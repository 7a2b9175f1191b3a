//! Damaged scripts and jobs are read or refused. None causes a panic or a hang.

use std::fs;

use fastrand::Rng;
use itertools::Itertools;
use skep_config::Config;

use crate::datax::variables::Variables;
use crate::{check, datax, sqoop};

const SQOOP: [&str; 3] = [
    r"import
--connect
jdbc:mysql://127.0.0.1:1/shop?tinyInt1isBit=false
--query
'select id, total from orders \
where $CONDITIONS'
--hive-import
--hive-table=ods.orders
--map-column-hive
total=DECIMAL(10,2)
--fields-terminated-by
\001
--null-string
\\N
--incremental
append
--check-column
id
-m
4",
    r"export
-Dfs.defaultFS=hdfs://127.0.0.1:1
--connect
jdbc:postgresql://127.0.0.1:1/report
--table
totals
--export-dir
/ads/dt=1
--update-key
id,day
--input-enclosed-by
\0x22
--input-null-string
\u4e2d
--
--schema
s",
    "job\n--create\nnightly\n--\nimport\n--connect\njdbc:mysql://127.0.0.1:1/shop\n--table\nt\n--as-parquetfile\n-z",
];

const DATAX: [&str; 3] = [
    r#"{"job": {"setting": {"speed": {"channel": 2, "byte": 1024}, "errorLimit": {"percentage": 0.02}}, "content": [{
"reader": {"name": "mysqlreader", "parameter": {"password": "p", "column": ["id", "name"], "where": "id > 1",
  "connection": [{"jdbcUrl": ["jdbc:mysql://127.0.0.1:1/shop"], "table": ["t_[08-10]"]}]}},
"transformer": [{"name": "dx_filter", "parameter": {"columnIndex": 1, "paras": ["like", "a(b|c)*"]}},
  {"name": "dx_pad", "parameter": {"columnIndex": 1, "paras": ["l", "8", "0"]}}],
"writer": {"name": "hdfswriter", "parameter": {"defaultFS": "hdfs://127.0.0.1:1", "path": "/t", "fileName": "t",
  "fileType": "orc", "writeMode": "append", "column": [{"name": "id", "type": "decimal(16,2)"}]}}}]}}"#,
    r#"{"core": {"transport": {"channel": {"speed": {"record": 10}}}}, "job": {"content": [{ // 注释
"reader": {"name": "txtfilereader", "parameter": {"path": ["/in/*"], "fieldDelimiter": "\u0001", "compress": "gzip",
  "csvReaderConfig": {"textQualifier": 39}, "column": [{"index": 0, "type": "date", "format": "yyyy-MM-dd"}]}},
"writer": {"name": "postgresqlwriter", "parameter": {"column": ["*"], "preSql": ["delete from @table"],
  "connection": [{"jdbcUrl": "jdbc:postgresql://127.0.0.1:1/report", "table": ["t"]}]}}}]}}"#,
    r#"{"common": {"column": {"datetimeFormat": "yyyy/MM/dd HH:mm"}}, "job": {"content": [{
"reader": {"name": "streamreader", "parameter": {"sliceRecordCount": 3,
  "column": [{"type": "long", "random": "0, 10"}, {"type": "date", "random": "2024-01-01, 2024-03-01"}]}},
"writer": {"name": "streamwriter"}}]}}"#,
];

const SHELL: [&str; 2] = [
    r#"day=${1:-$(date -d '-1 day' +%F)}; tables=(a "b c"); n=$((1 + 2))
load() { local t=${1%%.*}; shift 1; sqoop import --connect jdbc:mysql://127.0.0.1:1/shop --table "$t" "$@" 2>&1; }
for t in "${tables[@]}" ${tables[1]}; do [[ $t == a* && -n $day ]] || continue; load ${t/b/c} -m $n; done
case $2 in all|'') load x ;; *) exit 1 ;; esac"#,
    r#"sql="select '${day}' from t"
if [ $# -gt 0 ]; then hive -e "$sql"; elif test -z "$a"; then echo -e 'select\t1;' > q.hql; hive -f q.hql; fi
while read -r line; do eval "hdfs dfs -ls `echo $line`"; done < <(cat list)
cat <<END | sudo -u etl beeline -u jdbc:hive2://127.0.0.1:1
${sql#x};
END"#,
];

/// Parted by spaces.
const MARKS: &str = r#"" ' ` \ $ ${ $( { } [ ] ( ) , : ; = - -- # < > | & * / . 0 -1 中 👑 99999999999999999999 null"#;

/// Texts that each differ from one of `sound` by a few slips.
fn mutants(sound: &[&str], seed: u64, count: usize) -> Vec<String> {
    let marks: Vec<_> = MARKS.split(' ').chain([" ", "\n", "\r"]).collect();
    let mut random = Rng::with_seed(seed);
    let mutant = |number: usize| {
        let mut text: Vec<char> = sound[number % sound.len()].chars().collect();
        for _ in 0..random.usize(1..4) {
            let [place, other] = [(); 2].map(|()| {
                let start = random.usize(..text.len());
                start..text.len().min(start + random.usize(..8))
            });
            match random.u8(..4) {
                0 => drop(text.drain(place)),
                1 => drop(text.splice(place, text[other].to_vec())),
                2 => drop(text.splice(place, marks[random.usize(..marks.len())].chars())),
                _ => drop(text.splice(place.start..place.start, marks[random.usize(..marks.len())].chars())),
            }
        }
        text.into_iter().collect()
    };
    (0..count).map(mutant).collect()
}

#[test]
fn a_damaged_options_file_is_read_or_refused() {
    let read = |text: &str| sqoop::check::command(&sqoop::check::words_in(text)?);
    SQOOP.iter().for_each(|text| drop(read(text).unwrap()));
    for text in mutants(&SQOOP, 1, 2000) {
        assert!(read(&text).err().is_none_or(|error| error.kind() != skep_error::Kind::Internal), "{text}");
    }
}

#[test]
fn a_damaged_job_is_read_or_refused_at_one_of_its_lines() {
    let read = |text: &str| datax::job::read("job.json", text, &Variables::default()).job;
    DATAX.iter().for_each(|text| drop(read(text).unwrap()));
    for text in mutants(&DATAX, 2, 2000) {
        let line = read(&text).err().map_or(1, |error| error.excerpt().unwrap().first_line);
        assert!((1..=text.split('\n').count()).contains(&line), "{text}");
    }
}

#[test]
fn a_damaged_script_is_followed_to_its_end() {
    let (folder, mut scripts) = (tempfile::tempdir().unwrap(), mutants(&SHELL, 3, 400));
    scripts.extend(["echo 20240301120000>stamp", "cd ~99999999999999999999"].map(str::to_owned));
    for (number, script) in scripts.iter().enumerate() {
        fs::write(folder.path().join(format!("{number:03}.sh")), script).unwrap();
    }
    let report = check::check(&[folder.path().to_owned()], &Config::default()).unwrap();
    for (file, script) in report.files.iter().zip_eq(&scripts) {
        assert!(file.findings.iter().all(|it| !it.message.contains("could not be followed")), "{script}");
    }
}
