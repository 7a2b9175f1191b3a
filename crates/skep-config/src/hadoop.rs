//! The properties that Hadoop's and Hive's own configuration files give.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use skep_error::Result;

use crate::{Origin, Secret, cluster_user_name, site_file, user_name};

/// As in Hadoop. It also ends a cycle.
const MAX_SUBSTITUTIONS: usize = 20;

/// Other names of the properties that skep reads, each with the name that it keeps them under.
const OTHER_NAMES: [(&str, &str); 14] = [
    ("fs.default.name", Hadoop::DEFAULT_STORE),
    ("dfs.block.size", "dfs.blocksize"),
    ("dfs.umaskmode", "fs.permissions.umask-mode"),
    ("dfs.socket.timeout", "dfs.client.socket-timeout"),
    ("dfs.federation.nameservices", "dfs.nameservices"),
    ("dfs.write.packet.size", "dfs.client-write-packet-size"),
    ("io.bytes.per.checksum", "dfs.bytes-per-checksum"),
    ("metastore.thrift.uris", Hadoop::METASTORE),
    ("metastore.warehouse.dir", Hadoop::WAREHOUSE),
    ("metastore.sasl.enabled", "hive.metastore.sasl.enabled"),
    ("metastore.kerberos.principal", "hive.metastore.kerberos.principal"),
    ("metastore.client.socket.timeout", "hive.metastore.client.socket.timeout"),
    ("metastore.thrift.framed.transport.enabled", "hive.metastore.thrift.framed.transport.enabled"),
    ("metastore.service.discovery.mode", "hive.metastore.service.discovery.mode"),
];

/// Values are trimmed, and their variables are filled in. A property's other names all find it.
#[derive(Debug, Clone, Default)]
pub struct Hadoop {
    properties: BTreeMap<String, Property>,
}

/// Values are secrets, since some are keys and passwords.
#[derive(Debug, Clone)]
struct Property {
    written: Secret,
    value: Secret,
    origin: Origin,
    is_final: bool,
}

impl Hadoop {
    pub const DEFAULT_STORE: &str = "fs.defaultFS";
    pub const WAREHOUSE: &str = "hive.metastore.warehouse.dir";
    pub const METASTORE: &str = "hive.metastore.uris";

    /// The name under which a property is kept.
    pub fn usual_name(key: &str) -> &str {
        OTHER_NAMES.iter().find(|(other, _)| *other == key).map_or(key, |(_, usual)| usual)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.properties.get(Self::usual_name(key)).map(|property| property.value.expose())
    }

    /// Whether a property is `true`.
    pub fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn origin(&self, key: &str) -> Option<&Origin> {
        self.properties.get(Self::usual_name(key)).map(|property| &property.origin)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.properties.iter().map(|(key, property)| (key.as_str(), property.value.expose()))
    }

    /// Changes only the property. [`crate::Config::set`] also changes what follows from it.
    pub fn set(&mut self, key: &str, value: &str) {
        self.set_from(key, value, Origin::Job("the job".to_owned()));
    }

    /// As in Hadoop, `final` holds only against later files.
    pub(crate) fn set_from(&mut self, key: &str, value: &str, origin: Origin) {
        self.insert(key, value, origin, false);
        self.expand();
    }

    pub(crate) fn read_file(&mut self, path: &Path) -> Result<()> {
        for entry in site_file::read(path)? {
            match self.properties.get_mut(Self::usual_name(&entry.name)) {
                Some(earlier) if earlier.is_final => {}
                // An empty value leaves an earlier one standing.
                Some(earlier) if entry.value.is_empty() => earlier.is_final = entry.is_final,
                None if entry.value.is_empty() => {}
                _ => self.insert(&entry.name, &entry.value, entry.origin, entry.is_final),
            }
        }
        self.expand();
        Ok(())
    }

    fn insert(&mut self, key: &str, value: &str, origin: Origin, is_final: bool) {
        let value = Secret::new(value.trim());
        let property = Property { written: value.clone(), value, origin, is_final };
        self.properties.insert(Self::usual_name(key.trim()).to_owned(), property);
    }

    fn expand(&mut self) {
        let templates = self.properties.iter().filter(|(_, property)| property.written.expose().contains("${"));
        let values: Vec<_> = templates.map(|(key, it)| (key.clone(), self.expanded(it.written.expose()))).collect();
        for (key, value) in values {
            self.properties.entry(key).and_modify(|property| property.value = Secret::new(value));
        }
    }

    /// Works from the innermost variable out, and stops at the first that has no value.
    fn expanded(&self, written: &str) -> String {
        let mut text = written.to_owned();
        for _ in 0..MAX_SUBSTITUTIONS {
            let end = text.find("${").and_then(|first| Some(first + text[first..].find('}')?));
            let Some((start, end)) = end.and_then(|end| Some((text[..end].rfind("${")?, end))) else { break };
            let Some(value) = self.variable(&text[start + 2..end]) else { break };
            text.replace_range(start..=end, &value);
        }
        text
    }

    fn variable(&self, name: &str) -> Option<String> {
        if let Some(name) = name.strip_prefix("env.").or_else(|| name.strip_prefix("env:")) {
            return match (name.split_once(":-"), name.split_once('-')) {
                (Some((name, default)), _) => {
                    env::var(name).ok().filter(|value| !value.is_empty()).or_else(|| Some(default.to_owned()))
                }
                (None, Some((name, default))) => env::var(name).ok().or_else(|| Some(default.to_owned())),
                (None, None) => env::var(name).ok(),
            };
        }
        match name.strip_prefix("system:").unwrap_or(name) {
            // These files describe a cluster, though it may not have been joined yet.
            "user.name" => Some(cluster_user_name()),
            name => system_property(name),
        }
        .or_else(|| Some(self.properties.get(Self::usual_name(name))?.written.expose().to_owned()))
    }
}

/// The properties of the JVM that scripts and Hadoop's files read.
pub fn system_property(name: &str) -> Option<String> {
    let path = match name {
        "user.name" => return Some(user_name()),
        "user.dir" => env::current_dir().ok(),
        "user.home" => env::home_dir(),
        "java.io.tmpdir" => Some(env::temp_dir()),
        _ => None,
    };
    path?.into_os_string().into_string().ok()
}
