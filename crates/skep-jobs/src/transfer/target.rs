//! Where a transfer's rows go.

use skep_config::Connection;
use skep_databases::Export;
use skep_engine::{Batches, Destination, Session};
use skep_error::Result;
use skep_formats::{Codec, Dialect, FileFormat, Spelling};
use skep_types::Column;
use skep_warehouse::{Fill, Layout, Location, Table, TableName};

use super::FileNames;

pub type Consumer<'a> = Box<dyn FnOnce(&[Column], Batches) -> Result<()> + 'a>;

pub enum Target<'a> {
    Table(Box<TableTarget>),
    Folder(Box<FolderTarget>),
    /// [`Export::columns`] is set from the rows. Those that the database objects to are rejected, if a limit allows.
    Database(Box<(Connection, Export)>),
    /// What messages call it, and a function that is given all the rows. A broken limit comes as the last batch.
    Consumer(String, Consumer<'a>),
}

pub struct TableTarget {
    pub name: TableName,
    pub creation: Creation,
    /// Static keys, with their values. The others are dynamic.
    pub partition: Vec<(String, String)>,
    pub matching: Matching,
    /// Overwriting replaces the table, the static partition, or the dynamic partitions that get rows.
    pub fill: Fill,
    pub named: Named,
    /// How values are printed in a table of text.
    pub spelling: Spelling,
    pub file_names: FileNames,
}

/// Each definition is published together with the rows. Its database must exist.
pub enum Creation {
    Never,
    IfMissing(Table),
    /// Fails if the table exists.
    New(Table),
    /// Drops the table first, if it exists.
    Replace(Table),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Matching {
    /// The data columns, then the dynamic partition keys.
    Position,
    /// In any case. A column of the table that the rows lack is NULL. One that the table lacks is refused.
    Name,
}

/// The folder of a known table or partition is written as a part of that table, whatever `format` says.
pub struct FolderTarget {
    /// It is made if it is missing.
    pub folder: Location,
    pub format: FolderFormat,
    pub named: Named,
    pub existing: Existing,
    pub file_names: FileNames,
}

#[derive(Debug, Clone)]
pub enum FolderFormat {
    Text(Dialect),
    /// Parquet, ORC or Avro.
    Typed(FileFormat),
}

impl FolderFormat {
    /// What text is taken to be, should the folder hold some.
    pub(super) fn dialect(&self) -> Dialect {
        match self {
            Self::Text(dialect) => dialect.clone(),
            Self::Typed(_) => Dialect::default(),
        }
    }
}

/// What becomes of what a folder holds. Nothing is deleted before the new files are published.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Existing {
    /// The folder must not exist.
    Refuse,
    /// No name may start with this.
    RefusePrefix(String),
    Keep,
    Delete,
    /// Deletes the files whose names start with this.
    DeletePrefix(String),
    /// Rewrites the folder with one row for each key, new beating old.
    Merge {
        key: Vec<String>,
    },
    /// The folder must not exist. It gets the rows of another, with the new ones laid over them.
    MergeOnto {
        older: Location,
        dialect: Box<Dialect>,
        key: Vec<String>,
    },
}

/// What the user spelt out, as opposed to a command's defaults. It matters only for the files of a known table.
#[derive(Debug, Clone, Default)]
pub struct Named {
    /// Stands for NULL in text columns.
    pub null_string: Option<String>,
    pub null_non_string: Option<String>,
    /// In reading, it must be the table's.
    pub delimiter: Option<Vec<u8>>,
    /// For writing.
    pub codec: Option<Codec>,
}

impl Named {
    pub(super) fn null_token(&self, column: &Column) -> Option<&str> {
        if column.hive_type.is_text() { &self.null_string } else { &self.null_non_string }.as_deref()
    }

    /// For files that join those of `table` in this layout.
    pub(super) fn destination(
        &self,
        session: &Session,
        (table, layout): (&Table, &Layout),
        fixed: Vec<Option<String>>,
        spelling: Spelling,
    ) -> Result<Destination> {
        let mut destination = session.destination(&Table { layout: layout.clone(), ..table.clone() }, fixed)?;
        destination.format = destination.format.with_spelling(spelling);
        if let FileFormat::Text(text) = &mut destination.format {
            text.write_nulls_as([self.null_string.clone(), self.null_non_string.clone()]);
        }
        if let Some(codec) = self.codec {
            destination.format = destination.format.with_codec(codec);
        }
        Ok(destination)
    }
}
