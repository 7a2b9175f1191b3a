//! Every catalog's databases, tables, views and functions.

use std::collections::BTreeSet;

use skep_formats::{Properties, Serde, StoredAs};
use skep_types::Column;
use skep_types::HiveType::{self, *};
use skep_warehouse::CatalogChange::*;
use skep_warehouse::{
    BucketHash, Buckets, Database, Function, KeyFilter, KeyTest, Layout, Note, Owner, Rule, SortKey, Table, TableKind,
    TableName, View,
};

use crate::catalogs::{Site, properties};

fn view(site: &Site, name: &str) -> View {
    View {
        name: site.name(name),
        original_text: "select * from t where city = '北京'".into(),
        expanded_text: format!("select `t`.`a` from `{}`.`t` where city = '北京'", site.database.name),
        columns: vec![Column { comment: Some("数量".into()), ..Column::new("a", Int) }],
        partition_keys: Vec::new(),
        partitions: BTreeSet::new(),
        properties: properties([("comment", "视图")]),
        created: 0,
    }
}

#[track_caller]
fn assert_has_view(site: &Site, view: &View) {
    let mut stored = View { created: 0, ..site.catalog().view(&view.name).unwrap().unwrap() };
    stored.properties.retain(|key, _| view.properties.contains_key(key));
    assert_eq!(&stored, view);
}

fn functions(site: &Site) -> Vec<Function> {
    site.catalog().functions().unwrap().into_iter().filter(|it| it.name.database == site.database.name).collect()
}

pub(crate) fn what_is_missing_is_none_or_empty(site: &Site) {
    let (catalog, values) = (site.catalog(), vec!["1".to_owned()]);
    for name in [site.name("none"), site.name("没有 a*"), TableName::new("no_such_database", "t")] {
        let table = Table { name: name.clone(), ..site.table("none", &[String]) };
        assert_eq!((catalog.table(&name).unwrap(), catalog.view(&name).unwrap()), (None, None));
        assert_eq!((catalog.partitions(&name).unwrap(), catalog.partition(&name, &values).unwrap()), (vec![], None));
        let filter = KeyFilter { key: 0, test: KeyTest::OneOf(values.clone()) };
        assert_eq!(catalog.partitions_where(&table, &[filter]).unwrap(), []);
        assert!(catalog.partition_values(&table).unwrap().is_empty());
        assert!(catalog.table_names(&name.database).unwrap().is_empty());
        assert!(catalog.view_names(&name.database).unwrap().is_empty());
    }
    assert_eq!(catalog.database("no_such_database").unwrap(), None);
    let none = || site.name("none");
    site.apply([DropTable(none()), DropView(none()), DropFunction(none()), DropDatabase("no_such_database".into())]);
    site.apply([DropPartition { table: none(), values }, FilesChanged { table: none(), folders: Vec::new() }]);
}

pub(crate) fn a_database_is_replaced_and_dropped_once_it_has_no_table(site: &Site) {
    let (catalog, name) = (site.catalog(), &site.database.name);
    let names = catalog.database_names().unwrap();
    assert!(names.is_sorted() && names.contains(name) && names.contains(&"default".to_owned()));
    let database = Database {
        properties: properties([("team", "数据部")]),
        owner: Some(Owner { name: "analysts".into(), kind: "ROLE".into() }),
        ..site.database.clone()
    };
    site.apply([PutDatabase(database.clone())]);
    assert_eq!(catalog.database(name).unwrap(), Some(database));

    let function = Function { name: site.name("f"), class: "a.B".into(), resources: Vec::new() };
    site.apply([PutTable(site.table("t", &[])), PutView(view(site, "v")), PutFunction(function)]);
    site.apply([DropDatabase(name.clone())]);
    assert!(catalog.table(&site.name("t")).unwrap().is_some() && catalog.view(&site.name("v")).unwrap().is_some());
    site.apply([DropTable(site.name("t")), DropDatabase(name.clone())]);
    assert_eq!((catalog.database(name).unwrap(), functions(site)), (None, vec![]));

    site.apply([PutDatabase(Database { comment: Some("订单库".into()), ..site.database.clone() })]);
    assert_eq!(catalog.database(name).unwrap().unwrap().comment.as_deref(), Some("订单库"));
    assert!(catalog.view_names(name).unwrap().is_empty());
}

pub(crate) fn every_type_and_format_reads_back(site: &Site) {
    let point = Struct(vec![("x".into(), Decimal(9, 2)), ("tags".into(), Array(Varchar(3).into()))]);
    let plain = [Boolean, TinyInt, SmallInt, Int, BigInt, Float, Double, Decimal(38, 18), String, Varchar(65535)];
    let others = [Char(255), Binary, Date, Timestamp, Array(point.clone().into()), Map(String.into(), point.into())];
    let column = |(index, hive_type): (usize, HiveType)| Column::new(format!("c{index}"), hive_type);
    let typed: Vec<_> = plain.into_iter().chain(others).enumerate().map(column).collect();
    let mut layouts = vec![
        Layout::new(
            typed.clone(),
            StoredAs::Text,
            properties([("field.delim", "\t"), ("serialization.null.format", "")]),
        ),
        Layout::new(typed.clone(), StoredAs::Text, properties([("field.delim", "\u{1}"), ("line.delim", "\n")])),
        Layout::new(typed.clone(), StoredAs::Parquet, Properties::new()),
        Layout::new(typed, StoredAs::Orc, Properties::new()),
        Layout::new(
            [Int, Date, Array(String.into())].into_iter().enumerate().map(column).collect(),
            StoredAs::Avro,
            Properties::new(),
        ),
    ];
    for serde in Serde::ALL.into_iter().filter(|serde| *serde != Serde::SparkCsv) {
        let given = properties([("input.regex", "(\\S+)"), ("field.delim", "||")]);
        layouts.push(Layout::new(vec![Column::new("line", String)], StoredAs::Lines(serde), given));
    }
    let table = |(index, layout)| Table { layout, ..site.table(&format!("t{index:02}"), &[]) };
    let tables: Vec<_> = layouts.into_iter().enumerate().map(table).collect();
    site.apply(tables.iter().rev().cloned().map(PutTable));
    tables.iter().for_each(|table| site.assert_has(table));

    let names: Vec<_> = tables.iter().map(|table| table.name.table.clone()).collect();
    assert_eq!(site.catalog().table_names(&site.database.name).unwrap(), names);
    let mut locations = site.catalog().table_locations().unwrap();
    locations.retain(|(name, _)| name.database == site.database.name);
    assert_eq!(locations, Vec::from_iter(tables.into_iter().map(|table| (table.name, table.location))));
}

pub(crate) fn all_of_a_definition_reads_back_and_can_be_replaced(site: &Site) {
    let mut table = site.table("orders", &[String, Int]);
    let column = Column { comment: Some("金额, in 'yuan'".into()), ..Column::new("金额", Decimal(16, 2)) };
    table.layout.columns.push(column);
    table.partition_keys[0].comment = Some("日期".into());
    table.comment = Some("订单\n表".into());
    table.properties = properties([("Some.Other.Tool", "{\"键\": 1}"), ("empty", ""), ("long", &"长".repeat(5000))]);
    table.layout.serde_properties = properties([("field.delim", ","), ("unknown.to.skep", "x")]);
    let key = table.layout.columns[0].clone();
    let order = vec![SortKey { column: key.clone(), descending: true }];
    table.layout.buckets = Some(Buckets { count: 4, keys: vec![key], order, hash: BucketHash::Murmur });
    let note = Note { columns: vec!["a".into()], clause: "NOT NULL".into(), rule: Some(Rule::NotNull) };
    table.notes.constraints.push((None, note));
    table.notes.owner = Some(Owner { name: "etl".into(), kind: "USER".into() });
    site.apply([PutTable(table.clone())]);
    site.assert_has(&table);

    table.kind = TableKind::External;
    table.location = site.database.location.join("别处/with space%20#?");
    table.comment = None;
    table.properties.remove("empty");
    table.layout.columns.push(Column::new("added", String));
    table.layout.stored_as = StoredAs::Orc;
    table.layout.buckets.iter_mut().for_each(|buckets| buckets.hash = BucketHash::Java);
    table.notes.constraints.clear();
    site.apply([PutTable(table.clone())]);
    site.assert_has(&table);
    assert!(!site.catalog().table(&table.name).unwrap().unwrap().properties.contains_key("empty"));

    table.kind = TableKind::Managed;
    table.layout.buckets = None;
    site.apply([
        PutTable(table.clone()),
        FilesChanged { table: table.name.clone(), folders: vec![table.location.clone()] },
    ]);
    site.assert_has(&table);
}

pub(crate) fn views_and_functions_are_kept_apart_from_tables(site: &Site) {
    let (catalog, database) = (site.catalog(), &site.database.name);
    let mut parted = view(site, "parted");
    parted.partition_keys.push(Column::new("city", String));
    parted.partitions.extend([vec!["上海".to_owned()], vec!["a/b".to_owned()]]);
    site.apply([PutView(view(site, "v")), PutView(parted.clone()), PutTable(site.table("t", &[]))]);
    assert_has_view(site, &view(site, "v"));
    assert_has_view(site, &parted);
    assert_eq!(catalog.view_names(database).unwrap(), ["parted", "v"]);
    assert_eq!(catalog.table_names(database).unwrap(), ["t"]);
    assert_eq!((catalog.table(&site.name("v")).unwrap(), catalog.view(&site.name("t")).unwrap()), (None, None));
    let outlines = catalog.outlines(database, &|name| name != "v").unwrap();
    let seen = outlines.iter().map(|it| (it.name.as_str(), it.is_view, it.comment.as_deref(), it.columns.len()));
    assert_eq!(BTreeSet::from_iter(seen), [("parted", true, Some("视图"), 2), ("t", false, None, 1)].into());
    site.apply([DropTable(site.name("v")), DropView(site.name("t"))]);
    assert_eq!(catalog.table_names(database).unwrap(), ["t"]);

    parted.partitions.pop_first();
    parted.columns[0].hive_type = Array(Date.into());
    site.apply([PutView(parted.clone()), RenameView { from: site.name("v"), to: view(site, "w") }]);
    assert_has_view(site, &parted);
    assert_has_view(site, &view(site, "w"));
    site.apply([DropView(site.name("parted"))]);
    assert_eq!(catalog.view_names(database).unwrap(), ["w"]);

    let resources = vec![("jar".to_owned(), "hdfs:///udf/a.jar".to_owned()), ("file".into(), "hdfs:///词典".into())];
    let mut function = Function { name: site.name("t"), class: "com.example.Mask".into(), resources };
    site.apply([PutFunction(function.clone())]);
    assert_eq!(functions(site), [function.clone()]);
    (function.class, function.resources) = ("com.example.Other".into(), Vec::new());
    site.apply([PutFunction(function.clone())]);
    assert_eq!(functions(site), [function.clone()]);
    site.apply([DropFunction(function.name)]);
    assert_eq!(functions(site), []);
}
