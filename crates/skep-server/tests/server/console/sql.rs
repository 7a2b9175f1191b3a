//! The API of the console's SQL page.

use std::io::Write;

use serde_json::{Value, json};

use super::{JSON, Visitor};
use crate::site::{Reply, Site, connect};

const NUMBERS: &str = "create table n stored as parquet as select posexplode(split(space(24999), ' ')) as (n, blank)";
const ENDLESS: &str = "select max(a.n + b.n + c.n) from n a, n b, n c";

impl Visitor<'_> {
    fn send(&self, line: &str, body: &Value) -> Reply {
        let headers = [("Authorization", &*self.bearer), JSON];
        self.site.http(line, &headers, body.to_string().as_bytes())
    }

    fn post(&self, path: &str, body: Value) -> Value {
        serde_json::from_slice(&self.send(&format!("POST /api/sql/{path}"), &body).body).unwrap_or_default()
    }

    /// Gives the statement's path.
    fn start(&self, text: &str, database: &str) -> String {
        let started = self.post("statements", json!({ "text": text, "database": database }));
        format!("statements/{}", started["id"].as_str().unwrap())
    }

    fn end(&self, statement: &str) -> Value {
        let ask = || self.get(&format!("/api/sql/{statement}"));
        std::iter::repeat_with(ask).take(600).find(|status: &Value| status["state"] != "running").unwrap()
    }

    fn download(&self, format: &str, text: &str) -> Reply {
        self.send(&format!("POST /api/sql/download/{format}"), &json!({ "text": text, "database": "default" }))
    }
}

/// What JavaScript's `slice` gives.
fn slice(text: &str, span: &Value) -> String {
    let [start, end] = ["start", "end"].map(|key| span[key].as_u64().unwrap() as usize);
    String::from_utf16(&text.encode_utf16().collect::<Vec<_>>()[start..end]).unwrap()
}

fn slices(text: &str, spans: &Value) -> Vec<String> {
    spans.as_array().unwrap().iter().map(|span| slice(text, span)).collect()
}

#[test]
fn tokens_statements_and_errors_are_placed_in_utf16() {
    let site = Site::start();
    let text = "-- 😀\nselect '𠮷;' `城市`; select ${later} from; select '好' from where";
    let report = Visitor::new(&site).post("inspect", json!({ "text": text }));
    assert_eq!(slices(text, &report["tokens"])[..5], ["-- 😀", "select", "'𠮷;'", "`城市`", ";"]);
    assert_eq!([0, 1, 2].map(|index| &report["tokens"][index]["kind"]), ["comment", "keyword", "string"]);
    assert_eq!(slices(text, &report["statements"])[..2], ["select '𠮷;' `城市`", "select ${later} from"]);
    assert_eq!(report["problems"].as_array().unwrap().len(), 1);
    assert_eq!(slice(text, &report["problems"][0]["span"]), "where");
}

#[test]
fn the_text_for_a_link_has_no_passwords() {
    let site = Site::start();
    let report = Visitor::new(&site).post("inspect", json!({ "text": "select '好';\nset db.password=密码; -- 完" }));
    assert_eq!(report["masked"], "select '好';\nset db.password=******; -- 完");
}

#[test]
fn completion_knows_the_chosen_database_and_takes_any_cursor() {
    let site = Site::start();
    site.sql("create database shop; create table shop.orders (amount int)");
    let (page, text) = (Visitor::new(&site), "select '😀', amo from orders");
    let complete =
        |cursor: u64, database| page.post("complete", json!({ "text": text, "cursor": cursor, "database": database }));
    let found = complete(16, "shop");
    assert_eq!(slice(text, &found["span"]), "amo");
    assert_eq!(found["candidates"], json!([{ "text": "amount", "kind": "column" }]));
    for (cursor, database) in [(16, "default"), (16, "no`such"), (9, "shop"), (u64::MAX, "shop")] {
        assert_eq!(complete(cursor, database)["candidates"], json!([]), "{cursor} in {database}");
    }
}

#[test]
fn each_statement_names_its_database_and_reports_the_next() {
    let site = Site::start();
    site.sql("create database shop");
    let page = Visitor::new(&site);
    assert_eq!(page.end(&page.start("use shop", "default"))["database"], "shop");
    let query = page.start("select current_database(), 9007199254740993, null", "default");
    assert_eq!(page.end(&query)["columns"][1]["type"], "bigint");
    assert_eq!(page.post(&format!("{query}/rows"), json!({}))["rows"], json!([["default", "9007199254740993", null]]));
    assert_eq!(page.end(&page.start("select 1", "gone"))["problem"]["span"], Value::Null);
}

#[test]
fn a_failure_has_its_place_and_its_hints() {
    let site = Site::start();
    site.sql("create table t (amount int)");
    let (page, text) = (Visitor::new(&site), "select '𠮷', amout from t");
    let failed = page.end(&page.start(text, "default"));
    assert_eq!((slice(text, &failed["problem"]["span"]).as_str(), &failed["ran"]), ("amout", &json!(text)));
    assert!(failed["problem"]["hints"][0].as_str().unwrap().contains("amount"), "{failed}");
}

#[test]
fn a_page_gets_one_row_past_its_limit_and_a_download_gets_all() {
    let site = Site::start();
    site.sql(NUMBERS);
    let page = Visitor::new(&site);
    let rows = format!("{}/rows", page.start("select n from n", "default"));
    let pages = std::iter::repeat_with(|| page.post(&rows, json!({}))["rows"].as_array().unwrap().len());
    assert_eq!(pages.take_while(|rows| *rows > 0).collect::<Vec<_>>(), [vec![1000; 10], vec![1]].concat());
    let expected: String = (0..25_000).map(|n| format!("{n}\n")).collect();
    assert_eq!(page.download("csv", "select n from n order by n").text(), format!("\u{feff}n\n{expected}"));
}

#[test]
fn a_statement_is_cancelled_and_closed_only_by_its_own_browser() {
    let site = Site::start();
    site.sql(NUMBERS);
    let (page, other) = (Visitor::new(&site), Visitor::new(&site));
    let endless = page.start(ENDLESS, "default");
    let act = |page: &Visitor, verb| page.send(&format!("POST /api/sql/{endless}/{verb}"), &json!({})).status;
    assert_eq!([act(&other, "cancel"), act(&other, "close"), act(&page, "cancel")], [404, 204, 204]);
    assert_eq!(page.end(&endless)["state"], "cancelled");
    assert_eq!([act(&page, "close"), act(&page, "rows")], [204, 404]);
}

#[test]
fn text_in_a_csv_file_is_never_a_formula_and_numbers_stay_numbers() {
    let site = Site::start();
    let text = r#"select '=1+1' `=a`, '+1' b, '-1' c, '@x' d, '\t=1' e, '\r=1' f, ' =1' g, 'a;=1' h, '=",' i,
        -1 j, -1.5 k, '北京' l, '' m, null n"#;
    assert_eq!(
        Visitor::new(&site).download("csv", text).text(),
        "\u{feff}'=a,b,c,d,e,f,g,h,i,j,k,l,m,n\n\
         '=1+1,'+1,'-1,'@x,\"'\t=1\",\"'\r=1\",' =1,\"a;=1\",\"'=\"\",\",-1,-1.5,北京,\"\",\n"
    );
}

#[test]
fn a_download_never_writes() {
    let site = Site::with(|options| options.allows_writes = true);
    site.sql("create table t (id int)");
    let page = Visitor::new(&site);
    page.end(&page.start("set hivevar:start=insert into t select", "default"));
    for text in ["insert into t values (1)", "${start} 1", "with w as (select 1) insert into t select * from w"] {
        assert_eq!(page.download("csv", text).status, 403, "{text}");
    }
    assert_eq!(page.download("xlsx", "select 1; drop table t").status, 400);
    assert_eq!(page.download("csv", "explain insert into t values (1)").status, 200);
    assert_eq!(page.download("csv", "select id from t").text(), "\u{feff}id\n");
}

#[test]
fn a_download_that_fails_midway_sends_no_file_and_leaves_nothing_open() {
    let site = Site::with(|options| (options.limits.statements, options.limits.result_disk_bytes) = (1, 2 << 20));
    site.sql(NUMBERS);
    let page = Visitor::new(&site);
    for (format, text, cause) in [
        ("csv", "select n, assert_true(n < 24000) from n", "assert_true failed"),
        ("xlsx", "select if(n = 24000, space(40000), '') from n", "32767 characters"),
        ("csv", "select n, repeat('好', 100) from n", "fill their 2 MB"),
    ] {
        let reply = page.download(format, text);
        assert!(reply.status >= 400 && reply.header("content-disposition").is_none(), "{text}");
        assert!(reply.text().contains(cause), "{}", reply.text());
    }
    assert!(page.download("xlsx", "select n from n").body.starts_with(b"PK"));
}

#[test]
fn a_download_that_is_given_up_frees_its_session() {
    let site = Site::start();
    site.sql(NUMBERS);
    let (page, address) = (Visitor::new(&site), site.server.web_address());
    let body = json!({ "text": ENDLESS, "database": "default" }).to_string();
    let headers = format!("Host: {address}\r\nAuthorization: {}\r\nContent-Length: {}", page.bearer, body.len());
    let mut stream = connect(address);
    write!(stream, "POST /api/sql/download/csv HTTP/1.1\r\n{headers}\r\nContent-Type: application/json\r\n\r\n{body}")
        .unwrap();
    // A session that is busy offers no names.
    let typing = json!({ "text": "use d", "cursor": 5, "database": "default" });
    assert!((0..100_000).any(|_| page.post("complete", typing.clone())["candidates"] == json!([])));
    drop(stream);
    assert_eq!(page.end(&page.start("select 1", "default"))["state"], "finished");
}

#[test]
fn a_stranger_and_an_oversized_text_are_refused() {
    let site = Site::start();
    assert_eq!(Visitor { site: &site, bearer: String::new() }.download("csv", "select 1").status, 401);
    let refusal = Visitor::new(&site).post("inspect", json!({ "text": " ".repeat(300 << 10) }));
    assert_eq!(refusal["message"], "the editor takes 256 KB of SQL, and this is 300 KB");
}
