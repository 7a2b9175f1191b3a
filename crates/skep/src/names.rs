//! The names of tables, as arguments give them.

use skep_engine::Session;
use skep_error::{Excerpt, Result};
use skep_warehouse::TableName;

/// A name with no database is in the session's.
pub(crate) fn table_name(session: &Session, text: &str) -> Result<TableName> {
    let name = skep_hiveql::parse_table_name(text).map_err(|error| error.within(Excerpt::of_flag("table", text)))?;
    Ok(session.table_name(&name))
}

/// A database, and perhaps one name in it.
pub(crate) fn database_or_member(text: &str) -> Result<(String, Option<String>)> {
    let name = skep_hiveql::parse_table_name(text).map_err(|error| error.within(Excerpt::of_flag("name", text)))?;
    let last = name.table.name.to_lowercase();
    Ok(match name.database {
        Some(database) => (database.name.to_lowercase(), Some(last)),
        None => (last, None),
    })
}
