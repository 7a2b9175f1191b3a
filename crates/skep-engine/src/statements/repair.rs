//! MSCK REPAIR TABLE.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use skep_error::{Context, Error, Result};
use skep_hiveql::ast::{PartitionKey, TableName};
use skep_types::Column;
use skep_warehouse::{
    Entry, Location, Partition, Storage, Table, parse_partition_folder, partition_name, partition_value,
};

use super::partition_spec;
use crate::Outcome;
use crate::scope::Scope;

const WAY_OUT: &str = "move it away, or register each partition with ALTER TABLE and ADD PARTITION";

pub(super) fn repair(scope: &Scope, name: &TableName, add: bool, drop: bool) -> Result<Outcome> {
    scope.change_table(name, |change, table| {
        let storage = &**scope.warehouse.storage();
        let mut known = BTreeMap::new();
        for partition in scope.warehouse.catalog().partitions(&table.name)? {
            if drop && storage.stat(&partition.location)?.is_none() {
                change.forget_partition(&table.name, &partition.values);
                change.distrust_cursors(&table.name);
            } else {
                known.insert(partition.values, partition.location);
            }
        }
        if add && !table.partition_keys.is_empty() {
            let layout = Arc::new(table.layout.clone());
            for (values, location) in new_folders(storage, &table, &known)? {
                change.put_partition(&table.name, Partition { values, location, layout: Arc::clone(&layout) });
            }
        }
        Ok(())
    })
}

/// What a repair would do, in Hive's words.
pub(super) fn check(scope: &Scope, name: &TableName, spec: &[PartitionKey]) -> Result<Outcome> {
    scope.inspect_table(name, |table| {
        let (storage, wanted) = (&**scope.warehouse.storage(), partition_spec::values(&table, spec)?);
        let partitions = scope.warehouse.catalog().partitions(&table.name)?;
        let known: BTreeMap<_, _> = partitions.into_iter().map(|it| (it.values, it.location)).collect();
        let new = if table.partition_keys.is_empty() { BTreeMap::new() } else { new_folders(storage, &table, &known)? };
        let mut gone = BTreeMap::new();
        for (values, folder) in known {
            gone.extend(storage.stat(&folder)?.is_none().then_some((values, folder)));
        }
        let line = |(label, found): (&str, BTreeMap<Vec<String>, Location>)| {
            let is_wanted = |values: &&Vec<String>| partition_spec::has_values(values, &wanted);
            let names = found.keys().filter(is_wanted).map(|values| partition_name(&table.partition_keys, values));
            let names: String = names.map(|name| format!("\t{}:{name}", table.name.table)).collect();
            (!names.is_empty()).then(|| format!("{label}{names}"))
        };
        let findings = [("Partitions not in metastore:", new), ("Partitions missing from filesystem:", gone)];
        Outcome::lines("result", findings.into_iter().filter_map(line))
    })
}

/// The folders that are named as partitions and are none yet, by their values.
fn new_folders(
    storage: &dyn Storage,
    table: &Table,
    known: &BTreeMap<Vec<String>, Location>,
) -> Result<BTreeMap<Vec<String>, Location>> {
    let taken: HashSet<_> = known.values().collect();
    let leading_to_taken: HashSet<_> = known.values().flat_map(Location::ancestors).collect();
    let mut folders = vec![(Vec::new(), table.location.clone())];
    for key in &table.partition_keys {
        for (values, folder) in std::mem::take(&mut folders) {
            for entry in storage.list(&folder)?.into_iter().filter(|entry| !taken.contains(&entry.location)) {
                match value_of(&entry, key)? {
                    Some(value) => folders.push(([&values[..], &[value]].concat(), entry.location)),
                    None if entry.location.is_hidden() || leading_to_taken.contains(&entry.location) => {}
                    None => {
                        let message = format!("{} is not a folder named {}=VALUE", entry.location, key.name);
                        return Err(Error::invalid(message).hint(WAY_OUT));
                    }
                }
            }
        }
    }
    // A partition that was pointed elsewhere on purpose may have left its old folder behind.
    let is_in_place =
        |folder: &&Location| table.location.contains(folder) && parse_partition_folder(folder.name()).is_some();
    let mut found = BTreeMap::new();
    for (values, folder) in folders {
        let other = known.get(&values).filter(is_in_place).or(found.get(&values));
        if let Some(other) = other {
            let name = partition_name(&table.partition_keys, &values);
            return Err(Error::invalid(format!("{other} and {folder} are both the partition {name}"))
                .hint("move the files of one into the other"));
        }
        if !known.contains_key(&values) {
            found.insert(values, folder);
        }
    }
    Ok(found)
}

/// `None` if the entry is not one of this key's folders.
fn value_of(entry: &Entry, key: &Column) -> Result<Option<String>> {
    let pair = parse_partition_folder(entry.location.name()).filter(|(name, _)| entry.is_folder && key.is_named(name));
    let value = pair.map(|(_, value)| partition_value(key, &value)).transpose();
    value.context(|| format!("cannot register {}", entry.location)).map_err(|error| error.hint(WAY_OUT))
}
