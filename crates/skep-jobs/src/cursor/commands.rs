//! Looking at cursors, and moving them by hand.

use std::sync::Arc;

use serde::Serialize;
use skep_error::{Error, Result};
use skep_types::quote_value;
use skep_warehouse::{Access, Cursor, TableName, Warehouse};

use super::position::Position;
use super::scale::Scale;

/// Where one incremental import stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Standing {
    pub table: String,
    /// Empty for a cursor that was set before the first import.
    pub source: String,
    pub columns: Vec<String>,
    pub value: Option<String>,
    /// Where the next run starts to read. `None` is the start of the table.
    pub reads_from: Option<String>,
    /// Rows have left the table, so the next run takes its cursor from those that remain.
    pub is_stale: bool,
}

/// The cursors of one table, or of all.
pub fn list(warehouse: &Warehouse, table: Option<&TableName>) -> Result<Vec<Standing>> {
    let mut tables = match table {
        Some(name) => vec![warehouse.table(name)?.name],
        None => warehouse.catalog().table_locations()?.into_iter().map(|(name, _)| name).collect(),
    };
    tables.sort();
    let mut standings = Vec::new();
    for table in tables {
        for cursor in warehouse.cursors(&table)? {
            let Position { columns, scale, floor, greatest, .. } = Position::of(&cursor)?;
            let print = |point: Option<_>| Some(scale?.print(point?));
            let Cursor { source, is_stale, .. } = cursor;
            let (value, reads_from) = (print(greatest), print(floor));
            standings.push(Standing { table: table.to_string(), source, columns, value, reads_from, is_stale });
        }
    }
    Ok(standings)
}

/// Makes the next import load the rows above `value` that the table does not hold.
pub fn set(warehouse: &Arc<Warehouse>, table: &TableName, source: Option<&str>, value: &str) -> Result<()> {
    let (own, point) = Scale::parse(value).ok_or_else(|| {
        Error::usage(format!("{} is not a cursor value", quote_value(value)))
            .hint("give a whole number, a date, or a time such as '2024-03-01 08:30:00'")
    })?;
    let writer = warehouse.write([table.clone()], Access::Exclusive)?;
    let (key, old) = match &chosen(warehouse, table, source)?[..] {
        [] => (String::new(), Position::default()),
        [cursor] => (cursor.source.clone(), Position::of(cursor)?),
        several => {
            return Err(Error::usage(format!("{table} has {} cursors", several.len()))
                .hint("choose one with --source and a part of its name in `skep cursor list`"));
        }
    };
    if Scale::join(old.scale, own).is_none() {
        let kind = if own == Scale::Number { "a time" } else { "a number" };
        return Err(Error::usage(format!("the cursor of {table} is {kind}, and {} is not", quote_value(value))));
    }
    let position = Position {
        scale: old.scale.or(Some(own)),
        floor: Some(point),
        greatest: Some(point),
        identity: Vec::new(),
        held_rows: false,
        ..old
    };
    let cursor = position.to_cursor(&key, Vec::new())?;
    writer.publish(|change| {
        change.set_cursor(table, cursor);
        Ok(())
    })
}

/// Forgets a table's cursors, and says how many. The next import takes its cursor from the table's rows.
pub fn reset(warehouse: &Arc<Warehouse>, table: &TableName, source: Option<&str>) -> Result<usize> {
    let writer = warehouse.write([table.clone()], Access::Exclusive)?;
    let (all, gone) = (warehouse.cursors(table)?, chosen(warehouse, table, source)?);
    writer.publish(|change| {
        change.clear_cursors(table);
        all.into_iter().filter(|cursor| !gone.contains(cursor)).for_each(|kept| change.set_cursor(table, kept));
        Ok(gone.len())
    })
}

fn chosen(warehouse: &Warehouse, table: &TableName, source: Option<&str>) -> Result<Vec<Cursor>> {
    let mut cursors = warehouse.cursors(&warehouse.table(table)?.name)?;
    let Some(source) = source else { return Ok(cursors) };
    let is_exact = cursors.iter().any(|cursor| cursor.source == source);
    cursors.retain(|cursor| if is_exact { cursor.source == source } else { cursor.source.contains(source) });
    if cursors.is_empty() {
        return Err(Error::not_found(format!("{table} has no cursor for that source")).hint("see `skep cursor list`"));
    }
    Ok(cursors)
}
