//! The conversions between DataX's own types that a target would not make by itself.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryBuilder, StringArray};
use arrow::datatypes::{Float32Type, Float64Type, TimestampMicrosecondType};
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_types::java::date_pattern::DatePattern;
use skep_types::java::instants;
use skep_types::java::zone::Zone;
use skep_types::{Fitted, HiveType, fit_each, parse, print};

use crate::datax::job::files::Kind;
use crate::datax::job::settings::Times;

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Conversion {
    /// With whether it may round.
    Fit(HiveType, bool),
    /// For text that stands for a number, a time or a flag: its outer blanks go, and then empty text is NULL.
    EmptyIsNull,
    /// Text stays as it is, if it is a number.
    CheckNumber,
    /// FLOAT and DOUBLE as a database prints them: `12`, not Java's `12.0`.
    PlainNumber,
    FormatTime(DatePattern, Zone),
    /// Text in one of these patterns is rewritten as a time in the usual form. Other text stays.
    RespellTime(Vec<DatePattern>),
    FromMillis(Zone),
    ToMillis(Zone),
    /// These two take timestamps.
    ToLocal(Zone),
    ToUtc(Zone),
}

impl Conversion {
    /// The type that it gives.
    pub(super) fn hive_type(&self) -> HiveType {
        match self {
            Self::Fit(hive_type, _) => hive_type.clone(),
            Self::FromMillis(_) | Self::ToLocal(_) | Self::ToUtc(_) => HiveType::Timestamp,
            Self::ToMillis(_) => HiveType::BigInt,
            _ => HiveType::String,
        }
    }

    /// What a value that fails is not.
    pub(super) fn complaint(&self) -> String {
        match self {
            Self::CheckNumber => "is not a number".to_owned(),
            _ => format!("does not fit {}", self.hive_type()),
        }
    }

    pub(super) fn apply(&self, array: &ArrayRef) -> Result<Fitted> {
        let whole = |misfits| Ok(Fitted { array: Arc::clone(array), misfits, rounded: 0 });
        match self {
            Self::Fit(hive_type, round) => fit_each(array, hive_type, *round),
            Self::CheckNumber => whole(fit_each(array, &HiveType::Double, false)?.misfits),
            Self::EmptyIsNull => {
                let strings = array.as_string::<i32>();
                let array = &if strings.iter().flatten().any(|text| text.trim_ascii().len() < text.len()) {
                    Arc::new(strings.iter().map(|text| text.map(str::trim_ascii)).collect::<StringArray>())
                } else {
                    Arc::clone(array)
                };
                let is_empty = arrow::compute::kernels::cmp::eq(array, &StringArray::new_scalar(""));
                let array = is_empty.and_then(|it| arrow::compute::nullif(array, &it)).map_err(Error::internal)?;
                Ok(Fitted { array, misfits: Vec::new(), rounded: 0 })
            }
            Self::PlainNumber => match array.as_primitive_opt::<Float32Type>() {
                Some(floats) => texts(floats, plain_number),
                None => texts(array.as_primitive::<Float64Type>(), plain_number),
            },
            Self::FormatTime(pattern, zone) => {
                let times = widened(array, &HiveType::Timestamp)?;
                texts(times.as_primitive::<TimestampMicrosecondType>(), |time, out| pattern.format(time, *zone, out))
            }
            Self::RespellTime(patterns) => texts(array.as_string::<i32>(), |text, out| {
                match patterns.iter().find_map(|pattern| pattern.parse_exactly(text)) {
                    Some(time) => print::timestamp(time, out),
                    None => out.extend_from_slice(text.as_bytes()),
                }
                Some(())
            }),
            Self::FromMillis(zone) => Ok(instants::from_millis(&widened(array, &HiveType::BigInt)?, *zone)),
            Self::ToMillis(zone) => Ok(instants::to_millis(array, *zone)),
            Self::ToLocal(zone) => Ok(instants::to_local(array, *zone)),
            Self::ToUtc(zone) => Ok(instants::to_utc(array, *zone)),
        }
    }
}

/// What values of `from` go through before they are fitted to `to`.
pub(super) fn towards(from: &HiveType, to: &HiveType, times: &Times) -> Result<Vec<Conversion>> {
    let format = |pattern: &Option<DatePattern>| {
        Ok(pattern.iter().map(|it| Conversion::FormatTime(it.clone(), times.zone)).collect())
    };
    match from {
        HiveType::Timestamp if to.is_text() => format(&times.timestamp_format),
        HiveType::Date if to.is_text() => format(&times.date_format),
        _ if from.is_temporal() && *to == HiveType::BigInt => Ok(vec![Conversion::ToMillis(times.zone)]),
        _ if from.is_integer() && to.is_temporal() => Ok(vec![Conversion::FromMillis(times.zone)]),
        _ if from.is_text() && to.is_temporal() => {
            let own = times.timestamp_format.iter().chain(&times.date_format).chain(&times.extra_formats).cloned();
            let patterns = own.chain([DatePattern::compile("yyyyMMdd")?]).collect();
            Ok(vec![Conversion::EmptyIsNull, Conversion::RespellTime(patterns)])
        }
        _ => Ok(Vec::new()),
    }
}

/// What makes values of `from` into those that a reader declares.
pub(super) fn declared(from: &HiveType, kind: &Kind, times: &Times) -> Result<Vec<Conversion>> {
    let to = match kind {
        // These keep all their digits, and all their bytes.
        Kind::Number if from.is_numeric() => return Ok(Vec::new()),
        Kind::Text if *from == HiveType::Binary => return Ok(Vec::new()),
        Kind::Time(_) if from.is_temporal() => return Ok(Vec::new()),
        Kind::Text | Kind::Number => HiveType::String,
        Kind::Integer => HiveType::BigInt,
        Kind::Flag => HiveType::Boolean,
        Kind::Time(_) => HiveType::Timestamp,
        Kind::Bytes => HiveType::Binary,
    };
    let mut conversions = match kind {
        Kind::Time(Some(pattern)) if from.is_text() => {
            vec![Conversion::EmptyIsNull, Conversion::RespellTime(vec![pattern.clone()])]
        }
        Kind::Integer | Kind::Number | Kind::Flag if from.is_text() => vec![Conversion::EmptyIsNull],
        _ => towards(from, &to, times)?,
    };
    if conversions.last().map_or_else(|| from.clone(), Conversion::hive_type) != to {
        conversions.push(Conversion::Fit(to, false));
    }
    conversions.extend((*kind == Kind::Number).then_some(Conversion::CheckNumber));
    Ok(conversions)
}

/// For a type that holds every value of the array.
pub(super) fn widened(array: &ArrayRef, wider: &HiveType) -> Result<ArrayRef> {
    skep_types::fit(array, wider)?.map_err(|_| Error::internal(format!("a value does not fit {wider}")))
}

/// Strings that `write` makes. The rows for which it gives `None` are misfits.
pub(super) fn texts<T>(
    values: impl IntoIterator<Item = Option<T>>,
    mut write: impl FnMut(T, &mut Vec<u8>) -> Option<()>,
) -> Result<Fitted> {
    let (mut built, mut text, mut misfits) = (BinaryBuilder::new(), Vec::new(), Vec::new());
    for (row, value) in values.into_iter().enumerate() {
        text.clear();
        let written = value.map(|value| write(value, &mut text));
        misfits.extend((written == Some(None)).then_some(row));
        if built.values_slice().len() + text.len() > i32::MAX as usize {
            return Err(Error::unsupported("one batch of a column would be over 2 GiB"));
        }
        built.append_option(written.flatten().map(|()| &text));
    }
    Ok(Fitted {
        array: Arc::new(StringArray::try_from_binary(built.finish()).map_err(Error::internal)?),
        misfits,
        rounded: 0,
    })
}

fn plain_number<T: Into<f64> + Copy + std::fmt::Display + std::fmt::LowerExp>(
    value: T,
    out: &mut Vec<u8>,
) -> Option<()> {
    match value.into().abs() {
        0.0 | 1e-15..1e15 => write!(out, "{value}").ok(),
        size if size.is_finite() => write!(out, "{value:e}").ok(),
        _ => {
            print::floating(value.into(), out);
            Some(())
        }
    }
}

/// Text as the number that a filter compares.
pub(super) fn number(text: &str) -> Option<f64> {
    parse::floating(text.trim().as_bytes())
}
