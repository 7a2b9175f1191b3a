//! The start of the period that a time is in, and the time in the calendar that Hive 2 used.

use skep_error::Result;
use skep_types::HiveType;
use skep_types::calendar::{self, Civil, MICROS_PER_DAY, MICROS_PER_SECOND, weekday};

use crate::call::Call;
use crate::call::Parameter::Timestamp;
use crate::registry::Builder::Scalar;
use crate::registry::Entry;
use crate::{Typed, cast};

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Entry] = &[
    ("floor_year(timestamp)", "The start of the year.", Scalar(|call| floor_months(call, 12))),
    ("floor_quarter(timestamp)", "The start of the quarter.", Scalar(|call| floor_months(call, 3))),
    ("floor_month(timestamp)", "The start of the month.", Scalar(|call| floor_months(call, 1))),
    ("floor_week(timestamp)", "The start of the week, on Monday.", Scalar(|call| map_time(&call, monday))),
    ("floor_day(timestamp)", "The start of the day. Also written `floor(timestamp TO DAY)`, as the others are.",
        Scalar(|call| floor_seconds(call, 86_400))),
    ("floor_hour(timestamp)", "The start of the hour.", Scalar(|call| floor_seconds(call, 3600))),
    ("floor_minute(timestamp)", "The start of the minute.", Scalar(|call| floor_seconds(call, 60))),
    ("floor_second(timestamp)", "The time without its fraction.", Scalar(|call| floor_seconds(call, 1))),
    ("datetime_legacy_hybrid_calendar(time)", "What the day was called in the Julian calendar, if before 1582-10-15.",
        Scalar(hybrid_calendar)),
];

fn map_time(call: &Call, map: impl Fn(i64) -> Option<i64> + Send + Sync + 'static) -> Result<Typed> {
    call.kernel(&[Timestamp], HiveType::Timestamp, move |batch| {
        let times = batch.number::<i64>(0);
        batch.numbers(|row| map(times.at(row)?))
    })
}

fn floor_months(call: Call, months: u8) -> Result<Typed> {
    map_time(&call, move |time| {
        let date = Civil::from_days(calendar::day_of(time));
        Some(Civil { month: (date.month - 1) / months * months + 1, day: 1, ..date }.micros())
    })
}

fn monday(time: i64) -> Option<i64> {
    let days = calendar::day_of(time);
    Some(calendar::start_of(days - (weekday(days) + 6) % 7))
}

fn floor_seconds(call: Call, seconds: i64) -> Result<Typed> {
    map_time(&call, move |time| time.checked_sub(time.rem_euclid(seconds * MICROS_PER_SECOND)))
}

fn hybrid_calendar(call: Call) -> Result<Typed> {
    const FIRST_GREGORIAN_DAY: i32 = -141_427;
    /// From 0000-03-01 in the Julian calendar. Counting years from March puts the leap day last.
    const DAYS_TO_EPOCH: i32 = 719_470;
    let renamed = map_time(&call, |time| match calendar::day_of(time) {
        FIRST_GREGORIAN_DAY.. => Some(time),
        days => {
            let quarter_days = 4 * (days + DAYS_TO_EPOCH) + 3;
            let (year, day_of_year) = (quarter_days.div_euclid(1461), quarter_days.rem_euclid(1461) / 4);
            let march = Civil { year, month: 3, day: 1, ..Civil::default() }.days();
            calendar::start_of(march + day_of_year).checked_add(time.rem_euclid(MICROS_PER_DAY))
        }
    })?;
    if call.arg(0).hive_type == HiveType::Date { cast(renamed, &HiveType::Date, call.env) } else { Ok(renamed) }
}
