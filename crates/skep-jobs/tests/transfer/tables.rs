use skep_formats::Spelling;
use skep_jobs::transfer::{Creation, FileNames, Limits, Matching, Named, TableTarget, Target};
use skep_warehouse::{Fill, Table, TableName};

use crate::support::{Site, assert_refused};

const TABLE: &str = "create table t (id int, name string) partitioned by (dt string, area string)";

fn target(creation: Creation, matching: Matching, fill: Fill) -> Target<'static> {
    Target::Table(Box::new(TableTarget {
        name: TableName::new("default", "t"),
        creation,
        partition: vec![("DT".to_owned(), "1".to_owned())],
        matching,
        fill,
        named: Named::default(),
        spelling: Spelling::default(),
        file_names: FileNames::default(),
    }))
}

fn definition(site: &Site) -> Table {
    site.session.warehouse().table(&TableName::new("default", "t")).unwrap()
}

#[test]
fn columns_go_by_position_or_by_name() {
    let mut site = Site::new(TABLE);
    let send = |matching, names, rows| {
        site.send(target(Creation::Never, matching, Fill::Append), Limits::default(), names, rows)
    };
    send(Matching::Position, "a|a|b", &["1|x|north"]).unwrap();
    send(Matching::Name, "AREA|id", &["south|2"]).unwrap();
    assert_refused(send(Matching::Name, "area|nam", &[]), &["no column `nam`", "`name`"]);
    assert_refused(send(Matching::Name, "id", &[]), &["`area` has no value"]);
    assert_eq!(site.sql("select * from t"), ["1|x|1|north", "2|NULL|1|south"]);

    let partition = [("area".to_owned(), "south".to_owned())];
    let read = site.read(Limits::default(), |transfer| {
        let input = transfer.read_table(&TableName::new("default", "t"), &partition)?;
        let columns = input.columns();
        input.map(columns, |batch, _| Ok(batch))
    });
    let (rows, transferred) = read.unwrap();
    assert_eq!((rows, transferred.rows_read), (vec!["2|NULL|1|south".to_owned()], 1));
}

#[test]
fn a_definition_is_published_only_with_its_rows() {
    let mut site = Site::new(&format!("{TABLE}; insert into t partition (dt='1', area='a') values (7, 'old')"));
    let (table, names) = (definition(&site), "id|name|area");
    let send = |site: &Site, creation, rows| {
        site.send(target(creation, Matching::Position, Fill::Append), Limits::default(), names, rows)
    };
    assert_refused(send(&site, Creation::New(table.clone()), &[]), &["already exists"]);
    assert_refused(send(&site, Creation::Replace(table.clone()), &["x|y|a"]), &["does not fit"]);
    assert_eq!(site.sql("select * from t"), ["7|old|1|a"]);
    send(&site, Creation::Replace(table.clone()), &["1|new|a"]).unwrap();
    assert_eq!(site.sql("select * from t"), ["1|new|1|a"]);

    site.sql("drop table t");
    assert_refused(send(&site, Creation::IfMissing(table.clone()), &["x|y|a"]), &["does not fit"]);
    assert!(site.sql("show tables").is_empty());
    send(&site, Creation::IfMissing(table), &["1|y|a"]).unwrap();
    assert_eq!(site.sql("select * from t"), ["1|y|1|a"]);
}

#[test]
fn a_share_of_the_rows_may_be_rejected() {
    let mut site = Site::new(TABLE);
    let send = |fraction| {
        let limits = Limits { rejected_fraction: Some(fraction), ..Limits::default() };
        let rows = ["1|a|n", "x|b|n", "3|c|n", "4|d|n"];
        site.send(target(Creation::Never, Matching::Position, Fill::Append), limits, "id|name|area", &rows)
    };
    assert_refused(send(0.2), &["1 of 4 rows", "does not fit int"]);
    let transferred = send(0.25).unwrap();
    assert_eq!((transferred.rows_read, transferred.written.rejected_rows), (4, 1));
    assert!(std::fs::read_to_string(transferred.written.rejects_file.unwrap()).unwrap().contains(r#""id":"x""#));
    assert_eq!(site.sql("select id from t"), ["1", "3", "4"]);
}
