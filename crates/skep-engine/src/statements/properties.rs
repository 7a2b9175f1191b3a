//! TBLPROPERTIES. Two of Hive's are fields of the table here: `EXTERNAL` and `comment`.

use skep_error::{Error, Result};
use skep_formats::Properties;
use skep_hiveql::ast::{Property, Text};
use skep_warehouse::{Table, TableKind};

const EXTERNAL: &str = "EXTERNAL";
const COMMENT: &str = "comment";

pub(super) fn pairs(given: &[Property]) -> impl Iterator<Item = (String, String)> {
    given.iter().map(|property| (property.key.clone(), property.value.clone()))
}

/// The properties as Hive lists them.
pub(super) fn listed(table: &Table) -> Properties {
    let mut properties = table.properties.clone();
    properties.extend(table.comment.clone().map(|comment| (COMMENT.to_owned(), comment)));
    if table.kind == TableKind::External {
        properties.insert(EXTERNAL.to_owned(), "TRUE".to_owned());
    }
    properties
}

pub(super) fn set(table: &mut Table, given: &[Property]) -> Result<()> {
    for Property { key, value, span } in given {
        if key == COMMENT {
            table.comment = Some(value.clone());
        } else if key.eq_ignore_ascii_case(EXTERNAL) {
            // A slip here would otherwise decide whether DROP removes the files.
            table.kind = match value.to_ascii_uppercase().as_str() {
                "TRUE" => TableKind::External,
                "FALSE" => TableKind::Managed,
                _ => return Err(Error::invalid("the property EXTERNAL is 'TRUE' or 'FALSE'").at(*span)),
            };
        } else {
            table.properties.insert(key.clone(), value.clone());
        }
    }
    Ok(())
}

pub(super) fn unset(table: &mut Table, keys: &[Text], if_exists: bool) -> Result<()> {
    let known = listed(table);
    for Text { value: key, span } in keys {
        if !if_exists && !known.contains_key(key) {
            return Err(missing(table, key).at(*span));
        }
        match key.as_str() {
            COMMENT => table.comment = None,
            EXTERNAL => table.kind = TableKind::Managed,
            _ => _ = table.properties.remove(key),
        }
    }
    Ok(())
}

pub(super) fn missing(table: &Table, key: &str) -> Error {
    Error::not_found(format!("{} has no property `{key}`", table.name)).suggest(key, listed(table).keys())
}
