//! The schema that Spark keeps as JSON in a table's properties, and trusts above the table's columns.

use serde_json::{Value, json};
use skep_error::{Error, Result};
use skep_types::{Column, HiveType};

use super::{layouts, wire};

const WHOLE: &str = "spark.sql.sources.schema";
const PART_COUNT: &str = "spark.sql.sources.schema.numParts";
const PART: &str = "spark.sql.sources.schema.part.";
/// The longest value that every metastore holds.
const PART_BYTES: usize = 4000;
/// Spark calls these types strings, and keeps the real one in the field's metadata.
const SIZED_TEXT: &str = "__CHAR_VARCHAR_TYPE_STRING";
/// Those that Hive calls something else.
const NAMES: [(&str, HiveType); 5] = [
    ("byte", HiveType::TinyInt),
    ("short", HiveType::SmallInt),
    ("integer", HiveType::Int),
    ("long", HiveType::BigInt),
    ("timestamp_ntz", HiveType::Timestamp),
];

pub(super) fn is_kept(stored: &wire::Table) -> bool {
    stored.get(WHOLE).or(stored.get(PART_COUNT)).is_some()
}

fn fields(stored: &wire::Table) -> Result<Vec<Value>> {
    let parts = || {
        let count = stored.get(PART_COUNT)?.parse().ok()?;
        (0..count).map(|index: u32| stored.get(&format!("{PART}{index}"))).collect::<Option<String>>()
    };
    let schema = stored.get(WHOLE).map(str::to_owned).or_else(parts);
    match schema.and_then(|text| serde_json::from_str::<Value>(&text).ok()?.get_mut("fields").map(Value::take)) {
        Some(Value::Array(fields)) => Ok(fields),
        _ => {
            Err(Error::invalid(format!("its property {WHOLE} is missing or damaged")).hint("create it again, in Spark"))
        }
    }
}

/// With the partition keys.
pub(super) fn read(stored: &wire::Table) -> Result<Vec<Column>> {
    fields(stored)?.iter().map(read_field).collect()
}

pub(super) fn has_capitals(stored: &wire::Table) -> bool {
    fn within(value: &Value) -> bool {
        let is_capital = value["name"].as_str().is_some_and(|name| name != name.to_lowercase());
        let inner = ["type", "elementType", "valueType"].into_iter().filter_map(|key| value.get(key));
        is_capital || inner.chain(value["fields"].as_array().into_iter().flatten()).any(within)
    }
    fields(stored).unwrap_or_default().iter().any(within)
}

fn read_field(field: &Value) -> Result<Column> {
    let name = field["name"].as_str().unwrap_or_default().to_lowercase();
    let hive_type = read_type(&name, field["metadata"].get(SIZED_TEXT).unwrap_or(&field["type"]))?;
    Ok(Column { name, hive_type, comment: field["metadata"]["comment"].as_str().map(str::to_owned) })
}

fn read_type(column: &str, value: &Value) -> Result<HiveType> {
    let inner = |key: &str| read_type(column, &value[key]).map(Box::new);
    match (value.as_str(), value["type"].as_str()) {
        (Some(name), _) => match NAMES.into_iter().find(|(known, _)| *known == name) {
            Some((_, hive_type)) => Ok(hive_type),
            None => layouts::read_type(column, name),
        },
        (_, Some("array")) => Ok(HiveType::Array(inner("elementType")?)),
        (_, Some("map")) => Ok(HiveType::Map(inner("keyType")?, inner("valueType")?)),
        (_, Some("struct")) => {
            let fields = value["fields"].as_array().into_iter().flatten().map(read_field);
            Ok(HiveType::Struct(fields.map(|field| field.map(|it| (it.name, it.hive_type))).collect::<Result<_>>()?))
        }
        (_, other) => layouts::read_type(column, other.unwrap_or("null")),
    }
}

/// A column keeps the case of its name and, if its type is the same, all else that Spark knows of it.
pub(super) fn write(written: &mut wire::Table, columns: &[Column]) {
    let old = fields(written).unwrap_or_default();
    let field = |column: &Column| {
        let namesake = old.iter().find(|field| field["name"].as_str().is_some_and(|name| column.is_named(name)));
        let mut field = match namesake {
            Some(field) if read_field(field).is_ok_and(|old| old.hive_type == column.hive_type) => field.clone(),
            _ => new_field(namesake.and_then(|it| it["name"].as_str()).unwrap_or(&column.name), &column.hive_type),
        };
        if let Some(metadata) = field.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.remove("comment");
            metadata.extend(column.comment.as_ref().map(|comment| ("comment".to_owned(), json!(comment))));
        }
        field
    };
    let schema = json!({"type": "struct", "fields": columns.iter().map(field).collect::<Vec<_>>()}).to_string();
    written.parameters.retain(|key, _| key != WHOLE && !key.starts_with(PART));
    // Spark 2 reads only the form in parts.
    let (mut rest, mut count) = (schema.as_str(), 0);
    while !rest.is_empty() {
        let (part, after) = rest.split_at(rest.floor_char_boundary(PART_BYTES));
        written.set(&format!("{PART}{count}"), part);
        (rest, count) = (after, count + 1);
    }
    written.set(PART_COUNT, count);
}

fn new_field(name: &str, hive_type: &HiveType) -> Value {
    let text = hive_type.to_string();
    let metadata = if text.contains("char(") { json!({SIZED_TEXT: text}) } else { json!({}) };
    json!({"name": name, "type": new_type(hive_type), "nullable": true, "metadata": metadata})
}

fn new_type(hive_type: &HiveType) -> Value {
    match hive_type {
        HiveType::Array(item) => json!({"type": "array", "elementType": new_type(item), "containsNull": true}),
        HiveType::Map(key, value) => {
            json!({"type": "map", "keyType": new_type(key), "valueType": new_type(value), "valueContainsNull": true})
        }
        HiveType::Struct(fields) => {
            json!({"type": "struct", "fields": fields.iter().map(|(name, it)| new_field(name, it)).collect::<Vec<_>>()})
        }
        _ if hive_type.is_text() => json!("string"),
        _ => match NAMES.into_iter().find(|(_, known)| known == hive_type && known.is_integer()) {
            Some((name, _)) => json!(name),
            None => json!(hive_type.to_string()),
        },
    }
}
