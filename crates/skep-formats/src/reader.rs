//! What to read from a file, whatever its format.

use std::io::{Read, Seek};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Fields, Schema};
use skep_error::{Error, Result};
use skep_types::{Column, HiveType, arrow_schema};

use crate::clock::Times;
use crate::{FileFormat, RowGroups, TextFormat};

/// Batches of wide rows are cut to about this size.
pub(crate) const BATCH_BYTES: usize = 8 << 20;

pub trait Content: Read + Seek + Send {}

impl<T: Read + Seek + Send> Content for T {}

/// A file to read, or a part of one.
pub struct Split {
    /// Its suffix says how a text file is compressed.
    pub name: String,
    pub content: Box<dyn Content>,
    pub bytes: u64,
    /// The lines that start in these bytes, or the row groups whose middle is in them. Ranges that cover a file give
    /// each row once.
    pub range: Range<u64>,
}

/// The columns to read.
#[derive(Debug, Clone)]
pub struct Selection {
    /// Each with its position in the table. Text is matched by position, and the others mostly by name.
    pub wanted: Vec<(usize, Column)>,
    /// The most rows in a batch. Wide rows make for fewer.
    pub batch_rows: usize,
    /// Whether a column may come as a dictionary array with `u32` keys, where its file has it so.
    pub keeps_dictionaries: bool,
    pub(crate) times: Times,
}

impl Selection {
    pub fn new(wanted: Vec<(usize, Column)>, batch_rows: usize) -> Self {
        Self { wanted, batch_rows, keeps_dictionaries: false, times: Times::Lenient }
    }

    pub(crate) fn columns(&self) -> impl Iterator<Item = &Column> {
        self.wanted.iter().map(|(_, column)| column)
    }

    /// Makes a batch of `rows` rows, with `read` giving the array of each wanted column.
    pub(crate) fn batch(
        &self,
        rows: usize,
        mut read: impl FnMut(usize, &Column) -> Result<ArrayRef>,
    ) -> Result<RecordBatch> {
        let arrays = self.wanted.iter().map(|(position, column)| {
            read(*position, column).map_err(|error| error.context(format_args!("column {}", column.name)))
        });
        let arrays: Vec<_> = arrays.collect::<Result<_>>()?;
        let declared = arrow_schema(self.columns());
        let fields = declared.fields().iter().zip(&arrays).map(|(field, array)| match array.data_type() {
            coded @ DataType::Dictionary(..) => Arc::new(field.as_ref().clone().with_data_type(coded.clone())),
            _ => Arc::clone(field),
        });
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(Arc::new(Schema::new(fields.collect::<Fields>())), arrays, &options)
            .map_err(Error::internal)
    }
}

/// The columns that a file declares, as it spells them. A type is `None` if Hive has none that holds its values.
pub(crate) type Declared = Vec<(String, Option<HiveType>)>;

/// The caller stops at the first error, and adds the file's name to it.
pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// Says of each row group whether it may hold a row that is wanted. `None` keeps them all.
pub type Prune<'a> = &'a dyn Fn(&dyn RowGroups) -> Option<Vec<bool>>;

impl FileFormat {
    /// Whether parts of this file can be read side by side. If not, the part that starts it gives every row.
    pub fn is_splittable(&self, name: &str) -> bool {
        match self {
            Self::Text(text) => text.is_splittable(name),
            Self::Parquet(_) | Self::Orc(_) | Self::Avro(_) => true,
        }
    }

    /// Whether this file is much smaller than its rows.
    pub fn is_compressed(&self, name: &str) -> bool {
        match self {
            Self::Text(_) => !TextFormat::is_plain(name),
            Self::Parquet(_) | Self::Orc(_) | Self::Avro(_) => true,
        }
    }

    /// Whether its files have a footer that counts their rows.
    pub fn has_row_groups(&self) -> bool {
        matches!(self, Self::Parquet(_) | Self::Orc(_))
    }

    /// Whether a column that is renamed loses the values in its files.
    pub fn finds_columns_by_name(&self) -> bool {
        match self {
            Self::Text(text) => text.finds_columns_by_name(),
            Self::Parquet(parquet) => !parquet.by_position,
            Self::Orc(orc) => !orc.by_position,
            Self::Avro(_) => true,
        }
    }

    /// Reads a file that was written with the columns `stored`. A wanted column that it lacks is NULL.
    pub fn read(&self, split: Split, stored: &[Column], selection: &Selection, prune: Prune<'_>) -> Result<Batches> {
        match self {
            Self::Text(text) => text.read(split, stored, selection),
            Self::Parquet(parquet) => parquet.read(split, selection, prune),
            Self::Orc(orc) => orc.read(split, selection, prune),
            Self::Avro(avro) => avro.read(split, selection),
        }
    }
}
