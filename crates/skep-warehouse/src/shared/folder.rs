//! The ledger's folder: `log/` has the numbered records, `data/` the blobs that they name, `trash/` replaced files.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde::Serialize;
use serde::de::DeserializeOwned;
use skep_error::{Context, Error, Result};

use crate::location::LEDGER;
use crate::stamps::new_id;
use crate::{Entry, Location, Storage, StoreKind};

const READ_BITS: u32 = 0o444;

pub(super) struct Folder {
    pub(super) storage: Arc<dyn Storage>,
    pub(super) warehouse: Location,
    pub(super) root: Location,
    /// The mode that new files must be given, because the umask hides them from other users. Zero if it does not.
    file_mode: AtomicU32,
}

impl Folder {
    pub(super) fn new(storage: Arc<dyn Storage>, warehouse: Location) -> Self {
        Self { storage, root: warehouse.join(LEDGER), warehouse, file_mode: AtomicU32::new(0) }
    }

    pub(super) fn log(&self) -> Location {
        self.root.join("log")
    }

    pub(super) fn data(&self) -> Location {
        self.root.join("data")
    }

    pub(super) fn trash(&self) -> Location {
        self.root.join("trash")
    }

    /// Whether a place is out of the reach of other machines.
    pub(super) fn is_on_this_machine(&self, place: &Location) -> bool {
        place.store() == StoreKind::Embedded || (place.is_local() && !self.root.is_local())
    }

    /// Makes the folders, open to those who may write in the warehouse folder. A `.skep` that is there sets the rule.
    pub(super) fn prepare(&self) -> Result<()> {
        let storage = &self.storage;
        let is_new = storage.stat(&self.root)?.is_none();
        storage.create_folder(&self.root).map_err(|error| {
            error.hint(format!("have {} made, and writable by all who write tables with skep", self.root))
        })?;
        let model = storage.stat(if is_new { &self.warehouse } else { &self.root })?;
        // Not sticky: each writer removes the old records of others.
        let mode = model.map_or(0o700, |model| model.mode & 0o777);
        for folder in is_new.then(|| self.root.clone()).into_iter().chain([self.data(), self.trash(), self.log()]) {
            storage.create_folder(&folder)?;
            // Fails only if another user has just made it, and then that user sets it.
            let _ = storage.share_folder(&folder, mode);
        }
        storage.sync(&self.root)?;
        storage.sync(&self.warehouse)
    }

    /// Lets all who can read the ledger's folder read a record of ours, and from now on our other files.
    pub(super) fn share_like(&self, record: &Entry) -> Result<()> {
        if record.mode & READ_BITS != READ_BITS && self.file_mode.load(Ordering::Relaxed) == 0 {
            self.file_mode.store(0o644, Ordering::Relaxed);
            self.storage.set_mode(&record.location, 0o644)?;
        }
        Ok(())
    }

    pub(super) fn put(&self, file: &Location, contents: &[u8]) -> Result<bool> {
        let is_ours = self.storage.put_new(file, contents)?;
        match self.file_mode.load(Ordering::Relaxed) {
            mode if mode != 0 && is_ours => self.storage.set_mode(file, mode).map(|()| true),
            _ => Ok(is_ours),
        }
    }

    pub(super) fn read(&self, file: &Location) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.storage.open(file)?.read_to_end(&mut bytes).context(|| format!("cannot read {file}"))?;
        Ok(bytes)
    }

    /// A blob's name starts with its writer's id, so that one that is not committed yet is not taken for garbage.
    pub(super) fn put_blob(&self, process: &str, contents: &[u8]) -> Result<String> {
        let name = format!("{process}-{}", new_id());
        // No one else knows the name, so if it is taken, that was our own request, sent twice.
        self.put(&self.data().join(&name), contents).map(|_| name)
    }

    pub(super) fn read_blob(&self, name: &str) -> Result<Vec<u8>> {
        self.read(&self.blob(name)?)
    }

    pub(super) fn read_json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let bytes = self.read_blob(name)?;
        serde_json::from_slice(&bytes).map_err(Error::invalid).context(|| format!("{}/{name} is damaged", self.data()))
    }

    /// What cannot be removed now is collected later.
    pub(super) fn remove_blobs(&self, names: &[String]) {
        let _ = crate::storage::side_by_side(names, |name| self.storage.remove(&self.blob(name)?));
    }

    fn blob(&self, name: &str) -> Result<Location> {
        match is_id(name) {
            true => Ok(self.data().join(name)),
            false => Err(Error::invalid(format!("the ledger {} names {name:?}, which is not its own", self.root))),
        }
    }
}

/// Whether stored text can safely be a file's name.
pub(super) fn is_id(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

pub(super) fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(Error::internal)
}
