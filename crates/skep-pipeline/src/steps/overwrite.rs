//! A day's rows must not replace a dynamic partition, such as a month's, that also holds rows which were not read.

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;
use skep_engine::Session;
use skep_error::{Error, Kind, Result};
use skep_hiveql::backticked;
use skep_jobs::{Approve, shelf};
use skep_types::Printer;
use skep_warehouse::{Change, DEFAULT_PARTITION, Slice, Table, TableName, Warehouse, partition_name};

use super::{Attempt, partitions};
use crate::plan::Task;

/// The partitions that one step has written for one day, by table and values. This is stored.
type Written = BTreeSet<(String, Vec<String>)>;

/// Where one day's [`Written`] is kept.
#[derive(Clone)]
pub(super) struct OwnPartitions(TableName);

impl OwnPartitions {
    pub(super) fn new(task: &Task, attempt: &Attempt) -> Self {
        Self(shelf::key("Partitions", &format!("{:?} {} {}", attempt.pipeline, attempt.day, task.name)))
    }

    fn load(&self, warehouse: &Warehouse) -> Result<Written> {
        Ok(warehouse.marks(&self.0)?.first().map(shelf::unpack).transpose()?.unwrap_or_default())
    }

    pub(super) fn record(&self, change: &mut Change) -> Result<()> {
        if change.fillings().iter().all(|it| it.values.is_empty()) {
            return Ok(());
        }
        let mut written = self.load(change.warehouse())?;
        written.extend(change.fillings().iter().map(|it| (it.table.to_string(), it.values.clone())));
        change.set_mark(&self.0, shelf::pack("partitions", &written));
        Ok(())
    }

    /// One of the `staged` partitions that holds rows which this day did not put there.
    fn find_foreign(
        &self,
        warehouse: &Warehouse,
        table: &Table,
        staged: &[&Vec<String>],
    ) -> Result<Option<Vec<String>>> {
        let written = self.load(warehouse)?;
        for &values in staged.iter().filter(|values| !written.contains(&(table.name.to_string(), values.to_vec()))) {
            let keys = table.partition_keys.iter().map(|key| key.name.clone());
            let slice = Slice { table: table.name.clone(), values: keys.zip(values.clone()).collect() };
            if partitions::holds_files(warehouse, &slice)? {
                return Ok(Some(values.clone()));
            }
        }
        Ok(None)
    }
}

pub(super) fn keep_other_days(own: OwnPartitions, condition: Option<String>) -> Approve {
    Box::new(move |session: &Session, table: &Table, staged: &[&Vec<String>]| {
        if table.partition_keys.is_empty() || staged.is_empty() {
            return Ok(());
        }
        let name = |values: Vec<String>| partition_name(&table.partition_keys, &values);
        match condition.as_ref().map(|it| find_outsider(session, table, it, &staged.iter().copied().collect())) {
            Some(Ok(outsider)) => outsider.map(name).map_or(Ok(()), |partition| {
                Err(Error::refused(format!("overwriting {partition} would lose rows that do not meet --where"))
                    .hint("partition by the day, widen --where to whole partitions, or use --merge-key COLUMNS"))
            }),
            Some(Err(error)) if matches!(error.kind(), Kind::External | Kind::Interrupted) => Err(error),
            // The condition is in the source's SQL, and need not be valid here.
            Some(Err(_)) | None => {
                own.find_foreign(session.warehouse(), table, staged)?.map(name).map_or(Ok(()), |partition| {
                    Err(Error::refused(format!(
                        "overwriting {partition} could lose rows that were not loaded for this day"
                    ))
                    .hint("partition by the day, or use --merge-key COLUMNS")
                    .hint(
                        "if the source gives every row of each partition that it fills, add `whole_partitions = true`",
                    ))
                })
            }
        }
    })
}

/// One of the `staged` partitions that now holds a row outside the condition.
fn find_outsider(
    session: &Session,
    table: &Table,
    condition: &str,
    staged: &HashSet<&Vec<String>>,
) -> Result<Option<Vec<String>>> {
    let keys = table.partition_keys.iter().map(|key| backticked(&key.name)).collect_vec();
    let among = keys.iter().enumerate().map(|(place, key)| {
        let values = staged.iter().map(|values| &values[place]).unique().map(|it| skep_hiveql::quote_string(it));
        let has_null = staged.iter().any(|values| values[place] == DEFAULT_PARTITION);
        let or_null = if has_null { format!(" OR {key} IS NULL") } else { String::new() };
        format!("(CAST({key} AS string) IN ({}){or_null})", values.format(", "))
    });
    let sql = format!(
        "SELECT DISTINCT {} FROM {}.{} WHERE {} AND NOT coalesce((\n{condition}\n), false)",
        keys.join(", "),
        backticked(&table.name.database),
        backticked(&table.name.table),
        among.format(" AND "),
    );
    for batch in Session::new(session.warehouse().clone()).query(&sql, None)? {
        let batch = batch?;
        let columns = batch.columns().iter().map(|array| Printer::new(array)).collect::<Result<Vec<_>>>()?;
        let value = |column: &Printer, row| column.text(row).unwrap_or_else(|| DEFAULT_PARTITION.to_owned());
        let mut rows = (0..batch.num_rows()).map(|row| columns.iter().map(|it| value(it, row)).collect_vec());
        if let Some(values) = rows.find(|values| staged.contains(values)) {
            return Ok(Some(values));
        }
    }
    Ok(None)
}
