//! A session's variables, and the few Hive settings that change what skep does.

pub(crate) mod cluster;
mod compression;
mod keys;
mod overlay;

use std::collections::BTreeMap;
use std::env;

use skep_config::Config;
use skep_error::{Context, Error, Reason, Result};
use skep_formats::Properties;
use skep_functions::{Dialect, Environment};
use skep_hiveql::Unknown;

use self::compression::TEXT_CODEC;
pub(crate) use self::keys::is_honoured;
use crate::confinement::never;

pub(crate) const READ_MACHINE: &str = "read the server's environment or system properties";
/// What a client's settings and variables may hold in all.
const MAX_CLIENT_BYTES: usize = 1 << 20;
const TIME_ZONE: [&str; 2] = ["hive.local.time.zone", "spark.sql.session.timeZone"];
const UNIX_TIME_IN_UTC: &str = "skep.unixtime.utc";
const INTEGER_SECONDS: &str = "hive.int.timestamp.conversion.in.seconds";
const NOW: &str = "hive.test.currenttimestamp";
/// The first is for managed tables only.
const DEFAULT_FORMAT: [&str; 2] = ["hive.default.fileformat.managed", "hive.default.fileformat"];
const QUOTED_NAMES: &str = "hive.support.quoted.identifiers";
pub(crate) const CHECK_TYPE_CHANGES: &str = "hive.metastore.disallow.incompatible.col.type.changes";
/// A table property that only a session adds, for as long as it reads.
pub(crate) const NAMES_DEFAULT_PARTITION: &str = "skep.names.default.partition";
const BY_POSITION: [&str; 2] = ["orc.force.positional.evolution", "parquet.column.index.access"];
const SHORT_BOOLEANS: &str = "hive.lazysimple.extended_boolean_literal";

/// Keys carry Hive's prefixes, except `hiveconf:`, which a bare key means.
#[derive(Debug, Clone, Default)]
pub(crate) struct Settings {
    values: BTreeMap<String, String>,
    pub(crate) unknown_variables: Unknown,
    /// Whether a key of text reads as the name of the default partition there, rather than as NULL.
    pub(crate) names_default_partition: bool,
    pub(crate) is_confined: bool,
}

impl Settings {
    pub(crate) fn set(&mut self, key: &str, value: &str, dialect: Dialect, config: &Config) -> Result<()> {
        if key.starts_with("env:") {
            return Err(Error::invalid("the environment cannot be set")
                .hint("write SET hivevar:NAME=VALUE")
                .because(Reason::Setting));
        }
        let key = plain_key(key, dialect);
        if self.is_confined {
            self.check_for_client(key, value, dialect)?;
        }
        let checked =
            keys::check(key, value, dialect).and_then(|()| cluster::require_in_force(config, key, value, dialect));
        checked.map_err(|error| error.because(Reason::Setting))?;
        // These are two names for one setting, so the later one counts.
        if TEXT_CODEC.contains(&key) {
            self.reset(&TEXT_CODEC.map(str::to_owned));
        }
        // Spark has one value for a name, whichever prefix set it.
        if dialect == Dialect::Spark {
            self.values.remove(&format!("hivevar:{key}"));
        }
        self.values.insert(key.to_owned(), value.to_owned());
        Ok(())
    }

    fn check_for_client(&self, key: &str, value: &str, dialect: Dialect) -> Result<()> {
        // Even the value in force is refused, or a client could try out guesses at a store's key.
        if cluster::is_settled(key, dialect) {
            return Err(never(format_args!("set {key}, which says where the data is or how to reach it")));
        }
        let others = self.values.iter().filter(|(other, _)| *other != key).map(|(key, value)| key.len() + value.len());
        if others.sum::<usize>() + key.len() + value.len() > MAX_CLIENT_BYTES {
            let megabytes = MAX_CLIENT_BYTES >> 20;
            return Err(Error::refused(format!("a client's settings and variables hold at most {megabytes} MB")));
        }
        Ok(())
    }

    /// Whether the value would come from the machine, and this session may not see it.
    pub(crate) fn hides(&self, key: &str) -> bool {
        self.is_confined && (key.starts_with("env:") || key.starts_with("system:")) && !self.values.contains_key(key)
    }

    /// With no keys, forgets every setting. Variables stay, as they do in Hive.
    pub(crate) fn reset(&mut self, keys: &[String]) {
        self.values.retain(|key, _| match keys {
            [] => key.starts_with("hivevar:"),
            _ => !keys.iter().any(|reset| without_default_prefix(reset) == key),
        });
    }

    /// The value that `SET key` shows.
    pub(crate) fn get(&self, key: &str) -> Option<String> {
        match key.strip_prefix("env:") {
            _ if self.hides(key) => None,
            Some(name) => env::var(name).ok(),
            None => self
                .values
                .get(without_default_prefix(key))
                .cloned()
                .or_else(|| skep_config::system_property(key.strip_prefix("system:")?)),
        }
    }

    /// The value of `${name}`, where a bare name means a variable rather than a setting. To Spark they are one.
    pub(crate) fn variable(&self, name: &str, dialect: Dialect) -> Option<String> {
        let variable = |name| self.get(&format!("hivevar:{name}"));
        match (dialect, name.split_once(':')) {
            (Dialect::Spark, Some(("hivevar" | "hiveconf" | "spark" | "sparkconf", name))) => {
                variable(name).or_else(|| self.get(name))
            }
            (Dialect::Spark, None) => variable(name).or_else(|| self.get(name)),
            (_, Some(_)) => self.get(name),
            (_, None) => variable(name),
        }
    }

    pub(crate) fn substitutes(&self, dialect: Dialect) -> bool {
        !self.is(
            if dialect == Dialect::Spark { "spark.sql.variable.substitute" } else { "hive.variable.substitute" },
            "false",
        )
    }

    /// The format of a table whose definition names none, unless that is text.
    pub(crate) fn default_format(&self, is_external: bool) -> Option<String> {
        let values = DEFAULT_FORMAT.iter().skip(is_external.into()).filter_map(|key| self.values.get(*key));
        values.map(|value| value.to_lowercase()).find(|value| value != "none").filter(|value| value != "textfile")
    }

    /// Whether backticks in a select list hold a pattern of column names.
    pub(crate) fn quotes_patterns(&self) -> bool {
        self.is(QUOTED_NAMES, "none")
    }

    /// The table properties that have been switched on for every table that is read.
    pub(crate) fn read_properties(&self) -> Properties {
        let switched_on = BY_POSITION.into_iter().chain([SHORT_BOOLEANS]).filter(|key| self.is(key, "true"));
        let keys = switched_on.chain(self.names_default_partition.then_some(NAMES_DEFAULT_PARTITION));
        keys.map(|key| (key.to_owned(), "true".to_owned())).collect()
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (&String, &String)> {
        self.values.iter()
    }

    /// The clock, and the dialect's switches as the settings leave them.
    pub(crate) fn environment(&self, database: &str, dialect: Dialect) -> Result<Environment> {
        let mut switches = dialect.switches();
        switches.safe_inserts &= !self.is("spark.sql.storeAssignmentPolicy", "legacy");
        switches.strict_date_patterns &= !self.is("spark.sql.legacy.timeParserPolicy", "legacy");
        switches.aggregates_as_written |= self.is("hive.cbo.enable", "false");
        let mut environment = Environment {
            switches,
            exact_division: dialect == Dialect::Hive && ["0.13", "latest"].iter().any(|it| self.is("hive.compat", it)),
            mean_is_quotient: self.is("skep.avg.quotient", "true"),
            unix_time_in_utc: self.is(UNIX_TIME_IN_UTC, "true"),
            integers_are_seconds: self.is(INTEGER_SECONDS, "true"),
            ..Environment::new(database, self.first_of(&TIME_ZONE))?
        };
        if let Some(now) = self.first_of(&[NOW]).filter(|now| !now.is_empty()) {
            environment.set_now(now).context(|| NOW)?;
        }
        Ok(environment)
    }

    /// Hive's default is strict. Here a script has to ask for that.
    pub(crate) fn needs_static_partition(&self) -> bool {
        self.is("hive.exec.dynamic.partition.mode", "strict")
    }

    fn first_of(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.values.get(*key)).map(String::as_str)
    }

    pub(crate) fn is(&self, key: &str, value: &str) -> bool {
        self.first_of(&[key]).is_some_and(|set| set.eq_ignore_ascii_case(value))
    }
}

fn without_default_prefix(key: &str) -> &str {
    key.strip_prefix("hiveconf:").unwrap_or(key)
}

/// Spark hands the keys that start with `spark.hadoop.` on to Hadoop and Hive.
pub(crate) fn plain_key(key: &str, dialect: Dialect) -> &str {
    let key = without_default_prefix(key);
    key.strip_prefix("spark.hadoop.").filter(|_| dialect == Dialect::Spark).unwrap_or(key)
}
