//! Delimited text, as Hive's `LazySimpleSerDe` and `MultiDelimitSerDe` read and write it.

mod decode;
mod encode;
mod fields;

use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_types::{Column, HiveType};

use super::times::TimeFormats;
use super::{Spelling, is_line_break};
use crate::Properties;
use crate::format::is_true;

/// One for fields, one for each array or struct around a value, and two for each map.
const LEVELS: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Delimited {
    /// The field delimiter, then the delimiter of each level of nesting.
    delimiters: [u8; LEVELS],
    /// A field delimiter of several bytes, which no escape protects a value from.
    long_delimiter: Option<Vec<u8>>,
    null: Vec<u8>,
    /// Written in place of `null` in columns of text, and in the others.
    pub(super) written_nulls: [Option<String>; 2],
    escape: Option<u8>,
    last_column_takes_rest: bool,
    /// Whether `t`, `f`, `1` and `0` are booleans too.
    short_booleans: bool,
    times: TimeFormats,
    pub(super) spelling: Spelling,
}

impl Delimited {
    pub(super) fn new(properties: &Properties) -> Result<Self> {
        Self::with_field_delimiter(byte_in(properties, &["field.delim", "serialization.format"], 1), properties)
    }

    /// `MultiDelimitSerDe` takes its field delimiter as it is written.
    pub(super) fn multi(properties: &Properties) -> Result<Self> {
        match properties.get("field.delim").map_or(&[][..], String::as_bytes) {
            [] => Err(Error::invalid("MultiDelimitSerDe has no delimiter")
                .hint("add WITH SERDEPROPERTIES ('field.delim'='...')")),
            &[byte] => Self::with_field_delimiter(byte, properties),
            long => Ok(Self { long_delimiter: Some(long.to_vec()), ..Self::with_field_delimiter(1, properties)? }),
        }
    }

    fn with_field_delimiter(field: u8, properties: &Properties) -> Result<Self> {
        // Hive 2 misspelt this name, and Spark still writes it so.
        let item = byte_in(properties, &["collection.delim", "colelction.delim"], 2);
        let format = Self {
            delimiters: [field, item, byte_in(properties, &["mapkey.delim"], 3), 4, 5, 6, 7, 8],
            long_delimiter: None,
            null: properties.get("serialization.null.format").map_or("\\N", String::as_str).into(),
            written_nulls: [None, None],
            escape: properties.get("escape.delim").map(|text| byte_of(text).unwrap_or(b'\\')),
            last_column_takes_rest: is_true(properties, "serialization.last.column.takes.rest"),
            short_booleans: is_true(properties, "hive.lazysimple.extended_boolean_literal"),
            times: TimeFormats::new(properties)?,
            spelling: Spelling::default(),
        };
        if let Some(escape) = format.escape {
            if format.delimiters.contains(&escape) || is_line_break(escape) {
                return Err(Error::invalid("the escape character is also a delimiter or a line break"));
            }
            if format.delimiters.iter().chain([&escape]).any(|byte| b"nr".contains(byte)) {
                return Err(Error::invalid("with ESCAPED BY, `n` and `r` stand for line breaks and cannot delimit"));
            }
        }
        Ok(format)
    }

    pub(super) fn field_delimiter(&self) -> &[u8] {
        self.long_delimiter.as_deref().unwrap_or(&self.delimiters[..1])
    }

    /// Whether the bytes that delimit mean the same in every encoding.
    pub(super) fn is_ascii(&self) -> bool {
        self.delimiters.iter().chain(&self.escape).all(u8::is_ascii)
    }

    /// Refuses a column that is nested more deeply than there are delimiters.
    pub(super) fn check_depth(column: &Column) -> Result<()> {
        if levels_within(&column.hive_type) < LEVELS {
            return Ok(());
        }
        Err(Error::unsupported(format!("column {} is nested too deeply for a text file", column.name))
            .hint("store the table as Parquet"))
    }
}

fn levels_within(hive_type: &HiveType) -> usize {
    match hive_type {
        HiveType::Array(item) => 1 + levels_within(item),
        HiveType::Map(key, value) => 2 + levels_within(key).max(levels_within(value)),
        HiveType::Struct(fields) => 1 + fields.iter().map(|(_, field)| levels_within(field)).max().unwrap_or(0),
        _ => 0,
    }
}

/// The byte in the first of these properties that is set.
fn byte_in(properties: &Properties, names: &[&str], default: u8) -> u8 {
    names.iter().find_map(|name| properties.get(*name)).and_then(|text| byte_of(text)).unwrap_or(default)
}

/// Hive's reading of a delimiter: a number that fits a signed byte, or else the low byte of the first character.
fn byte_of(text: &str) -> Option<u8> {
    text.parse().map(i8::cast_unsigned).ok().or_else(|| text.encode_utf16().next().map(|unit| unit as u8))
}
