//! Every catalog's partitions.

use skep_formats::StoredAs;
use skep_types::{Column, HiveType};
use skep_warehouse::CatalogChange::{self, *};
use skep_warehouse::KeyTest::{self, *};
use skep_warehouse::{DEFAULT_PARTITION, KeyFilter, Location, Partition, Table, partition_name};

use crate::catalogs::Site;

/// `a|b` stands for the values of two keys.
fn values(text: &str) -> Vec<String> {
    text.split('|').map(str::to_owned).collect()
}

fn folder(table: &Table, text: &str) -> Location {
    table.location.join(&partition_name(&table.partition_keys, &values(text)))
}

fn put(table: &Table, texts: &[impl AsRef<str>]) -> CatalogChange {
    let partitions = texts.iter().map(|text| (values(text.as_ref()), folder(table, text.as_ref()))).collect();
    PutPartitions { table: table.name.clone(), layout: table.layout.clone(), partitions }
}

fn texts(partitions: Vec<Partition>) -> Vec<String> {
    let mut texts: Vec<_> = partitions.iter().map(|partition| partition.values.join("|")).collect();
    texts.sort();
    texts
}

fn listed(site: &Site, table: &Table) -> Vec<String> {
    texts(site.catalog().partitions(&table.name).unwrap())
}

fn find(site: &Site, table: &Table, text: &str) -> Option<Partition> {
    site.catalog().partition(&table.name, &values(text)).unwrap()
}

fn filtered(site: &Site, table: &Table, tests: Vec<(usize, KeyTest)>) -> Vec<String> {
    let filters: Vec<_> = tests.into_iter().map(|(key, test)| KeyFilter { key, test }).collect();
    texts(site.catalog().partitions_where(table, &filters).unwrap())
}

pub(crate) fn awkward_values_read_back(site: &Site) {
    let mut awkward = vec![
        "华北",
        "a/b=c",
        "08:00",
        "100%",
        "%41",
        "it's",
        "\"q\"",
        "'\"",
        "back\\slash",
        "end\\",
        "a b",
        "a+b",
        ".*",
        "a_c",
        "abc",
        "ABC",
        "..",
        "#?[]{}^",
        "x\" or k0 != \"",
        "😀",
        DEFAULT_PARTITION,
    ];
    awkward.sort_unstable();
    let table = site.table("t", &[HiveType::String]);
    site.apply([PutTable(table.clone()), put(&table, &awkward)]);
    assert_eq!(listed(site, &table), awkward);
    let mut all_values = site.catalog().partition_values(&table).unwrap().concat();
    all_values.sort();
    assert_eq!(all_values, awkward);
    for value in &awkward {
        assert_eq!(find(site, &table, value).map(|found| found.location), Some(folder(&table, value)));
        assert!(filtered(site, &table, vec![(0, OneOf(values(value)))]).contains(&(*value).to_owned()), "{value}");
    }
    while let Some(value) = awkward.pop() {
        site.apply([DropPartition { table: table.name.clone(), values: values(value) }]);
        assert_eq!(listed(site, &table), awkward);
    }
}

pub(crate) fn a_partition_keeps_its_own_layout_and_folder(site: &Site) {
    let old = site.table("t", &[HiveType::String]);
    let mut new = old.clone();
    new.layout.stored_as = StoredAs::Parquet;
    new.layout.columns.push(Column::new("b", HiveType::Date));
    site.apply([PutTable(old.clone()), put(&old, &["1", "2"])]);
    site.apply([PutTable(new.clone()), put(&new, &["2", "3"])]);
    for (value, table) in [("1", &old), ("2", &new), ("3", &new)] {
        let layout = find(site, table, value).unwrap().layout;
        assert_eq!((layout.stored_as, &layout.columns), (table.layout.stored_as, &table.layout.columns));
    }

    let away = site.database.location.join("别处/deep");
    let partitions = vec![(values("3"), away.clone())];
    site.apply([PutPartitions { table: new.name.clone(), layout: new.layout.clone(), partitions }]);
    site.apply([FilesChanged { table: new.name.clone(), folders: vec![away.clone(), folder(&old, "1")] }]);
    assert_eq!(find(site, &new, "3").unwrap().location, away);
    let near = |folder: &Location| {
        let near = site.catalog().partitions_near(folder).unwrap().into_iter();
        near.filter(|(name, ..)| *name == new.name).map(|(_, values, _)| values.concat()).collect::<Vec<_>>()
    };
    assert_eq!(near(&new.location), ["1", "2"]);
    assert_eq!(near(&folder(&new, "2").join("inside")), ["2"]);
    assert!(near(&folder(&new, "22")).is_empty());
    assert_eq!(near(&site.database.location), ["1", "2", "3"]);
}

pub(crate) fn filters_never_lose_a_partition(site: &Site) {
    let table = site.table("t", &[HiveType::String, HiveType::Int, HiveType::Date, HiveType::Varchar(9)]);
    let nulls = [DEFAULT_PARTITION; 4].join("|");
    let all = [
        "B|9|2024-02-29|x",
        "a|10|2024-03-01|y",
        "华|-1|1500-01-01|z",
        "😀|03|9999-12-31|x",
        "Ａ|3|2024-03-01|x",
        &nulls,
    ];
    site.apply([PutTable(table.clone()), put(&table, &all)]);
    let (least, most) = (|text: &str| AtLeast(text.to_owned()), |text: &str| AtMost(text.to_owned()));
    for (tests, needed) in [
        (vec![], &[0, 1, 2, 3, 4, 5][..]),
        (vec![(0, OneOf(values("a|华|none")))], &[1, 2]),
        (vec![(0, most("a"))], &[0, 1, 5]),
        (vec![(0, least("Ａ"))], &[3, 4]),
        (vec![(1, OneOf(values("3")))], &[3, 4]),
        (vec![(1, OneOf(values("03")))], &[3]),
        (vec![(1, least("9"))], &[0, 1]),
        (vec![(1, most("-1"))], &[2]),
        (vec![(1, OneOf(vec!["9".into(), DEFAULT_PARTITION.into()]))], &[0, 5]),
        (vec![(2, least("2024-03-01")), (2, most("2024-12-31"))], &[1, 4]),
        (vec![(2, OneOf(values("1500-01-01")))], &[2]),
        (vec![(2, OneOf(values(DEFAULT_PARTITION)))], &[5]),
        (vec![(3, OneOf(values("x"))), (1, least("4"))], &[0]),
        (vec![(0, OneOf(Vec::new()))], &[]),
    ] {
        let found = filtered(site, &table, tests.clone());
        assert!(needed.iter().all(|&index| found.iter().any(|text| text == all[index])), "{tests:?}: {found:?}");
    }
}

pub(crate) fn partitions_follow_renames_and_moves(site: &Site) {
    let [old, new, other] = ["old", "new", "other"].map(|name| site.table(name, &[HiveType::String]));
    let away = site.database.location.join("away");
    let partitions = vec![(values("3"), away.clone())];
    site.apply([PutTable(old.clone()), PutTable(other.clone()), put(&old, &["1", "二"])]);
    site.apply([PutPartitions { table: old.name.clone(), layout: old.layout.clone(), partitions }]);
    site.apply([RenameTable { from: old.name.clone(), to: new.clone() }]);
    site.assert_has(&new);
    assert_eq!((site.catalog().table(&old.name).unwrap(), listed(site, &old)), (None, vec![]));
    assert_eq!(["二", "3"].map(|value| find(site, &new, value).unwrap().location), [folder(&new, "二"), away]);

    let moved = |from: &str, table: &Table, to: &str| MovePartition {
        from: (new.name.clone(), values(from)),
        to: (table.name.clone(), values(to)),
        location: folder(table, to),
    };
    site.apply([moved("1", &new, "一"), moved("二", &other, "二")]);
    assert_eq!((listed(site, &new), listed(site, &other)), (values("3|一"), values("二")));
    assert_eq!(find(site, &new, "一").unwrap().location, folder(&new, "一"));
    assert_eq!(find(site, &other, "二").unwrap().location, folder(&other, "二"));
}

pub(crate) fn a_table_that_is_made_anew_has_only_its_new_partitions(site: &Site) {
    let (old, new) = (site.table("t", &[HiveType::String]), site.table("t", &[HiveType::Int, HiveType::Date]));
    site.apply([PutTable(old.clone()), put(&old, &["a"])]);
    site.apply([DropTable(old.name.clone()), PutTable(new.clone()), put(&new, &["1|2024-03-01"])]);
    site.assert_has(&new);
    assert_eq!(listed(site, &new), ["1|2024-03-01"]);
}

pub(crate) fn thousands_are_added_listed_and_filtered(site: &Site) {
    let table = site.table("t", &[HiveType::String, HiveType::Int]);
    let all: Vec<_> = (1000..1210).flat_map(|day| (0..10).map(move |hour| format!("{day}|{hour}"))).collect();
    site.apply([PutTable(table.clone()), put(&table, &all)]);
    assert_eq!(listed(site, &table), all);
    assert_eq!(site.catalog().partition_values(&table).unwrap().len(), all.len());
    assert_eq!(filtered(site, &table, vec![(0, OneOf(values("1007")))]), all[70..80]);
    assert_eq!(
        filtered(site, &table, vec![(0, AtLeast("1208".into())), (1, AtMost("0".into()))]),
        ["1208|0", "1209|0"]
    );
    let many = (1200..2200).map(|day| day.to_string()).collect();
    assert_eq!(filtered(site, &table, vec![(0, OneOf(many))]), all[2000..]);
}
