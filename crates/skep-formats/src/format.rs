//! What the formats have in common: choosing one, and writing a file in it.

use std::collections::BTreeMap;
use std::io::Write;

use arrow::array::RecordBatch;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_types::Column;

use crate::{AvroFormat, Codec, Flaw, OrcFormat, ParquetFormat, Serde, Spelling, TextFormat, Unwritable, years};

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

    /// Compresses what is written: a text file as a whole, or the pages and blocks of any other.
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

    /// Passes on what is held in memory. This ends a row group, a stripe or a block.
    fn flush_buffered(&mut self) -> Result<()>;

    /// Ends the file, then flushes and drops the output.
    fn finish(self: Box<Self>) -> Result<()>;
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
