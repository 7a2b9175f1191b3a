//! Tries each server, all at once, and waits only so long.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;
use skep_config::{Config, Origin};
use skep_error::{Context, Error, Result};
use skep_terminal::count;
use skep_warehouse::{NameNode, Warehouse};

use super::probes::{count_executors, list_databases, log_in, reach, read_journal, write_in_folder};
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
            self.start(&format!("connection {name}"), Status::Failed, move || log_in(&connection?));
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
