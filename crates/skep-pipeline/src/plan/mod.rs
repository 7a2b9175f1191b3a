//! A pipeline's steps, expanded for one day and put in order.

mod days;
mod describe;
mod flows;
mod footprint;
mod graph;
mod known;
mod order;
mod task;

use std::collections::BTreeSet;

use chrono::NaiveDate;
use itertools::Itertools;
use skep_error::Result;
use skep_warehouse::{Catalog, Warehouse};

pub(crate) use self::days::Variation;
use self::footprint::{EVERY_TABLE, Footprint, Use};
pub use self::task::{Check, CheckSource, DatedPartition, Origin, Plan, Task, Work};
use crate::Pipeline;
use crate::file::{Expanded, Step};

impl Pipeline {
    /// The catalog is asked only for views, and for the tables of a database that is imported whole.
    pub fn plan(&self, day: NaiveDate, warehouse: &Warehouse) -> Result<Plan> {
        self.plan_with(day, Some(warehouse.catalog())).map_err(|error| self.conceal(error))
    }

    /// Expands the steps for some days, to find their faults and to learn what changes with the day.
    pub(crate) fn rehearse(&mut self) -> Result<()> {
        let yesterday = self.yesterday();
        let variations = self.steps.iter().map(|step| {
            let is_dated = self.study(step, yesterday)?.0.is_dated;
            let days = days::samples().filter(|_| is_dated).map(|day| Ok(self.study(step, day)?.1));
            Ok(days::variations(&days.collect::<Result<Vec<_>>>()?))
        });
        self.variations = variations.collect::<Result<_>>()?;
        self.plan_with(yesterday, None).map(drop)
    }

    fn study(&self, step: &Step, day: NaiveDate) -> Result<(Expanded, Footprint)> {
        let expanded = self.expand(step, day)?;
        let footprint = Footprint::of(&expanded).map_err(|error| self.at(step.line, error))?;
        Ok((expanded, footprint))
    }

    fn plan_with(&self, day: NaiveDate, catalog: Option<&dyn Catalog>) -> Result<Plan> {
        let (mut tasks, mut footprints) = (Vec::new(), Vec::new());
        for (step, variations) in self.steps.iter().zip(&self.variations) {
            let (Expanded { work, connections, is_dated, is_snapshot, .. }, mut footprint) = self.study(step, day)?;
            if variations.len() == footprint.uses.len() {
                footprint.uses.iter_mut().zip(variations).for_each(|(it, variation)| it.variation = variation.clone());
            }
            footprints.push(footprint);
            let (reads, writes, after, dated, reads_other_days) = Default::default();
            let name = step.name.clone();
            tasks.push(Task {
                name,
                work,
                reads,
                writes,
                after,
                connections,
                is_dated,
                is_snapshot,
                reads_other_days,
                dated,
            });
        }
        known::complete(&mut footprints, catalog)?;
        let graph = order::arrange(&self.steps, &tasks, &footprints, &missing_databases(&footprints, catalog)?)?;

        let order = graph.order();
        let mut places = vec![0; order.len()];
        order.iter().enumerate().for_each(|(place, &step)| places[step] = place);
        for (step, (task, footprint)) in tasks.iter_mut().zip(&footprints).enumerate() {
            let tables = |kind: fn(&Use) -> bool| {
                let uses = footprint.uses.iter().filter(|it| kind(it) && it.table.table != EVERY_TABLE);
                uses.map(|it| it.table.clone()).collect()
            };
            (task.reads, task.writes) = (tables(Use::is_read), tables(Use::is_write));
            task.after = graph.waits_of(step).map(|earlier| places[earlier]).sorted().collect();
        }
        let mut tasks = tasks.into_iter().zip(places).sorted_by_key(|(_, place)| *place).map(|it| it.0).collect_vec();
        days::settle(&mut tasks, &order.iter().map(|&step| &footprints[step]).collect_vec())?;
        Ok(Plan { day, tasks })
    }
}

/// The databases that are used, but that neither exist nor have a CREATE DATABASE.
fn missing_databases<'a>(footprints: &'a [Footprint], catalog: Option<&dyn Catalog>) -> Result<BTreeSet<&'a str>> {
    let existing = catalog.map(Catalog::database_names).transpose()?.unwrap_or_default();
    let mut missing: BTreeSet<_> = footprints.iter().flat_map(|it| &it.databases).map(String::as_str).collect();
    for name in existing.iter().chain(footprints.iter().flat_map(|it| it.defined_databases.keys())) {
        missing.remove(name.as_str());
    }
    Ok(missing)
}
