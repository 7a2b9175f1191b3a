//! Files as the source.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::thread::available_parallelism;

use itertools::Itertools;
use skep_config::Tolerance;
use skep_engine::{Advice, Batches, Rejects, Relation, Session};
use skep_error::{Context, Error, Result};
use skep_formats::{Dialect, Fields, StoredAs};
use skep_types::{Column, HiveType};
use skep_warehouse::{Entry, Layout, Location, ReadGuard, Storage, Table, Warehouse};

use super::owner::{Claims, Owner};
use super::reading::{DataFile, Reading};
use super::{Input, Named};
use crate::sieve::Sieve;

const MAX_READERS: u64 = 8;
/// Less is not worth a thread. It also keeps the rows of a small job in the order of its files.
const BYTES_PER_READER: u64 = 8 << 20;

/// Files that were found. Those of a known table stay as they are until their rows have been read.
pub struct Files<'a> {
    session: &'a Session,
    rejects: Arc<Rejects>,
    files: Vec<DataFile>,
    /// That of the first folder, even if it is empty.
    owner: Option<Arc<Owner>>,
    guard: Option<ReadGuard>,
}

/// The files under some paths, and who claims each of their folders.
struct Listing {
    files: Vec<Entry>,
    folders: Vec<(Location, Claims)>,
}

impl<'a> Files<'a> {
    pub(super) fn find(
        session: &'a Session,
        rejects: Arc<Rejects>,
        paths: &[Location],
        recursive: bool,
    ) -> Result<Self> {
        let warehouse = session.warehouse();
        // Only a listing tells which gates are needed, and only one that is made behind them is whole.
        let mut tables = BTreeSet::new();
        let (Listing { files, folders }, guard) = loop {
            let guard = warehouse.read(tables.iter().cloned())?;
            let listing = Listing::of(warehouse, paths, recursive)?;
            let known = tables.len();
            tables.extend(listing.folders.iter().flat_map(|(_, claims)| claims.tables()));
            if tables.len() == known {
                break (listing, guard);
            }
        };
        let owner =
            |(folder, claims): &(Location, Claims)| Ok((folder.clone(), claims.owner(warehouse)?.map(Arc::new)));
        let owners = folders.iter().map(owner).collect::<Result<HashMap<_, _>>>()?;
        let owner_of = |folder: Option<Location>| owners.get(&folder?)?.clone();
        let files =
            files.into_iter().map(|entry| DataFile { owner: owner_of(entry.location.parent()), entry }).collect_vec();
        let owner = match files.first() {
            Some(first) => first.owner.clone(),
            None => owner_of(folders.first().map(|(folder, _)| folder.clone())),
        };
        Ok(Self { session, rejects, files, owner, guard: Some(guard) })
    }

    /// The table that the first file belongs to, and the layout that it has there.
    pub fn table(&self) -> Option<(&Table, &Layout)> {
        self.owner.as_ref().map(|owner| (&owner.table, &owner.layout))
    }

    /// The format of the first file, by its table or else by its bytes. Each file is read in its own.
    pub fn stored_as(&self) -> Result<Option<StoredAs>> {
        self.files.first().map(|file| file.stored_as(self.storage())).transpose()
    }

    /// The table's columns, those that the first file declares, or a string for each field of the first record.
    /// `None` if there is nothing to tell by.
    pub fn columns(&self, dialect: &Dialect) -> Result<Option<Vec<Column>>> {
        if let Some(owner) = &self.owner {
            return Ok(Some(owner.layout.columns.clone()));
        }
        for file in &self.files {
            let (storage, location) = (self.storage(), &file.entry.location);
            let stored_as = file.stored_as(storage)?;
            if stored_as != StoredAs::Text {
                return Ok(Some(file.open_typed(storage, stored_as).context(|| location)?.columns));
            }
            if let Some(count) = dialect.count_fields(&location.to_string(), storage.open(location)?)? {
                return Ok(Some((0..count).map(|place| Column::new(format!("_c{place}"), HiveType::String)).collect()));
            }
        }
        Ok(None)
    }

    /// `fields` count in [`Self::columns`]. A row with a value that does not fit its field is rejected.
    ///
    /// `dialect` is for plain text. A known table's text has the table's delimiter and NULL token.
    pub fn read(self, dialect: &Dialect, named: &Named, fields: &Fields) -> Result<Input<'a>> {
        let declared = if self.stored_as()?.is_some_and(|it| it.container() != StoredAs::Text) {
            self.columns(dialect)?
        } else {
            None
        };
        let Self { session, rejects, files, guard, .. } = self;
        let columns = fields.wanted.iter().map(|field| field.column.clone()).collect_vec();
        let sieve = Arc::new(Sieve::new(columns.clone(), rejects));
        let reading = Arc::new(Reading {
            storage: Arc::clone(session.warehouse().storage()),
            sieve: Arc::clone(&sieve),
            dialect: dialect.clone(),
            named: named.clone(),
            fields: fields.clone(),
            declared,
        });
        let readers = share(files).into_iter().map(|files| {
            let reading = Arc::clone(&reading);
            let failed = |error| Box::new(std::iter::once(Err(error))) as Batches;
            Box::new(files.into_iter().flat_map(move |file| reading.open(&file).unwrap_or_else(failed))) as Batches
        });
        session.progress().start(None);
        let mut input = Input::new(session, columns, (sieve, readers.collect()));
        input.guard = guard;
        Ok(input)
    }

    fn storage(&self) -> &dyn Storage {
        &**self.session.warehouse().storage()
    }
}

/// The rows that a folder holds, for a job that has locked it. None of them may be set aside.
pub(super) fn held(
    session: &Session,
    folder: &Location,
    (dialect, named): (&Dialect, &Named),
    columns: &[Column],
) -> Result<Relation> {
    let warehouse = session.warehouse();
    let paths = Vec::from_iter(warehouse.storage().stat(folder)?.map(|entry| entry.location));
    let rejects = Rejects::new(&warehouse.config().home, "", &Tolerance::default()).with_advice(Advice::default());
    let named = Named { delimiter: None, ..named.clone() };
    let files = Files::find(session, Arc::new(rejects), &paths, true)?;
    files.read(dialect, &named, &Fields::all(columns))?.flow.into_relation()
}

impl Listing {
    fn of(warehouse: &Warehouse, paths: &[Location], recursive: bool) -> Result<Self> {
        let (storage, mut listing) = (warehouse.storage(), Self { files: Vec::new(), folders: Vec::new() });
        for path in paths {
            let matches = storage.glob(path)?;
            let Some(root) = path
                .ancestors()
                .find(|root| !matches.is_empty() && matches.iter().all(|it| root.contains(&it.location)))
            else {
                return Err(Error::not_found(format!("Input path does not exist: {path}")));
            };
            let mut folders = Vec::new();
            for entry in matches {
                let files = match (entry.is_folder, recursive) {
                    (true, true) => warehouse.data_files(&entry.location)?,
                    (true, false) => flat(warehouse, &entry.location)?,
                    (false, _) => Vec::from_iter(Some(entry.clone()).filter(Entry::holds_rows)),
                };
                folders.extend(entry.is_folder.then_some(entry.location));
                folders.extend(files.iter().filter_map(|file| file.location.parent()).dedup());
                listing.files.extend(files);
            }
            let places = warehouse.places_near(std::slice::from_ref(&root))?;
            listing
                .folders
                .extend(folders.into_iter().unique().map(|it| (it.clone(), Claims::among(&places, warehouse, &it))));
        }
        listing.files = listing.files.into_iter().unique_by(|file| file.location.clone()).collect();
        Ok(listing)
    }
}

/// The files right in a folder. Passing over rows further down would lose them without a word.
fn flat(warehouse: &Warehouse, folder: &Location) -> Result<Vec<Entry>> {
    let files = warehouse.data_files(folder)?;
    match files.iter().filter_map(|file| file.location.parent()).find(|parent| parent != folder) {
        None => Ok(files),
        Some(deeper) => {
            let depth = folder.path_to(&deeper).map_or(1, |path| path.split('/').count());
            Err(Error::refused(format!("{folder} has rows in subfolders, such as {deeper}, which would be left out"))
                .hint(format!("name one of those, or all: {folder}{}", "/*".repeat(depth))))
        }
    }
}

/// Runs of files of about equal size.
fn share(files: Vec<DataFile>) -> Vec<Vec<DataFile>> {
    let total: u64 = files.iter().map(|file| file.entry.bytes).sum();
    let cores = available_parallelism().map_or(1, |cores| cores.get() as u64);
    let (each, mut done) = (total.div_ceil((total / BYTES_PER_READER).clamp(1, cores.min(MAX_READERS))).max(1), 0);
    let runs = files.into_iter().chunk_by(|file| {
        done += file.entry.bytes;
        (done - file.entry.bytes.div_ceil(2)) / each
    });
    runs.into_iter().map(|(_, run)| run.collect()).collect()
}
