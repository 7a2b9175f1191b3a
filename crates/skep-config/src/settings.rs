//! `$SKEP_HOME` and its `config.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use serde::{Deserialize, Serialize};
use skep_error::{Context, Error, Result};

use crate::cluster::{ClusterSettings, WrittenProperties};
use crate::{Connection, Hadoop, Origins, Secret};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Holds the configuration, the catalog and `fs/`. Always absolute.
    #[serde(skip)]
    pub home: PathBuf,
    pub storage: StorageSettings,
    pub catalog: CatalogSettings,
    pub kerberos: KerberosSettings,
    pub s3: crate::S3Settings,
    #[serde(skip)]
    pub hadoop: Hadoop,
    #[serde(skip)]
    pub origins: Origins,
    pub(crate) cluster: ClusterSettings,
    #[serde(rename = "hadoop")]
    pub(crate) written_properties: WrittenProperties,
    pub engine: EngineSettings,
    /// What each Java class stands for: a function's name, or `(parameters) -> expression`.
    pub functions: BTreeMap<String, String>,
    connections: BTreeMap<String, Secret>,
    tables: BTreeMap<String, Tolerance>,
}

/// The ways out of a refusal. Each is off unless the user turns it on, with a flag or for one table.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tolerance {
    /// Written in place of each delimiter and line break that a text file cannot hold.
    pub replace_delimiters: Option<String>,
    /// Whether a value may lose the digits that its column has no room for.
    pub round: bool,
    /// How many rows that do not fit may be set aside.
    pub max_rejects: Option<u64>,
    /// Whether an export may write to a table that cannot roll back.
    pub non_atomic: bool,
}

impl Tolerance {
    /// These choices, and `settings` for those that were not made.
    #[must_use]
    pub fn or(self, settings: Self) -> Self {
        Self {
            replace_delimiters: self.replace_delimiters.or(settings.replace_delimiters),
            round: self.round || settings.round,
            max_rejects: self.max_rejects.or(settings.max_rejects),
            non_atomic: self.non_atomic || settings.non_atomic,
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StorageSettings {
    /// The address of the store where paths without a scheme live. `None` is `fs/`.
    pub default: Option<String>,
    /// The folder for new databases, where the catalog does not name one.
    pub warehouse: Option<String>,
    /// Addresses in old scripts, such as `hdfs://` and `jdbc:hive2://` ones, that now mean this warehouse.
    pub local_aliases: Vec<String>,
    /// How long replaced and dropped files are kept.
    pub trash_hours: u32,
    /// On a shared warehouse, how long this machine's jobs may be silent before others take their locks.
    pub lease_seconds: u32,
}

impl StorageSettings {
    /// Where Hive keeps databases unless it is told otherwise.
    pub const USUAL_FOLDER: &str = "/user/hive/warehouse";

    /// The folder for new databases, without its address if that is the default store's.
    pub fn folder(&self) -> &str {
        let folder = self.warehouse.as_deref().unwrap_or(Self::USUAL_FOLDER);
        let path = self.default.as_ref().and_then(|store| folder.strip_prefix(store)).filter(|it| it.starts_with('/'));
        Some(path.unwrap_or(folder).trim_end_matches('/')).filter(|folder| !folder.is_empty()).unwrap_or("/")
    }

    /// Whether this warehouse stands in for the server at an address.
    pub fn is_local(&self, address: &str) -> bool {
        let address = address.trim_end_matches('/');
        self.local_aliases.iter().any(|alias| alias.trim_end_matches('/').eq_ignore_ascii_case(address))
    }
}

impl Default for StorageSettings {
    fn default() -> Self {
        Self { default: None, warehouse: None, local_aliases: Vec::new(), trash_hours: 24, lease_seconds: 60 }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CatalogSettings {
    /// One or more `thrift://` addresses of a Hive Metastore, with commas between. `None` is the embedded catalog.
    pub uri: Option<String>,
}

/// Who to be on a secured cluster. With neither a keytab nor a cache, it is whoever ran `kinit`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KerberosSettings {
    pub principal: Option<String>,
    pub keytab: Option<PathBuf>,
    pub cache: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EngineSettings {
    /// What sorts, joins and aggregates may hold.
    pub memory_mb: Option<usize>,
}

impl Config {
    /// The configuration in skep's home, and that of the cluster which it or the environment points at.
    pub fn load() -> Result<Self> {
        Self::load_with(&Self::find_home()?, |name| env::var(name).ok().filter(|value| !value.is_empty()))
    }

    /// `$SKEP_HOME`, or else `skep` in the user's data folder.
    pub fn find_home() -> Result<PathBuf> {
        let home = env::var_os("SKEP_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        home.or_else(|| Some(dirs::data_dir()?.join("skep"))).ok_or_else(|| {
            Error::not_found("this user has no data folder").hint("set SKEP_HOME to the folder for the warehouse")
        })
    }

    /// The configuration in a folder. It joins a cluster only if its `config.toml` says so.
    pub fn load_from(home: &Path) -> Result<Self> {
        Self::load_with(home, |_| None)
    }

    /// `variable` is asked for [`crate::CLUSTER_VARIABLES`].
    pub fn load_with(home: &Path, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let home = std::path::absolute(home)?;
        let path = home.join("config.toml");
        let config = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            text => text.map_err(Error::from).and_then(|text| Self::parse(&text)),
        };
        let mut config = Self { home, ..config.context(|| format!("cannot read {}", path.display()))? };
        config.resolve(&variable)?;
        Ok(config)
    }

    fn parse(text: &str) -> Result<Self> {
        toml::from_str(text).map_err(|error| {
            // The library's own message quotes the line and the value, and either may hold a password.
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let cause = match (error.message().split_once('"'), error.message().rsplit_once('"')) {
                (Some((start, rest)), Some((_, end))) if rest.contains('"') => format!("{}{end}", start.trim_end()),
                _ => error.message().to_owned(),
            };
            Error::invalid(format!("line {}: {cause}", before.matches('\n').count() + 1))
        })
    }

    /// The settings under `[tables."database.table"]`, in any case. A folder also has those of the folders above it.
    pub fn tolerance(&self, table: &str) -> Tolerance {
        let table = table.to_lowercase();
        let parents = table.rmatch_indices('/').map(|(end, _)| &table[..end]);
        let own = |place| self.tables.iter().find(|(name, _)| name.to_lowercase().trim_end_matches('/') == place);
        let found = [table.as_str()].into_iter().chain(parents).filter_map(own);
        found.map(|(_, tolerance)| tolerance.clone()).reduce(Tolerance::or).unwrap_or_default()
    }

    /// A database URL, or the name of one under `[connections]`.
    pub fn connection(&self, url_or_name: &str) -> Result<Connection> {
        if let Some(url) = self.connections.get(url_or_name) {
            let connection = Connection::from_setting(url.expose());
            return connection.context(|| format!("cannot use the connection `{url_or_name}`"));
        }
        if url_or_name.contains([':', '@']) {
            return Connection::parse(url_or_name);
        }
        Err(Error::usage(format!("`{url_or_name}` is neither a database URL nor a configured connection"))
            .suggest(url_or_name, self.connections.keys())
            .hint("write mysql://user:password@host/database or sqlite://path/to/file.db"))
    }

    pub fn connection_names(&self) -> impl Iterator<Item = &str> {
        self.connections.keys().map(String::as_str)
    }

    pub fn has_connection(&self, name: &str) -> bool {
        self.connections.contains_key(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_file_is_placed_without_showing_its_secrets() {
        for text in [
            "\nconnections = \"mysql://etl:hunter2@db/shop\"",
            "[connections]\nshop = mysql://etl:hunter2@db/shop",
            "[connections]\nshop = \"mysql://etl:hunter2@db/shop",
        ] {
            let message = Config::parse(text).unwrap_err().to_string();
            assert!(message.starts_with("line 2: ") && !message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let config = Config::parse("\u{feff}[connections]\r\nshop = \"mysql://etl@db/shop\"\r\n").unwrap();
        assert_eq!(config.connection("shop").unwrap().to_string(), "mysql://etl@db:3306/shop");
        assert_eq!(config.connection("shpo").unwrap_err().hints()[0], "did you mean `shop`?");
    }

    #[test]
    fn a_folder_has_the_settings_of_the_nearest_above_it() {
        let text = "[tables.'/db/']\nmax_rejects = 1\nround = true\n[tables.'/db/orders']\nmax_rejects = 2";
        let config = Config::parse(text).unwrap();
        let of = |folder| (config.tolerance(folder).max_rejects, config.tolerance(folder).round);
        assert_eq!(of("/db/orders/2024-03-01"), (Some(2), true));
        assert_eq!(of("/db/orders_old"), (Some(1), true));
        assert_eq!(of("/dbx"), (None, false));
    }

    #[test]
    fn an_unknown_setting_is_refused() {
        assert!(Config::parse("[storage]\ntrash_hour = 1").unwrap_err().to_string().contains("trash_hours"));
    }
}
