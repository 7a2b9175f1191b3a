//! Partitions, to and from the server's form.
//!
//! They are chosen by their names, here. The server's filters compare by the rules of its own database, and cannot
//! quote every value.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use skep_error::{Context, Result};
use skep_formats::StoredAs;

use super::{Metastore, layouts, spark, statistics, tables, wire};
use crate::partition::escape;
use crate::{KeyFilter, Layout, Location, Partition, Table, TableName, parse_partition_folder};

pub(super) fn name_of(table: &wire::Table, values: &[String]) -> String {
    let folder =
        |(key, value): (&wire::Field, &String)| format!("{}={}", escape(&key.name.to_lowercase()), escape(value));
    table.partition_keys.iter().zip(values).map(folder).collect::<Vec<_>>().join("/")
}

pub(super) fn values_of(name: &str) -> Vec<String> {
    name.split('/').map(|folder| parse_partition_folder(folder).unwrap_or_default().1).collect()
}

/// A partition that is stored as its table is.
pub(super) fn blank(table: &wire::Table, values: &[String]) -> wire::Partition {
    wire::Partition {
        values: values.to_vec(),
        database: table.database.clone(),
        table: table.name.clone(),
        storage: table.storage.clone(),
        ..Default::default()
    }
}

/// Reads the layouts of one table's partitions. Most of them are the same.
struct Layouts<'a> {
    stored: &'a wire::Table,
    table: Table,
    last: (wire::Storage, Arc<Layout>),
}

impl<'a> Layouts<'a> {
    fn new(metastore: &Metastore, stored: &'a wire::Table) -> Result<Self> {
        let table = metastore.read_table(stored)?;
        let last = (wire::Storage { location: None, ..stored.storage.clone() }, Arc::new(table.layout.clone()));
        Ok(Self { stored, table, last })
    }

    fn read(&mut self, partition: &wire::Partition) -> Result<Arc<Layout>> {
        let storage = wire::Storage { location: None, ..partition.storage.clone() };
        // Spark reads every partition of its own tables by the table's definition.
        if spark::provider(self.stored).is_none() && storage != self.last.0 {
            let has_own_columns = !storage.columns.is_empty()
                && (self.table.layout.stored_as != StoredAs::Avro || storage.columns != self.stored.storage.columns);
            let columns = if has_own_columns {
                layouts::read_columns(&storage.columns)
            } else {
                Ok(self.table.layout.columns.clone())
            };
            let layout = columns.and_then(|columns| layouts::read(&storage, columns, tables::bucket_hash(self.stored)));
            let place = || {
                format!("cannot use the partition {} of {}", name_of(self.stored, &partition.values), self.table.name)
            };
            self.last = (storage, Arc::new(layout.context(place)?));
        }
        Ok(Arc::clone(&self.last.1))
    }
}

impl Metastore {
    pub(super) fn partition_folder(&self, partition: &wire::Partition) -> Result<Location> {
        self.read_location(partition.storage.location.as_deref())
    }

    pub(super) fn partitioned_table(&self, name: &TableName) -> Result<Option<wire::Table>> {
        Ok(self.stored_table(name)?.filter(|stored| !stored.partition_keys.is_empty()))
    }

    fn read_partition(&self, layouts: &mut Layouts, stored: wire::Partition) -> Result<Partition> {
        Ok(Partition {
            location: self.partition_folder(&stored)?,
            layout: layouts.read(&stored)?,
            values: stored.values,
        })
    }

    pub(super) fn select_partitions(&self, name: &TableName, filters: &[KeyFilter]) -> Result<Vec<Partition>> {
        let Some(stored) = self.partitioned_table(name)? else { return Ok(Vec::new()) };
        let (mut layouts, mut names) = (Layouts::new(self, &stored)?, self.client.partition_names(name)?);
        let keys = layouts.table.partition_keys.clone();
        let admits = KeyFilter::admitting(filters, &keys);
        names.retain(|name| admits(&values_of(name)));
        let mut partitions = Vec::with_capacity(names.len());
        self.client
            .partitions(name, &names, |it| self.read_partition(&mut layouts, it).map(|it| partitions.push(it)))?;
        partitions.sort_unstable_by(|a, b| a.values.cmp(&b.values));
        self.folders.learn(&layouts.table, partitions.iter().map(|it| (&it.values[..], &it.location)));
        Ok(partitions)
    }

    pub(super) fn find_partition(&self, name: &TableName, values: &[String]) -> Result<Option<Partition>> {
        let Some(partition) = self.client.partition(name, values)? else { return Ok(None) };
        let Some(stored) = self.partitioned_table(name)? else { return Ok(None) };
        self.read_partition(&mut Layouts::new(self, &stored)?, partition).map(Some)
    }

    /// The partitions at, above or inside any of the folders. They are looked for under their usual names. If that
    /// leaves a folder in no partition, and the search is `exhaustive`, all of the table's are fetched.
    pub(super) fn partitions_at(
        &self,
        stored: &wire::Table,
        folders: &[Location],
        exhaustive: bool,
    ) -> Result<Vec<(wire::Partition, Location)>> {
        let (name, root) = (stored.name(), self.folder_of(stored)?);
        let (wanted, above): (HashSet<_>, HashSet<_>) =
            (folders.iter().cloned().collect(), folders.iter().flat_map(Location::ancestors).collect());
        let is_near = |folder: &Location| above.contains(folder) || folder.ancestors().any(|it| wanted.contains(&it));
        let fetch = |names: &[String], found: &mut Vec<_>| {
            self.client.partitions(&name, names, |partition| {
                found.extend(self.partition_folder(&partition).ok().filter(is_near).map(|folder| (partition, folder)));
                Ok(())
            })
        };
        let (likely, others): (Vec<_>, Vec<_>) =
            self.client.partition_names(&name)?.into_iter().partition(|name| is_near(&root.join(name)));
        let mut found = Vec::new();
        fetch(&likely, &mut found)?;
        let held: HashSet<_> = found.iter().map(|(_, folder)| folder.clone()).collect();
        if exhaustive && folders.iter().any(|folder| !folder.ancestors().any(|above| held.contains(&above))) {
            fetch(&others, &mut found)?;
        }
        Ok(found)
    }

    /// The server's form of each, and whether it has one already. Those that would not change are left out.
    pub(super) fn written_partitions(
        &self,
        stored: &wire::Table,
        layout: &Layout,
        partitions: &[(Vec<String>, Location)],
    ) -> Result<Vec<(Option<wire::Partition>, wire::Partition)>> {
        let names: Vec<_> = partitions.iter().map(|(values, _)| name_of(stored, values)).collect();
        let (mut layouts, mut existing, mut seen) = (Layouts::new(self, stored)?, HashMap::new(), HashSet::new());
        self.client.partitions(&stored.name(), &names, |it| {
            existing.insert(it.values.clone(), it);
            Ok(())
        })?;
        let mut changed = Vec::new();
        for (values, location) in partitions.iter().rev().filter(|(values, _)| seen.insert(values)) {
            let old = existing.remove(values);
            let mut written = old.clone().unwrap_or_else(|| blank(stored, values));
            if spark::provider(stored).is_none() {
                let reading = layouts.read(&written)?;
                layouts::write(&mut written.storage, Some(&reading), layout);
            }
            if self.partition_folder(&written).ok().as_ref() != Some(location) || old.is_none() {
                written.storage.location = Some(self.location_text(location));
            }
            changed.extend((old.as_ref() != Some(&written)).then_some((old, written)));
        }
        changed.reverse();
        self.folders.learn(&layouts.table, partitions.iter().map(|(values, location)| (&values[..], location)));
        Ok(changed)
    }

    /// Returns the values of those that were new.
    pub(super) fn put_partitions(
        &self,
        name: &TableName,
        layout: &Layout,
        partitions: &[(Vec<String>, Location)],
    ) -> Result<Vec<Vec<String>>> {
        let Some(stored) = self.partitioned_table(name)? else { return Ok(Vec::new()) };
        let (mut added, mut altered, mut are_rows_new) = (Vec::new(), Vec::new(), false);
        for (old, mut written) in self.written_partitions(&stored, layout, partitions)? {
            let Some(old) = old else {
                added.push(written);
                continue;
            };
            if old.storage.location != written.storage.location {
                self.clear_partition_statistics(&stored, &mut written)?;
                are_rows_new = true;
            }
            altered.push(written);
        }
        if are_rows_new || !added.is_empty() {
            self.clear_totals(stored)?;
        }
        self.client.add_partitions(name, &added)?;
        self.client.alter_partitions(name, &altered)?;
        Ok(added.into_iter().map(|partition| partition.values).collect())
    }

    pub(super) fn drop_partitions(&self, name: &TableName, values: &[&[String]]) -> Result<()> {
        let Some(stored) = self.partitioned_table(name)? else { return Ok(()) };
        let names: Vec<_> = values.iter().map(|values| name_of(&stored, values)).collect();
        self.clear_totals(stored)?;
        self.client.drop_partitions(name, &names)
    }

    /// The server's own rename and exchange would move the files.
    pub(super) fn move_partition(
        &self,
        (from, old): &(TableName, Vec<String>),
        (to, values): &(TableName, Vec<String>),
        location: &Location,
    ) -> Result<()> {
        let (Some(mut partition), Some(stored)) = (self.client.partition(from, old)?, self.partitioned_table(to)?)
        else {
            return Ok(());
        };
        (partition.database, partition.table) = (to.database.clone(), to.table.clone());
        (partition.values, partition.storage.location) = (values.clone(), Some(self.location_text(location)));
        statistics::disclaim_columns(&mut partition.parameters);
        self.folders.learn(&self.read_table(&stored)?, [(&values[..], location)].into_iter());
        self.clear_totals(stored)?;
        self.client.add_partitions(to, &[partition])?;
        self.drop_partitions(from, &[old])
    }
}
