//! What a step leaves behind that belongs to no one day.

use std::collections::BTreeMap;

use skep_warehouse::TableName;

use crate::{Plan, Task, Work};

/// How an undated target depends on the order in which days were run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Trace {
    None,
    /// It holds the day that was run last.
    Replaced,
    /// Each key holds the last day that had it.
    Merged,
}

pub(super) fn undated_writes(task: &Task) -> impl Iterator<Item = &TableName> {
    task.writes.iter().filter(|table| task.dated.iter().all(|dated| dated.table != **table))
}

pub(super) fn reads_undated_from(reader: &Task, writer: &Task) -> bool {
    undated_writes(writer).any(|table| reader.reads.contains(table))
}

pub(super) fn share_a_partition(one: &Task, other: &Task) -> bool {
    one.dated.iter().any(|ours| other.dated.iter().any(|it| it.table == ours.table && it.values == ours.values))
}

/// Whether it files the source's present rows under the day.
pub(super) fn is_dated_snapshot(task: &Task) -> bool {
    let Work::Import { options, .. } = &task.work else { return false };
    let labels_rows =
        task.is_dated && options.incremental.is_empty() && (options.append || !options.partition_by.is_empty());
    task.is_snapshot && (!task.dated.is_empty() || labels_rows)
}

pub(super) fn traces(plan: &Plan) -> Vec<Trace> {
    let spellings = ["%Y-%m-%d", "%Y%m%d"].map(|pattern| plan.day.format(pattern).to_string());
    let names_day = |text: &String| spellings.iter().any(|day| text.contains(day));
    let mut traces = Vec::new();
    for task in &plan.tasks {
        let passes_day_on = |it: &usize| traces[*it] != Trace::None && reads_undated_from(task, &plan.tasks[*it]);
        let follows_day = (task.is_dated && !task.is_snapshot) || task.after.iter().any(passes_day_on);
        traces.push(match &task.work {
            _ if !follows_day => Trace::None,
            Work::Export { table, options, .. } if names_day(table) || options.condition.iter().any(names_day) => {
                Trace::None
            }
            Work::Export { options, .. } if options.upsert => Trace::Merged,
            Work::Export { options, .. } if options.replace => Trace::Replaced,
            _ if undated_writes(task).next().is_none() => Trace::None,
            Work::Import { options, .. } if !options.merge_key.is_empty() => Trace::Merged,
            Work::Import { options, .. } if !options.overwrite => Trace::None,
            _ => Trace::Replaced,
        });
    }
    traces
}

/// For each step, the others that fill one place with it. The first empties the place, so they are redone together.
pub(super) fn partners(plan: &Plan, traces: &[Trace]) -> Vec<Vec<usize>> {
    let mut places: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, task) in plan.tasks.iter().enumerate() {
        let undated = undated_writes(task).filter(|_| traces[index] == Trace::Replaced).map(|table| (table, None));
        for place in task.dated.iter().map(|dated| (&dated.table, Some(&dated.values))).chain(undated) {
            places.entry(place).or_default().push(index);
        }
    }
    let mut partners = vec![Vec::new(); plan.tasks.len()];
    for writers in places.values() {
        writers.iter().for_each(|one| partners[*one].extend(writers.iter().filter(|other| *other != one)));
    }
    partners
}
