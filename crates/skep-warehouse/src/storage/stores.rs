//! All stores as one: each call goes to the store that its location names, which is opened when first needed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use skep_config::Config;
use skep_error::{Error, Result};

use super::hdfs::HdfsStorage;
use super::local::LocalStorage;
use super::{Entry, FileReader, FileSink, Space, Storage, Summary};
use crate::{Location, StoreKind};

pub(crate) struct Stores {
    local: Arc<dyn Storage>,
    hdfs: Arc<dyn Storage>,
    remote: Mutex<HashMap<String, Arc<dyn Storage>>>,
}

impl Stores {
    pub(crate) fn new(config: &Config) -> Self {
        Self {
            local: Arc::new(LocalStorage::new(config.home.join("fs"))),
            hdfs: Arc::new(HdfsStorage::new(config)),
            remote: Mutex::default(),
        }
    }

    fn of(&self, location: &Location) -> Result<Arc<dyn Storage>> {
        if let Some(store) = self.remote.lock().get(location.address()) {
            return Ok(Arc::clone(store));
        }
        match location.store() {
            StoreKind::Embedded | StoreKind::Local => Ok(Arc::clone(&self.local)),
            StoreKind::Hdfs => Ok(Arc::clone(&self.hdfs)),

            StoreKind::S3 => Err(unsupported(location)),

            StoreKind::Other => Err(unsupported(location)),
        }
    }
}

fn unsupported(location: &Location) -> Error {
    let address = location.address();
    Error::unsupported(format!("the storage at {address} is not supported")).hint(format!(
        "to keep such paths in skep's own file system, add to config.toml: [storage] local_aliases = [\"{address}\"]"
    ))
}

impl Storage for Stores {
    fn stat(&self, location: &Location) -> Result<Option<Entry>> {
        self.of(location)?.stat(location)
    }

    fn list(&self, folder: &Location) -> Result<Vec<Entry>> {
        self.of(folder)?.list(folder)
    }

    fn open(&self, file: &Location) -> Result<Box<dyn FileReader>> {
        self.of(file)?.open(file)
    }

    fn create(&self, file: &Location) -> Result<Box<dyn FileSink>> {
        self.of(file)?.create(file)
    }

    fn put_new(&self, file: &Location, contents: &[u8]) -> Result<bool> {
        self.of(file)?.put_new(file, contents)
    }

    fn create_folder(&self, folder: &Location) -> Result<()> {
        self.of(folder)?.create_folder(folder)
    }

    fn rename(&self, from: &Location, to: &Location) -> Result<()> {
        self.of(from)?.rename(from, to)
    }

    fn remove(&self, location: &Location) -> Result<()> {
        self.of(location)?.remove(location)
    }

    fn remove_if_empty(&self, folder: &Location) -> Result<bool> {
        self.of(folder)?.remove_if_empty(folder)
    }

    fn sync(&self, location: &Location) -> Result<()> {
        self.of(location)?.sync(location)
    }

    fn set_modified(&self, location: &Location, time: SystemTime) -> Result<()> {
        self.of(location)?.set_modified(location, time)
    }

    fn set_mode(&self, location: &Location, mode: u32) -> Result<()> {
        self.of(location)?.set_mode(location, mode)
    }

    fn set_owner(&self, location: &Location, owner: Option<&str>, group: Option<&str>) -> Result<()> {
        self.of(location)?.set_owner(location, owner, group)
    }

    fn set_replication(&self, file: &Location, copies: u32) -> Result<()> {
        self.of(file)?.set_replication(file, copies)
    }

    fn summary(&self, location: &Location) -> Result<Option<Summary>> {
        self.of(location)?.summary(location)
    }

    fn space(&self, location: &Location) -> Result<Space> {
        self.of(location)?.space(location)
    }

    fn canonical(&self, location: &Location) -> Location {
        self.of(location).map_or_else(|_| location.clone(), |store| store.canonical(location))
    }
}
