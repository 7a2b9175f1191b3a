//! What steps touch beyond their own text: the tables beneath a view, and those of a whole database.

use std::collections::{BTreeMap, BTreeSet};

use skep_error::Result;
use skep_hiveql::lineage::{self, Access};
use skep_warehouse::{Catalog, TableName};

use super::footprint::{EVERY_TABLE, Footprint, Use, plain_use, qualified};

pub(super) fn complete(footprints: &mut [Footprint], catalog: Option<&dyn Catalog>) -> Result<()> {
    let all_uses = footprints.iter().flat_map(|footprint| &footprint.uses);
    let filled: BTreeSet<_> = all_uses.filter(|it| it.adds_rows()).map(|it| it.table.clone()).collect();
    // An entry of `None` is known to be no view.
    let mut views: BTreeMap<_, _> = filled.iter().map(|table| (table.clone(), None)).collect();
    views.extend(footprints.iter().flat_map(|it| &it.views).map(|(name, reads)| (name.clone(), Some(reads.clone()))));
    for Footprint { uses, .. } in footprints.iter_mut() {
        let (mut opened, mut index) = (BTreeSet::new(), 0);
        while let Some(next) = uses.get(index) {
            index += 1;
            if next.is_read() && opened.insert(next.table.clone()) {
                if !views.contains_key(&next.table) {
                    views.insert(next.table.clone(), stored_view(&next.table, catalog)?);
                }
                uses.extend(views[&next.table].clone().into_iter().flatten());
            }
        }
    }

    let mentioned: BTreeSet<_> = footprints.iter().flat_map(|it| &it.uses).map(|it| it.table.clone()).collect();
    for Footprint { uses, .. } in footprints.iter_mut() {
        let Some(every) = uses.pop_if(|last| last.table.table == EVERY_TABLE) else { continue };
        let database = &every.table.database;
        let stored = match catalog {
            Some(catalog) if catalog.database(database)?.is_some() => catalog.table_names(database)?,
            _ => Vec::new(),
        };
        let mut tables: BTreeSet<_> = stored.iter().map(|name| TableName::new(database, name)).collect();
        tables.extend(mentioned.iter().filter(|table| table.database == *database).cloned());
        // What another step fills there is not one of the source's.
        tables.retain(|table| !filled.contains(table) && views.get(table).is_none_or(Option::is_none));
        uses.extend(tables.into_iter().map(|table| Use { table, ..every.clone() }));
    }
    Ok(())
}

pub(super) fn stored_view(name: &TableName, catalog: Option<&dyn Catalog>) -> Result<Option<Vec<Use>>> {
    let Some(view) = catalog.map(|catalog| catalog.view(name)).transpose()?.flatten() else { return Ok(None) };
    // The step that reads a view which cannot be parsed says so when it runs.
    let query = skep_hiveql::parse_statement(&view.expanded_text);
    let reads = query.iter().flat_map(lineage::accesses).filter(|(_, access)| matches!(access, Access::Read(_)));
    Ok(Some(reads.map(|(name, access)| plain_use(qualified(name, view.query_database()), access)).collect()))
}
