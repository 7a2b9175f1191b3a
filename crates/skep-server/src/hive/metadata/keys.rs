//! Primary and foreign keys, from which BI tools guess joins. These calls take names, not patterns.

use skep_engine::{Rows, Session};
use skep_error::Result;
use skep_warehouse::{Note, TableName};

use super::sheet::{NULL, Sheet};
use super::tables::databases;

/// A database and a table. Either may be left open.
type Wanted<'a> = (Option<&'a str>, Option<&'a str>);

const NO_ACTION: i32 = 3;
const NOT_DEFERRABLE: i32 = 7;

pub(crate) fn primary_keys(session: &Session, schema: Option<&str>, table: Option<&str>) -> Result<Rows> {
    let mut sheet = Sheet::new(["TABLE_CAT", "TABLE_SCHEM", "TABLE_NAME", "COLUMN_NAME", "KEQ_SEQ int", "PK_NAME"]);
    for table in table_names(session, (schema, table))? {
        let Some((name, key)) = primary_key(session, &table) else { continue };
        for (column, position) in key.columns.iter().zip(1_usize..) {
            sheet.push([NULL, &table.database, &table.table, column, &position, &name]);
        }
    }
    sheet.finish()
}

pub(crate) fn cross_reference(session: &Session, parent: Wanted, foreign: Wanted) -> Result<Rows> {
    #[rustfmt::skip]
    let mut sheet = Sheet::new([
        "PKTABLE_CAT", "PKTABLE_SCHEM", "PKTABLE_NAME", "PKCOLUMN_NAME",
        "FKTABLE_CAT", "FKTABLE_SCHEM", "FKTABLE_NAME", "FKCOLUMN_NAME",
        "KEQ_SEQ int", "UPDATE_RULE int", "DELETE_RULE int", "FK_NAME", "PK_NAME", "DEFERRABILITY int",
    ]);
    for table in table_names(session, foreign)? {
        session.progress().check()?;
        for (name, key) in constraints(session, &table) {
            let Ok((target, theirs)) = skep_hiveql::parse_reference(&key.clause) else { continue };
            let database = target.database.as_ref().map_or(&table.database, |database| &database.name);
            let target = TableName::new(database, &target.table.name);
            if !admits(parent.0, &target.database) || !admits(parent.1, &target.table) {
                continue;
            }
            let primary = primary_key(session, &target).and_then(|(name, _)| name);
            for ((own, theirs), position) in key.columns.iter().zip(&theirs).zip(1_usize..) {
                #[rustfmt::skip]
                sheet.push([
                    NULL, &target.database, &target.table, &theirs.name,
                    NULL, &table.database, &table.table, own,
                    &position, &NO_ACTION, &NO_ACTION, &name, &primary, &NOT_DEFERRABLE,
                ]);
            }
        }
    }
    sheet.finish()
}

fn admits(wanted: Option<&str>, name: &str) -> bool {
    wanted.is_none_or(|wanted| wanted.is_empty() || wanted.to_lowercase() == name)
}

fn table_names(session: &Session, (schema, table): Wanted) -> Result<Vec<TableName>> {
    let mut names = Vec::new();
    for database in databases(session, None)?.iter().filter(|name| admits(schema, name)) {
        let tables = session.warehouse().catalog().table_names(database)?;
        names.extend(tables.iter().filter(|name| admits(table, name)).map(|name| TableName::new(database, name)));
    }
    Ok(names)
}

/// A table that cannot be read has none.
fn constraints(session: &Session, table: &TableName) -> Vec<(Option<String>, Note)> {
    let table = session.warehouse().catalog().table(table).unwrap_or_default();
    table.map(|table| table.notes.constraints).unwrap_or_default()
}

fn primary_key(session: &Session, table: &TableName) -> Option<(Option<String>, Note)> {
    constraints(session, table).into_iter().find(|(_, note)| note.clause.starts_with("PRIMARY KEY"))
}
