//! A step's part in a write to the warehouse: replacing the day's partitions, refusing to double rows, and its mark.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use itertools::Itertools;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_engine::{Progress, Session};
use skep_error::{Error, Result};
use skep_jobs::shelf;
use skep_jobs::words::count;
use skep_warehouse::{Change, Fill, Filling, Rider, Slice, TableName};

use super::marks::Marks;
use super::overwrite::OwnPartitions;
use super::{Assumed, Attempt, with_assumptions};
use crate::plan::Task;

pub(super) struct Write {
    pipeline: String,
    step: String,
    day: String,
    /// Tells this go at the step from earlier ones.
    go: String,
    is_restated: bool,
    assumed: Option<Assumed>,
    /// An incremental import's cursor already keeps it from doubling rows.
    may_repeat: bool,
    /// If the step depends on the date, its tables that keep days apart.
    dated_tables: Option<Vec<TableName>>,
    replaces: Vec<Slice>,
    own_partitions: Option<OwnPartitions>,
    progress: Arc<Progress>,
    /// As they are to be once the write is made.
    marks: Mutex<Marks>,
    remarks: Mutex<Vec<String>>,
    would_double: AtomicBool,
}

/// The partitions of one table that have been emptied while a day is done again, by their values. With each are the
/// steps that have written to it since, and their goes. This is stored.
#[derive(Default, Serialize, Deserialize)]
struct Renewal {
    day: String,
    writers: BTreeMap<String, BTreeMap<String, String>>,
}

impl Write {
    pub(super) fn new(task: &Task, attempt: &Attempt, session: &Session, marks: &Marks, replaces: Vec<Slice>) -> Self {
        Self {
            pipeline: attempt.pipeline.to_owned(),
            step: task.name.clone(),
            day: attempt.day.to_string(),
            go: format!("{} {}", attempt.token, marks.own.round),
            is_restated: attempt.is_restated,
            assumed: attempt.assumed,
            may_repeat: false,
            dated_tables: task.is_dated.then(|| task.dated.iter().map(|dated| dated.table.clone()).collect()),
            replaces,
            own_partitions: None,
            progress: Arc::clone(session.progress()),
            marks: Mutex::new(marks.clone()),
            remarks: Mutex::default(),
            would_double: AtomicBool::new(false),
        }
    }

    pub(super) fn repeatable(self, may_repeat: bool) -> Self {
        Self { may_repeat, ..self }
    }

    pub(super) fn noting(self, own_partitions: Option<OwnPartitions>) -> Self {
        Self { own_partitions, ..self }
    }

    /// `None` if `work` would have doubled rows, and the user has said to leave them as they are.
    pub(super) fn run<T>(
        self,
        session: &mut Session,
        (marks, remarks): (&mut Marks, &mut Vec<String>),
        work: impl FnOnce(&mut Session) -> Result<T>,
    ) -> Result<Option<T>> {
        let write = Arc::new(self);
        match session.with_rider(write.clone(), work) {
            Err(_) if write.would_double.load(Ordering::Relaxed) && write.assumed == Some(Assumed::Done) => {
                remarks.push("skipped an append whose rows are taken to be there".to_owned());
                Ok(None)
            }
            outcome => outcome.map(|outcome| {
                let rows = marks.own.rows;
                *marks = write.marks.lock().clone();
                // The caller has the exact count.
                marks.own.rows = rows;
                remarks.append(&mut write.remarks.lock());
                Some(outcome)
            }),
        }
    }

    /// Rows may be added to others only if those have all been written since the day began to be done again.
    fn renew(&self, change: &mut Change, table: &TableName, fillings: &[Filling], is_guarded: bool) -> Result<()> {
        let key = shelf::key("Renewal", &format!("{:?} {table}", self.pipeline));
        let stored = change.warehouse().marks(&key)?.first().map(shelf::unpack::<Renewal>).transpose()?;
        let mut writers = stored.filter(|renewal| renewal.day == self.day).unwrap_or_default().writers;
        for Filling { values, fill, had_files, gets_files, .. } in fillings {
            let place = format!("{values:?}");
            if *fill == Fill::Overwrite || !had_files {
                writers.insert(place.clone(), BTreeMap::new());
            }
            let since = writers.get_mut(&place).filter(|since| since.get(&self.step).is_none_or(|go| *go == self.go));
            match since {
                Some(since) => drop(since.insert(self.step.clone(), self.go.clone())),
                None if *gets_files && is_guarded => return Err(self.refusal(table)),
                None => {}
            }
        }
        change.set_mark(&key, shelf::pack("renewal", &Renewal { day: self.day.clone(), writers }));
        Ok(())
    }

    fn refusal(&self, table: &TableName) -> Error {
        self.would_double.store(true, Ordering::Relaxed);
        let mut error =
            Error::refused(format!("the step has added this day's rows to {table} before, and would double them"));
        if !self.is_restated {
            error = error
                .context("statements that were already committed have been edited, so the script starts over")
                .hint("put those statements back as they were, and it resumes after them");
        }
        with_assumptions(error, &self.step)
            .hint("a step that overwrites, merges by a key or writes a dated partition is always safe to run again")
    }

    /// Says so when a dated step overwrites rows that may be another day's.
    fn note_other_days(&self, table: &TableName, fillings: &[Filling], newest_day: &str) {
        let replaced = fillings.iter().filter(|it| it.fill == Fill::Overwrite && it.had_files).collect_vec();
        let is_shared_by_days = self.dated_tables.as_ref().is_some_and(|dated| !dated.contains(table));
        let Some(first) = replaced.first().filter(|_| is_shared_by_days) else { return };
        if !first.values.is_empty() {
            let partitions = count(replaced.len() as u64, "partition");
            self.remarks.lock().push(format!("replaced the rows that were in {partitions} of {table}"));
        } else if *self.day < *newest_day {
            let day = &self.day;
            self.remarks.lock().push(format!("{table} was last written for {newest_day}, and now for the older {day}"));
        }
    }
}

impl Rider for Write {
    fn replaces(&self) -> &[Slice] {
        &self.replaces
    }

    fn board(&self, change: &mut Change) -> Result<()> {
        let mut marks = self.marks.lock();
        let fillings = change.fillings().iter().filter(|filling| !filling.table.is_private()).cloned();
        for (table, fillings) in fillings.into_group_map_by(|filling| filling.table.clone()) {
            let name = table.to_string();
            if self.is_restated || marks.own.round > 0 {
                let is_again = self.is_restated || marks.own.appended_before.contains(&name);
                let is_guarded = is_again && !self.may_repeat && self.assumed != Some(Assumed::Undone);
                self.renew(change, &table, &fillings, is_guarded)?;
            }
            if fillings.iter().any(|filling| filling.fill == Fill::Append && filling.gets_files) {
                marks.own.appended.insert(name);
            }
            self.note_other_days(&table, &fillings, marks.newest_day());
        }
        self.own_partitions.iter().try_for_each(|own| own.record(change))?;
        marks.own.rows += self.progress.rows();
        marks.put(change);
        Ok(())
    }
}
