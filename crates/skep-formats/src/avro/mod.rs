//! Avro container files.
//!
//! `arrow-avro` is not used: it unpacks blocks without a limit, panics on a short snappy block, and cannot start a
//! blocking read in the middle of a file or match names in any case.

mod binary;
mod blocks;
mod container;
mod decode;
mod defaults;
mod encode;
mod hive;
mod reader;
mod schema;
mod skip;
mod writer;

use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_types::Column;

pub(crate) use self::reader::declared;
use self::schema::Schema;
use crate::shift::Shift;
use crate::{Codec, Properties};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AvroFormat {
    /// For writing. A file that is read names its own codec in its header.
    pub(crate) codec: Codec,
    /// The table's own schema. Files are written in it, and it has the defaults of the fields that a file lacks.
    declared: Option<Record>,
    pub(crate) shift: Shift,
}

/// The schema of a row.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
struct Record {
    json: String,
    fields: Vec<schema::Field>,
}

impl Record {
    fn parse(json: &str) -> Result<Self> {
        match Schema::parse(json)? {
            Schema::Record(fields) => Ok(Self { json: json.to_owned(), fields }),
            _ => Err(Error::unsupported("the Avro schema is not a record")),
        }
    }
}

impl From<Record> for String {
    fn from(record: Record) -> Self {
        record.json
    }
}

impl TryFrom<String> for Record {
    type Error = Error;

    fn try_from(json: String) -> Result<Self> {
        Self::parse(&json)
    }
}

impl AvroFormat {
    pub const CODEC: &str = "avro.output.codec";
    pub const SCHEMA_LITERAL: &str = "avro.schema.literal";
    pub const SCHEMA_URL: &str = "avro.schema.url";
    /// What the file at [`SCHEMA_URL`](Self::SCHEMA_URL) held when that property was set.
    pub const SCHEMA_COPY: &str = "avro.schema.url.content";

    pub(crate) fn new(properties: &Properties) -> Result<Self> {
        let codec = properties.get(Self::CODEC).map_or(Ok(Codec::Snappy), |name| Self::codec_named(name))?;
        let json = [Self::SCHEMA_LITERAL, Self::SCHEMA_COPY].iter().find_map(|key| Self::given(properties, key));
        Ok(Self { codec, declared: json.map(Record::parse).transpose()?, shift: Shift::new(properties)? })
    }

    /// The value of one of the schema's properties. Hive unsets them with the word `none`.
    pub fn given<'a>(properties: &'a Properties, key: &str) -> Option<&'a str> {
        properties.get(key).map(String::as_str).filter(|value| *value != "none")
    }

    pub fn codec_named(name: &str) -> Result<Codec> {
        blocks::codec_named(name)
    }

    /// The columns that the table's own schema describes, if it has one.
    pub fn declared_columns(&self) -> Result<Option<Vec<Column>>> {
        self.declared.as_ref().map(|record| hive::columns(&record.fields)).transpose()
    }

    /// Refuses columns that Avro cannot hold.
    pub fn check_columns(&self, columns: &[Column]) -> Result<()> {
        self.record(columns).map(drop)
    }

    /// The schema that files with these columns are written in, as JSON.
    pub fn schema(&self, columns: &[Column]) -> Result<String> {
        self.record(columns).map(|record| record.json)
    }

    fn record(&self, columns: &[Column]) -> Result<Record> {
        self.declared.clone().map_or_else(|| Record::parse(&hive::schema_json(columns)?), Ok)
    }
}
