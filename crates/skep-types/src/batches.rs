//! Making and measuring Arrow's batches.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, SchemaRef};
use arrow::error::ArrowError;

/// Unlike [`RecordBatch::try_new`], this also makes one of no columns, which `count(*)` reads.
pub fn batch_of(schema: &SchemaRef, arrays: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch, ArrowError> {
    RecordBatch::try_new_with_options(Arc::clone(schema), arrays, &RecordBatchOptions::new().with_row_count(Some(rows)))
}

/// The [`size_of_values`] of all the columns.
pub fn size_of_rows(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(size_of_values).sum()
}

/// The bytes of an array's own values. Its buffers may be those of a much larger array, of which it is a slice; Arrow's
/// measure of a slice still counts the items of all that array's lists.
pub fn size_of_values(array: &ArrayRef) -> usize {
    let items = |items: &dyn Array, offsets: &[i32]| {
        let (first, last) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
        size_of_values(&items.slice(first, last - first)) + size_of_val(offsets)
    };
    match array.data_type() {
        DataType::List(_) => items(array.as_list::<i32>().values(), array.as_list::<i32>().value_offsets()),
        DataType::Map(..) => items(array.as_map().entries(), array.as_map().value_offsets()),
        DataType::Struct(_) => array.as_struct().columns().iter().map(size_of_values).sum(),
        _ => array.to_data().get_slice_memory_size().unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::ListArray;
    use arrow::datatypes::Int64Type;

    use super::*;

    #[test]
    fn a_slice_of_lists_counts_only_its_own_items() {
        let lists: ArrayRef =
            Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>([Some([Some(1), Some(2)]); 100]));
        assert_eq!(size_of_values(&lists.slice(50, 1)), 2 * size_of::<i64>() + 2 * size_of::<i32>());
    }
}
