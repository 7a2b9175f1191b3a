//! Delimited text, as Hive's `LazySimpleSerDe` reads and writes it.

mod decode;
mod encode;
mod fields;
mod lines;
mod reader;
mod writer;

use skep_error::{Error, Result};
use skep_types::{Column, HiveType, quote_value};

use crate::format::is_true;
use crate::{Codec, Properties};

/// One for fields, one for each array or struct around a value, and two for each map.
const LEVELS: usize = 8;
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
/// The most header or footer lines. The writer puts that many in every file.
const MAX_SKIPPED_LINES: usize = 100_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TextFormat {
    /// The field delimiter, then the delimiter of each level of nesting.
    delimiters: [u8; LEVELS],
    null: Vec<u8>,
    escape: Option<u8>,
    last_column_takes_rest: bool,
    header_lines: usize,
    footer_lines: usize,
    /// For writing. A file that is read names its own codec in its suffix.
    pub(crate) codec: Codec,
}

impl TextFormat {
    pub(crate) fn new(properties: &Properties) -> Result<Self> {
        refuse_unsupported(properties)?;
        let byte = |names: &[&str], default| {
            names.iter().find_map(|name| properties.get(*name)).map_or(default, |text| byte_of(text).unwrap_or(default))
        };
        let field = byte(&["field.delim", "serialization.format"], 1);
        // Hive 2 misspelt this name, and Spark still writes it so.
        let item = byte(&["collection.delim", "colelction.delim"], 2);
        let format = Self {
            delimiters: [field, item, byte(&["mapkey.delim"], 3), 4, 5, 6, 7, 8],
            null: properties.get("serialization.null.format").map_or("\\N", String::as_str).into(),
            escape: properties.get("escape.delim").map(|text| byte_of(text).unwrap_or(b'\\')),
            last_column_takes_rest: is_true(properties, "serialization.last.column.takes.rest"),
            header_lines: line_count(properties, "skip.header.line.count")?,
            footer_lines: line_count(properties, "skip.footer.line.count")?,
            codec: Codec::None,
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

    /// The byte between fields.
    pub fn field_delimiter(&self) -> u8 {
        self.delimiters[0]
    }

    /// Refuses a column that is nested more deeply than there are delimiters.
    fn check_depth(column: &Column) -> Result<()> {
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

#[inline]
fn is_line_break(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// Hive's reading of a delimiter: a number that fits a signed byte, or else the low byte of the first character.
fn byte_of(text: &str) -> Option<u8> {
    text.parse().map(i8::cast_unsigned).ok().or_else(|| text.encode_utf16().next().map(|unit| unit as u8))
}

fn line_count(properties: &Properties, name: &str) -> Result<usize> {
    let Some(text) = properties.get(name) else { return Ok(0) };
    text.trim().parse().ok().filter(|&count| count <= MAX_SKIPPED_LINES).ok_or_else(|| {
        Error::invalid(format!("{name} must be a number from 0 to {MAX_SKIPPED_LINES}, not {}", quote_value(text)))
    })
}

fn refuse_unsupported(properties: &Properties) -> Result<()> {
    for (name, value) in properties {
        let is_any = |allowed: &[&str]| allowed.iter().any(|allowed| value.eq_ignore_ascii_case(allowed));
        let hint = match name.as_str() {
            "serialization.encoding" if !is_any(&["utf-8", "utf8"]) => "convert the files to UTF-8, as `iconv` does",
            "line.delim" | "textinputformat.record.delimiter" if !is_any(&["\n", "10"]) => "lines end with '\\n'",
            "timestamp.formats" if !value.is_empty() => "declare the column as a string, and convert it in the query",
            "hive.serialization.decode.binary.as.base64" if !is_any(&["true"]) => "binary values are kept as Base64",
            _ => continue,
        };
        return Err(
            Error::unsupported(format!("the property {name}={} is not supported", quote_value(value))).hint(hint)
        );
    }
    Ok(())
}
