//! The options that come before a command, and name or tune the cluster.

use std::path::Path;
use std::sync::Arc;

use skep_config::{Config, Hadoop, user_name};
use skep_error::Result;
use skep_warehouse::Warehouse;

#[derive(Debug, Default)]
pub(super) struct Options {
    /// From `-conf`.
    files: Vec<String>,
    /// The option, the key and the value.
    properties: Vec<(&'static str, String, String)>,
}

impl Options {
    /// Also gives the words after them.
    pub(super) fn read(mut words: &[String]) -> (Self, &[String]) {
        let mut options = Self::default();
        loop {
            let (option, property);
            (option, property, words) = match words {
                [flag, address, rest @ ..] if flag == "-fs" => ("-fs", Some((Hadoop::DEFAULT_STORE, &**address)), rest),
                [flag, setting, rest @ ..] if flag == "-D" => ("-D", setting.split_once('='), rest),
                [flag, rest @ ..] if flag.starts_with("-D") => ("-D", flag[2..].split_once('='), rest),
                [flag, file, rest @ ..] if flag == "-conf" => {
                    options.files.push(file.clone());
                    ("-conf", None, rest)
                }
                // These are for jobs on YARN.
                [flag, _, rest @ ..] if ["-jt", "-files", "-libjars", "-archives"].contains(&&**flag) => {
                    ("", None, rest)
                }
                _ => return (options, words),
            };
            options.properties.extend(property.map(|(key, value)| (option, key.to_owned(), value.to_owned())));
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty() && self.properties.is_empty()
    }

    /// What they name as the default store.
    pub(super) fn addresses(&self) -> impl Iterator<Item = &str> {
        let stores = self.properties.iter().filter(|(_, key, _)| Hadoop::usual_name(key) == Hadoop::DEFAULT_STORE);
        stores.map(|(.., address)| address.as_str())
    }

    /// A path in the store that they name, unless it has a scheme of its own.
    pub(super) fn spell_out(&self, path: &str) -> String {
        let has_scheme = path.split_once(":/").is_some_and(|(scheme, _)| !scheme.contains('/'));
        let Some(address) = self.addresses().last().filter(|_| !has_scheme) else { return path.to_owned() };
        let (scheme, rest) = address.split_once("://").unwrap_or(("hdfs", address));
        let home = if path.starts_with('/') { String::new() } else { format!("/user/{}/", user_name()) };
        format!("{scheme}://{}{home}{path}", rest.split('/').next().unwrap_or_default())
    }

    /// The store that they name is only that of the command's paths: the warehouse, with its locks, stays where it is.
    pub(super) fn open_warehouse(&self, config: Config) -> Result<Arc<Warehouse>> {
        let (storage, origin) = (config.storage.clone(), config.origins.store.clone());
        let mut config = self.apply(config)?;
        if self.addresses().next().is_some() {
            (config.storage, config.origins.store) = (storage, origin);
        }
        skep_terminal::open_warehouse(&config)
    }

    pub(super) fn apply(&self, mut config: Config) -> Result<Config> {
        self.files.iter().try_for_each(|file| config.add_file(Path::new(file), "-conf"))?;
        self.properties.iter().try_for_each(|(option, key, value)| config.set(key, value, option))?;
        Ok(config)
    }
}
