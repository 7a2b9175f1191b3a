//! Which tables have their files at a place.

use std::collections::{BTreeMap, BTreeSet};

use skep_error::{Error, Result};

use crate::{Location, TableName, Warehouse};

/// A table, or one of its partitions by its values.
pub type Tenant = (TableName, Option<Vec<String>>);

/// Folders and their tenants. All are canonical, as must be those that are looked up.
#[derive(Default)]
pub struct Places(BTreeMap<Location, Vec<Tenant>>);

impl Places {
    /// Partitions come before tables.
    pub fn at(&self, folder: &Location) -> &[Tenant] {
        self.0.get(folder).map_or(&[], Vec::as_slice)
    }

    /// The tables with files at a place or above it.
    pub fn around(&self, place: &Location) -> impl Iterator<Item = &TableName> + use<'_> {
        place.ancestors().flat_map(|folder| self.at(&folder)).map(|(name, _)| name)
    }

    /// The tables with files further down.
    pub fn inside<'a>(&'a self, folder: &'a Location) -> impl Iterator<Item = &'a TableName> {
        let below = self.0.range(folder.join("")..).take_while(|(place, _)| folder.contains(place));
        below.filter(move |(place, _)| *place != folder).flat_map(|(_, tenants)| tenants).map(|(name, _)| name)
    }
}

impl Warehouse {
    /// The folders of all tables, and those of the partitions near some places.
    pub fn places_near(&self, places: &[Location]) -> Result<Places> {
        let mut found = Places::default();
        let mut add = |at: &Location, tenant| found.0.entry(self.storage.canonical(at)).or_default().push(tenant);
        for root in places.iter().map(Location::store_root).collect::<BTreeSet<_>>() {
            let here: Vec<_> = places.iter().filter(|place| root.contains(place)).collect();
            let mut above = here.first().into_iter().flat_map(|first| first.ancestors());
            let common = above.find(|folder| here.iter().all(|place| folder.contains(place))).unwrap_or(root);
            for (name, values, at) in self.catalog.partitions_near(&common)? {
                add(&at, (name, Some(values)));
            }
        }
        self.catalog.table_locations()?.into_iter().for_each(|(name, at)| add(&at, (name, None)));
        Ok(found)
    }

    /// The tables that would change if this folder's files were replaced. Refuses a folder with a whole table inside.
    pub fn tables_around(&self, folder: &Location) -> Result<Vec<TableName>> {
        self.tables_around_any([folder])
    }

    /// The same for many places, with one look at the tables' folders.
    pub fn tables_around_any<'a>(&self, places: impl IntoIterator<Item = &'a Location>) -> Result<Vec<TableName>> {
        let (tables, mut around) = (self.places_near(&[])?, BTreeSet::new());
        for place in places {
            let canonical = self.storage.canonical(place);
            if let Some(name) = tables.inside(&canonical).min() {
                let error = Error::refused(format!("{place} also holds the table {name}"));
                return Err(error.hint("use a folder of its own"));
            }
            around.extend(tables.around(&canonical).cloned());
        }
        Ok(Vec::from_iter(around))
    }
}
