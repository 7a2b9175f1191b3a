//! Where a run starts: at its stored cursor, or at one taken from the rows that the table already holds.

use arrow::array::RecordBatch;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_databases::Description;
use skep_engine::Session;
use skep_error::{Error, Result};
use skep_types::{Column, HiveType, Printer, fit_each};
use skep_warehouse::{Cursor, Table};

use super::Origin;
use super::fingerprint::{Identity, Seen};
use super::position::{Position, damaged};
use super::scale::{Point, Scale};
use super::window::{Reach, Window, rows_from};

/// What has been loaded already.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Start {
    pub(super) scale: Option<Scale>,
    /// Everything below this.
    pub(super) floor: Option<Point>,
    /// Everything at or below this too, where there is no telling which of those rows were.
    pub(super) through: Option<Point>,
    /// These rows, hashed by `identity`.
    pub(super) seen: Seen,
    pub(super) identity: Option<Identity>,
    pub(super) note: Option<String>,
    /// The source of another cursor that is probably this one's, under an older address or condition.
    pub(super) twin: Option<String>,
}

impl Start {
    /// `None` if the cursor was taken on other columns than the source has now.
    pub(super) fn stored(
        stored: &Cursor,
        source: &Description,
        cursor: &[(usize, Column)],
        scale: Option<Scale>,
    ) -> Result<Option<Self>> {
        let position = Position::of(stored)?;
        if position.columns == names(cursor)
            && let Some(scale) = agreed_scale(scale, &position)
            && let identity @ Some(_) = Identity::find(position.identity, &source.columns)
        {
            let seen = Seen::decode(&stored.seen).map_err(|error| damaged(stored, error))?;
            return Ok(Some(Self { scale, floor: position.floor, seen, identity, ..Self::default() }));
        }
        Ok(None)
    }
}

pub(super) fn names(cursor: &[(usize, Column)]) -> Vec<String> {
    cursor.iter().map(|(_, column)| column.name.to_lowercase()).sorted().collect()
}

/// `None` if the cursor has changed between a number and a time.
fn agreed_scale(scale: Option<Scale>, position: &Position) -> Option<Option<Scale>> {
    position.scale.map_or(Some(scale), |stored| Scale::join(scale, stored).map(Some))
}

/// The columns of the table that cannot be trusted to hold what the source's columns of the same name do.
pub(crate) struct Caveats<'a> {
    /// In any row.
    pub(crate) computed: &'a [&'a str],
    /// In the rows that were loaded before them.
    pub(crate) added: Vec<String>,
}

pub(super) struct Situation<'a> {
    pub(super) session: &'a Session,
    pub(super) source: &'a Description,
    pub(super) cursor: &'a [(usize, Column)],
    pub(super) caveats: &'a Caveats<'a>,
    pub(super) scale: Option<Scale>,
    pub(super) reach: Reach,
    /// `None` unless the table exists and holds rows.
    pub(super) filled: Option<&'a Table>,
}

impl Situation<'_> {
    /// `others` are the cursors of the other imports into the table.
    pub(super) fn start(&self, origin: &Origin, own: Option<&Cursor>, others: &[Cursor]) -> Result<Start> {
        let fresh = Start { scale: self.scale, ..Start::default() };
        if let Some(cursor) = own {
            let position = Position::of(cursor)?;
            let is_current = !cursor.is_stale && (self.filled.is_some() || !position.held_rows);
            if is_current && position.is_set_by_hand() {
                return self.set_by_hand(&position);
            }
            if is_current && let Some(start) = Start::stored(cursor, self.source, self.cursor, self.scale)? {
                return Ok(start);
            }
        }
        let Some(table) = self.filled else { return Ok(fresh) };
        let is_twin = |other: &&Cursor| Position::of(other).is_ok_and(|other| other.relation == origin.relation);
        let twins = others.iter().filter(is_twin).map(|twin| twin.source.clone()).collect_vec();
        if others.is_empty() {
            self.taken_from(table, own.is_some())
        } else if own.is_some() || !twins.is_empty() {
            // Other imports' rows are mixed in with ours, so the table's greatest value says nothing about this source.
            let (start, _) = self.match_rows(table, self.whole_row(table), Window::new(self.scale, None, None))?;
            let note = Some(format!("read every row, and skipped those that {} held", table.name));
            Ok(Start { note, twin: twins.into_iter().exactly_one().ok().filter(|_| own.is_none()), ..start })
        } else {
            Ok(fresh)
        }
    }

    fn set_by_hand(&self, position: &Position) -> Result<Start> {
        let scale = agreed_scale(self.scale, position).ok_or_else(|| {
            Error::invalid("the cursor was set to a value of another kind than its column holds")
                .hint("run `skep cursor reset`, then set it again")
        })?;
        let mut start = Start { scale, floor: position.floor, ..Start::default() };
        if let Some(table) = self.filled.filter(|table| self.lacking_cursor(table).is_none()) {
            let columns = self.key_and_cursor(table).unwrap_or_else(|| self.whole_row(table));
            (start, _) = self.match_rows(table, columns, Window::new(scale, position.floor, None))?;
        }
        Ok(Start { through: self.through(position.floor), ..start })
    }

    /// Rows that another tool wrote may not be exact copies, so only their key and cursor are trusted.
    fn taken_from(&self, table: &Table, written_by_us: bool) -> Result<Start> {
        let window = Window::new(self.scale, None, Some(self.reach));
        let columns = self.key_and_cursor(table).or_else(|| written_by_us.then(|| self.whole_row(table)));
        let is_matched = columns.is_some();
        let (start, greatest) = self.match_rows(table, columns.unwrap_or_else(|| self.cursor_columns()), window)?;
        let value = start.scale.zip(greatest).map_or_else(|| "NULL".to_owned(), |(scale, point)| scale.print(point));
        let mut note = format!("took the cursor from the rows of {}: {value}", table.name);
        if !is_matched {
            note += "; with no key to match rows by, those up to that value count as loaded";
        }
        Ok(Start { through: self.through(greatest.filter(|_| !is_matched)), note: Some(note), ..start })
    }

    /// Hashes the table's rows that fall in the window. Also gives their greatest value.
    fn match_rows(&self, table: &Table, columns: Vec<Column>, mut window: Window) -> Result<(Start, Option<Point>)> {
        if let Some(lacking) = self.lacking_cursor(table) {
            return Err(Error::refused(format!(
                "{} holds rows, but no `{lacking}` as the source has it, to take a cursor from",
                table.name
            ))
            .hint(format!("say how far it has been loaded: skep cursor set {} VALUE", table.name)));
        }
        let (all, scan) = (table.all_columns(), self.session.scan(table)?);
        let position = |among: &[Column], name: &str| among.iter().position(|column| column.is_named(name));
        let wanted = columns.iter().filter_map(|it| Some((it.name.clone(), scan.column(position(&all, &it.name)?))));
        let wanted = wanted.collect();
        let cursor = self.cursor.iter().filter_map(|(_, it)| Some((position(&columns, &it.name)?, it.clone())));
        let cursor = cursor.collect_vec();
        let held = Identity::find(columns.clone(), &columns).ok_or_else(|| Error::internal("columns were lost"))?;

        for batch in self.session.run(&scan.project(wanted)?)? {
            let batch = in_source_types(&batch?, &cursor, table)?;
            let points = window.observe(&batch, &cursor)?;
            let rows = rows_from(&points, window.floor);
            window.extend(rows.iter().map(|&row| points[row]).zip(held.hashes(&batch, &rows)?))?;
        }
        let (seen, identity) = (window.take_rows(), Identity::find(columns, &self.source.columns));
        Ok((Start { scale: window.scale, floor: window.floor, seen, identity, ..Start::default() }, window.greatest))
    }

    /// The last point that holds nothing above `value`. The point of 5 is also that of 5.5.
    fn through(&self, value: Option<Point>) -> Option<Point> {
        let has_fractions = |(_, column): &(usize, Column)| {
            matches!(column.hive_type, HiveType::Float | HiveType::Double | HiveType::Decimal(_, 1..))
        };
        value.map(|point| point.saturating_sub(self.cursor.iter().any(has_fractions).into()))
    }

    fn lacking_cursor(&self, table: &Table) -> Option<String> {
        let shared = self.shared_columns(table);
        self.cursor_columns().into_iter().find(|column| !shared.contains(column)).map(|column| column.name)
    }

    fn cursor_columns(&self) -> Vec<Column> {
        self.cursor.iter().map(|(_, column)| column.clone()).collect()
    }

    fn shared_columns(&self, table: &Table) -> Vec<Column> {
        let mut all = table.all_columns();
        all.retain(|held| !self.caveats.computed.iter().any(|name| held.is_named(name)));
        self.source.columns.iter().filter(|it| all.iter().any(|held| held.is_named(&it.name))).cloned().collect()
    }

    /// The columns in which a loaded row equals its source.
    fn whole_row(&self, table: &Table) -> Vec<Column> {
        let (mut columns, cursor) = (self.shared_columns(table), self.cursor_columns());
        columns.retain(|it| cursor.contains(it) || !self.caveats.added.iter().any(|name| it.is_named(name)));
        columns
    }

    fn key_and_cursor(&self, table: &Table) -> Option<Vec<Column>> {
        let Description { key, columns, .. } = self.source;
        let positions = key.iter().chain(self.cursor.iter().map(|(position, _)| position)).unique();
        let wanted = positions.map(|&position| columns[position].clone()).collect_vec();
        let shared = self.shared_columns(table);
        (!key.is_empty() && wanted.iter().all(|column| shared.contains(column))).then_some(wanted)
    }
}

/// Converts the cursor columns, which a table may hold in other types, such as a time in a string.
fn in_source_types(batch: &RecordBatch, cursor: &[(usize, Column)], table: &Table) -> Result<RecordBatch> {
    let convert = |(position, column): &(usize, Column)| {
        let (fitted, values) = (fit_each(batch.column(*position), &column.hive_type, true)?, batch.column(*position));
        let values = Printer::new(values)?;
        // Sqoop and DataX write NULL as these.
        match fitted.misfits.iter().find(|&&row| !matches!(values.text(row).as_deref(), Some("null" | ""))) {
            None => Ok(fitted.array),
            Some(&row) => {
                let Column { name, hive_type, .. } = column;
                Err(Error::refused(format!("{name} = {} in {} is not a {hive_type}", values.describe(row), table.name))
                    .context("cannot take a cursor from the rows already loaded")
                    .hint("correct the value, or load the table anew"))
            }
        }
    };
    let mut arrays = batch.columns().to_vec();
    for column in cursor {
        arrays[column.0] = convert(column)?;
    }
    RecordBatch::try_from_iter(arrays.into_iter().map(|array| ("", array))).map_err(Error::internal)
}
