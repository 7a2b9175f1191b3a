//! The properties that Hadoop's and Hive's own configuration files give.

use std::collections::BTreeMap;

use crate::Secret;

/// Values are secrets, since some are keys and passwords.
#[derive(Debug, Clone, Default)]
pub struct Hadoop {
    properties: BTreeMap<String, Secret>,
}

impl Hadoop {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.properties.get(key).map(Secret::expose)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.properties.iter().map(|(key, value)| (key.as_str(), value.expose()))
    }

    pub fn set(&mut self, key: &str, value: &str) {
        self.properties.insert(key.to_owned(), Secret::new(value));
    }
}
