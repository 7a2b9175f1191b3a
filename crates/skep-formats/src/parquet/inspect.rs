//! What an import must know of a Parquet file that no table describes.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, new_empty_array};
use arrow::datatypes::{DataType, Fields, TimeUnit, TimestampNanosecondType};
use skep_error::{Error, Result};

use super::footer::Footer;
use super::pages::Chunks;
use super::source::Source;
use super::stored::StoredBatches;
use crate::Split;
use crate::nested::map_leaves;
use crate::panics::guarded;

const BATCH_ROWS: usize = 8192;

pub(crate) fn fields(split: Split) -> Result<Fields> {
    let footer = guarded(|| Footer::read(&Source::new(split.content, split.bytes)));
    // The advice that comes with the error is for a table's folder.
    Ok(footer.map_err(|error| Error::new(error.kind(), &error))?.schema.fields().clone())
}

/// Fails if a time in the columns at `positions` has digits past the microsecond, which reading would cut off.
pub(crate) fn refuse_nanoseconds(split: Split, positions: impl Iterator<Item = usize>) -> Result<()> {
    guarded(|| {
        let source = Source::new(split.content, split.bytes);
        let footer = Arc::new(Footer::read(&source)?);
        let chunks = Chunks { source, groups: (0..footer.metadata.num_row_groups()).collect(), footer };
        for position in positions {
            let field = chunks.footer.schema.field(position);
            if !any_nanoseconds(&new_empty_array(field.data_type()), |_| true)? {
                continue;
            }
            let mut batches = StoredBatches::new(&chunks, &[position], BATCH_ROWS)?;
            while let Some(batch) = batches.next()? {
                let is_finer = |times: &ArrayRef| {
                    times.as_primitive::<TimestampNanosecondType>().iter().flatten().any(|nanos| nanos % 1000 != 0)
                };
                if any_nanoseconds(batch.column(0), is_finer)? {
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
