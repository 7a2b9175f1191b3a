//! Making changes. Each starts from what the server has now, so it can be repeated after a stop between any two calls.

use std::collections::HashSet;

use skep_error::Result;

use super::tables::{EXTERNAL, TRANSLATED};
use super::{Metastore, is_refusal, statistics, wire};
use crate::{CatalogChange, Location, Table, TableName};

type Added = HashSet<(TableName, Vec<String>)>;

impl Metastore {
    pub(super) fn apply_changes(&self, changes: &[CatalogChange]) -> Result<()> {
        let mut added = Added::new();
        changes.chunk_by(go_together).try_for_each(|run| match self.apply_run(run, &mut added) {
            // A call that ran twice, or another program, may have made it needless.
            Err(error) if is_refusal(&error) => self.apply_run(run, &mut added),
            done => done,
        })
    }

    /// One change, or several drops of one table's partitions.
    fn apply_run(&self, run: &[CatalogChange], added: &mut Added) -> Result<()> {
        match &run[0] {
            CatalogChange::PutDatabase(database) => self.put_database(database),
            CatalogChange::DropDatabase(name) => self.drop_database(name),
            CatalogChange::PutTable(table) => self.put_table(table),
            CatalogChange::RenameTable { from, to } => self.rename_table(from, to),
            CatalogChange::DropTable(name) => self.drop_if(name, |stored| !stored.is_view()),
            CatalogChange::PutPartitions { table, layout, partitions } => {
                added.extend(self.put_partitions(table, layout, partitions)?.into_iter().map(|it| (table.clone(), it)));
                Ok(())
            }
            CatalogChange::DropPartition { table, .. } => {
                let values = run.iter().filter_map(|change| match change {
                    CatalogChange::DropPartition { values, .. } => Some(&values[..]),
                    _ => None,
                });
                self.drop_partitions(table, &values.collect::<Vec<_>>())
            }
            CatalogChange::MovePartition { from, to, location } => self.move_partition(from, to, location),
            CatalogChange::FilesChanged { table, folders } => self.files_changed(table, folders, added),
            CatalogChange::PutView(view) => self.put_view(&view.name, view),
            CatalogChange::RenameView { from, to } => self.put_view(from, to),
            CatalogChange::DropView(name) => self.drop_if(name, wire::Table::is_view),
            CatalogChange::PutFunction(function) => self.put_function(function),
            CatalogChange::DropFunction(name) => self.drop_function(name),
        }
    }

    fn drop_if(&self, name: &TableName, is_meant: impl Fn(&wire::Table) -> bool) -> Result<()> {
        self.folders.forget(name);
        if self.client.table(name)?.is_some_and(|stored| is_meant(&stored)) {
            self.client.drop_table(name)
        } else {
            Ok(())
        }
    }

    fn put_table(&self, table: &Table) -> Result<()> {
        let stored = self.stored_table(&table.name)?;
        let mut written = self.written_table(stored.as_ref(), table)?;
        let Some(stored) = stored else {
            self.folders.forget(&table.name);
            self.client.create_table(&written)?;
            return if table.notes.constraints.is_empty() { Ok(()) } else { self.put_constraints(table) };
        };
        if stored.storage.location != written.storage.location {
            self.folders.forget(&table.name);
            self.clear_table_statistics(&mut written)?;
        }
        self.keeping_references(&stored, || {
            if stored != written {
                self.client.alter_table(&table.name, written)?;
            }
            self.put_constraints(table)
        })
    }

    /// The server moves the folder of a renamed table that it takes for managed: in Hive 4 one that is marked as
    /// translated, and before that one that is not external and keeps its location. So it is shown neither.
    fn rename_table(&self, from: &TableName, to: &Table) -> Result<()> {
        let (Some(stored), None) = (self.stored_table(from)?, self.client.table(&to.name)?) else { return Ok(()) };
        [from, &to.name].into_iter().for_each(|name| self.folders.forget(name));
        self.relocate_partitions(&stored, &to.location)?;
        let written = self.written_table(Some(&stored), to)?;
        if written.storage.location == stored.storage.location && stored.kind == wire::MANAGED {
            let mut external = wire::Table { kind: wire::EXTERNAL.to_owned(), ..stored };
            external.set(EXTERNAL, "TRUE");
            self.client.alter_table(from, external)?;
        }
        let mut unmarked = written.clone();
        let was_marked = unmarked.parameters.remove(TRANSLATED).is_some();
        self.client.alter_table(from, unmarked)?;
        if was_marked { self.client.alter_table(&to.name, written) } else { Ok(()) }
    }

    fn relocate_partitions(&self, stored: &wire::Table, to: &Location) -> Result<()> {
        if stored.partition_keys.is_empty() {
            return Ok(());
        }
        let (name, from, mut changed) = (stored.name(), self.folder_of(stored)?, Vec::new());
        self.client.partitions(&name, &self.client.partition_names(&name)?, |mut partition| {
            // The server would leave these under the old name, where they stop the table from being dropped.
            let had_statistics = statistics::disclaim_columns(&mut partition.parameters);
            if had_statistics {
                self.delete_column_statistics(stored, &partition)?;
            }
            let moving = self.partition_folder(&partition).ok().filter(|folder| from != *to && from.contains(folder));
            if let Some(folder) = &moving {
                partition.storage.location = Some(self.location_text(&folder.clone().moved(&from, to)));
            }
            changed.extend((had_statistics || moving.is_some()).then_some(partition));
            Ok(())
        })?;
        self.client.alter_partitions(&name, &changed)
    }
}

fn go_together(one: &CatalogChange, other: &CatalogChange) -> bool {
    use CatalogChange::DropPartition;
    matches!((one, other), (DropPartition { table: one, .. }, DropPartition { table: other, .. }) if one == other)
}
