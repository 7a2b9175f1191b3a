//! What a session's statements give.

use skep_thrift::{Failure, call, structs};

use super::driver::{About, Driver, ENDLESS, MANY, Progress, RUNNING, Reply, Started, Status, about, settings};
use crate::site::Site;

const FETCH_SIZE: &str = "hive.server2.thrift.resultset.default.fetch.size";

structs! {
    struct Info { 1 status: Status, 2 value: Text }
    struct Text { 1 text: Option<String> }
}

#[test]
fn a_session_opens_with_its_database_settings_and_protocol() {
    let site = Site::with(|options| options.limits.sessions = 2);
    site.sql("create database dw");
    let mut driver = Driver::connect(&site);
    assert!(driver.open(4, "", &[]).status.message.contains("older than V6"));
    assert_eq!(driver.open(9, "", &[("use:database", "a`; use `dw")]).status.number, 10072);
    assert!(driver.open(9, "", &[("set:hiveconf:hive.cbo.enable", "maybe")]).status.message.contains("Hint: it takes"));
    let own_size = format!("set:hiveconf:{FETCH_SIZE}");
    let pairs = [("use:database", "dw"), ("set:hivevar:城市", "北京"), ("set:hiveconf:k", "v"), (&own_size, "1000")];
    let opened = driver.open(99, "", &pairs);
    assert_eq!((opened.protocol, &*opened.settings[FETCH_SIZE]), (10, "10000"));
    assert_eq!(driver.texts("-- 注释\nselect concat(current_database(), '${城市}${hiveconf:k}'); -- x"), ["dw北京v"]);
    assert!(driver.open(5, "", &[]).status.message.contains("limit of 2 sessions"));
    driver.session = opened.session;
    driver.call::<Reply>("CloseSession", &about(&driver.session));
    assert_eq!(driver.execute("select 1", |_| ()).status.state, "08S01");
    let opened = driver.open(5, "", &[(&own_size, "50")]);
    assert_eq!((opened.protocol, &*opened.settings[FETCH_SIZE]), (5, "50"));
}

#[test]
fn types_arrive_as_hive_sends_them() {
    let site = Site::start();
    let mut driver = Driver::connect(&site);
    let cases = [
        ("cast(1.5 as decimal(10,3))", 15, &[10, 3][..], "1.500"),
        ("cast('好' as char(3))", 19, &[3], "好  "),
        ("cast('好' as varchar(3))", 18, &[3], "好"),
        ("timestamp '2020-01-02 03:04:05'", 8, &[], "2020-01-02 03:04:05"),
        ("date '0001-01-02'", 17, &[], "0001-01-02"),
        ("interval '1-2' year to month", 20, &[], "1-2"),
        ("interval '1' day", 21, &[], "1 00:00:00.000000000"),
        ("array(unhex('61ff'), null)", 10, &[], "[a\u{fffd},null]"),
        ("map(1, cast('a' as char(2)))", 11, &[], r#"{1:"a "}"#),
        ("named_struct('名', '\"')", 12, &[], r#"{"名":"\""}"#),
        ("null", 16, &[], ""),
    ];
    let operation = driver.run(&format!("select {}, cast(0.1 as float)", cases.map(|case| case.0).join(", ")));
    let (described, columns) = (driver.describe(&operation), driver.fetch(&operation, 0, 9, 0).rows.columns);
    for (index, (value, id, qualifiers, text)) in cases.into_iter().enumerate() {
        let (primitive, texts) = (&described[index].of_type.entries[0].primitive, &columns[index].texts);
        let numbers: Vec<_> = primitive.qualifiers.by_name.values().map(|number| number.value).collect();
        assert_eq!((primitive.id, &*numbers, &*texts.values[0]), (id, qualifiers, text), "{value}");
        assert_eq!((described[index].position, &*texts.nulls), (index as i32 + 1, &[u8::from(value == "null")][..]));
    }
    assert_eq!(columns[cases.len()].doubles.values, [0.1]);
}

#[test]
fn rows_come_in_pages_and_again_from_the_first() {
    let site = Site::start();
    let mut driver = Driver::connect(&site);
    let operation = driver.run("select explode(array(1, null, 3, 4, null))");
    let mut page = |orientation, rows| {
        let mut fetched = driver.fetch(&operation, orientation, rows, 0);
        let ints = fetched.rows.columns.remove(0).ints;
        (ints.values, ints.nulls[0], fetched.has_more)
    };
    assert_eq!(page(0, 3), (vec![1, 0, 3], 0b10, true));
    assert_eq!([page(0, 3), page(0, 3)], [(vec![4, 0], 0b10, false), (vec![], 0, false)]);
    assert_eq!(page(4, i64::MAX), (vec![1, 0, 3, 4, 0], 0b10010, false));
    assert!(driver.fetch(&operation, 1, 3, 0).status.message.contains("only onwards"));
    let lines = [0, 0, 4].map(|from| driver.fetch(&operation, from, 9, 1).rows.columns[0].texts.values.len());
    assert_eq!(lines, [1, 0, 1]);
    driver.call::<Reply>("CloseOperation", &about(&operation));
    assert!(driver.fetch(&operation, 0, 3, 0).status.message.contains("closed"));
}

#[test]
fn a_page_of_wide_rows_ends_early_and_says_that_more_follow() {
    let site = Site::start();
    site.sql("create table n as select posexplode(split(space(29999), ' ')) as (n, s)");
    let mut driver = Driver::connect(&site);
    let operation = driver.run("select n, rpad(s, 2000, 'x') from n");
    let (mut sizes, mut has_more) = (Vec::new(), true);
    while has_more {
        let page = driver.fetch(&operation, 0, 100_000, 0);
        sizes.push(page.rows.columns[0].ints.values.len());
        has_more = page.has_more;
    }
    assert!(sizes[0] < 30_000 && sizes.iter().sum::<usize>() == 30_000, "{sizes:?}");
}

#[test]
fn an_overlay_lasts_for_one_statement() {
    let site = Site::start();
    site.sql("create table t (a int)");
    let mut driver = Driver::connect(&site);
    let overlay = settings(&[("hive.resultset.use.unique.column.names", "false")]);
    let bare = driver.execute("select * from t", |request| request.overlay = overlay.clone()).operation;
    driver.execute("set hivevar:kept=是", |request| request.overlay = overlay);
    let qualified = driver.run("select * from t");
    assert_eq!([bare, qualified].map(|operation| driver.describe(&operation).remove(0).name), ["a", "t.a"]);
    assert_eq!(driver.texts("select '${kept}'"), ["是"]);
}

#[test]
fn a_running_statement_says_whether_it_has_rows_and_can_be_stopped() {
    let site = Site::with(|options| options.allows_writes = true);
    site.sql(&format!("{MANY}; create table t (n int)"));
    let mut driver = Driver::connect(&site);
    driver.run(&format!("set hivevar:query={ENDLESS}"));
    let query = driver.execute("${query}", |request| request.is_async = true).operation;
    let write =
        driver.execute(&format!("insert into t {ENDLESS}"), |it| (it.is_async, it.timeout) = (true, 1)).operation;
    assert_eq!((query.has_rows, write.has_rows), (Some(true), Some(false)));
    assert_eq!(driver.wait(&write).state, 8);
    assert_eq!(driver.call::<Progress>("GetOperationStatus", &about(&query)).state, RUNNING);
    driver.call::<Reply>("CancelOperation", &about(&query));
    assert_eq!(driver.wait(&query).state, 3);
    let write = driver.execute("insert into t values (1), (2)", |request| request.is_async = true).operation;
    let progress = driver.wait(&write);
    assert_eq!((progress.state, progress.has_rows, progress.rows_written), (2, false, 2));
}

#[test]
fn an_error_has_hives_numbers_and_our_place_and_hints() {
    let site = Site::with(|options| options.limits.statements = 1);
    site.sql("create table t (amount int)");
    let mut driver = Driver::connect(&site);
    let mut fail = |text| driver.execute(text, |_| ()).status;
    let Status { code, state, number, message, .. } = fail("select 1,\n  amuont from t");
    assert_eq!((code, &*state, number), (3, "42000", 10004));
    assert!(message.ends_with("\nAt line 2, from 'amuont from t'\nHint: did you mean `amount`?"), "{message}");
    assert!(fail("describe nope").message.contains("SemanticException [Error 10001]: Table not found nope"));
    assert!(fail("select 1; select 2").message.contains("this has 2") && fail(" -- x").message.contains("empty"));
    let operation = driver.execute("select assert_true(false)", |request| request.is_async = true);
    let message = match operation.status.code {
        0 => driver.wait(&operation.operation).message,
        _ => operation.status.message,
    };
    assert!(message.to_lowercase().contains("assert"), "{message}");
}

#[test]
fn statements_with_nothing_left_to_fetch_make_way_for_new_ones() {
    let site = Site::with(|options| options.limits.statements = 2);
    let mut driver = Driver::connect(&site);
    let unread = driver.run("select 'kept'");
    (0..3).for_each(|_| assert_eq!(driver.texts("select 'read'"), ["read"]));
    driver.run("select 'unread'");
    assert!(driver.execute("select 1", |_| ()).status.message.contains("limit of 2 open statements"));
    assert_eq!(driver.fetch(&unread, 0, 9, 0).rows.columns[0].texts.values, ["kept"]);
}

#[test]
fn the_other_calls_are_answered_or_refused_by_name() {
    let site = Site::start();
    let mut driver = Driver::connect(&site);
    let session = about(&driver.session);
    let [version, unknown] =
        [18, -1].map(|kind| driver.call::<Info>("GetInfo", &About { kind: Some(kind), ..session.clone() }));
    assert_eq!(version.value.text.unwrap(), "3.1.3");
    assert!(unknown.status.code == 3 && unknown.value.text.is_some());
    let schemas = driver.call::<Started>("GetSchemas", &session).operation;
    assert_eq!(driver.fetch(&schemas, 0, 9, 0).rows.columns[0].texts.values, ["default"]);
    assert_eq!(driver.call::<Text>("GetQueryId", &about(&schemas)).text.unwrap().len(), 36);
    assert_eq!(call::<Reply>(&mut driver.stream, "UploadData", 1, &[&session]), Err(Failure::UnknownMethod));
    assert_eq!(driver.call::<Reply>("SetClientInfo", &session).status.code, 0);
    assert!(driver.call::<Reply>("GetDelegationToken", &session).status.message.contains("no delegation tokens"));
}
