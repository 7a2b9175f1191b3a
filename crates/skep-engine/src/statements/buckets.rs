//! Declaring buckets, and keeping the files true to what is declared.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::row::{OwnedRow, RowConverter, SortField};
use skep_error::{Context, Error, Result};
use skep_formats::Selection;
use skep_hiveql::ast::{AlterTable, BucketChange, BucketClause, Ident, PartitionKey, TableChange, TableName};
use skep_types::{Column, arrow_schema};
use skep_warehouse::{Access, Buckets, Entry, Fill, Location, Partition, SortKey, Table, TableKind, partition_name};

use super::alter_columns::column_position;
use super::{partition_spec, properties};
use crate::buckets::{Placement, VERSION, declared_hash};
use crate::error::from_datafusion;
use crate::scan::whole_file;
use crate::{Outcome, Session};

const BATCH_ROWS: usize = 8192;
const COPY_THE_ROWS: &str = "declare the buckets of a new table, and copy the rows with INSERT";

pub(super) fn declared(table: &Table, clause: &BucketClause) -> Result<Buckets> {
    let columns = &table.layout.columns;
    let column = |name: &Ident| {
        let found = &columns[column_position(table, columns, name)?];
        Ok(Column::new(&found.name, found.hive_type.clone()))
    };
    let order =
        clause.order.iter().map(|(name, descending)| Ok(SortKey { column: column(name)?, descending: *descending }));
    let (keys, order) = (clause.keys.iter().map(column).collect::<Result<_>>()?, order.collect::<Result<_>>()?);
    Ok(Buckets { count: clause.count, keys, order, hash: declared_hash(table)? })
}

/// Follows the property that names the hash.
pub(super) fn follow_version(table: &mut Table) -> Result<()> {
    let hash = declared_hash(table)?;
    table.layout.buckets.iter_mut().for_each(|buckets| buckets.hash = hash);
    Ok(())
}

fn apply(table: &mut Table, change: &BucketChange) -> Result<()> {
    match (change, &mut table.layout.buckets) {
        (BucketChange::Cluster(clause), _) => table.layout.buckets = Some(declared(table, clause)?),
        (BucketChange::NotClustered, buckets) => *buckets = None,
        (BucketChange::NotSorted, buckets) => buckets.iter_mut().for_each(|buckets| buckets.order.clear()),
        (BucketChange::Count(count), Some(buckets)) => buckets.count = *count,
        (BucketChange::Count(_), None) => {
            return Err(Error::invalid(format!("{} has no buckets", table.name)).hint("write CLUSTERED BY first"));
        }
    }
    Ok(())
}

impl Session {
    /// `None` if the statement has no bearing on buckets.
    pub(super) fn alter_buckets(&self, AlterTable { table, change }: &AlterTable) -> Option<Result<Outcome>> {
        Some(match change {
            TableChange::Buckets { partition, change } => self.rebucket(table, partition, |table| apply(table, change)),
            TableChange::SetProperties(given) if given.iter().any(|property| property.key == VERSION) => {
                self.rebucket(table, &[], |table| properties::set(table, given).and_then(|()| follow_version(table)))
            }
            TableChange::UnsetProperties { keys, if_exists } if keys.iter().any(|key| key.value == VERSION) => self
                .rebucket(table, &[], |table| {
                    properties::unset(table, keys, *if_exists).and_then(|()| follow_version(table))
                }),
            _ => return None,
        })
    }

    /// Edits the buckets of a table or of one partition. Where Hive would leave files under names that are no longer
    /// true, their rows are written again.
    fn rebucket(
        &self,
        name: &TableName,
        spec: &[PartitionKey],
        edit: impl FnOnce(&mut Table) -> Result<()>,
    ) -> Result<Outcome> {
        let (scope, warehouse) = (self.scope(), self.warehouse());
        let mut writer = warehouse.write([scope.table_name(name)], Access::Exclusive)?;
        let mut table = scope.table(name)?;
        let partition = (!spec.is_empty()).then(|| partition_spec::existing(&scope, &table, spec)).transpose()?;
        let (mut folder, mut place) = (table.location.clone(), table.name.to_string());
        if let Some(partition) = &partition {
            table.layout = (*partition.layout).clone();
            (folder, place) = (partition.location.clone(), partition_name(&table.partition_keys, &partition.values));
        }
        edit(&mut table)?;
        let has_files = table.layout.buckets.is_some() && (partition.is_some() || table.partition_keys.is_empty());
        let files = if has_files { warehouse.data_files(&folder)? } else { Vec::new() };
        let mut rewritten = None;
        if !self.are_buckets(&table, &files)? {
            if table.kind == TableKind::External {
                return Err(Error::refused(format!("the files of {place} are not divided into these buckets"))
                    .hint(COPY_THE_ROWS));
            }
            self.check_nothing_is_lost(&table, &folder, &files)?;
            rewritten = Some(self.stage_files(&table, &files, &writer.stage(&folder)?)?);
        }
        writer.publish(|change| {
            rewritten.map_or(Ok(()), |files| change.fill_folder(&folder, files, Fill::Overwrite))?;
            match partition {
                Some(old) => change.put_partition(&table.name, Partition { layout: Arc::new(table.layout), ..old }),
                None => change.put_table(table)?,
            }
            Ok(Outcome::Done)
        })
    }

    fn check_nothing_is_lost(&self, table: &Table, folder: &Location, files: &[Entry]) -> Result<()> {
        let refusal = |message: String| Err(Error::refused(message).hint(COPY_THE_ROWS));
        if let Some(other) = self.warehouse().tables_around(folder)?.iter().find(|name| **name != table.name) {
            return refusal(format!("the files in {folder} are also those of {other}"));
        }
        for file in files {
            if let Some(Column { name, hive_type, .. }) = self.hidden_column(table, file)? {
                return refusal(format!("dividing {} would lose its column `{name}` {hive_type}", file.location));
            }
        }
        Ok(())
    }

    /// Whether each file holds only rows of the bucket that it is named for, in order. True if the table has none.
    pub(super) fn are_buckets(&self, table: &Table, files: &[Entry]) -> Result<bool> {
        let Some(buckets) = &table.layout.buckets else { return Ok(true) };
        let columns = &table.layout.columns;
        let (placement, format) = (Placement::new(self, buckets, columns)?, table.format()?);
        let selection = Selection::new(columns.iter().cloned().enumerate().collect(), BATCH_ROWS);
        for file @ Entry { location, bytes, .. } in files {
            let Some((number, _)) = Buckets::of_file(location.name()).filter(|(it, _)| *it < buckets.count) else {
                return Ok(false);
            };
            if *bytes == 0 {
                continue;
            }
            let split = whole_file(&**self.warehouse().storage(), file)?;
            let failure = || format!("cannot read {location}");
            let mut order = Order::new(&placement, columns)?;
            for batch in format.read(split, columns, &selection, &|_| None).context(failure)? {
                let batch = batch.context(failure)?;
                self.progress().check()?;
                let is_own = placement.buckets(&batch)?.values().iter().all(|it| it.cast_unsigned() == number);
                if !is_own || !order.goes_on(&batch)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

/// Follows a file's rows to see that they are sorted.
struct Order<'a> {
    placement: &'a Placement,
    converter: RowConverter,
    last: Option<OwnedRow>,
}

impl<'a> Order<'a> {
    fn new(placement: &'a Placement, columns: &[Column]) -> Result<Self> {
        let schema = arrow_schema(columns);
        let fields = placement.order.iter().flatten().map(|key| {
            Ok(SortField::new_with_options(key.expr.data_type(&schema).map_err(from_datafusion)?, key.options))
        });
        let converter = RowConverter::new(fields.collect::<Result<_>>()?).map_err(Error::internal)?;
        Ok(Self { placement, converter, last: None })
    }

    fn goes_on(&mut self, batch: &RecordBatch) -> Result<bool> {
        let Some(order) = &self.placement.order else { return Ok(true) };
        let keys = order.iter().map(|key| Ok(key.evaluate_to_sort_column(batch).map_err(from_datafusion)?.values));
        let rows = self.converter.convert_columns(&keys.collect::<Result<Vec<_>>>()?).map_err(Error::internal)?;
        let is_sorted = self.last.iter().map(OwnedRow::row).chain(&rows).is_sorted();
        self.last = rows.iter().next_back().map(|row| row.owned()).or(self.last.take());
        Ok(is_sorted)
    }
}
