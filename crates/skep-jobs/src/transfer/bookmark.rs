//! Where a saved incremental job stands. It moves in the same transaction as the rows.
//!
//! The job shows its last value, as Sqoop does, but a run does not start there: that would miss the rows that were
//! committed late. It starts at the value that the job was first given, and a [cursor](crate::cursor) holds back the
//! rows that have been loaded since.

use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_databases::Description;
use skep_error::{Error, Result};
use skep_types::Column;
use skep_warehouse::{Access, Change, Cursor, TableName, Warehouse, Writer};

use super::{Intake, Snapshots, Transfer};
use crate::cursor::{Origin, Outset};
use crate::shelf;

const KIND: &str = "Job";
/// The name of the [`Values`] among the job's cursors.
const VALUES: &str = "last value";

/// While this lives, no other run of the job does.
pub struct Bookmark {
    key: TableName,
    values: Values,
    cursor: Option<Cursor>,
    lock: Writer,
}

/// This is stored.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Values {
    last: Option<String>,
    /// The lower bound of the run that began the cursor.
    first: Option<String>,
}

/// What a [`Bookmark`] says, without its lock.
#[derive(Serialize, Deserialize)]
pub(super) struct Standing {
    key: TableName,
    values: Values,
    cursor: Option<Cursor>,
}

/// What a transfer commits with its rows.
#[derive(Serialize, Deserialize)]
pub(super) struct Mark {
    key: TableName,
    values: Values,
    previous: Option<String>,
    /// Known once the rows are staged.
    pub(super) cursor: Option<Cursor>,
}

impl Bookmark {
    /// Waits for the job's other runs. Take it before any other lock.
    pub fn lock(warehouse: &Arc<Warehouse>, job: &str) -> Result<Self> {
        let key = shelf::key(KIND, job);
        let lock = warehouse.write([key.clone()], Access::Exclusive)?;
        let (values, cursor) = load(warehouse, &key)?;
        Ok(Self { key, values, cursor, lock })
    }

    /// As the last run that succeeded left it.
    pub fn peek(warehouse: &Warehouse, job: &str) -> Result<Option<String>> {
        Ok(load(warehouse, &shelf::key(KIND, job))?.0.last)
    }

    pub fn last_value(&self) -> Option<&str> {
        self.values.last.as_deref()
    }

    /// Has this run start at `value`, whatever earlier ones have loaded.
    pub fn start_at(&mut self, value: &str) {
        (self.values.last, self.cursor) = (Some(value.to_owned()), None);
    }

    /// Whether any run has succeeded.
    pub fn is_set(&self) -> bool {
        self.values.last.is_some() || self.cursor.is_some()
    }

    /// Forgets every run. The lock is kept until `then` is done.
    pub fn clear(self, then: impl FnOnce() -> Result<()>) -> Result<()> {
        self.lock.publish(|change| {
            change.clear_cursors(&self.key);
            then()
        })
    }
}

fn load(warehouse: &Warehouse, key: &TableName) -> Result<(Values, Option<Cursor>)> {
    let (values, mut cursors): (Vec<_>, Vec<_>) =
        warehouse.cursors(key)?.into_iter().partition(|it| it.source == VALUES);
    Ok((values.first().map(shelf::unpack).transpose()?.unwrap_or_default(), cursors.pop()))
}

impl Transfer<'_> {
    /// Gives the bookmark that [`Intake::follow`] goes by.
    pub fn resume(&mut self, Bookmark { key, values, cursor, .. }: &Bookmark) {
        self.intake.rules.standing =
            Some(Standing { key: key.clone(), values: values.clone(), cursor: cursor.clone() });
    }
}

impl Intake<'_> {
    /// Lets through only the rows that the job has not loaded, and gives the lower bound that the caller must still
    /// apply to `column`. Call it before [`Snapshots::narrow`]. If the rows are `merged`, any change makes a row new.
    pub fn follow(&mut self, snapshots: &mut Snapshots, column: &str, merged: bool) -> Result<Option<String>> {
        let bookmark = self.rules.standing.take().ok_or_else(|| Error::internal("the transfer has no bookmark"))?;
        if bookmark.cursor.as_ref().is_some_and(|cursor| cursor.is_stale) {
            return Err(Error::refused("this job has since run on a shared warehouse, so its last value here is old")
                .hint("run it with that configuration; or say where to start, with `-- --last-value VALUE`"));
        }
        let (source, Values { last, first }) = (&snapshots.description, &bookmark.values);
        let (mut bound, mut increment) = (last, None);
        if let Some(position) = source.columns.iter().position(|it| it.is_named(column))
            && let [(_, selections)] = &snapshots.parts[..]
            && let [selection] = &selections[..]
        {
            let (origin, stored) = (Origin::new(snapshots.connection(), selection), bookmark.cursor.as_ref());
            let hashed = identity(source, position, merged);
            let (begun, is_resumed) = Outset::resume((origin, source), position, hashed, stored)?;
            (bound, increment) = (if is_resumed { first } else { last }, Some(begun.at(snapshots.clock())));
        }
        snapshots.increment = increment;
        let values = Values { last: last.clone(), first: bound.clone() };
        self.mark = Some(Mark { key: bookmark.key.clone(), values, previous: last.clone(), cursor: None });
        Ok(bound.clone())
    }

    /// The last value that the job shows once this transfer is committed.
    pub fn set_last_value(&mut self, value: &str) {
        if let Some(mark) = &mut self.mark {
            mark.values.last = Some(value.to_owned());
        }
    }
}

/// The columns that tell one row from another. A row that is edited but keeps its value is not appended again.
fn identity(source: &Description, position: usize, merged: bool) -> Vec<Column> {
    let Description { columns, key, .. } = source;
    if merged || (key.is_empty() && !columns[position].hive_type.is_numeric()) {
        return columns.clone();
    }
    key.iter().chain([&position]).unique().map(|&place| columns[place].clone()).collect()
}

impl Mark {
    /// Whether the run found nothing, and so must leave its target alone.
    pub(super) fn is_idle(&self, rows: u64) -> bool {
        rows == 0 && self.previous.is_some() && self.previous == self.values.last
    }

    pub(super) fn commit(&self, change: &mut Change) {
        change.clear_cursors(&self.key);
        change.set_cursor(&self.key, shelf::pack(VALUES, &self.values));
        self.cursor.iter().for_each(|cursor| change.set_cursor(&self.key, cursor.clone()));
    }
}
