//! Java's old classes, and so older writers, count the days before 1582 in the Julian calendar.

use skep_types::calendar::{Civil, MICROS_PER_DAY, day_of, start_of};

/// 1582-10-15.
pub(crate) const FIRST_GREGORIAN_DAY: i32 = -141_427;
/// From 0000-03-01 of the Julian calendar to 1970-01-01.
const JULIAN_DAYS_TO_EPOCH: i64 = 719_470;

/// The day of today's calendar that is written like the Julian date of `days`.
#[inline]
pub(crate) fn day_from_julian(days: i32) -> i32 {
    if days >= FIRST_GREGORIAN_DAY {
        return days;
    }
    let quarter_days = 4 * (i64::from(days) + JULIAN_DAYS_TO_EPOCH) + 3;
    let (year, from_march) = (quarter_days.div_euclid(1461), quarter_days.rem_euclid(1461) / 4);
    Civil { year: year as i32, month: 3, day: 1, ..Civil::default() }.days().saturating_add(from_march as i32)
}

#[inline]
pub(crate) fn time_from_julian(micros: i64) -> i64 {
    if micros >= start_of(FIRST_GREGORIAN_DAY) {
        return micros;
    }
    start_of(day_from_julian(day_of(micros))).saturating_add(micros.rem_euclid(MICROS_PER_DAY))
}
