//! ORC files that Hive and Spark read and write.

mod read;
mod write;

use std::io::Write;

use arrow::array::RecordBatch;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_types::Column;

pub(crate) use self::read::declared;
use crate::format::is_true;
use crate::{Codec, FileWriter, Properties, Unwritable};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OrcFormat {
    /// For writing. A file that is read names its own codec.
    pub(crate) codec: Codec,
    /// Whether the table's columns are matched to a file's by position, whatever their names.
    pub(crate) by_position: bool,
}

impl OrcFormat {
    pub(crate) fn new(properties: &Properties) -> Result<Self> {
        let codec = properties.get("orc.compress").map_or(Ok(Codec::Snappy), |name| Self::codec_named(name))?;
        Ok(Self { codec, by_position: is_true(properties, "orc.force.positional.evolution") })
    }

    /// The codec that a value of `orc.compress` stands for.
    pub fn codec_named(name: &str) -> Result<Codec> {
        match name.trim().to_ascii_lowercase().as_str() {
            "none" | "uncompressed" | "zlib" | "snappy" | "lzo" | "lz4" | "zstd" => name.parse(),
            _ => Err(Error::invalid(format!("`{name}` is not a compression codec of ORC"))
                .hint("set orc.compress to NONE, ZLIB, SNAPPY, LZO, LZ4 or ZSTD")),
        }
    }

    pub(crate) fn unwritable(batch: &RecordBatch) -> Vec<Unwritable> {
        write::unwritable(batch)
    }

    pub(crate) fn writer(&self, columns: &[Column], out: Box<dyn Write + Send>) -> Result<Box<dyn FileWriter>> {
        write::writer(self.codec, columns, out)
    }
}
