//! Parquet files that Hive 3, Hive 4 and Spark read.

mod clock;
mod extremes;
mod inspect;
mod pages;
mod plain;
mod reader;
mod row_groups;
mod snappy;
mod stand_in;
mod tuning;
mod writer;

use parquet::errors::ParquetError;
use skep_error::{Error, Result};

pub(crate) use self::inspect::{fields, refuse_nanoseconds};
pub(crate) use self::reader::read;
use crate::format::is_true;
use crate::{Codec, Properties};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ParquetFormat {
    /// For writing. A file that is read names its own codec in its footer.
    pub(crate) codec: Codec,
}

impl ParquetFormat {
    pub(crate) fn new(properties: &Properties) -> Result<Self> {
        if is_true(properties, "parquet.column.index.access") {
            return Err(Error::unsupported("the property parquet.column.index.access='true' is not supported")
                .hint("give the table's columns the names that they have in the files"));
        }
        let codec = properties.get("parquet.compression").map_or(Ok(Codec::Snappy), |name| name.parse())?;
        tuning::compression(codec)?;
        Ok(Self { codec })
    }
}

/// The library wraps the errors of the file under it, which keep their kind here.
fn library_error(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => {
            cause.downcast::<std::io::Error>().map_or_else(Error::invalid, |io| Error::from(*io))
        }
        ParquetError::General(message) | ParquetError::EOF(message) => Error::invalid(message),
        ParquetError::NYI(message) => Error::unsupported(message),
        other => Error::invalid(other),
    }
}
