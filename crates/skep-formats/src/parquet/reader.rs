//! Reading a Parquet file.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, new_empty_array, new_null_array};
use arrow::datatypes::{DataType, Schema, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::{CompressionCodec, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use skep_error::{Error, Result};
use skep_types::Column;

use super::clock::{Clock, has_int96};
use super::library_error;
use super::pages::Pages;
use super::row_groups::Footer;
use crate::adapt::{adapt, find_name};
use crate::nested::map_leaves;
use crate::{Batches, Prune, Selection, Split};

/// Batches of wide rows are cut to about this size.
const BATCH_BYTES: i64 = 8 << 20;

pub(crate) fn read(split: Split, selection: &Selection, prune: Prune<'_>) -> Result<Batches> {
    let mut batches = guarded(|| open(split, selection, prune))?;
    Ok(Box::new(std::iter::from_fn(move || guarded(|| batches.next().transpose()).transpose())))
}

/// The library trusts some of what it decodes, and panics where a damaged file belies it.
pub(super) fn guarded<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|_| Err(Error::invalid("the file is damaged")))
}

fn open(split: Split, selection: &Selection, prune: Prune<'_>) -> Result<Batches> {
    let pages = Pages::new(split.content, split.bytes);
    let footer = read_footer(&pages)?;
    let clock = Clock::of(footer.metadata().file_metadata());

    // From the position of a column in the table to its position in the file.
    let sources: BTreeMap<usize, usize> = (selection.wanted.iter())
        .filter_map(|(position, column)| Some((*position, find_column(&footer, column)?)))
        .collect();
    let mut roots: Vec<usize> = sources.values().copied().collect();
    roots.sort_unstable();
    roots.dedup();
    let mask = ProjectionMask::roots(footer.parquet_schema(), roots.iter().copied());

    let kept = prune(&Footer { footer: &footer, clock: &clock });
    let (mut groups, mut batch_rows) = (Vec::new(), selection.batch_rows);
    for (index, group) in footer.metadata().row_groups().iter().enumerate() {
        let start = group.columns().first().map_or(0, |chunk| chunk.data_page_offset().cast_unsigned());
        let middle = start.saturating_add(group.compressed_size().cast_unsigned() / 2);
        let is_ours = split.range.contains(&middle.min(split.bytes - 1));
        if is_ours && kept.as_ref().is_none_or(|kept| kept.get(index) != Some(&false)) {
            groups.push(index);
            batch_rows = batch_rows.min(rows_per_batch(group, &mask)?);
        }
    }
    let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(pages, footer)
        .with_projection(mask)
        .with_row_groups(groups)
        .with_batch_size(batch_rows.max(1))
        .build()
        .map_err(library_error)?;

    let selection = selection.clone();
    let convert = move |stored: RecordBatch| {
        selection.batch(stored.num_rows(), |position, column| {
            match sources.get(&position).and_then(|root| roots.binary_search(root).ok()) {
                Some(index) => adapt(&clock.restore(stored.column(index))?, &column.hive_type),
                None => Ok(new_null_array(&column.hive_type.to_arrow(), stored.num_rows())),
            }
        })
    };
    Ok(Box::new(reader.map(move |stored| convert(stored.map_err(Error::invalid)?))))
}

pub(super) fn find_column(footer: &ArrowReaderMetadata, column: &Column) -> Option<usize> {
    find_name(footer.schema().fields().iter().map(|field| field.name().as_str()), &column.name)
}

pub(super) fn read_footer(pages: &Pages) -> Result<ArrowReaderMetadata> {
    // Hive goes by Parquet's own types, whatever Arrow types the writer had.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let footer = ArrowReaderMetadata::load(pages, options).map_err(|error| {
        library_error(error)
            .context("it is not a whole Parquet file")
            .hint("move the file out of the table's folder, or declare the table in the format of its files")
    })?;
    if !has_int96(footer.metadata().file_metadata()) {
        return Ok(footer);
    }
    // By default INT96 is read as nanoseconds, which reach only from the year 1677 to 2262.
    let mut leaves = footer.parquet_schema().columns().iter();
    let mut in_micros = |leaf: &ArrayRef| match leaves.next().map(|leaf| leaf.physical_type()) {
        Some(Physical::INT96) => Ok(new_empty_array(&DataType::Timestamp(TimeUnit::Microsecond, None))),
        _ => Ok(Arc::clone(leaf)),
    };
    let fields = footer.schema().fields().iter().map(|field| {
        let retyped = map_leaves(&new_empty_array(field.data_type()), &mut in_micros)?;
        Ok(field.as_ref().clone().with_data_type(retyped.data_type().clone()))
    });
    let schema = Schema::new(fields.collect::<Result<Vec<_>>>()?);
    let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
    ArrowReaderMetadata::try_new(Arc::clone(footer.metadata()), options).map_err(library_error)
}

/// Fails if a column to be read has a codec that cannot be.
fn rows_per_batch(group: &RowGroupMetaData, mask: &ProjectionMask) -> Result<usize> {
    let mut bytes = 0_i64;
    for (_, chunk) in group.columns().iter().enumerate().filter(|(leaf, _)| mask.leaf_included(*leaf)) {
        check_codec(chunk)?;
        bytes = bytes.saturating_add(chunk.unencoded_byte_array_data_bytes().unwrap_or(chunk.uncompressed_size()));
    }
    Ok((BATCH_BYTES / (bytes / group.num_rows().max(1)).max(1)) as usize)
}

fn check_codec(chunk: &ColumnChunkMetaData) -> Result<()> {
    match chunk.compression_codec() {
        CompressionCodec::LZO => Err(Error::unsupported("Parquet compressed with LZO is not supported")
            .hint("rewrite the file with snappy, gzip or zstd")),
        _ => Ok(()),
    }
}
