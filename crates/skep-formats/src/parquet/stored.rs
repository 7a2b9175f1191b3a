//! Columns of a file, in the types that it has.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Fields, Schema};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::file::metadata::RowGroupMetaData;
use skep_error::{Error, Result};

use super::flat::FlatColumn;
use super::library_error;
use super::pages::{Chunks, damaged};
use super::source::Source;
use crate::reader::BATCH_BYTES;

/// Even a NULL takes the whole width of a fixed-length column.
const MAX_FIXED_BYTES: i32 = 1 << 20;

pub(super) struct StoredBatches {
    /// For each column. Those that are `None` are the library's.
    flat: Vec<Option<FlatColumn>>,
    library: ParquetRecordBatchReader,
    batch_rows: usize,
    source: Source,
    rows_left: usize,
}

impl StoredBatches {
    /// Batches have the columns at `roots`, which are in the file's order. Some may be dictionary arrays.
    pub(super) fn new(chunks: &Chunks, roots: &[usize], mut most_rows: usize) -> Result<Self> {
        let schema = chunks.metadata().file_metadata().schema_descr();
        let mask = ProjectionMask::roots(schema, roots.iter().copied());
        for group in chunks.row_groups() {
            most_rows = most_rows.min(rows_per_batch(group, &mask)?);
        }
        let flat: Vec<_> = roots.iter().map(|&root| FlatColumn::new(chunks, root)).collect();
        let others = roots.iter().zip(&flat).filter(|(_, flat)| flat.is_none()).map(|(root, _)| *root);
        let (mask, types) = (ProjectionMask::roots(schema, others), chunks.footer.schema.fields());
        let levels = parquet_to_arrow_field_levels(schema, mask, Some(types)).map_err(library_error)?;
        let batch_rows = most_rows.max(1);
        let library = ParquetRecordBatchReader::try_new_with_row_groups(&levels, chunks, batch_rows, None);
        let (source, rows_left) = (chunks.source.clone(), chunks.num_rows());
        Ok(Self { flat, library: library.map_err(library_error)?, batch_rows, source, rows_left })
    }

    pub(super) fn next(&mut self) -> Result<Option<RecordBatch>> {
        self.decode().map_err(|error| self.source.failure().unwrap_or(error))
    }

    fn decode(&mut self) -> Result<Option<RecordBatch>> {
        let others = self.library.next().transpose();
        let others = others.map_err(|error| Error::invalid(error).context("the file is damaged"))?;
        let rows = self.rows_left.min(self.batch_rows);
        if others.as_ref().map_or(0, RecordBatch::num_rows) != rows {
            return Err(damaged("it does not hold the rows that its footer counts"));
        }
        self.rows_left -= rows;
        let Some(others) = others else { return Ok(None) };
        let mut others = others.columns().iter().cloned();
        let arrays = self.flat.iter_mut().map(|flat| match flat {
            Some(flat) => flat.read(rows),
            None => others.next().ok_or_else(|| damaged("a column has no values")),
        });
        let arrays: Vec<ArrayRef> = arrays.collect::<Result<_>>()?;
        let fields: Fields = arrays.iter().map(|array| Field::new("", array.data_type().clone(), true)).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options)
            .map(Some)
            .map_err(Error::internal)
    }
}

fn rows_per_batch(group: &RowGroupMetaData, mask: &ProjectionMask) -> Result<usize> {
    let mut bytes = 0_i64;
    for (_, chunk) in group.columns().iter().enumerate().filter(|(leaf, _)| mask.leaf_included(*leaf)) {
        let width = chunk.column_descr().type_length();
        if width > MAX_FIXED_BYTES {
            return Err(Error::unsupported("fixed-length values of more than 1 MiB are not supported"));
        }
        let stated = chunk.unencoded_byte_array_data_bytes().unwrap_or(chunk.uncompressed_size());
        bytes = bytes.saturating_add(stated.max(chunk.num_values().saturating_mul(width.into())));
    }
    Ok((BATCH_BYTES as i64 / (bytes / group.num_rows().max(1)).max(1)) as usize)
}
