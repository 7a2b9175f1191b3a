//! The client of one name service, and the calls to it, which wait out a failover.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hadoop_native::security::KerberosCredentials;
use hdfs_native::{Client, ClientBuilder, HdfsError};
use parking_lot::Mutex;
use skep_config::{Config, Origin};
use skep_error::{Context, Error, Result};

use super::addresses::NameService;
use super::errors::{explain, is_outage, summary};
use crate::storage::runtime;

/// How long a service may be without an active NameNode.
const PATIENCE: Duration = Duration::from_secs(40);
const PAUSE: Duration = Duration::from_millis(500);
/// After one call has given up, those that tidy up after it do not wait again.
const REST: Duration = Duration::from_secs(5);
const AUTHENTICATION: &str = "hadoop.security.authentication";
const USER: &str = "HADOOP_USER_NAME";

/// For properties that are absent, or zero. The client's own time limits add up to many minutes.
const DEFAULTS: [(&str, &str); 4] = [
    ("ipc.client.connect.timeout", "10000"),
    ("ipc.client.rpc-timeout.ms", "15000"),
    ("dfs.client.socket-timeout", "60000"),
    // A cluster of three has no spare DataNode to put into a pipeline.
    ("dfs.client.block.write.replace-datanode-on-failure.best-effort", "true"),
];

pub(super) struct Service {
    pub(super) client: Client,
    pub(super) names: NameService,
    pub(super) login: Login,
    /// When a write last found its pipelines failing, and the replication that it should have had.
    pub(super) broken_pipelines: Mutex<Option<(Instant, u32)>>,
    has_answered: AtomicBool,
    /// When a call last gave up, and why.
    outage: Mutex<Option<(Instant, String)>>,
}

/// What a connection needs besides an address.
pub(super) struct Login {
    pub(super) properties: HashMap<String, String>,
    pub(super) user: Option<String>,
    pub(super) kerberos: KerberosCredentials,
}

impl Login {
    /// Keeps the client from reading Hadoop's files itself: `Config` has done so.
    pub(super) const NO_FILES: &str = "/dev/null";

    pub(super) fn new(config: &Config, names: &NameService) -> Result<Self> {
        let given = config.hadoop.iter().map(|(key, value)| (key.to_owned(), value.trim().to_owned()));
        let mut properties: HashMap<_, _> = given.filter(|(_, value)| !value.is_empty()).collect();
        for (key, value) in DEFAULTS {
            if properties.get(key).is_none_or(|given| given == "0") {
                properties.insert(key.to_owned(), value.to_owned());
            }
        }
        // The client tries each NameNode once, and `Service::call` does the waiting.
        let failovers = names.nodes.len().saturating_sub(1);
        properties.insert("dfs.client.failover.max.attempts".to_owned(), failovers.to_string());
        let nodes = names.nodes.iter().filter_map(|(id, address)| Some((id.as_deref()?, address)));
        let ids: Vec<_> = nodes.clone().map(|(id, _)| id).collect();
        properties.insert(format!("dfs.ha.namenodes.{}", names.name), ids.join(","));
        properties.extend(nodes.map(|(id, at)| (format!("dfs.namenode.rpc-address.{}.{id}", names.name), at.clone())));

        properties.retain(|key, value| key != AUTHENTICATION || !value.eq_ignore_ascii_case("simple"));
        if properties.contains_key(AUTHENTICATION) {
            return Ok(Self { properties, user: None, kerberos: credentials(config)? });
        }
        let user =
            properties.get(USER).cloned().or_else(|| std::env::var(USER).is_ok().then(skep_config::cluster_user_name));
        Ok(Self { properties, user, kerberos: KerberosCredentials::default() })
    }
}

fn credentials(config: &Config) -> Result<KerberosCredentials> {
    let settings = &config.kerberos;
    if settings.principal.is_none() {
        // The library finds by itself what the environment names.
        if [&config.origins.keytab, &config.origins.cache].iter().all(|it| matches!(it, Origin::Environment(_))) {
            return Ok(KerberosCredentials::default());
        }
        return Err(Error::invalid("a Kerberos keytab or ticket cache is named, but no principal")
            .hint("add to config.toml: [kerberos] principal = \"NAME@REALM\""));
    }
    if let Some(keytab) = &settings.keytab {
        std::fs::File::open(keytab).context(|| format!("cannot read the keytab {}", keytab.display()))?;
    }
    let keytab = settings.keytab.as_ref().map(|path| path.to_string_lossy().into_owned());
    Ok(KerberosCredentials { principal: settings.principal.clone(), keytab, cache: settings.cache.clone() })
}

impl Service {
    /// Connects to nothing yet.
    pub(super) fn new(config: &Config, names: NameService) -> Result<Self> {
        let login = Login::new(config, &names)?;
        let mut builder = ClientBuilder::new()
            .with_url(format!("hdfs://{}", names.name))
            .with_config_dir(Login::NO_FILES)
            .with_config(login.properties.clone())
            .with_io_runtime(runtime::handle()?.clone());
        let KerberosCredentials { principal, keytab, cache } = login.kerberos.clone();
        builder = login.user.iter().fold(builder, ClientBuilder::with_user);
        builder = principal.into_iter().fold(builder, ClientBuilder::with_kerberos_principal);
        builder = keytab.into_iter().fold(builder, ClientBuilder::with_kerberos_keytab);
        builder = cache.into_iter().fold(builder, ClientBuilder::with_kerberos_cache);
        let client = builder.build().map_err(|error| explain(error, &names))?;
        Ok(Self {
            client,
            names,
            login,
            broken_pipelines: Mutex::default(),
            has_answered: AtomicBool::new(false),
            outage: Mutex::default(),
        })
    }

    /// Repeats `attempt` while no NameNode is active. Its argument says whether an earlier attempt lost its answer,
    /// and so may have been carried out.
    pub(super) async fn call<T, F>(&self, mut attempt: impl FnMut(bool) -> F) -> Result<T, HdfsError>
    where
        F: Future<Output = Result<T, HdfsError>>,
    {
        if let Some((_, cause)) = self.outage.lock().as_ref().filter(|(when, _)| when.elapsed() < REST) {
            return Err(io::Error::other(cause.clone()).into());
        }
        let (start, mut is_in_doubt) = (Instant::now(), false);
        loop {
            let error = match attempt(is_in_doubt).await {
                Err(error) if is_outage(&error) => error,
                answer => {
                    self.has_answered.store(true, Ordering::Relaxed);
                    return answer;
                }
            };
            let (kind, cause) = match &error {
                HdfsError::IOError(error) => (Some(error.kind()), error.to_string()),
                other => (None, summary(other)),
            };
            let has_spare = self.names.nodes.len() > 1;
            if start.elapsed() >= PATIENCE || !(has_spare || self.has_answered.load(Ordering::Relaxed)) {
                *self.outage.lock() = Some((Instant::now(), cause.clone()));
                return Err(io::Error::other(cause).into());
            }
            is_in_doubt |= kind.is_some_and(|kind| kind != io::ErrorKind::ConnectionRefused);
            if has_spare && kind == Some(io::ErrorKind::TimedOut) && start.elapsed() < PATIENCE / 2 {
                // Only a read moves the client on from a NameNode that has frozen.
                let _ = self.client.get_file_info("/").await;
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// Blocks until work on this service is done.
    pub(super) fn wait<T>(&self, work: impl Future<Output = Result<T, HdfsError>>) -> Result<T> {
        runtime::wait(async { work.await.map_err(|error| explain(error, &self.names)) })
    }

    /// Makes a call that does no harm if it is carried out twice.
    pub(super) fn repeatable<T, F>(&self, mut attempt: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = Result<T, HdfsError>>,
    {
        self.wait(self.call(|_| attempt()))
    }
}
