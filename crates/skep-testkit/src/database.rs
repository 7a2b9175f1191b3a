//! One test's database.

use std::error::Error;

use mysql::prelude::Queryable;
use mysql::{Conn, Row, Value};

use crate::{Flavor, MariaDb};

/// What a [`Database`] needs of its server.
pub trait Server {
    /// A URL's scheme, and the port.
    fn address(&self) -> (&'static str, u16);
    fn rows(&self, database: &str, sql: &str) -> Result<Vec<Vec<String>>, Box<dyn Error>>;
}

/// Each helper runs on a new connection as the administrator, in UTC, and takes several statements separated by `;`.
/// MariaDB's tables of numbers, such as `seq_1_to_100`, work in them on MySQL too.
pub struct Database<'a, S = MariaDb> {
    pub(crate) server: &'a S,
    name: String,
    /// What ends its URL.
    parameters: &'static str,
}

impl<'a, S: Server> Database<'a, S> {
    pub(crate) fn new(server: &'a S, name: String) -> Self {
        Self { server, name, parameters: "" }
    }

    /// Such as `?useSSL=false`.
    pub fn set_parameters(&mut self, parameters: &'static str) {
        self.parameters = parameters;
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// With the login of [`MariaDb::USER`] and [`MariaDb::PASSWORD`].
    pub fn url(&self) -> String {
        self.url_of(MariaDb::USER) + self.parameters
    }

    #[track_caller]
    pub fn run(&self, sql: &str) {
        self.rows(sql);
    }

    /// The rows of every result as text, with `NULL` for NULL. Select `HEX(column)` for bytes that are not UTF-8.
    #[track_caller]
    pub fn rows(&self, sql: &str) -> Vec<Vec<String>> {
        self.server.rows(&self.name, sql).unwrap_or_else(|error| panic!("{error}\nin: {sql:.2000}"))
    }

    /// Each row as one line, with `|` between its values.
    #[track_caller]
    pub fn lines(&self, sql: &str) -> Vec<String> {
        self.rows(sql).iter().map(|row| row.join("|")).collect()
    }

    /// The only value of the only row.
    #[track_caller]
    pub fn value(&self, sql: &str) -> String {
        let mut values = self.rows(sql).concat();
        assert_eq!(values.len(), 1, "expected one value from: {sql}");
        values.remove(0)
    }

    pub(crate) fn url_of(&self, user: &str) -> String {
        let (scheme, port) = self.server.address();
        format!("{scheme}://{user}:{}@127.0.0.1:{port}/{}", MariaDb::PASSWORD, self.name)
    }
}

impl Database<'_> {
    /// The URL of a new login that has only `privileges`, such as `SELECT, INSERT`, and only on this database.
    pub fn url_with(&self, privileges: &str) -> String {
        let name = &self.name;
        let user = format!("{name}_{}", self.value("SELECT CONNECTION_ID()"));
        self.run(&format!(
            "CREATE USER {user}@'127.0.0.1' IDENTIFIED BY '{}'; GRANT {privileges} ON {name}.* TO {user}@'127.0.0.1'",
            MariaDb::PASSWORD
        ));
        self.url_of(&user)
    }

    /// A connection to keep, for a test that holds a transaction or a lock.
    pub fn connect(&self) -> Conn {
        self.server.connect(Some(&self.name)).expect("cannot connect to MariaDB")
    }
}

impl Server for MariaDb {
    fn address(&self) -> (&'static str, u16) {
        ("mysql", self.port())
    }

    fn rows(&self, database: &str, sql: &str) -> Result<Vec<Vec<String>>, Box<dyn Error>> {
        let rows = fetch(&mut self.connect(Some(database))?, &Flavor::current().with_sequences(sql))?;
        Ok(rows.into_iter().map(|row| row.unwrap().iter().map(text).collect()).collect())
    }
}

/// Reads every result, since `query_drop` would hide the failure of a later statement.
fn fetch(connection: &mut Conn, sql: &str) -> mysql::Result<Vec<Row>> {
    let mut results = connection.query_iter(sql)?;
    let mut rows = Vec::new();
    while let Some(result) = results.iter() {
        for row in result {
            rows.push(row?);
        }
    }
    Ok(rows)
}

fn text(value: &Value) -> String {
    match value {
        Value::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        other => other.as_sql(false),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_test_has_its_own_database_and_a_working_url() {
        let (first, second) = (MariaDb::shared().database(), MariaDb::shared().database());
        first.run("CREATE TABLE t (a int, b text); INSERT INTO t VALUES (1, '👑'), (2, NULL)");
        assert_eq!(first.lines("SELECT * FROM t"), ["1|👑", "2|NULL"]);
        assert!(second.rows("SHOW TABLES").is_empty());
        let mut reader = Conn::new(format!("{}?prefer_socket=false", first.url_with("SELECT")).as_str()).unwrap();
        assert_eq!(reader.query_first("SELECT count(*) FROM t").unwrap(), Some(2));
        assert!(reader.query_drop("DELETE FROM t").is_err());
    }

    #[test]
    #[should_panic(expected = "doesn't exist")]
    fn a_later_statement_that_fails_fails_the_test() {
        MariaDb::shared().database().run("SELECT 1; DO 2; SELECT * FROM missing");
    }
}
