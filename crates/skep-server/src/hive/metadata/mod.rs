//! The answers to the calls with which drivers look around. Their columns are HiveServer2 3.1's, misspellings too.

mod keys;
mod pattern;
mod sheet;
mod tables;
#[cfg(test)]
mod tests;
mod types;

use skep_engine::{Rows, Session};
use skep_error::Result;
use skep_functions::FunctionKind;

pub(super) use self::keys::{cross_reference, primary_keys};
use self::pattern::Pattern;
use self::sheet::{NULL, Sheet};
pub(super) use self::tables::{columns, schemas, table_types, tables};
pub(super) use self::types::type_info;

/// Hive has none, so drivers leave the catalog out of the names that they write.
pub(super) fn catalogs() -> Result<Rows> {
    Sheet::new(["TABLE_CAT"]).finish()
}

pub(super) fn functions(session: &Session, name: Option<&str>) -> Result<Rows> {
    const GIVES_A_VALUE: i32 = 1;
    const GIVES_A_TABLE: i32 = 2;
    let mut sheet = Sheet::new([
        "FUNCTION_CAT",
        "FUNCTION_SCHEM",
        "FUNCTION_NAME",
        "REMARKS",
        "FUNCTION_TYPE int",
        "SPECIFIC_NAME",
    ]);
    let pattern = Pattern::new(name)?;
    for name in session.function_names()?.iter().filter(|name| pattern.matches(name)) {
        let built_in = skep_functions::lookup(name).ok();
        let remarks = built_in.map_or("", |function| function.description);
        let is_table = built_in.is_some_and(|function| function.kind() == FunctionKind::Table);
        let kind = if is_table { GIVES_A_TABLE } else { GIVES_A_VALUE };
        sheet.push([NULL, NULL, name, &remarks, &kind, name]);
    }
    sheet.finish()
}
