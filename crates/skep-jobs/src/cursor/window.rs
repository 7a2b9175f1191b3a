//! The newest rows of a stream. The floor rises as rows go by, so memory follows the window, not the table.

use arrow::array::RecordBatch;
use skep_error::{Error, Result};
use skep_types::Column;
use skep_types::calendar::{MICROS_PER_DAY, MICROS_PER_SECOND};

use super::Lookback;
use super::fingerprint::Seen;
use super::scale::{Point, Scale, raise};

/// Covers a long transaction, and a clock that is put back an hour.
const DEFAULT_TIME: i64 = 2 * 3600 * MICROS_PER_SECOND;
const DEFAULT_ROWS: usize = 100_000;
/// Every row of the window is read again by each run, and costs 20 bytes in the catalog.
const MAX_ROWS: usize = 20_000_000;
/// Stands for the point of a row with no cursor value, which no floor passes.
const NO_POINT: Point = Point::MAX;

pub(super) struct Window {
    pub(super) scale: Option<Scale>,
    pub(super) floor: Option<Point>,
    /// The greatest value that is not in the future.
    pub(super) greatest: Option<Point>,
    /// `None` keeps the floor where it is.
    reach: Option<Reach>,
    rows: Vec<(Point, u128)>,
    prune_at: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Reach {
    pub(super) lookback: Option<Lookback>,
    /// The source's time. A row dated later must not carry the floor past rows that are still to come.
    pub(super) clock: i64,
}

impl Window {
    pub(super) fn new(scale: Option<Scale>, floor: Option<Point>, reach: Option<Reach>) -> Self {
        Self { scale, floor, greatest: None, reach, rows: Vec::new(), prune_at: 0 }
    }

    /// Each row's greatest cursor value. The floor rises to what these rows allow.
    pub(super) fn observe(&mut self, batch: &RecordBatch, cursor: &[(usize, Column)]) -> Result<Vec<Option<Point>>> {
        let mut points = vec![None; batch.num_rows()];
        for (position, column) in cursor {
            raise(&mut points, batch.column(*position), &column.name, &mut self.scale)?;
        }
        let Some((scale, Reach { lookback, clock })) = self.scale.zip(self.reach) else { return Ok(points) };
        let latest = if scale == Scale::Number { Point::MAX } else { clock.into() };
        self.greatest = points.iter().flatten().copied().filter(|&point| point <= latest).max().max(self.greatest);
        let behind = match (scale, lookback) {
            (Scale::Number, Some(Lookback::Time(1..))) => {
                return Err(Error::usage("the cursor is a number, so --lookback is a number of rows, such as 100000"));
            }
            (Scale::Number, _) => return Ok(points),
            (_, Some(Lookback::Rows(1..))) => {
                return Err(Error::usage("the cursor is a time, so --lookback needs a unit, as in 30m, 2h or 7d"));
            }
            (_, Some(Lookback::Rows(0))) => 0,
            (_, Some(Lookback::Time(time))) => time,
            (Scale::Time, None) => DEFAULT_TIME,
            (Scale::Day, None) => MICROS_PER_DAY,
        };
        let earliest = Point::from(-719_162 * MICROS_PER_DAY);
        self.floor = self.greatest.map(|greatest| (greatest - Point::from(behind)).max(earliest)).max(self.floor);
        Ok(points)
    }

    /// Remembers rows, which need only be those at or above the floor.
    pub(super) fn extend(&mut self, rows: impl Iterator<Item = (Option<Point>, u128)>) -> Result<()> {
        self.rows.extend(rows.map(|(point, hash)| (point.unwrap_or(NO_POINT), hash)));
        if self.rows.len() > self.prune_at {
            self.prune();
            self.prune_at = (self.rows.len() * 2).clamp(DEFAULT_ROWS, MAX_ROWS + MAX_ROWS / 4);
        }
        if self.rows.len() > MAX_ROWS {
            return Err(Error::refused(format!("the cursor would have to remember more than {MAX_ROWS} rows"))
                .hint("if many have no cursor value, add a column that every row has to --incremental")
                .hint("or shorten --lookback, or say where to start with `skep cursor set`"));
        }
        Ok(())
    }

    /// Settles the floor, and gives up the rows that it leaves.
    pub(super) fn take_rows(&mut self) -> Seen {
        self.prune();
        std::mem::take(&mut self.rows).into_iter().map(|(_, hash)| hash).collect()
    }

    fn prune(&mut self) {
        if let (Some(Scale::Number), Some(Reach { lookback, .. })) = (self.scale, self.reach) {
            let newest = match lookback {
                Some(Lookback::Rows(rows)) => rows.max(1),
                Some(Lookback::Time(_)) => 1,
                None => DEFAULT_ROWS,
            };
            let valued = self.rows.iter().filter(|(point, _)| *point != NO_POINT).count();
            if let Some(older) = valued.checked_sub(newest) {
                self.floor = Some(self.rows.select_nth_unstable(older).1.0).max(self.floor);
            }
        }
        self.rows.retain(|&(point, _)| Some(point) >= self.floor);
    }
}

/// The rows that are at or above a floor, or have no value.
pub(super) fn rows_from(points: &[Option<Point>], floor: Option<Point>) -> Vec<usize> {
    (0..points.len()).filter(|&row| points[row].is_none() || points[row] >= floor).collect()
}
