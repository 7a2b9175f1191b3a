//! What holds on every database.

mod drop_in;
mod read;
mod since;
mod statements;
mod write;

use std::panic::{self, AssertUnwindSafe};

use skep_config::Connection;
use skep_databases::Source;
use skep_testkit::{Database, MariaDb, Postgres};

use crate::export::on_each_path;
use crate::sqlite_file::File;

/// An empty database of any vendor.
#[derive(Clone, Copy)]
enum Subject<'a> {
    MySql(&'a Database<'a>),
    Postgres(&'a Database<'a, Postgres>),
    Sqlite(&'a File),
}

impl Subject<'_> {
    /// Of three things, the one for this vendor.
    fn pick<T>(self, mysql: T, postgres: T, sqlite: T) -> T {
        match self {
            Self::MySql(_) => mysql,
            Self::Postgres(_) => postgres,
            Self::Sqlite(_) => sqlite,
        }
    }

    fn url(self) -> String {
        match self {
            Self::MySql(database) => database.url(),
            Self::Postgres(database) => database.url(),
            Self::Sqlite(file) => file.url(),
        }
    }

    fn source(self) -> Source {
        Source::connect(&Connection::parse(&self.url()).unwrap()).unwrap()
    }

    /// Puts the vendor's own quote in place of each backtick.
    fn spell(self, text: &str) -> String {
        text.replace('`', self.pick("`", "\"", "`"))
    }

    #[track_caller]
    fn run(self, sql: &str) {
        match self {
            Self::Sqlite(file) => file.run(sql),
            _ => drop(self.lines(sql)),
        }
    }

    /// Each row of one SELECT as a line, with `|` between its values.
    #[track_caller]
    fn lines(self, sql: &str) -> Vec<String> {
        match self {
            Self::MySql(database) => database.lines(sql),
            Self::Postgres(database) => database.lines(&self.spell(sql)),
            Self::Sqlite(file) => file.lines(sql),
        }
    }

    /// A table with the one column `seq`, which runs from 1 to `count`.
    fn numbers(self, count: u64) -> String {
        let steps = format!("SELECT 1 UNION ALL SELECT seq + 1 FROM s WHERE seq < {count}");
        self.pick(
            format!("seq_1_to_{count}"),
            format!("generate_series(1, {count}) seq"),
            format!("(WITH RECURSIVE s (seq) AS ({steps}) SELECT seq FROM s)"),
        )
    }

    fn check(self, test: &impl Fn(Subject)) {
        let vendor = self.pick("MySQL", "PostgreSQL", "SQLite");
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| test(self)));
        assert!(outcome.is_ok(), "that was on {vendor}");
    }
}

fn on_servers(test: impl Fn(Subject)) {
    Subject::MySql(&MariaDb::shared().database()).check(&test);
    Subject::Postgres(&Postgres::shared().database()).check(&test);
}

fn on_every_source(test: impl Fn(Subject)) {
    on_servers(&test);
    Subject::Sqlite(&File::with("PRAGMA journal_mode = WAL")).check(&test);
}

/// MySQL counts once for each way in which rows reach it.
fn on_target_servers(test: impl Fn(Subject)) {
    on_each_path(|database, _| Subject::MySql(database).check(&test));
    Subject::Postgres(&Postgres::shared().database()).check(&test);
}

fn on_every_target(test: impl Fn(Subject)) {
    on_target_servers(&test);
    Subject::Sqlite(&File::with("PRAGMA journal_mode = WAL")).check(&test);
}
