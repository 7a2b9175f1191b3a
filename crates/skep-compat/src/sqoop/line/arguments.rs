//! A command line that has been read, and the ways to ask for its values.

use std::collections::BTreeMap;
use std::path::Path;

use skep_config::{Config, Hadoop};
use skep_error::{Error, Result};

use super::{Flag, Takes, Tool};

/// It may hold a password, so it has no `Debug`.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Arguments {
    pub(crate) tool: Tool,
    /// A flag that takes no value has an empty one.
    pub(super) flags: BTreeMap<Flag, String>,
    /// From `-D`.
    pub(super) properties: BTreeMap<String, String>,
    /// The words after the first `--`. For `help`, all the words.
    pub(crate) rest: Vec<String>,
}

impl Arguments {
    pub(crate) fn has(&self, flag: Flag) -> bool {
        self.flags.contains_key(&flag)
    }

    pub(crate) fn value(&self, flag: Flag) -> Option<&str> {
        self.flags.get(&flag).map(String::as_str)
    }

    pub(crate) fn required(&self, flag: Flag) -> Result<&str> {
        self.value(flag).ok_or_else(|| Error::usage(format!("sqoop {} needs {flag}", self.tool.name())))
    }

    /// A value such as `a, b`. Empty if the flag is absent.
    pub(crate) fn list(&self, flag: Flag) -> Vec<String> {
        let items = self.value(flag).unwrap_or_default().split(',');
        items.map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }

    /// A value such as `a=String,b=DECIMAL(10,2)`, where `%2C` also stands for a comma.
    pub(crate) fn mapping(&self, flag: Flag) -> Result<Vec<(String, String)>> {
        let mut depth = 0_i32;
        let items = self.value(flag).unwrap_or_default().split(|c| {
            depth += i32::from(matches!(c, '(' | '<')) - i32::from(matches!(c, ')' | '>'));
            c == ',' && depth == 0
        });
        let clean = |text: &str| text.trim().trim_matches(['"', '\'']).replace("%2C", ",").replace("%2c", ",");
        let pair = |item: &str| match item.split_once('=') {
            Some((column, to)) => Ok((clean(column), clean(to))),
            None => Err(Error::usage(format!("{flag} takes COLUMN=TYPE, not `{item}`"))),
        };
        items.filter(|item| !item.trim().is_empty()).map(pair).collect()
    }

    /// A path for `Warehouse::locate`, on the file system that `-fs` names if it has no scheme of its own.
    pub(crate) fn path(&self, flag: Flag) -> Option<String> {
        self.value(flag).map(|path| self.on_file_system(path))
    }

    pub(crate) fn on_file_system(&self, path: &str) -> String {
        let named = self.value(Flag::FileSystem).or(self.property("fs.defaultFS")).or(self.property("fs.default.name"));
        let root = match named {
            _ if path.contains(":/") => return path.to_owned(),
            None => return path.to_owned(),
            Some("local" | "file:///") => "file://",
            Some(root) => root.strip_suffix('/').unwrap_or(root),
        };
        let start = match root {
            _ if path.starts_with('/') => String::new(),
            "file://" => format!("{}/", std::env::current_dir().unwrap_or_default().display()),
            _ => format!("/user/{}/", skep_config::user_name()),
        };
        format!("{root}{start}{path}")
    }

    /// `config`, with the files of `-conf` and the properties of `-D`.
    pub(crate) fn configured(&self, mut config: Config) -> Result<Config> {
        for file in self.value(Flag::Conf).unwrap_or_default().lines() {
            config.add_file(Path::new(file), "-conf")?;
        }
        // The file system is only that of this command's paths. As in Sqoop, Hive's warehouse stays where it is.
        for (key, value) in self.properties.iter().filter(|(key, _)| Hadoop::usual_name(key) != Hadoop::DEFAULT_STORE) {
            config.set(key, value, "-D")?;
        }
        Ok(config)
    }

    /// The value of `-D key=value`.
    pub(crate) fn property(&self, key: &str) -> Option<&str> {
        self.properties.get(key).map(String::as_str)
    }

    /// A `-D` value that is `true` or `false`.
    pub(crate) fn switch(&self, key: &str) -> Result<Option<bool>> {
        let parse = |value: &str| value.trim().to_ascii_lowercase().parse();
        self.property(key).map(parse).transpose().map_err(|_| Error::usage(format!("-D {key} takes true or false")))
    }

    /// What `-- --schema NAME` gives.
    pub(crate) fn schema(&self) -> Option<&str> {
        let at = self.rest.iter().position(|word| word.trim_start_matches('-').split('=').next() == Some("schema"))?;
        self.rest[at].split_once('=').map(|(_, name)| name).or(self.rest.get(at + 1).map(String::as_str))
    }

    /// Refuses `flag` together with any of `others`.
    pub(crate) fn exclude(&self, flag: Flag, others: &[Flag]) -> Result<()> {
        match others.iter().find(|other| self.has(flag) && self.has(**other)) {
            Some(other) => Err(Error::usage(format!("{flag} and {other} cannot be used together"))),
            None => Ok(()),
        }
    }

    /// The flags that were given, with their values.
    pub(crate) fn flags(&self) -> impl Iterator<Item = (Flag, &str)> {
        self.flags.iter().map(|(flag, value)| (*flag, value.as_str()))
    }

    pub(crate) fn set(&mut self, flag: Flag, value: &str) {
        self.flags.insert(flag, value.to_owned());
    }

    pub(crate) fn remove(&mut self, flag: Flag) -> Option<String> {
        self.flags.remove(&flag)
    }

    /// Takes everything that `later` gives, in place of what this line gave for it.
    pub(crate) fn override_with(&mut self, later: Self) {
        self.flags.extend(later.flags);
        self.properties.extend(later.properties);
        if !later.rest.is_empty() {
            self.rest = later.rest;
        }
    }

    /// Words, the tool first, that read back as this line.
    pub(crate) fn to_words(&self) -> Vec<String> {
        let properties = self.properties.iter().map(|(key, value)| format!("-D{key}={value}"));
        let flags = self.flags().map(|(flag, value)| match flag.takes() {
            Takes::Nothing => flag.to_string(),
            _ => format!("{flag}=\"{value}\""),
        });
        let rest = (!self.rest.is_empty()).then(|| "--".to_owned()).into_iter().chain(self.rest.iter().cloned());
        [self.tool.name().to_owned()].into_iter().chain(properties).chain(flags).chain(rest).collect()
    }
}
