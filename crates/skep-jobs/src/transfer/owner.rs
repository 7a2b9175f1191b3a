//! The table that a folder belongs to.

use std::slice;

use itertools::Itertools;
use skep_error::Result;
use skep_warehouse::{Layout, Location, Places, Table, TableName, Warehouse, parse_partition_folder};

#[derive(Clone, PartialEq)]
pub(super) struct Owner {
    pub(super) table: Table,
    /// That of the partition, if one is registered at the folder.
    pub(super) layout: Layout,
    /// False where partitions lie further down, so that files in the folder itself would be in none.
    pub(super) holds_files: bool,
}

/// The tables whose files lie at a folder or above it, the nearest first. Each comes with its partition there, if any.
pub(super) struct Claims(Vec<(TableName, Option<Vec<String>>, String)>);

impl Claims {
    pub(super) fn at(warehouse: &Warehouse, folder: &Location) -> Result<Self> {
        Ok(Self::among(&warehouse.places_near(slice::from_ref(folder))?, warehouse, folder))
    }

    pub(super) fn among(places: &Places, warehouse: &Warehouse, folder: &Location) -> Self {
        let (folder, mut claims) = (warehouse.storage().canonical(folder), Vec::new());
        for above in folder.ancestors() {
            let path = above.path_to(&folder).unwrap_or_default();
            claims
                .extend(places.at(&above).iter().map(|(name, values)| (name.clone(), values.clone(), path.to_owned())));
            // A table does not read what is under a hidden name.
            if above.is_hidden() {
                break;
            }
        }
        Self(claims)
    }

    pub(super) fn tables(&self) -> impl Iterator<Item = TableName> {
        self.0.iter().map(|(name, ..)| name.clone()).unique()
    }

    /// The caller holds the locks or the gates of [`Self::tables`].
    pub(super) fn owner(&self, warehouse: &Warehouse) -> Result<Option<Owner>> {
        let catalog = warehouse.catalog();
        for (name, values, path) in &self.0 {
            let Some(table) = catalog.table(name)? else { continue };
            let partition = values.as_ref().map(|values| catalog.partition(name, values)).transpose()?.flatten();
            let steps = path.split('/').filter(|step| !step.is_empty()).collect_vec();
            let is_key = |(step, key): (&&str, &skep_types::Column)| {
                parse_partition_folder(step).is_some_and(|(name, _)| key.is_named(&name))
            };
            let keys = &table.partition_keys;
            let is_above = partition.is_none() && steps.len() < keys.len() && steps.iter().zip(keys).all(is_key);
            let layout = partition.map_or_else(|| table.layout.clone(), |partition| (*partition.layout).clone());
            return Ok(Some(Owner { table, layout, holds_files: !is_above }));
        }
        Ok(None)
    }
}
