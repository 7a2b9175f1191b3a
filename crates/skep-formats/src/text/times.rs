//! `timestamp.formats`: further ways in which a table's files spell a time.

use skep_error::{Context, Result};
use skep_types::java::date_pattern::DatePattern;
use skep_types::parse;

use crate::Properties;

const PROPERTY: &str = "timestamp.formats";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct TimeFormats(Vec<TimeFormat>);

#[derive(Debug, Clone, PartialEq, Eq)]
enum TimeFormat {
    /// Milliseconds since 1970.
    Millis,
    Pattern(DatePattern),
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
        formats.collect::<Result<_>>().map(Self).context(|| PROPERTY)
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
        });
        by_format.or_else(|| Some(parse::timestamp(text)?.value))
    }

    /// Whether a format would take this time, spelt in the usual way, for another.
    pub(super) fn misreads(&self, printed: &[u8]) -> bool {
        !self.is_empty() && self.parse(printed) != parse::timestamp(printed).map(|time| time.value)
    }
}
