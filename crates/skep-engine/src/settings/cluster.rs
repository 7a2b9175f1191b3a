//! The keys that say where data is kept, and how to get there. They take effect when a warehouse is opened.

use skep_config::{Config, Hadoop, StorageSettings};
use skep_error::{Error, Result};
use skep_functions::Dialect;

/// What Hadoop's and Hive's clients read starts with one of these.
const FAMILIES: [&str; 6] = ["fs.", "dfs.", "ipc.", "hadoop.", "hive.metastore.", "metastore."];
/// The starts of those that choose a server or a login. The others tune a client.
const DECISIVE: [&str; 11] = [
    "dfs.nameservices",
    "dfs.ha.",
    "dfs.namenode.rpc-address",
    "dfs.namenode.kerberos",
    "dfs.client.use.datanode.hostname",
    "dfs.data.transfer.protection",
    "fs.viewfs.",
    "hadoop.security.authentication",
    "hadoop.rpc.protection",
    "hive.metastore.sasl.enabled",
    "hive.metastore.kerberos.principal",
];
const UMASK: &str = "fs.permissions.umask-mode";
const OBJECT_STORES: [&str; 2] = ["fs.s3", "fs.oss."];
/// The same for the keys of an object store, which may have a bucket's name before these words.
const DECISIVE_WORDS: [&str; 9] =
    ["key", "token", "credentials", "role", "endpoint", "region", "path.style", "ssl", "encryption"];

/// Whether another value of a Hadoop property means another server or another login.
pub fn is_decisive(key: &str) -> bool {
    let starts = |starts: &[&str]| starts.iter().any(|start| key.starts_with(start));
    starts(&DECISIVE) || (starts(&OBJECT_STORES) && DECISIVE_WORDS.iter().any(|it| key.to_lowercase().contains(it)))
}

/// Whether a key is settled once the warehouse is open.
pub(super) fn is_settled(key: &str, dialect: Dialect) -> bool {
    let property = property(key, dialect);
    is_decisive(property) || [Hadoop::DEFAULT_STORE, Hadoop::WAREHOUSE, Hadoop::METASTORE, UMASK].contains(&property)
}

/// Puts a setting into a configuration, if it is one of these keys.
pub(crate) fn configure(config: &mut Config, key: &str, value: &str, dialect: Dialect) -> Result<()> {
    match property(key, dialect) {
        "spark.kerberos.keytab" | "spark.yarn.keytab" if dialect == Dialect::Spark => {
            (config.kerberos.keytab, config.kerberos.cache) = (Some(value.into()), None);
        }
        "spark.kerberos.principal" | "spark.yarn.principal" if dialect == Dialect::Spark => {
            config.kerberos.principal = Some(value.to_owned());
        }
        Hadoop::WAREHOUSE if is_usual_folder(config, value) => {}
        key if FAMILIES.iter().any(|family| key.starts_with(family)) => config.set(key, value, "the script")?,
        _ => {}
    }
    Ok(())
}

/// Refuses a setting that would change a configuration which is in use.
pub(super) fn require_in_force(config: &Config, key: &str, value: &str, dialect: Dialect) -> Result<()> {
    let property = property(key, dialect);
    let wanted = || {
        let mut wanted = config.clone();
        configure(&mut wanted, key, value, dialect).map(|()| wanted)
    };
    let is_in_force = match property {
        Hadoop::DEFAULT_STORE => wanted()?.storage.default == config.storage.default,
        Hadoop::WAREHOUSE => wanted()?.storage.folder() == config.storage.folder(),
        Hadoop::METASTORE => match (wanted()?.catalog.uri, &config.catalog.uri) {
            (Some(wanted), Some(used)) => wanted.split(',').any(|one| used.split(',').any(|other| one == other)),
            (wanted, used) => wanted == *used,
        },
        UMASK if config.storage.default.is_none() => true,
        _ if is_settled(key, dialect) => wanted()?.hadoop.get(property) == config.hadoop.get(property),
        _ => true,
    };
    if is_in_force {
        return Ok(());
    }
    // The value is not shown, since it may be a key.
    let error = Error::unsupported(format!("{key} cannot be changed once the warehouse is open"))
        .hint("for hive, beeline or spark-sql, set it at the top of the script or with --hiveconf")
        .hint(format!("for every command, put it under [hadoop] in config.toml: \"{property}\" = \"VALUE\""));
    Err(match property {
        Hadoop::DEFAULT_STORE | Hadoop::METASTORE => {
            error.hint("if the address should mean skep's own warehouse, list it in local_aliases under [storage]")
        }
        _ => error,
    })
}

/// What `SET key` shows for a key that chooses the warehouse.
pub(crate) fn in_force(config: &Config, key: &str, dialect: Dialect) -> Option<String> {
    match property(key, dialect) {
        Hadoop::DEFAULT_STORE => config.storage.default.clone(),
        Hadoop::WAREHOUSE => config.storage.warehouse.clone(),
        Hadoop::METASTORE => config.catalog.uri.clone(),
        _ => None,
    }
}

fn property(key: &str, dialect: Dialect) -> &str {
    match key {
        "spark.sql.warehouse.dir" if dialect == Dialect::Spark => Hadoop::WAREHOUSE,
        _ => Hadoop::usual_name(key),
    }
}

/// Scripts name Hive's default folder out of habit. With no cluster, its address does not matter.
fn is_usual_folder(config: &Config, value: &str) -> bool {
    let address = value.trim_end_matches('/').strip_suffix(StorageSettings::USUAL_FOLDER);
    let has_cluster = config.storage.default.is_some() || config.catalog.uri.is_some();
    config.storage.warehouse.is_none()
        && address.is_some_and(|it| !has_cluster || it.is_empty() || config.storage.default.as_deref() == Some(it))
}
