//! Works out the store, the catalog and the login that are in force.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use skep_error::{Context, Error, Result};

use crate::site_folders::{self, CACHE, KEYTAB, SCHEDULER_VARIABLE};
use crate::variables::{Environment, expand_text, from_process};
use crate::{Config, Hadoop, Origin, Secret, address};

/// How `config.toml` names skep's own store or catalog.
const EMBEDDED: [&str; 2] = ["embedded", "fs/"];
/// In place of a scheduler's address, keeps plans in this process.
pub const NO_SCHEDULER: &str = "local";
const DISCOVERY: &str = "hive.metastore.service.discovery.mode";

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ClusterSettings {
    /// The folders with the cluster's XML files, in place of those that the environment names.
    conf_dirs: Option<Vec<PathBuf>>,
    scheduler: Option<String>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
    authority: Option<PathBuf>,
}

/// The PEM files by which a scheduler, its executors and its clients know each other.
#[derive(Debug, Clone)]
pub struct ClusterTls {
    pub certificate: PathBuf,
    pub key: PathBuf,
    pub authority: PathBuf,
}

/// The `[hadoop]` table. TOML makes tables of a key with dots that is not quoted.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "toml::Table")]
pub(crate) struct WrittenProperties(Vec<(String, Secret)>);

impl TryFrom<toml::Table> for WrittenProperties {
    type Error = String;

    fn try_from(table: toml::Table) -> Result<Self, String> {
        let mut properties = Vec::new();
        for (key, value) in table {
            match value {
                toml::Value::String(text) => properties.push((key, Secret::new(text))),
                toml::Value::Table(inner) => {
                    let inner = Self::try_from(inner)?.0.into_iter();
                    properties.extend(inner.map(|(rest, value)| (format!("{key}.{rest}"), value)));
                }
                toml::Value::Array(_) => return Err(format!("`{key}` is a list: write one string, with commas")),
                other => properties.push((key, Secret::new(other.to_string()))),
            }
        }
        Ok(Self(properties))
    }
}

impl Config {
    /// The address of the scheduler that plans are sent to. Without one they run in this process.
    pub fn scheduler(&self) -> Option<&str> {
        self.cluster.scheduler.as_deref().filter(|&address| address != NO_SCHEDULER)
    }

    pub fn set_scheduler(&mut self, address: Option<String>) {
        self.cluster.scheduler = address;
    }

    pub fn cluster_tls(&self) -> Result<Option<ClusterTls>> {
        let ClusterSettings { certificate, key, authority, .. } = &self.cluster;
        match [certificate, key, authority].map(|file| file.as_ref().map(|file| self.home.join(file))) {
            [Some(certificate), Some(key), Some(authority)] => Ok(Some(ClusterTls { certificate, key, authority })),
            [None, None, None] => Ok(None),
            _ => Err(Error::invalid("[cluster] in config.toml has only some of `certificate`, `key` and `authority`")
                .hint("a secured cluster needs all three")),
        }
    }

    /// Fills in what `config.toml` leaves open, from the cluster's files and the environment.
    pub(crate) fn resolve(&mut self, variable: Environment) -> Result<()> {
        self.origins.files = match &self.cluster.conf_dirs {
            Some(folders) => site_folders::in_folders(folders, &self.home)?,
            None => site_folders::in_environment(variable)?,
        };
        if self.cluster.conf_dirs.as_ref().is_some_and(Vec::is_empty) {
            (self.origins.store, self.origins.catalog) = (Origin::ConfigToml, Origin::ConfigToml);
        }
        for (file, _) in &self.origins.files {
            self.hadoop.read_file(file)?;
        }
        for (key, value) in &self.written_properties.0 {
            let value = expand_text(value.expose(), &from_process).context(|| in_config_toml("hadoop", key))?;
            self.hadoop.set_from(key, &value, Origin::ConfigToml);
        }
        match self.storage.default.take() {
            Some(written) => self.choose_store(&written).context(|| in_config_toml("storage", "default"))?,
            None => self.follow(Hadoop::DEFAULT_STORE)?,
        }
        // A warehouse that stands in for a cluster's store stands in for its metastore too.
        let stands_in = self.storage.default.is_none()
            && self.hadoop.get(Hadoop::DEFAULT_STORE).is_some_and(|address| self.storage.is_local(address));
        match self.catalog.uri.take() {
            Some(written) => self.choose_catalog(&written).context(|| in_config_toml("catalog", "uri"))?,
            None if stands_in && self.hadoop.origin(Hadoop::METASTORE) != Some(&Origin::ConfigToml) => {
                self.origins.catalog = Origin::ConfigToml;
            }
            None => self.follow(Hadoop::METASTORE)?,
        }
        match self.storage.warehouse.take() {
            Some(written) => {
                let folder = expand_text(&written, &from_process).and_then(|folder| address::folder(&folder));
                self.storage.warehouse = Some(folder.context(|| in_config_toml("storage", "warehouse"))?);
                self.origins.warehouse = Origin::ConfigToml;
            }
            None if self.shares_warehouse_folder() => self.follow(Hadoop::WAREHOUSE)?,
            None => {}
        }
        self.origins.scheduler = Origin::ConfigToml;
        if let Some(address) = variable(SCHEDULER_VARIABLE) {
            (self.cluster.scheduler, self.origins.scheduler) = (Some(address), Origin::Environment(SCHEDULER_VARIABLE));
        }
        self.resolve_login(variable);
        self.settle_user();
        Ok(())
    }

    /// Takes a property from the running job. It outranks every file, `config.toml` included.
    pub fn set(&mut self, key: &str, value: &str, option: &str) -> Result<()> {
        self.hadoop.set_from(key, value, Origin::Job(option.to_owned()));
        self.follow_job(Hadoop::usual_name(key.trim()), option).map(|()| self.settle_user())
    }

    /// Takes an XML file from the running job.
    pub fn add_file(&mut self, path: &Path, option: &str) -> Result<()> {
        let before = self.hadoop.clone();
        self.hadoop.read_file(path)?;
        self.origins.files.push((path.to_owned(), Origin::Job(option.to_owned())));
        for key in [Hadoop::DEFAULT_STORE, Hadoop::METASTORE, Hadoop::WAREHOUSE] {
            if self.hadoop.origin(key) != before.origin(key) {
                self.follow_job(key, option)?;
            }
        }
        Ok(())
    }

    /// Where it is said that Hive keeps its catalog in a database, if nothing names a service or chooses a catalog.
    pub fn unserved_metastore(&self) -> Option<&Origin> {
        self.hadoop.origin("javax.jdo.option.ConnectionURL").filter(|_| self.origins.catalog == Origin::Default)
    }

    /// Hive's folder is no place for skep's own warehouse, and without an address it does not lie in `fs/`.
    fn shares_warehouse_folder(&self) -> bool {
        let has_address = self.hadoop.get(Hadoop::WAREHOUSE).is_some_and(|folder| !folder.starts_with('/'));
        self.storage.default.is_some()
            || (self.catalog.uri.is_some() && has_address)
            || self.hadoop.origin(Hadoop::WAREHOUSE) == Some(&Origin::ConfigToml)
    }

    /// A job that only repeats what is in force has not chosen it.
    fn follow_job(&mut self, key: &str, option: &str) -> Result<()> {
        let (storage, catalog, origins) = (self.storage.clone(), self.catalog.clone(), self.origins.clone());
        self.follow(key)?;
        let origin = |is_same, before| if is_same { before } else { Origin::Job(option.to_owned()) };
        let is_same_folder = key != Hadoop::WAREHOUSE || storage.folder() == self.storage.folder();
        self.origins.store = origin(storage.default == self.storage.default, origins.store);
        self.origins.warehouse = origin(is_same_folder, origins.warehouse);
        self.origins.catalog = origin(catalog.uri.is_some() == self.catalog.uri.is_some(), origins.catalog);
        Ok(())
    }

    /// Puts a property in force, if it is one that chooses a store, a folder or a catalog.
    fn follow(&mut self, key: &str) -> Result<()> {
        let value = self.hadoop.get(key).filter(|value| !value.is_empty()).map(str::to_owned);
        let Some((value, origin)) = value.zip(self.hadoop.origin(key).cloned()) else { return Ok(()) };
        let place = format!("cannot use {key} from {origin}");
        let followed = match key {
            Hadoop::DEFAULT_STORE => self.follow_store(&value, origin),
            Hadoop::METASTORE => self.follow_metastore(&value, origin),
            Hadoop::WAREHOUSE => address::folder(&value).map(|folder| {
                (self.storage.warehouse, self.origins.warehouse) = (Some(folder), origin);
            }),
            _ => Ok(()),
        };
        followed.context(|| place)
    }

    fn follow_store(&mut self, value: &str, origin: Origin) -> Result<()> {
        let is_machine = value == "local" || value.to_ascii_lowercase().starts_with("file:");
        if is_machine && matches!(origin, Origin::Job(_)) {
            return Err(Error::unsupported("the machine's own files cannot be the default store")
                .hint("write file:// before each path that is on this machine"));
        }
        // The first is Hadoop's own default, which says that there is no cluster. The second is whatever is in force.
        if is_machine || value.trim_end_matches('/') == "hdfs:" {
            return Ok(());
        }
        // Hadoop still takes a bare host and port, and passes over a path.
        let value = if value.contains('/') { value.to_owned() } else { format!("hdfs://{value}") };
        let address = if self.storage.is_local(&value) { None } else { Some(address::store(&value)?.0) };
        self.storage.default = address.filter(|address| !self.storage.is_local(address));
        self.origins.store = if self.storage.default.is_some() { origin } else { Origin::ConfigToml };
        Ok(())
    }

    fn follow_metastore(&mut self, value: &str, origin: Origin) -> Result<()> {
        if self.storage.is_local(value) || address::items(value).any(|address| self.storage.is_local(address)) {
            (self.catalog.uri, self.origins.catalog) = (None, Origin::ConfigToml);
        } else if self.hadoop.get(DISCOVERY).is_some_and(|mode| mode.eq_ignore_ascii_case("zookeeper")) {
            return Err(Error::unsupported("skep does not look up a metastore in ZooKeeper")
                .hint("name the metastores under [catalog] in config.toml: uri = \"thrift://host:9083\""));
        } else {
            (self.catalog.uri, self.origins.catalog) = (Some(address::metastores(value)?), origin);
        }
        Ok(())
    }

    fn choose_store(&mut self, written: &str) -> Result<()> {
        self.origins.store = Origin::ConfigToml;
        let Some(written) = unless_embedded(written)? else { return Ok(()) };
        let (address, path) = address::store(&written).map_err(|error| error.hint("skep's own fs/ is \"embedded\""))?;
        // It would look like a fence around all that skep writes, and `/tmp/x` would lie outside it.
        if !path.is_empty() {
            return Err(Error::invalid("it holds a path, and a store has none")
                .hint(format!("write default = \"{address}\", and for new databases warehouse = \"/{path}\"")));
        }
        if self.storage.is_local(&address) {
            return Err(Error::invalid(format!("local_aliases also lists {address}, which makes it mean fs/"))
                .hint("take it out of one of the two"));
        }
        self.storage.default = Some(address);
        Ok(())
    }

    fn choose_catalog(&mut self, written: &str) -> Result<()> {
        self.origins.catalog = Origin::ConfigToml;
        let uri = unless_embedded(written)?.map(|uri| address::metastores(&uri)).transpose();
        self.catalog.uri = uri.map_err(|error| error.hint("skep's own catalog is \"embedded\""))?;
        Ok(())
    }

    fn resolve_login(&mut self, variable: Environment) {
        let login = &mut self.kerberos;
        // A login that is configured is not mixed with that of whoever runs the command.
        if login.keytab.is_some() || login.cache.is_some() {
            login.keytab = login.keytab.as_deref().map(|keytab| self.home.join(keytab));
            (self.origins.keytab, self.origins.cache) = (Origin::ConfigToml, Origin::ConfigToml);
        } else {
            login.keytab = variable(KEYTAB).map(|name| name.strip_prefix("FILE:").unwrap_or(&name).into());
            login.cache = variable(CACHE);
            (self.origins.keytab, self.origins.cache) = (Origin::Environment(KEYTAB), Origin::Environment(CACHE));
        }
    }
}

fn unless_embedded(written: &str) -> Result<Option<String>> {
    let text = expand_text(written, &from_process)?;
    Ok(Some(text).filter(|text| !EMBEDDED.iter().any(|name| text.trim().eq_ignore_ascii_case(name))))
}

fn in_config_toml(table: &str, key: &str) -> String {
    format!("cannot use `{key}` under [{table}] in config.toml")
}
