//! What was run, day by day. It lies in the home, or beside the ledger of a shared warehouse.

mod log;
mod records;

use std::path::Path;
use std::sync::Arc;

use chrono::NaiveDate;
use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use skep_error::{Error, Result};
use skep_warehouse::{Location, Subject, Warehouse};

use self::log::{Log, Store};
pub(crate) use self::records::{Date, DayRecord, Head, Redo, Series};
pub use self::records::{Flow, Node, NodeKind, StepRecord, StepState};

const FOLDER: &str = "runs";
const MAX_NAME_BYTES: usize = 200;

/// One pipeline's history. Reading takes no lock.
pub struct History {
    warehouse: Arc<Warehouse>,
    store: Store,
    name: String,
    folder: Location,
}

pub struct Day {
    pub day: NaiveDate,
    pub steps: Vec<StepRecord>,
}

impl Day {
    /// That of the step which most needs attention.
    pub fn state(&self) -> StepState {
        use StepState::{Done, Failed, Interrupted, Missing, Running, ToRedo, Waiting};
        let is_there = |state: &StepState| self.steps.iter().any(|step| step.state == *state);
        [Running, Failed, Interrupted, ToRedo, Waiting, Missing].into_iter().find(is_there).unwrap_or(Done)
    }
}

impl History {
    /// The names of the pipelines that have been run.
    pub fn pipelines(warehouse: &Warehouse) -> Result<Vec<String>> {
        let store = store(warehouse)?;
        let folders = store.storage.list(&store.base.join(FOLDER))?.into_iter().filter(|entry| entry.is_folder);
        Ok(folders.map(|entry| percent_decode_str(entry.location.name()).decode_utf8_lossy().into_owned()).collect())
    }

    /// A pipeline that was never run has no days.
    pub fn open(warehouse: &Arc<Warehouse>, name: &str) -> Result<Self> {
        let escape = |it: char| match it.is_alphanumeric() || "-_".contains(it) || !it.is_ascii() {
            true => it.to_string(),
            false => format!("%{:02X}", u32::from(it)),
        };
        let escaped: String = name.chars().map(escape).collect();
        if escaped.is_empty() || escaped.len() > MAX_NAME_BYTES {
            return Err(Error::invalid(format!("a pipeline's name must have 1 to {MAX_NAME_BYTES} bytes")));
        }
        let store = store(warehouse)?;
        let folder = store.base.join(FOLDER).join(&escaped);
        Ok(Self { warehouse: Arc::clone(warehouse), store, name: name.to_owned(), folder })
    }

    /// The last `most` days between the two, both included, oldest first.
    pub fn days(&self, start: Option<NaiveDate>, end: Option<NaiveDate>, most: usize) -> Result<Vec<Day>> {
        let dates = self.dates(start.unwrap_or(NaiveDate::MIN), end.unwrap_or(NaiveDate::MAX), most)?;
        // Asked before and after, so that a run which starts or ends meanwhile is not taken for dead.
        let was_locked = self.warehouse.is_locked(&self.lock())?;
        let logs = dates.into_iter().map(|day| Ok((day, self.day(day)?))).collect::<Result<Vec<_>>>()?;
        let head = self.head()?.head;
        let is_alive = was_locked || self.warehouse.is_locked(&self.lock())?;
        let shown = |day, mut step: StepRecord| {
            step.state = match step.state {
                StepState::Running if !is_alive || step.run != head.run => StepState::Interrupted,
                StepState::Done if head.owes(day, &step) == Some(true) => StepState::ToRedo,
                state => state,
            };
            step
        };
        let days = logs.into_iter().filter(|(_, log)| !log.steps.is_empty());
        Ok(days
            .map(|(day, log)| Day { day, steps: log.steps.into_values().map(|it| shown(day, it)).collect() })
            .collect())
    }

    /// Which table feeds which, as of the latest run.
    pub fn flows(&self) -> Result<Vec<Flow>> {
        Ok(self.head()?.head.flows)
    }

    /// What a run holds. No database has such a name, and it reads well in "waiting for ...".
    pub(crate) fn lock(&self) -> Subject {
        Subject::Database(format!("the pipeline {}", self.name))
    }

    /// As for [`Self::days`]. Only the months that are needed are listed.
    pub(crate) fn dates(&self, start: NaiveDate, end: NaiveDate, most: usize) -> Result<Vec<NaiveDate>> {
        let date = |month: &Location, day: &str| format!("{}-{day}", month.name()).parse::<NaiveDate>().ok();
        let mut dates = Vec::new();
        for month in self.store.storage.list(&self.folder)?.into_iter().rev().map(|entry| entry.location) {
            let Some(first) = date(&month, "01").filter(|first| *first <= end) else { continue };
            let days = self.store.storage.list(&month)?;
            let days = days.iter().rev().filter_map(|day| date(&month, day.location.name()));
            dates.extend(days.filter(|day| (start..=end).contains(day)));
            if dates.len() >= most || first <= start {
                break;
            }
        }
        Ok(dates.into_iter().take(most).rev().collect())
    }

    pub(crate) fn newest(&self) -> Result<Option<NaiveDate>> {
        Ok(self.dates(NaiveDate::MIN, NaiveDate::MAX, 1)?.pop())
    }

    pub(crate) fn head(&self) -> Result<HeadLog> {
        let (log, mut heads) = Log::open::<Head>(&self.store, self.folder.join("head"))?;
        let head = heads.pop().unwrap_or_default();
        Ok(HeadLog { log, saved: head.clone(), head })
    }

    pub(crate) fn day(&self, day: NaiveDate) -> Result<DayLog> {
        let (log, records) =
            Log::open::<DayRecord>(&self.store, self.folder.join(&day.format("%Y-%m/%d").to_string()))?;
        let is_finished = records.last().is_some_and(|record| record.is_finished);
        let steps = records.into_iter().flat_map(|record| record.steps).map(|step| (step.name.clone(), step)).collect();
        Ok(DayLog { log, is_finished, steps, unsaved: Vec::new() })
    }
}

fn store(warehouse: &Warehouse) -> Result<Store> {
    let (base, is_shared) = match warehouse.shared_ledger()? {
        Some(ledger) => (ledger.clone(), true),
        None => (Location::local(Path::new(&warehouse.config().home))?, false),
    };
    Ok(Store { storage: Arc::clone(warehouse.storage()), base, is_shared })
}

pub(crate) struct HeadLog {
    log: Log,
    saved: Head,
    pub(crate) head: Head,
}

impl HeadLog {
    /// Fails if another run has taken over, even with nothing to save.
    pub(crate) fn save(&mut self) -> Result<()> {
        self.log.confirm()?;
        if self.head != self.saved {
            self.log.replace(&self.head)?;
            self.saved = self.head.clone();
        }
        Ok(())
    }
}

pub(crate) struct DayLog {
    log: Log,
    pub(crate) is_finished: bool,
    steps: IndexMap<String, StepRecord>,
    unsaved: Vec<StepRecord>,
}

impl DayLog {
    pub(crate) fn steps(&self) -> impl Iterator<Item = &StepRecord> {
        self.steps.values()
    }

    pub(crate) fn step(&self, name: &str) -> StepRecord {
        self.steps.get(name).cloned().unwrap_or_else(|| StepRecord { name: name.to_owned(), ..StepRecord::default() })
    }

    /// Lists the steps that the pipeline has now. One that has left it is kept if it has done work, in case it returns.
    pub(crate) fn enrol<'n>(&mut self, names: impl Iterator<Item = &'n str>) {
        let steps: Vec<_> = names.map(|name| self.step(name)).collect();
        let new: Vec<_> = steps.iter().filter(|step| !self.steps.contains_key(&step.name)).cloned().collect();
        self.unsaved.extend(new);
        let old = std::mem::replace(&mut self.steps, steps.into_iter().map(|step| (step.name.clone(), step)).collect());
        for (name, step) in old.into_iter().filter(|(_, step)| step.series.is_some()) {
            self.steps.entry(name).or_insert(step);
        }
    }

    pub(crate) fn set(&mut self, step: StepRecord) {
        self.unsaved.push(step.clone());
        self.steps.insert(step.name.clone(), step);
    }

    /// Saves what has changed, so that a day of many steps is not written out for each of them.
    pub(crate) fn save(&mut self) -> Result<()> {
        if !self.unsaved.is_empty() {
            self.log.add(&DayRecord { is_finished: false, steps: std::mem::take(&mut self.unsaved) })?;
            self.is_finished = false;
        }
        Ok(())
    }

    /// Sums the day up in one record.
    pub(crate) fn close(mut self, is_finished: bool) -> Result<()> {
        if self.unsaved.is_empty() && self.is_finished == is_finished {
            return Ok(());
        }
        self.log.replace(&DayRecord { is_finished, steps: self.steps.into_values().collect() })
    }
}
