//! What an import must know of a Parquet file that no table describes.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, new_empty_array};
use arrow::datatypes::{DataType, Fields, TimeUnit, TimestampNanosecondType};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use skep_error::{Error, Result};

use super::library_error;
use super::pages::Pages;
use super::reader::{guarded, read_footer};
use crate::Split;
use crate::nested::map_leaves;

pub(crate) fn fields(split: Split) -> Result<Fields> {
    let footer = guarded(|| read_footer(&Pages::new(split.content, split.bytes)));
    // The advice that comes with the error is for a table's folder.
    Ok(footer.map_err(|error| Error::new(error.kind(), &error))?.schema().fields().clone())
}

/// Fails if a time in the columns at `positions` has digits past the microsecond, which reading would cut off.
pub(crate) fn refuse_nanoseconds(split: Split, positions: impl Iterator<Item = usize>) -> Result<()> {
    guarded(|| {
        let pages = Pages::new(split.content, split.bytes);
        let footer = read_footer(&pages)?;
        for position in positions {
            let field = footer.schema().field(position);
            if !any_nanoseconds(&new_empty_array(field.data_type()), |_| true)? {
                continue;
            }
            let mask = ProjectionMask::roots(footer.parquet_schema(), [position]);
            let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(pages.clone(), footer.clone());
            for batch in reader.with_projection(mask).build().map_err(library_error)? {
                let is_finer = |times: &ArrayRef| {
                    times.as_primitive::<TimestampNanosecondType>().iter().flatten().any(|nanos| nanos % 1000 != 0)
                };
                if any_nanoseconds(batch.map_err(Error::invalid)?.column(0), is_finer)? {
                    return Err(Error::refused(format!("`{}` has times finer than a microsecond", field.name()))
                        .hint("cut them to the microsecond: import with --round"));
                }
            }
        }
        Ok(())
    })
}

/// Whether `test` holds for any of the array's scalars that count nanoseconds.
fn any_nanoseconds(array: &ArrayRef, test: impl Fn(&ArrayRef) -> bool) -> Result<bool> {
    let mut found = false;
    map_leaves(array, &mut |leaf| {
        found |= matches!(leaf.data_type(), DataType::Timestamp(TimeUnit::Nanosecond, _)) && test(leaf);
        Ok(Arc::clone(leaf))
    })?;
    Ok(found)
}
