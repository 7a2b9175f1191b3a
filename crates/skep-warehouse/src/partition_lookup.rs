//! Asking the catalog for some of a table's partitions, in one call and without loading the others.

use std::collections::{BTreeSet, HashSet};

use skep_error::Result;

use crate::{KeyFilter, KeyTest, Partition, Table, Warehouse};

impl Warehouse {
    /// The partitions that match `fixed`, which has an entry for each key or none at all.
    pub fn partitions_matching(&self, table: &Table, fixed: &[Option<String>]) -> Result<Vec<Partition>> {
        let filter = |(key, value): (usize, &Option<String>)| {
            Some(KeyFilter { key, test: KeyTest::OneOf(vec![value.clone()?]) })
        };
        let filters: Vec<_> = fixed.iter().enumerate().filter_map(filter).collect();
        let mut partitions = self.catalog.partitions_where(table, &filters)?;
        partitions.retain(|partition| partition.matches(fixed));
        Ok(partitions)
    }

    /// Those of the partitions with these values that exist.
    pub fn partitions_among(&self, table: &Table, wanted: &[Vec<String>]) -> Result<Vec<Partition>> {
        match wanted {
            _ if wanted.is_empty() || table.partition_keys.is_empty() => return Ok(Vec::new()),
            [values] => return Ok(Vec::from_iter(self.catalog.partition(&table.name, values)?)),
            _ => {}
        }
        let filter = |key| {
            let values: BTreeSet<&String> = wanted.iter().filter_map(|values| values.get(key)).collect();
            KeyFilter { key, test: KeyTest::OneOf(values.into_iter().cloned().collect()) }
        };
        let filters: Vec<_> = (0..table.partition_keys.len()).map(filter).collect();
        let (mut partitions, wanted) =
            (self.catalog.partitions_where(table, &filters)?, HashSet::<_>::from_iter(wanted));
        partitions.retain(|partition| wanted.contains(&partition.values));
        Ok(partitions)
    }
}
