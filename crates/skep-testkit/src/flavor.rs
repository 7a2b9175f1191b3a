//! How MariaDB and MySQL differ, for a test.

use std::env;

/// The path of a MySQL 8 `mysqld`, to run in place of MariaDB.
const MYSQLD: &str = "SKEP_TEST_MYSQLD";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flavor {
    MariaDb,
    MySql,
}

impl Flavor {
    /// MySQL under `scripts/interop`, and otherwise MariaDB.
    pub fn current() -> Self {
        if env::var_os(MYSQLD).is_some() { Self::MySql } else { Self::MariaDb }
    }

    /// Of two things, the one for the current flavor.
    pub fn pick<T>(mariadb: T, mysql: T) -> T {
        match Self::current() {
            Self::MariaDb => mariadb,
            Self::MySql => mysql,
        }
    }

    pub(crate) fn quick_options(self) -> &'static [&'static str] {
        match self {
            Self::MariaDb => &["--debug-no-sync", "--innodb-log-file-size=32M"],
            Self::MySql => &["--innodb-redo-log-capacity=128M", "--innodb-flush-method=nosync", "--sync-binlog=0"],
        }
    }

    /// The program that makes a server's files, and its options.
    pub(crate) fn installer(self) -> (String, &'static [&'static str]) {
        match self {
            Self::MariaDb => (
                "mariadb-install-db".into(),
                &["--auth-root-authentication-method=normal", "--skip-name-resolve", "--skip-test-db"],
            ),
            Self::MySql => (self.server().0, &["--initialize-insecure"]),
        }
    }

    /// MySQL keeps the login method, TLS and `local_infile` that it ships with.
    pub(crate) fn server(self) -> (String, &'static [&'static str]) {
        match self {
            Self::MariaDb => ("mariadbd".into(), &[]),
            Self::MySql => (
                env::var(MYSQLD).expect("the path of mysqld is not text"),
                &["--mysqlx=0", "--log-bin-trust-function-creators=1", "--cte-max-recursion-depth=100000000"],
            ),
        }
    }

    /// On MySQL, puts a query in place of each table such as `seq_1_to_100`.
    pub(crate) fn with_sequences(self, sql: &str) -> String {
        let rewrite = |piece: &str| {
            let word = piece.trim_end_matches(is_separator);
            let (first, last) = word.strip_prefix("seq_").filter(|_| self == Self::MySql)?.split_once("_to_")?;
            let numbers =
                format!("SELECT CAST({first} AS UNSIGNED) UNION ALL SELECT seq + 1 FROM s WHERE seq < {last}");
            Some(format!("(WITH RECURSIVE s (seq) AS ({numbers}) SELECT seq FROM s) {piece}"))
        };
        sql.split_inclusive(is_separator).map(|piece| rewrite(piece).unwrap_or_else(|| piece.to_owned())).collect()
    }
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || ",;)".contains(character)
}
