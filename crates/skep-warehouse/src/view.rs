//! Views and functions, with what a Hive Metastore keeps of them. These types are stored, so a change needs a migration.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use skep_formats::Properties;
use skep_types::Column;

use crate::TableName;

/// No table has the name of a view.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct View {
    pub name: TableName,
    /// The query as it was written.
    pub original_text: String,
    /// The query that is run: each table is named with its database, and each `*` is spelt out.
    pub expanded_text: String,
    /// Without the partition keys, which are the query's last columns.
    pub columns: Vec<Column>,
    pub partition_keys: Vec<Column>,
    /// The values of the partitions that have been announced. They change no rows.
    pub partitions: BTreeSet<Vec<String>>,
    /// Hive's TBLPROPERTIES, with the comment.
    pub properties: Properties,
    /// Seconds since 1970.
    pub created: u64,
}

impl View {
    /// The database of the tables that the text names alone. Spark leaves them so, and notes where it was.
    pub fn query_database(&self) -> &str {
        let noted = ["view.catalogAndNamespace.part.1", "view.default.database"];
        noted.into_iter().find_map(|key| self.properties.get(key)).unwrap_or(&self.name.database)
    }

    pub fn all_columns(&self) -> Vec<Column> {
        [&self.columns[..], &self.partition_keys].concat()
    }
}

/// A name for a Java class.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    pub name: TableName,
    pub class: String,
    /// `jar`, `file` or `archive`, and its address.
    pub resources: Vec<(String, String)>,
}
