//! A warehouse for a test, and the homes of the machines that use it.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use skep_config::Config;
use skep_warehouse::{Location, Table, Warehouse};
use tempfile::TempDir;

use crate::fixture::table;
use crate::stores::variable;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// One machine, with the embedded ledger.
    Alone,
    /// The shared ledger, in a local folder.
    Folder,
    Hdfs,
    S3,
}

pub(crate) struct Site {
    pub(crate) root: TempDir,
    pub(crate) kind: Kind,
    lease_seconds: u32,
}

impl Site {
    pub(crate) fn new(kind: Kind) -> Self {
        Self::with_lease(kind, 60)
    }

    pub(crate) fn with_lease(kind: Kind, lease_seconds: u32) -> Self {
        Self { root: TempDir::new().unwrap(), kind, lease_seconds }
    }

    /// The home of the machine with this name.
    pub(crate) fn home(&self, machine: &str) -> PathBuf {
        let (root, mut more) = (self.root.path(), String::new());
        let unique = format!("ledger-{}", &root.file_name().unwrap().to_str().unwrap()[1..]);
        let (store, path) = match self.kind {
            Kind::Alone => return root.join(machine),
            Kind::Folder => ("embedded".to_owned(), format!("file://{}/warehouse", root.display())),
            Kind::Hdfs => (variable("SKEP_TEST_HDFS"), format!("/tmp/{unique}")),
            Kind::S3 => {
                let [endpoint, id, secret] =
                    ["ENDPOINT", "KEY_ID", "SECRET"].map(|it| variable(&format!("SKEP_TEST_S3_{it}")));
                more = format!("[s3]\nendpoint = {endpoint:?}\naccess_key_id = {id:?}\nsecret_access_key = {secret:?}");
                (format!("s3://{}", variable("SKEP_TEST_S3_BUCKET")), format!("/{unique}"))
            }
        };
        let (home, lease) = (root.join(machine), self.lease_seconds);
        if !home.join("config.toml").exists() {
            fs::create_dir_all(&home).unwrap();
            let text = format!("[storage]\ndefault = {store:?}\nwarehouse = {path:?}\nlease_seconds = {lease}\n{more}");
            fs::write(home.join("config.toml"), text).unwrap();
        }
        home
    }

    pub(crate) fn open(&self, machine: &str) -> Warehouse {
        open(&self.home(machine))
    }

    pub(crate) fn join(&self, machine: &str) -> Arc<Warehouse> {
        Arc::new(self.open(machine))
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if matches!(self.kind, Kind::Hdfs | Kind::S3) && !std::thread::panicking() {
            let warehouse = self.open("cleaner");
            warehouse.storage().remove(&warehouse.folder().unwrap()).unwrap();
        }
    }
}

pub(crate) fn open(home: &Path) -> Warehouse {
    let mut config = Config::load_from(home).unwrap();
    if config.storage.default.as_ref().is_some_and(|store| store.starts_with("hdfs")) {
        crate::stores_hdfs::join(&mut config, "SKEP_TEST_HADOOP_CONF", &[]);
    }
    Warehouse::open(&config).unwrap()
}

/// [`table`], in this warehouse's folder.
pub(crate) fn table_in(warehouse: &Warehouse, name: &str) -> Table {
    Table { location: warehouse.folder().unwrap().join(name), ..table(name) }
}

/// The names of all files and staging folders under a folder, but for the shared ledger's.
pub(crate) fn names_under(warehouse: &Warehouse, folder: &Location) -> Vec<String> {
    let entries = warehouse.storage().list(folder).unwrap().into_iter().filter(|it| it.location.name() != ".skep");
    entries
        .flat_map(|entry| match entry.is_folder && !entry.location.name().starts_with(".staging") {
            true => names_under(warehouse, &entry.location),
            false => vec![entry.location.name().to_owned()],
        })
        .collect()
}

pub(crate) fn text(warehouse: &Warehouse, file: &Location) -> skep_error::Result<String> {
    let mut text = String::new();
    warehouse.storage().open(file)?.read_to_string(&mut text)?;
    Ok(text)
}
