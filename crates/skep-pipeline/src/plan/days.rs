//! Which of a step's reads and writes belong to its day alone.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use itertools::Itertools;
use skep_error::{Error, Result};
use skep_hiveql::lineage::Access;
use skep_warehouse::TableName;

use super::footprint::{Footprint, Use};
use super::{DatedPartition, Task, Work};

/// Any way of writing a date that two days share, such as `yyyyMM`, `dd`, `yyyyMd` or `${date-1M}`, is shared by two
/// of these.
pub(super) fn samples() -> impl Iterator<Item = NaiveDate> {
    let days =
        [(3, 30), (3, 31), (1, 30), (1, 31), (2, 28), (2, 29), (1, 11), (11, 1)].map(|(month, day)| (2024, month, day));
    days.into_iter()
        .chain([(2023, 3, 30), (2023, 3, 31)])
        .filter_map(|(year, month, day)| NaiveDate::from_ymd_opt(year, month, day))
}

/// How one use of a table changes with the day.
#[derive(Debug, Clone, Default)]
pub(crate) struct Variation {
    /// Whether no two days name the same table and partition.
    is_daily: bool,
    has_dated_name: bool,
    dated_keys: Vec<String>,
}

/// Compares one step's footprints on the [`samples`].
pub(super) fn variations(days: &[Footprint]) -> Vec<Variation> {
    if days.len() < 2 || !days.iter().map(|day| day.uses.len()).all_equal() {
        return Vec::new();
    }
    let variation = |(index, first): (usize, &Use)| {
        let uses = || days.iter().map(|day| &day.uses[index]);
        let keys = first.partition().iter().enumerate();
        let dated_keys = keys.filter(|(key, _)| !uses().map(|it| it.partition().get(*key)).all_equal());
        Variation {
            is_daily: uses().map(|it| (&it.table, it.partition())).all_unique(),
            has_dated_name: !uses().map(|it| &it.table).all_equal(),
            dated_keys: dated_keys.map(|(_, (key, _))| key.clone()).collect(),
        }
    };
    days[0].uses.iter().enumerate().map(variation).collect()
}

/// Whether a read cannot see the rows that a write puts in.
pub(super) fn misses(read: &Use, write: &Use) -> bool {
    let Access::Read(bounds) = &read.access else { return false };
    write.partition().iter().any(|(key, value)| bounds.iter().any(|it| it.column == *key && it.excludes(value)))
}

/// Whether a read sees nothing that this write puts in on another day.
fn keeps_to_day(read: &Use, write: &Use) -> bool {
    let Access::Read(bounds) = &read.access else { return false };
    let is_pinned = |(key, value): &(String, String)| bounds.iter().any(|it| it.column == *key && it.pins(value));
    write.variation.is_daily && dated_values(write).into_iter().all(is_pinned)
}

fn dated_values(write: &Use) -> Vec<&(String, String)> {
    write.partition().iter().filter(|(key, _)| write.variation.dated_keys.contains(key)).collect()
}

fn overlap(one: &Use, other: &Use) -> bool {
    let differs = |(key, value): &(String, String)| other.partition().iter().any(|it| it.0 == *key && it.1 != *value);
    !one.partition().iter().any(differs)
}

/// Sets `dated` and `reads_other_days`. Both lists are in the order of the plan.
pub(super) fn settle(tasks: &mut [Task], footprints: &[&Footprint]) -> Result<()> {
    let is_incremental: Vec<_> = tasks
        .iter()
        .map(|it| matches!(&it.work, Work::Import { options, .. } if !options.incremental.is_empty()))
        .collect();
    let mut writes = BTreeMap::<&TableName, Vec<(usize, &Use)>>::new();
    for (index, footprint) in footprints.iter().enumerate() {
        footprint
            .uses
            .iter()
            .filter(|it| it.adds_rows())
            .for_each(|it| writes.entry(&it.table).or_default().push((index, it)));
    }
    for (task, footprint) in tasks.iter_mut().zip(footprints) {
        task.reads_other_days =
            footprint.uses.iter().filter(|it| it.is_read()).any(|read| match writes.get(&read.table) {
                Some(writes) => !writes.iter().all(|(_, write)| keeps_to_day(read, write)),
                // Another day may write a table of this name.
                None => read.variation.has_dated_name,
            });
    }
    for writes in writes.values() {
        for (place, &(index, write)) in writes.iter().enumerate() {
            let Access::Fill { partition, overwrite } = &write.access else { continue };
            // To replace the partition would lose rows that no rerun of this day brings back.
            let holds_others_rows = writes.iter().any(|&(other_index, other)| {
                let is_ahead = other.variation.is_daily && is_later(other, write);
                is_ahead || (other_index != index && is_incremental[other_index] && overlap(write, other))
            });
            let follows_another = writes[..place].iter().any(|&(other, it)| other != index && overlap(write, it));
            if holds_others_rows || (follows_another && !write.variation.is_daily) {
                require_mode(&tasks[index], &write.table)?;
            }
            let dated = &mut tasks[index].dated;
            if write.variation.is_daily
                && (*overwrite || is_incremental[index] || !holds_others_rows)
                && !dated.iter().any(|it| it.table == write.table && it.values == *partition)
            {
                let is_first_writer = !writes[..place].iter().any(|(_, earlier)| overlap(write, earlier));
                dated.push(DatedPartition { table: write.table.clone(), values: partition.clone(), is_first_writer });
            }
        }
    }
    Ok(())
}

/// An import with no mode would overwrite the rows of the other steps.
fn require_mode(task: &Task, table: &TableName) -> Result<()> {
    let Work::Import { options, .. } = &task.work else { return Ok(()) };
    if options.append || options.overwrite || !options.merge_key.is_empty() || !options.incremental.is_empty() {
        return Ok(());
    }
    Err(Error::usage(format!("`{}` would overwrite the rows that another step puts into {table}", task.name))
        .hint("give it a `partition` of its own, or one of `append = true`, `merge_key` and `overwrite = true`"))
}

/// Whether `one` is in a later day's partition than `other`, so that it has filled the other's on an earlier day.
fn is_later(one: &Use, other: &Use) -> bool {
    let is_fixed = |(key, _): &&(String, String)| !one.variation.dated_keys.contains(key);
    let differs = |(key, value): &(String, String)| other.partition().iter().any(|it| it.0 == *key && it.1 != *value);
    let day = |write| {
        dated_values(write).into_iter().sorted_by_key(|(key, _)| one.partition().iter().position(|it| it.0 == *key))
    };
    !one.partition().iter().filter(is_fixed).any(differs)
        && day(one).zip(day(other)).find(|(a, b)| a != b).is_some_and(|(a, b)| a.0 == b.0 && a.1 > b.1)
}
