//! A move that HDFS would deny must be found before the commit. After it, it would hold up every later write.

use std::collections::BTreeMap;

use skep_error::{Kind, Result};

use crate::journal::JournalEntry;
use crate::{Location, Right, Storage, StoreKind, side_by_side};

/// In such a folder, such as `/tmp`, only its owner may take a name away.
const STICKY: u32 = 0o1000;

impl JournalEntry {
    pub(super) fn check_rights(&self, storage: &dyn Storage) -> Result<()> {
        // Each folder that changes, with what leaves it.
        let mut folders: BTreeMap<Location, Vec<&Location>> = BTreeMap::new();
        let is_in_hdfs = |folder: &Location| folder.store() == StoreKind::Hdfs;
        for step in self.discards.iter().chain(&self.moves) {
            if let Some(folder) = step.from.parent().filter(is_in_hdfs) {
                folders.entry(folder).or_default().push(&step.from);
            }
            if let Some(folder) = step.to.parent().filter(is_in_hdfs) {
                folders.entry(folder).or_default();
            }
        }
        side_by_side(&Vec::from_iter(folders), |(folder, leaving)| check_folder(storage, folder, leaving)).map(drop)
    }
}

fn check_folder(storage: &dyn Storage, folder: &Location, leaving: &[&Location]) -> Result<()> {
    let Some(entry) = storage.stat(folder)? else { return Ok(()) };
    storage.check_right(folder, Right::Write)?;
    for place in leaving.iter().filter(|_| entry.mode & STICKY != 0) {
        match storage.check_right(place, Right::Move) {
            Err(error) if error.kind() == Kind::NotFound => {}
            checked => checked?,
        }
    }
    Ok(())
}
