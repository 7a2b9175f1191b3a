//! The time zones that writers name in their files. Times and offsets are in microseconds.

use chrono::{DateTime, FixedOffset, Offset, TimeZone};
use chrono_tz::Tz;
use skep_error::{Error, Result};
use skep_types::calendar::{Civil, MICROS_PER_DAY, MICROS_PER_SECOND, day_of, new_year, start_of};
use skep_types::java::zone::Zone as JavaZone;
use skep_types::quote_value;

/// 1900-01-01 00:00:00 UTC. Before it, `java.util.TimeZone` gives every zone the standard offset that it has today.
pub(crate) const JAVA_HISTORY_START: i64 = -2_208_988_800 * MICROS_PER_SECOND;
pub(crate) const UTC_NAMES: [&str; 5] = ["", "Z", "UTC", "GMT", "Etc/UTC"];
/// The library lists changes of the clock only until 2099. These years have every arrangement of weekdays.
const MODEL_YEARS: std::ops::Range<i32> = 2070..2098;
const REMEMBERED_DAYS: usize = 1 << 12;

/// Unlike [`JavaZone`], it has an offset for every instant, and goes on changing its clocks after 2099.
pub(crate) enum Zone {
    Fixed(i64),
    Named {
        rules: Tz,
        /// Days on which the clock did not change, with their offsets. The rules are slow to search for every value.
        steady_days: Vec<Option<(i32, i64)>>,
    },
}

impl Zone {
    /// Takes Java's names, such as `Asia/Shanghai` and `GMT+08:00`.
    pub(crate) fn unless_utc(name: &str) -> Result<Option<Self>> {
        if UTC_NAMES.contains(&name) {
            return Ok(None);
        }
        match JavaZone::find(name) {
            Some(JavaZone::Named(rules)) => Ok(Some(Self::Named { rules, steady_days: vec![None; REMEMBERED_DAYS] })),
            Some(JavaZone::Fixed(offset)) => Ok(Some(Self::Fixed(in_micros(offset)))),
            None => Err(Error::unsupported(format!("the time zone {} is not known", quote_value(name)))),
        }
    }

    /// How far the zone's clocks were ahead of UTC.
    #[inline]
    pub(crate) fn offset_at(&mut self, instant: i64) -> i64 {
        let (rules, steady_days) = match self {
            Self::Fixed(offset) => return *offset,
            Self::Named { rules, steady_days } => (*rules, steady_days),
        };
        let day = day_of(instant);
        match &mut steady_days[day as usize % REMEMBERED_DAYS] {
            Some((known, offset)) if *known == day => *offset,
            slot => {
                let at = |instant| look_up(rules, instant).map_or(0, in_micros);
                let at_start = at(start_of(day));
                if at_start != at(start_of(day).saturating_add(MICROS_PER_DAY - 1)) {
                    return at(instant);
                }
                slot.insert((day, at_start)).1
            }
        }
    }

    /// The least offset of a year under today's rules. To Java that is standard time, even where the law says otherwise.
    pub(crate) fn standard_offset(&mut self) -> i64 {
        let fortnights = (new_year(MODEL_YEARS.start)..new_year(MODEL_YEARS.start + 1)).step_by(14);
        fortnights.map(|day| self.offset_at(start_of(day))).min().unwrap_or_default()
    }
}

fn look_up(rules: Tz, instant: i64) -> Option<FixedOffset> {
    let time = DateTime::from_timestamp_micros(in_known_year(instant)?)?;
    Some(rules.offset_from_utc_datetime(&time.naive_utc()).fix())
}

/// The same instant, or for a far one, its like in a year that has the same calendar.
fn in_known_year(instant: i64) -> Option<i64> {
    let year = Civil::from_micros(instant).year;
    if year < MODEL_YEARS.end {
        return Some(instant);
    }
    let calendar = |year| (new_year(year) % 7, new_year(year + 1) - new_year(year));
    let model = MODEL_YEARS.into_iter().find(|&model| calendar(model) == calendar(year))?;
    Some(instant - start_of(new_year(year) - new_year(model)))
}

fn in_micros(offset: FixedOffset) -> i64 {
    i64::from(offset.local_minus_utc()) * MICROS_PER_SECOND
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zones_are_known_by_javas_names() {
        for name in ["Asia/Shanghai", "PRC", "CTT", "GMT+08:00", "GMT+8", "+08:00"] {
            assert_eq!(Zone::unless_utc(name).unwrap().unwrap().offset_at(0), 8 * 3600 * MICROS_PER_SECOND, "{name}");
        }
        assert!(Zone::unless_utc("Atlantis").is_err());
    }
}
