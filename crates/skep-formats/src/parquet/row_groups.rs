//! What a footer's statistics say of a column, where they can be trusted.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, UInt64Array, new_null_array};
use arrow::compute::{cast, nullif};
use arrow::datatypes::{DataType, Float64Type, TimeUnit};
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::{ColumnOrder, Type as Physical};
use parquet::file::metadata::RowGroupMetaData;
use skep_types::{Column, HiveType};

use super::footer::Footer;
use super::reader::Roots;
use crate::adapt::adapt;
use crate::clock::Times;
use crate::{Bounds, RowGroups};

pub(super) struct Statistics<'a> {
    pub(super) footer: &'a Footer,
    pub(super) roots: &'a Roots,
}

impl RowGroups for Statistics<'_> {
    fn row_counts(&self) -> UInt64Array {
        self.footer.metadata.row_groups().iter().map(|group| u64::try_from(group.num_rows()).ok()).collect()
    }

    fn bounds(&self, column: &Column) -> Option<Bounds> {
        bounds(self.footer, *self.roots.get(&column.name)?, &column.hive_type)
    }
}

/// The bounds of a column of the file, for its values as they are read into the type `target`.
fn bounds(footer: &Footer, root: usize, target: &HiveType) -> Option<Bounds> {
    let (field, groups) = (footer.schema.field(root), footer.metadata.row_groups());
    let (stored, leaves) = (field.data_type(), footer.metadata.file_metadata().schema_descr());
    let converter = StatisticsConverter::try_new(field.name(), &footer.schema, leaves).ok()?;
    let converter = converter.with_missing_null_counts_as_zero(false);
    let leaf = converter.parquet_column_index().filter(|leaf| leaves.get_column_root_idx(*leaf) == root)?;
    if !keeps_order(stored, target) || !footer.clock.keeps_order(stored) {
        return None;
    }
    let misordered: BooleanArray =
        groups.iter().map(|group| Some(is_misordered(footer, group, leaf, stored))).collect();
    let read = |bounds: ArrayRef| {
        adapt(&footer.clock.restore(&nullif(&bounds, &misordered).ok()?, Times::Lenient).ok()?, target).ok()
    };
    let least = read(converter.row_group_mins(groups).ok()?)?;
    let greatest = read(converter.row_group_maxes(groups).ok()?)?;
    let mut null_counts = converter.row_group_null_counts(groups).ok()?;
    // A value that the target cannot hold becomes NULL. There is none between two bounds that it can hold.
    let is_as_stored = match stored {
        DataType::Timestamp(TimeUnit::Microsecond, _) => *target == HiveType::Timestamp,
        _ => *stored == target.to_arrow(),
    };
    if !is_as_stored && !target.is_text() {
        let is_bounded = |group| least.is_valid(group) && greatest.is_valid(group);
        null_counts =
            null_counts.iter().enumerate().map(|(group, count)| count.filter(|_| is_bounded(group))).collect();
    }
    if stored.is_floating() {
        // Statistics leave out NaN, which is greater than any number.
        let greatest = new_null_array(least.data_type(), least.len());
        return Some(Bounds { least: least_floats(&least)?, greatest, null_counts });
    }
    Some(Bounds { least, greatest, null_counts })
}

/// Whether reading `stored` values as `target` leaves them in their order.
fn keeps_order(stored: &DataType, target: &HiveType) -> bool {
    match stored {
        DataType::Boolean => *target == HiveType::Boolean,
        DataType::Utf8 | DataType::Binary | DataType::FixedSizeBinary(_) => {
            matches!(target, HiveType::String | HiveType::Varchar(_) | HiveType::Binary)
        }
        DataType::Date32 | DataType::Timestamp(..) => target.is_temporal(),
        _ if stored.is_floating() => target.is_floating(),
        _ => stored.is_numeric() && target.is_numeric(),
    }
}

fn is_misordered(footer: &Footer, group: &RowGroupMetaData, leaf: usize, stored: &DataType) -> bool {
    let (file, chunk) = (footer.metadata.file_metadata(), group.column(leaf));
    let is_bytes = matches!(chunk.column_type(), Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY);
    // Old writers compared everything as signed, and old versions of Arrow got the bytes of decimals wrong.
    let is_old = chunk.statistics().is_some_and(|statistics| statistics.is_min_max_deprecated());
    let is_old_arrow = file.created_by().is_some_and(|writer| writer.starts_with("parquet-cpp version 1."));
    chunk.column_type() == Physical::INT96
        || file.column_order(leaf) == ColumnOrder::UNKNOWN
        || (is_old && (is_bytes || stored.is_unsigned_integer()))
        || (is_old_arrow && is_bytes && stored.is_numeric())
}

/// Old writers gave NaN as a bound, and 0 for -0.
fn least_floats(least: &ArrayRef) -> Option<ArrayRef> {
    let doubles = cast(least, &DataType::Float64).ok()?;
    let mend = |value: f64| (!value.is_nan()).then_some(if value == 0.0 { -0.0 } else { value });
    let mended: ArrayRef = Arc::new(doubles.as_primitive::<Float64Type>().unary_opt::<_, Float64Type>(mend));
    cast(&mended, least.data_type()).ok()
}
