//! One run of an incremental import: it lets the new rows through, and works out the next cursor as they pass.

use std::sync::Arc;

use arrow::array::RecordBatch;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_databases::{Description, Floor, Since};
use skep_engine::Session;
use skep_error::{Error, Result};
use skep_types::Column;
use skep_warehouse::{Change, Cursor, Table, TableName};

use super::fingerprint::{Identity, Seen};
use super::position::Position;
use super::scale::{Point, Scale};
use super::start::{Caveats, Situation, Start, names};
use super::window::{Reach, Window, rows_from};
use super::{Lookback, Origin};

/// Where a run starts. It is found under the table's lock, before the source's snapshot is taken.
#[derive(Serialize, Deserialize)]
pub(crate) struct Outset {
    origin: Origin,
    cursor: Vec<(usize, Column)>,
    identity: Identity,
    /// Only some columns tell the rows apart.
    is_serial: bool,
    start: Start,
    lookback: Option<Lookback>,
    held_rows: bool,
}

/// Shared by all the readers of a table.
pub(crate) struct Increment {
    /// The rows that it had seen have moved to `unmatched`.
    outset: Outset,
    unmatched: Option<Mutex<Seen>>,
    window: Mutex<Window>,
}

/// Where the next run starts, if this one's rows are published.
#[derive(Serialize, Deserialize)]
pub(crate) struct Advance {
    pub(crate) cursor: Cursor,
    greatest: Option<String>,
    /// The source of another cursor, whose place this one takes.
    twin: Option<String>,
}

impl Outset {
    /// The caller holds the write lock of `table`, if it exists, exclusively. Also gives the other imports' cursors.
    pub(crate) fn begin(
        session: &Session,
        table: Option<&Table>,
        (origin, source): (Origin, &Description),
        cursor: &[usize],
        caveats: &Caveats,
        (lookback, clock): (Option<Lookback>, i64),
    ) -> Result<(Self, Vec<Cursor>)> {
        let warehouse = session.warehouse();
        let cursor: Vec<_> = cursor.iter().map(|&position| (position, source.columns[position].clone())).collect();
        let scale = Scale::of(&cursor.iter().map(|(_, column)| column).collect::<Vec<_>>())?;
        let held_rows = table.map_or(Ok(false), |table| warehouse.holds_files(table, &[]))?;
        let stored = table.map_or(Ok(Vec::new()), |table| warehouse.cursors(&table.name))?;
        // A cursor that was set before any import has no source yet.
        let (own, mut others): (Vec<_>, Vec<_>) =
            stored.into_iter().partition(|cursor| cursor.source == origin.key || cursor.source.is_empty());
        // Once this run has put rows into a table that was emptied by hand, the others could no longer tell.
        for other in others.iter_mut().filter(|_| !held_rows) {
            other.is_stale |= Position::of(other).is_ok_and(|position| position.held_rows);
        }

        let (reach, filled) = (Reach { lookback, clock }, table.filter(|_| held_rows));
        let situation = Situation { session, source, cursor: &cursor, caveats, scale, reach, filled };
        let start = situation.start(&origin, own.first(), &others)?;
        // A unique number names its row, so an update that leaves it alone is not a new row.
        let is_serial = matches!(&cursor[..], [(only, _)] if source.key == [*only])
            && start.scale.is_none_or(|scale| scale == Scale::Number);
        let hashed = if is_serial { vec![cursor[0].1.clone()] } else { source.columns.clone() };
        Ok((Self { is_serial, lookback, held_rows, ..Self::new((origin, source), cursor, hashed, start)? }, others))
    }

    /// For a job that keeps its own cursor, and tells rows apart by the columns `hashed`. Also says whether `stored`
    /// could be used. If not, every row that the source gives is new.
    pub(crate) fn resume(
        (origin, source): (Origin, &Description),
        position: usize,
        hashed: Vec<Column>,
        stored: Option<&Cursor>,
    ) -> Result<(Self, bool)> {
        let cursor = vec![(position, source.columns[position].clone())];
        let scale = Scale::of(&[&cursor[0].1])?;
        let own = stored.filter(|stored| stored.source == origin.key);
        let start = own.map(|own| Start::stored(own, source, &cursor, scale)).transpose()?.flatten();
        let (is_resumed, start) = (start.is_some(), start.unwrap_or(Start { scale, ..Start::default() }));
        Ok((Self::new((origin, source), cursor, hashed, start)?, is_resumed))
    }

    fn new(
        (origin, source): (Origin, &Description),
        cursor: Vec<(usize, Column)>,
        hashed: Vec<Column>,
        start: Start,
    ) -> Result<Self> {
        Ok(Self {
            is_serial: hashed.len() < source.columns.len(),
            identity: Identity::find(hashed, &source.columns).ok_or_else(|| Error::internal("columns were lost"))?,
            origin,
            cursor,
            start,
            lookback: None,
            held_rows: false,
        })
    }

    /// How the start was found, if not from a stored cursor.
    pub(crate) fn note(&self) -> Option<String> {
        self.start.note.clone()
    }

    /// `clock` is that of the snapshot.
    pub(crate) fn at(mut self, clock: i64) -> Arc<Increment> {
        let unmatched = Some(std::mem::take(&mut self.start.seen)).filter(|seen| !seen.is_empty()).map(Mutex::new);
        let window = Window::new(self.start.scale, self.start.floor, Some(Reach { lookback: self.lookback, clock }));
        Arc::new(Increment { outset: self, unmatched, window: Mutex::new(window) })
    }
}

impl Increment {
    /// What the source need not send.
    pub(crate) fn since(&self) -> Option<Since> {
        let Outset { start, cursor, .. } = &self.outset;
        let floor = match (start.scale?, start.floor?) {
            (Scale::Number, number) => Floor::Number(number.to_string()),
            (_, time) => Floor::Timestamp(time.try_into().ok()?),
        };
        Some(Since { columns: cursor.iter().map(|(position, _)| *position).collect(), floor })
    }

    /// Whether each row is new. `unreadable` lists, in order, the rows in which a NULL stands for a bad value.
    pub(crate) fn are_new(&self, batch: &RecordBatch, unreadable: &[usize]) -> Result<Vec<bool>> {
        let Outset { start, cursor, identity, is_serial, .. } = &self.outset;
        // Correcting such a value to NULL is a change too.
        let hash = |identity: &Identity, rows: &[usize]| -> Result<Vec<u128>> {
            let is_marked = |row| !is_serial && unreadable.binary_search(row).is_ok();
            let hashes = identity.hashes(batch, rows)?.into_iter().zip(rows);
            Ok(hashes.map(|(hash, row)| if is_marked(row) { !hash } else { hash }).collect())
        };
        let (points, floor) = {
            let mut window = self.window.lock();
            (window.observe(batch, cursor)?, window.floor)
        };
        let recent = rows_from(&points, floor);
        let hashes = hash(identity, &recent)?;
        self.window.lock().extend(recent.iter().map(|&row| points[row]).zip(hashes))?;

        let mut rows = rows_from(&points, start.through.map(|last: Point| last.saturating_add(1)).max(start.floor));
        if let (Some(unmatched), Some(identity)) = (&self.unmatched, &start.identity) {
            let mut hashes = hash(identity, &rows)?.into_iter();
            let mut unmatched = unmatched.lock();
            rows.retain(|_| !hashes.next().is_some_and(|hash| unmatched.take(hash)));
        }
        let mut is_new = vec![false; batch.num_rows()];
        rows.into_iter().for_each(|row| is_new[row] = true);
        Ok(is_new)
    }

    pub(crate) fn end(&self, rows_written: u64) -> Result<Advance> {
        let Outset { origin, cursor, identity, start, held_rows, .. } = &self.outset;
        let mut window = self.window.lock();
        let seen = window.take_rows().encode();
        let position = Position {
            relation: origin.relation.clone(),
            columns: names(cursor),
            scale: window.scale,
            floor: window.floor,
            greatest: window.greatest.or(window.floor),
            identity: identity.columns.clone(),
            held_rows: *held_rows || rows_written > 0,
        };
        let greatest = position.scale.zip(position.greatest).map(|(scale, greatest)| scale.print(greatest));
        // A twin that has loaded some of the same rows does not know of those loaded now.
        let twin = start.twin.clone().filter(|_| self.unmatched.as_ref().is_some_and(|it| it.lock().has_matched()));
        Ok(Advance { cursor: position.to_cursor(&origin.key, seen)?, greatest, twin })
    }
}

impl Advance {
    /// Moves the cursor in the same change as the rows. Returns its greatest value.
    pub(crate) fn commit(self, change: &mut Change, table: &TableName, others: Vec<Cursor>) -> Option<String> {
        // Merging replaces files, which would make the other imports' cursors look stale.
        change.clear_cursors(table);
        for other in others.into_iter().filter(|other| Some(&other.source) != self.twin.as_ref()) {
            change.set_cursor(table, other);
        }
        change.set_cursor(table, self.cursor);
        self.greatest
    }
}
