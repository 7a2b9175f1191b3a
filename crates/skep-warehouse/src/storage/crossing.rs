//! Moves from one store to another: a hidden copy in the target's store, a move there, and then the source's removal.

use std::io::{self, Write};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use skep_error::{Context, Error, Kind, Result};

use super::{Entry, Move, Storage};
use crate::Location;
use crate::location::draft_name;

/// Guards against a link that leads back to its own folder.
const MAX_DEPTH: usize = 64;

/// This is stored until its write is finished, so a change to it needs a migration.
#[derive(Serialize, Deserialize)]
pub(super) struct Crossing {
    /// `None` if the source was missing.
    pub(super) copy: Option<Location>,
    /// The source's files as they were copied, so that newer ones are not removed.
    files: Vec<(Location, u64, SystemTime)>,
    /// The deepest first.
    folders: Vec<Location>,
}

impl Crossing {
    /// Copies into a folder, under a hidden name of its own.
    pub(super) fn make(storage: &dyn Storage, source: &Location, folder: &Location) -> Result<Self> {
        let mut crossing = Self { copy: None, files: Vec::new(), folders: Vec::new() };
        let Some(source) = storage.stat(source)? else { return Ok(crossing) };
        let copy = folder.join(&draft_name());
        let copied = crossing.copy_tree(storage, source, &copy, 0).and_then(|()| storage.sync(folder));
        copied.inspect_err(|_| drop(storage.remove(&copy)))?;
        Ok(Self { copy: Some(copy), ..crossing })
    }

    /// The copy that `note` names, which is made if there is none. Of two processes, one's copy counts for both.
    pub(super) fn once(storage: &dyn Storage, step: &Move, note: &Location, must_exist: bool) -> Result<Self> {
        if storage.stat(note)?.is_none() {
            let folder = note.parent().unwrap_or_else(|| note.store_root());
            storage.create_folder(&folder)?;
            let crossing = Self::make(storage, &step.from, &folder)?;
            if must_exist && crossing.copy.is_none() {
                return Err(step.lost());
            }
            let text = serde_json::to_vec(&crossing).map_err(Error::internal)?;
            match storage.put_new(note, &text) {
                Ok(true) => return Ok(crossing),
                Ok(false) => {}
                // Such a store cannot hold a shared ledger, so this machine's locks keep others out.
                Err(error) if error.kind() == Kind::Unsupported => {
                    let mut sink = storage.create(note)?;
                    sink.write_all(&text)?;
                    return sink.close().map(|()| crossing);
                }
                Err(error) => return Err(error),
            }
        }
        let text = io::read_to_string(storage.open(note)?).context(|| format!("cannot read {note}"))?;
        serde_json::from_str(&text).map_err(|error| Error::invalid(format!("{note} is damaged: {error}")))
    }

    fn copy_tree(&mut self, storage: &dyn Storage, source: Entry, target: &Location, depth: usize) -> Result<()> {
        let Entry { location, bytes, modified, .. } = source;
        if depth > MAX_DEPTH {
            return Err(Error::invalid(format!("{location} is more than {MAX_DEPTH} folders deep")));
        } else if source.is_folder {
            storage.create_folder(target)?;
            for entry in storage.list(&location)? {
                let target = target.join(entry.location.name());
                self.copy_tree(storage, entry, &target, depth + 1)?;
            }
            self.folders.push(location);
        } else {
            let mut reader = io::BufReader::with_capacity(1 << 20, storage.open(&location)?);
            let mut sink = storage.create(target)?;
            io::copy(&mut reader, &mut sink).context(|| format!("cannot copy {location}"))?;
            sink.close()?;
            self.files.push((location, bytes, modified));
        }
        storage.sync(target)
    }

    /// Leaves whatever has changed or come since the copy.
    pub(super) fn remove_source(&self, storage: &dyn Storage) -> Result<()> {
        for (file, bytes, modified) in &self.files {
            if storage.stat(file)?.is_some_and(|now| !now.is_folder && (now.bytes, now.modified) == (*bytes, *modified))
            {
                storage.remove(file)?;
            }
        }
        self.folders.iter().try_for_each(|folder| storage.remove_if_empty(folder).map(drop))
    }
}
