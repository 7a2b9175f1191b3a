//! CREATE TABLE AS SELECT and INSERT OVERWRITE DIRECTORY, whose columns are the query's own.

use skep_error::{Context, Error, Result};
use skep_formats::FileFormat;
use skep_hiveql::ast::{CreateTable, InsertDirectory, Query};
use skep_types::{Column, HiveType};
use skep_warehouse::{Access, Change, Fill, Location, Subject, TableName, Writer};

use super::create_table;
use crate::{Destination, Outcome, Relation, Session, Staged, storage_clause};

impl Session {
    pub(super) fn create_table_as(&self, create: &CreateTable, query: &Query) -> Result<Outcome> {
        let (warehouse, name) = (self.warehouse(), self.scope().new_name(&create.name, create.temporary));
        let mut writer = warehouse.write([name.clone()], Access::Exclusive)?;
        if create_table::is_there_already(&self.scope(), create)? {
            return Ok(Outcome::Done);
        }
        let (relation, guard) = self.hold_query(query)?;
        let columns = relation.columns();
        if let Some(untyped) = columns.iter().find(|column| column.hive_type == HiveType::Void) {
            let error = Error::invalid(format!("the column `{}` has no type", untyped.name)).at(create.name.span());
            return Err(error.hint("give the NULL one, as in CAST(NULL AS string)"));
        }
        let table = create_table::define(&self.scope(), create, Some(columns))?;
        table.validate().map_err(|error| error.at(create.name.span()))?;
        if !warehouse.data_files(&table.location)?.is_empty() {
            return Err(Error::refused(format!("{} already holds files, which would join {name}", table.location))
                .hint("move them away, or give the table another LOCATION"));
        }
        // Partition keys come last.
        let found = relation.columns();
        let in_order = table.all_columns().into_iter().filter_map(|column| {
            let index = found.iter().position(|found| found.name == column.name)?;
            Some((column.name, relation.column(index)))
        });
        let relation =
            if table.partition_keys.is_empty() { relation } else { relation.clone().project(in_order.collect())? };
        let destination = self.destination(&table, vec![None; table.partition_keys.len()])?;
        let staged = self.stage(&relation, &destination, &writer.stage(&table.location)?);
        let staged = guard.end(staged).context(|| format!("cannot write {name}"))?;
        let written = writer.publish(|change| {
            change.put_table(table.clone())?;
            staged.fill(change, &table, Fill::Append)
        })?;
        Ok(Outcome::Written { target: name.to_string(), written })
    }

    pub(super) fn directory_subjects(&self, insert: &InsertDirectory) -> Result<Vec<Subject>> {
        let folder = self.scope().locate_with(insert.local, &insert.path)?;
        let owners = self.warehouse().tables_around(&folder)?;
        Ok(owners.into_iter().map(Subject::Table).chain([Subject::Folder(folder)]).collect())
    }

    pub(super) fn stage_directory(
        &self,
        insert: &InsertDirectory,
        relation: &Relation,
        writer: &mut Writer,
    ) -> Result<FolderWrite> {
        let warehouse = self.warehouse();
        let folder = self.scope().locate_with(insert.local, &insert.path)?;
        let (stored_as, properties) = storage_clause::resolve(&insert.storage)?;
        let format =
            self.settings.compress(FileFormat::new(stored_as, &properties)?.shared(folder.is_shared()), &properties)?;
        if !matches!(format, FileFormat::Text(_)) {
            relation.columns().iter().try_for_each(|column| column.hive_type.check_storable())?;
        }
        let typed = |column: Column| match column.hive_type {
            HiveType::Void => Column { hive_type: HiveType::String, ..column },
            _ => column,
        };
        let destination = Destination {
            name: folder.to_string(),
            columns: relation.columns().into_iter().map(typed).collect(),
            format,
            partition: Vec::new(),
            buckets: None,
            required: Vec::new(),
            tolerance: warehouse.config().tolerance(&folder.to_string()),
            row_key: vec![0],
        };
        let staged = self.stage(relation, &destination, &writer.stage(&folder)?);
        let staged = staged.context(|| format!("cannot write {folder}"))?;
        Ok(FolderWrite { owners: warehouse.tables_around(&folder)?, folder, staged })
    }
}

/// The rows for one folder, staged.
pub(super) struct FolderWrite {
    pub(super) folder: Location,
    pub(super) staged: Staged,
    /// The tables that the folder is a part of.
    owners: Vec<TableName>,
}

impl FolderWrite {
    pub(super) fn fill(self, change: &mut Change) -> Result<()> {
        self.owners.iter().for_each(|owner| change.distrust_cursors(owner));
        change.fill_folder(&self.folder, self.staged.files.into_values().flatten().collect(), Fill::Overwrite)
    }
}
