//! The Hive type of each SQLite column, from its declaration or else from what it holds.

use rusqlite::Connection;
use skep_error::Result;
use skep_types::{Column, HiveType, MAX_DECIMAL_PRECISION};

use super::connect::{error, quote_name};
use crate::source::SourceType;
use crate::source::session::{Field, subquery};

/// The columns of a SELECT.
pub(super) fn describe(connection: &Connection, sql: &str) -> Result<Vec<Field>> {
    let statement = connection.prepare(sql).map_err(error)?;
    let declared: Vec<_> = (statement.columns())
        .map(|column| (column.name().to_owned(), column.decl_type().and_then(declared_type)))
        .collect();
    let undeclared: Vec<_> = declared.iter().filter(|(_, known)| known.is_none()).map(|(name, _)| name).collect();
    let mut stored = stored_types(connection, sql, &undeclared)?.into_iter();
    let fields = declared.into_iter().map(|(name, known)| {
        let hive_type = known.or_else(|| stored.next()).unwrap_or(HiveType::String);
        Field {
            quoted: quote_name(&name),
            column: Column::new(name, hive_type),
            source_type: SourceType::Plain,
            conversion: None,
        }
    });
    Ok(fields.collect())
}

/// SQLite takes any words for a type. After the names that it gives no meaning, this follows its own rules.
fn declared_type(declared: &str) -> Option<HiveType> {
    let declared = declared.to_ascii_lowercase();
    let (name, arguments) = declared.split_once('(').unwrap_or((&declared, ""));
    let holds = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    Some(match name.trim() {
        "bool" | "boolean" => HiveType::Boolean,
        "date" => HiveType::Date,
        "decimal" | "numeric" | "number" | "dec" => return decimal_type(arguments),
        "time" | "json" | "uuid" | "string" => HiveType::String,
        // These hold `int` by accident.
        "point" | "interval" => return None,
        _ if holds(&["datetime", "timestamp"]) => HiveType::Timestamp,
        _ if holds(&["int"]) => HiveType::BigInt,
        _ if holds(&["char", "clob", "text"]) => HiveType::String,
        _ if holds(&["blob", "binary"]) => HiveType::Binary,
        _ if holds(&["real", "floa", "doub"]) => HiveType::Double,
        _ => return None,
    })
}

fn decimal_type(arguments: &str) -> Option<HiveType> {
    let (inside, _) = arguments.split_once(')')?;
    let (precision, scale) = inside.split_once(',').unwrap_or((inside, "0"));
    let (precision, scale) = (precision.trim().parse().ok()?, scale.trim().parse().ok()?);
    (scale <= precision && (1..=MAX_DECIMAL_PRECISION).contains(&precision))
        .then_some(HiveType::Decimal(precision, scale))
}

/// For each column, the narrowest type that holds all its values. This reads every row.
fn stored_types(connection: &Connection, sql: &str, names: &[&String]) -> Result<Vec<HiveType>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let widest = names.iter().map(|name| {
        let ranks = "WHEN 'integer' THEN 1 WHEN 'real' THEN 2 WHEN 'text' THEN 3 WHEN 'blob' THEN 4";
        format!("max(CASE typeof({}) {ranks} END)", quote_name(name))
    });
    let sql = format!("SELECT {} FROM {}", widest.collect::<Vec<_>>().join(", "), subquery(sql));
    let hive_type = |rank| match rank {
        Some(1) => HiveType::BigInt,
        Some(2) => HiveType::Double,
        Some(4) => HiveType::Binary,
        _ => HiveType::String,
    };
    let types =
        connection.query_row(&sql, [], |row| (0..names.len()).map(|place| row.get(place).map(hive_type)).collect());
    types.map_err(error)
}

/// The primary key, then the unique indexes whose columns cannot be NULL, as places in `fields`.
pub(super) fn keys(connection: &Connection, table: &str, fields: &[Field]) -> Result<Vec<Vec<usize>>> {
    let mut statement = connection
        .prepare(
            "SELECT -1, pk, name FROM pragma_table_info(?1) WHERE pk > 0
             UNION ALL
             SELECT i.seq, p.seqno, (SELECT name FROM pragma_table_info(?1) c WHERE c.name = p.name AND c.`notnull`)
             FROM pragma_index_list(?1) i, pragma_index_info(i.name) p WHERE i.`unique` AND NOT i.partial
             ORDER BY 1, 2",
        )
        .map_err(error)?;
    let parts = statement.query_map([table], |row| Ok((row.get(0)?, row.get(2)?)));
    let parts: Vec<(i64, Option<String>)> = parts.and_then(Iterator::collect).map_err(error)?;
    let place =
        |(_, name): &(_, Option<String>)| fields.iter().position(|field| Some(&field.column.name) == name.as_ref());
    Ok(parts.chunk_by(|a, b| a.0 == b.0).filter_map(|key| key.iter().map(place).collect()).collect())
}
