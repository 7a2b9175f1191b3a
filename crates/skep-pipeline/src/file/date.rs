//! `${date}`, with its offsets and its pattern.

use chrono::{Months, NaiveDate, NaiveTime, TimeDelta};
use skep_error::{Error, Result};
use skep_types::java::date_pattern::DatePattern;
use skep_types::java::zone::Zone;

const FORMS: &str = "write ${date}, ${date+1}, ${date-7}, ${date-1M} or ${date-1:yyyyMMdd}";
const MAX_OFFSETS: usize = 4;
const MAX_COUNT: u32 = 9999;

#[derive(Debug, Clone)]
pub(super) struct DateForm {
    offsets: Vec<Offset>,
    pattern: DatePattern,
    zone: Zone,
}

#[derive(Debug, Clone, Copy)]
enum Offset {
    Days(i32),
    Months(i32),
}

impl DateForm {
    /// Whether `${name}` is one of the date's forms, or a try at one.
    pub(super) fn is_named(name: &str) -> bool {
        name.strip_prefix("date").is_some_and(|rest| rest.is_empty() || rest.trim_start().starts_with(['+', '-', ':']))
    }

    pub(super) fn parse(name: &str, zone: Zone) -> Result<Self> {
        let rest = name.strip_prefix("date").unwrap_or(name);
        let (offsets, pattern) = rest.split_once(':').unwrap_or((rest, "yyyy-MM-dd"));
        check_letters(pattern)?;
        Ok(Self { offsets: read_offsets(&offsets.replace(' ', ""))?, pattern: DatePattern::compile(pattern)?, zone })
    }

    pub(super) fn render(&self, day: NaiveDate) -> Result<String> {
        let moved = self.offsets.iter().try_fold(day, |day, offset| match *offset {
            Offset::Days(days) => day.checked_add_signed(TimeDelta::days(days.into())),
            Offset::Months(months @ ..0) => day.checked_sub_months(Months::new(months.unsigned_abs())),
            Offset::Months(months) => day.checked_add_months(Months::new(months.unsigned_abs())),
        });
        let mut text = Vec::new();
        let midnight = moved.map(|day| day.and_time(NaiveTime::MIN).and_utc().timestamp_micros());
        midnight
            .and_then(|midnight| self.pattern.format(midnight, self.zone, &mut text))
            .ok_or_else(|| Error::invalid(format!("a date counted from {day} is out of range")))?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }
}

fn read_offsets(mut text: &str) -> Result<Vec<Offset>> {
    let mut offsets = Vec::new();
    while let Some(rest) = text.strip_prefix(['+', '-']) {
        let (offset, after) = rest.split_at(rest.find(['+', '-']).unwrap_or(rest.len()));
        let (digits, unit) = offset.split_at(offset.bytes().take_while(u8::is_ascii_digit).count());
        let count = digits.parse::<u32>().ok().filter(|count| *count <= MAX_COUNT && offsets.len() < MAX_OFFSETS);
        let count = count.ok_or_else(|| {
            Error::invalid(format!("a date takes up to {MAX_OFFSETS} offsets, each a number up to {MAX_COUNT}"))
                .hint(FORMS)
        })?;
        let count = count.cast_signed() * if text.starts_with('-') { -1 } else { 1 };
        offsets.push(match unit {
            "" | "d" => Offset::Days(count),
            "w" => Offset::Days(count * 7),
            "M" => Offset::Months(count),
            "y" => Offset::Months(count * 12),
            _ => {
                return Err(Error::invalid(format!("`{unit}` is not a unit of a date's offset"))
                    .hint("the units are d for days, w for weeks, M for months and y for years"));
            }
        });
        text = after;
    }
    Ok(offsets)
}

/// Refuses the letters that Java takes, but that give a wrong date on some days or on all.
fn check_letters(pattern: &str) -> Result<()> {
    let letters: String = pattern.split('\'').step_by(2).collect();
    let (date, time) = letters.split_once('H').unwrap_or((&letters, ""));
    let (slip, meant) = match () {
        () if letters.contains('%') => ("`%` belongs to the patterns of the date command", "yyyyMMdd"),
        () if !letters.contains(|it: char| it.is_ascii_alphabetic()) => ("there is no field", "yyyyMMdd"),
        () if letters.contains('Y') && !letters.contains('w') => {
            ("`Y` is the year of the week, which is the next one in late December", "yyyy for the year")
        }
        () if letters.contains('D') && letters.contains(['M', 'm']) => {
            ("`D` is the day of the year", "dd for the day of the month")
        }
        () if letters.contains('h') => ("`h` is 12 at midnight", "HH for the hour"),
        () if date.contains('m') => ("`m` is the minute", "MM for the month"),
        () if date.contains('M') && time.contains('M') => ("`M` is the month", "mm for the minute"),
        () => return Ok(()),
    };
    Err(Error::invalid(format!("in the pattern `{pattern}`, {slip}")).hint(format!("write {meant}")))
}
