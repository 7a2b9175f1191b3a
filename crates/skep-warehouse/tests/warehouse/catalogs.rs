//! What every catalog must do. The checks are in `catalogs_tables.rs` and `catalogs_partitions.rs`.

use std::fs;

use skep_formats::{Properties, StoredAs};
use skep_types::{Column, HiveType};
use skep_warehouse::{Catalog, CatalogChange, DEFAULT_DATABASE, Database, Layout, Table, TableName, Warehouse};
use tempfile::TempDir;
use uuid::Uuid;

use crate::fixture;

/// A catalog, and a database in it that is one test's own.
pub(crate) struct Site {
    warehouse: Warehouse,
    pub(crate) database: Database,
    _home: TempDir,
}

impl Site {
    fn new(uri: &str) -> Self {
        let home = TempDir::new().unwrap();
        fs::write(home.path().join("config.toml"), format!("[catalog]\nuri = {uri:?}")).unwrap();
        let warehouse = fixture::open(home.path());
        let name = format!("suite_{}", Uuid::new_v4().simple());
        let location = warehouse.database(DEFAULT_DATABASE).unwrap().location.join(&format!("{name}.db"));
        let site = Self { warehouse, database: Database { location, ..Database::new(&name) }, _home: home };
        site.apply([CatalogChange::PutDatabase(site.database.clone())]);
        site
    }

    pub(crate) fn catalog(&self) -> &dyn Catalog {
        self.warehouse.catalog()
    }

    /// Twice, as recovery may.
    #[track_caller]
    pub(crate) fn apply(&self, changes: impl IntoIterator<Item = CatalogChange>) {
        let changes = Vec::from_iter(changes);
        self.catalog().check(&changes).unwrap();
        self.catalog().apply(&changes).unwrap();
        self.catalog().apply(&changes).unwrap();
    }

    pub(crate) fn name(&self, name: &str) -> TableName {
        TableName::new(&self.database.name, name)
    }

    /// A definition with the keys `k0`, `k1` and so on.
    pub(crate) fn table(&self, name: &str, keys: &[HiveType]) -> Table {
        let layout = Layout::new(vec![Column::new("a", HiveType::Int)], StoredAs::Text, Properties::new());
        let keys = keys.iter().enumerate().map(|(index, key)| Column::new(format!("k{index}"), key.clone()));
        Table { partition_keys: keys.collect(), ..Table::new(&self.database, name, layout) }
    }

    /// A catalog may set the time and the owner, and add properties of its own.
    #[track_caller]
    pub(crate) fn assert_has(&self, table: &Table) {
        let mut stored = self.catalog().table(&table.name).unwrap().unwrap();
        stored.created = table.created;
        stored.notes.owner = stored.notes.owner.filter(|_| table.notes.owner.is_some());
        stored.properties.retain(|key, _| table.properties.contains_key(key));
        stored.layout.serde_properties.retain(|key, _| table.layout.serde_properties.contains_key(key));
        assert_eq!(&stored, table);
        let whole = self.catalog().table(&table.name).unwrap().unwrap();
        assert_eq!(whole.format().unwrap(), table.format().unwrap());
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let tables = self.catalog().table_names(&self.database.name).unwrap_or_default();
        let tables = tables.iter().map(|name| CatalogChange::DropTable(self.name(name)));
        let changes: Vec<_> = tables.chain([CatalogChange::DropDatabase(self.database.name.clone())]).collect();
        let _ = self.catalog().apply(&changes);
    }
}

pub(crate) fn properties<const N: usize>(pairs: [(&str, &str); N]) -> Properties {
    pairs.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

macro_rules! suite {
    ($($file:ident::$check:ident,)*) => {
        suite!(@module embedded, "embedded", cfg(test); $($file::$check)*);
        suite!(@module cluster_2, &super::uri(2), ignore = "run by scripts/interop cluster"; $($file::$check)*);
        suite!(@module cluster_3, &super::uri(3), ignore = "run by scripts/interop cluster"; $($file::$check)*);
        suite!(@module cluster_4, &super::uri(4), ignore = "run by scripts/interop cluster"; $($file::$check)*);
    };
    (@module $module:ident, $uri:expr, $attribute:meta; $($file:ident::$check:ident)*) => {
        mod $module {$(
            #[test]
            #[$attribute]
            fn $check() {
                crate::$file::$check(&super::Site::new($uri));
            }
        )*}
    };
}

fn uri(version: u8) -> String {
    crate::stores::variable(&format!("SKEP_TEST_METASTORE_{version}"))
}

suite! {
    catalogs_tables::what_is_missing_is_none_or_empty,
    catalogs_tables::a_database_is_replaced_and_dropped_once_it_has_no_table,
    catalogs_tables::every_type_and_format_reads_back,
    catalogs_tables::all_of_a_definition_reads_back_and_can_be_replaced,
    catalogs_tables::views_and_functions_are_kept_apart_from_tables,
    catalogs_partitions::awkward_values_read_back,
    catalogs_partitions::a_partition_keeps_its_own_layout_and_folder,
    catalogs_partitions::filters_never_lose_a_partition,
    catalogs_partitions::partitions_follow_renames_and_moves,
    catalogs_partitions::a_table_that_is_made_anew_has_only_its_new_partitions,
    catalogs_partitions::thousands_are_added_listed_and_filtered,
}
