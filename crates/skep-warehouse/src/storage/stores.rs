//! All stores as one: each call goes to the store that its location names, which is opened when first needed.

use std::collections::HashMap;
use std::collections::hash_map::Entry as Slot;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use skep_config::Config;
use skep_error::{Context, Error, Result};

use super::crossing::Crossing;
use super::hdfs::HdfsStorage;
use super::local::LocalStorage;
use super::s3::S3Storage;
use super::{Batch, Entry, FileReader, FileSink, Move, Right, Space, Storage, Summary};
use crate::{Location, StoreKind};

pub(crate) struct Stores {
    config: Config,
    local: Arc<dyn Storage>,
    hdfs: Arc<HdfsStorage>,
    remote: Mutex<HashMap<String, Arc<dyn Storage>>>,
}

impl Stores {
    pub(crate) fn new(config: &Config) -> Self {
        Self {
            hdfs: Arc::new(HdfsStorage::new(config)),
            config: config.clone(),
            local: Arc::new(LocalStorage::new(config.home.join("fs"))),
            remote: Mutex::default(),
        }
    }

    pub(crate) fn with_files_of(self, home: &Path) -> Self {
        Self { local: Arc::new(LocalStorage::borrowed(home.join("fs"))), ..self }
    }

    fn of(&self, location: &Location) -> Result<Arc<dyn Storage>> {
        if let Some(store) = self.remote.lock().get(location.address()) {
            return Ok(Arc::clone(store));
        }
        match location.store() {
            StoreKind::Embedded | StoreKind::Local => Ok(Arc::clone(&self.local)),
            StoreKind::Hdfs => Ok(Arc::clone(&self.hdfs) as _),
            StoreKind::S3 => {
                let mut remote = self.remote.lock();
                let store = match remote.entry(S3Storage::usual_address(location.address())) {
                    Slot::Occupied(slot) => Arc::clone(slot.get()),
                    Slot::Vacant(slot) => {
                        Arc::clone(slot.insert(Arc::new(S3Storage::new(&self.config, location.address())?)))
                    }
                };
                remote.insert(location.address().to_owned(), Arc::clone(&store));
                Ok(store)
            }
            StoreKind::Other => Err(unsupported(location)),
        }
    }

    fn are_together(&self, one: &Location, other: &Location) -> Result<bool> {
        match (one.store(), other.store()) {
            (StoreKind::Hdfs, StoreKind::Hdfs) => self.hdfs.are_together(one, other),
            _ => Ok(Arc::ptr_eq(&self.of(one)?, &self.of(other)?)),
        }
    }
}

/// The steps of a batch that stay within one store.
struct Share {
    store: Arc<dyn Storage>,
    discards: Vec<Move>,
    moves: Vec<Move>,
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
        if self.are_together(from, to)? {
            return self.of(from)?.rename(from, to);
        }
        let failed = || format!("cannot move {from} to {to}");
        let crossing = Crossing::make(self, from, &to.parent().unwrap_or_else(|| to.store_root())).context(failed)?;
        let copy = crossing.copy.as_ref().ok_or_else(|| Error::not_found("it is not there").context(failed()))?;
        self.rename(copy, to).inspect_err(|_| drop(self.remove(copy))).context(failed)?;
        to.parent().map_or(Ok(()), |folder| self.sync(&folder))?;
        crossing.remove_source(self)
    }

    fn move_all(&self, batch: &Batch) -> Result<()> {
        let (mut shares, mut leaving, mut arriving) = (Vec::<Share>::new(), Vec::new(), Vec::new());
        for (index, step) in batch.steps().enumerate() {
            let (store, is_discard) = (self.of(&step.to)?, index < batch.discards.len());
            let at = shares.iter().position(|share| Arc::ptr_eq(&share.store, &store)).unwrap_or_else(|| {
                shares.push(Share { store, discards: Vec::new(), moves: Vec::new() });
                shares.len() - 1
            });
            let Share { discards, moves, .. } = &mut shares[at];
            if self.are_together(&step.from, &step.to)? {
                if is_discard { discards } else { moves }.push(step.clone());
                continue;
            }
            let note = batch.scratch(&step.to).join(&format!("crossing-{index}"));
            let crossing = Crossing::once(self, step, &note, !is_discard)?;
            moves.extend(crossing.copy.clone().map(|from| Move { from, to: step.to.clone() }));
            if is_discard { &mut leaving } else { &mut arriving }.push(crossing);
        }
        let remove_sources = |crossings: &[Crossing]| match crossings {
            [] => Ok(()),
            _ => batch.check().and_then(|()| crossings.iter().try_for_each(|crossing| crossing.remove_source(self))),
        };
        remove_sources(&leaving)?;
        for Share { store, discards, moves } in &shares {
            store.move_all(&Batch { discards, moves, ..*batch })?;
        }
        remove_sources(&arriving)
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

    fn check_right(&self, location: &Location, right: Right) -> Result<()> {
        self.of(location)?.check_right(location, right)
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
