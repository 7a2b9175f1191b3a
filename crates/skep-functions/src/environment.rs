//! What a statement can learn about its surroundings.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use skep_error::{Error, Result};
use skep_types::parse::{self, Parsed};
use skep_types::quote_value;

use crate::{Allowance, Dialect, Switches, Zone};

/// Made once for each statement, so that all its rows see the same time.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Environment {
    pub time_zone: Zone,
    #[serde(serialize_with = "write_time", deserialize_with = "read_time")]
    pub now: DateTime<Utc>,
    pub current_database: String,
    pub user: String,
    pub switches: Switches,
    /// Whether `/` on integers gives a decimal, as under `hive.compat=latest`.
    pub exact_division: bool,
    /// Whether `avg` is `sum / count`, as only the optimizer of Hive 3 makes it.
    pub mean_is_quotient: bool,
    /// Whether `from_unixtime` and `unix_timestamp` ignore the time zone, as Hive 3.1 alone does.
    pub unix_time_in_utc: bool,
    /// Whether an integer that is cast to a timestamp counts seconds rather than milliseconds.
    pub integers_are_seconds: bool,
    /// Set for a server's client, who may read no local file and take only so much memory.
    pub client: Option<Allowance>,
}

impl Environment {
    /// `time_zone` is a name such as `Asia/Shanghai` or `GMT+8`. Without one, or with `LOCAL`, it is the machine's.
    pub fn new(database: impl Into<String>, time_zone: Option<&str>) -> Result<Self> {
        let time_zone = match time_zone.filter(|name| !name.eq_ignore_ascii_case("local")) {
            Some(name) => Zone::named(name)?,
            None => Zone::of_machine(),
        };
        Ok(Self {
            time_zone,
            now: Utc::now(),
            current_database: database.into(),
            user: "anonymous".to_owned(),
            switches: Dialect::Hive.switches(),
            exact_division: false,
            mean_is_quotient: false,
            unix_time_in_utc: false,
            integers_are_seconds: false,
            client: None,
        })
    }

    /// Stops the clock at a local time, such as `2024-03-01 08:30:00`.
    pub fn set_now(&mut self, time: &str) -> Result<()> {
        let local = parse::timestamp(time.trim().as_bytes()).and_then(Parsed::if_exact);
        let now = local.and_then(|local| DateTime::from_timestamp_micros(self.time_zone.to_utc(local)?));
        self.now = now.ok_or_else(|| {
            Error::invalid(format!("{} is not a time", quote_value(time))).hint("write one such as 2024-03-01 08:30:00")
        })?;
        Ok(())
    }

    pub(crate) fn unix_zone(&self) -> Zone {
        if self.unix_time_in_utc { Zone::UTC } else { self.time_zone }
    }
}

fn write_time<S: Serializer>(time: &DateTime<Utc>, serializer: S) -> Result<S::Ok, S::Error> {
    time.timestamp_micros().serialize(serializer)
}

fn read_time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<DateTime<Utc>, D::Error> {
    DateTime::from_timestamp_micros(i64::deserialize(deserializer)?).ok_or_else(|| de::Error::custom("not a time"))
}
