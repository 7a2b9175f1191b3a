//! A SQLite file of a test's own.

use std::path::PathBuf;

use rusqlite::Connection;
use rusqlite::types::Value;
use skep_databases::Source;
use tempfile::TempDir;

pub(crate) struct File(TempDir);

impl File {
    /// One that does not exist yet.
    pub(crate) fn missing() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn with(sql: &str) -> Self {
        let file = Self::missing();
        file.run(sql);
        file
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.0.path().join("shop.db")
    }

    pub(crate) fn url(&self) -> String {
        format!("sqlite://{}", self.path().display())
    }

    pub(crate) fn source(&self) -> Source {
        crate::import::connect(&self.url())
    }

    #[track_caller]
    pub(crate) fn run(&self, sql: &str) {
        Connection::open(self.path()).unwrap().execute_batch(&format!("PRAGMA synchronous = OFF; {sql}")).unwrap();
    }

    /// Each row as one line, with `|` between its values.
    #[track_caller]
    pub(crate) fn lines(&self, sql: &str) -> Vec<String> {
        let text = |value| match value {
            Value::Null => "NULL".to_owned(),
            Value::Integer(number) => number.to_string(),
            Value::Real(number) => number.to_string(),
            Value::Text(text) => text,
            Value::Blob(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        };
        let connection = Connection::open(self.path()).unwrap();
        let mut query = connection.prepare(sql).unwrap();
        let columns = 0..query.column_count();
        let rows =
            query.query_map([], |row| columns.clone().map(|at| row.get(at).map(text)).collect::<Result<Vec<_>, _>>());
        rows.unwrap().map(|row| row.unwrap().join("|")).collect()
    }
}
