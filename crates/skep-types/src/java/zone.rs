//! Time zones. Times are microseconds since 1970, either in UTC or on a zone's wall clock.

use std::cell::Cell;

use chrono::{DateTime, FixedOffset, NaiveDateTime, Offset, TimeZone};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};

use crate::calendar::{MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::quote_value;

/// The three-letter names that Java adds to the IANA database.
const JAVA_NAMES: [(&str, Tz); 26] = [
    ("ACT", Tz::Australia__Darwin),
    ("AET", Tz::Australia__Sydney),
    ("AGT", Tz::America__Argentina__Buenos_Aires),
    ("ART", Tz::Africa__Cairo),
    ("AST", Tz::America__Anchorage),
    ("BET", Tz::America__Sao_Paulo),
    ("BST", Tz::Asia__Dhaka),
    ("CAT", Tz::Africa__Harare),
    ("CNT", Tz::America__St_Johns),
    ("CST", Tz::America__Chicago),
    ("CTT", Tz::Asia__Shanghai),
    ("EAT", Tz::Africa__Addis_Ababa),
    ("ECT", Tz::Europe__Paris),
    ("IET", Tz::America__Indiana__Indianapolis),
    ("IST", Tz::Asia__Kolkata),
    ("JST", Tz::Asia__Tokyo),
    ("MIT", Tz::Pacific__Apia),
    ("NET", Tz::Asia__Yerevan),
    ("NST", Tz::Pacific__Auckland),
    ("PLT", Tz::Asia__Karachi),
    ("PNT", Tz::America__Phoenix),
    ("PRT", Tz::America__Puerto_Rico),
    ("PST", Tz::America__Los_Angeles),
    ("SST", Tz::Pacific__Guadalcanal),
    ("VST", Tz::Asia__Ho_Chi_Minh),
    ("Z", Tz::UTC),
];

/// What clocks show after a time, and their minutes east of UTC. Some of these mean another place as a zone's name.
#[rustfmt::skip]
const CLOCK_NAMES: [(&str, i32); 18] = [
    ("ADT", -180), ("ART", -180), ("AST", -240), ("BST", 60), ("CDT", -300), ("CEST", 120), ("CET", 60), ("CST", -360),
    ("ECT", -300), ("EDT", -240), ("EEST", 180), ("HKT", 480), ("KST", 540), ("MDT", -360), ("NST", -210),
    ("PDT", -420), ("PST", -480), ("SST", -660),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Zone {
    Named(Tz),
    Fixed(FixedOffset),
}

impl Zone {
    pub const UTC: Self = Self::Named(Tz::UTC);

    /// The one in `TZ`, or else the system's.
    pub fn of_machine() -> Self {
        let named = |name: String| name.trim_start_matches(':').parse().ok();
        let zone = std::env::var("TZ").ok().and_then(named).or_else(|| named(iana_time_zone::get_timezone().ok()?));
        zone.map_or(Self::UTC, Self::Named)
    }

    /// An IANA name, one of Java's own, or an offset such as `GMT+8` or `+05:30`.
    pub fn named(name: &str) -> Result<Self> {
        Self::find(name).ok_or_else(|| {
            Error::invalid(format!("{} is not a time zone", quote_value(name)))
                .suggest(name, known().map(|(name, _)| name))
                .hint("use a name such as Asia/Shanghai, UTC or GMT+8")
        })
    }

    /// As [`Self::named`], without the cost of an error.
    pub fn find(name: &str) -> Option<Self> {
        let offset = ["GMT", "UTC"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
        match read_offset(offset) {
            Some((zone, "")) => Some(zone),
            _ => known().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, zone)| Self::Named(zone)),
        }
    }

    /// The zone that a word after a time stands for.
    pub(super) fn shown_as(word: &str) -> Option<Self> {
        match CLOCK_NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)) {
            Some((_, minutes)) => FixedOffset::east_opt(minutes * 60).map(Self::Fixed),
            None => Self::find(word),
        }
    }

    /// What the zone is called at that time, such as `CST`.
    pub(super) fn abbreviation(self, utc: i64) -> Option<String> {
        Some(match self {
            Self::Named(zone) => zone.offset_from_utc_datetime(&naive(utc)?).to_string(),
            Self::Fixed(offset) => format!("GMT{offset}"),
        })
    }

    pub(super) fn offset_micros(self, utc: i64) -> Option<i64> {
        match self {
            Self::Named(zone) => steady_offset(zone, utc).or_else(|| offset_at(zone, utc)),
            Self::Fixed(offset) => Some(micros(offset)),
        }
    }

    pub fn to_local(self, utc: i64) -> Option<i64> {
        utc.checked_add(self.offset_micros(utc)?)
    }

    /// A time that the clock skips or shows twice is read with the offset from before the change, as Java does.
    pub fn to_utc(self, local: i64) -> Option<i64> {
        local.checked_sub(match self {
            Self::Named(zone) if let Some(offset) = steady_offset(zone, local) => offset,
            Self::Named(zone) => match zone.offset_from_local_datetime(&naive(local)?).earliest() {
                Some(offset) => micros(offset.fix()),
                None => self.offset_micros(local - MICROS_PER_DAY)?,
            },
            Self::Fixed(offset) => micros(offset),
        })
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        match zone {
            Zone::Named(zone) => zone.name().to_owned(),
            Zone::Fixed(offset) => offset.to_string(),
        }
    }
}

impl TryFrom<String> for Zone {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        name.parse().map(Self::Named).or_else(|_| Self::named(&name))
    }
}

fn known() -> impl Iterator<Item = (&'static str, Tz)> {
    JAVA_NAMES.into_iter().chain(chrono_tz::TZ_VARIANTS.iter().map(|zone| (zone.name(), *zone)))
}

fn offset_at(zone: Tz, utc: i64) -> Option<i64> {
    Some(micros(zone.offset_from_utc_datetime(&naive(utc)?).fix()))
}

/// The offset, unless it changes within a day of this time's day. A column's times share few days, and remembering
/// those is much quicker than searching the zone's history for each time.
fn steady_offset(zone: Tz, time: i64) -> Option<i64> {
    const DAYS: usize = 4096;
    type Known = Option<(Tz, i64, Option<i64>)>;
    thread_local!(static KNOWN: Box<[Cell<Known>]> = vec![Cell::new(None); DAYS].into());
    let day = time.div_euclid(MICROS_PER_DAY);
    KNOWN.with(|known| {
        let slot = &known[day.rem_euclid(DAYS as i64) as usize];
        match slot.get() {
            Some((known_zone, known_day, offset)) if (known_zone, known_day) == (zone, day) => offset,
            _ => {
                let at = |day: i64| offset_at(zone, day.checked_mul(MICROS_PER_DAY)?);
                let offset = at(day - 1).filter(|offset| (day..=day + 2).all(|day| at(day) == Some(*offset)));
                slot.set(Some((zone, day, offset)));
                offset
            }
        }
    })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remembered_offsets_are_those_of_the_zones_history() {
        let zones = [Tz::Asia__Shanghai, Tz::America__Los_Angeles, Tz::Pacific__Apia, Tz::Australia__Lord_Howe];
        let half_hours = |year: i64| (0..18_000).map(move |step| ((year - 1970) * 17_532 + step) * MICROS_PER_DAY / 48);
        for (time, zone) in [1988, 2011].into_iter().flat_map(half_hours).flat_map(|time| zones.map(|it| (time, it))) {
            assert_eq!(Zone::Named(zone).offset_micros(time), offset_at(zone, time));
            if let Some(offset) = zone.offset_from_local_datetime(&naive(time).unwrap()).earliest() {
                assert_eq!(Zone::Named(zone).to_utc(time), Some(time - micros(offset.fix())));
            }
        }
    }
}
