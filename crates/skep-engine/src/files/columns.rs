//! The columns that Spark finds in files and in the names of their folders.

use arrow::array::AsArray;
use skep_error::{Context, Error, Result};
use skep_formats::local::{declared_columns, distinct_names};
use skep_formats::{FileFormat, Serde, StoredAs, decompress};
use skep_types::{Column, HiveType, MAX_DECIMAL_PRECISION, parse};
use skep_warehouse::{DEFAULT_PARTITION, Table};

use super::{Found, json, relation};
use crate::Session;
use crate::scan::whole_file;

pub(super) fn of_files(session: &Session, table: &Table, files: &[Found], infers: bool) -> Result<Vec<Column>> {
    let no_files = || Error::invalid("there are no files to tell them").hint("declare the columns");
    let first = &files.first().ok_or_else(no_files)?.entry;
    let split = whole_file(&**session.warehouse().storage(), first)?;
    match table.format()? {
        FileFormat::Text(text) if table.layout.stored_as == StoredAs::Lines(Serde::SparkCsv) => {
            let has_header = table.layout.serde_properties.contains_key("skip.header.line.count");
            let name_of = |(index, field): (usize, Option<String>)| {
                field.filter(|_| has_header).map_or_else(|| format!("_c{index}"), |name| name.to_lowercase())
            };
            let fields = text.first_fields(decompress(&split.name, split.content)?).context(|| &first.location)?;
            let names = distinct_names(&fields.into_iter().enumerate().map(name_of).collect::<Vec<_>>());
            let columns = names.into_iter().map(|name| Column::new(name, HiveType::String)).collect();
            if infers { typed(session, table, files, columns) } else { Ok(columns) }
        }
        FileFormat::Text(_) if table.layout.stored_as == StoredAs::Lines(Serde::Json) => json::columns(session, files),
        FileFormat::Text(_) => Err(Error::invalid("delimited text does not name them").hint("declare the columns")),
        _ => declared_columns(table.layout.stored_as, split).context(|| &first.location),
    }
}

pub(super) fn partition_keys(files: &[Found], declared: &[Column]) -> Vec<Column> {
    let keys = files.first().map_or(&[][..], |file| &file.partition);
    let key = |(index, (name, _)): (usize, &(String, String))| {
        let values = files.iter().filter_map(|file| file.partition.get(index)).map(|(_, value)| value.as_str());
        let found = || narrowest(HiveType::Void, values.filter(|value| *value != DEFAULT_PARTITION));
        let declared = declared.iter().find(|column| column.is_named(name)).cloned();
        declared.unwrap_or_else(|| match found() {
            HiveType::Void | HiveType::Boolean => Column::new(name, HiveType::String),
            found => Column::new(name, found),
        })
    };
    keys.iter().enumerate().map(key).collect()
}

/// Reads every row as strings, to see what each column holds.
fn typed(session: &Session, table: &Table, files: &[Found], mut columns: Vec<Column>) -> Result<Vec<Column>> {
    let mut table = table.clone();
    table.layout.columns.clone_from(&columns);
    let mut types = vec![HiveType::Void; columns.len()];
    for batch in session.run(&relation(session, &table, files)?)? {
        for (known, texts) in types.iter_mut().zip(batch?.columns()) {
            *known = narrowest(known.clone(), texts.as_string::<i32>().iter().flatten());
        }
    }
    for (column, found) in columns.iter_mut().zip(types).filter(|(_, found)| *found != HiveType::Void) {
        column.hive_type = found;
    }
    Ok(columns)
}

/// The narrowest type that holds these values and those of `known`.
fn narrowest<'t>(known: HiveType, mut values: impl Iterator<Item = &'t str>) -> HiveType {
    let widen =
        |known, text: &str| skep_functions::union_type(&known, &type_of(text.as_bytes())).filter(|it| !it.is_text());
    values.try_fold(known, widen).unwrap_or(HiveType::String)
}

fn type_of(text: &[u8]) -> HiveType {
    let digits = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    let is_whole = !digits.is_empty() && digits.iter().all(u8::is_ascii_digit);
    let without_offset = match text {
        [time @ .., b'Z'] | [time @ .., b'+' | b'-', _, _, b':', _, _] => time,
        _ => text,
    };
    match u8::try_from(digits.len()) {
        _ if is_whole && parse::integer::<i32>(text).is_some() => HiveType::Int,
        _ if is_whole && parse::integer::<i64>(text).is_some() => HiveType::BigInt,
        Ok(precision @ ..=MAX_DECIMAL_PRECISION) if is_whole => HiveType::Decimal(precision, 0),
        _ if !is_whole && parse::floating::<f64>(text).is_some() => HiveType::Double,
        _ if parse::boolean(text).is_some() => HiveType::Boolean,
        _ if text.get(4) != Some(&b'-') || !parse::timestamp(without_offset).is_some_and(|time| time.exact) => {
            HiveType::String
        }
        _ if text.contains(&b':') => HiveType::Timestamp,
        _ => HiveType::Date,
    }
}
