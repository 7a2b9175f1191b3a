//! What a file's footer says of the values in each of its parts.

use arrow::array::{ArrayRef, UInt64Array};
use skep_types::Column;

/// The row groups of a Parquet file, or the stripes of an ORC file.
pub trait RowGroups {
    fn row_counts(&self) -> UInt64Array;

    /// `None` unless the footer's statistics hold for the values as they are read.
    fn bounds(&self, column: &Column) -> Option<Bounds>;
}

/// One value for each row group, which is NULL where the footer does not say.
pub struct Bounds {
    pub least: ArrayRef,
    pub greatest: ArrayRef,
    pub null_counts: UInt64Array,
}
