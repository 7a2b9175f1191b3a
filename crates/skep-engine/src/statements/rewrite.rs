//! Writing the rows of a table's files again, without losing what a change of columns has only hidden.

use itertools::Itertools;
use skep_error::{Context, Error, Result};
use skep_formats::StoredAs;
use skep_formats::local::declared_columns;
use skep_functions::common_type;
use skep_hiveql::ast::{PartitionKey, TableName};
use skep_types::{Column, HiveType};
use skep_warehouse::{Access, Entry, Fill, NewFile, Staging, Table, TableKind};

use super::partition_spec;
use crate::scan::whole_file;
use crate::{Outcome, Session};

impl Session {
    /// A file that holds more than its table or partition declares is left as it is.
    pub(super) fn concatenate(&self, name: &TableName, spec: &[PartitionKey]) -> Result<Outcome> {
        let scope = self.scope();
        let mut writer = scope.warehouse.write([scope.table_name(name)], Access::Exclusive)?;
        let mut table = scope.table(name)?;
        if !partition_spec::complete_values(&table, spec)?.is_empty() {
            let partition = partition_spec::existing(&scope, &table, spec)?;
            partition_spec::check_unshared(&scope, &table, std::slice::from_ref(&partition))?;
            (table.location, table.layout) = (partition.location, (*partition.layout).clone());
        }
        if table.kind == TableKind::External || table.layout.stored_as != StoredAs::Orc {
            return Err(Error::invalid("CONCATENATE needs a managed table that is stored as ORC")
                .hint("rewrite the rows with INSERT OVERWRITE")
                .at(name.span()));
        }
        let mut files = Vec::new();
        for file in scope.warehouse.data_files(&table.location)? {
            if self.hidden_column(&table, &file)?.is_none() {
                files.push(file);
            }
        }
        if files.len() > 1 {
            let joined = self.stage_files(&table, &files, &writer.stage(&table.location)?)?;
            writer.publish(|change| {
                files.iter().try_for_each(|file| change.discard(&file.location))?;
                change.fill_folder(&table.location, joined, Fill::Append)
            })?;
        }
        Ok(Outcome::Done)
    }

    /// A column of the file that the table lacks, or has in a narrower type. Text declares no columns.
    pub(super) fn hidden_column(&self, table: &Table, file: &Entry) -> Result<Option<Column>> {
        let (Entry { location, bytes, .. }, stored_as) = (file, table.layout.stored_as);
        if *bytes == 0 || stored_as.container() == StoredAs::Text {
            return Ok(None);
        }
        let split = whole_file(&**self.warehouse().storage(), file)?;
        let stored = declared_columns(stored_as, split).context(|| format!("cannot read {location}"))?;
        let columns = &table.layout.columns;
        let is_shown = |position: usize, stored: &Column| {
            // Early versions of Hive numbered the columns of ORC files.
            let numbered = || columns.get(position).filter(|_| stored.name == format!("_col{position}"));
            let own = columns.iter().find(|column| column.is_named(&stored.name)).or_else(numbered);
            own.is_some_and(|own| holds(&own.hive_type, &stored.hive_type))
        };
        Ok(stored.into_iter().enumerate().find(|(position, it)| !is_shown(*position, it)).map(|(_, column)| column))
    }

    /// The rows of files in the table's format, written anew, into its buckets if it has any.
    pub(super) fn stage_files(&self, table: &Table, files: &[Entry], staging: &Staging) -> Result<Vec<NewFile>> {
        let table = Table { partition_keys: Vec::new(), ..table.clone() };
        let rows = self.scan_files(&table, &files.iter().map(|file| file.location.clone()).collect_vec())?;
        let mut destination = self.destination(&table, Vec::new())?;
        // No row may be set aside, since the files that hold them are to go.
        (destination.tolerance, destination.required) = Default::default();
        let staged = self.stage(&rows, &destination, staging);
        Ok(staged.context(|| format!("cannot write the rows of {} anew", table.name))?.files.into_values().concat())
    }
}

/// Whether a value of a file's type is still itself in the table's. Files give all text as `string`.
fn holds(own: &HiveType, stored: &HiveType) -> bool {
    match (own, stored) {
        (HiveType::Array(own), HiveType::Array(stored)) => holds(own, stored),
        (HiveType::Map(key, value), HiveType::Map(stored_key, stored_value)) => {
            holds(key, stored_key) && holds(value, stored_value)
        }
        (HiveType::Struct(own), HiveType::Struct(stored)) => stored.iter().all(|(name, stored)| {
            own.iter().any(|(own_name, own)| own_name.eq_ignore_ascii_case(name) && holds(own, stored))
        }),
        _ => (own.is_text() && stored.is_text()) || common_type(own, stored).as_ref() == Some(own),
    }
}
