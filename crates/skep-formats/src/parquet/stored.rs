//! Columns of a file, in the types that it has.

use arrow::array::RecordBatch;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::file::metadata::RowGroupMetaData;
use skep_error::{Error, Result};

use super::library_error;
use super::pages::Chunks;
use super::source::Source;

/// Batches of wide rows are cut to about this size.
const BATCH_BYTES: i64 = 8 << 20;
/// Even a NULL takes the whole width of a fixed-length column.
const MAX_FIXED_BYTES: i32 = 1 << 20;

pub(super) struct StoredBatches {
    decoder: ParquetRecordBatchReader,
    source: Source,
    rows_left: usize,
}

impl StoredBatches {
    /// Batches have the columns at `roots`, in the file's order.
    pub(super) fn new(chunks: &Chunks, roots: &[usize], mut most_rows: usize) -> Result<Self> {
        let schema = chunks.metadata().file_metadata().schema_descr();
        let mask = ProjectionMask::roots(schema, roots.iter().copied());
        for group in chunks.row_groups() {
            most_rows = most_rows.min(rows_per_batch(group, &mask)?);
        }
        let types = chunks.footer.schema.fields();
        let levels = parquet_to_arrow_field_levels(schema, mask, Some(types)).map_err(library_error)?;
        let decoder = ParquetRecordBatchReader::try_new_with_row_groups(&levels, chunks, most_rows.max(1), None);
        Ok(Self {
            decoder: decoder.map_err(library_error)?,
            source: chunks.source.clone(),
            rows_left: chunks.num_rows(),
        })
    }

    pub(super) fn next(&mut self) -> Result<Option<RecordBatch>> {
        let batch = self.decoder.next().transpose().map_err(|error| {
            self.source.failure().unwrap_or_else(|| Error::invalid(error).context("the file is damaged"))
        })?;
        let rows_left = self.rows_left.checked_sub(batch.as_ref().map_or(0, RecordBatch::num_rows));
        self.rows_left = (rows_left.filter(|rows| batch.is_some() || *rows == 0))
            .ok_or_else(|| Error::invalid("the file is damaged: it does not hold the rows that its footer counts"))?;
        Ok(batch)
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
    Ok((BATCH_BYTES / (bytes / group.num_rows().max(1)).max(1)) as usize)
}
