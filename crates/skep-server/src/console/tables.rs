//! Databases, tables and views, as the catalog has them, and their first rows.

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use skep_engine::{Outcome, mask_properties, mask_secrets};
use skep_error::{Error, Kind, Result};
use skep_hiveql::backticked;
use skep_warehouse::{Catalog, Table, TableKind, TableName, View};

use super::reading::Asked;
use super::rows::{cells, columns_json};
use crate::sessions::{Client, State};
use crate::site::Site;

const NAMES_IN_PAGE: usize = 200;
const TABLES_IN_PAGE: usize = 50;
const PREVIEW_ROWS: usize = 100;
const PREVIEW_TIME: Duration = Duration::from_secs(30);

pub(super) fn databases(site: &Site, _: &Asked) -> Result<Value> {
    Ok(json!(site.sessions.warehouse().catalog().database_names()?))
}

/// Those of one database, or of all if none is named.
pub(super) fn names(site: &Site, asked: &Asked) -> Result<Value> {
    let catalog = site.sessions.warehouse().catalog();
    let mut all = Vec::new();
    for database in catalog.database_names()?.iter().filter(|it| asked.database.is_empty() || **it == asked.database) {
        all.extend(names_in(catalog, database)?.into_iter().filter(|(name, _)| asked.passes(&name.to_string())));
    }
    let describe = |(name, is_view): &(TableName, bool)| {
        let kind = if *is_view { "view" } else { "table" };
        json!({ "database": name.database, "name": name.table, "kind": kind })
    };
    asked.page(&all, NAMES_IN_PAGE, |names| Ok(names.iter().map(describe).collect()))
}

/// In order, each with whether it is a view's.
pub(super) fn names_in(catalog: &dyn Catalog, database: &str) -> Result<BTreeMap<TableName, bool>> {
    let tables = catalog.table_names(database)?.into_iter().map(|name| (name, false));
    let views = catalog.view_names(database)?.into_iter().map(|name| (name, true));
    Ok(tables.chain(views).map(|(name, is_view)| (TableName::new(database, &name), is_view)).collect())
}

pub(super) fn database(site: &Site, asked: &Asked) -> Result<Value> {
    let warehouse = site.sessions.warehouse();
    let database = warehouse.database(&asked.database.to_lowercase())?;
    let all: Vec<_> = names_in(warehouse.catalog(), &database.name)?.into_keys().collect();
    // One table that skep cannot read must not hide the others.
    let describe = |name: &TableName| match definition(site, name) {
        Ok(mut table) => {
            let count = |key: &str| table[key].as_array().map_or(0, Vec::len);
            table["columns"] = (count("columns") + count("partitionKeys")).into();
            table
        }
        Err(error) => json!({ "name": name.table, "error": error.to_string() }),
    };
    let tables = asked.page(&all, TABLES_IN_PAGE, |names| Ok(names.iter().map(describe).collect()))?;
    Ok(json!({ "name": database.name, "comment": database.comment, "tables": tables }))
}

pub(super) fn table(site: &Site, asked: &Asked) -> Result<Value> {
    definition(site, &asked.name())
}

fn definition(site: &Site, name: &TableName) -> Result<Value> {
    let warehouse = site.sessions.warehouse();
    Ok(match warehouse.catalog().view(name)? {
        Some(view) => view_json(&view),
        None => table_json(&warehouse.table(name)?),
    })
}

fn table_json(table: &Table) -> Value {
    json!({
        "database": table.name.database,
        "name": table.name.table,
        "kind": if table.kind == TableKind::External { "external" } else { "table" },
        "comment": table.comment,
        "created": table.created,
        "columns": columns_json(&table.layout.columns),
        "partitionKeys": columns_json(&table.partition_keys),
        "properties": masked(table.properties_of(&table.layout)),
        "format": table.layout.stored_as.name(),
        "location": table.location.to_string(),
    })
}

fn view_json(view: &View) -> Value {
    json!({
        "database": view.name.database,
        "name": view.name.table,
        "kind": "view",
        "comment": view.properties.get("comment"),
        "created": view.created,
        "columns": columns_json(&view.all_columns()),
        "partitionKeys": [],
        "properties": masked(view.properties.clone()),
        "query": mask_secrets(&view.original_text),
    })
}

fn masked(mut properties: BTreeMap<String, String>) -> Vec<(String, String)> {
    mask_properties(&mut properties);
    properties.into_iter().collect()
}

/// In a session of its own, so that it neither waits for the editor's statement nor sees its temporary tables.
pub(super) fn preview(site: &Site, asked: &Asked) -> Result<Value> {
    let client = site.sessions.open()?;
    let (name, id, (done, waiting)) = (asked.name(), client.id(), mpsc::channel::<()>());
    let rows = thread::scope(|scope| {
        // Closing the session also ends a fetch that is still waiting for rows.
        let close_in_time = move || {
            _ = waiting.recv_timeout(PREVIEW_TIME);
            site.sessions.close(id);
        };
        thread::Builder::new().spawn_scoped(scope, close_in_time)?;
        let rows = first_rows(&client, &name);
        drop(done);
        rows
    });
    rows.map_err(|error| if error.kind() == Kind::Interrupted { too_slow(&name) } else { error })
}

fn first_rows(client: &Arc<Client>, name: &TableName) -> Result<Value> {
    let query =
        format!("SELECT * FROM {}.{} LIMIT {PREVIEW_ROWS}", backticked(&name.database), backticked(&name.table));
    let operation = client.start(None, move |session| session.query(&query, None).map(Outcome::Rows))?;
    match operation.wait(PREVIEW_TIME) {
        State::Finished(answer) => {
            let rows = cells(&operation.fetch(PREVIEW_ROWS)?)?;
            let is_cut = rows.len() < PREVIEW_ROWS && !operation.is_exhausted();
            Ok(json!({ "columns": columns_json(&answer.columns), "rows": rows, "isCut": is_cut }))
        }
        State::Failed(error) => Err(error),
        State::Running | State::Cancelled | State::TimedOut => Err(too_slow(name)),
    }
}

fn too_slow(name: &TableName) -> Error {
    Error::refused(format!("the first rows of {name} did not come within {} s", PREVIEW_TIME.as_secs()))
        .hint("query it on the SQL page, which waits for as long as it takes")
}
