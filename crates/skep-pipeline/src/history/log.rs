//! A folder of numbered JSON files, each written whole or not at all.

use std::io::Read;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use skep_error::{Context, Error, Kind, Result};
use skep_warehouse::{Location, Storage, for_each_place};

/// Raise it when an older release would misread a record.
const FORMAT: u32 = 1;
/// A run removes the records that it has summed up, also while someone reads them.
const READ_ATTEMPTS: u32 = 5;
const READ_BITS: u32 = 0o444;

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    format: u32,
    /// Whether the records before it no longer count.
    whole: bool,
    record: T,
}

#[derive(Clone)]
pub(super) struct Store {
    pub(super) storage: Arc<dyn Storage>,
    /// The folder that all histories lie in: the home, or the shared ledger's.
    pub(super) base: Location,
    pub(super) is_shared: bool,
}

pub(super) struct Log {
    store: Store,
    folder: Location,
    /// Those of the files that are there, in order.
    numbers: Vec<u64>,
}

impl Log {
    /// Also gives the records that count, oldest first.
    pub(super) fn open<T: DeserializeOwned>(store: &Store, folder: Location) -> Result<(Self, Vec<T>)> {
        let mut log = Self { store: store.clone(), folder, numbers: Vec::new() };
        let mut attempts = 1;
        loop {
            log.numbers = log.list()?;
            match log.read() {
                Err(error) if error.kind() == Kind::NotFound && attempts < READ_ATTEMPTS => attempts += 1,
                records => return Ok((log, records?)),
            }
        }
    }

    fn list(&self) -> Result<Vec<u64>> {
        let files = self.store.storage.list(&self.folder)?;
        Ok(files.iter().filter_map(|file| file.location.name().strip_suffix(".json")?.parse().ok()).collect())
    }

    fn file(&self, number: u64) -> Location {
        self.folder.join(&format!("{number:010}.json"))
    }

    fn bytes(&self, file: &Location) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.store.storage.open(file)?.read_to_end(&mut bytes).context(|| format!("cannot read {file}"))?;
        Ok(bytes)
    }

    fn read<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let mut records = Vec::new();
        for file in self.numbers.iter().rev().map(|number| self.file(*number)) {
            let damaged = |error| {
                Error::invalid(error)
                    .context(format!("the history's file {file} is damaged"))
                    .hint("put it back from a backup; if you remove it, the steps that it records are run again")
            };
            let envelope: serde_json::Value = serde_json::from_slice(&self.bytes(&file)?).map_err(damaged)?;
            if envelope["format"].as_u64().is_some_and(|format| format > FORMAT.into()) {
                return Err(Error::unsupported(format!("a newer skep wrote {file}")).hint("upgrade skep"));
            }
            let Envelope { whole, record, .. } = serde_json::from_value(envelope).map_err(damaged)?;
            records.push(record);
            if whole {
                break;
            }
        }
        records.reverse();
        Ok(records)
    }

    /// Fails if another run has written since, which it can do only after this one has lost its lock.
    pub(super) fn confirm(&self) -> Result<()> {
        if self.list()?.last() == self.numbers.last() { Ok(()) } else { Err(overtaken()) }
    }

    /// Adds a record to those before it.
    pub(super) fn add(&mut self, record: &impl Serialize) -> Result<()> {
        self.put(record, false)
    }

    /// Adds a record in place of those before it.
    pub(super) fn replace(&mut self, record: &impl Serialize) -> Result<()> {
        self.put(record, true)?;
        let old: Vec<_> = self.numbers.drain(..self.numbers.len() - 1).collect();
        let old: Vec<_> = old.into_iter().map(|number| self.file(number)).collect();
        // One that stays is never read again.
        let _ = for_each_place(&old, |file| file, |file| self.store.storage.remove(file));
        Ok(())
    }

    fn put(&mut self, record: &impl Serialize, whole: bool) -> Result<()> {
        let number = match self.numbers.last() {
            Some(last) => last + 1,
            None => self.create_folder().map(|()| 1)?,
        };
        let (storage, file) = (&self.store.storage, self.file(number));
        let bytes = serde_json::to_vec(&Envelope { format: FORMAT, whole, record }).map_err(Error::internal)?;
        // A request whose answer was lost is sent again, and then finds its own file.
        if !storage.put_new(&file, &bytes).context(|| "cannot record the run")? && self.bytes(&file)? != bytes {
            return Err(overtaken());
        }
        self.numbers.push(number);
        if self.store.is_shared && storage.stat(&file)?.is_some_and(|file| file.mode & READ_BITS != READ_BITS) {
            storage.set_mode(&file, 0o644)?;
        }
        Ok(())
    }

    fn create_folder(&self) -> Result<()> {
        let Store { storage, base, is_shared } = &self.store;
        let mut missing = Vec::new();
        for folder in self.folder.ancestors().take_while(|folder| folder != base) {
            match storage.stat(&folder)? {
                Some(_) => break,
                None => missing.push(folder),
            }
        }
        storage.create_folder(&self.folder)?;
        if let Some(model) = if *is_shared { storage.stat(base)? } else { None } {
            // Fails only if another user has just made it, and then that user sets it.
            missing.iter().for_each(|folder| drop(storage.share_folder(folder, model.mode & 0o777)));
        }
        missing.iter().filter_map(Location::parent).try_for_each(|parent| storage.sync(&parent))
    }
}

fn overtaken() -> Error {
    Error::external("this run was silent for so long that another run of the pipeline has taken over")
        .hint("if runs here pause for that long, raise lease_seconds under [storage] in config.toml")
}
