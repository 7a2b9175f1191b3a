//! Hive text and Parquet, to and from Arrow.

mod codec;
mod format;
mod nested;
mod parquet;
mod text;
mod years;

pub use self::codec::Codec;
pub use self::format::{FileFormat, FileWriter, Flaw, Properties, StoredAs, Unwritable};
pub use self::parquet::ParquetFormat;
pub use self::text::TextFormat;
