//! `haadmin`, `dfsadmin -safemode` and `getconf`. With no cluster, `fs/` answers as one that is always ready.

use std::thread;
use std::time::Duration;

use itertools::Itertools;
use skep_config::{Config, Hadoop, names_a_secret};
use skep_error::{Error, Result};
use skep_terminal::print;
use skep_warehouse::{NameNode, SafeMode};

use super::paths::default_address;

/// Hadoop's own values, for the properties that scripts ask about.
const DEFAULTS: [(&str, &str); 4] = [
    ("dfs.replication", "3"),
    ("dfs.blocksize", "134217728"),
    ("fs.permissions.umask-mode", "022"),
    ("hadoop.security.authentication", "simple"),
];

#[derive(Debug)]
pub(super) enum Question {
    /// Of one NameNode by its id, or of all.
    State {
        service: Option<String>,
        id: Option<String>,
    },
    SafeMode(SafeMode),
    SafeModeEnd,
    Property(String),
    Hosts,
    Addresses,
}

impl Question {
    pub(super) fn answer(&self, config: &Config) -> Result<()> {
        match self {
            Self::State { service, id } => match (name_nodes(config, service.as_deref())?, id) {
                (None, Some(_)) => print("active"),
                (None, None) => print(format!("{:<50} {:<10}", default_address(config), "active")),
                (Some(nodes), _) if nodes.iter().any(|node| node.id.is_none()) => {
                    Err(Error::invalid("HA is not enabled for this namenode")
                        .hint("set HADOOP_CONF_DIR to the folder whose hdfs-site.xml has dfs.ha.namenodes"))
                }
                (Some(nodes), Some(id)) => print(with_id(&nodes, id)?.state(config)?),
                (Some(nodes), None) => nodes.iter().try_for_each(|node| {
                    let failed = |error| format!("Failed to connect: {error}");
                    let state = node.state(config).map_or_else(failed, |state| state.to_string());
                    print(format!("{:<50} {state:<10}", node.address))
                }),
            },
            Self::SafeMode(action) => safe_mode(config, *action, false),
            Self::SafeModeEnd => safe_mode(config, SafeMode::Get, true),
            Self::Property(key) => print(property(config, key)?),
            Self::Hosts => {
                let nodes = all_name_nodes(config)?;
                print(nodes.iter().map(|node| node.address.rsplit_once(':').map_or("", |(host, _)| host)).join(" "))
            }
            Self::Addresses => print(all_name_nodes(config)?.iter().map(|node| &node.address).join("\n")),
        }
    }
}

fn listed_services(config: &Config) -> impl Iterator<Item = &str> {
    config.hadoop.get("dfs.nameservices").unwrap_or_default().split(',').map(str::trim).filter(|name| !name.is_empty())
}

/// Those of the service that is named, or that is the default store, or the only one. `None` if that means `fs/`.
fn name_nodes(config: &Config, named: Option<&str>) -> Result<Option<Vec<NameNode>>> {
    let default = config.storage.default.as_deref().and_then(|address| address.strip_prefix("hdfs://"));
    let name = match (named.or(default), &listed_services(config).collect_vec()[..]) {
        (Some(name), _) | (None, &[name]) => name,
        (None, []) => return Ok(None),
        (None, names) => {
            return Err(Error::invalid(format!("there are several name services: {}", names.join(", ")))
                .hint("name one with -ns, or with -fs hdfs://NAME"));
        }
    };
    let is_known = default == Some(name) || config.hadoop.get(&format!("dfs.ha.namenodes.{name}")).is_some();
    match is_known {
        _ if config.storage.is_local(&format!("hdfs://{name}")) => Ok(None),
        true => NameNode::all(config, name).map(Some),
        false if config.storage.default.is_none() => Ok(None),
        false => Err(Error::not_found(format!("the name service {name} is not configured"))
            .suggest(name, listed_services(config))),
    }
}

fn all_name_nodes(config: &Config) -> Result<Vec<NameNode>> {
    let mut nodes = Vec::new();
    for service in listed_services(config).map(Some).chain([None]) {
        if service.is_some() || nodes.is_empty() {
            nodes.extend(name_nodes(config, service)?.into_iter().flatten());
        }
    }
    let none = || Error::not_found("no NameNode is configured").hint("set HADOOP_CONF_DIR to the cluster's folder");
    if nodes.is_empty() { Err(none()) } else { Ok(nodes) }
}

fn with_id<'a>(nodes: &'a [NameNode], id: &str) -> Result<&'a NameNode> {
    nodes.iter().find(|node| node.id.as_deref() == Some(id)).ok_or_else(|| {
        Error::not_found(format!("Unable to determine service address for namenode '{id}'"))
            .hint(format!("the NameNodes are {}", nodes.iter().filter_map(|node| node.id.as_ref()).join(", ")))
    })
}

fn safe_mode(config: &Config, action: SafeMode, waits: bool) -> Result<()> {
    let Some(nodes) = name_nodes(config, None)? else { return print("Safe mode is OFF") };
    nodes.iter().try_for_each(|node| {
        let mut is_on = node.safe_mode(config, action)?;
        while is_on && waits {
            thread::sleep(Duration::from_secs(2));
            is_on = node.safe_mode(config, action)?;
        }
        let place = if node.id.is_some() { format!(" in {}", node.address) } else { String::new() };
        print(format!("Safe mode is {}{place}", if is_on { "ON" } else { "OFF" }))
    })
}

fn property<'a>(config: &'a Config, key: &str) -> Result<&'a str> {
    let key = Hadoop::usual_name(key);
    if key == Hadoop::DEFAULT_STORE {
        return Ok(default_address(config));
    }
    if names_a_secret(key) {
        return Err(Error::refused(format!("{key} is a secret, and skep prints none")));
    }
    let default = || DEFAULTS.iter().find(|(name, _)| *name == key).map(|(_, value)| *value);
    config.hadoop.get(key).or_else(default).ok_or_else(|| Error::not_found(format!("Configuration {key} is missing.")))
}
