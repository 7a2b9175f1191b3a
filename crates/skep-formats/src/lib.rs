//! Hive text and Parquet, to and from Arrow.

mod adapt;
mod codec;
mod format;
mod nested;
mod parquet;
mod reader;
mod scalars;
mod text;
mod years;

pub use self::codec::{Codec, Compressor, compress, decompress, decompress_ahead};
pub use self::format::{FileFormat, FileWriter, Flaw, Properties, StoredAs, Unwritable};
pub use self::parquet::{Bounds, ParquetFormat, RowGroups};
pub use self::reader::{Batches, Content, Prune, Selection, Split};
pub use self::scalars::parse_scalars;
pub use self::text::TextFormat;
