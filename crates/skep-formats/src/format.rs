//! What the formats have in common: choosing one, and writing a file in it.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Write;

use arrow::array::RecordBatch;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_types::{Column, quote_value};

use crate::{AvroFormat, Codec, OrcFormat, ParquetFormat, Serde, Spelling, TextFormat, years};

/// The catalog stores the serialized form, so renaming a variant needs a migration.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StoredAs {
    /// Text with Hive's default SerDe.
    Text,
    /// Text with another SerDe.
    Lines(Serde),
    Parquet,
    Orc,
    Avro,
}

impl StoredAs {
    /// The format of the files, whichever SerDe reads them.
    #[must_use]
    pub fn container(self) -> Self {
        if matches!(self, Self::Lines(_)) { Self::Text } else { self }
    }
}

/// Hive's serde and table properties, merged by the caller.
pub type Properties = BTreeMap<String, String>;

/// A format, with everything that decides the bytes of a file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileFormat {
    Text(TextFormat),
    Parquet(ParquetFormat),
    Orc(OrcFormat),
    Avro(AvroFormat),
}

impl FileFormat {
    /// Refuses the properties under which files would be misread. Others that it does not know mean nothing to it.
    pub fn new(stored_as: StoredAs, properties: &Properties) -> Result<Self> {
        if is_true(properties, "transactional") {
            return Err(Error::unsupported("transactional (ACID) tables are not supported")
                .hint("use a table without 'transactional'='true'"));
        }
        match stored_as {
            StoredAs::Text => TextFormat::new(None, properties).map(Self::Text),
            StoredAs::Lines(serde) => TextFormat::new(Some(serde), properties).map(Self::Text),
            StoredAs::Parquet => ParquetFormat::new(properties).map(Self::Parquet),
            StoredAs::Orc => OrcFormat::new(properties).map(Self::Orc),
            StoredAs::Avro => AvroFormat::new(properties).map(Self::Avro),
        }
    }

    /// For files that Hive and Spark use too. Their times are then in the machine's zone, unless the table names one.
    #[must_use]
    pub fn shared(mut self, is_shared: bool) -> Self {
        if is_shared
            && let Self::Parquet(ParquetFormat { shift, .. }) | Self::Avro(AvroFormat { shift, .. }) = &mut self
        {
            shift.default_to_machine();
        }
        self
    }

    /// Compresses what is written: a text file as a whole, or the pages of a Parquet file.
    #[must_use]
    pub fn with_codec(mut self, codec: Codec) -> Self {
        match &mut self {
            Self::Text(text) => text.codec = codec,
            // Each of these two has only one of the wrappings of the same algorithm.
            Self::Parquet(parquet) => parquet.codec = if codec == Codec::Deflate { Codec::Gzip } else { codec },
            Self::Avro(avro) => avro.codec = if codec == Codec::Gzip { Codec::Deflate } else { codec },
            Self::Orc(orc) => orc.codec = codec,
        }
        self
    }

    /// Prints values in delimited text as another program would. A table's BINARY column stays Base64, to read back.
    #[must_use]
    pub fn with_spelling(mut self, spelling: Spelling) -> Self {
        if let Self::Text(text) = &mut self {
            text.set_spelling(spelling);
        }
        self
    }

    /// It also holds for the values that go into a column of text.
    pub fn spelling(&self) -> Spelling {
        if let Self::Text(text) = self { text.spelling() } else { Spelling::default() }
    }

    /// The ways out of a flaw that lie in the choice of this format.
    pub fn hint(&self, flaw: Flaw) -> &str {
        if let Self::Text(text) = self { text.hint(flaw) } else { flaw.hint() }
    }

    /// How the name of a written file must end.
    pub fn suffix(&self) -> &'static str {
        match self {
            Self::Text(text) => text.codec.suffix(),
            Self::Parquet(_) => ".parquet",
            Self::Orc(_) => ".orc",
            Self::Avro(_) => ".avro",
        }
    }

    /// The values that would not read back the same, by row and then by column.
    pub fn unwritable(&self, columns: &[Column], batch: &RecordBatch) -> Vec<Unwritable> {
        let mut found = match self {
            Self::Text(text) => text.unwritable(columns, batch),
            Self::Parquet(parquet) => [years::unwritable(batch), parquet.shift.unwritable(batch)].concat(),
            Self::Orc(_) => OrcFormat::unwritable(batch),
            Self::Avro(avro) => avro.unwritable(columns, batch),
        };
        found.sort_by_key(|value| (value.row, value.column));
        found
    }

    /// Starts a file. Batches must have the Arrow types of `columns`; their field names do not matter.
    pub fn writer(&self, columns: &[Column], out: Box<dyn Write + Send>) -> Result<Box<dyn FileWriter>> {
        match self {
            Self::Text(text) => text.writer(columns, out),
            Self::Parquet(parquet) => parquet.writer(columns, out),
            Self::Orc(orc) => orc.writer(columns, out),
            Self::Avro(avro) => avro.writer(columns, out),
        }
    }
}

/// Writes one file, which is whole only after [`finish`](Self::finish) and useless after any error.
pub trait FileWriter: Send {
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;

    /// The memory that [`flush_buffered`](Self::flush_buffered) would free.
    fn buffered_bytes(&self) -> usize;

    /// Passes on what is held in memory. In Parquet this ends the row group.
    fn flush_buffered(&mut self) -> Result<()>;

    /// Ends the file, then flushes and drops the output.
    fn finish(self: Box<Self>) -> Result<()>;
}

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

pub(crate) fn is_true(properties: &Properties, name: &str) -> bool {
    properties.get(name).is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
}

/// Guards the writers, which pick their code by the declared type.
pub(crate) fn check_types(columns: &[Column], batch: &RecordBatch) -> Result<()> {
    let matches = columns.len() == batch.num_columns()
        && (columns.iter().zip(batch.columns()))
            .all(|(column, array)| column.hive_type.to_arrow().equals_datatype(array.data_type()));
    if matches { Ok(()) } else { Err(Error::internal("a batch does not have the types of the file's columns")) }
}
