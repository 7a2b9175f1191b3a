//! What differs between a definition and the one that the target has. Times, owners and the properties that the target
//! has added do not count.

use skep_formats::Properties;
use skep_warehouse::{DEFAULT_DATABASE, Database, Partition, Table, View};

/// A metastore keeps these up to date itself, so they would be wrong in a copy.
const UPKEEP: [&str; 10] = [
    "COLUMN_STATS_ACCURATE",
    "last_modified_by",
    "last_modified_time",
    "numFiles",
    "numFilesErasureCoded",
    "numPartitions",
    "numRows",
    "rawDataSize",
    "totalSize",
    "transient_lastDdlTime",
];

pub(super) fn lasting(properties: &Properties) -> Properties {
    let mut properties = properties.clone();
    properties.retain(|key, _| !UPKEEP.contains(&key.as_str()) && !key.starts_with("spark.sql.statistics."));
    properties
}

fn lacks_any(old: &Properties, new: &Properties) -> bool {
    lasting(new).iter().any(|(key, value)| old.get(key) != Some(value))
}

fn first<const N: usize>(differences: [(&'static str, bool); N]) -> Option<&'static str> {
    differences.into_iter().find_map(|(what, differs)| differs.then_some(what))
}

/// Every catalog has a default database, with a comment of its maker's.
pub(super) fn of_databases(new: &Database, old: &Database) -> Option<&'static str> {
    first([
        ("comment", new.comment.is_some() && new.comment != old.comment && new.name != DEFAULT_DATABASE),
        ("properties", lacks_any(&old.properties, &new.properties)),
    ])
}

pub(super) fn of_tables(new: &Table, old: &Table) -> Option<&'static str> {
    first([
        ("partition keys", new.partition_keys != old.partition_keys),
        ("columns", new.layout.columns != old.layout.columns),
        ("format", new.layout.stored_as != old.layout.stored_as || new.format().ok() != old.format().ok()),
        ("buckets", new.layout.buckets != old.layout.buckets),
        ("folder", new.location != old.location),
        ("comment", new.comment != old.comment),
        ("properties", lacks_any(&old.properties_of(&old.layout), &new.properties_of(&new.layout))),
        ("constraints", new.notes.constraints != old.notes.constraints),
        ("skew", new.notes.skew != old.notes.skew),
    ])
}

pub(super) fn of_views(new: &View, old: &View) -> Option<&'static str> {
    first([
        ("query", new.expanded_text != old.expanded_text),
        ("columns", new.all_columns() != old.all_columns()),
        ("partitions", new.partitions != old.partitions),
        ("properties", lacks_any(&old.properties, &new.properties)),
    ])
}

pub(super) fn of_partitions(table: &Table, new: &Partition, old: &Partition) -> Option<&'static str> {
    first([
        ("folder", new.location != old.location),
        ("columns", new.layout.columns != old.layout.columns),
        ("format", table.format_of(&new.layout).ok() != table.format_of(&old.layout).ok()),
        ("buckets", new.layout.buckets != old.layout.buckets),
    ])
}
