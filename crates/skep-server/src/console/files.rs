//! A table's partitions and files.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use skep_error::{Error, Result};
use skep_warehouse::{
    Entry, Location, Partition, Table, Warehouse, for_each_place, parse_partition_folder, partition_name,
};

use super::reading::Asked;
use crate::site::Site;

const PAGE: usize = 50;

/// The last first, since that is the newest where the key is a date. Only the page's own folders are listed.
pub(super) fn partitions(site: &Site, asked: &Asked) -> Result<Value> {
    let warehouse = site.sessions.warehouse();
    warehouse.reading(&[asked.name()], || {
        let table = warehouse.table(&asked.name())?;
        let mut all = warehouse.catalog().partition_values(&table)?;
        all.retain(|values| asked.passes(&label(&table, values)));
        all.sort_by(|left, right| sort_key(right).cmp(sort_key(left)));
        asked.page(&all, PAGE, |wanted| {
            let mut partitions = warehouse.partitions_among(&table, wanted)?;
            partitions.sort_by_key(|partition| wanted.iter().position(|values| *values == partition.values));
            for_each_place(&partitions, |it| &it.location, |it| partition_json(warehouse, &table, it))
        })
    })
}

/// Whole numbers go by their value, so that hour 10 follows hour 9.
fn sort_key(values: &[String]) -> impl Iterator<Item = (Option<i64>, &String)> {
    values.iter().map(|value| (value.parse().ok(), value))
}

/// Without the escapes of the folder's name.
fn label(table: &Table, values: &[String]) -> String {
    let pairs = table.partition_keys.iter().zip(values).map(|(key, value)| format!("{}={value}", key.name));
    pairs.collect::<Vec<_>>().join("/")
}

fn partition_json(warehouse: &Warehouse, table: &Table, partition: &Partition) -> Result<Value> {
    let files = warehouse.data_files(&partition.location)?;
    Ok(json!({
        "name": partition_name(&table.partition_keys, &partition.values),
        "label": label(table, &partition.values),
        "files": files.len(),
        "bytes": bytes(&files),
        "modified": files.iter().map(|file| milliseconds(file.modified)).max(),
    }))
}

pub(super) fn files(site: &Site, asked: &Asked) -> Result<Value> {
    let warehouse = site.sessions.warehouse();
    warehouse.reading(&[asked.name()], || {
        let folder = folder(warehouse, &warehouse.table(&asked.name())?, &asked.partition)?;
        let all = warehouse.data_files(&folder)?;
        let describe = |file: &Entry| {
            let name = folder.path_to(&file.location).filter(|path| !path.is_empty()).unwrap_or(file.location.name());
            json!({ "name": name, "bytes": file.bytes, "modified": milliseconds(file.modified) })
        };
        let mut page = asked.page(&all, PAGE, |files| Ok(files.iter().map(describe).collect()))?;
        page["bytes"] = bytes(&all).into();
        page["location"] = folder.to_string().into();
        Ok(page)
    })
}

/// It comes from the catalog, whatever the partition's name looks like.
fn folder(warehouse: &Warehouse, table: &Table, partition: &str) -> Result<Location> {
    if table.partition_keys.is_empty() && partition.is_empty() {
        return Ok(table.location.clone());
    }
    let values: Option<Vec<_>> = partition.split('/').map(|part| Some(parse_partition_folder(part)?.1)).collect();
    let found = match values.filter(|values| values.len() == table.partition_keys.len()) {
        Some(values) => warehouse.catalog().partition(&table.name, &values)?,
        None => None,
    };
    found
        .map(|it| it.location)
        .ok_or_else(|| Error::not_found(format!("{} has no partition `{partition}`", table.name)))
}

fn bytes(files: &[Entry]) -> u64 {
    files.iter().map(|file| file.bytes).sum()
}

fn milliseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis().try_into().unwrap_or(u64::MAX))
}
