//! What the suite for all catalogs cannot see: the server's own form of things, and what it does to files.

use skep_types::{Column, HiveType};
use tempfile::TempDir;
use uuid::Uuid;

use super::tests::{open, plain_table};
use super::{Metastore, wire};
use crate::CatalogChange::*;
use crate::{Catalog, CatalogChange, Database, Location, Note, Rule, Table, TableKind, TableName};

struct Site {
    metastore: Metastore,
    database: Database,
    _home: TempDir,
}

impl Site {
    /// Nobody is at the first address.
    fn new(version: u8) -> Self {
        let uri = std::env::var(format!("SKEP_TEST_METASTORE_{version}")).unwrap();
        let (metastore, _home) = open(&format!("thrift://127.0.0.1:1,{uri}"));
        let database = Database::new(&format!("forms_{}", Uuid::new_v4().simple()));
        let site = Self { metastore, database: Database { comment: Some("订单".to_owned()), ..database }, _home };
        site.apply([PutDatabase(site.database.clone())]);
        site
    }

    #[track_caller]
    fn apply<const N: usize>(&self, changes: [CatalogChange; N]) {
        self.metastore.check(&changes).unwrap();
        (0..2).for_each(|_| self.metastore.apply(&changes).unwrap());
    }

    fn stored(&self, name: &TableName) -> wire::Table {
        self.metastore.client.table(name).unwrap().unwrap()
    }

    fn partitioned(&self, name: &str, day: &str) -> (Table, Location) {
        let keys = vec![Column::new("day", HiveType::String)];
        let table = Table { partition_keys: keys, ..plain_table(&self.database, name) };
        let folder = table.location.join(&format!("day={day}"));
        let partitions = vec![(vec![day.to_owned()], folder.clone())];
        let put = PutPartitions { table: table.name.clone(), layout: table.layout.clone(), partitions };
        self.apply([PutTable(table.clone()), put]);
        (table, folder)
    }

    /// Gives the table and its partition what other programs would.
    fn annotate(&self, name: &TableName, day: &str) {
        let client = &self.metastore.client;
        let marks = [("theirs", "1"), ("numRows", "5"), ("spark.sql.statistics.numRows", "5"), ("totalSize", "9")];
        let claim = ("COLUMN_STATS_ACCURATE", r#"{"BASIC_STATS":"true","COLUMN_STATS":{"id":"true"}}"#);
        let marks = marks.into_iter().chain([claim]).map(|(key, value)| (key.to_owned(), value.to_owned()));
        let mut table = self.stored(name);
        table.parameters.extend(marks.clone());
        table.storage.parameters.extend(marks.clone().take(1));
        client.alter_table(name, table).unwrap();
        if let Some(mut partition) = self.partition(name, day) {
            partition.parameters.extend(marks);
            client.alter_partitions(name, &[partition]).unwrap();
        }
    }

    fn partition(&self, name: &TableName, day: &str) -> Option<wire::Partition> {
        self.metastore.partitioned_table(name).unwrap()?;
        self.metastore.client.partition(name, &[day.to_owned()]).unwrap()
    }

    fn exists(&self, location: &Location) -> bool {
        self.metastore.storage.stat(location).unwrap().is_some()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let _ = self.metastore.client.run("drop_database", &[&self.database.name, &false, &true], &[]);
    }
}

fn renames_keep_foreign_properties_and_no_file_moves_or_goes(site: &Site) {
    let (table, folder) = site.partitioned("a", "华北");
    let file = folder.join("rows");
    site.metastore.storage.put_new(&file, b"1").unwrap();
    site.annotate(&table.name, "华北");
    let mut read = site.metastore.table(&table.name).unwrap().unwrap();
    assert_eq!(read.kind, TableKind::Managed);
    for (name, location) in [("b", table.location.clone()), ("c", site.database.table_location("c"))] {
        let to = Table { name: TableName::new(&site.database.name, name), location, ..read.clone() };
        site.apply([RenameTable { from: read.name, to: to.clone() }]);
        read = site.metastore.table(&to.name).unwrap().unwrap();
        assert_eq!(read, to);
        assert!(site.exists(&file));
    }
    let (name, stored) = (read.name, site.stored(&TableName::new(&site.database.name, "c")));
    assert_eq!((stored.get("numRows"), stored.storage.parameters.len()), (Some("5"), 1));
    let (from, to) = ((name.clone(), vec!["华北".to_owned()]), (name.clone(), vec!["2".to_owned()]));
    site.apply([MovePartition { from, to, location: folder }]);
    assert_eq!(site.partition(&name, "2").unwrap().parameters["theirs"], "1");
    site.apply([DropPartition { table: name.clone(), values: vec!["2".to_owned()] }]);
    site.apply([PutTable(table.clone()), DropTable(table.name), DropTable(name)]);
    site.apply([DropDatabase(site.database.name.clone())]);
    assert!(site.exists(&file));
}

fn new_files_clear_statistics_and_nothing_else(site: &Site) {
    let (whole, (parted, folder)) = (plain_table(&site.database, "whole"), site.partitioned("parted", "1"));
    site.apply([PutTable(whole.clone())]);
    for (table, folder) in [(&whole, whole.location.clone()), (&parted, folder)] {
        site.annotate(&table.name, "1");
        site.apply([FilesChanged { table: table.name.clone(), folders: vec![folder] }]);
        let partition = site.partition(&table.name, "1").map(|partition| partition.parameters);
        for parameters in partition.iter().chain([&site.stored(&table.name).parameters]) {
            assert!(parameters.contains_key("theirs"));
            assert!(!parameters.keys().any(|key| super::statistics::is_statistic(key)), "{parameters:?}");
        }
    }
}

fn what_the_server_would_refuse_is_refused_first(site: &Site) {
    let table = plain_table(&site.database, "t");
    site.apply([PutTable(table.clone())]);
    let edited = |edit: fn(&mut Table)| {
        let mut table = table.clone();
        edit(&mut table);
        PutTable(table)
    };
    let partitions = vec![(vec!["长".repeat(800)], table.location.join("x"))];
    for change in [
        edited(|table| table.name.table = "订单".to_owned()),
        edited(|table| table.layout.columns[1].hive_type = HiveType::Int),
        edited(|table| table.layout.columns[1].comment = Some("长".repeat(5000))),
        edited(|table| table.partition_keys.push(Column::new("k", HiveType::Int))),
        PutPartitions { table: site.partitioned("p", "1").0.name, layout: table.layout.clone(), partitions },
    ] {
        let changes = [change];
        assert!(site.metastore.check(&changes).is_err(), "{changes:?}");
    }
    assert_eq!(site.metastore.client.table_names(&site.database.name).unwrap().len(), 2);
}

fn constraints_are_the_servers_own_and_survive_new_columns(site: &Site) {
    let mut table = plain_table(&site.database, "t");
    let note = |clause: &str, rule| Note { columns: vec!["id".to_owned()], clause: clause.to_owned(), rule };
    table.notes.constraints = vec![
        (None, note("PRIMARY KEY (`id`) DISABLE NOVALIDATE RELY", None)),
        (None, note("NOT NULL", Some(Rule::NotNull))),
        (None, note("DEFAULT 7", Some(Rule::Default("7".to_owned())))),
    ];
    let mut child = plain_table(&site.database, "child");
    let key = format!("FOREIGN KEY (`id`) REFERENCES `{}`.`t`(`id`) DISABLE NOVALIDATE", site.database.name);
    child.notes.constraints = vec![(None, note(&key, None))];
    for round in 0..2 {
        table.layout.columns.insert(0, Column::new(format!("c{}", table.layout.columns.len()), HiveType::Int));
        table.layout.columns.iter_mut().for_each(|column| column.hive_type = HiveType::Int);
        site.apply([PutTable(table.clone())]);
        assert_eq!(site.metastore.table(&table.name).unwrap().unwrap().notes.constraints, table.notes.constraints);
        if round == 0 {
            site.apply([PutTable(child.clone())]);
        }
        let stored = site.stored(&table.name);
        let is_hive_2 = stored.catalog.is_none();
        let kept = if is_hive_2 && round > 0 { &[][..] } else { &child.notes.constraints };
        assert_eq!(site.metastore.table(&child.name).unwrap().unwrap().notes.constraints, kept);
        assert_eq!(stored.get(super::constraints::UNSERVED).is_some(), is_hive_2);
    }
    site.apply([DropTable(table.name), DropTable(child.name)]);
}

macro_rules! on_each_version {
    ($($check:ident),*) => {$(
        #[test]
        #[ignore = "run by scripts/interop cluster"]
        fn $check() {
            std::thread::scope(|scope| {
                for version in [2, 3, 4] {
                    let thread = std::thread::Builder::new().name(format!("Hive {version}"));
                    thread.spawn_scoped(scope, move || super::$check(&super::Site::new(version))).unwrap();
                }
            });
        }
    )*};
}

mod versions {
    on_each_version!(
        renames_keep_foreign_properties_and_no_file_moves_or_goes,
        new_files_clear_statistics_and_nothing_else,
        what_the_server_would_refuse_is_refused_first,
        constraints_are_the_servers_own_and_survive_new_columns
    );
}
