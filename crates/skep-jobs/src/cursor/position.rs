//! The stored form of a cursor. A change to it needs a migration.

use serde::{Deserialize, Serialize};
use skep_config::Connection;
use skep_databases::Selection;
use skep_error::{Error, Result};
use skep_types::Column;
use skep_warehouse::Cursor;

use super::scale::{Point, Scale};

/// What an import reads. Each has its own cursor, so that several can feed one table.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// The address, the table or query, and the condition. It holds no login.
    pub(super) key: String,
    /// The database and the table, which stay the same when a server moves or a condition is edited.
    pub(super) relation: String,
}

impl Origin {
    pub(crate) fn new(connection: &Connection, selection: &Selection) -> Self {
        let squeezed = |sql: &str| sql.split_whitespace().collect::<Vec<_>>().join(" ");
        let (name, relation) = match &selection.relation {
            skep_databases::Relation::Table(name) | skep_databases::Relation::Expressions { table: name, .. } => {
                (name.clone(), name.to_lowercase())
            }
            skep_databases::Relation::Query(sql) => (format!("({})", squeezed(sql)), String::new()),
        };
        let condition = selection.condition.as_deref().map(|sql| format!(" where {}", squeezed(sql)));
        Self {
            key: format!("{} {name}{}", connection.address(), condition.unwrap_or_default()),
            relation: format!("{}.{relation}", connection.database_name()),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Position {
    /// [`Origin::relation`].
    pub(super) relation: String,
    /// The cursor columns, in lower case and sorted.
    pub(super) columns: Vec<String>,
    pub(super) scale: Option<Scale>,
    pub(super) floor: Option<Point>,
    pub(super) greatest: Option<Point>,
    /// The columns that the rows seen were hashed by. None when the cursor was set by hand, and has seen no rows.
    pub(super) identity: Vec<Column>,
    /// Tells a table whose files have been removed by hand from one that never had any.
    pub(super) held_rows: bool,
}

impl Position {
    pub(super) fn of(cursor: &Cursor) -> Result<Self> {
        serde_json::from_str(&cursor.position).map_err(|error| damaged(cursor, Error::invalid(error)))
    }

    pub(super) fn is_set_by_hand(&self) -> bool {
        self.identity.is_empty()
    }

    pub(super) fn to_cursor(&self, source: &str, seen: Vec<u8>) -> Result<Cursor> {
        let position = serde_json::to_string(self).map_err(Error::internal)?;
        Ok(Cursor { source: source.to_owned(), position, seen, is_stale: false })
    }
}

pub(super) fn damaged(cursor: &Cursor, cause: Error) -> Error {
    cause
        .context(format!("cannot read the cursor for {}", cursor.source))
        .hint("run `skep cursor reset` on the table; the next import takes a new cursor from its rows")
}
