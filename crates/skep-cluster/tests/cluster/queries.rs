//! Queries give the same rows as in one process.

use std::fs;
use std::num::NonZeroU16;

use itertools::Itertools;
use skep_cluster::{Executor, ExecutorOptions, Scheduler};
use skep_config::Config;
use tempfile::TempDir;

use crate::support::Engine;

/// A scheduler with three slots. The tasks of the executor that has two hold several partitions.
struct Cluster {
    _executors: [Executor; 2],
    scheduler: Scheduler,
    _home: TempDir,
}

impl Cluster {
    fn start(settings: &str) -> Self {
        skep_engine::remote::connect_with(skep_cluster::connect);
        let home = TempDir::new().unwrap();
        fs::write(home.path().join("config.toml"), settings).unwrap();
        let config = Config::load_from(home.path()).unwrap();
        let scheduler = Scheduler::start(&config, "127.0.0.1:0").unwrap();
        let executor = |slots| {
            let (scheduler, slots) = (scheduler.address().to_owned(), NonZeroU16::new(slots));
            Executor::start(&config, &ExecutorOptions { scheduler, slots, ..ExecutorOptions::default() }).unwrap()
        };
        Self { _executors: [1, 2].map(executor), scheduler, _home: home }
    }

    fn config(&self) -> String {
        format!("[cluster]\nscheduler = '{}'", self.scheduler.address())
    }

    fn engine(&self) -> Engine {
        Engine::configured(&self.config())
    }
}

#[test]
fn every_slt_file_passes() {
    let cluster = Cluster::start("");
    crate::slt::check_files(&cluster.config());
}

/// The name, files, rows in a file and distinct keys. Every 128 files make a partition of a scan.
const TABLES: [(&str, u64, u64, u64); 4] =
    [("big", 390, 8, 300), ("mid", 260, 1, 400), ("few", 1, 12, 9), ("none", 0, 0, 1)];

/// Each table has a unique `id`, and NULLs in its other columns. Joins with `big` are ordered from samples.
fn with_tables(mut engine: Engine) -> Engine {
    let mut seed = 0x5EED_u64;
    let mut random = |below: u64| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let number = seed >> 33;
        if number.is_multiple_of(17) { "\\N".to_owned() } else { (number % below).to_string() }
    };
    for (name, files, rows, keys) in TABLES {
        let columns = "id int, k int, g string, v decimal(9,2), pad string";
        let format = "ROW FORMAT DELIMITED FIELDS TERMINATED BY ','";
        engine.run(&format!("CREATE EXTERNAL TABLE `{name}` ({columns}) {format} LOCATION '/{name}'")).unwrap();
        let folder = engine.warehouse().config().home.join("fs").join(name);
        fs::create_dir_all(&folder).unwrap();
        for file in 0..files {
            let row = |id| format!("{id},{},{},{},{:360}\n", random(keys), random(5), random(1000), "");
            fs::write(folder.join(format!("{file:03}")), (file * rows..(file + 1) * rows).map(row).join("")).unwrap();
        }
    }
    engine
}

/// Returns the plans on the cluster. Rows are compared in order where the query asks for one.
fn compare(queries: impl IntoIterator<Item = String>) -> String {
    let cluster = Cluster::start("");
    let mut engines = [Engine::new(), cluster.engine()].map(with_tables);
    let mut plans = Vec::new();
    for query in queries {
        let is_ordered = query.rsplit(')').next().unwrap().contains("ORDER BY");
        let plan = engines[1].lines(&format!("EXPLAIN {query}")).join("\n");
        let [alone, spread] = engines.each_mut().map(|engine| {
            let rows = engine.run(&query).unwrap_or_else(|error| panic!("{query}\n{error}\n{plan}")).unwrap();
            if is_ordered { rows } else { rows.into_iter().sorted().collect() }
        });
        assert_eq!(spread, alone, "{query}\n{plan}");
        plans.push(plan);
    }
    plans.join("\n")
}

fn assert_has(plans: &str, parts: &[&str]) {
    assert_eq!(parts.iter().filter(|part| !plans.contains(**part)).collect_vec(), [""; 0].each_ref());
}

#[test]
fn joins_of_every_kind_agree() {
    let mut queries = Vec::new();
    for (a, b) in [("big", "mid"), ("few", "big"), ("mid", "few"), ("mid", "`none`"), ("`none`", "big")] {
        for kind in ["INNER", "LEFT", "RIGHT", "FULL"] {
            for on in ["a.k = b.k AND a.v < b.v", "a.id < 20 AND b.id < 300 AND a.v > b.v + 700"] {
                let totals = "count(*), count(a.id), sum(a.id), sum(b.id), sum(a.id * b.v)";
                queries.push(format!("SELECT {totals} FROM {a} a {kind} JOIN {b} b ON {on}"));
            }
        }
        for test in [
            format!("EXISTS (SELECT 1 FROM {b} b WHERE b.k = a.k AND b.v > a.v)"),
            format!("NOT EXISTS (SELECT 1 FROM {b} b WHERE b.k = a.k)"),
            format!("k NOT IN (SELECT k FROM {b} WHERE k > 3)"),
            format!("v < 100 OR k IN (SELECT k FROM {b})"),
            format!("v > (SELECT avg(v) FROM {b})"),
        ] {
            queries.push(format!("SELECT count(*), sum(id) FROM {a} a WHERE {test}"));
        }
    }
    let shapes = ["3 groups", "mode=CollectLeft", "mode=Partitioned", "NestedLoopJoinExec: join_type=Full"];
    assert_has(&compare(queries), &shapes);
}

#[test]
fn groups_windows_unions_and_limits_agree() {
    let queries = include_str!("queries.sql").split_terminator(";\n").map(str::to_owned);
    let shapes = ["3 groups", "partitioning=Hash", "SortPreservingMergeExec", "UnionExec", "CrossJoinExec"];
    assert_has(&compare(queries), &shapes);
}

#[test]
fn groups_that_a_join_will_not_want_are_dropped_before_the_shuffle() {
    let query = "SELECT f.id, (SELECT avg(v) FROM big b WHERE b.id = f.id) FROM big f WHERE f.v < 20";
    assert_has(&compare([query.to_owned()]), &["join_type=RightSemi"]);
}

#[test]
fn long_plans_and_expressions_travel() {
    let nested = (0..60).fold("id".to_owned(), |inner, _| format!("abs({inner} - 1)"));
    let steps = (0..20).fold("few".to_owned(), |inner, step| {
        format!("(SELECT max(id) AS id FROM {inner} GROUP BY id DIV 2 + {step}) t")
    });
    compare([format!("SELECT sum({nested}) FROM mid"), format!("SELECT id FROM {steps}")]);
}

#[test]
fn a_small_query_has_no_exchange() {
    let cluster = Cluster::start("");
    let mut engine = with_tables(cluster.engine());
    let plan =
        engine.lines("EXPLAIN SELECT a.g, count(*) FROM few a LEFT JOIN few b ON a.k = b.k GROUP BY a.g").join("\n");
    assert!(plan.contains("HashJoinExec") && !plan.contains("Repartition") && !plan.contains("Coalesce"), "{plan}");
}

#[test]
fn a_client_stays_confined() {
    let cluster = Cluster::start("");
    let query = format!("SELECT pos, '{}' FROM (SELECT posexplode(split(space(8191), ' '))) n", "x".repeat(500_000));
    let error = cluster.engine().client(false).error(&query);
    assert!(error.to_string().contains("the constants of one batch"), "{error}");
}

#[test]
fn a_join_that_outgrows_an_executor_is_tried_again_frugally() {
    const CRAMPED: &str = "[engine]\nmemory_mb = 16";
    let cluster = Cluster::start(CRAMPED);
    let mut engine = Engine::configured(&format!("{CRAMPED}\n{}", cluster.config()));
    let notes =
        "(SELECT pos AS id, concat(pos, space(1600)) AS note FROM (SELECT posexplode(split(space(11999), ' '))) n)";
    let query = format!("SELECT count(*) FROM {notes} a JOIN {notes} b ON a.id = b.id AND a.note >= b.note");
    assert_eq!(engine.rows(&query), [["12000"]]);
    let error = engine.error(&format!("SELECT size(collect_list(note)) FROM {notes} n"));
    assert!(error.to_string().contains("more memory than an executor has"), "{error}");
}

#[test]
fn aggregates_merge_their_states_across_tasks() {
    let calls = [
        "size(collect_list(v)), sort_array(collect_set(named_struct('g', g, 'ks', array(k % 2))))",
        "variance(v), corr(k, v), stddev(DISTINCT k), avg(cast(v AS decimal(38, 2))), avg(g)",
        "percentile_approx(v, array(0.1, 0.9)), count(DISTINCT g, k), max(array(k, id)), ngrams(array(g), 1, 1)",
    ];
    compare(calls.into_iter().flat_map(|calls| {
        [format!("SELECT {calls} FROM big"), format!("SELECT k % 4, {calls} FROM big WHERE g = '1' GROUP BY k % 4")]
    }));
}

#[test]
fn rows_are_numbered_once_and_share_one_clock() {
    compare(
        [
            "SELECT count(DISTINCT n), max(n) FROM (SELECT row_sequence() + 0 * k * id AS n FROM big WHERE k > 9) t",
            "SELECT row_sequence() FROM (SELECT k FROM big GROUP BY k UNION ALL SELECT k FROM mid) t",
            "SELECT row_sequence(), id FROM (SELECT id FROM big ORDER BY v, id LIMIT 50) t",
            "SELECT count(DISTINCT uuid()), count(DISTINCT rand()), count(DISTINCT unix_timestamp() + id - id) FROM big",
            "SELECT id, rand(7) FROM few",
            "SELECT count(DISTINCT r), max(r) FROM (SELECT rand(7) + 0 * id AS r FROM big) t",
        ]
        .map(str::to_owned),
    );
}
