//! What to read, and what it looks like.

use serde::{Deserialize, Serialize};
use skep_types::calendar::Civil;
use skep_types::{Column, print};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Relation {
    /// A table or a view, unquoted and in any case. On a server it may be `database.table`, or
    /// `schema.table` on PostgreSQL.
    Table(String),
    /// One statement in the source's own SQL. It cannot change anything.
    Query(String),
    /// `SELECT list FROM table`, with the list in the source's own SQL. The selection's condition is about the table's
    /// columns. An item that is more than a column's name, or repeats one, is named `_c` and its place.
    Expressions { table: String, list: Vec<String> },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    pub relation: Relation,
    /// Names in any case, in the order wanted. `None` is all of them.
    pub columns: Option<Vec<String>>,
    /// In the source's own SQL.
    pub condition: Option<String>,
}

impl Selection {
    /// Keeps only the rows that also meet a condition.
    pub fn narrow(&mut self, condition: &str) {
        // The line break ends a comment.
        let joined = |own: &String| format!("({}\n) AND ({condition})", own.trim_end().trim_end_matches(';'));
        self.condition = Some(self.condition.as_ref().map_or_else(|| condition.to_owned(), joined));
    }
}

impl From<Relation> for Selection {
    fn from(relation: Relation) -> Self {
        Self { relation, columns: None, condition: None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    /// The selected columns, spelt as the source spells them. Batches have their [`skep_types::arrow_schema`].
    pub columns: Vec<Column>,
    /// One for each column of a database. Empty for a file.
    pub source_types: Vec<SourceType>,
    pub comment: Option<String>,
    /// Places in `columns` of the primary key, or of a unique key with no NULLs. Empty unless all of it is selected.
    pub key: Vec<usize>,
    /// Of the whole table, whatever the condition. It can be far off. `None` for a view or a query.
    pub estimated_rows: Option<u64>,
}

/// What the source declares of a column, where its Hive type does not tell.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SourceType {
    /// The Hive type says it all.
    #[default]
    Plain,
    /// MySQL's `TINYINT(1)` or `BOOL`, which JDBC takes for a boolean. It is read as the number that it holds.
    TinyInt1 {
        unsigned: bool,
    },
    /// MySQL's, of 1, 2, 3, 4 or 8 bytes. An unsigned one is read as the next wider type.
    Integer {
        bytes: u8,
        unsigned: bool,
    },
    /// MySQL's, of so many bits. One bit is read as a boolean, and more as a number.
    Bit(u8),
    /// Read as a number.
    Year,
    /// Read as text, such as `08:30:00`.
    Time,
    /// Read as text, because it may have more digits than Hive's decimals.
    WideDecimal,
    /// PostgreSQL's `timestamptz`, which is read in UTC.
    Instant,
    /// These two hold a length in characters.
    Char(u32),
    Varchar(u32),
}

/// Keeps the rows in which some of these columns is at or above a floor, or all of them are NULL.
///
/// No such row is left out, but others can come too: those whose value the source cannot compare (text that is not
/// digits or not a date), and SQLite times less than a millisecond below the floor.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Since {
    /// Places in [`Description::columns`].
    pub columns: Vec<usize>,
    pub floor: Floor,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Floor {
    /// Digits, with an optional `-` and fraction. A text column of digits compares with it as a number.
    Number(String),
    /// Days since 1970.
    Date(i32),
    /// Microseconds since 1970.
    Timestamp(i64),
    /// Compared as UTF-8 bytes, whatever the column's collation.
    Text(String),
}

impl Floor {
    pub(crate) fn is_before_all_dates(&self) -> bool {
        match *self {
            Self::Date(days) => Civil::from_days(days).year < 1,
            Self::Timestamp(micros) => Civil::from_micros(micros).year < 1,
            _ => false,
        }
    }

    /// The floor as it is written, with no quotes.
    pub(crate) fn text(&self) -> String {
        let mut text = Vec::new();
        match self {
            Self::Number(text) | Self::Text(text) => return text.clone(),
            Self::Date(days) => print::date(*days, &mut text),
            Self::Timestamp(micros) => print::timestamp(*micros, &mut text),
        }
        String::from_utf8_lossy(&text).into_owned()
    }
}
