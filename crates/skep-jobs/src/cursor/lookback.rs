//! How far below the newest row an incremental import looks for rows that committed late.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_types::calendar::MICROS_PER_SECOND;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lookback {
    /// In microseconds, for a cursor that is a time.
    Time(i64),
    /// For a cursor that is a number.
    Rows(usize),
}

impl FromStr for Lookback {
    type Err = Error;

    /// `90s`, `30m`, `2h` or `7d`; or a bare number of rows.
    fn from_str(text: &str) -> Result<Self> {
        let invalid = || Error::usage("expected a time such as 90s, 30m, 2h or 7d, or a number of rows");
        let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        let number: u32 = number.parse().map_err(|_| invalid())?;
        let seconds = match unit.trim().to_ascii_lowercase().as_str() {
            "" => return Ok(Self::Rows(number as usize)),
            "s" => 1,
            "m" | "min" => 60,
            "h" => 3600,
            "d" => 86_400,
            _ => return Err(invalid()),
        };
        Ok(Self::Time(i64::from(number).saturating_mul(seconds * MICROS_PER_SECOND)))
    }
}
