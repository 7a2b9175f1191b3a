//! The JSON SerDes: one object to a line, whose members are matched with columns by name.

mod decode;
mod encode;
mod members;
mod tokens;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};

use super::times::TimeFormats;
use crate::Properties;
use crate::format::is_true;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Json {
    times: TimeFormats,
    /// Which lines are a row of NULLs, rather than an error.
    allows_blank: bool,
    allows_malformed: bool,
    /// OpenX also reads times from numbers, and from text with an offset.
    is_openx: bool,
    minds_case: bool,
    /// Whether a dot in a key matches an underscore in a name.
    dots_in_keys: bool,
    /// The keys of the columns and struct members that have another name in the files.
    keys: BTreeMap<String, String>,
}

impl Json {
    pub(super) fn hive(properties: &Properties) -> Result<Self> {
        if properties.get("json.binary.format").is_some_and(|format| !format.eq_ignore_ascii_case("rawstring")) {
            return Err(Error::unsupported("json.binary.format is supported only as 'rawstring'")
                .hint("declare the column as a string, and convert it with unbase64"));
        }
        let allows_blank = is_true(properties, "text.null.empty.line");
        Ok(Self { times: TimeFormats::new(properties)?, allows_blank, ..Self::default() })
    }

    pub(super) fn openx(properties: &Properties) -> Result<Self> {
        let mapped =
            |(name, key): (&String, &String)| Some((name.strip_prefix("mapping.")?.to_lowercase(), key.clone()));
        Ok(Self {
            times: TimeFormats::new(properties)?,
            allows_blank: true,
            allows_malformed: is_true(properties, "ignore.malformed.json"),
            is_openx: true,
            minds_case: properties.contains_key("case.insensitive") && !is_true(properties, "case.insensitive"),
            dots_in_keys: is_true(properties, "dots.in.keys"),
            keys: properties.iter().filter_map(mapped).collect(),
        })
    }

    /// What a column or a struct's member is called in the files.
    fn key_of<'a>(&'a self, name: &'a str) -> &'a str {
        self.keys.get(&name.to_lowercase()).map_or(name, String::as_str)
    }

    /// OpenX ignores case by lowering every key, those of maps included.
    fn lowers_map_keys(&self) -> bool {
        self.is_openx && !self.minds_case
    }
}
