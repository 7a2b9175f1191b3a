//! Databases, tables and columns.

use skep_engine::{Rows, Session};
use skep_error::Result;
use skep_warehouse::Outline;

use super::pattern::Pattern;
use super::sheet::{NULL, Sheet};
use super::types::{NULLABLE, SqlType};

const TABLE: &str = "TABLE";
const VIEW: &str = "VIEW";

pub(crate) fn schemas(session: &Session, schema: Option<&str>) -> Result<Rows> {
    let mut sheet = Sheet::new(["TABLE_SCHEM", "TABLE_CATALOG"]);
    databases(session, schema)?.iter().for_each(|database| sheet.push([database, &""]));
    sheet.finish()
}

pub(crate) fn table_types() -> Result<Rows> {
    let mut sheet = Sheet::new(["TABLE_TYPE"]);
    [TABLE, VIEW].iter().for_each(|kind| sheet.push([kind]));
    sheet.finish()
}

/// With no `types`, those of every type.
pub(crate) fn tables(session: &Session, schema: Option<&str>, table: Option<&str>, types: &[String]) -> Result<Rows> {
    #[rustfmt::skip]
    let mut sheet = Sheet::new([
        "TABLE_CAT", "TABLE_SCHEM", "TABLE_NAME", "TABLE_TYPE", "REMARKS",
        "TYPE_CAT", "TYPE_SCHEM", "TYPE_NAME", "SELF_REFERENCING_COL_NAME", "REF_GENERATION",
    ]);
    for_each_outline(session, schema, table, |database, outline| {
        let kind = if outline.is_view { VIEW } else { TABLE };
        if types.is_empty() || types.iter().any(|wanted| names_kind(wanted, kind)) {
            sheet.push([&"", &database, &outline.name, &kind, &outline.comment, NULL, NULL, NULL, NULL, NULL]);
        }
    })?;
    sheet.finish()
}

/// Some clients ask by the metastore's names.
fn names_kind(wanted: &str, kind: &str) -> bool {
    match wanted.to_uppercase().as_str() {
        "MANAGED_TABLE" | "EXTERNAL_TABLE" => kind == TABLE,
        "VIRTUAL_VIEW" => kind == VIEW,
        wanted => wanted == kind,
    }
}

/// Any column may hold NULL whatever its constraints, since other programs put files into tables.
pub(crate) fn columns(
    session: &Session,
    schema: Option<&str>,
    table: Option<&str>,
    column: Option<&str>,
) -> Result<Rows> {
    #[rustfmt::skip]
    let mut sheet = Sheet::new([
        "TABLE_CAT", "TABLE_SCHEM", "TABLE_NAME", "COLUMN_NAME", "DATA_TYPE int", "TYPE_NAME",
        "COLUMN_SIZE int", "BUFFER_LENGTH tinyint", "DECIMAL_DIGITS int", "NUM_PREC_RADIX int", "NULLABLE int",
        "REMARKS", "COLUMN_DEF", "SQL_DATA_TYPE int", "SQL_DATETIME_SUB int", "CHAR_OCTET_LENGTH int",
        "ORDINAL_POSITION int", "IS_NULLABLE", "SCOPE_CATALOG", "SCOPE_SCHEMA", "SCOPE_TABLE",
        "SOURCE_DATA_TYPE smallint", "IS_AUTO_INCREMENT",
    ]);
    let pattern = Pattern::new(column)?;
    for_each_outline(session, schema, table, |database, outline| {
        for (column, position) in outline.columns.iter().zip(1_usize..).filter(|(it, _)| pattern.matches(&it.name)) {
            let sql = SqlType::of(&column.hive_type);
            #[rustfmt::skip]
            sheet.push([
                NULL, &database, &outline.name, &column.name, &sql.code, &sql.name,
                &sql.size, NULL, &sql.digits, &sql.radix, &NULLABLE,
                &column.comment, NULL, NULL, NULL, NULL,
                &position, &"YES", NULL, NULL, NULL,
                NULL, &"NO",
            ]);
        }
    })?;
    sheet.finish()
}

pub(super) fn databases(session: &Session, schema: Option<&str>) -> Result<Vec<String>> {
    let (pattern, mut names) = (Pattern::new(schema)?, session.warehouse().catalog().database_names()?);
    names.retain(|name| pattern.matches(name));
    Ok(names)
}

fn for_each_outline(
    session: &Session,
    schema: Option<&str>,
    table: Option<&str>,
    mut visit: impl FnMut(&str, &Outline),
) -> Result<()> {
    let pattern = Pattern::new(table)?;
    for database in databases(session, schema)? {
        session.progress().check()?;
        session.outlines(&database, &|name| pattern.matches(name))?.iter().for_each(|it| visit(&database, it));
    }
    Ok(())
}
