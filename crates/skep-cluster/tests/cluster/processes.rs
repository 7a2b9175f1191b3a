//! Joining, leaving, failing and securing.

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{fs, iter};

use ballista_core::serde::protobuf::GetJobStatusParams;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use datafusion::arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch, StringArray};
use datafusion::arrow::datatypes::Int64Type;
use datafusion::config::ConfigOptions;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::physical_plan::expressions::col;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlan, Partitioning};
use futures::TryStreamExt;
use skep_cluster::{Executor, ExecutorOptions, Scheduler, census, connect};
use skep_config::Config;
use skep_engine::{Engine, Progress, STACK_BYTES, Session};
use skep_error::{Error, Kind, Result};
use skep_testkit::Certificates;
use skep_warehouse::Warehouse;
use tempfile::TempDir;
use tokio::runtime::Runtime;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};
use tonic::{Code, Status};

type Plan = Arc<dyn ExecutionPlan>;

/// A join that finds nothing for hours, and so never pauses.
const ENDLESS: &str = "WITH n AS (SELECT posexplode(split(space(999), ' ')))
                       SELECT count(*) FROM n a, n b, n c, n d WHERE a.pos + b.pos + c.pos + d.pos < 0";

/// A scheduler, and the home that all its processes share.
struct Site {
    scheduler: Option<Scheduler>,
    address: String,
    config: Config,
    home: TempDir,
}

impl Site {
    fn new() -> Self {
        Self::configured("")
    }

    fn configured(settings: &str) -> Self {
        let home = TempDir::new().unwrap();
        let config = config(home.path(), settings);
        let scheduler = Scheduler::start(&config, "localhost:0").unwrap();
        Self { address: scheduler.address().to_owned(), scheduler: Some(scheduler), config, home }
    }

    fn options(&self, name: &str) -> ExecutorOptions {
        ExecutorOptions {
            scheduler: self.address.clone(),
            listen: Some("localhost".to_owned()),
            slots: NonZeroU16::new(1),
            work_dir: Some(self.home.path().join(name)),
            ..ExecutorOptions::default()
        }
    }

    fn executor(&self, name: &str) -> Executor {
        Executor::start(&self.config, &self.options(name)).unwrap()
    }

    /// The jobs that have files or running tasks on an executor.
    fn jobs(&self, executor: &str) -> Vec<PathBuf> {
        let inside = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        inside(self.home.path().join(executor)).flat_map(inside).filter(|path| !path.ends_with("tmp")).collect()
    }

    fn session(&self) -> Session {
        let engine = Engine::on(&self.config, Some(connect(&self.config, &self.address).unwrap())).unwrap();
        self.local_session().with_engine(engine)
    }

    fn local_session(&self) -> Session {
        Session::new(Arc::new(Warehouse::open(&self.config).unwrap()))
    }

    fn submit(&self, query: &'static str) -> (Arc<Progress>, JoinHandle<Result<i64>>) {
        let mut session = self.session();
        (Arc::clone(session.progress()), on_deep_stack(move || number(&mut session, query)))
    }

    fn run(&self, plan: Plan) -> Vec<RecordBatch> {
        let cluster = connect(&self.config, &self.address).unwrap();
        let rows = async move { cluster.run(plan, &ConfigOptions::new()).await.unwrap().try_collect().await.unwrap() };
        on_deep_stack(|| Runtime::new().unwrap().block_on(rows)).join().unwrap()
    }
}

fn config(home: &Path, settings: &str) -> Config {
    fs::write(home.join("config.toml"), settings).unwrap();
    Config::load_from(home).unwrap()
}

fn on_deep_stack<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    thread::Builder::new().stack_size(STACK_BYTES).spawn(work).unwrap()
}

fn number(session: &mut Session, query: &str) -> Result<i64> {
    let batches = session.query(query, None)?.collect::<Result<Vec<_>>>()?;
    Ok(numbers(&batches)[0])
}

fn numbers(batches: &[RecordBatch]) -> Vec<i64> {
    batches.iter().flat_map(|batch| batch.column(0).as_primitive::<Int64Type>().values().to_vec()).collect()
}

fn partitions(columns: impl IntoIterator<Item = ArrayRef>) -> Plan {
    let batches: Vec<_> =
        columns.into_iter().map(|it| vec![RecordBatch::try_from_iter([("n", it)]).unwrap()]).collect();
    MemorySourceConfig::try_new_exec(&batches, batches[0][0].schema(), None).unwrap()
}

/// The numbers from 0, ten to a partition.
fn tens(count: i64) -> Plan {
    partitions((0..count).map(|ten| Arc::new(Int64Array::from_iter_values(ten * 10..ten * 10 + 10)) as _))
}

fn shuffled(plan: Plan) -> Plan {
    let hash = Partitioning::Hash(vec![col("n", &plan.schema()).unwrap()], 2);
    Arc::new(RepartitionExec::try_new(plan, hash).unwrap())
}

fn sorted(mut numbers: Vec<i64>) -> Vec<i64> {
    numbers.sort_unstable();
    numbers
}

#[track_caller]
fn wait_until(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(120), "it never came to hold");
        thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
fn assert_says(error: &Error, part: &str) {
    assert!(format!("{error} {:?}", error.hints()).contains(part), "no {part:?} in {error:?}");
}

#[test]
fn rows_come_in_partition_order_and_leave_no_files() {
    let site = Site::new();
    let _executors = [site.executor("a"), site.executor("b")];
    assert_eq!(numbers(&site.run(tens(30))), Vec::from_iter(0..300));
    wait_until(|| site.jobs("a").is_empty() && site.jobs("b").is_empty());
}

#[test]
fn a_plan_and_a_batch_may_be_large() {
    let site = Site::new();
    let _executor = site.executor("a");
    let text: String = (0..1_500_000_u64).map(|n| format!("{:016x}", n.wrapping_mul(0x9e37_79b9_7f4a_7c15))).collect();
    let batches = site.run(partitions([Arc::new(StringArray::from(vec![&*text])) as _]));
    assert!(batches[0].column(0).as_string::<i32>().value(0) == text);
}

#[test]
fn a_plan_may_have_many_stages() {
    let site = Site::new();
    let _executors = [site.executor("a"), site.executor("b")];
    let plan = iter::successors(Some(tens(2)), |plan| Some(shuffled(Arc::clone(plan)))).nth(60).unwrap();
    assert_eq!(sorted(numbers(&site.run(plan))), Vec::from_iter(0..20));
}

#[test]
fn an_error_comes_back_as_it_is_in_one_process() {
    let site = Site::new();
    let _executor = site.executor("a");
    let query = "SELECT count(assert_true(pos < 5)) FROM (SELECT posexplode(split(space(9), ' '))) n";
    let [remote, local] = [site.session(), site.local_session()].map(|mut it| number(&mut it, query).unwrap_err());
    assert_eq!(format!("{remote:?}"), format!("{local:?}"));
    wait_until(|| site.jobs("a").is_empty());
}

#[test]
fn a_frugal_plan_fits_an_executor_with_less_memory_than_the_submitter() {
    let site = Site::new();
    let mut cramped = site.config.clone();
    cramped.engine.memory_mb = Some(16);
    let _executor = Executor::start(&cramped, &site.options("a")).unwrap();
    let notes = "WITH notes AS (SELECT pos, concat(pos, space(1600)) AS note
                                FROM (SELECT posexplode(split(space(19999), ' '))) n)";
    let join = format!("{notes} SELECT count(if(a.note = b.note, 1, NULL)) FROM notes a JOIN notes b ON a.pos = b.pos");
    assert_eq!(number(&mut site.session(), &join).unwrap(), 20_000);
}

#[test]
fn cancelling_stops_the_tasks_and_frees_their_slots() {
    let site = Site::new();
    let _executor = site.executor("a");
    let (progress, job) = site.submit(ENDLESS);
    wait_until(|| !site.jobs("a").is_empty());
    progress.cancel();
    assert_eq!(job.join().unwrap().unwrap_err().kind(), Kind::Interrupted);
    wait_until(|| site.jobs("a").is_empty());
    assert_eq!(numbers(&site.run(tens(1))).len(), 10);
}

#[test]
fn a_job_moves_to_another_executor_and_fails_with_the_last() {
    let site = Site::new();
    let first = site.executor("a");
    let (_, job) = site.submit(ENDLESS);
    wait_until(|| !site.jobs("a").is_empty());
    let second = site.executor("b");
    drop(first);
    wait_until(|| !site.jobs("b").is_empty());
    drop(second);
    assert_says(&job.join().unwrap().unwrap_err(), "has no executor");
}

#[test]
fn losing_an_executor_between_shuffles_doubles_no_row() {
    let site = Site::new();
    let (_stays, leaves) = (site.executor("a"), site.executor("b"));
    let plan = iter::successors(Some(tens(4)), |plan| Some(shuffled(Arc::clone(plan)))).nth(100).unwrap();
    thread::scope(|scope| {
        let rows = scope.spawn(|| site.run(plan));
        wait_until(|| site.jobs("b").iter().any(|job| job.join("3").exists()));
        drop(leaves);
        assert_eq!(sorted(numbers(&rows.join().unwrap())), Vec::from_iter(0..40));
    });
}

#[test]
fn losing_the_scheduler_fails_the_job_and_the_executor_joins_the_next() {
    let mut site = Site::new();
    let _executor = site.executor("a");
    let (_, job) = site.submit(ENDLESS);
    wait_until(|| !site.jobs("a").is_empty());
    site.scheduler = None;
    assert_says(&job.join().unwrap().unwrap_err(), "was lost while it ran the job");
    wait_until(|| site.jobs("a").is_empty());
    wait_until(|| Scheduler::start(&site.config, &site.address).map(|it| site.scheduler = Some(it)).is_ok());
    wait_until(|| census(&site.config, &site.address).is_ok());
    assert_eq!(numbers(&site.run(tens(1))).len(), 10);
}

#[test]
fn an_executor_clears_abandoned_folders_and_no_others() {
    let site = Site::new();
    let parent = site.home.path().join("a");
    ["skep-executor-gone/job", "mine"].iter().for_each(|name| fs::create_dir_all(parent.join(name)).unwrap());
    let executors = [site.executor("a"), site.executor("a")];
    assert_eq!(fs::read_dir(&parent).unwrap().count(), 3);
    drop(executors);
    assert_eq!(Vec::from_iter(fs::read_dir(&parent).unwrap().map(|entry| entry.unwrap().file_name())), ["mine"]);
}

fn secured(identity: &Certificates, authority: &Certificates) -> String {
    let [certificate, key] = ["server.pem", "server.key"].map(|file| identity.path(file));
    format!("[cluster]\ncertificate = {certificate:?}\nkey = {key:?}\nauthority = {:?}", authority.path("ca.pem"))
}

/// What a server says to a client that is not skep's.
fn refusal(url: String, tls: Option<ClientTlsConfig>) -> Status {
    Runtime::new().unwrap().block_on(async {
        let endpoint = Endpoint::from_shared(url).unwrap().user_agent("skep/0.0.1+other").unwrap();
        let endpoint = tls.into_iter().try_fold(endpoint, Endpoint::tls_config).unwrap();
        let mut client = SchedulerGrpcClient::new(endpoint.connect_lazy());
        client.get_job_status(GetJobStatusParams::default()).await.unwrap_err()
    })
}

#[test]
fn another_build_is_refused_by_name() {
    let site = Site::new();
    let executor = site.executor("a");
    for address in [&site.address, executor.address()] {
        let status = refusal(format!("http://{address}"), None);
        assert_eq!(status.code(), Code::FailedPrecondition);
        assert!(status.message().ends_with("and this one is skep/0.0.1+other"), "{status}");
    }
}

#[test]
fn a_secured_cluster_shuffles_and_admits_only_its_own_certificates() {
    let (ours, theirs) = (Certificates::generate(), Certificates::generate());
    let site = Site::configured(&secured(&ours, &ours));
    let executors = [site.executor("a"), site.executor("b")];
    assert_eq!(sorted(numbers(&site.run(shuffled(tens(4))))), Vec::from_iter(0..40));

    let home = TempDir::new().unwrap();
    for settings in [String::new(), secured(&theirs, &ours), secured(&ours, &theirs)] {
        let stranger = config(home.path(), &settings);
        assert_says(&census(&stranger, &site.address).unwrap_err(), "authority");
        assert_says(&Executor::start(&stranger, &site.options("c")).err().unwrap(), "cannot use the scheduler");
    }

    let read = |file| fs::read(ours.path(file)).unwrap();
    let anonymous = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read("ca.pem")));
    let known = anonymous.clone().identity(Identity::from_pem(read("client.pem"), read("client.key")));
    for address in [&site.address, executors[0].address()] {
        // Only a client that has been let in gets as far as the comparing of builds.
        let is_let_in = |scheme, tls| refusal(format!("{scheme}://{address}"), tls).code() == Code::FailedPrecondition;
        assert!(is_let_in("https", Some(known.clone())));
        assert!(!is_let_in("https", Some(anonymous.clone())) && !is_let_in("http", None));
    }
}

#[test]
fn wrong_certificate_files_are_named() {
    let (home, certificates) = (TempDir::new().unwrap(), Certificates::generate());
    let right = secured(&certificates, &certificates);
    for (settings, part) in [
        (right.replace("server.key", "missing.key"), "missing.key"),
        (right.replace("server.key", "client.key"), "the certificate's own"),
        (right.replace("ca.pem", "config"), "PEM"),
        (right.replace("authority", "#"), "all three"),
    ] {
        assert_says(&Scheduler::start(&config(home.path(), &settings), "localhost:0").err().unwrap(), part);
    }
}
