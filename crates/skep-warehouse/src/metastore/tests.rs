//! What needs no server: translations, and a server that is not there.

use std::io::Read;
use std::net::TcpListener;
use std::sync::Arc;

use skep_config::Config;
use skep_formats::{Properties, Serde, StoredAs};
use skep_types::{Column, HiveType};
use tempfile::TempDir;

use super::{Metastore, spark, wire};
use crate::storage::Stores;
use crate::{BucketHash, Catalog, Database, Layout, Table, TableKind};

pub(super) fn open(uris: &str) -> (Metastore, TempDir) {
    let home = TempDir::new().unwrap();
    let config = Config::load_from(home.path()).unwrap();
    (Metastore::new(&config, uris, Arc::new(Stores::new(&config))).unwrap(), home)
}

pub(super) fn plain_table(database: &Database, name: &str) -> Table {
    let columns = vec![Column::new("id", HiveType::Int), Column::new("name", HiveType::String)];
    Table::new(database, name, Layout::new(columns, StoredAs::Text, Properties::new()))
}

/// A table as the server would have it, with these parameters.
fn stored(metastore: &Metastore, parameters: &[(&str, &str)]) -> wire::Table {
    let mut stored = metastore.written_table(None, &plain_table(&Database::new("d"), "t")).unwrap();
    parameters.iter().for_each(|(key, value)| stored.set(key, value));
    stored
}

#[test]
fn what_would_be_misread_is_refused_by_name() {
    let (metastore, _home) = open("thrift://127.0.0.1:1");
    for (parameter, named) in [
        (("transactional", "TRUE"), "ACID"),
        (("table_type", "ICEBERG"), "Iceberg"),
        (("spark.sql.sources.provider", "delta"), "Delta"),
        (("spark.sql.sources.provider", "org.apache.hudi"), "Hudi"),
        (("spark.sql.sources.provider", "jdbc"), "USING jdbc"),
        (("storage_handler", "a.HBaseStorageHandler"), "a.HBaseStorageHandler"),
    ] {
        let error = metastore.read_table(&stored(&metastore, &[parameter])).unwrap_err().to_string();
        assert!(error.contains("d.t") && error.contains(named), "{error}");
    }
    let mut table = stored(&metastore, &[]);
    table.storage.serde.class = Some("a.Serde".to_owned());
    assert!(metastore.read_table(&table).unwrap_err().to_string().contains("a.Serde"));
    table.storage.columns[0].type_text = "uniontype<int>".to_owned();
    assert!(metastore.read_table(&table).unwrap_err().to_string().contains("`id` has the type uniontype<int>"));
}

#[test]
fn a_table_from_before_hive_3_has_javas_hash() {
    let (metastore, _home) = open("thrift://127.0.0.1:1");
    let mut table = stored(&metastore, &[]);
    (table.storage.bucket_count, table.storage.bucket_columns) = (4, vec!["ID".to_owned()]);
    assert_eq!(metastore.read_table(&table).unwrap().layout.buckets.unwrap().hash, BucketHash::Java);
}

#[test]
fn only_hive_4_purges_an_external_table() {
    let (metastore, _home) = open("thrift://127.0.0.1:1");
    let mut table = stored(&metastore, &[("EXTERNAL", "TRUE"), ("external.table.purge", "true")]);
    assert_eq!(metastore.read_table(&table).unwrap().kind, TableKind::External);
    table.id = Some(1);
    assert_eq!(metastore.read_table(&table).unwrap().kind, TableKind::Managed);
}

#[test]
fn sparks_table_is_read_from_its_properties_and_its_schema_follows_a_change() {
    let (metastore, _home) = open("thrift://127.0.0.1:1");
    let schema = r#"{"type":"struct","fields":[{"name":"userId","type":"long","nullable":false,"metadata":{"x":1}},
        {"name":"Day","type":"string","nullable":true,"metadata":{"__CHAR_VARCHAR_TYPE_STRING":"varchar(8)"}}]}"#;
    let mut table = stored(
        &metastore,
        &[
            ("spark.sql.sources.provider", "CSV"),
            ("spark.sql.sources.schema", schema),
            ("spark.sql.sources.schema.partCol.0", "Day"),
            ("spark.sql.partitionProvider", "catalog"),
        ],
    );
    table.storage.serde.parameters.extend([("path".into(), "file:/real".into()), ("header".into(), "true".into())]);
    let mut read = metastore.read_table(&table).unwrap();
    assert_eq!((read.layout.stored_as, read.location.path()), (StoredAs::Lines(Serde::SparkCsv), "/real"));
    assert_eq!(read.layout.serde_properties["skip.header.line.count"], "1");
    assert_eq!(read.all_columns(), [Column::new("userid", HiveType::BigInt), Column::new("day", HiveType::Varchar(8))]);

    let nested = HiveType::Array(Box::new(HiveType::Struct(vec![("名".to_owned(), HiveType::Char(2))])));
    read.layout.columns.push(Column { comment: Some("注".repeat(2000)), ..Column::new("tags", nested) });
    let written = metastore.written_table(Some(&table), &read).unwrap();
    assert_eq!(metastore.read_table(&written).unwrap(), read);
    assert_eq!(written.get("spark.sql.sources.schema.numParts"), Some("2"));
    let first = written.get("spark.sql.sources.schema.part.0").unwrap();
    assert!(first.contains(r#""userId""#) && first.contains(r#""nullable":false"#));

    table.set("spark.sql.sources.schema.numBuckets", 4);
    assert!(spark::check_writable(&table).is_err());
    table.set("spark.sql.partitionProvider", "filesystem");
    assert!(metastore.read_table(&table).unwrap_err().hints()[0].contains("MSCK"));
}

#[test]
fn every_server_is_tried_a_few_times_and_named() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let rude = format!("thrift://{}", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        listener.incoming().take(4).for_each(|stream| stream.unwrap().read_exact(&mut [0; 4]).unwrap());
    });
    let (metastore, _home) = open(&format!("thrift://127.0.0.1:1,{rude}"));
    let error = metastore.database_names().unwrap_err().to_string();
    assert!(error.contains("thrift://127.0.0.1:1: ") && error.contains(&rude), "{error}");
    server.join().unwrap();
}
