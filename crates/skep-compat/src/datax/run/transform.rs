//! What the built-in transformers do to a column.

use std::cmp::Ordering;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{Int64Type, TimestampMicrosecondType};
use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};
use sha1::Sha1;
use skep_error::{Error, Result};
use skep_types::java::regex::gave_up;
use skep_types::java::zone::Zone;
use skep_types::{Fitted, HiveType, quote_value};

use super::convert::{number, texts, widened};
use crate::datax::job::transformer::{Edit, Test};

pub(super) const EDIT_COMPLAINT: &str = "is too short for its transformer, or would be cut inside a character";

/// `array` holds strings.
pub(super) fn edit(edit: &Edit, array: &ArrayRef) -> Result<Fitted> {
    let null_is_empty = matches!(edit, Edit::Pad { .. } | Edit::Digest { .. });
    let values = array.as_string::<i32>().iter().map(|text| text.or(null_is_empty.then_some("")));
    texts(values, |text, out| {
        match edit {
            Edit::Substring { start, length } => out.extend(split(text, *start, *length)?[1].bytes()),
            Edit::Replace { start, length, text: new } => {
                let [before, _, after] = split(text, *start, *length)?;
                [before, new, after].iter().for_each(|part| out.extend_from_slice(part.as_bytes()));
            }
            Edit::Pad { on_left, length, pad } => {
                let (kept, missing) = (split(text, 0, *length)?[1], length.saturating_sub(units(text)));
                let rest = split(pad, 0, missing % units(pad))?[1];
                let padding = std::iter::repeat_n(pad.as_str(), missing / units(pad)).chain([rest]);
                let (before, after) = if *on_left { ("", kept) } else { (kept, "") };
                [before].into_iter().chain(padding).chain([after]).for_each(|part| out.extend(part.bytes()));
            }
            Edit::Digest { is_md5, in_capitals } => {
                out.resize(if *is_md5 { 32 } else { 40 }, 0);
                let digest: &[u8] = if *is_md5 { &Md5::digest(text) } else { &Sha1::digest(text) };
                hex::encode_to_slice(digest, out).ok()?;
                if *in_capitals {
                    out.make_ascii_uppercase();
                }
            }
        }
        Some(())
    })
}

fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

/// The text before a span, in it, and after it. The span may run past the end, but not start there.
fn split(text: &str, start: usize, length: usize) -> Option<[&str; 3]> {
    let offset = |text: &str, wanted| {
        let (mut characters, mut passed) = (text.chars(), 0);
        while passed < wanted {
            passed += characters.next()?.len_utf16();
        }
        (passed == wanted).then(|| text.len() - characters.as_str().len())
    };
    let (before, rest) = text.split_at(offset(text, start)?);
    let (within, after) = rest.split_at(if length >= units(rest) { rest.len() } else { offset(rest, length)? });
    Some([before, within, after])
}

/// A filter, with its value in the type of its column.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Filter {
    test: Test,
    operand: Operand,
}

#[derive(Clone, Serialize, Deserialize)]
enum Operand {
    /// `= null` on a column that is not text.
    Null,
    Integer(i64),
    /// A double's bits, since JSON would round it on its way to an executor.
    Number(u64),
    Time(i64),
    Text,
}

impl Filter {
    /// `is_number` is for text that a reader declared as `double`.
    pub(super) fn new(test: &Test, hive_type: &HiveType, is_number: bool, zone: Zone) -> Result<Self> {
        let Test::Compare { value, .. } = test else { return Ok(Self { test: test.clone(), operand: Operand::Text }) };
        let operand = match hive_type {
            _ if !is_number && !hive_type.is_numeric() && !hive_type.is_temporal() => Some(Operand::Text),
            _ if value.eq_ignore_ascii_case("null") => Some(Operand::Null),
            _ if hive_type.is_temporal() => {
                value.parse::<i64>().ok().and_then(|millis| zone.to_local(millis.checked_mul(1000)?)).map(Operand::Time)
            }
            _ if hive_type.is_integer() => value.parse().ok().map(Operand::Integer),
            _ => number(value).map(f64::to_bits).map(Operand::Number),
        };
        let operand = operand.ok_or_else(|| {
            Error::invalid(format!("dx_filter cannot compare a column of {hive_type} with {}", quote_value(value)))
                .hint("a number is compared with a number, and a time with milliseconds since 1970")
        })?;
        Ok(Self { test: test.clone(), operand })
    }

    /// Whether [`Self::passes`] must be given strings.
    pub(super) fn wants_text(&self) -> bool {
        matches!(self.operand, Operand::Text | Operand::Number(_))
    }

    /// For each row, whether it passes the test, and so is dropped.
    pub(super) fn passes(&self, array: &ArrayRef) -> Result<Vec<bool>> {
        let (passing, value) = match &self.test {
            Test::Compare { comparison, value } => (comparison.passing(), value),
            Test::Like { pattern, is_negated } => {
                let matches =
                    |text: Option<&str>| text.map_or(Ok(false), |text| pattern.whole.is_match(text).map_err(gave_up));
                return array.as_string::<i32>().iter().map(|text| Ok(matches(text)? != *is_negated)).collect();
            }
        };
        let orders: Vec<Option<Ordering>> = match self.operand {
            Operand::Null => {
                let nulls = array.logical_nulls();
                let is_unequal = passing == [Ordering::Less, Ordering::Greater];
                let passes = |is_null| if is_null { passing == [Ordering::Equal] } else { is_unequal };
                return Ok((0..array.len())
                    .map(|row| passes(nulls.as_ref().is_some_and(|it| it.is_null(row))))
                    .collect());
            }
            Operand::Integer(other) => {
                let integers = widened(array, &HiveType::BigInt)?;
                integers.as_primitive::<Int64Type>().iter().map(|it| Some(it?.cmp(&other))).collect()
            }
            Operand::Time(other) => {
                let times = widened(array, &HiveType::Timestamp)?;
                times.as_primitive::<TimestampMicrosecondType>().iter().map(|it| Some(it?.cmp(&other))).collect()
            }
            Operand::Number(other) => {
                array.as_string::<i32>().iter().map(|it| number(it?)?.partial_cmp(&f64::from_bits(other))).collect()
            }
            Operand::Text => {
                array.as_string::<i32>().iter().map(|it| Some(it?.encode_utf16().cmp(value.encode_utf16()))).collect()
            }
        };
        let null_passes = match passing {
            [Ordering::Equal] => value.eq_ignore_ascii_case("null"),
            [Ordering::Less, Ordering::Greater] => !value.eq_ignore_ascii_case("null"),
            _ => false,
        };
        Ok(orders.into_iter().map(|order| order.map_or(null_passes, |order| passing.contains(&order))).collect())
    }
}
