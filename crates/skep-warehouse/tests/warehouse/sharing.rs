//! The shared ledger's files, and what it does for machines and users that differ.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use skep_config::Config;
use skep_error::{Kind as ErrorKind, Reason};
use skep_warehouse::{Access, Cursor, Location, PrivateTables, Remedy, Subject, Table, TableName, Warehouse};

use crate::faults::{Fault, inject};
use crate::fixture::{drop_table, files, load, state, table};
use crate::sites::{Kind, Site, table_in};

fn ledger(site: &Site) -> PathBuf {
    site.root.path().join("warehouse/.skep")
}

fn newest_record(site: &Site) -> PathBuf {
    ledger(site).join("log").join(files(&ledger(site).join("log")).into_iter().max().unwrap())
}

fn cursor_of(warehouse: &Warehouse, table: &Table) -> Option<(String, bool)> {
    warehouse.cursors(&table.name).unwrap().pop().map(|cursor| (cursor.position, cursor.is_stale))
}

/// Has the catalog refuse a load that is committed, and gives the write's id.
fn leave_unfinished(warehouse: Warehouse, table: &Table, days: &[&str]) -> String {
    let error = load(&inject(warehouse, Fault::Refusal, 0), table, days, "new").unwrap_err();
    assert!(error.to_string().starts_with("the write is committed"), "{error}");
    error.hints().last().unwrap().rsplit(' ').next().unwrap().to_owned()
}

#[test]
fn a_reader_writes_nothing_and_minds_only_its_own_tables() {
    let site = Site::new(Kind::Folder);
    let (reader, writer) = (site.open("a"), site.join("b"));
    let [read, other] = ["t", "u"].map(|name| table_in(&writer, name));
    let guard = reader.read([read.name.clone()]).unwrap();
    assert!(!ledger(&site).exists());
    load(&writer, &other, &["1"], "any").unwrap();
    guard.check(Ok(())).unwrap();
    load(&writer, &read, &["1"], "any").unwrap();
    assert_eq!(guard.end(Ok(())).unwrap_err().reason(), Some(Reason::Overlapped));
}

#[test]
fn the_ledger_stays_small_and_keeps_every_cursor() {
    let site = Site::new(Kind::Folder);
    let warehouse = site.join("a");
    let names =
        |round| (0..40).map(move |number| TableName::new("default", &format!("t{}", (round * 40 + number) % 200)));
    let guards = ["t0", "idle"].map(|name| warehouse.read([TableName::new("default", name)]).unwrap());
    for round in 0..20 {
        let cursor = Cursor { source: "s".into(), position: round.to_string(), seen: vec![7; 2000], is_stale: false };
        let writer = warehouse.write(names(round), Access::Exclusive).unwrap();
        let define = |name: TableName| Table { name: name.clone(), ..table_in(&warehouse, &name.table) };
        let set = |change: &mut skep_warehouse::Change| {
            names(round).for_each(|name| change.set_cursor(&name, cursor.clone()));
            names(round).filter(|_| round < 5).try_for_each(|name| change.put_table(define(name)))
        };
        writer.publish(set).unwrap();
    }
    assert_eq!(guards.map(|guard| guard.end(Ok(())).is_ok()), [false, true]);
    let cursor = site.open("a").cursors(&TableName::new("default", "t0")).unwrap().remove(0);
    assert_eq!((cursor.position.as_str(), cursor.seen.len()), ("15", 2000));
    assert!(files(&ledger(&site).join("log")).len() <= 32);
    assert!(files(&ledger(&site).join("data")).len() <= 220);
    assert!(fs::metadata(newest_record(&site)).unwrap().len() < 20_000);
}

#[test]
fn a_newer_format_is_refused() {
    let site = Site::new(Kind::Folder);
    let (warehouse, table) = (site.join("a"), table_in(&site.open("a"), "t"));
    load(&warehouse, &table, &["1"], "any").unwrap();
    fs::write(newest_record(&site), r#"{"format":2}"#).unwrap();
    let error = site.open("b").read([table.name]).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
}

#[test]
fn another_machine_moves_the_files_and_leaves_the_definitions_to_their_catalog() {
    let site = Site::new(Kind::Folder);
    let (other, table) = (site.join("b"), table_in(&site.open("a"), "t"));
    leave_unfinished(site.open("a"), &table, &["1"]);
    assert_eq!(state(&other, &["t"]), [""; 0]);
    assert!(other.recover().unwrap().is_empty());
    assert_eq!(state(&site.open("a"), &["t"]).len(), 4);
}

#[test]
fn tables_of_one_name_in_two_folders_have_their_own_cursors() {
    let site = Site::new(Kind::Folder);
    let (a, b) = (site.join("a"), site.join("b"));
    let (ours, theirs) = (table_in(&a, "t"), Table { location: table_in(&b, "elsewhere").location, ..table("t") });
    load(&a, &ours, &["1"], "ours").unwrap();
    load(&b, &theirs, &["1"], "theirs").unwrap();
    drop_table(&b, &theirs).unwrap();
    assert_eq!((cursor_of(&a, &ours), cursor_of(&b, &theirs)), (Some(("ours".into(), false)), None));
}

#[test]
fn a_cursor_follows_its_home_into_a_shared_warehouse_and_is_doubted_on_the_way_back() {
    let site = Site::new(Kind::Folder);
    let (home, table) = (site.home("a"), table("t"));
    let mut alone = Config::load_from(&home).unwrap();
    alone.storage.warehouse = None;
    let alone = Arc::new(Warehouse::open(&alone).unwrap());
    load(&alone, &table, &["1"], "first").unwrap();

    let shared = site.join("a");
    assert_eq!(cursor_of(&shared, &table), Some(("first".into(), false)));
    load(&shared, &table, &["2"], "second").unwrap();
    assert_eq!(cursor_of(&shared, &table), Some(("second".into(), false)));
    assert_eq!(cursor_of(&alone, &table), Some(("first".into(), true)));

    load(&alone, &table, &["3"], "third").unwrap();
    assert_eq!(cursor_of(&shared, &table), Some(("second".into(), true)));
}

#[test]
fn private_tables_and_local_folders_leave_the_shared_store_alone() {
    let site = Site::new(Kind::Folder);
    let warehouse = site.join("a");
    let private = PrivateTables::new(Arc::clone(&warehouse)).unwrap();
    let table = Table { name: private.name(&table("t").name), location: private.new_folder(), ..table("t") };
    load(&warehouse, &table, &["1"], "any").unwrap();
    warehouse.read([table.name]).unwrap().end(Ok(())).unwrap();
    drop(warehouse.write([Subject::Folder(Location::local(&site.home("out")).unwrap())], Access::Exclusive).unwrap());
    assert!(!site.root.path().join("warehouse").exists());
}

#[test]
fn an_entry_that_reaches_outside_its_tables_is_finished_only_on_request() {
    let site = Site::new(Kind::Folder);
    let (other, table) = (site.join("b"), table_in(&site.open("a"), "t"));
    let precious = site.root.path().join("precious");
    fs::write(&precious, "x").unwrap();
    let id = leave_unfinished(site.open("a"), &table, &["1"]);
    let step = format!(r#""moves":[{{"from":"file://{}","to":"{}/taken"}},"#, precious.display(), table.location);
    let record = newest_record(&site);
    fs::write(&record, fs::read_to_string(&record).unwrap().replace(r#""moves":["#, &step)).unwrap();

    // The home that made the write notices too that it has been altered.
    for warehouse in [&*other, &site.open("a")] {
        let error = warehouse.read([table.name.clone()]).err().unwrap();
        assert!(error.to_string().contains("precious") && precious.exists(), "{error}");
    }
    other.remedy(&id, Remedy::Finish).unwrap();
    assert!(!precious.exists());
}

#[test]
fn a_write_that_the_catalog_refuses_for_good_can_be_abandoned() {
    for site in [Kind::Alone, Kind::Folder].map(Site::new) {
        let table = table_in(&site.open("a"), "t");
        load(&site.join("a"), &table, &["1"], "old").unwrap();
        let warehouse = inject(site.open("a"), Fault::Refusal, 0);
        let id = leave_unfinished(site.open("a"), &table, &["2"]);
        let error = warehouse.read([table.name.clone()]).err().unwrap();
        assert!(error.hints().last().unwrap().ends_with(&format!("skep recover --abandon {id}")));

        warehouse.remedy(&id, Remedy::Abandon).unwrap();
        assert!(state(&warehouse, &["t"]).iter().all(|line| !line.contains("day=2")));
        assert_eq!(cursor_of(&warehouse, &table), Some(("new".into(), true)));
    }
}

#[test]
fn folders_are_open_to_those_who_may_write_in_the_warehouse() {
    let site = Site::new(Kind::Folder);
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let (warehouse, folder) = (site.join("a"), site.root.path().join("warehouse"));
    fs::create_dir_all(folder.join("t")).unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(0o1770)).unwrap();
    fs::set_permissions(folder.join("t"), Permissions::from_mode(0o750)).unwrap();
    let table = table_in(&warehouse, "t");
    ["old", "new"].into_iter().for_each(|version| load(&warehouse, &table, &["1"], version).unwrap());

    let mut writer = warehouse.write([table.name], Access::Shared).unwrap();
    assert_eq!(mode(Path::new(writer.stage(&table.location).unwrap().folder().path())), 0o750);
    assert_eq!(["", "log", "data"].map(|name| mode(&ledger(&site).join(name))), [0o770; 3]);
    let only = |folder: PathBuf| fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
    assert_eq!(mode(&only(only(ledger(&site).join("trash")))), 0o700);
}

#[test]
#[ignore = "run by scripts/interop cluster"]
fn cluster_users_share_a_ledger_and_one_who_may_only_read_needs_no_more() {
    let site = Site::new(Kind::Hdfs);
    let user = |name: &str| {
        let mut config = Config::load_from(&site.home(name)).unwrap();
        crate::stores_hdfs::join(&mut config, "SKEP_TEST_HADOOP_CONF", &[("HADOOP_USER_NAME", name)]);
        Arc::new(Warehouse::open(&config).unwrap())
    };
    let (admin, folder) = (site.open("admin"), site.open("admin").folder().unwrap());
    admin.storage().create_folder(&folder).unwrap();
    admin.storage().set_mode(&folder, 0o1777).unwrap();
    for round in 0..5 {
        for name in ["etl", "report"] {
            load(&user(name), &table_in(&admin, name), &["1"], &round.to_string()).unwrap();
        }
    }
    let log = folder.join(".skep/log");
    assert!(admin.storage().list(&log).unwrap().len() <= 32);
    let trash = admin.storage().list(&folder.join(".skep/trash")).unwrap().remove(0).location;
    let kept = admin.storage().list(&trash).unwrap().remove(0).location;
    assert!(user("guest").storage().list(&kept).is_err());

    admin.storage().set_mode(&log, 0o755).unwrap();
    let (guest, table) = (user("guest"), table_in(&admin, "etl"));
    assert_eq!(guest.reading(&[table.name], || guest.data_files(&table.location)).unwrap().len(), 2);
    assert!(load(&guest, &table_in(&admin, "guest"), &["1"], "any").is_err());
}
