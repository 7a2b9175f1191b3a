//! The name of a table, a view or a function. That of a private table also carries its owner's id.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Stands between a database's name and the owner's id.
const MARK: char = '\u{1f}';

/// Always in lower case. This is stored.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TableName {
    pub database: String,
    pub table: String,
}

impl TableName {
    pub fn new(database: &str, table: &str) -> Self {
        Self { database: database.to_lowercase(), table: table.to_lowercase() }
    }

    /// The name by which the owner of a private table knows it. Any other name stays as it is.
    #[must_use]
    pub fn public(&self) -> Self {
        Self { database: self.database.split(MARK).next().unwrap_or_default().to_owned(), table: self.table.clone() }
    }

    pub fn is_private(&self) -> bool {
        self.owner().is_some()
    }

    pub(crate) fn owned_by(&self, id: &str) -> Self {
        Self { database: format!("{}{MARK}{id}", self.database), table: self.table.clone() }
    }

    /// A key of cursors that no shared ledger looks at.
    pub(crate) fn on_this_machine(&self) -> Self {
        self.owned_by("")
    }

    pub(crate) fn owner(&self) -> Option<&str> {
        self.database.split_once(MARK).map(|(_, id)| id)
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.public().database, self.table)
    }
}
