//! What a footer says of the values in each row group.

use arrow::array::UInt64Array;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::Type as Physical;
use parquet::file::metadata::RowGroupMetaData;
use skep_types::{Column, HiveType};

use super::clock::Clock;
use super::reader::find_column;
use crate::{Bounds, RowGroups};

pub(super) struct Footer<'a> {
    pub(super) footer: &'a ArrowReaderMetadata,
    pub(super) clock: &'a Clock,
}

impl RowGroups for Footer<'_> {
    fn row_counts(&self) -> UInt64Array {
        self.groups().iter().map(|group| u64::try_from(group.num_rows()).ok()).collect()
    }

    fn bounds(&self, column: &Column) -> Option<Bounds> {
        let field = self.footer.schema().field(find_column(self.footer, column)?);
        // Statistics leave out NaN, and reading may cut a CHAR or VARCHAR.
        let is_doubtful = column.hive_type.is_floating()
            || column.hive_type.is_nested()
            || matches!(column.hive_type, HiveType::Char(_) | HiveType::Varchar(_));
        let data_type = field.data_type();
        if is_doubtful || *data_type != column.hive_type.to_arrow() || !self.clock.leaves_alone(data_type) {
            return None;
        }
        let converter = StatisticsConverter::try_new(field.name(), self.footer.schema(), self.footer.parquet_schema());
        let converter = converter.ok()?.with_missing_null_counts_as_zero(false);
        let leaf = converter.parquet_column_index()?;
        // Old writers compared bytes as signed.
        let is_misordered = |group: &RowGroupMetaData| {
            let chunk = group.column(leaf);
            !matches!(chunk.column_type(), Physical::BOOLEAN | Physical::INT32 | Physical::INT64)
                && chunk.statistics().is_some_and(|statistics| statistics.is_min_max_deprecated())
        };
        if self.groups().iter().any(is_misordered) {
            return None;
        }
        Some(Bounds {
            least: converter.row_group_mins(self.groups()).ok()?,
            greatest: converter.row_group_maxes(self.groups()).ok()?,
            null_counts: converter.row_group_null_counts(self.groups()).ok()?,
        })
    }
}

impl Footer<'_> {
    fn groups(&self) -> &[RowGroupMetaData] {
        self.footer.metadata().row_groups()
    }
}
