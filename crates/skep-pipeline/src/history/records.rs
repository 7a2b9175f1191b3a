//! What a history holds. All of it is stored.

use std::collections::BTreeSet;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use skep_warehouse::TableName;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepState {
    /// It has not been started.
    #[default]
    Waiting,
    Running,
    /// It was cancelled or killed.
    Interrupted,
    Failed,
    Done,
    /// A snapshot that was not taken in time.
    Missing,
    /// It depends on a missing snapshot.
    LeftOut,
    /// It was done, and the next run does it again. Only a reader sees this state.
    ToRedo,
}

impl StepState {
    pub fn label(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Running => "running",
            Self::Interrupted => "interrupted",
            Self::Failed => "failed",
            Self::Done => "done",
            Self::Missing => "missing",
            Self::LeftOut => "left out",
            Self::ToRedo => "to redo",
        }
    }
}

/// The last attempt at one step of one day.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StepRecord {
    pub name: String,
    pub state: StepState,
    pub rows: u64,
    /// Milliseconds since 1970.
    pub started: Option<i64>,
    pub milliseconds: Option<u64>,
    pub error: Option<String>,
    pub remarks: Vec<String>,
    /// The number of the run that made the attempt.
    pub(crate) run: u64,
    /// Absent if the step was never started.
    pub(crate) series: Option<Series>,
}

/// The attempts that together do a step once.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Series {
    pub(crate) token: String,
    pub(crate) first_run: u64,
    pub(crate) is_restated: bool,
    /// Whether the day was not over yet.
    pub(crate) is_early: bool,
    /// A hash of the values given with `--var`.
    pub(crate) vars: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct DayRecord {
    /// Whether a plain run has nothing left to do for the day.
    pub(crate) is_finished: bool,
    pub(crate) steps: Vec<StepRecord>,
}

/// What belongs to no one day.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Head {
    /// The number of the latest run.
    pub(crate) run: u64,
    /// The path of the file that was run, and a hash of its text.
    pub(crate) file: String,
    pub(crate) text: String,
    /// Where a plain run starts to look for unfinished days.
    pub(crate) next: Option<Date>,
    pub(crate) redo: Vec<Redo>,
    /// The days that may have a step which was started and not finished.
    pub(crate) open: Vec<Date>,
    #[serde(default)]
    pub(crate) flows: Vec<Flow>,
}

/// A step fills a table from some others.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Flow {
    pub step: String,
    pub from: BTreeSet<Node>,
    pub to: Node,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Node {
    pub kind: NodeKind,
    /// Empty for a file.
    pub database: String,
    pub name: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeKind {
    /// A table that is imported.
    Source,
    File,
    /// A table or a view of the warehouse.
    Table,
    /// A table that is exported to.
    Target,
}

impl From<&TableName> for Node {
    fn from(name: &TableName) -> Self {
        Self { kind: NodeKind::Table, database: name.database.clone(), name: name.table.clone() }
    }
}

/// Steps that are to be done again, on each of some days.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Redo {
    pub(crate) start: Date,
    pub(crate) end: Date,
    pub(crate) steps: Vec<String>,
    /// What this run or a later one has begun is new enough.
    pub(crate) run: u64,
    /// Whether the days' unfinished steps are owed too.
    pub(crate) is_whole: bool,
}

impl Head {
    pub(crate) fn redo_on(&self, day: NaiveDate) -> impl Iterator<Item = &Redo> {
        self.redo.iter().filter(move |redo| (redo.start.0..=redo.end.0).contains(&day))
    }

    /// Whether a step is listed, and if so, whether its record is from before that.
    pub(crate) fn owes(&self, day: NaiveDate, step: &StepRecord) -> Option<bool> {
        let asked = self.redo_on(day).filter(|redo| redo.steps.contains(&step.name)).map(|redo| redo.run).max()?;
        Some(step.series.as_ref().is_some_and(|series| series.first_run < asked))
    }

    /// Days are taken in order, so all that was owed up to this one is done.
    pub(crate) fn settle(&mut self, day: NaiveDate) {
        self.redo.retain(|redo| redo.end.0 > day);
        self.redo.iter_mut().for_each(|redo| redo.start.0 = redo.start.0.max(day + chrono::Days::new(1)));
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Date(pub(crate) NaiveDate);

impl From<Date> for String {
    fn from(date: Date) -> Self {
        date.0.to_string()
    }
}

impl TryFrom<String> for Date {
    type Error = chrono::ParseError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}
