use skep_jobs::ImportOptions;
use skep_pipeline::{Origin, is_passing};
use skep_testkit::MariaDb;

use super::*;

const ORDERS: &str = "create table orders (id int primary key, day int, city varchar(9));
                      insert into orders values (1, 1, '北京'), (2, 2, '上海')";

fn import(site: &Site, url: &str, keys: &str) -> Task {
    let options: Box<ImportOptions> = toml::from_str(&format!("into = 'default.t'\n{keys}")).unwrap();
    let work = Work::Import {
        source: Origin::Database(site.connection(url)),
        tables: vec!["orders".into()],
        options,
        has_whole_partitions: false,
    };
    Task { writes: [TableName::new("default", "t")].into(), ..task("import", work) }
}

#[test]
fn a_day_is_replaced_and_a_snapshot_overwrites() {
    let (site, shop) = (Site::new(""), MariaDb::shared().database());
    shop.run(ORDERS);
    let day = dated(import(&site, &shop.url(), "where = 'day = 1'\npartition = { dt = 1 }"), true);
    assert!(site.run(&day, first()).unwrap().remarks.contains(&"created the table".to_owned()));
    site.run(&day, restated("b")).unwrap();
    assert_eq!(site.sql("select * from t"), ["1 1 北京 1"]);
    shop.run("delete from orders where day = 1");
    site.run(&day, restated("c")).unwrap();
    assert!(site.sql("select * from t; drop table t").is_empty());

    let snapshot = Task { is_snapshot: true, ..import(&site, &shop.url(), "") };
    for token in ["d", "e"] {
        site.run(&snapshot, Attempt { token, ..first() }).unwrap();
    }
    assert_eq!(site.sql("select id from t"), ["2"]);
}

#[test]
fn a_dated_source_into_an_undated_table_needs_a_mode() {
    let (site, shop) = (Site::new(""), MariaDb::shared().database());
    shop.run(ORDERS);
    let refusal = site.failure(&import(&site, &shop.url(), "where = 'day = 1'"), first());
    assert!(refusal.contains("`append = true`") && !refusal.contains("--"), "{refusal}");
    let append = import(&site, &shop.url(), "where = 'day = 1'\nappend = true");
    for _ in 0..2 {
        assert_eq!(site.run(&append, first()).unwrap().rows, 1);
    }
    assert!(site.failure(&append, restated("b")).contains("would double"));
    assert_eq!(site.sql("select id from t"), ["1"]);
}

#[test]
fn a_day_does_not_overwrite_its_whole_month() {
    let (site, shop) = (Site::new(""), MariaDb::shared().database());
    shop.run(ORDERS);
    let days = |days| {
        import(
            &site,
            &shop.url(),
            &format!("where = 'day in ({days})'\noverwrite = true\npartition_by = {{ month = '3' }}"),
        )
    };
    site.run(&days("1"), first()).unwrap();
    let next = Attempt { token: "b", ..first() };
    assert!(site.failure(&days("2"), next).contains("overwriting month=3 would lose rows"));
    let done = site.run(&days("1, 2"), next).unwrap();
    assert!(done.remarks.contains(&"replaced the rows that were in 1 partition of default.t".to_owned()));
    assert_eq!(site.sql("select id from t"), ["1", "2"]);
}

#[test]
fn a_day_does_not_overwrite_the_other_days_rows_that_have_no_key() {
    let (site, shop) = (Site::new(""), MariaDb::shared().database());
    shop.run(ORDERS);
    shop.run("update orders set city = null");
    let keys = |day| format!("where = 'day = {day}'\noverwrite = true\npartition_by = {{ city = 'city' }}");
    site.run(&import(&site, &shop.url(), &keys(1)), first()).unwrap();
    let refusal = site.failure(&import(&site, &shop.url(), &keys(2)), Attempt { token: "b", ..first() });
    assert!(refusal.contains("overwriting city=__HIVE_DEFAULT_PARTITION__ would lose rows"), "{refusal}");
    assert_eq!(site.sql("select id from t"), ["1"]);
}

#[test]
fn rows_that_cannot_be_told_apart_are_replaced_only_by_their_own_day() {
    let (site, shop) = (Site::new(""), MariaDb::shared().database());
    shop.run(ORDERS);
    // Only MySQL can evaluate this condition.
    let keys = |day| format!("where = 'day = bit_count({day})'\noverwrite = true\npartition_by = {{ month = '3' }}");
    let (one, mut two) = (import(&site, &shop.url(), &keys(1)), import(&site, &shop.url(), &keys(3)));
    site.run(&one, first()).unwrap();
    site.run(&one, restated("b")).unwrap();
    let next = Attempt { token: "c", day: first().day.succ_opt().unwrap(), ..first() };
    assert!(site.failure(&two, next).contains("overwriting month=3 could lose rows"));
    assert_eq!(site.sql("select id from t"), ["1"]);

    let Work::Import { has_whole_partitions, .. } = &mut two.work else { panic!() };
    *has_whole_partitions = true;
    site.run(&two, next).unwrap();
    assert_eq!(site.sql("select id from t"), ["2"]);
}

#[test]
fn incremental_rows_are_never_replaced() {
    let (site, shop) = (Site::new(""), MariaDb::shared().database());
    shop.run(ORDERS);
    let task = dated(import(&site, &shop.url(), "incremental = 'id'\npartition = { dt = 1 }"), true);
    site.run(&task, first()).unwrap();
    shop.run("insert into orders values (3, 1, '广州')");
    site.run(&task, restated("b")).unwrap();
    let other = dated(script("s", "insert into t partition (dt='1') values (9, 9, '')"), true);
    assert!(site.failure(&other, first()).contains("incremental import"));
    assert_eq!(site.sql("select id from t"), ["1", "2", "3"]);
}

#[test]
fn keys_conflict_as_flags_do() {
    let site = Site::new("");
    for keys in ["append = true\nmerge_key = 'id'", "lookback = 5", "jobs = 0", "query = 'select 1'", "header = true"] {
        let error = site.run(&import(&site, "mysql://etl@127.0.0.1:1/shop", keys), first()).unwrap_err();
        assert_eq!(error.kind(), skep_error::Kind::Usage, "{keys}");
    }
}

#[test]
fn a_refused_connection_passes_and_a_wrong_password_does_not() {
    let site = Site::new("");
    let passes = |url: &str| is_passing(&site.run(&import(&site, url, "append = true"), first()).unwrap_err());
    assert!(passes("mysql://etl@127.0.0.1:1/shop") && passes("postgres://etl@127.0.0.1:1/shop"));
    assert!(!passes(&format!("mysql://nobody:wrong@127.0.0.1:{}/shop", MariaDb::shared().port())));
    assert!(!passes(&MariaDb::shared().database().url()));

    std::fs::write(site.home.path().join("config.toml"), "[catalog]\nuri = 'thrift://127.0.0.1:1'").unwrap();
    let warehouse = Warehouse::open(&Config::load_from(site.home.path()).unwrap()).unwrap();
    assert!(is_passing(&warehouse.catalog().database_names().unwrap_err()));
}

#[test]
fn a_connection_that_is_lost_while_reading_passes() {
    let (site, shop) = (Site::new(""), MariaDb::shared().database());
    shop.run(ORDERS);
    let task = import(&site, &shop.url(), "append = true\nwhere = 'sleep(20) = 0'");
    let sleepers = "select id from information_schema.processlist where db = database() and state = 'User sleep'";
    std::thread::scope(|scope| {
        let run = scope.spawn(|| site.run(&task, first()));
        while !run.is_finished() {
            shop.lines(sleepers).iter().take(1).for_each(|id| shop.run(&format!("kill {id}")));
            std::thread::sleep(std::time::Duration::from_millis(200));
        }
        let error = run.join().unwrap().unwrap_err();
        assert!(is_passing(&error), "{error}");
    });
}

#[test]
fn two_imports_into_one_table_do_not_overwrite_each_other() {
    let site = Site::new("");
    let import = |name| format!("[[import]]\nname = '{name}'\nconnection = 'shop'\ntable = '{name}'\ninto = 'ods.t'\n");
    let plan = |mode: &str| {
        let (path, shop) = (site.home.path().join("p.toml"), "[connections]\nshop = 'mysql://etl@127.0.0.1:1/shop'");
        std::fs::write(&path, format!("{shop}\n{}{}{mode}", import("a"), import("b"))).unwrap();
        skep_pipeline::Pipeline::load(&path, &[], site.warehouse.config())?.plan(first().day, &site.warehouse).map(drop)
    };
    assert!(plan("").unwrap_err().to_string().contains("`b` would overwrite"));
    plan("append = true").unwrap();
}
