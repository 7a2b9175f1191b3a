//! Arithmetic on dates, and their parts. No time zone is involved.

use skep_error::Result;
use skep_types::HiveType;
use skep_types::calendar::{Civil, MICROS_PER_SECOND, days_in_month, new_year, weekday};
use skep_types::java::date_pattern::WEEKDAYS;

use super::clock::time_or_date;
use crate::call::Call;
use crate::call::Parameter::{Date, Int, Text, Timestamp};
use crate::registry::Builder::Scalar;
use crate::registry::Entry;
use crate::{Environment, Typed, cast};

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Entry] = &[
    ("to_date(date[, pattern])", "The date of a timestamp or a string.", Scalar(to_date)),
    ("year(date)", "The year, or the years of an interval.",
        Scalar(|call| part(call, Part::Months(|months| months / 12), |call| of_date(call, year)))),
    ("quarter(date)", "The quarter, from 1 to 4.", Scalar(|call| of_date(call, |days| (month(days) + 2) / 3))),
    ("month(date)", "The month, from 1 to 12, or the months of an interval.",
        Scalar(|call| part(call, Part::Months(|months| months % 12), |call| of_date(call, month)))),
    ("day|dayofmonth(date)", "The day of the month, or the days of an interval.",
        Scalar(|call| part(call, Part::Seconds(86_400, i64::MAX), |call| of_date(call, day)))),
    ("dayofweek(date)", "The day of the week, from 1 for Sunday.",
        Scalar(|call| of_date(call, |days| weekday(days) + 1))),
    ("weekofyear(date)", "The ISO week number.", Scalar(|call| of_date(call, iso_week))),
    ("hour(timestamp)", "The hour, from 0 to 23.", Scalar(|call| of_time(call, 3600, 24))),
    ("minute(timestamp)", "The minute.", Scalar(|call| of_time(call, 60, 60))),
    ("second(timestamp)", "The second.", Scalar(|call| of_time(call, 1, 60))),
    ("date_add(date, days)", "The date so many days later.", Scalar(|call| add_days(call, i32::checked_add))),
    ("date_sub(date, days)", "The date so many days earlier.", Scalar(|call| add_days(call, i32::checked_sub))),
    ("datediff(end, start)", "The days from `start` to `end`.", Scalar(datediff)),
    ("add_months(date, months[, pattern])", "The date so many months later, as a string. A month's last day stays last.",
        Scalar(add_months)),
    ("months_between(end, start)", "The months from `start` to `end`, with 31 days to a month in the fraction.",
        Scalar(months_between)),
    ("last_day(date)", "The last day of the month, as a string.", Scalar(last_day)),
    ("next_day(date, weekday)", "The next date that is this weekday, such as `MO`, as a string.", Scalar(next_day)),
    ("trunc(value[, unit])", "The first day of the `MM`, `Q` or `YYYY`, as a string; or a number cut short.",
        Scalar(trunc)),
    ("interval_year_month(text)", "The interval that a string such as `1-2` holds.",
        Scalar(|call| cast(call.arg(0).clone(), &HiveType::IntervalYearMonth, call.env))),
    ("interval_day_time(text)", "The interval that a string such as `1 2:3:4.5` holds.",
        Scalar(|call| cast(call.arg(0).clone(), &HiveType::IntervalDayTime, call.env))),
];

fn to_date(call: Call) -> Result<Typed> {
    let env = call.env;
    if call.len() == 1 { call.coerce(0, Date) } else { cast(super::clock::to_timestamp(call)?, &HiveType::Date, env) }
}

fn year(days: i32) -> i32 {
    Civil::from_days(days).year
}

fn day(days: i32) -> i32 {
    Civil::from_days(days).day.into()
}

fn month(days: i32) -> i32 {
    Civil::from_days(days).month.into()
}

fn iso_week(days: i32) -> i32 {
    let thursday = days.saturating_add(3 - (weekday(days) + 6) % 7);
    thursday.wrapping_sub(new_year(Civil::from_days(thursday).year)) / 7 + 1
}

fn of_date(call: Call, part: impl Fn(i32) -> i32 + Send + Sync + 'static) -> Result<Typed> {
    call.kernel(&[Date], HiveType::Int, move |batch| {
        let dates = batch.number::<i32>(0);
        batch.numbers(|row| dates.at(row).map(&part))
    })
}

/// Where a part of a time is in an interval.
enum Part {
    Months(fn(i32) -> i32),
    /// The seconds in one, and how many make the next larger unit.
    Seconds(i64, i64),
}

/// A part of an interval, with its sign, or else what `of_other` gives.
fn part(call: Call, part: Part, of_other: impl FnOnce(Call) -> Result<Typed>) -> Result<Typed> {
    match (part, &call.arg(0).hive_type) {
        (Part::Months(part), HiveType::IntervalYearMonth) => call.kernel(&[], HiveType::Int, move |batch| {
            let months = batch.number::<i32>(0);
            batch.numbers(|row| months.at(row).map(part))
        }),
        (Part::Seconds(each, count), HiveType::IntervalDayTime) => call.kernel(&[], HiveType::Int, move |batch| {
            let micros = batch.number::<i64>(0);
            batch.integers(|row| Some(micros.at(row)? / (each * MICROS_PER_SECOND) % count))
        }),
        _ => of_other(call),
    }
}

fn of_time(call: Call, each: i64, count: i64) -> Result<Typed> {
    part(call, Part::Seconds(each, count), |call| {
        call.kernel(&[Timestamp], HiveType::Int, move |batch| {
            let times = batch.number::<i64>(0);
            batch.integers(|row| Some(times.at(row)?.div_euclid(each * MICROS_PER_SECOND).rem_euclid(count)))
        })
    })
}

fn add_days(call: Call, add: impl Fn(i32, i32) -> Option<i32> + Send + Sync + 'static) -> Result<Typed> {
    call.kernel(&[Date, Int], HiveType::Date, move |batch| {
        let (dates, days) = (batch.number::<i32>(0), batch.number::<i32>(1));
        batch.numbers(|row| add(dates.at(row)?, days.at(row)?))
    })
}

fn datediff(call: Call) -> Result<Typed> {
    call.kernel(&[Date], HiveType::Int, |batch| {
        let (ends, starts) = (batch.number::<i32>(0), batch.number::<i32>(1));
        batch.numbers(|row| ends.at(row)?.checked_sub(starts.at(row)?))
    })
}

fn is_month_end(date: &Civil) -> bool {
    date.day == days_in_month(date.year, date.month)
}

fn month_end(date: Civil) -> Civil {
    Civil { day: days_in_month(date.year, date.month), ..date }
}

/// The same day of another month, or its last day if it is shorter.
pub(crate) fn months_later(time: Civil, months: i64) -> Option<Civil> {
    /// Well inside what a timestamp can hold.
    const LAST_YEAR: u32 = 200_000;
    let months = (i64::from(time.year) * 12 + i64::from(time.month) - 1).checked_add(months)?;
    let year = i32::try_from(months.div_euclid(12)).ok().filter(|year| year.unsigned_abs() <= LAST_YEAR)?;
    let month = months.rem_euclid(12) as u8 + 1;
    Some(Civil { year, month, day: time.day.min(days_in_month(year, month)), ..time })
}

fn add_months(mut call: Call) -> Result<Typed> {
    let (env, pattern) = (call.env, call.args.get(2).cloned());
    call.args.truncate(2);
    call.args[0] = time_or_date(&call, 0)?;
    let end_sticks = !env.switches.spark_calendar;
    let moved = call.kernel(&[Timestamp, Int], HiveType::Timestamp, move |batch| {
        let (times, months) = (batch.number::<i64>(0), batch.number::<i32>(1));
        batch.numbers(|row| {
            let time = Civil::from_micros(times.at(row)?);
            let later = months_later(time, months.at(row)?.into())?;
            Some(if end_sticks && is_month_end(&time) { month_end(later) } else { later }.micros())
        })
    })?;
    match pattern.filter(|pattern| pattern.constant().is_none_or(|pattern| !pattern.is_null())) {
        Some(pattern) => crate::lookup("date_format")?.scalar(vec![moved, pattern], env),
        None => as_result(cast(moved, &HiveType::Date, env)?, env),
    }
}

/// Hive gives a string where Spark gives a date.
fn as_result(date: Typed, env: &Environment) -> Result<Typed> {
    if env.switches.spark_calendar { Ok(date) } else { cast(date, &HiveType::String, env) }
}

fn months_between(mut call: Call) -> Result<Typed> {
    call.args = vec![time_or_date(&call, 0)?, time_or_date(&call, 1)?];
    call.kernel(&[Timestamp], HiveType::Double, |batch| {
        let (ends, starts) = (batch.number::<i64>(0), batch.number::<i64>(1));
        let month = |time: &Civil| f64::from(time.year) * 12.0 + f64::from(time.month);
        let second = |time: &Civil| {
            ((f64::from(time.day) * 24.0 + f64::from(time.hour)) * 60.0 + f64::from(time.minute)) * 60.0
                + f64::from(time.second)
        };
        batch.numbers(|row| {
            let (end, start) = (Civil::from_micros(ends.at(row)?), Civil::from_micros(starts.at(row)?));
            let whole = end.day == start.day || (is_month_end(&end) && is_month_end(&start));
            let fraction = if whole { 0.0 } else { (second(&end) - second(&start)) / (31.0 * 86_400.0) };
            Some(((month(&end) - month(&start) + fraction) * 1e8).round() / 1e8)
        })
    })
}

/// A function from a date and a word to a date.
fn move_date(call: Call, find: impl Fn(i32, &str) -> Option<i32> + Send + Sync + 'static) -> Result<Typed> {
    let moved = call.kernel(&[Date, Text], HiveType::Date, move |batch| {
        let (dates, words) = (batch.number::<i32>(0), batch.text(1));
        batch.numbers(|row| find(dates.at(row)?, words.at(row)?))
    })?;
    as_result(moved, call.env)
}

fn last_day(call: Call) -> Result<Typed> {
    move_date(call.or_default(1, Typed::string("")), |days, _| Some(month_end(Civil::from_days(days)).days()))
}

fn next_day(call: Call) -> Result<Typed> {
    move_date(call, |days, name| {
        let is_named = |full: &&str| [&full[..2], &full[..3], full].iter().any(|form| form.eq_ignore_ascii_case(name));
        let wanted = WEEKDAYS.iter().position(is_named)? as i32;
        days.checked_add((wanted - weekday(days) + 6) % 7 + 1)
    })
}

fn trunc(call: Call) -> Result<Typed> {
    if call.arg(0).hive_type.is_numeric() {
        return super::rounding::round(call, crate::decimal::Rounding::Down);
    }
    if call.len() < 2 {
        return Err(call.miscounted("2 arguments for a date"));
    }
    let is_spark = call.env.switches.spark_calendar;
    move_date(call, move |days, unit| {
        let is =
            |names: &[&str]| names.iter().any(|name| *name == unit || (is_spark && name.eq_ignore_ascii_case(unit)));
        let date = Civil::from_days(days);
        let month = match unit {
            _ if is(&["MONTH", "MON", "MM"]) => date.month,
            _ if is(&["QUARTER"]) || (!is_spark && is(&["Q"])) => (date.month - 1) / 3 * 3 + 1,
            _ if is(&["YEAR", "YYYY", "YY"]) => 1,
            _ if is_spark && is(&["WEEK"]) => return days.checked_sub((weekday(days) + 6) % 7),
            _ => return None,
        };
        Some(Civil { month, day: 1, ..date }.days())
    })
}
