//! What a write changes, by which its locks and its journal entry are found.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Location, TableName};

/// This is stored.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Database(String),
    Table(TableName),
    Folder(Location),
}

impl From<TableName> for Subject {
    fn from(name: TableName) -> Self {
        Self::Table(name)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Database(name) => name.fmt(f),
            Self::Table(name) => name.fmt(f),
            Self::Folder(location) => location.fmt(f),
        }
    }
}

impl Subject {
    /// The id of a private table's owner. Such a table takes no locks, since no one else can name it.
    pub(crate) fn owner(&self) -> Option<&str> {
        self.table()?.owner()
    }

    pub(crate) fn is_private(&self) -> bool {
        self.owner().is_some()
    }

    pub(crate) fn table(&self) -> Option<&TableName> {
        if let Self::Table(name) = self { Some(name) } else { None }
    }

    /// Every release must name a lock the same way, or two of them would not see each other.
    pub(crate) fn lock_name(&self, role: &str) -> String {
        let kind = match self {
            Self::Database(_) => "database",
            Self::Table(_) => "table",
            Self::Folder(_) => "folder",
        };
        format!("{role} {kind} {self}")
    }
}

pub(crate) type Subjects = BTreeSet<Subject>;
