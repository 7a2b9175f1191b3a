//! Hive text and Parquet, to and from Arrow.

mod adapt;
mod avro;
mod clock;
mod codec;
mod coded;
mod evolve;
mod format;
mod julian;
pub mod local;
mod nested;
mod orc;
mod panics;
mod parquet;
mod reader;
mod sampling;
mod scalars;
mod shift;
mod signature;
mod statistics;
mod text;
mod varint;
mod workbook;
mod years;
mod zone;

pub use self::avro::AvroFormat;
pub use self::codec::{Codec, Compressor, compress, decompress, decompress_ahead};
pub use self::format::{FileFormat, FileWriter, Flaw, Properties, StoredAs, Unwritable, quote_delimiter};
pub use self::orc::OrcFormat;
pub use self::parquet::ParquetFormat;
pub use self::reader::{Batches, Content, Prune, Selection, Split};
pub use self::scalars::parse_scalars;
pub use self::statistics::{Bounds, RowGroups};
pub use self::text::{
    BadLine, Charset, Checked, CheckedBatches, Dialect, Field, Fields, Quoting, Serde, Spelling, TextFormat, Transcoder,
};
pub use self::workbook::{Sheet, Workbook};
pub use coded::spelled_out;
