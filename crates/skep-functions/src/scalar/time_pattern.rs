//! A date pattern as Hive reads it, or with the stricter rules of Spark 3.

use std::io::Write;

use itertools::Itertools;
use skep_error::{Error, Result};
use skep_types::calendar::MICROS_PER_SECOND;
use skep_types::java::date_pattern::DatePattern;
use skep_types::quote_value;

use crate::Zone;
use crate::call::{Call, Pattern};

const WAY_OUT: &str = "or SET spark.sql.legacy.timeParserPolicy=LEGACY to read patterns as Hive does";

pub(super) struct TimePattern {
    whole: DatePattern,
    strict: Option<Strict>,
}

struct Strict {
    /// All but the digits of a closing fraction.
    start: DatePattern,
    fraction_digits: usize,
    has_fraction: bool,
    has_zone: bool,
}

impl TimePattern {
    pub(super) fn of(call: &Call, index: usize) -> Result<Pattern<Self>> {
        call.pattern(index, if call.env.switches.strict_date_patterns { Self::strict } else { Self::lenient })
    }

    fn lenient(text: &str) -> Result<Self> {
        Ok(Self { whole: DatePattern::compile(text)?, strict: None })
    }

    fn strict(text: &str) -> Result<Self> {
        let (whole, start) = (DatePattern::compile(text)?, text.trim_end_matches('S'));
        let letters = start.split('\'').step_by(2).join(" ");
        let refused = |what: &str| Error::invalid(format!("{} {what}", quote_value(text)));
        if letters.contains(['Y', 'w', 'W', 'u']) {
            let error = refused("counts in weeks (Y, w, W or u), which Spark 3 refuses");
            return Err(error.hint("write yyyy for the year, or use weekofyear or dayofweek").hint(WAY_OUT));
        }
        if letters.split(|letter| letter != 'S').any(|run| !matches!(run.len(), 0 | 3)) {
            return Err(refused("has a fraction that is neither SSS nor at its end"));
        }
        let fraction_digits = text.len() - start.len();
        let (has_fraction, has_zone) =
            (fraction_digits > 0 || letters.contains('S'), letters.contains(['X', 'Z', 'z']));
        let strict = Strict { start: DatePattern::compile(start)?, fraction_digits, has_fraction, has_zone };
        Ok(Self { whole, strict: Some(strict) })
    }

    pub(super) fn format(&self, local: i64, zone: Zone, out: &mut Vec<u8>) -> Option<()> {
        let Some(Strict { start, fraction_digits: digits @ 1.., .. }) = &self.strict else {
            return self.whole.format(local, zone, out);
        };
        start.format(local, zone, out)?;
        let end = out.len() + digits;
        write!(out, "{:06}", local.rem_euclid(MICROS_PER_SECOND)).ok()?;
        out.resize(end, b'0');
        Some(())
    }

    /// The UTC time that `text` names on the clock of `zone`. `scratch` is only room to work in.
    pub(super) fn parse(&self, text: &str, zone: Zone, scratch: &mut Vec<u8>) -> Option<Result<i64>> {
        match &self.strict {
            None => self.whole.parse(text, zone).map(Ok),
            Some(Strict { has_zone: true, .. }) => self.whole.parse_exactly(text).map(Ok),
            Some(Strict { has_fraction: true, .. }) => zone.to_utc(self.whole.parse_exactly(text)?).map(Ok),
            Some(_) => {
                // A time in which nothing rolled over is written as it was read, but for the zeros that pad it.
                let local = self.whole.parse(text, Zone::UTC)?;
                scratch.clear();
                self.whole.format(local, Zone::UTC, scratch)?;
                let mut read = unpadded(text.as_bytes());
                unpadded(scratch).all(|written| read.next() == Some(written)).then_some(())?;
                if read.next().is_none() {
                    return zone.to_utc(local).map(Ok);
                }
                let error = Error::invalid(format!("{} goes on after its pattern ends", quote_value(text)));
                Some(Err(error.hint("give the whole pattern").hint(WAY_OUT)))
            }
        }
    }
}

fn unpadded(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().filter(|byte| !matches!(byte, b'0' | b' ')).map(u8::to_ascii_lowercase)
}
