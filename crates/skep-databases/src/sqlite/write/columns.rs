//! SQLite's columns as a target: what each holds, and which to declare for a Hive type.

use rusqlite::{Connection, OptionalExtension};
use skep_types::{Column, HiveType};

use crate::sqlite::connect::quote_name;
use crate::target::{DOUBLE_DIGITS, Domain, Table, TargetColumn};

/// The digits of any 64-bit integer that is not near the limits.
const INTEGER_DIGITS: u8 = 18;

pub(super) fn table(connection: &Connection, name: &str) -> rusqlite::Result<Option<Table>> {
    let kind = "SELECT type FROM pragma_table_list WHERE schema = 'main' AND name = ?1 COLLATE NOCASE";
    let Some(kind) = connection.query_row(kind, [name], |row| row.get::<_, String>(0)).optional()? else {
        return Ok(None);
    };
    let names = |sql, of: &str| -> rusqlite::Result<Vec<Option<String>>> {
        connection.prepare(sql)?.query_map([of], |row| row.get(0))?.collect()
    };
    let primary = names("SELECT name FROM pragma_table_info(?1) WHERE pk > 0 ORDER BY pk", name)?;
    // A primary key with no index of its own is the row id, which numbers the rows that come without one.
    let has_row_id_key = names("SELECT name FROM pragma_index_list(?1) WHERE origin = 'pk'", name)?.is_empty();
    let mut keys = vec![primary];
    let unique =
        "SELECT name FROM pragma_index_list(?1) WHERE `unique` AND NOT partial AND origin <> 'pk' ORDER BY name";
    for index in names(unique, name)?.iter().flatten() {
        keys.push(names("SELECT name FROM pragma_index_info(?1) ORDER BY seqno", index)?);
    }
    let mut columns = connection.prepare(
        "SELECT name, type, `notnull`, dflt_value IS NOT NULL, pk > 0, hidden > 1 FROM pragma_table_xinfo(?1) WHERE hidden <> 1",
    )?;
    let columns = columns.query_map([name], |row| {
        let declared: String = row.get(1)?;
        Ok(TargetColumn {
            name: row.get(0)?,
            domain: domain(&declared.to_uppercase()),
            declared,
            nullable: !row.get::<_, bool>(2)?,
            has_default: row.get(3)?,
            auto_increment: has_row_id_key && row.get(4)?,
            generated: row.get(5)?,
        })
    })?;
    Ok(Some(Table {
        columns: columns.collect::<rusqlite::Result<_>>()?,
        // An expression in a key has no name.
        keys: keys.into_iter().filter(|key| !key.is_empty()).filter_map(|key| key.into_iter().collect()).collect(),
        no_rollback: (kind == "virtual").then(|| "it is a virtual table".to_owned()),
    }))
}

/// By SQLite's rules for affinity, in their order. It keeps text of any length, whatever is declared.
fn domain(declared: &str) -> Domain {
    let has = |words: &[&str]| words.iter().any(|word| declared.contains(word));
    let mut parts = declared.split(['(', ',', ')']).map(str::trim);
    let name = parts.next().unwrap_or_default();
    let mut numbers = parts.map_while(|part| part.parse::<u8>().ok());
    match (name, numbers.next()) {
        _ if has(&["INT"]) => Domain::signed(64),
        _ if has(&["CHAR", "CLOB", "TEXT"]) => Domain::TEXT,
        _ if has(&["BLOB"]) || declared.is_empty() => Domain::Any,
        _ if has(&["REAL", "FLOA", "DOUB"]) => {
            Domain::Floating { single: false, scale: None, infinite: true, nan: false }
        }
        ("DECIMAL" | "NUMERIC", Some(precision)) => {
            Domain::Decimal { precision, scale: numbers.next().unwrap_or(0), unsigned: false, binary: true }
        }
        ("DATE", _) => Domain::Date,
        ("DATETIME" | "TIMESTAMP", _) => Domain::Timestamp(6),
        _ => Domain::NumberOrText,
    }
}

/// What follows the name in `CREATE TABLE`. SQLite has no column comments, but it keeps the statement as written.
pub(super) fn definition(columns: &[Column]) -> String {
    let columns = columns.iter().map(|column| {
        let comment =
            column.comment.as_ref().map(|text| format!(" /* {} */", text.replace('\0', " ").replace("*/", "* /")));
        format!("  {} {}{}", quote_name(&column.name), declare(&column.hive_type), comment.unwrap_or_default())
    });
    format!("(\n{}\n)", columns.collect::<Vec<_>>().join(",\n"))
}

fn declare(hive_type: &HiveType) -> String {
    match *hive_type {
        HiveType::Binary => "BLOB".to_owned(),
        // As a number it would be rounded to a double.
        HiveType::Decimal(precision, scale) if precision > if scale == 0 { INTEGER_DIGITS } else { DOUBLE_DIGITS } => {
            "TEXT".to_owned()
        }
        HiveType::String | HiveType::Void | HiveType::Array(_) | HiveType::Map(..) | HiveType::Struct(_) => {
            "TEXT".to_owned()
        }
        HiveType::IntervalYearMonth | HiveType::IntervalDayTime => "TEXT".to_owned(),
        _ => hive_type.to_string().to_uppercase(),
    }
}
