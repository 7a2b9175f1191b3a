//! What the catalog knows of databases and tables. These types are stored, so a change to one needs a migration.

use serde::{Deserialize, Serialize};
use skep_config::StorageSettings;
use skep_error::{Error, Result};
use skep_formats::{FileFormat, Properties, Serde, StoredAs};
use skep_types::{Column, HiveType};

use crate::partition::escape;
use crate::stamps::seconds_now;
use crate::{Buckets, Location, Notes, Owner, TableName};

pub const DEFAULT_DATABASE: &str = "default";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Database {
    pub name: String,
    pub location: Location,
    pub comment: Option<String>,
    pub properties: Properties,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<Owner>,
}

impl Database {
    /// A database in its usual folder of `fs/`. One that is to be kept comes from [`crate::Warehouse::new_database`].
    pub fn new(name: &str) -> Self {
        Self::inside(Location::root().join(&StorageSettings::USUAL_FOLDER[1..]), name)
    }

    pub(crate) fn inside(root: Location, name: &str) -> Self {
        let name = name.to_lowercase();
        let location = if name == DEFAULT_DATABASE { root } else { root.join(&format!("{}.db", folder_name(&name))) };
        Self { name, location, comment: None, properties: Properties::new(), owner: None }
    }

    /// The usual folder of a table in this database.
    pub fn table_location(&self, table: &str) -> Location {
        self.location.join(&folder_name(table))
    }
}

/// Dots are escaped too, so that no name means `..` or another database's folder.
fn folder_name(name: &str) -> String {
    escape(name).replace('.', "%2E")
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TableKind {
    /// Dropping it removes its files.
    Managed,
    External,
}

/// What the files of a table, or of one partition, hold.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// Without the partition keys, which are not in the files.
    pub columns: Vec<Column>,
    pub stored_as: StoredAs,
    /// Hive's SERDEPROPERTIES, such as `field.delim`.
    pub serde_properties: Properties,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub buckets: Option<Buckets>,
}

impl Layout {
    pub fn new(columns: Vec<Column>, stored_as: StoredAs, serde_properties: Properties) -> Self {
        Self { columns, stored_as, serde_properties, buckets: None }
    }

    /// Gives the columns the types that the SerDe has for them: OpenCSV's are strings, whatever was declared.
    pub fn settle_types(&mut self) {
        if self.stored_as == StoredAs::Lines(Serde::OpenCsv) {
            self.columns.iter_mut().for_each(|column| column.hive_type = HiveType::String);
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    pub name: TableName,
    pub kind: TableKind,
    pub location: Location,
    pub layout: Layout,
    pub partition_keys: Vec<Column>,
    pub comment: Option<String>,
    /// Hive's TBLPROPERTIES.
    pub properties: Properties,
    /// Seconds since 1970.
    pub created: u64,
    #[serde(default, skip_serializing_if = "Notes::is_empty")]
    pub notes: Box<Notes>,
}

impl Table {
    /// A managed, unpartitioned table in its usual folder.
    pub fn new(database: &Database, name: &str, layout: Layout) -> Self {
        let name = TableName::new(&database.name, name);
        Self {
            location: database.table_location(&name.table),
            name,
            kind: TableKind::Managed,
            layout,
            partition_keys: Vec::new(),
            comment: None,
            properties: Properties::new(),
            created: seconds_now(),
            notes: Box::default(),
        }
    }

    /// The columns of `SELECT *`: the data columns, then the partition keys.
    pub fn all_columns(&self) -> Vec<Column> {
        [&self.layout.columns[..], &self.partition_keys].concat()
    }

    /// The format of the files that the table writes.
    pub fn format(&self) -> Result<FileFormat> {
        self.format_of(&self.layout)
    }

    /// The format of files with this layout, which may be an old partition's.
    pub fn format_of(&self, layout: &Layout) -> Result<FileFormat> {
        Ok(FileFormat::new(layout.stored_as, &self.properties_of(layout))?.shared(self.location.is_shared()))
    }

    /// The layout's serde properties and the table's own, which win, as in Hive.
    pub fn properties_of(&self, layout: &Layout) -> Properties {
        let mut properties = layout.serde_properties.clone();
        properties.extend(self.properties.clone());
        properties
    }

    /// Checks that the table could be written and read.
    pub fn validate(&self) -> Result<()> {
        if self.name.table.is_empty() || self.name.database.is_empty() {
            return Err(Error::invalid("a table or database name is empty"));
        }
        if self.layout.columns.is_empty() {
            return Err(Error::invalid(format!("{} needs a column that is not a partition key", self.name)));
        }
        let mut names = std::collections::HashSet::new();
        for column in self.layout.columns.iter().chain(&self.partition_keys) {
            column
                .hive_type
                .check_storable()
                .map_err(|error| error.context(format!("the column `{}`", column.name)))?;
            if !names.insert(column.name.to_lowercase()) {
                return Err(Error::invalid(format!("{} would have two columns named `{}`", self.name, column.name))
                    .hint("a partition key is not listed among the other columns too"));
            }
        }
        if let Some(key) = self.partition_keys.iter().find(|key| key.hive_type.is_nested()) {
            return Err(Error::invalid(format!(
                "the partition key `{}` cannot be of type {}",
                key.name, key.hive_type
            )));
        }
        self.layout.buckets.iter().try_for_each(|buckets| buckets.check_columns(&self.layout.columns))?;
        match self.format()? {
            FileFormat::Text(text) if self.layout.stored_as != StoredAs::Text => {
                self.layout.columns.iter().try_for_each(|column| text.check_column(column))
            }
            FileFormat::Avro(avro) => avro.check_columns(&self.layout.columns),
            _ => Ok(()),
        }
    }
}
