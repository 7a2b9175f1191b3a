//! Dates as days, and times as microseconds, since 1970-01-01 in the proleptic Gregorian calendar.
//!
//! `chrono` refuses February 30 and the year 10007, both of which Hive's lenient dates produce.

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;

const DAYS_PER_400_YEARS: i64 = 146_097;
/// From 0000-03-01. Counting years from March puts the leap day last.
const DAYS_TO_EPOCH: i64 = 719_468;

/// A date and a time of day as they are written. The parts may be out of range.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Civil {
    pub year: i32,
    pub month: u8,
    pub day: u8,
    pub hour: u8,
    pub minute: u8,
    pub second: u8,
    pub micro: u32,
}

impl Civil {
    #[inline]
    pub fn from_days(days: i32) -> Self {
        let days = i64::from(days) + DAYS_TO_EPOCH;
        let era = days.div_euclid(DAYS_PER_400_YEARS);
        let day_of_era = days.rem_euclid(DAYS_PER_400_YEARS) as u32;
        let year_of_era = (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
        let day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
        let from_march = (5 * day_of_year + 2) / 153;
        let month = if from_march < 10 { from_march + 3 } else { from_march - 9 };
        Self {
            year: (era * 400 + i64::from(year_of_era) + i64::from(month <= 2)) as i32,
            month: month as u8,
            day: (day_of_year - (153 * from_march + 2) / 5 + 1) as u8,
            ..Self::default()
        }
    }

    #[inline]
    pub fn from_micros(micros: i64) -> Self {
        let of_day = micros.rem_euclid(MICROS_PER_DAY);
        let seconds = (of_day / MICROS_PER_SECOND) as u32;
        Self {
            hour: (seconds / 3600) as u8,
            minute: (seconds / 60 % 60) as u8,
            second: (seconds % 60) as u8,
            micro: (of_day % MICROS_PER_SECOND) as u32,
            ..Self::from_days(day_of(micros))
        }
    }

    /// Parts that are out of range roll over, so February 30 is early in March.
    #[inline]
    pub fn days(&self) -> i32 {
        let months_from_march = i64::from(self.year) * 12 + i64::from(self.month) - 3;
        let (year, month) = (months_from_march.div_euclid(12), months_from_march.rem_euclid(12));
        let (era, year_of_era) = (year.div_euclid(400), year.rem_euclid(400));
        let day_of_year = (153 * month + 2) / 5 + i64::from(self.day) - 1;
        let day_of_era = year_of_era * 365 + year_of_era / 4 - year_of_era / 100 + day_of_year;
        (era * DAYS_PER_400_YEARS + day_of_era - DAYS_TO_EPOCH) as i32
    }

    #[inline]
    pub fn micros(&self) -> i64 {
        let seconds = i64::from(self.hour) * 3600 + i64::from(self.minute) * 60 + i64::from(self.second);
        start_of(self.days()).saturating_add(seconds * MICROS_PER_SECOND + i64::from(self.micro))
    }

    /// Whether every part is in range, so that nothing rolls over.
    #[inline]
    pub fn is_real(&self) -> bool {
        (1..=12).contains(&self.month)
            && (1..=days_in_month(self.year, self.month)).contains(&self.day)
            && self.hour < 24
            && self.minute < 60
            && self.second < 60
    }
}

pub fn days_in_month(year: i32, month: u8) -> u8 {
    match month {
        2 => 28 + u8::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

/// The date of a timestamp.
#[inline]
pub fn day_of(micros: i64) -> i32 {
    micros.div_euclid(MICROS_PER_DAY) as i32
}

/// Midnight of a date, as a timestamp.
#[inline]
pub fn start_of(days: i32) -> i64 {
    i64::from(days).saturating_mul(MICROS_PER_DAY)
}

/// The day of the week, from 0 for Sunday.
pub fn weekday(days: i32) -> i32 {
    (days.rem_euclid(7) + 4) % 7
}

/// The first of January.
pub fn new_year(year: i32) -> i32 {
    Civil { year, month: 1, day: 1, ..Civil::default() }.days()
}
