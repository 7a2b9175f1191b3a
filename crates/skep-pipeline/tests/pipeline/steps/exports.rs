use skep_pipeline::{Assumed, is_passing};
use skep_testkit::MariaDb;

use super::*;

fn export(site: &Site, url: &str, keys: &str) -> Task {
    let options = toml::from_str(&format!("from = 't'\n{keys}")).unwrap();
    task("export", Work::Export { connection: site.connection(url), table: "report".into(), options })
}

const ROWS: &str = "create table t (n int); insert into t values (1), (2)";

#[test]
fn an_append_is_made_once() {
    let (site, target) = (Site::new(ROWS), MariaDb::shared().database());
    target.run("create table report (n int primary key); insert into report values (2)");
    let append = export(&site, &target.url(), "append = true");
    assert!(site.failure(&append, first()).contains("Duplicate"));
    target.run("delete from report; alter table report drop primary key");
    for _ in 0..2 {
        assert_eq!(site.run(&append, first()).unwrap().rows, 2);
    }
    assert!(site.failure(&append, restated("b")).contains("would be doubled"));
    site.run(&append, Attempt { assumed: Some(Assumed::Done), ..restated("b") }).unwrap();
    assert_eq!(target.value("select count(*) from report"), "2");
}

#[test]
fn an_append_that_may_have_been_made_waits_for_the_users_word() {
    let (site, target) = (Site::new(ROWS), MariaDb::shared().database());
    target.run("create table report (n int primary key) engine=MyISAM; insert into report values (2)");
    let append = export(&site, &target.url(), "append = true\nnon_atomic = true");
    assert!(!is_passing(&site.run(&append, first()).unwrap_err()));
    target.run("delete from report");
    let doubt = site.failure(&append, first());
    assert!(doubt.contains("may or may not") && doubt.contains("--assume-undone 'export'"), "{doubt}");
    site.run(&append, Attempt { assumed: Some(Assumed::Undone), ..first() }).unwrap();
    assert_eq!(target.value("select count(*) from report"), "2");
}

#[test]
fn a_script_appends_to_a_database_once() {
    let (site, target) = (Site::new(ROWS), MariaDb::shared().database());
    target.run("create table report (n int)");
    let view = format!("create temporary view r using jdbc options (url 'jdbc:{}', dbtable 'report')", target.url());
    let task = script("s", &format!("{view}; insert into r select n from t; select * from later"));
    assert!(site.failure(&task, first()).contains("later"));
    site.sql("create table later (n int)");
    site.run(&task, first()).unwrap();
    assert_eq!(target.value("select count(*) from report"), "2");
}

#[test]
fn sqlite_is_created_and_replaced() {
    let site = Site::new(ROWS);
    let url = format!("sqlite://{}", site.home.path().join("report.db").display());
    std::fs::write(site.home.path().join("report.db"), "").unwrap();
    for _ in 0..2 {
        assert_eq!(site.run(&export(&site, &url, ""), first()).unwrap().rows, 2);
    }
    let done = site.run(&export(&site, &url, "replace = true"), restated("b")).unwrap();
    assert_eq!(done.remarks[0], "deleted 2 old rows");
    assert!(site.failure(&export(&site, &url, "where = 'n = 1'"), first()).contains("`where` needs `replace = true`"));
}
