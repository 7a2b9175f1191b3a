//! Time zones. Times are microseconds since 1970, either in UTC or on a zone's wall clock.

use chrono::{DateTime, Offset, TimeZone};
use chrono_tz::{Tz, TzOffset};
use skep_types::calendar::{MICROS_PER_DAY, MICROS_PER_SECOND};

/// The three-letter names that Java adds to the IANA database.
const JAVA_NAMES: [(&str, Tz); 6] = [
    ("CST", Tz::America__Chicago),
    ("CTT", Tz::Asia__Shanghai),
    ("IST", Tz::Asia__Kolkata),
    ("JST", Tz::Asia__Tokyo),
    ("PST", Tz::America__Los_Angeles),
    ("Z", Tz::UTC),
];

/// An IANA name, one of Java's own, or an offset in whole hours such as `GMT+8` or `+08:00`.
pub(crate) fn named(name: &str) -> Option<Tz> {
    let offset = ["GMT", "UTC"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    if let Some((seconds, "")) = read_offset(offset) {
        // The signs in these names are the reverse of the usual ones.
        return format!("Etc/GMT{:+}", -seconds / 3600).parse().ok().filter(|_| seconds % 3600 == 0);
    }
    let mut names = JAVA_NAMES.into_iter().chain(chrono_tz::TZ_VARIANTS.iter().map(|zone| (zone.name(), *zone)));
    names.find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, zone)| zone)
}

/// `+8`, `+08`, `+0800` or `+08:00` as seconds, and the text after it.
pub(super) fn read_offset(text: &str) -> Option<(i64, &str)> {
    fn two_digits(text: &str) -> Option<(i64, &str)> {
        let (digits, rest) = text.split_at(text.bytes().take(2).take_while(u8::is_ascii_digit).count());
        Some((digits.parse().ok()?, rest))
    }
    let (hours, rest) = two_digits(text.strip_prefix(['+', '-'])?)?;
    let (minutes, rest) = two_digits(rest.strip_prefix(':').unwrap_or(rest)).unwrap_or((0, rest));
    Some(((hours * 3600 + minutes * 60) * if text.starts_with('-') { -1 } else { 1 }, rest))
}

pub(super) fn offset_at(zone: Tz, utc: i64) -> Option<TzOffset> {
    Some(zone.offset_from_utc_datetime(&DateTime::from_timestamp_micros(utc)?.naive_utc()))
}

pub(super) fn offset_micros(zone: Tz, utc: i64) -> Option<i64> {
    Some(i64::from(offset_at(zone, utc)?.fix().local_minus_utc()) * MICROS_PER_SECOND)
}

pub(crate) fn to_local(zone: Tz, utc: i64) -> Option<i64> {
    utc.checked_add(offset_micros(zone, utc)?)
}

/// A time that the clock skips or shows twice is read with the offset from before the change, as Java does.
pub(crate) fn to_utc(zone: Tz, local: i64) -> Option<i64> {
    let offset = match zone.offset_from_local_datetime(&DateTime::from_timestamp_micros(local)?.naive_utc()).earliest()
    {
        Some(offset) => i64::from(offset.fix().local_minus_utc()) * MICROS_PER_SECOND,
        None => offset_micros(zone, local - MICROS_PER_DAY)?,
    };
    local.checked_sub(offset)
}
