//! Spark's datasource tables, whose real definition is in their properties.

use skep_error::{Error, Result};
use skep_formats::{Properties, Serde, StoredAs, TextFormat};
use skep_types::Column;
use skep_types::java::zone::Zone;

use super::{layouts, patch, spark_schema, wire};
use crate::providers::{self, OVERWRITE_MODE};
use crate::{Layout, Table, classes};

const PROVIDER: &str = "spark.sql.sources.provider";
const PARTITION_PROVIDER: &str = "spark.sql.partitionProvider";
const KEY_COUNT: &str = "spark.sql.sources.schema.numPartCols";
const KEY: &str = "spark.sql.sources.schema.partCol";
const BUCKET_COUNT: &str = "spark.sql.sources.schema.numBuckets";
const PATH: &str = "path";
/// These choose the files that are read.
const FILE_OPTIONS: [&str; 3] = ["pathglobfilter", "modifiedbefore", "modifiedafter"];

pub(super) fn is_own_property(key: &str) -> bool {
    key.starts_with("spark.sql.sources.") || [PARTITION_PROVIDER, "spark.sql.create.version"].contains(&key)
}

pub(super) fn provider(stored: &wire::Table) -> Option<&str> {
    stored.get(PROVIDER).filter(|provider| !provider.eq_ignore_ascii_case("hive"))
}

/// The provider of a layout that Spark could not read through Hive's classes.
pub(super) fn provider_for(layout: &Layout) -> Option<&'static str> {
    match layout.stored_as {
        StoredAs::Lines(Serde::SparkCsv) => Some("csv"),
        StoredAs::Lines(Serde::Json) if layout.serde_properties.contains_key(OVERWRITE_MODE) => Some("json"),
        _ => None,
    }
}

/// Where Hive cannot read a table, its location is a placeholder.
pub(super) fn path(stored: &wire::Table) -> Option<&str> {
    let mut options = stored.storage.serde.parameters.iter();
    provider(stored).and(options.find(|(key, _)| key.eq_ignore_ascii_case(PATH))).map(|(_, path)| path.as_str())
}

pub(super) fn follow_location(written: &mut wire::Table) {
    if provider(written).is_some() {
        let wire::Storage { serde, location, .. } = &mut written.storage;
        serde.parameters.retain(|key, _| !key.eq_ignore_ascii_case(PATH));
        serde.parameters.extend(location.clone().map(|location| (PATH.to_owned(), location)));
    }
}

/// The layout and the partition keys. Spark's buckets are not Hive's, so the files are read as if there were none.
pub(super) fn read(stored: &wire::Table, provider: &str) -> Result<(Layout, Vec<Column>)> {
    let name = provider.to_lowercase();
    let name = name.trim_start_matches("org.apache.spark.sql.").trim_start_matches("com.databricks.spark.");
    let (stored_as, mut properties) = providers::format(name).ok_or_else(|| {
        Error::unsupported(format!("Spark's tables USING {provider} are not supported"))
            .hint("copy the rows into a table USING parquet, in Spark")
    })?;
    let is_text = matches!(stored_as, StoredAs::Lines(_));
    if is_text && let Zone::Named(zone) = Zone::of_machine() {
        properties.insert(TextFormat::TIME_ZONE.to_owned(), zone.name().to_owned());
    }
    for (key, value) in &stored.storage.serde.parameters {
        let option = key.to_lowercase();
        match providers::property(name, &option, value) {
            _ if [PATH, "serialization.format"].contains(&option.as_str()) => {}
            Ok(property) => properties.extend(property.map(|(key, value)| (key.to_owned(), value))),
            Err(_) if key.contains('.') => _ = properties.insert(key.clone(), value.clone()),
            Err(error) if is_text || FILE_OPTIONS.contains(&option.as_str()) => return Err(error),
            // The other formats say in each file how to read it.
            Err(_) => {}
        }
    }
    let (mut columns, mut keys) = (spark_schema::read(stored)?, Vec::new());
    for name in (0..).map_while(|index| stored.get(&format!("{KEY}.{index}"))) {
        let position = columns.iter().position(|column| column.is_named(name));
        let missing = || Error::invalid(format!("Spark's schema lacks the partition key `{name}`"));
        keys.push(columns.remove(position.ok_or_else(missing)?));
    }
    if !keys.is_empty() && stored.get(PARTITION_PROVIDER) != Some("catalog") {
        return Err(Error::unsupported(
            "Spark finds its partitions by listing folders, and the metastore has none of them",
        )
        .hint(format!("run MSCK REPAIR TABLE {} once, in Spark", stored.name())));
    }
    Ok((Layout::new(columns, stored_as, properties), keys))
}

/// With these, Hive fails on the files, and does not misread them.
pub(super) fn write_neutral_classes(storage: &mut wire::Storage) {
    storage.serde.class = Some(classes::classes(StoredAs::Text).serde.to_owned());
    storage.input_format = Some("org.apache.hadoop.mapred.SequenceFileInputFormat".to_owned());
    storage.output_format = Some("org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat".to_owned());
    storage.bucket_count = -1;
}

pub(super) fn write(written: &mut wire::Table, old: Option<&Table>, new: &Table) -> Result<()> {
    let changes_format = |old: &Table| old.layout.stored_as != new.layout.stored_as || provider(written).is_none();
    if old.is_some_and(changes_format) || new.layout.buckets.is_some() {
        return Err(Error::unsupported("one of Spark's own tables cannot get another format, or Hive's buckets")
            .hint("create a new table with STORED AS, and copy the rows"));
    }
    if old.is_none() {
        write_neutral_classes(&mut written.storage);
        written.set(PROVIDER, provider_for(&new.layout).unwrap_or_default());
        spark_schema::write(written, &new.all_columns());
        if !new.partition_keys.is_empty() {
            written.set(PARTITION_PROVIDER, "catalog");
            written.set(KEY_COUNT, new.partition_keys.len());
        }
        new.partition_keys
            .iter()
            .enumerate()
            .for_each(|(index, key)| written.set(&format!("{KEY}.{index}"), &key.name));
    }
    let columns = &mut written.storage.columns;
    if old.is_none_or(|old| old.layout.columns != new.layout.columns && !is_placeholder(columns)) {
        layouts::write_columns(columns, &new.layout.columns);
    }
    let options = |table: &Table| -> Properties { providers::with_options(&table.layout.serde_properties) };
    patch(&mut written.storage.serde.parameters, &old.map(options).unwrap_or_default(), &options(new));
    Ok(())
}

fn is_placeholder(columns: &[wire::Field]) -> bool {
    columns.len() <= 1 && columns.iter().all(|column| column.name == "col" && column.type_text == "array<string>")
}

/// Refuses files that Spark would fail on or misread.
pub(super) fn check_writable(stored: &wire::Table) -> Result<()> {
    let Some(provider) = provider(stored) else { return Ok(()) };
    let what = if stored.get(BUCKET_COUNT).is_some() {
        "Spark's buckets"
    } else if provider.to_lowercase().ends_with("json") && spark_schema::has_capitals(stored) {
        "JSON keys with capital letters"
    } else {
        return Ok(());
    };
    Err(Error::unsupported(format!("it has {what}, which skep reads but does not write"))
        .hint("write to it with Spark"))
}
