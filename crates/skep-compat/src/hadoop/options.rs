//! The options that come before a command, and name or tune the cluster.

use std::path::Path;

use skep_config::{Config, Hadoop};
use skep_error::Result;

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

    pub(super) fn apply(&self, mut config: Config) -> Result<Config> {
        self.files.iter().try_for_each(|file| config.add_file(Path::new(file), "-conf"))?;
        self.properties.iter().try_for_each(|(option, key, value)| config.set(key, value, option))?;
        Ok(config)
    }
}
