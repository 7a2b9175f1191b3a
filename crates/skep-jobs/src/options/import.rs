//! The options of an import.

use std::path::Path;

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use skep_config::{Connection, Tolerance};
use skep_error::{Error, Result};
use skep_formats::local::{LocalFile, TextOptions};
use skep_formats::{Codec, StoredAs};

use super::at_most_one;
use super::values::{self, assignment, delimiter, name};
use crate::cursor::Lookback;
use crate::{Import, ImportMode, ImportSource, Sources};

const READ: &str = "What to read";
const FILES: &str = "How to read a text file";
const WRITE: &str = "How to write it";
const WAYS_OUT: &str = "Ways out of a refusal";

// A doc comment here would become the command's help. The command must have an argument named `tables`.
#[derive(Debug, Clone, Default, clap::Args, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ImportOptions {
    /// DB.TABLE, or a DB in which each table keeps its name. What is missing is created
    #[arg(long, value_name = "DB[.TABLE]")]
    pub into: String,

    /// Copy the rows of this query, in the source's SQL
    #[arg(long, value_name = "SQL", conflicts_with = "tables", allow_hyphen_values = true, help_heading = READ)]
    pub query: Option<String>,
    /// Copy only these columns
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = name, help_heading = READ)]
    #[serde(deserialize_with = "values::read_names")]
    #[schemars(schema_with = "values::names_schema")]
    pub columns: Vec<String>,
    /// Copy only the rows that meet this condition, in the source's SQL, or in HiveQL for a file
    #[arg(long = "where", value_name = "COND", help_heading = READ)]
    #[serde(rename = "where")]
    pub condition: Option<String>,
    /// Copy only what is new since the last run, by this column or the greatest of several
    #[arg(long, value_name = "COL[,COL]", value_delimiter = ',', value_parser = name, help_heading = READ)]
    #[serde(deserialize_with = "values::read_names")]
    #[schemars(schema_with = "values::names_schema")]
    pub incremental: Vec<String>,
    /// How late a row may commit and still be found: 30m, 7d, or a number of rows [default: 2h; 1d for a date; 100000
    /// for a number]
    #[arg(long, value_name = "D", requires = "incremental", help_heading = READ)]
    #[serde(deserialize_with = "values::read_lookback")]
    #[schemars(schema_with = "values::lookback_schema")]
    pub lookback: Option<Lookback>,
    /// The most connections or threads that read at once [default: by cores and table size, up to 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..), help_heading = READ)]
    pub jobs: Option<u16>,

    /// The character between fields, such as ';' or '\t' [default: a comma in .csv, a tab in .tsv]
    #[arg(long, value_name = "CHAR", value_parser = delimiter, help_heading = FILES)]
    #[serde(deserialize_with = "values::read_delimiter")]
    #[schemars(with = "Option<String>")]
    pub delimiter: Option<u8>,
    /// The file's encoding, such as gbk, windows-1252 or utf-16le [default: utf-8]
    #[arg(long, value_name = "NAME", help_heading = FILES)]
    pub encoding: Option<String>,
    /// The first line is a row. Fields fill the table's columns in order, or are named _c0, _c1...
    #[arg(long, help_heading = FILES)]
    pub no_header: bool,
    /// The first line is the header, even if it looks like a row or a title
    #[arg(long, conflicts_with = "no_header", help_heading = FILES)]
    pub header: bool,

    /// Put all rows into this partition. Repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment, help_heading = WRITE)]
    #[serde(deserialize_with = "values::read_pairs")]
    #[schemars(schema_with = "values::pairs_schema")]
    pub partition: Vec<(String, String)>,
    /// Take each row's partition from a HiveQL expression. Repeatable
    #[arg(long, value_name = "KEY=EXPR", value_parser = assignment, help_heading = WRITE)]
    #[serde(deserialize_with = "values::read_pairs")]
    #[schemars(schema_with = "values::pairs_schema")]
    pub partition_by: Vec<(String, String)>,
    /// Compute a column with a HiveQL expression. Repeatable
    #[arg(long, value_name = "COL=EXPR", value_parser = assignment, help_heading = WRITE)]
    #[serde(deserialize_with = "values::read_pairs")]
    #[schemars(schema_with = "values::pairs_schema")]
    pub add: Vec<(String, String)>,
    /// Keep the rows that are there
    #[arg(long, group = "mode", help_heading = WRITE)]
    pub append: bool,
    /// Replace the rows of the table, or of the partitions written
    #[arg(long, group = "mode", help_heading = WRITE)]
    pub overwrite: bool,
    /// Keep only the newest row for each value of these columns
    #[arg(long, group = "mode", value_name = "COL[,COL]", value_delimiter = ',', value_parser = name, help_heading = WRITE)]
    #[serde(deserialize_with = "values::read_names")]
    #[schemars(schema_with = "values::names_schema")]
    pub merge_key: Vec<String>,
    /// The format of a table that has to be created
    #[arg(long, value_name = "FORMAT", default_value = "parquet", ignore_case = true, help_heading = WRITE)]
    pub stored_as: TableFormat,
    /// Compress the files with this codec, such as gzip, zstd or snappy. A table that is created keeps it
    #[arg(long, value_name = "CODEC", help_heading = WRITE)]
    pub compress: Option<String>,

    /// Write this in place of each delimiter and line break that a text table cannot hold
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = WAYS_OUT)]
    pub replace_delimiters: Option<String>,
    /// Round numbers, and cut times, that have more digits than their column
    #[arg(long, help_heading = WAYS_OUT)]
    pub round: bool,
    /// Keep up to this many rows that do not fit in a file, and load the rest
    #[arg(long, value_name = "N", help_heading = WAYS_OUT)]
    pub max_rejects: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, JsonSchema)]
#[schemars(rename_all = "lowercase")]
pub enum TableFormat {
    #[default]
    Parquet,
    Orc,
    Avro,
    #[value(alias = "textfile")]
    Text,
}

impl<'de> Deserialize<'de> for TableFormat {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let text = String::deserialize(input)?;
        Self::from_str(&text, true).map_err(|_| de::Error::unknown_variant(&text, &["parquet", "orc", "avro", "text"]))
    }
}

impl ImportOptions {
    /// Refuses what cannot be meant, without looking at the source. `tables` are those named beside the options.
    pub fn validate(&self, is_file: bool, tables: &[String]) -> Result<()> {
        let is_merge = !self.merge_key.is_empty();
        at_most_one(&[("--append", self.append), ("--overwrite", self.overwrite), ("--merge-key", is_merge)])?;
        at_most_one(&[("--header", self.header), ("--no-header", self.no_header)])?;
        at_most_one(&[("--query", self.query.is_some()), ("a source table", !tables.is_empty())])?;
        self.codec()?;
        let is_incremental = !self.incremental.is_empty();
        Err(match tables.first() {
            _ if self.into.trim().is_empty() => Error::usage("--into is missing").hint("name DB.TABLE, or a DB"),
            _ if self.lookback.is_some() && !is_incremental => Error::usage("--lookback needs --incremental"),
            _ if self.jobs == Some(0) => Error::usage("--jobs must be at least 1"),
            _ if !is_file && self.text_options() != TextOptions::default() => {
                Error::usage("--delimiter, --encoding, --header and --no-header are only for files")
            }
            _ if is_file && self.query.is_some() => {
                Error::usage("--query needs a database, not a file").hint("use --columns, --where and --add")
            }
            Some(extra) if is_file => Error::usage(format!("`{extra}` follows the file, but an import loads one file"))
                .hint("name the table with --into DB.TABLE, and load further files with --append"),
            _ if is_file && is_incremental => Error::usage("--incremental needs a database, not a file")
                .hint("to load a file again without doubling its rows, use --merge-key or --overwrite"),
            _ if is_incremental && self.overwrite => {
                Error::usage("--incremental with --overwrite would replace loaded rows with only the new ones")
                    .hint("leave out --overwrite, or use --merge-key to keep one row for each key")
            }
            _ => return Ok(()),
        })
    }

    /// With no `tables` and no query, every table is copied.
    pub fn database_job(&self, connection: Connection, tables: &[String]) -> Result<Import> {
        self.validate(false, tables)?;
        let sources = match &self.query {
            Some(sql) => Sources::Query(sql.clone()),
            None if tables.is_empty() => Sources::AllTables,
            None => Sources::Tables(tables.to_vec()),
        };
        self.job(ImportSource::Database(connection, sources))
    }

    pub fn file_job(&self, path: &Path, tables: &[String]) -> Result<Import> {
        let file = LocalFile::new(path, self.text_options())?;
        self.validate(true, tables)?;
        self.job(ImportSource::File(file))
    }

    fn text_options(&self) -> TextOptions {
        let has_header = (self.header || self.no_header).then_some(self.header);
        TextOptions { delimiter: self.delimiter, encoding: self.encoding.clone(), has_header }
    }

    fn codec(&self) -> Result<Option<Codec>> {
        self.compress.as_deref().map(str::parse).transpose()
    }

    fn job(&self, source: ImportSource) -> Result<Import> {
        let mode = match (self.append, self.overwrite, self.merge_key.is_empty()) {
            (true, ..) => Some(ImportMode::Append),
            (_, true, _) => Some(ImportMode::Overwrite),
            (.., false) => Some(ImportMode::Merge(self.merge_key.clone())),
            _ => None,
        };
        Ok(Import {
            source,
            into: self.into.clone(),
            columns: Some(self.columns.clone()).filter(|columns| !columns.is_empty()),
            condition: self.condition.clone(),
            partition: self.partition.clone(),
            partition_by: self.partition_by.clone(),
            add: self.add.clone(),
            incremental: self.incremental.clone(),
            lookback: self.lookback,
            mode,
            stored_as: match self.stored_as {
                TableFormat::Parquet => StoredAs::Parquet,
                TableFormat::Orc => StoredAs::Orc,
                TableFormat::Avro => StoredAs::Avro,
                TableFormat::Text => StoredAs::Text,
            },
            compress: self.codec()?,
            jobs: self.jobs.map(usize::from),
            approve: None,
            except: Vec::new(),
            tolerance: Tolerance {
                replace_delimiters: self.replace_delimiters.clone(),
                round: self.round,
                max_rejects: self.max_rejects,
                ..Tolerance::default()
            },
        })
    }
}
