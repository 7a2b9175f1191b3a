//! The catalog and the ledger of a warehouse on one machine: one SQLite file, and a folder of lock files.

mod catalog;
mod ledger;
mod locks;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{Connection, Params, Row, TransactionBehavior};
use rusqlite_migration::{M, MigrationDefinitionError, Migrations};
use serde::Serialize;
use serde::de::DeserializeOwned;
use skep_config::Config;
use skep_error::{Context, Error, Result};

use crate::{DEFAULT_DATABASE, Database, Location, joining};

/// Append only: a released step is never edited.
const MIGRATIONS: &[M<'static>] = &[M::up(include_str!("schema/1.sql")), M::up(include_str!("schema/2.sql"))];

pub(crate) struct Embedded {
    connection: Mutex<Connection>,
    file: PathBuf,
    locks: PathBuf,
    /// That of the default database, until the database is altered.
    pub(crate) folder: Location,
}

impl Embedded {
    pub(crate) fn open(home: &Path) -> Result<Self> {
        let (file, locks) = (home.join("catalog.db"), home.join("locks"));
        let connection = connect(&file, &locks).context(|| format!("cannot open the catalog {}", file.display()))?;
        Ok(Self { connection: Mutex::new(connection), file, locks, folder: Database::new(DEFAULT_DATABASE).location })
    }

    /// The one that a configuration means, if it leaves no doubt about which warehouse that is.
    pub(crate) fn configured(config: &Config) -> Result<Self> {
        let embedded = Self { folder: Location::warehouse_folder(&config.storage)?, ..Self::open(&config.home)? };
        joining::settle(config, &embedded)?;
        Ok(embedded)
    }

    fn rows<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        let connection = self.connection.lock();
        let rows = connection.prepare_cached(sql).and_then(|mut select| select.query_map(params, read)?.collect());
        rows.map_err(|error| Error::external(error).context(format!("cannot read {}", self.file.display())))
    }

    fn transaction(&self, write: impl FnOnce(&Connection) -> rusqlite::Result<()>) -> Result<()> {
        let mut connection = self.connection.lock();
        let done = connection.transaction_with_behavior(TransactionBehavior::Immediate).and_then(|transaction| {
            write(&transaction)?;
            transaction.commit()
        });
        done.map_err(|error| Error::external(error).context(format!("cannot write {}", self.file.display())))
    }
}

fn connect(file: &Path, locks: &Path) -> Result<Connection> {
    fs::create_dir_all(locks)?;
    // SQLite does not wait for other processes while it turns on the write-ahead log.
    let opening = File::create(locks.join("opening"))?;
    opening.lock()?;
    let mut connection = Connection::open(file).map_err(Error::external)?;
    connection.busy_timeout(Duration::from_secs(600)).map_err(Error::external)?;
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL").map_err(Error::external)?;
    match Migrations::from_slice(MIGRATIONS).to_latest(&mut connection) {
        Ok(()) => Ok(connection),
        Err(rusqlite_migration::Error::MigrationDefinition(MigrationDefinitionError::DatabaseTooFarAhead)) => {
            Err(Error::unsupported("a newer version of skep wrote it").hint("upgrade skep"))
        }
        Err(error) => Err(Error::external(error)),
    }
}

fn to_json(value: &(impl Serialize + ?Sized)) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

fn from_json<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_slice(row.get_ref(column)?.as_bytes()?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into()))
}
