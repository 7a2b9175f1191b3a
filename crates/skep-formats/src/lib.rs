//! Text, Parquet, ORC and Avro files, to and from Arrow.
//!
//! A table's [`FileFormat`] reads a [`Split`] of a file as the columns of a [`Selection`], and makes a [`FileWriter`].
//! A value that would not read back the same is refused with its [`Flaw`].
//!
//! Files that belong to no table have their own ways in: [`Dialect`] for the records of Sqoop and DataX, [`local`] for
//! the files that people import, and [`Workbook`] for Excel.

mod adapt;
mod avro;
mod clock;
mod codec;
mod coded;
mod evolve;
mod flaw;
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
pub use self::coded::spelled_out;
pub use self::flaw::{Flaw, Unwritable, quote_delimiter};
pub use self::format::{FileFormat, FileWriter, Properties, StoredAs};
pub use self::orc::OrcFormat;
pub use self::parquet::ParquetFormat;
pub use self::reader::{Batches, Content, Prune, Selection, Split};
pub use self::scalars::parse_scalars;
pub use self::statistics::{Bounds, RowGroups};
pub use self::text::{
    BadLine, Charset, Checked, CheckedBatches, Dialect, Field, Fields, Quoting, Serde, Spelling, TextFormat, Transcoder,
};
pub use self::workbook::{Sheet, Workbook};
