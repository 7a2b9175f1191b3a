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

const MAGIC: &str = "ORC";
/// 2015-01-01 00:00:00, from which seconds are counted on the writer's clock.
const EPOCH_SECONDS: i64 = 1_420_070_400;
/// The shortest run of repeats, which is what a count of zero stands for.
const MIN_REPEATS: usize = 3;
/// The bits in a value, by their five-bit code.
const WIDTHS: [usize; 32] = [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56,
    64,
];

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
