//! Keeping a table in step with a source whose columns change. Only a table that an import created is ever altered.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use skep_error::{Error, Result};
use skep_hiveql::{quote_name, quote_string};
use skep_types::{Column, HiveType};
use skep_warehouse::{Change, Table, Warehouse};

/// The type that each column had at the last import, as JSON. It marks the tables that follow their source.
const SOURCE_TYPES: &str = "skep.source.types";
/// The columns that were added later, as JSON. They are NULL in the older rows, whatever the source has there.
const ADDED: &str = "skep.source.added";
const MISSING: &str = "missing";

pub(super) fn remember(table: &mut Table, offered: &[Column]) {
    let mut types = remembered(table).unwrap_or_default();
    types.extend(offered.iter().map(|column| (column.name.clone(), column.hive_type.to_string())));
    table.properties.insert(SOURCE_TYPES.to_owned(), serde_json::json!(types).to_string());
}

fn remembered(table: &Table) -> Option<BTreeMap<String, String>> {
    serde_json::from_str(table.properties.get(SOURCE_TYPES)?).ok()
}

pub(super) fn is_made_by_import(table: &Table) -> bool {
    table.properties.contains_key(SOURCE_TYPES)
}

pub(super) fn added(table: &Table) -> Vec<String> {
    table.properties.get(ADDED).and_then(|names| serde_json::from_str(names).ok()).unwrap_or_default()
}

/// The table with the source's new columns added and its wider types followed.
pub(super) fn source(mut table: Table, offered: &[Column], notes: &mut Vec<String>) -> Result<Table> {
    let Some(before) = remembered(&table) else { return Ok(table) };
    for new in
        offered.iter().filter(|new| !table.partition_keys.iter().any(|key| key.is_named(&new.name))).collect_vec()
    {
        let (was, now) = (before.get(&new.name), new.hive_type.to_string());
        let is_accepted =
            table.properties.get(&acceptance(new)).is_some_and(|it| it.replace(' ', "").eq_ignore_ascii_case(&now));
        match (table.layout.columns.iter_mut().find(|column| column.is_named(&new.name)), was) {
            (None, None) => {
                notes.push(format!("added the column {} {now}", new.name));
                table.layout.columns.push(new.clone());
                let added = [added(&table), vec![new.name.clone()]].concat();
                table.properties.insert(ADDED.to_owned(), serde_json::json!(added).to_string());
            }
            // The user has dropped, added or retyped this column, or has settled the matter.
            (None, Some(_)) | (Some(_), None) => {}
            (Some(column), Some(was)) if *was == now || column.hive_type == new.hive_type || is_accepted => {}
            (Some(column), _) if widens(&column.hive_type, &new.hive_type) => {
                notes.push(format!("widened {} from {} to {now}", new.name, column.hive_type));
                column.hive_type = new.hive_type.clone();
            }
            (Some(column), Some(was)) => {
                let kept = format!("keep it as {}, and check each value against that", column.hive_type);
                return Err(Error::refused(format!("the source's `{}` has changed from {was} to {now}", new.name))
                    .hint(format!("{kept}: {}", accept(&table, new, &now))));
            }
        }
    }
    remember(&mut table, offered);
    Ok(table)
}

/// Gives the new columns to the partitions that had the old ones, as CASCADE does.
pub(super) fn in_partitions(warehouse: &Warehouse, change: &mut Change, before: &Table, table: &Table) -> Result<()> {
    for mut partition in warehouse.catalog().partitions(&table.name)? {
        if partition.layout.columns == before.layout.columns {
            Arc::make_mut(&mut partition.layout).columns.clone_from(&table.layout.columns);
            change.put_partition(&table.name, partition);
        }
    }
    Ok(())
}

pub(super) fn may_be_missing(table: &Table, column: &Column) -> bool {
    table.properties.get(&acceptance(column)).is_some_and(|value| value.eq_ignore_ascii_case(MISSING))
}

/// The refusal for a column of the table that nothing fills.
pub(super) fn missing(table: &Table, column: &Column, offered: &[Column]) -> Error {
    let (name, columns) = (&column.name, &table.layout.columns);
    let unknown = offered.iter().filter(|new| !columns.iter().any(|known| known.is_named(&new.name)));
    let error = Error::refused(format!("the source has no column `{name}` to fill {}.{name}", table.name))
        .suggest(name, unknown.map(|column| &column.name))
        .hint(format!("keep the column, with NULL in new rows: {}", accept(table, column, MISSING)))
        .hint(format!("or compute it: --add {name}=EXPRESSION"));
    // Where values are found by position, only the last column can go.
    let by_name = table.format().is_ok_and(|format| format.finds_columns_by_name());
    if columns.len() == 1 || (!by_name && columns.last() != Some(column)) {
        return error;
    }
    let kept = columns.iter().filter(|kept| *kept != column).map(declared).join(", ");
    let cascade = if table.partition_keys.is_empty() { "" } else { " CASCADE" };
    error.hint(format!("or drop it: ALTER TABLE {} REPLACE COLUMNS ({kept}){cascade}", table.name))
}

/// A column as DDL writes it.
pub(super) fn declared(column: &Column) -> String {
    format!("{} {}", quote_name(&column.name), column.hive_type)
}

/// The table property by which a user accepts a change in a source column.
fn acceptance(column: &Column) -> String {
    format!("skep.accept.{}", column.name)
}

fn accept(table: &Table, column: &Column, value: &str) -> String {
    let key = quote_string(&acceptance(column));
    format!("ALTER TABLE {} SET TBLPROPERTIES ({key}='{value}')", table.name)
}

/// Whether `to` holds every value of `from`, and files written as `from` read the same as `to`.
fn widens(from: &HiveType, to: &HiveType) -> bool {
    use HiveType::{BigInt, Char, Date, Decimal, Int, SmallInt, String, Timestamp, TinyInt, Varchar};
    let digits = |number: &HiveType| match *number {
        TinyInt => Some((3, 0)),
        SmallInt => Some((5, 0)),
        Int => Some((10, 0)),
        BigInt => Some((19, 0)),
        Decimal(precision, scale) => Some((precision - scale, scale)),
        _ => None,
    };
    match (from, to, digits(from).zip(digits(to))) {
        (Decimal(..), _, Some(((whole, scale), (room, _)))) if to.is_integer() => scale == 0 && whole < room,
        (_, _, Some(((whole, scale), (room, digits)))) => whole <= room && scale <= digits,
        (Varchar(length) | Char(length), Varchar(room), _) => length <= room,
        (HiveType::Float, HiveType::Double, _) | (Date, Timestamp, _) => true,
        (_, String, _) => !from.is_nested() && *from != HiveType::Binary,
        _ => false,
    }
}
