use skep_jobs::transfer::{Existing, FolderTarget, Limits, Named, Stem, Target};

use crate::support::{Site, assert_refused};

const TABLE: &str = "create table t (id int, name string) partitioned by (dt string)
    row format delimited fields terminated by '\\t' location '/w/t'";

#[test]
fn files_are_numbered_on_until_the_folder_is_deleted() {
    let site = Site::new("");
    site.write(site.folder("/a/b", Existing::Refuse), &["1|NULL"]).unwrap();
    assert_refused(site.write(site.folder("/a/b", Existing::Refuse), &[]), &["/a/b already exists"]);
    site.write(site.folder("/a/b", Existing::Keep), &["2|华"]).unwrap();
    assert_eq!(site.list("/a/b"), ["_SUCCESS:", "part-m-00000:1,null\n", "part-m-00001:2,华\n"]);
    site.put("/a/b/.metadata/x", "old");
    site.write(site.folder("/a/b", Existing::Delete), &[]).unwrap();
    assert_eq!(site.list("/a/b"), ["_SUCCESS:", "part-m-00000:"]);
}

#[test]
fn a_write_that_fails_deletes_nothing() {
    let site = Site::new("");
    site.put("/a/old", "1,x\n");
    assert_refused(site.write(site.folder("/a", Existing::Delete), &["1|a,b"]), &["name", "id = '1'"]);
    assert_eq!(site.list("/a"), ["old:1,x\n"]);
}

#[test]
fn a_prefix_spares_other_names() {
    let site = Site::new("");
    site.put("/a/day__1", "old");
    site.put("/a/other", "kept");
    assert_refused(site.write(site.folder("/a", Existing::RefusePrefix("day__".to_owned())), &[]), &["day__1"]);
    let mut target = site.folder("/a", Existing::DeletePrefix("day__".to_owned()));
    (target.file_names.stem, target.file_names.success_marker) = (Stem::Unique("day__".to_owned(), '_'), false);
    site.write(target, &["1|a"]).unwrap();
    let names = site.list("/a");
    assert!(names[0].starts_with("day__") && names[0][41..] == *":1,a\n" && names[1..] == ["other:kept"], "{names:?}");
    let mut target = site.folder("/a", Existing::Keep);
    target.file_names.stem = Stem::Unique("../up".to_owned(), '_');
    assert_refused(site.write(target, &["1|a"]), &["../up"]);
}

#[test]
fn no_folder_is_deleted_with_a_table_a_partition_or_a_database_in_it() {
    let site = Site::new(&format!("{TABLE}; alter table t add partition (dt='1') location '/far/away'"));
    for (folder, holds) in
        [("/", "default.t"), ("/w", "default.t"), ("/far", "a partition of default.t"), ("/w/t", "no partition")]
    {
        assert_refused(site.write(site.folder(folder, Existing::Delete), &[]), &[holds]);
    }
    site.put("/user/hive/warehouse/stray", "");
    assert_refused(site.write(site.folder("/user", Existing::Delete), &[]), &["the database default"]);
    site.write(site.folder("/w", Existing::Keep), &["1|a"]).unwrap();
}

#[test]
fn a_known_folder_is_written_as_its_table_says() {
    let mut site = Site::new(&format!("{TABLE}; alter table t add partition (dt='1') location '/far'"));
    for folder in ["/far", "/w/t/dt=2"] {
        site.write(site.folder(folder, Existing::Delete), &["1|NULL", "2|a,b"]).unwrap();
        assert_eq!(site.list(folder), ["_SUCCESS:", "part-m-00000:1\t\\N\n2\ta,b\n"]);
    }
    assert_eq!(site.sql("show partitions t"), ["dt=1"]);
    assert_refused(site.write(site.folder("/far", Existing::Keep), &["x|a"]), &["default.t", "does not fit int"]);
    let target = Target::Folder(Box::new(site.folder("/far", Existing::Keep)));
    assert_refused(site.send(target, Limits::default(), "id", &["1"]), &["1 column", "has 2"]);

    let named = Named { null_string: Some(String::new()), null_non_string: Some("0".to_owned()), ..Named::default() };
    site.write(FolderTarget { named, ..site.folder("/far", Existing::Delete) }, &["NULL|NULL"]).unwrap();
    assert_eq!(site.list("/far")[1], "part-m-00000:0\t\n");
}

#[test]
fn a_merge_keeps_the_new_row_of_each_key() {
    let mut site = Site::new("create table p (k int, v string) stored as parquet location '/p'");
    let merge = || Existing::Merge { key: vec!["ID".to_owned()] };
    for folder in ["/a", "/p"] {
        site.write(site.folder(folder, merge()), &["2|old", "10|NULL"]).unwrap();
        site.write(site.folder(folder, merge()), &["2|new", "3|x"]).unwrap();
        site.write(site.folder(folder, merge()), &[]).unwrap();
        assert_refused(site.write(site.folder(folder, merge()), &["NULL|x"]), &["cannot be merged"]);
    }
    assert_eq!(site.list("/a"), ["_SUCCESS:", "part-m-00000:10,null\n2,new\n3,x\n"]);
    assert_eq!(site.sql("select * from p"), ["10|NULL", "2|new", "3|x"]);
    site.put("/a/more", "4,shifted,right\n");
    assert_refused(site.write(site.folder("/a", merge()), &["5|y"]), &["/a/more, line 1"]);
}
