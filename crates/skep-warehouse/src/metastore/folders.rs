//! Whose files are where. A metastore cannot be asked that, and fetching every table takes far too long for each write.
//!
//! So the answers are kept in a file in skep's home. Names are listed anew each time; new tables are fetched, and with
//! them those that were fetched longest ago.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_error::Result;
use twox_hash::XxHash3_128;

use super::calls::BATCH;
use super::{Metastore, is_refusal, listed};
use crate::stamps::seconds_now;
use crate::{Catalog, Location, Table, TableName, partition_name};

/// How many known tables are fetched again each time.
const RENEWED: usize = 200;
/// One process uses an answer again for this many times as long as it took to get.
const REUSE: u32 = 10;

type Index = BTreeMap<TableName, Known>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Known {
    /// A view has none.
    pub(super) folder: Option<Location>,
    is_partitioned: bool,
    /// Folders above the partitions that we have seen elsewhere than in their usual place, one to a store.
    outposts: Vec<Location>,
    /// Seconds since 1970, or 0 if the table must be fetched.
    fetched: u64,
}

pub(super) struct Folders {
    file: PathBuf,
    recent: Mutex<Option<(Instant, Arc<Index>)>>,
}

impl Folders {
    pub(super) fn new(home: &Path, uris: &str) -> Self {
        let name = format!("metastore-{:016x}.json", XxHash3_128::oneshot(uris.as_bytes()) as u64);
        Self { file: home.join(name), recent: Mutex::default() }
    }

    /// A file that is damaged or cannot be written only costs time.
    fn edit(&self, edit: impl FnOnce(&mut Index)) -> Index {
        let opened = File::options().read(true).write(true).create(true).truncate(false).open(&self.file);
        let (mut file, mut json) = (opened.and_then(|file| file.lock().map(|()| file)).ok(), Vec::new());
        let _ = file.as_mut().map(|file| file.read_to_end(&mut json));
        let before = Index::from_iter(serde_json::from_slice::<Vec<_>>(&json).unwrap_or_default());
        let mut index = before.clone();
        edit(&mut index);
        if let Some(mut file) = file.filter(|_| index != before) {
            let json = serde_json::to_vec(&Vec::from_iter(&index)).unwrap_or_default();
            let _ = file.set_len(0).and_then(|()| file.rewind()).and_then(|()| file.write_all(&json));
        }
        index
    }

    pub(super) fn forget(&self, name: &TableName) {
        *self.recent.lock() = None;
        self.edit(|index| index.get_mut(name).into_iter().for_each(|known| known.fetched = 0));
    }

    pub(super) fn learn<'a>(&self, table: &Table, partitions: impl Iterator<Item = (&'a [String], &'a Location)>) {
        let usual = |values| table.location.join(&partition_name(&table.partition_keys, values));
        let strays: Vec<_> = partitions.filter(|(values, folder)| usual(values) != **folder).map(|it| it.1).collect();
        if strays.is_empty() {
            return;
        }
        self.edit(|index| {
            let outposts = &mut index.entry(table.name.clone()).or_default().outposts;
            let before = outposts.clone();
            for stray in strays {
                match outposts.iter_mut().find(|outpost| outpost.address() == stray.address()) {
                    Some(outpost) => {
                        *outpost = outpost.ancestors().find(|it| it.contains(stray)).unwrap_or(stray.clone())
                    }
                    None => outposts.push(stray.clone()),
                }
            }
            if *outposts != before {
                *self.recent.lock() = None;
            }
        });
    }
}

impl Metastore {
    pub(super) fn known_folders(&self) -> Result<Arc<Index>> {
        if let Some((_, index)) = self.folders.recent.lock().as_ref().filter(|(until, _)| Instant::now() < *until) {
            return Ok(Arc::clone(index));
        }
        let mut started = Instant::now();
        let mut names = BTreeSet::new();
        for database in self.database_names()? {
            let tables = listed(unless_refused(self.client.table_names(&database))?);
            names.extend(tables.iter().map(|table| TableName::new(&database, table)));
        }
        let (index, listing) = (self.folders.edit(|_| {}), started.elapsed());
        let mut by_age: Vec<_> = names.iter().map(|name| (index.get(name).map_or(0, |it| it.fetched), name)).collect();
        by_age.sort_unstable();
        let unknown = by_age.partition_point(|(fetched, _)| *fetched == 0);
        let wanted: BTreeSet<_> = by_age.into_iter().take(unknown + RENEWED).map(|(_, name)| name).collect();
        let (wanted, mut found) = (Vec::from_iter(wanted), BTreeMap::new());
        started = Instant::now();
        for batch in wanted.chunk_by(|a, b| a.database == b.database).flat_map(|names| names.chunks(BATCH)) {
            let tables = self.client.tables(&batch[0].database, batch.iter().map(|name| name.table.clone()).collect());
            for stored in unless_refused(tables)? {
                let folder = self.folder_of(&stored).ok().filter(|_| !stored.is_view());
                found.insert(stored.name(), (folder, !stored.partition_keys.is_empty()));
            }
        }
        let fetching = started.elapsed().mul_f64((RENEWED as f64 / wanted.len().max(RENEWED) as f64).min(1.0));
        let index = Arc::new(self.folders.edit(|index| {
            index.retain(|name, _| names.contains(name));
            for name in wanted {
                let known = index.entry(name.clone()).or_default();
                (known.folder, known.is_partitioned) = found.remove(name).unwrap_or_default();
                known.fetched = seconds_now();
            }
        }));
        *self.folders.recent.lock() = Some((Instant::now() + (listing + fetching) * REUSE, Arc::clone(&index)));
        Ok(index)
    }

    pub(super) fn known_partitions_near(&self, folder: &Location) -> Result<Vec<(TableName, Vec<String>, Location)>> {
        let is_near = |other: &Location| other.contains(folder) || folder.contains(other);
        let mut near = Vec::new();
        for (name, known) in self.known_folders()?.iter().filter(|(_, known)| known.is_partitioned) {
            let has_outpost = known.outposts.iter().any(is_near);
            if (has_outpost || known.folder.iter().any(is_near))
                && let Some(stored) = self.partitioned_table(name)?
            {
                let partitions = self.partitions_at(&stored, std::slice::from_ref(folder), has_outpost)?;
                near.extend(partitions.into_iter().map(|(partition, at)| (name.clone(), partition.values, at)));
            }
        }
        near.sort_unstable();
        Ok(near)
    }
}

/// A database that this user may not see must not stop work on the others.
pub(super) fn unless_refused<T>(found: Result<Vec<T>>) -> Result<Vec<T>> {
    found.or_else(|error| if is_refusal(&error) { Ok(Vec::new()) } else { Err(error) })
}
