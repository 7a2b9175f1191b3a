//! Which columns are compared, in what order and as what type.

use itertools::Itertools;
use skep_error::{Error, Result};
use skep_types::{Column, HiveType};

use super::Verify;
use super::side::Outline;

pub(super) struct Pairing {
    /// In the types in which they are compared: the key, the other exact columns, and those with a tolerance.
    pub(super) columns: Vec<Column>,
    /// How many columns name a row. With no key, all the exact ones do.
    pub(super) naming: usize,
    pub(super) exact: usize,
    pub(super) tolerance: f64,
    has_key: bool,
    pub(super) missing_columns: Vec<String>,
    pub(super) extra_columns: Vec<String>,
}

impl Pairing {
    pub(super) fn new(job: &Verify, [source, against]: [&Outline; 2]) -> Result<Self> {
        require("--columns", &job.columns, source, &job.source_name())?;
        require("--key", &job.key, source, &job.source_name())?;
        require("--key", &job.key, against, &job.against.to_string())?;
        let is_copied = |name: &String| against.column(name).is_some();
        let key = if job.key.is_empty() && source.key.iter().all(is_copied) { &source.key } else { &job.key };
        let is_among = |names: &[String], column: &Column| names.iter().any(|name| column.is_named(name));
        let is_chosen = |column: &Column| job.columns.is_empty() || is_among(&job.columns, column);

        let pair = |column: &Column, is_tolerant: bool| {
            let other = against.column(&column.name)?;
            Some(Column::new(&column.name, common_type(&column.hive_type, &other.hive_type, is_tolerant)))
        };
        let key_columns = key.iter().filter_map(|name| pair(source.column(name)?, false));
        let key_columns = key_columns.unique_by(|column| column.name.clone()).collect_vec();
        let others = source.columns.iter().filter(|column| is_chosen(column) && !is_among(key, column));
        let (inexact, exact): (Vec<_>, Vec<_>) = others
            .filter_map(|column| pair(column, job.tolerance.is_some()))
            .partition(|column| job.tolerance.is_some() && column.hive_type.is_floating());

        // A partition key that one side lacks says where the rows lie, and is no part of them.
        let expected = if job.columns.is_empty() { source.data_columns() } else { &source.columns };
        let missing = expected.iter().filter(|column| is_chosen(column) && !is_copied(&column.name));
        let extra = against.data_columns().iter().filter(|column| source.column(&column.name).is_none());
        let pairing = Self {
            naming: if key.is_empty() { exact.len() } else { key_columns.len() },
            exact: key_columns.len() + exact.len(),
            columns: [key_columns, exact, inexact].concat(),
            tolerance: job.tolerance.unwrap_or(0.0),
            has_key: !key.is_empty(),
            missing_columns: missing.map(|column| column.name.clone()).collect(),
            extra_columns: extra.map(|column| column.name.clone()).collect(),
        };
        if pairing.columns.is_empty() {
            return Err(Error::invalid("they have no column to compare").hint("columns are matched by name"));
        }
        Ok(pairing)
    }

    pub(super) fn key_names(&self) -> Vec<String> {
        let key = if self.has_key { &self.columns[..self.naming] } else { &[] };
        key.iter().map(|column| column.name.clone()).collect()
    }
}

fn require(flag: &str, names: &[String], outline: &Outline, table: &str) -> Result<()> {
    match names.iter().find(|name| outline.column(name).is_none()) {
        Some(name) => Err(Error::usage(format!("{flag} names `{name}`, which {table} does not have"))
            .suggest(name, outline.columns.iter().map(|column| &column.name))),
        None => Ok(()),
    }
}

/// The copy's type, into which an import converts. But text can spell one value in many ways, so it is read as the
/// other side's type.
fn common_type(source: &HiveType, copy: &HiveType, is_tolerant: bool) -> HiveType {
    match (source, copy) {
        _ if source.is_nested() || copy.is_nested() => HiveType::String,
        _ if copy.is_text() && (source.is_text() || *source == HiveType::Void) => HiveType::String,
        _ if copy.is_text() => source.clone(),
        // A number that was rounded into its column would not convert, however near it is.
        (HiveType::Float | HiveType::Double, _) if is_tolerant && copy.is_numeric() && !copy.is_floating() => {
            HiveType::Double
        }
        _ => copy.clone(),
    }
}
