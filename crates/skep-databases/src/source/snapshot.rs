//! One instant of a database, on one connection or several.

use std::cmp::Reverse;
use std::num::NonZero;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_error::{Context, Error, Result};
use skep_types::parse;

use super::ranges::Ranges;
use super::reading::SharedSession;
use super::session::{Session, Shape, lost};
use super::{Reading, Selection, Shapes, Since};

const MAX_READERS: usize = 8;
/// Each table that is split may need a connection of its own for a moment.
const MAX_SPLIT_TABLES: usize = 16;
const LATENCY_SAMPLES: usize = 3;
/// What makes one more reader worth its login and the work of sharing a snapshot.
const ROWS_PER_READER: u64 = 50_000;
const BYTES_PER_READER: u64 = 16 << 20;
/// A user who names a number of readers gets them for all but the smallest tables.
const ROWS_PER_NAMED_READER: u64 = 250;

/// Connections that all see one instant.
pub struct Snapshot {
    /// The first one defines the instant. The others agree with it on the tables in `split`.
    sessions: Vec<SharedSession>,
    /// Each table's `from`, and the number of readers that it can use.
    split: Vec<(String, usize)>,
    shapes: Arc<Shapes>,
    method: SnapshotMethod,
    clock: i64,
    /// How long a trivial query took.
    latency: Duration,
}

/// How the connections came to see one instant. It displays as a phrase for the summary.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum SnapshotMethod {
    /// The job has no use for more.
    OneConnection,
    BriefLock,
    LogPosition,
    QuietServer,
    Exported,
    /// One connection, because no way to share an instant worked, for this reason.
    Fallback(String),
}

impl fmt::Display for SnapshotMethod {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OneConnection => f.write_str("one connection"),
            Self::BriefLock => f.write_str("snapshot by a brief lock"),
            Self::LogPosition => f.write_str("snapshot by log position"),
            Self::QuietServer => f.write_str("snapshot of a quiet server"),
            Self::Exported => f.write_str("exported snapshot"),
            Self::Fallback(reason) => write!(f, "one connection, because {reason}"),
        }
    }
}

impl Snapshot {
    pub(super) fn take(
        mut session: Box<dyn Session>,
        shapes: Arc<Shapes>,
        selections: &[Selection],
        jobs: Option<usize>,
    ) -> Result<Self> {
        let scans = selections.iter().map(|selection| shapes.scan(session.as_mut(), selection));
        let mut scans = scans.collect::<Result<Vec<_>>>()?;
        scans.sort_by_key(|scan| Reverse(scan.shape.estimated_bytes));
        session.announce(&scans.iter().map(|scan| scan.shape.from.as_str()).collect::<Vec<_>>())?;
        let mut split = Vec::new();
        for scan in scans {
            let readers = useful_readers(&scan.shape, jobs);
            if readers > 1 && split.len() < MAX_SPLIT_TABLES && scan.should_split(session.as_mut())? {
                split.push((scan.shape.from.clone(), readers));
            }
        }
        let wanted = split.iter().map(|(_, readers)| *readers).max().unwrap_or(1);
        let tables: Vec<_> = split.iter().map(|(table, _)| table.as_str()).collect();
        // Only the ranges depend on the latency. One answer may be slow by chance.
        let (mut clock, mut latency) = (0, Duration::MAX);
        for _ in 0..if split.is_empty() { 1 } else { LATENCY_SAMPLES } {
            let asked = Instant::now();
            clock = read_clock(session.as_mut())?;
            latency = latency.min(asked.elapsed());
        }
        let (sessions, method) = session.begin(wanted, &tables).context(|| "cannot start a snapshot")?;
        let sessions = sessions.into_iter().map(|session| Arc::new(Mutex::new(session))).collect();
        Ok(Self { sessions, split, shapes, method, clock, latency })
    }

    pub fn method(&self) -> &SnapshotMethod {
        &self.method
    }

    pub fn connections(&self) -> usize {
        self.sessions.len()
    }

    /// The source's time just before the snapshot, as a timestamp in the zone in which its values are read.
    pub fn clock(&self) -> i64 {
        self.clock
    }

    /// An expression such as `MAX(id)` over a selection's rows, in the source's own SQL and as it prints the value.
    pub fn aggregate(&self, selection: &Selection, expression: &str) -> Result<Option<String>> {
        let mut first = self.sessions.first().ok_or_else(lost)?.lock();
        let scan = self.shapes.scan(first.as_mut(), selection)?;
        Ok(first.first_row(&scan.aggregate(expression)).context(|| scan.failure())?.and_then(|mut row| row.pop()))
    }

    /// Readings take turns on the connections, so finish or drop the readers of one before starting the next.
    pub fn read(&self, selection: &Selection, since: Option<&Since>) -> Result<Reading> {
        let mut first = self.sessions.first().ok_or_else(lost)?.lock();
        if first.is_lost() {
            return Err(lost());
        }
        let mut scan = self.shapes.scan(first.as_mut(), selection)?;
        if let Some(since) = since {
            scan.keep_since(since)?;
        }
        let readers = match self.split.iter().find(|(table, _)| *table == scan.shape.from) {
            Some(&(_, readers)) if scan.should_split(first.as_mut())? => readers,
            _ => 1,
        };
        let sessions: Vec<_> = self.sessions.iter().take(readers).cloned().collect();
        let ranges =
            Ranges::plan(first.as_mut(), &scan.shape, sessions.len(), self.latency).context(|| scan.failure())?;
        Ok(Reading::new(scan, ranges, sessions))
    }
}

fn useful_readers(shape: &Shape, jobs: Option<usize>) -> usize {
    let rows = shape.estimated_rows.unwrap_or(0);
    let (most, rows_each) = match jobs {
        Some(jobs) => (jobs, ROWS_PER_NAMED_READER),
        None => (thread::available_parallelism().map_or(1, NonZero::get), ROWS_PER_READER),
    };
    let by_size = (rows / rows_each).max(shape.estimated_bytes / BYTES_PER_READER);
    usize::try_from(by_size).unwrap_or(usize::MAX).min(most).clamp(1, MAX_READERS)
}

pub(super) fn read_clock(session: &mut dyn Session) -> Result<i64> {
    let row = session.first_row(session.dialect().clock)?;
    let time = row.and_then(|row| parse::timestamp(row.first()?.as_bytes()));
    time.map(|time| time.value).ok_or_else(|| Error::external("the source did not tell its time"))
}
