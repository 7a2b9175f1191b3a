//! Tries each server, all at once, and waits only so long.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant, SystemTime};
use std::{io, process, thread};

use serde::Serialize;
use skep_config::{Config, Origin};
use skep_databases::Source;
use skep_error::{Context, Error, Result};
use skep_terminal::count;
use skep_warehouse::{Location, NameNode, StoreKind, Subject, Warehouse};

use super::settings::buckets;

type Attempt = Box<dyn FnOnce(&Warehouse) -> Result<String> + Send>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Status {
    Ok,
    /// Jobs can still run.
    Warning,
    Failed,
}

#[derive(Serialize)]
pub(super) struct Finding {
    pub(super) status: Status,
    pub(super) subject: String,
    pub(super) message: String,
    pub(super) hints: Vec<String>,
}

impl Finding {
    fn of(subject: &str, outcome: Result<String, &Error>, if_wrong: Status) -> Self {
        let (status, message, mut hints) = match outcome {
            Ok(message) => (Status::Ok, message, Vec::new()),
            Err(error) => (if_wrong, error.to_string(), error.hints().to_vec()),
        };
        hints.retain(|hint| !hint.contains("`skep doctor`"));
        Self { status, subject: subject.to_owned(), message, hints }
    }
}

/// A thread that overstays is left behind, and ends with the program.
#[derive(Default)]
struct Trials(Vec<(String, Status, Receiver<Result<String>>)>);

impl Trials {
    fn start(&mut self, subject: &str, if_wrong: Status, trial: impl FnOnce() -> Result<String> + Send + 'static) {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(trial()));
        self.0.push((subject.to_owned(), if_wrong, receiver));
    }

    fn finish(self, patience: Duration) -> impl Iterator<Item = Finding> {
        let deadline = Instant::now() + patience;
        self.0.into_iter().map(move |(subject, if_wrong, receiver)| {
            let outcome =
                receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())).unwrap_or_else(|_| {
                    Err(Error::external(format!("no answer within {}", count(patience.as_secs(), "second")))
                        .hint("check the address, that the server runs, and that no firewall is in the way")
                        .hint("to wait for the client's own verdict, raise --timeout"))
                });
            Finding::of(&subject, outcome.as_ref().cloned(), if_wrong)
        })
    }

    fn try_connections(&mut self, config: &Config) {
        for name in config.connection_names() {
            let connection = config.connection(name);
            self.start(&format!("connection {name}"), Status::Failed, move || {
                let (connection, started) = (connection?, Instant::now());
                Source::connect(&connection)?;
                Ok(format!("logged in to {connection} in {} ms", started.elapsed().as_millis()))
            });
        }
    }

    fn try_warehouse(&mut self, warehouse: Warehouse) {
        let warehouse = Arc::new(warehouse);
        let config = warehouse.config();
        let mut start = |subject: &str, if_wrong, trial: Attempt| {
            let warehouse = Arc::clone(&warehouse);
            self.start(subject, if_wrong, move || trial(&warehouse));
        };
        start("catalog", Status::Failed, Box::new(list_databases));
        for uri in config.catalog.uri.iter().filter(|list| list.contains(',')).flat_map(|list| list.split(',')) {
            let mut alone = already_chosen(config);
            alone.catalog.uri = Some(uri.to_owned());
            start(uri, Status::Warning, Box::new(move |_| list_databases(&Warehouse::open(&alone)?)));
        }
        let default = config.storage.default.clone();
        for address in
            default.iter().cloned().chain(buckets(config).into_iter().filter(|it| Some(it) != default.as_ref()))
        {
            start(&format!("store {address}"), Status::Failed, Box::new(move |warehouse| reach(warehouse, &address)));
        }
        for service in config.hadoop.get("dfs.nameservices").unwrap_or_default().split(',').map(str::trim) {
            // A name service that is not well defined fails the trial of its store.
            for node in NameNode::all(config, service).unwrap_or_default() {
                let Some(id) = &node.id else { continue };
                let subject = format!("NameNode {id} of {service}");
                let ask = move |it: &Warehouse| Ok(format!("{} at {}", node.state(it.config())?, node.address));
                start(&subject, Status::Warning, Box::new(ask));
            }
        }
        start("warehouse folder", Status::Failed, Box::new(write_in_folder));
        start("journal", Status::Warning, Box::new(read_journal));
    }
}

/// The connections can still be tried if only the cluster's files are at fault.
pub(super) fn of_broken_configuration(error: &Error, patience: Duration) -> Vec<Finding> {
    let mut trials = Trials::default();
    if let Ok(config) = Config::find_home().and_then(|home| Config::load_from(&home)) {
        trials.try_connections(&config);
    }
    [Finding::of("configuration", Err(error), Status::Failed)].into_iter().chain(trials.finish(patience)).collect()
}

pub(super) fn of_everything(config: &Config, patience: Duration) -> Vec<Finding> {
    let (mut findings, mut trials) = (Vec::new(), Trials::default());
    trials.try_connections(config);
    if let Some(address) = config.scheduler().map(str::to_owned) {
        let config = config.clone();
        trials.start("scheduler", Status::Failed, move || count_executors(&config, &address));
    }
    let opened = Warehouse::open(config);
    let outcome = opened.as_ref().map(|_| "it names one warehouse".to_owned());
    findings.push(Finding::of("configuration", outcome, Status::Failed));
    findings.extend(mismatch(config).map(|error| Finding::of("configuration", Err(&error), Status::Warning)));
    findings.extend(kerberos(config));
    // The servers are worth trying even while it is not settled that they are the ones to use.
    if let Ok(warehouse) = opened.or_else(|_| Warehouse::open(&already_chosen(config))) {
        trials.try_warehouse(warehouse);
    }
    findings.extend(trials.finish(patience));
    findings
}

fn already_chosen(config: &Config) -> Config {
    let mut config = config.clone();
    (config.origins.store, config.origins.catalog) = (Origin::ConfigToml, Origin::ConfigToml);
    config
}

/// Half a cluster is rarely meant, unless it was asked for.
fn mismatch(config: &Config) -> Option<Error> {
    let is_open = |origin: &Origin| *origin == Origin::Default;
    if config.storage.default.is_some() && is_open(&config.origins.catalog) && config.unserved_metastore().is_none() {
        Some(Error::invalid("no metastore is named, so Hive and Spark will not see skep's tables").hint(
            "set HIVE_CONF_DIR, or put under [catalog] in config.toml: uri = \"thrift://host:9083\" or \"embedded\"",
        ))
    } else if config.catalog.uri.is_some() && is_open(&config.origins.store) {
        Some(
            Error::invalid("a metastore is named and no store, so paths without a scheme are in this machine's fs/")
                .hint("set HADOOP_CONF_DIR, or put under [storage] in config.toml: default = \"hdfs://namenode:8020\""),
        )
    } else {
        None
    }
}

/// Tickets are tried by the servers themselves. This finds what they would report less clearly, or not at all.
fn kerberos(config: &Config) -> Option<Finding> {
    let is_secured = config.hadoop.is_on("hive.metastore.sasl.enabled")
        || config.hadoop.get("hadoop.security.authentication").is_some_and(|it| it.eq_ignore_ascii_case("kerberos"));
    let finding = |error: Error, status| Some(Finding::of("Kerberos", Err(&error), status));
    let keytab =
        config.kerberos.keytab.as_ref().filter(|_| is_secured || config.origins.keytab == Origin::ConfigToml)?;
    let shown = keytab.display();
    match File::open(keytab).and_then(|file| file.metadata()).context(|| format!("cannot read the keytab {shown}")) {
        _ if !is_secured => finding(
            Error::invalid("a keytab is named, and no server is said to ask for Kerberos")
                .hint("on a secured cluster, core-site.xml sets hadoop.security.authentication to kerberos"),
            Status::Warning,
        ),
        Err(error) => finding(error, Status::Failed),
        Ok(file) if file.permissions().mode() & 0o004 != 0 => finding(
            Error::invalid(format!("every user can read the keytab {shown}")).hint("take that right away: chmod o-r"),
            Status::Warning,
        ),
        Ok(_) => None,
    }
}

#[cfg(feature = "cluster")]
fn count_executors(config: &Config, scheduler: &str) -> Result<String> {
    let skep_cluster::Census { executors, slots } = skep_cluster::census(config, scheduler)?;
    Ok(format!("{} with {} at {scheduler}", count(executors.into(), "executor"), count(slots.into(), "slot")))
}

#[cfg(not(feature = "cluster"))]
fn count_executors(_: &Config, _: &str) -> Result<String> {
    Err(skep_engine::remote::not_built())
}

fn list_databases(warehouse: &Warehouse) -> Result<String> {
    let databases = warehouse.catalog().database_names()?;
    let place = warehouse.config().catalog.uri.as_ref().map_or("the embedded catalog", |_| "the metastore");
    Ok(format!("{} in {place}", count(databases.len() as u64, "database")))
}

fn reach(warehouse: &Warehouse, address: &str) -> Result<String> {
    let entries = warehouse.storage().list(&warehouse.locate(address)?)?;
    Ok(format!("{} at its root", count(entries.len() as u64, "name")))
}

/// Leaves nothing behind. A folder that is missing is not made, since it would belong to whoever ran this.
fn write_in_folder(warehouse: &Warehouse) -> Result<String> {
    const CONTENTS: &str = "skep doctor";
    let (storage, folder) = (warehouse.storage(), warehouse.folder()?);
    if folder.store() == StoreKind::Embedded {
        storage.create_folder(&Location::root())?;
    }
    let mut place = folder.clone();
    while let Some(parent) = place.parent().filter(|_| folder.store() != StoreKind::S3) {
        if storage.stat(&place)?.is_some() {
            break;
        }
        place = parent;
    }
    let nanoseconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let file = place.join(&format!(".skep-doctor-{}-{nanoseconds}", process::id()));
    let written = storage.put_new(&file, CONTENTS.as_bytes());
    let read = written.and_then(|_| Ok(io::read_to_string(storage.open(&file)?)?));
    let removed = storage.remove(&file);
    if read? != CONTENTS {
        return Err(Error::external(format!("{file} did not read as it was written")));
    }
    removed.map(|()| match place == folder {
        true => format!("wrote, read and removed a file in {folder}"),
        false => format!("{folder} is yet to be made; wrote, read and removed a file in {place}"),
    })
}

fn read_journal(warehouse: &Warehouse) -> Result<String> {
    let writes = warehouse.unfinished_writes()?;
    if writes.is_empty() {
        return Ok("no write is unfinished".to_owned());
    }
    let names = |subjects: &[Subject]| subjects.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let writes: Vec<_> = writes.iter().map(|(id, subjects)| format!("{id} ({})", names(subjects))).collect();
    Err(Error::external(format!("committed and not yet finished: {}", writes.join(", ")))
        .hint("unless their jobs are still running, finish them with `skep recover`"))
}
