//! Parquet files that Hive 3, Hive 4 and Spark read.

mod chunk;
mod delta;
mod dictionary;
mod extremes;
mod flat;
mod footer;
mod hybrid;
mod inspect;
mod page_header;
mod pages;
mod reader;
mod row_groups;
mod snappy;
mod source;
mod stand_in;
mod stored;
mod thrift;
mod tuning;
mod unpack;
mod unsigned;
mod writer;

use parquet::errors::ParquetError;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};

pub(crate) use self::inspect::{declared, refuse_fine_int96};
use crate::format::is_true;
use crate::shift::Shift;
use crate::{Codec, Properties};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ParquetFormat {
    /// For writing. A file that is read names its own codec in its footer.
    pub(crate) codec: Codec,
    /// Columns are found by their position in the table, not by name.
    pub(crate) by_position: bool,
    pub(crate) shift: Shift,
}

impl ParquetFormat {
    pub(crate) fn new(properties: &Properties) -> Result<Self> {
        let codec = properties.get("parquet.compression").map_or(Ok(Codec::Snappy), |name| name.parse())?;
        tuning::compression(codec)?;
        Ok(Self {
            codec,
            by_position: is_true(properties, "parquet.column.index.access"),
            shift: Shift::new(properties)?,
        })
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
