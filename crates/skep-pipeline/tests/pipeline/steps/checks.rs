use skep_pipeline::{Check, CheckSource};
use skep_testkit::MariaDb;

use super::*;

const CITIES: &str = "create table t (id int, `order` int, city string);
    insert into t values (1, 1, '北京'), (1, 1, 'Xian'), (2, null, '上海'), (2, null, '上海')";

fn on_table(change: impl FnOnce(&mut Check)) -> Task {
    let mut check = Check { table: Some("t".into()), ..Check::default() };
    change(&mut check);
    task("check", Work::Check(check))
}

#[test]
fn a_query_shows_its_first_bad_rows_aligned() {
    let site = Site::new(CITIES);
    let query = |sql: &str| task("check", Work::Check(Check { query: Some(sql.into()), ..Check::default() }));
    site.run(&query("select * from t where id < 0"), first()).unwrap();
    let failure = site.failure(&query("select a.city from t a, t b order by 1 desc"), first());
    assert!(failure.contains("16 bad rows") && failure.contains("| city |\n+------+\n| 北京 |"), "{failure}");
    assert_eq!(failure.matches("| ").count(), 6);
}

#[test]
fn every_short_form_that_fails_is_reported() {
    let site = Site::new(CITIES);
    let rules = |it: &mut Check| {
        (it.not_null, it.unique) = (vec!["id".into(), "order".into()], vec!["id".into(), "order".into()]);
        it.max_rows = Some(3);
    };
    let failure = site.failure(&on_table(rules), first());
    for part in ["has 4 rows, and max_rows is 3", "NULL for `order` in 2 rows", "repeats 1 value of (id, order)"] {
        assert!(failure.contains(part), "{failure}");
    }
    let narrowed =
        |condition: &str| on_table(|it| (it.condition, it.min_rows, _) = (Some(condition.into()), Some(1), rules(it)));
    assert_eq!(site.run(&narrowed("city = '北京' or city = ';${x}' -- why"), first()).unwrap().rows, 1);
    assert!(site.failure(&narrowed("false"), first()).contains("has 0 rows, and min_rows is 1"));
    site.run(&narrowed("false) or (city = '北京'"), first()).unwrap_err();
    assert!(site.failure(&on_table(|it| it.not_null = vec!["id`); --".into()]), first()).contains("id`); --"));
}

#[test]
fn a_table_is_compared_with_its_source() {
    let (site, shop) = (Site::new(CITIES), MariaDb::shared().database());
    shop.run("create table cities (id int primary key, city text); insert into cities values (1, '北京'), (3, '广州')");
    let compare = |condition: Option<&str>| {
        let (connection, condition) = (site.connection(&shop.url()), condition.map(str::to_owned));
        let source = CheckSource { connection, table: "cities".into(), condition };
        on_table(|it| (it.source, it.condition) = (Some(source), Some("city = '北京'".into())))
    };
    site.run(&compare(Some("id = 1")), first()).unwrap();
    assert!(site.failure(&compare(None), first()).contains("1 missing row\nmissing  id = 3"));
}
