//! Changes to a table's partitions.

use std::sync::Arc;

use skep_error::Result;

use super::Change;
use crate::{CatalogChange, Layout, Location, Partition, Table, TableKind, TableName};

impl Change<'_> {
    /// Creates or replaces a partition's definition.
    pub fn put_partition(&mut self, table: &TableName, partition: Partition) {
        self.put_partition_at(table, partition.values, partition.location, &partition.layout);
    }

    pub(super) fn put_partition_at(
        &mut self,
        name: &TableName,
        values: Vec<String>,
        location: Location,
        layout: &Layout,
    ) {
        let known = self.layout.take().filter(|known| **known == *layout);
        let layout = Arc::clone(self.layout.insert(known.unwrap_or_else(|| Arc::new(layout.clone()))));
        let partition = Partition { values, location, layout };
        self.create_folder(partition.location.clone());
        self.partitions.insert((name.clone(), partition.values.clone()), partition.clone());
        self.record_partition(name, partition);
    }

    /// Asks the catalog once for partitions that would otherwise be asked for one by one.
    pub fn look_up<'v>(&mut self, table: &Table, wanted: impl IntoIterator<Item = &'v Vec<String>>) -> Result<()> {
        let key = |values: &Vec<String>| (table.name.clone(), values.clone());
        let is_unknown =
            |values: &&Vec<String>| !self.dropped.contains(&table.name) && !self.looked_up.contains_key(&key(values));
        let wanted: Vec<_> = wanted.into_iter().filter(is_unknown).cloned().collect();
        let found = self.warehouse.partitions_among(table, &wanted)?;
        self.looked_up.extend(wanted.iter().map(|values| (key(values), None)));
        self.looked_up.extend(found.into_iter().map(|partition| (key(&partition.values), Some(partition))));
        Ok(())
    }

    /// A partition as this change has put it, or else as the catalog has it.
    pub fn partition(&self, table: &TableName, values: &[String]) -> Result<Option<Partition>> {
        let key = (table.clone(), values.to_vec());
        match (self.partitions.get(&key), self.looked_up.get(&key)) {
            (Some(partition), _) => Ok(Some(partition.clone())),
            _ if values.is_empty() || self.dropped.contains(table) => Ok(None),
            (_, Some(known)) => Ok(known.clone()),
            _ => self.warehouse.catalog.partition(table, values),
        }
    }

    fn record_partition(&mut self, name: &TableName, partition: Partition) {
        let new = (partition.values, partition.location);
        match self.entry.catalog.last_mut() {
            Some(CatalogChange::PutPartitions { table, layout, partitions })
                if table == name && *layout == *partition.layout =>
            {
                partitions.push(new);
            }
            _ => self.entry.catalog.push(CatalogChange::PutPartitions {
                table: name.clone(),
                layout: (*partition.layout).clone(),
                partitions: vec![new],
            }),
        }
    }

    /// Drops a partition. A managed table's files go to the trash.
    pub fn drop_partition(&mut self, table: &Table, partition: &Partition) -> Result<()> {
        if table.kind == TableKind::Managed && self.release(&partition.location)? {
            let inside = |folder: &Location| table.location.path_to(folder).is_some_and(|path| !path.is_empty());
            self.entry.prunes.extend(partition.location.ancestors().skip(1).take_while(inside));
        }
        self.forget_partition(&table.name, &partition.values);
        self.distrust_cursors(&table.name);
        Ok(())
    }

    /// Gives a partition other values or another table. If the location differs, the folder moves too.
    pub fn move_partition(
        &mut self,
        (from, old): (&TableName, Partition),
        (to, values): (&TableName, Vec<String>),
        location: Location,
    ) -> Result<()> {
        self.move_folder(&old.location, &location)?;
        if from.is_private() == to.is_private() {
            self.create_folder(location.clone());
            let (from, to) = ((from.clone(), old.values), (to.clone(), values));
            self.entry.catalog.push(CatalogChange::MovePartition { from, to, location });
        } else {
            self.forget_partition(from, &old.values);
            self.put_partition(to, Partition { values, location, layout: old.layout });
        }
        Ok(())
    }

    /// Removes a partition's definition and leaves its files.
    pub fn forget_partition(&mut self, table: &TableName, values: &[String]) {
        self.entry.catalog.push(CatalogChange::DropPartition { table: table.clone(), values: values.to_vec() });
    }
}
