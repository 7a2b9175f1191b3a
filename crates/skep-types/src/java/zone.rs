//! Time zones. Times are microseconds since 1970, either in UTC or on a zone's wall clock.

use crate::calendar::{MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::quote_value;
use chrono::{DateTime, FixedOffset, NaiveDateTime, Offset, TimeZone};
use chrono_tz::Tz;
use skep_error::{Error, Result};

/// The three-letter names that Java adds to the IANA database.
const JAVA_NAMES: [(&str, Tz); 6] = [
    ("CST", Tz::America__Chicago),
    ("CTT", Tz::Asia__Shanghai),
    ("IST", Tz::Asia__Kolkata),
    ("JST", Tz::Asia__Tokyo),
    ("PST", Tz::America__Los_Angeles),
    ("Z", Tz::UTC),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Zone {
    Named(Tz),
    Fixed(FixedOffset),
}

impl Zone {
    /// An IANA name, one of Java's own, or an offset such as `GMT+8` or `+05:30`.
    pub fn named(name: &str) -> Result<Self> {
        let offset = ["GMT", "UTC"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
        let known = || JAVA_NAMES.into_iter().chain(chrono_tz::TZ_VARIANTS.iter().map(|zone| (zone.name(), *zone)));
        let zone = match read_offset(offset) {
            Some((zone, "")) => Some(zone),
            _ => known().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, zone)| Self::Named(zone)),
        };
        zone.ok_or_else(|| {
            Error::invalid(format!("{} is not a time zone", quote_value(name)))
                .suggest(name, known().map(|(name, _)| name))
                .hint("use a name such as Asia/Shanghai, UTC or GMT+8")
        })
    }

    /// What the zone is called at that time, such as `CST`.
    pub(super) fn abbreviation(self, utc: i64) -> Option<String> {
        Some(match self {
            Self::Named(zone) => zone.offset_from_utc_datetime(&naive(utc)?).to_string(),
            Self::Fixed(offset) => format!("GMT{offset}"),
        })
    }

    pub(super) fn offset_micros(self, utc: i64) -> Option<i64> {
        Some(micros(match self {
            Self::Named(zone) => zone.offset_from_utc_datetime(&naive(utc)?).fix(),
            Self::Fixed(offset) => offset,
        }))
    }

    pub fn to_local(self, utc: i64) -> Option<i64> {
        utc.checked_add(self.offset_micros(utc)?)
    }

    /// A time that the clock skips or shows twice is read with the offset from before the change, as Java does.
    pub fn to_utc(self, local: i64) -> Option<i64> {
        local.checked_sub(match self {
            Self::Named(zone) => match zone.offset_from_local_datetime(&naive(local)?).earliest() {
                Some(offset) => micros(offset.fix()),
                None => self.offset_micros(local - MICROS_PER_DAY)?,
            },
            Self::Fixed(offset) => micros(offset),
        })
    }
}

fn naive(micros: i64) -> Option<NaiveDateTime> {
    DateTime::from_timestamp_micros(micros).map(|time| time.naive_utc())
}

fn micros(offset: FixedOffset) -> i64 {
    i64::from(offset.local_minus_utc()) * MICROS_PER_SECOND
}

/// `+8`, `+08`, `+0800` or `+08:00`, and the text after it.
pub(super) fn read_offset(text: &str) -> Option<(Zone, &str)> {
    fn two_digits(text: &str) -> Option<(i32, &str)> {
        let (digits, rest) = text.split_at(text.bytes().take(2).take_while(u8::is_ascii_digit).count());
        Some((digits.parse().ok()?, rest))
    }
    let (hours, rest) = two_digits(text.strip_prefix(['+', '-'])?)?;
    let (minutes, rest) = two_digits(rest.strip_prefix(':').unwrap_or(rest)).unwrap_or((0, rest));
    let offset = if text.starts_with('-') { FixedOffset::west_opt } else { FixedOffset::east_opt };
    Some((Zone::Fixed(offset(hours * 3600 + minutes * 60)?), rest))
}
