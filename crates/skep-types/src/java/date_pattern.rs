//! The patterns of Java's `SimpleDateFormat`, in the US locale, with its lenient reading.

use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};

use super::zone::{self, Zone};
use crate::calendar::{self, Civil, MICROS_PER_DAY, MICROS_PER_SECOND, new_year, weekday};
use crate::quote_value;

const LETTERS: &str = "GyYMLwWDdFEuaHkKhmsSzZX";
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DatePattern(Vec<Part>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Part {
    Plain(char),
    /// A letter, and how often it is repeated.
    Field(char, usize),
}

impl Part {
    fn is_number(self) -> bool {
        match self {
            Self::Field('M' | 'L', width) => width < 3,
            Self::Field(letter, _) => !"GEazZX".contains(letter),
            Self::Plain(_) => false,
        }
    }
}

impl DatePattern {
    pub fn compile(pattern: &str) -> Result<Self> {
        let (mut parts, mut quoted, mut rest) = (Vec::new(), false, pattern.chars().peekable());
        while let Some(character) = rest.next() {
            match character {
                '\'' if rest.next_if_eq(&'\'').is_none() => quoted = !quoted,
                _ if quoted || !character.is_ascii_alphabetic() => parts.push(Part::Plain(character)),
                letter if LETTERS.contains(letter) => {
                    parts.push(Part::Field(letter, 1 + std::iter::from_fn(|| rest.next_if_eq(&letter)).count()));
                }
                letter => {
                    return Err(Error::invalid(format!("`{letter}` in {} is not a date field", quote_value(pattern)))
                        .hint("patterns look like yyyy-MM-dd HH:mm:ss; put other letters in single quotes"));
                }
            }
        }
        if quoted {
            return Err(Error::invalid(format!("a quote in {} is never closed", quote_value(pattern))));
        }
        Ok(Self(parts))
    }

    /// Appends `local`, a time on the wall clock of `zone`.
    pub fn format(&self, local: i64, zone: Zone, out: &mut Vec<u8>) -> Option<()> {
        let (time, days) = (Civil::from_micros(local), calendar::day_of(local));
        for &part in &self.0 {
            let name = |name: &'static str, width| if width > 3 { name } else { &name[..3] }.as_bytes();
            match part {
                Part::Plain(character) => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
                Part::Field(letter, width) if part.is_number() => {
                    let two_digit_year = matches!(part, Part::Field('y' | 'Y', 2));
                    let value = numeric_field(letter, &time, days).unsigned_abs();
                    padded(if two_digit_year { value % 100 } else { value }, width, out);
                }
                Part::Field('M' | 'L', width) => out.extend(name(MONTHS[usize::from(time.month) - 1], width)),
                Part::Field('E', width) => out.extend(name(WEEKDAYS[weekday(days) as usize], width)),
                Part::Field('G', _) => out.extend(if time.year > 0 { b"AD" } else { b"BC" }),
                Part::Field('a', _) => out.extend(if time.hour < 12 { b"AM" } else { b"PM" }),
                Part::Field(letter, width) => zone_field(letter, width, zone, zone.to_utc(local)?, out)?,
            }
        }
        Some(())
    }

    /// The UTC time that `text` starts with, read on the clock of `zone` unless it has an offset of its own.
    pub fn parse(&self, text: &str, zone: Zone) -> Option<i64> {
        let (fields, _) = self.read(text)?;
        let local = fields.local_time(fields.millis.checked_mul(1000)?)?;
        // Java tries its own zone's names first, so in China CST is not Chicago's time.
        let is_own = fields.zone_word.is_some_and(|word| zone.abbreviation(local).is_some_and(|own| own == word));
        fields.zone.filter(|_| !is_own).unwrap_or(zone).to_utc(local)
    }

    /// As Joda reads a table's times: all of `text`, a real date, and `S` as a fraction. An offset leads to UTC.
    pub fn parse_exactly(&self, text: &str) -> Option<i64> {
        let (fields, rest) = self.read(text)?;
        let local = fields.local_time(fields.fraction_micros).filter(|_| rest.is_empty())?;
        let has_rolled_over = i64::from(Civil::from_micros(local).month) != fields.months + 1;
        if has_rolled_over && self.0.iter().any(|part| matches!(part, Part::Field('M', _))) {
            return None;
        }
        fields.zone.map_or(Some(local), |zone| zone.to_utc(local))
    }

    /// The fields that `text` starts with, and the text after them.
    fn read<'t>(&self, mut text: &'t str) -> Option<(Fields<'t>, &'t str)> {
        let mut fields = Fields::default();
        for (index, &part) in self.0.iter().enumerate() {
            text = match part {
                Part::Plain(character) => text.strip_prefix(character)?,
                Part::Field(letter, width) if part.is_number() => {
                    let text = text.trim_start_matches([' ', '\t']);
                    // The width counts only where nothing else shows where the number ends.
                    let most = if self.0.get(index + 1).is_some_and(|next| next.is_number()) { width } else { 9 };
                    let (digits, rest) = text.split_at(text.bytes().take(most).take_while(u8::is_ascii_digit).count());
                    fields.set(letter, digits.parse::<i32>().ok()?.into(), width <= 2 && digits.len() == 2);
                    if letter == 'S' {
                        let places = digits.bytes().chain(std::iter::repeat(b'0')).take(6);
                        fields.fraction_micros = places.fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
                    }
                    rest
                }
                Part::Field(letter, _) => fields.read_word(letter, text.trim_start_matches([' ', '\t']))?,
            };
        }
        Some((fields, text))
    }
}

fn numeric_field(letter: char, time: &Civil, days: i32) -> i32 {
    // A week runs from Sunday, and belongs to the year that its Saturday is in.
    let saturday = || days - weekday(days) + 6;
    let week_year = || Civil::from_days(saturday()).year;
    let (day, hour) = (i32::from(time.day), i32::from(time.hour));
    match letter {
        'y' => {
            if time.year > 0 {
                time.year
            } else {
                1 - time.year
            }
        }
        'Y' => week_year(),
        'M' | 'L' => time.month.into(),
        'w' => (saturday() - new_year(week_year())) / 7 + 1,
        'W' => (day - 1 + weekday(days - day + 1)) / 7 + 1,
        'D' => days - new_year(time.year) + 1,
        'd' => day,
        'F' => (day - 1) / 7 + 1,
        'u' => (weekday(days) + 6) % 7 + 1,
        'H' => hour,
        'k' => (hour + 23) % 24 + 1,
        'K' => hour % 12,
        'h' => (hour + 11) % 12 + 1,
        'm' => time.minute.into(),
        's' => time.second.into(),
        _ => (time.micro / 1000).cast_signed(),
    }
}

#[inline]
fn padded(value: u32, width: usize, out: &mut Vec<u8>) {
    out.resize(out.len() + width.saturating_sub(value.max(1).ilog10() as usize + 1), b'0');
    crate::print::integer(value, out);
}

fn zone_field(letter: char, width: usize, zone: Zone, utc: i64, out: &mut Vec<u8>) -> Option<()> {
    let minutes = zone.offset_micros(utc)? / (60 * MICROS_PER_SECOND);
    let (sign, hour, minute) = (if minutes < 0 { '-' } else { '+' }, minutes.abs() / 60, minutes.abs() % 60);
    let text = match (letter, width) {
        ('z', _) => zone.abbreviation(utc)?,
        ('X', _) if minutes == 0 => "Z".to_owned(),
        ('X', 1) => format!("{sign}{hour:02}"),
        ('X', 3..) => format!("{sign}{hour:02}:{minute:02}"),
        _ => format!("{sign}{hour:02}{minute:02}"),
    };
    out.extend_from_slice(text.as_bytes());
    Some(())
}

/// What has been read so far. Values out of range roll over.
#[derive(Default)]
struct Fields<'t> {
    year: Option<i64>,
    week_year: Option<i64>,
    weeks: i64,
    weekday: i64,
    /// Since January, and since the first of the month.
    months: i64,
    days: i64,
    hour_of_day: Option<i64>,
    hour_of_half: i64,
    afternoon: bool,
    seconds: i64,
    /// The two readings of `S`.
    millis: i64,
    fraction_micros: i64,
    zone: Option<Zone>,
    zone_word: Option<&'t str>,
}

impl<'t> Fields<'t> {
    /// Java puts a two-digit year within 80 years before today and 20 after. A fixed turn keeps reruns the same.
    const LAST_YEAR_OF_THIS_CENTURY: i64 = 49;

    fn set(&mut self, letter: char, value: i64, two_digits: bool) {
        let century = if value <= Self::LAST_YEAR_OF_THIS_CENTURY { 2000 } else { 1900 };
        let year = Some(if two_digits { century + value } else { value });
        match letter {
            'y' => self.year = year,
            'Y' => self.week_year = year,
            'w' => self.weeks = value - 1,
            'u' => self.weekday = value % 7,
            'M' | 'L' => self.months = value - 1,
            'd' | 'D' => self.days = value - 1,
            'H' => self.hour_of_day = Some(value),
            'k' => self.hour_of_day = Some(if value == 24 { 0 } else { value }),
            'K' => self.hour_of_half = value,
            'h' => self.hour_of_half = if value == 12 { 0 } else { value },
            'm' => self.seconds = self.seconds.saturating_add(value * 60),
            's' => self.seconds = self.seconds.saturating_add(value),
            'S' => self.millis = self.millis.saturating_add(value),
            _ => {}
        }
    }

    /// Reads a name or a zone, and gives the text after it.
    fn read_word(&mut self, letter: char, text: &'t str) -> Option<&'t str> {
        let one_of = |names: &[&str]| {
            let mut spellings = names
                .iter()
                .zip(0..)
                .flat_map(|(&name, index)| [(name, index), (name.get(..3).unwrap_or(name), index)]);
            spellings.find_map(|(name, index)| {
                let (start, rest) = text.split_at_checked(name.len())?;
                start.eq_ignore_ascii_case(name).then_some((index, rest))
            })
        };
        let (rest, half): (_, i64);
        match letter {
            'M' | 'L' => (self.months, rest) = one_of(&MONTHS)?,
            'E' => (self.weekday, rest) = one_of(&WEEKDAYS)?,
            'G' => (_, rest) = one_of(&["AD"])?,
            'a' => {
                (half, rest) = one_of(&["AM", "PM"])?;
                self.afternoon = half == 1;
            }
            _ => {
                let (name, after) = text.split_at(text.bytes().take_while(u8::is_ascii_alphabetic).count());
                if let ("" | "GMT" | "UTC", Some((offset, after))) = (name, zone::read_offset(after)) {
                    (self.zone, rest) = (Some(offset), after);
                } else {
                    (self.zone, self.zone_word, rest) = (Some(Zone::shown_as(name)?), Some(name), after);
                }
            }
        }
        Some(rest)
    }

    fn local_time(&self, micros: i64) -> Option<i64> {
        let in_range = |year: i64| Some(year).filter(|year| year.abs() < 100_000).map(|year| year as i32);
        let days = match (self.year, self.week_year) {
            // With a week year, Java ignores the month and the day.
            (None, Some(year)) => {
                let first = new_year(in_range(year)?);
                i64::from(first - weekday(first)) + self.weeks * 7 + self.weekday
            }
            (year, _) => {
                let year = in_range(year.unwrap_or(1970) + self.months.div_euclid(12))?;
                let month = self.months.rem_euclid(12) as u8 + 1;
                i64::from(Civil { year, month, day: 1, ..Civil::default() }.days()) + self.days
            }
        };
        let hours = self.hour_of_day.unwrap_or(self.hour_of_half + if self.afternoon { 12 } else { 0 });
        let of_day = (hours * 3600).checked_add(self.seconds)?.checked_mul(MICROS_PER_SECOND)?.checked_add(micros)?;
        days.checked_mul(MICROS_PER_DAY)?.checked_add(of_day)
    }
}
