//! What a statement can learn about its surroundings.

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use skep_error::{Error, Result};

use crate::java::zone;

/// Made once for each statement, so that all its rows see the same time.
#[derive(Debug, Clone)]
pub struct Environment {
    pub time_zone: Tz,
    pub now: DateTime<Utc>,
    pub current_database: String,
    pub user: String,
}

impl Environment {
    /// `time_zone` is a name such as `Asia/Shanghai` or `GMT+8`. Without one, or with `LOCAL`, it is the machine's.
    pub fn new(database: impl Into<String>, time_zone: Option<&str>) -> Result<Self> {
        let time_zone = match time_zone.filter(|name| !name.eq_ignore_ascii_case("local")) {
            Some(name) => zone::named(name).ok_or_else(|| unknown_zone(name))?,
            None => machine_zone(),
        };
        let user = ["USER", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok());
        let user = user.unwrap_or_else(|| "anonymous".to_owned());
        Ok(Self { time_zone, now: Utc::now(), current_database: database.into(), user })
    }
}

pub(crate) fn unknown_zone(name: &str) -> Error {
    Error::invalid(format!("{} is not a time zone", skep_types::quote_value(name)))
        .suggest(name, chrono_tz::TZ_VARIANTS.iter().map(|zone| zone.name()))
        .hint("use a name such as Asia/Shanghai, UTC or GMT+8")
}

fn machine_zone() -> Tz {
    let from_variable = std::env::var("TZ").ok().and_then(|name| name.trim_start_matches(':').parse().ok());
    from_variable.or_else(|| iana_time_zone::get_timezone().ok()?.parse().ok()).unwrap_or(Tz::UTC)
}
