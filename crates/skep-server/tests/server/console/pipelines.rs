use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::{fs, thread};

use serde_json::{Value, json};
use skep_engine::{Progress, STACK_BYTES};
use skep_error::Result;
use skep_pipeline::{Pipeline, Report, Request, Runner};

use super::{Visitor, each};
use crate::site::Site;

/// Runs the pipeline `night` from 2024-03-01 on.
fn run(site: &Site, text: &str, last_day: &str) -> Result<()> {
    let file = &Path::new(&site.warehouse.config().home).join("night.toml");
    fs::write(file, text)?;
    let request =
        &Request { days: Some("2024-03-01".parse().unwrap()..=last_day.parse().unwrap()), ..Request::default() };
    let work = || {
        let (warehouse, progress) = (&site.warehouse, &Progress::default());
        let pipeline = &Pipeline::load(file, &[], warehouse.config())?;
        Runner { pipeline, file, warehouse, request, progress, say: &|_| () }.run(&mut Report::default())
    };
    thread::scope(|scope| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?.join().unwrap())
}

/// In order, each as `KIND DATABASE.NAME > KIND DATABASE.NAME`.
fn edges(visitor: &Visitor) -> Vec<String> {
    let graph = visitor.get("/api/lineage");
    let name = |place: &Value| {
        let node = &graph["nodes"][usize::try_from(place.as_u64().unwrap()).unwrap()];
        format!("{} {}.{}", node["kind"], node["database"], node["name"]).replace('"', "").replace("default.", "")
    };
    let edges = graph["edges"].as_array().unwrap().iter();
    let mut edges: Vec<_> = edges.map(|edge| format!("{} > {}", name(&edge[0]), name(&edge[1]))).collect();
    edges.sort();
    edges
}

fn head_file(site: &Site) -> PathBuf {
    let folder = Path::new(&site.warehouse.config().home).join("runs/night/head");
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).max().unwrap()
}

#[test]
fn days_come_in_pages_with_their_rows_and_errors() {
    let site = Site::start();
    site.sql("create table t (n int) partitioned by (dt string)");
    let text = "[[sql]]\nname = 'fill'\nquery = \"insert overwrite table t partition (dt = '${date}') values (1), (2)\"
        [[check]]\nname = 'late'\nquery = \"select * from t where dt = '${date}' and dt = '2024-03-23'\"";
    assert!(run(&site, text, "2024-03-23").is_err());
    let visitor = Visitor::new(&site);
    assert_eq!(visitor.get("/api/pipelines"), json!([{ "name": "night", "day": "2024-03-23", "state": "failed" }]));
    let page = visitor.get("/api/days?pipeline=night");
    let steps = &page["days"][20]["steps"];
    assert_eq!((each(steps, "state"), &steps[0]["rows"]), (json!(["done", "failed"]), &json!(2)));
    assert!(steps[1]["error"].is_string() && page["earlier"] == "2024-03-02", "{page}");
    let earlier = visitor.get("/api/days?pipeline=night&end=2024-03-02");
    assert_eq!(
        (each(&earlier["days"], "day"), &earlier["earlier"]),
        (json!(["2024-03-01", "2024-03-02"]), &Value::Null)
    );
    assert_eq!(visitor.ask("/api/days?pipeline=..").status, 404);
    assert_eq!(visitor.ask("/api/days?pipeline=night&end=soon").status, 400);
}

#[test]
fn lineage_follows_each_statement_through_temporary_tables_and_views() {
    let site = Site::start();
    site.sql("create table a (n int); create table b like a; create table x like a; create table y like a");
    site.sql("create view v as select * from b");
    let text = "[[sql]]\nname = 's'\nquery = '''
        create temporary table scratch as select * from a; insert overwrite table x select * from scratch;
        create temporary view passing as select * from v; insert overwrite table y select * from passing'''";
    run(&site, text, "2024-03-01").unwrap();
    let visitor = Visitor::new(&site);
    assert_eq!(edges(&visitor), ["table a > table x", "table b > view v", "view v > table y"]);

    // The first release noted no flows.
    let mut head: Value = serde_json::from_slice(&fs::read(head_file(&site)).unwrap()).unwrap();
    head["record"].as_object_mut().unwrap().remove("flows").unwrap();
    fs::write(head_file(&site), head.to_string()).unwrap();
    assert_eq!(edges(&visitor), ["table b > view v"]);
    assert_eq!(visitor.get("/api/pipelines")[0]["state"], "done");

    fs::write(head_file(&site), "{").unwrap();
    assert_eq!(edges(&visitor), ["table b > view v"]);
    assert_eq!(visitor.get("/api/lineage")["unread"][0][0], "night");
}

#[test]
fn a_failed_run_notes_its_sources_and_targets_and_nothing_else_of_their_connections() {
    let (site, database) = (Site::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = database.local_addr().unwrap();
    thread::spawn(move || database.incoming().for_each(drop));
    let text = format!(
        "retries = 0\n[connections]\nshop = 'mysql://etl:hunter2@{address}/shop'
        [[import]]\nconnection = 'shop'\ntables = ['Orders', 'crm.users']\ninto = 'ods'
        [[export]]\nconnection = 'shop'\ntable = 'report'\nquery = 'select * from ods.users'"
    );
    assert!(run(&site, &text, "2024-03-01").is_err());
    assert_eq!(
        edges(&Visitor::new(&site)),
        [
            "absent ods.users > target shop.report",
            "source crm.users > absent ods.users",
            "source shop.Orders > absent ods.orders"
        ]
    );
    let stored = fs::read_to_string(head_file(&site)).unwrap();
    assert!(!stored.contains("hunter2") && !stored.contains("127.0.0.1"), "{stored}");
}
