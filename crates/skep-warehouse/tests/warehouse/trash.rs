//! What overwriting and dropping may remove, and for how long it is kept.

use std::fs;
use std::sync::Arc;

use skep_warehouse::{Access, Location, Table, TableKind};
use tempfile::TempDir;

use crate::fixture::{drop_table, files, load, open, state, table};

#[test]
fn replaced_files_stay_in_the_trash_for_their_stated_life() {
    let home = TempDir::new().unwrap();
    let (warehouse, trash) = (Arc::new(open(home.path())), home.path().join("fs/.Trash"));
    load(&warehouse, &table("t"), &["1"], "old").unwrap();
    load(&warehouse, &table("t"), &["1"], "new").unwrap();
    drop_table(&warehouse, &table("t")).unwrap();
    assert_eq!(files(&trash).len(), 4);

    fs::write(home.path().join("config.toml"), "[storage]\ntrash_hours = 0").unwrap();
    load(&Arc::new(open(home.path())), &table("u"), &["1"], "any").unwrap();
    assert_eq!(files(&trash), [""; 0]);
}

#[test]
fn emptying_the_trash_spares_a_write_that_is_about_to_commit() {
    let home = TempDir::new().unwrap();
    let (warehouse, table) = (Arc::new(open(home.path())), table("t"));
    let mut writer = warehouse.write([table.name.clone()], Access::Exclusive).unwrap();
    let staging = writer.stage(&table.location).unwrap();
    let own = home.path().join("fs/.Trash").join(staging.folder().name().replace(".staging", "0"));
    let publish = writer.publish(|_| {
        fs::create_dir_all(&own).unwrap();
        open(home.path()).empty_trash_after(0);
        Ok(own.exists())
    });
    assert!(publish.unwrap() && !own.exists());
}

#[test]
fn a_table_never_takes_other_files_with_it() {
    let home = TempDir::new().unwrap();
    let warehouse = Arc::new(open(home.path()));
    load(&warehouse, &table("inner"), &["1"], "kept").unwrap();
    let before = state(&warehouse, &["inner"]);

    for location in [Location::root().join("user"), Location::local(home.path()).unwrap()] {
        let outer = Table { location, ..table("outer") };
        load(&warehouse, &outer, &[], "").unwrap();
        assert!(drop_table(&warehouse, &outer).unwrap_err().to_string().contains("also holds"));
        drop_table(&warehouse, &Table { kind: TableKind::External, ..outer }).unwrap();
    }
    assert_eq!(state(&warehouse, &["inner"]), before);
}

#[test]
fn a_link_in_a_table_goes_without_what_it_points_to() {
    let (home, elsewhere) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    fs::write(home.path().join("config.toml"), "[storage]\ntrash_hours = 0").unwrap();
    fs::write(elsewhere.path().join("precious"), "x").unwrap();
    let warehouse = Arc::new(open(home.path()));
    load(&warehouse, &table("t"), &["1"], "old").unwrap();
    std::os::unix::fs::symlink(elsewhere.path(), home.path().join("fs/user/hive/warehouse/t/day=1/link")).unwrap();
    load(&warehouse, &table("t"), &["1"], "new").unwrap();
    assert_eq!(files(elsewhere.path()), ["precious"]);
}

#[test]
fn a_folder_that_two_tables_share_goes_with_the_last_of_them() {
    let home = TempDir::new().unwrap();
    let warehouse = Arc::new(open(home.path()));
    let (first, second) = (table("first"), Table { location: table("first").location, ..table("second") });
    load(&warehouse, &first, &["1"], "old").unwrap();
    load(&warehouse, &second, &["1"], "kept").unwrap();
    let before = state(&warehouse, &["second"]);

    drop_table(&warehouse, &first).unwrap();
    assert_eq!(state(&warehouse, &["second"]), before);
    drop_table(&warehouse, &second).unwrap();
    assert!(warehouse.storage().stat(&second.location).unwrap().is_none());
}
