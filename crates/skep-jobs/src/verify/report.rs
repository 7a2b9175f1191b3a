//! What a comparison found.

use skep_types::{HiveType, print};

use super::cell::{self, Cell};

pub struct Verified {
    pub source_rows: u64,
    pub against_rows: u64,
    /// Empty if whole rows were compared.
    pub key: Vec<String>,
    /// Columns that only the source has. They are a difference.
    pub missing_columns: Vec<String>,
    /// Columns that only the other table has. They are not.
    pub extra_columns: Vec<String>,
    pub counts: Counts,
    /// The first ones, in key order.
    pub differences: Vec<Difference>,
    /// What else the user should know, such as how the source was read.
    pub notes: Vec<String>,
}

impl Verified {
    pub fn is_equal(&self) -> bool {
        self.counts == Counts::default() && self.missing_columns.is_empty()
    }
}

/// Rows, for each kind of [`Finding`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    pub missing: u64,
    pub extra: u64,
    pub changed: u64,
    pub doubled: u64,
}

pub struct Difference {
    pub finding: Finding,
    /// Columns with their values.
    pub key: Vec<(String, Value)>,
    /// How many rows have the key, in the source and in the other table.
    pub rows: [u64; 2],
}

pub enum Finding {
    /// Only the source has the key.
    Missing,
    /// Only the other table has it.
    Extra,
    Changed(Vec<Change>),
    /// Both have it, and one has it more often.
    Doubled,
}

pub struct Change {
    pub column: String,
    /// In the source and in the other table.
    pub values: [Value; 2],
}

/// A value, printed in the type in which it was compared.
pub enum Value {
    Null,
    /// A number or a boolean.
    Plain(String),
    /// Text, a date, a time, or a value that did not convert.
    Text(String),
    /// Bytes, as two hexadecimal digits each.
    Hex(String),
}

impl Value {
    pub(super) fn new(cell: &[u8], hive_type: &HiveType) -> Self {
        let mut text = Vec::new();
        let mut is_quoted = hive_type.is_temporal();
        match (cell::read(cell), hive_type) {
            (Cell::Null, _) => return Self::Null,
            (Cell::Integer(value), HiveType::Boolean) => print::boolean(value != 0, &mut text),
            (Cell::Integer(value), HiveType::Decimal(_, scale)) => print::decimal(value, *scale, &mut text),
            (Cell::Integer(days), HiveType::Date) => print::date(days as i32, &mut text),
            (Cell::Integer(micros), HiveType::Timestamp) => print::timestamp(micros as i64, &mut text),
            (Cell::Integer(value), _) => print::integer(value, &mut text),
            (Cell::Float(value), HiveType::Float) => print::floating(value as f32, &mut text),
            (Cell::Float(value), _) => print::floating(value, &mut text),
            (Cell::Bytes(bytes), HiveType::Binary) => return Self::Hex(hex::encode_upper(bytes)),
            (Cell::Bytes(bytes) | Cell::Misfit(bytes), _) => (text, is_quoted) = (bytes, true),
        }
        match String::from_utf8(text) {
            Ok(text) if is_quoted => Self::Text(text),
            Ok(text) => Self::Plain(text),
            Err(error) => Self::Hex(hex::encode_upper(error.as_bytes())),
        }
    }

    /// `None` for NULL.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Null => None,
            Self::Plain(text) | Self::Text(text) | Self::Hex(text) => Some(text),
        }
    }
}
