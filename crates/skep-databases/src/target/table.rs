//! A target table, in terms that every vendor shares.

use std::ops::RangeInclusive;

/// Any decimal this short comes back whole from a double.
pub(crate) const DOUBLE_DIGITS: u8 = 15;
/// The last character that UTF-8 writes in three bytes.
pub(crate) const LAST_OF_THREE_BYTES: char = '\u{FFFF}';

pub(crate) struct Table {
    pub(crate) columns: Vec<TargetColumn>,
    /// The column names of each unique key that covers whole columns and all rows, the primary key first.
    pub(crate) keys: Vec<Vec<String>>,
    /// Why a rollback might not undo a write, such as "its engine is MyISAM".
    pub(crate) no_rollback: Option<String>,
}

pub(crate) struct TargetColumn {
    pub(crate) name: String,
    /// The type as the database prints it.
    pub(crate) declared: String,
    pub(crate) domain: Domain,
    pub(crate) nullable: bool,
    pub(crate) has_default: bool,
    pub(crate) auto_increment: bool,
    pub(crate) generated: bool,
}

/// The values that a column stores unchanged.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Domain {
    Boolean,
    Integer(RangeInclusive<i128>),
    /// 0, or 1901 to 2155.
    Year,
    Decimal {
        precision: u8,
        scale: u8,
        unsigned: bool,
        /// SQLite stores it as an integer or a double.
        binary: bool,
    },
    /// PostgreSQL's decimals, which hold NaN. Either number of digits may be negative.
    Numeric {
        whole: i32,
        scale: i32,
    },
    Floating {
        single: bool,
        /// The digits after the point, if the column rounds to some.
        scale: Option<u8>,
        infinite: bool,
        nan: bool,
    },
    Date,
    /// These three hold the number of digits after the second.
    Timestamp(u8),
    /// A timestamp with a zone, which is given in UTC.
    Instant(u8),
    Time(u8),
    /// Text that the server parses, keeping so many digits after the point: money, or an interval.
    Fraction(u8),
    Text {
        characters: usize,
        bytes: usize,
        /// The last character of the column's character set, as far as we know it.
        highest: char,
        keeps_trailing_spaces: bool,
        nul: bool,
    },
    /// The lengths that are neither cut nor padded.
    Bytes(RangeInclusive<usize>),
    Enum(Vec<String>),
    Set(Vec<String>),
    /// JSON that the server takes apart, and so does not store as it is written.
    Json {
        /// Whether its numbers are 64-bit integers or doubles.
        rounds: bool,
    },
    /// PostgreSQL's arrays.
    Array {
        item: Box<Domain>,
        /// Whether the server can be left to parse text such as `{{1,2},{3,4}}`, since it would round no item.
        takes_text: bool,
    },
    /// The column may store a value as this, and there is no telling which.
    Unchecked(&'static str),
    /// SQLite's numeric affinity: text that looks like a number becomes that number.
    NumberOrText,
    /// Each value keeps its own type.
    Any,
}

impl Domain {
    pub(crate) const TEXT: Self = Self::Text {
        characters: usize::MAX,
        bytes: usize::MAX,
        highest: char::MAX,
        keeps_trailing_spaces: true,
        nul: true,
    };

    pub(crate) fn signed(bits: u32) -> Self {
        let limit = 1_i128 << (bits.clamp(1, 64) - 1);
        Self::Integer(-limit..=limit - 1)
    }

    pub(crate) fn unsigned(bits: u32) -> Self {
        Self::Integer(0..=(1_i128 << bits.min(64)) - 1)
    }
}
