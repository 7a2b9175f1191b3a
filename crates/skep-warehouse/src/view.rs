//! Views and functions, with what a Hive Metastore keeps of them. These types are stored, so a change needs a migration.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use skep_formats::Properties;
use skep_types::Column;

use crate::TableName;

/// Spark keeps in these how to read the text: in which database, with which settings, and for which columns.
const SPARK_PREFIXES: [&str; 5] =
    ["view.catalogAndNamespace.", "view.default.database", "view.query.out.", "view.sqlConfig.", "view.schemaMode"];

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
    /// Whether a property is untrue once the view has another query.
    pub fn describes_text(key: &str) -> bool {
        SPARK_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
    }

    /// The database of the tables that the text names alone. Spark leaves them so, and notes where it was.
    pub fn query_database(&self) -> &str {
        let noted = ["view.catalogAndNamespace.part.1", "view.default.database"];
        noted.into_iter().find_map(|key| self.properties.get(key)).unwrap_or(&self.name.database)
    }

    /// What the query called each column. Spark notes this, since it leaves a `*` as it was written.
    pub fn query_columns(&self) -> Option<Vec<&str>> {
        let count = self.columns.len() + self.partition_keys.len();
        (0..count)
            .map(|index| self.properties.get(&format!("view.query.out.col.{index}")).map(String::as_str))
            .collect()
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
