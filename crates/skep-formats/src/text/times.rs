//! `timestamp.formats`: further ways in which a table's files spell a time.

use serde::{Deserialize, Serialize};
use skep_error::{Context, Result};
use skep_types::java::date_pattern::DatePattern;
use skep_types::java::zone::Zone;
use skep_types::parse;

use super::TextFormat;
use crate::Properties;

const PROPERTY: &str = "timestamp.formats";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct TimeFormats(Vec<TimeFormat>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
enum TimeFormat {
    /// Milliseconds since 1970.
    Millis,
    Pattern(DatePattern),
    /// ISO text with an offset, as Spark writes it, to be read on this clock.
    WithOffset(Zone),
}

impl TimeFormats {
    /// The property is a list with commas, in which `\,` is a comma of a pattern.
    pub(super) fn new(properties: &Properties) -> Result<Self> {
        let list = properties.get(PROPERTY).map_or(String::new(), |list| list.replace("\\,", "\0"));
        let formats = list.split(',').map(str::trim).filter(|format| !format.is_empty()).map(|format| {
            if format.eq_ignore_ascii_case("millis") {
                return Ok(TimeFormat::Millis);
            }
            DatePattern::compile(&format.replace('\0', ",")).map(TimeFormat::Pattern)
        });
        let mut formats = formats.collect::<Result<Vec<_>>>().context(|| PROPERTY)?;
        if let Some(zone) = properties.get(TextFormat::TIME_ZONE) {
            formats.push(TimeFormat::WithOffset(Zone::named(zone).context(|| TextFormat::TIME_ZONE)?));
        }
        Ok(Self(formats))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// By the first format that fits, or else in the usual way.
    #[inline]
    pub(super) fn parse(&self, text: &[u8]) -> Option<i64> {
        let by_format = self.0.iter().find_map(|format| match format {
            TimeFormat::Millis => parse::integer::<i64>(text)?.value.checked_mul(1000),
            TimeFormat::Pattern(pattern) => pattern.parse_exactly(str::from_utf8(text).ok()?),
            TimeFormat::WithOffset(zone) => zone.to_local(with_offset(text)?),
        });
        by_format.or_else(|| Some(parse::timestamp(text)?.value))
    }

    /// Whether a format would take this time, spelt in the usual way, for another.
    pub(super) fn misreads(&self, printed: &[u8]) -> bool {
        !self.is_empty() && self.parse(printed) != parse::timestamp(printed).map(|time| time.value)
    }
}

/// An ISO time with an offset, in UTC.
pub(super) fn with_offset(text: &[u8]) -> Option<i64> {
    let (local, offset) = text.split_at(text.iter().rposition(|byte| b"Z+-".contains(byte))?);
    let local = parse::timestamp(local)?.value;
    if offset == b"Z" { Some(local) } else { Zone::find(str::from_utf8(offset).ok()?)?.to_utc(local) }
}
