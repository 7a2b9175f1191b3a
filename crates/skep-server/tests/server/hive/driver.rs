//! Just enough of a driver, with structs of its own so that the server's are checked against them.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use skep_config::Secret;
use skep_error::Result;
use skep_thrift::transport::{Options, Security, Transport};
use skep_thrift::{Argument, Value, call, structs};

use crate::site::{PASSWORD, Site};

pub(super) const RUNNING: i32 = 1;
pub(super) const ENDLESS: &str = "select max(a.n + b.n + c.n) from many a, many b, many c";
pub(super) const MANY: &str = "create table many as select posexplode(split(space(9999), ' ')) as (n, text)";

type Settings = BTreeMap<String, String>;

structs! {
    pub(super) struct Status { 1 code: i32, 3 state: String, 4 number: i32, 5 message: String }
    pub(super) struct Reply { 1 status: Status }
    /// Sent back as it came.
    pub(super) struct Handle { 3 has_rows: Option<bool> }
    pub(super) struct About { 1 handle: Handle, 2 kind: Option<i32> }
    pub(super) struct Open { 1 protocol: i32, 3 password: String, 4 settings: Settings }
    pub(super) struct Opened { 1 status: Status, 2 protocol: i32, 3 session: Handle, 4 settings: Settings }
    pub(super) struct Execute { 1 session: Handle, 2 text: String, 3 overlay: Settings, 4 is_async: bool, 5 timeout: i64 }
    pub(super) struct Started { 1 status: Status, 2 operation: Handle }
    pub(super) struct Progress { 2 state: i32, 5 message: String, 9 has_rows: bool, 11 rows_written: i64 }
    pub(super) struct Fetch { 1 operation: Handle, 2 orientation: i32, 3 rows: i64, 4 kind: i16 }
    pub(super) struct Fetched { 1 status: Status, 2 has_more: bool, 3 rows: RowSet }
    pub(super) struct RowSet { 3 columns: Vec<Column> }
    pub(super) struct Column { 4 ints: Ints, 6 doubles: Doubles, 7 texts: Texts }
    pub(super) struct Ints { 1 values: Vec<i32>, 2 nulls: Box<[u8]> }
    pub(super) struct Doubles { 1 values: Vec<f64> }
    pub(super) struct Texts { 1 values: Vec<String>, 2 nulls: Box<[u8]> }
    pub(super) struct Described { 2 schema: Schema }
    pub(super) struct Schema { 1 columns: Vec<Description> }
    pub(super) struct Description { 1 name: String, 2 of_type: Type, 3 position: i32 }
    pub(super) struct Type { 1 entries: Vec<Entry> }
    pub(super) struct Entry { 1 primitive: Primitive }
    pub(super) struct Primitive { 1 id: i32, 2 qualifiers: Qualifiers }
    pub(super) struct Qualifiers { 1 by_name: BTreeMap<String, Number> }
    pub(super) struct Number { 1 value: i32 }
}

pub(super) fn settings(pairs: &[(&str, &str)]) -> Settings {
    pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
}

pub(super) fn about(handle: &Handle) -> About {
    About { handle: handle.clone(), ..About::default() }
}

/// With no password, there is no SASL.
pub(super) fn transport(site: &Site, password: Option<&str>) -> Result<Transport> {
    let plain = |password| Security::Plain { user: "张三".to_owned(), password: Secret::new(password) };
    let options = Options { security: password.map_or(Security::None, plain), ..Options::default() };
    Transport::connect("127.0.0.1", site.server.hive_address().port(), &options)
}

pub(super) struct Driver<S = Transport> {
    pub(super) stream: S,
    pub(super) session: Handle,
}

impl Driver {
    pub(super) fn connect(site: &Site) -> Self {
        let mut driver = Self::over(transport(site, Some(PASSWORD)).unwrap());
        assert_eq!(driver.open(9, "", &[]).status.message, "");
        driver
    }
}

impl<S: Read + Write> Driver<S> {
    pub(super) fn over(stream: S) -> Self {
        Self { stream, session: Handle::default() }
    }

    pub(super) fn call<T: Value>(&mut self, method: &str, request: &dyn Argument) -> T {
        call(&mut self.stream, method, 7, &[request]).unwrap().unwrap()
    }

    pub(super) fn open(&mut self, protocol: i32, password: &str, pairs: &[(&str, &str)]) -> Opened {
        let request = Open { protocol, password: password.to_owned(), settings: settings(pairs), ..Open::default() };
        let opened: Opened = self.call("OpenSession", &request);
        self.session = opened.session.clone();
        opened
    }

    pub(super) fn request(&self, text: &str) -> Execute {
        Execute { session: self.session.clone(), text: text.to_owned(), ..Execute::default() }
    }

    pub(super) fn execute(&mut self, text: &str, change: impl FnOnce(&mut Execute)) -> Started {
        let mut request = self.request(text);
        change(&mut request);
        self.call("ExecuteStatement", &request)
    }

    pub(super) fn run(&mut self, text: &str) -> Handle {
        let started = self.execute(text, |_| ());
        assert_eq!(started.status.message, "");
        started.operation
    }

    pub(super) fn wait(&mut self, operation: &Handle) -> Progress {
        let polls = std::iter::repeat_with(|| self.call::<Progress>("GetOperationStatus", &about(operation)));
        { polls }.find(|progress| progress.state != RUNNING).unwrap()
    }

    pub(super) fn fetch(&mut self, operation: &Handle, orientation: i32, rows: i64, kind: i16) -> Fetched {
        self.call("FetchResults", &Fetch { operation: operation.clone(), orientation, rows, kind, ..Fetch::default() })
    }

    /// The first column of a query that gives text.
    pub(super) fn texts(&mut self, query: &str) -> Vec<String> {
        let operation = self.run(query);
        self.fetch(&operation, 0, 100, 0).rows.columns.remove(0).texts.values
    }

    pub(super) fn describe(&mut self, operation: &Handle) -> Vec<Description> {
        self.call::<Described>("GetResultSetMetadata", &about(operation)).schema.columns
    }
}
