//! The values that a format cannot hold: what is wrong with each, and the way out.

use std::fmt;

use skep_error::Error;
use skep_types::{Column, quote_value};

/// A value that a format cannot hold. `row` and `column` are positions in the batch.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unwritable {
    pub row: usize,
    pub column: usize,
    pub reason: Flaw,
}

/// Why a value would not read back the same. It prints as the rest of a sentence that starts with the value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    Delimiter(u8),
    /// A delimiter of several bytes.
    LongDelimiter,
    LineBreak,
    /// A line break in CSV, which has no escape for one.
    QuotedLineBreak,
    NullInCsv,
    /// The mark that encloses values, with nothing to escape it.
    Encloser,
    /// Bytes that are no text, in a file that holds bytes as they are.
    NotText,
    /// NaN, an infinity, or bytes that are no text.
    NotInJson,
    /// A map whose keys would be read in lower case.
    KeyCase,
    NotInEncoding(char),
    /// A time that one of the table's own formats would take for another.
    OtherTime,
    /// It would be written as the NULL token.
    LooksNull,
    /// An array whose only item is written as nothing.
    LooksEmpty,
    YearOutOfRange,
    /// An Avro table's own schema is narrower than its column.
    OutsideSchema,
    /// ORC reads most of the last second of 1969 as the second after it.
    JustBefore1970,
    /// The table's zone has no instant for it, since its clocks were put forward then.
    SkippedHour,
}

impl Flaw {
    /// The ways out that lie in the table's definition.
    pub fn hint(self) -> &'static str {
        match self {
            Self::NotText => "write it as hex or Base64 in the query, or choose a binary format",
            Self::Delimiter(_) | Self::LineBreak | Self::Encloser => {
                "declare the table with ESCAPED BY '\\\\', or store it as Parquet"
            }
            Self::LooksNull => "choose another NULL token with NULL DEFINED AS, or store the table as Parquet",
            Self::LongDelimiter => "choose another delimiter, or store the table as Parquet",
            Self::QuotedLineBreak => "store the table as JSONFILE or Parquet",
            Self::NullInCsv => {
                "use nvl(column, ''), or accept that for the table with TBLPROPERTIES ('serialization.null.format'='')"
            }
            Self::KeyCase => "set the SerDe property 'case.insensitive'='false'",
            Self::NotInEncoding(_) => "use the serialization.encoding UTF-8 or GB18030, or store the table as Parquet",
            Self::OtherTime => "put yyyy-MM-dd HH:mm:ss first in timestamp.formats",
            Self::LooksEmpty | Self::NotInJson | Self::JustBefore1970 => "store the table as Parquet",
            Self::YearOutOfRange => "correct the value, or replace it with NULL",
            Self::SkippedHour => {
                "correct the value, store the table as ORC, or set its property 'skep.time.zone'='UTC'"
            }
            Self::OutsideSchema => "correct the value, or widen the type of its field in the Avro schema",
        }
    }

    pub(crate) fn in_column(self, column: &Column) -> Error {
        Error::refused(format!("a value of column {} {self}", column.name)).hint(self.hint())
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Delimiter(byte) => write!(f, "holds the delimiter {}", quote_byte(*byte)),
            Self::LongDelimiter => f.write_str("holds the delimiter, or makes one with the next"),
            Self::LineBreak | Self::QuotedLineBreak => f.write_str("holds a line break"),
            Self::NullInCsv => f.write_str("would read back as an empty string"),
            Self::Encloser => f.write_str("holds the mark that encloses values"),
            Self::NotText => f.write_str("is not text"),
            Self::NotInJson => f.write_str("has no form in JSON"),
            Self::KeyCase => f.write_str("would read back with its keys in lower case"),
            Self::NotInEncoding(character) => write!(f, "holds {character:?}, which the table's encoding lacks"),
            Self::OtherTime => f.write_str("would read back as another time"),
            Self::LooksNull => f.write_str("would read back as NULL"),
            Self::LooksEmpty => f.write_str("would read back as an empty array"),
            Self::YearOutOfRange => f.write_str("is outside the years 0000 to 9999"),
            Self::SkippedHour => f.write_str("is in an hour that the clocks of the table's zone skipped"),
            Self::OutsideSchema => f.write_str("does not fit the table's Avro schema"),
            Self::JustBefore1970 => f.write_str("is in the last second of 1969, and would read back a second late"),
        }
    }
}

/// A delimiter as it is written in DDL.
pub fn quote_delimiter(delimiter: &[u8]) -> String {
    match delimiter {
        &[byte] => quote_byte(byte),
        long => quote_value(&String::from_utf8_lossy(long)),
    }
}

fn quote_byte(byte: u8) -> String {
    match byte {
        b'\t' | b' '..=b'~' => quote_value(&char::from(byte).to_string()),
        _ => format!("'\\{byte:03o}'"),
    }
}
