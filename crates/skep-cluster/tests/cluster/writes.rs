//! Writes that executors stage, and rows that only the submitter can read.

use std::fs;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::{Int64Array, RecordBatch};
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::config::ConfigOptions;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::ExecutionPlan;
use parking_lot::Mutex;
use skep_cluster::{Executor, ExecutorOptions, Scheduler};
use skep_config::Config;
use skep_engine::remote::Cluster;
use skep_engine::{Batches, Engine, Outcome, Relation, Session, Written, statements};
use skep_error::{Error, Kind, Result};
use skep_types::{Column, HiveType};
use skep_warehouse::{Access, Fill, TableName, Warehouse};
use tempfile::TempDir;

/// So many files are worth more than one task.
const FILES: usize = 300;
const ROWS: usize = FILES * 10;

type Plan = Arc<dyn ExecutionPlan>;

#[derive(Clone, Copy, Default, PartialEq)]
enum Mishap {
    #[default]
    None,
    RunsTwice,
    /// As if the executors had another disk at that path.
    FolderIsUnseen,
    FilesAreLost,
}

/// A real cluster's client, which notes what each job leaves in the staging folders.
struct Watched {
    cluster: Arc<dyn Cluster>,
    files: PathBuf,
    mishap: Mutex<Mishap>,
    jobs: Mutex<Vec<(Plan, ConfigOptions, Vec<PathBuf>)>>,
}

#[async_trait]
impl Cluster for Watched {
    async fn slots(&self) -> Result<usize> {
        self.cluster.slots().await
    }

    async fn run(&self, plan: Plan, options: &ConfigOptions) -> Result<SendableRecordBatchStream> {
        let (mishap, away) = (*self.mishap.lock(), self.files.with_extension("away"));
        if mishap == Mishap::RunsTwice {
            drop(self.cluster.run(Arc::clone(&plan), options).await?);
        } else if mishap == Mishap::FolderIsUnseen {
            fs::rename(&self.files, &away)?;
        }
        let rows = self.cluster.run(Arc::clone(&plan), options).await;
        if mishap == Mishap::FolderIsUnseen {
            fs::rename(&away, &self.files)?;
        }
        let staged: Vec<_> = hidden(&self.files).into_iter().filter(|file| file.is_file()).collect();
        if mishap == Mishap::FilesAreLost {
            staged.iter().try_for_each(fs::remove_file)?;
        }
        self.jobs.lock().push((plan, options.clone(), staged));
        rows
    }
}

/// One warehouse, with a session on a cluster and one that runs alone.
struct Site {
    remote: Session,
    alone: Session,
    cluster: Arc<Watched>,
    _processes: ([Executor; 2], Scheduler),
    folder: TempDir,
}

impl Site {
    /// Has the table `source`, with ids from 0 in the order of its files.
    fn new(settings: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let home = |name: &str, settings: &str| {
            let home = folder.path().join(name);
            fs::create_dir(&home).unwrap();
            fs::write(home.join("config.toml"), settings.replace("$HOME", home.to_str().unwrap())).unwrap();
            Config::load_from(&home).unwrap()
        };
        let config = home("submitter", settings);
        let scheduler = Scheduler::start(&config, "127.0.0.1:0").unwrap();
        let options = ExecutorOptions {
            scheduler: scheduler.address().to_owned(),
            slots: NonZeroU16::new(1),
            ..Default::default()
        };
        let executors = ["one", "two"].map(|name| Executor::start(&home(name, ""), &options).unwrap());
        let cluster = Arc::new(Watched {
            cluster: skep_cluster::connect(&config, scheduler.address()).unwrap(),
            files: config.home.join("fs"),
            mishap: Mutex::default(),
            jobs: Mutex::default(),
        });
        let warehouse = Arc::new(Warehouse::open(&config).unwrap());
        let session = |cluster| Session::new(Arc::clone(&warehouse)).with_engine(Engine::on(&config, cluster).unwrap());
        let (remote, alone) = (session(Some(Arc::clone(&cluster) as _)), session(None));
        let mut site = Self { remote, alone, cluster, _processes: (executors, scheduler), folder };
        site.read("create table source (id int, name string) row format delimited fields terminated by ','");
        for file in 0..FILES {
            let lines: String = (file * 10..file * 10 + 10).map(|id| format!("{id},name {}\n", id % 7)).collect();
            fs::write(site.table("source").join(format!("{file:03}")), lines).unwrap();
        }
        site
    }

    fn table(&self, name: &str) -> PathBuf {
        self.cluster.files.join("user/hive/warehouse").join(name)
    }

    /// Whatever comes of it, nothing may be left in a staging folder.
    fn write(&mut self, script: &str) -> Result<Written> {
        let outcome = run(&mut self.remote, script);
        assert_eq!(hidden(&self.cluster.files), Vec::<PathBuf>::new());
        let Outcome::Written { written, .. } = outcome? else { panic!("nothing was written") };
        Ok(written)
    }

    fn ask(&mut self, script: &str) -> Result<Vec<String>> {
        lines(run(&mut self.remote, script)?)
    }

    fn read(&mut self, script: &str) -> Vec<String> {
        run(&mut self.alone, script).and_then(lines).unwrap()
    }

    /// How many files were staged when each job had ended, without the folder's own mark.
    fn staged_by_jobs(&self) -> Vec<usize> {
        let count = |files: Vec<PathBuf>| files.iter().filter(|file| !file.ends_with("_lent")).count();
        self.cluster.jobs.lock().drain(..).map(|(_, _, files)| count(files)).collect()
    }

    fn suffer(&self, mishap: Mishap) {
        *self.cluster.mishap.lock() = mishap;
    }
}

fn run(session: &mut Session, script: &str) -> Result<Outcome> {
    statements(script, None).iter().try_fold(Outcome::Done, |_, statement| session.execute(statement))
}

fn lines(outcome: Outcome) -> Result<Vec<String>> {
    let Outcome::Rows(rows) = outcome else { return Ok(Vec::new()) };
    let mut lines = Vec::new();
    for batch in rows {
        let batch = batch?;
        let values = |row| batch.columns().iter().map(move |column| array_value_to_string(column, row).unwrap());
        lines.extend((0..batch.num_rows()).map(|row| Vec::from_iter(values(row)).join("|")));
    }
    Ok(lines)
}

/// All that lies in a folder, however deep, in order.
fn inside(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().flat_map(|path| [vec![path.clone()], inside(&path)].concat()).collect()
}

fn hidden(folder: &Path) -> Vec<PathBuf> {
    inside(folder).into_iter().filter(|path| path.to_string_lossy().contains("/.staging-")).collect()
}

/// Each file's name within the folder, and its text.
fn contents(folder: &Path) -> Vec<(PathBuf, String)> {
    let read = |file: PathBuf| (file.strip_prefix(folder).unwrap().to_owned(), fs::read_to_string(&file).unwrap());
    inside(folder).into_iter().filter(|path| path.is_file()).map(read).collect()
}

fn text_in(folder: &Path) -> String {
    contents(folder).into_iter().map(|(_, text)| text).collect()
}

fn numbered(ids: impl Iterator<Item = usize>) -> String {
    ids.map(|id| format!("{id}\n")).collect()
}

fn says(error: &Error, parts: &[&str]) {
    let all = format!("{error} {:?}", error.hints());
    assert!(parts.iter().all(|part| all.contains(part)), "{all}");
}

#[test]
fn executors_stage_files_in_the_order_of_the_rows() {
    let mut site = Site::new("");
    let written = site.write("create table copy as select id from source").unwrap();
    assert_eq!((written.rows, site.remote.progress().rows()), (ROWS as u64, ROWS as u64));
    assert_eq!((site.staged_by_jobs(), text_in(&site.table("copy"))), (vec![2], numbered(0..ROWS)));

    site.write("insert overwrite table copy select id from source order by id desc").unwrap();
    assert_eq!(text_in(&site.table("copy")), numbered((0..ROWS).rev()));

    site.write("insert overwrite table copy select id from source where id < 0").unwrap();
    assert_eq!(text_in(&site.table("copy")), "");
}

#[test]
fn every_format_is_written_as_the_table_says() {
    let mut site = Site::new("");
    let gbk = "row format serde 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'
        with serdeproperties ('serialization.encoding'='gb2312', 'timestamp.formats'='yyyy/MM/dd')";
    let query = "select id, concat('名', name) name from source";
    for format in ["stored as parquet", "stored as orc", "stored as avro", "stored as jsonfile", gbk] {
        site.write(&format!("drop table if exists t; create table t {format} as {query}")).unwrap();
        assert_eq!(site.read("select * from t order by id"), site.read(&format!("{query} order by id")), "{format}");
    }
}

#[test]
fn dynamic_partitions_get_their_rows_from_all_tasks() {
    let mut site = Site::new("");
    site.read("create table parts (id int) partitioned by (part int)");
    let query = "select id, if(id % 20 = 0, null, id % 20) from source";
    let written = site.write(&format!("insert into parts partition (part) {query}")).unwrap();
    assert_eq!((written.rows, written.partitions, site.staged_by_jobs()), (ROWS as u64, 20, vec![40]));
    assert_eq!(site.read("select * from parts order by id"), site.read(&format!("{query} order by id")));

    let written = site.write("insert overwrite table parts partition (part=3) select 1 from source where id < 0");
    assert_eq!((written.unwrap().partitions, text_in(&site.table("parts/part=3"))), (1, String::new()));
}

#[test]
fn buckets_have_the_files_that_one_process_writes() {
    let mut site = Site::new("");
    for order in ["", "sorted by (id desc)"] {
        let create = |name| {
            format!(
                "drop table if exists {name};
                create table {name} (id int, name string) partitioned by (odd int)
                clustered by (name) {order} into 9 buckets;
                insert into {name} partition (odd) select id, name, id % 2 from source"
            )
        };
        assert_eq!(site.write(&create("spread")).unwrap().partitions, 2);
        // The threads of one process take files as they come.
        site.read(&format!("{} order by id", create("alone")));
        assert_eq!(site.staged_by_jobs(), [2, 2 + 18]);
        assert_eq!(contents(&site.table("spread")).len(), 18);
        assert_eq!(contents(&site.table("spread")), contents(&site.table("alone")));
    }
}

#[test]
fn the_limit_on_rejected_rows_is_for_all_tasks_together() {
    let mut site = Site::new("[tables.\"default.lenient\"]\nmax_rejects = 3");
    site.read("create table strict (id int, name string); create table lenient like strict");
    let insert =
        |table, ids| format!("insert into {table} select id, if(id in ({ids}), 'two\\nlines', name) from source");

    let refusal = site.write(&insert("strict", "2999")).unwrap_err();
    let alone = run(&mut site.alone, &insert("strict", "2999")).map(drop).unwrap_err();
    says(&refusal, &["holds a line break, in the row with id = 2999"]);
    assert_eq!((refusal.kind(), refusal.messages(), refusal.hints()), (Kind::Refused, alone.messages(), alone.hints()));

    says(&site.write(&insert("lenient", "1, 2, 2998, 2999")).unwrap_err(), &["more than 3 rows were rejected"]);
    let rejects = site.folder.path().join("submitter/rejects");
    assert_eq!(text_in(&site.table("strict")) + &text_in(&site.table("lenient")) + &text_in(&rejects), "");

    let written = site.write(&insert("lenient", "1, 2, 2999")).unwrap();
    assert_eq!((written.rows, written.rejected_rows), (ROWS as u64 - 3, 3));
    assert_eq!(inside(&rejects), [written.rejects_file.unwrap()]);
    let id = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["row"]["id"].clone();
    assert_eq!(Vec::from_iter(text_in(&rejects).lines().map(id)), [1, 2, 2999]);
    assert_eq!(text_in(&site.folder.path().join("one/tmp")) + &text_in(&site.folder.path().join("two/tmp")), "");
}

#[test]
fn a_task_that_runs_twice_or_late_adds_nothing() {
    let mut site = Site::new("");
    site.suffer(Mishap::RunsTwice);
    assert_eq!(site.write("create table copy as select id from source").unwrap().rows, ROWS as u64);
    let (plan, options, _) = site.cluster.jobs.lock()[0].clone();
    assert_eq!((site.staged_by_jobs(), text_in(&site.table("copy"))), (vec![4], numbered(0..ROWS)));

    let before = inside(&site.cluster.files);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    assert!(runtime.block_on(site.cluster.cluster.run(plan, &options)).is_err());
    assert_eq!(inside(&site.cluster.files), before);

    let create = "create table buckets (id int) clustered by (id) into 3 buckets";
    site.write(&format!("{create}; insert into buckets select id from source")).unwrap();
    assert_eq!(contents(&site.table("buckets")).len(), 3);
    assert_eq!(site.read("select count(*), count(distinct id) from buckets"), [format!("{ROWS}|{ROWS}")]);
}

#[test]
fn executors_that_have_other_files_fail_the_job() {
    let mut site = Site::new("");
    site.read("create table kept as select 7");
    site.suffer(Mishap::FolderIsUnseen);
    let way_out = "submitter/fs at the same path";
    says(&site.ask("select count(*) from source").unwrap_err(), &[way_out]);
    says(&site.write("insert overwrite table kept select 8").unwrap_err(), &["cannot see", way_out]);
    site.suffer(Mishap::FilesAreLost);
    says(&site.write("insert overwrite table kept select 8").unwrap_err(), &["but it is not there"]);
    assert_eq!(site.read("select * from kept"), ["7"]);
}

#[test]
fn local_files_are_read_and_written_by_the_submitter() {
    let mut site = Site::new("");
    let folder = site.folder.path().join("out");
    site.write(&format!("insert overwrite local directory '{}' select id from source", folder.display())).unwrap();
    assert_eq!(text_in(&folder), numbered(0..ROWS));

    site.read(&format!("create external table own (id int) location 'file://{}'", folder.display()));
    assert_eq!(site.ask("select count(*) from own join source using (id) where own.id < 50").unwrap(), ["50"]);
    // The plan has the rows, and not the file's name.
    let (plan, options, _) = site.cluster.jobs.lock().pop().unwrap();
    fs::remove_dir_all(folder).unwrap();
    assert!(tokio::runtime::Runtime::new().unwrap().block_on(site.cluster.cluster.run(plan, &options)).is_ok());
}

#[test]
fn many_rows_of_readers_go_through_scratch_files() {
    let mut site = Site::new("");
    site.read("create table ids (id bigint)");
    let (warehouse, name) = (Arc::clone(site.remote.warehouse()), TableName::new("default", "ids"));
    let table = warehouse.table(&name).unwrap();
    let load = |batches: i64, is_broken: bool| {
        let batch = |number: i64| {
            let ids = Arc::new(Int64Array::from_iter_values(number * 1000..(number + 1) * 1000));
            Ok(RecordBatch::try_from_iter([("id", ids as _)]).unwrap())
        };
        let failure = is_broken.then(|| Err(Error::external("the reader broke")));
        let readers: Vec<Batches> =
            vec![Box::new((0..batches).map(batch)), Box::new((batches..batches * 2).map(batch).chain(failure))];
        let rows = Relation::from_readers("ids", &[Column::new("id", HiveType::BigInt)], readers)?;
        let mut writer = warehouse.write([name.clone()], Access::Exclusive)?;
        let destination = site.remote.destination(&table, Vec::new())?;
        let staged = site.remote.stage(&rows, &destination, &writer.stage(&table.location)?)?;
        writer.publish(|change| staged.fill(change, &table, Fill::Overwrite))
    };
    for (batches, files) in [(1, 2), (100, 2 + 2)] {
        load(batches, false).unwrap();
        assert_eq!(
            (site.staged_by_jobs(), text_in(&site.table("ids"))),
            (vec![files], numbered(0..batches as usize * 2000))
        );
    }
    says(&load(100, true).unwrap_err(), &["the reader broke"]);
    assert_eq!(hidden(&site.cluster.files), Vec::<PathBuf>::new());
}

#[test]
fn a_program_runs_on_the_submitter_between_two_jobs() {
    let mut site = Site::new("");
    let query = "select sum(n) from (select transform(id) using 'cat' as (n int) from source where id < 100) t";
    assert_eq!((site.ask(query).unwrap(), site.staged_by_jobs().len()), (vec!["4950".to_owned()], 2));
    let endless = "set hive.exec.script.allow.partial.consumption=true;
        select * from (select transform(1) using 'yes' as (word string)) t where word = 'y' limit 2";
    assert_eq!(site.ask(endless).unwrap(), ["y", "y"]);
}

#[test]
fn the_source_of_several_inserts_is_computed_once_and_stays_on_the_cluster() {
    let mut site = Site::new("");
    site.read("create table low (id int, r double); create table high like low; create table total (n int)");
    let insert = "from (select id, name, rand() r from source) s
        insert into low select id, r where r < 0.5
        insert into high select id, r where r >= 0.5
        insert into total select count(*)";
    assert_eq!(site.write(insert).unwrap().rows, ROWS as u64 + 1);
    assert_eq!(site.staged_by_jobs(), [2, 4, 6, 7]);
    let both = "select count(distinct id) from (select id from low union all select id from high) t";
    assert_eq!([site.read(both), site.read("select * from total")].concat(), [ROWS.to_string(), ROWS.to_string()]);
}

#[test]
fn a_warehouse_at_a_file_address_is_written_by_the_executors() {
    let mut site = Site::new("[storage]\nwarehouse = 'file://$HOME/fs/user/hive/warehouse'");
    site.write("create table copy as select id from source").unwrap();
    assert_eq!((site.staged_by_jobs(), text_in(&site.table("copy"))), (vec![2], numbered(0..ROWS)));
}
