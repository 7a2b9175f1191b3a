//! A statement of the user's on SQLite.

use std::path::Path;

use rusqlite::types::ValueRef;
use skep_error::Result;

use super::connect::{Access, error, open};
use crate::statement::{Heading, Listener, Reply};

pub(crate) fn execute(path: &Path, sql: &str, listener: Listener) -> Result<()> {
    let connection = open(path, Access::Write)?;
    let mut statement = connection.prepare(sql).map_err(error)?;
    let heading = |name: &str| Heading { name: name.to_owned(), display_size: usize::MAX, is_timestamp: false };
    let headings: Vec<_> = statement.column_names().map(heading).collect();
    if headings.is_empty() {
        return listener(Reply::Changed(statement.execute([]).map_err(error)? as u64));
    }
    listener(Reply::Columns(&headings))?;
    let mut rows = statement.query([]).map_err(error)?;
    while let Some(row) = rows.next().map_err(error)? {
        let values = (0..headings.len()).map(|place| row.get_ref(place).map(text));
        let values = values.collect::<Result<Vec<_>, _>>().map_err(error)?;
        listener(Reply::Row(&values.iter().map(Option::as_deref).collect::<Vec<_>>()))?;
    }
    Ok(())
}

fn text(value: ValueRef<'_>) -> Option<Vec<u8>> {
    match value {
        ValueRef::Null => None,
        ValueRef::Integer(number) => Some(number.to_string().into_bytes()),
        ValueRef::Real(number) => Some(zmij::Buffer::new().format(number).into()),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(bytes.to_vec()),
    }
}
