//! Cursors in the shared ledger, and those that this home kept before it joined.
//!
//! A cursor in `catalog.db` counts for as long as the shared ledger has none for its table, if the table is still the
//! one in that folder. The first commit that touches it carries it over, and leaves it stale in `catalog.db`.

use std::collections::{BTreeMap, BTreeSet};

use skep_error::Result;

use super::Connected;
use super::index::key;
use super::log::Head;
use super::state::{Places, StoredCursor};
use crate::journal::JournalEntry;
use crate::ledger::{CursorChange, Ledger};
use crate::storage::side_by_side;
use crate::{Catalog, CatalogChange, Cursor, Location, Subject, TableName};

/// A cursor whose `seen` is in a blob, or else at hand.
struct Draft {
    cursor: Cursor,
    blob: Option<String>,
}

/// What a commit does to the cursors.
#[derive(Default)]
pub(super) struct Edits {
    pub(super) rows: BTreeMap<String, Places>,
    /// Blobs that it leaves unused.
    pub(super) unused: Vec<String>,
    /// What is left to do in `catalog.db`.
    pub(super) carried: Vec<CursorChange>,
}

/// The cursors under one name while a commit is prepared.
struct Working {
    places: Places,
    from: String,
    to: String,
    drafts: Vec<Draft>,
    was_local: bool,
}

impl Connected {
    pub(super) fn cursors(&self, name: &TableName) -> Result<Vec<Cursor>> {
        let is_ours = self.leases.holds_alone(&Subject::Table(name.clone()).lock_name("write"));
        let head = if is_ours { self.leases.known()? } else { self.leases.look()? };
        self.at_newest(head, |head| {
            let drafts = self.load(head, name, None, false)?.map_or_else(Vec::new, |working| working.drafts);
            let read = |Draft { cursor, blob }| match blob {
                Some(blob) => Ok(Cursor { seen: self.folder.read_blob(&blob)?, ..cursor }),
                None => Ok(cursor),
            };
            drafts.into_iter().map(read).collect()
        })
    }

    /// `new_folder` is where the table is about to be. `None` if there are no cursors, and none `is_wanted`.
    fn load(
        &self,
        head: &Head,
        name: &TableName,
        new_folder: Option<&Location>,
        is_wanted: bool,
    ) -> Result<Option<Working>> {
        let (places, mut local) = (self.places(&head.state, name)?, self.local.cursors(name)?);
        if places.is_empty() && local.is_empty() && !is_wanted {
            return Ok(None);
        }
        // The keys of saved jobs have a capital letter, and name no table.
        let is_table = !name.database.contains(char::is_uppercase);
        let folder = if is_table { self.catalog.table(name)?.map(|table| table.location) } else { None };
        if is_table && (folder.is_none() || self.local.table(name)?.map(|table| table.location) != folder) {
            local.clear();
        }
        let from = self.place(folder.as_ref().or(new_folder))?;
        let to = self.place(new_folder.or(folder.as_ref()))?;

        let (was_local, mut drafts) = (!local.is_empty(), Vec::new());
        if let Some(stored) = places.get(&from) {
            local.retain(|cursor| !cursor.is_stale);
            // Rows were loaded that these cursors do not know of, or the table that they were set for has gone.
            let is_doubtful = is_table && (!local.is_empty() || folder.is_none());
            local.retain(|cursor| stored.iter().all(|other| other.source != cursor.source));
            drafts.extend(stored.iter().cloned().map(|StoredCursor { source, position, is_stale, seen }| Draft {
                cursor: Cursor { source, position, seen: Vec::new(), is_stale: is_stale || is_doubtful },
                blob: seen,
            }));
        }
        drafts.extend(local.into_iter().map(|cursor| Draft { cursor, blob: None }));
        drafts.sort_by(|a, b| a.cursor.source.cmp(&b.cursor.source));
        Ok(Some(Working { places, from, to, drafts, was_local }))
    }

    fn place(&self, folder: Option<&Location>) -> Result<String> {
        Ok(match folder {
            None => String::new(),
            Some(folder) if self.folder.is_on_this_machine(folder) => format!("{} {folder}", self.leases.home.id()?),
            Some(folder) if folder.is_local() => folder.to_string(),
            Some(folder) => self.folder.storage.canonical(folder).to_string(),
        })
    }

    /// Works out the new cursors and writes their blobs. The caller holds their locks.
    pub(super) fn edit_cursors(&self, entry: &JournalEntry, changes: &[CursorChange]) -> Result<Edits> {
        let mut folders = BTreeMap::new();
        for change in &entry.catalog {
            if let CatalogChange::PutTable(table) | CatalogChange::RenameTable { to: table, .. } = change {
                folders.insert(&table.name, &table.location);
            }
        }
        let gaining: BTreeSet<_> = changes.iter().filter_map(CursorChange::gaining).collect();
        let names: BTreeSet<_> = changes.iter().flat_map(CursorChange::tables).chain(folders.keys().copied()).collect();
        let mut tables = BTreeMap::new();
        for name in names.into_iter().filter(|name| !name.is_private()) {
            let load = |head: &Head| self.load(head, name, folders.get(name).copied(), gaining.contains(name));
            tables.extend(self.at_newest(self.leases.known()?, load)?.map(|working| (name, working)));
        }
        changes.iter().for_each(|change| apply(&mut tables, change));

        let mut edits = Edits::default();
        let blobs = |places: &Places| places.values().flatten().filter_map(|it| it.seen.clone()).collect::<Vec<_>>();
        let tables = Vec::from_iter(tables);
        let stored = side_by_side(&tables, |(_, working)| {
            working.drafts.iter().map(|draft| self.store(draft)).collect::<Result<Vec<_>>>()
        })?;
        for ((name, Working { places: old, from, to, was_local, .. }), cursors) in tables.into_iter().zip(stored) {
            let mut places = old.clone();
            let was_stored = places.remove(&from).is_some();
            // An empty list keeps a copy in some `catalog.db` from counting again.
            if !cursors.is_empty() || was_local || (was_stored && to.is_empty()) {
                places.insert(to, cursors);
            }
            edits.carried.extend(was_local.then(|| CursorChange::MarkStale(name.clone())));
            if places != old {
                edits.unused.extend(blobs(&old));
                edits.rows.insert(key(name), places);
            }
        }
        let used: BTreeSet<_> = edits.rows.values().flat_map(blobs).collect();
        edits.unused.retain(|blob| !used.contains(blob));
        Ok(edits)
    }

    fn store(&self, Draft { cursor, blob }: &Draft) -> Result<StoredCursor> {
        let seen = match cursor.seen.is_empty() {
            true => blob.clone(),
            false => Some(self.folder.put_blob(&self.leases.process, &cursor.seen)?),
        };
        Ok(StoredCursor {
            source: cursor.source.clone(),
            position: cursor.position.clone(),
            is_stale: cursor.is_stale,
            seen,
        })
    }
}

fn apply(tables: &mut BTreeMap<&TableName, Working>, change: &CursorChange) {
    let mut edit = |name: &TableName, edit: &mut dyn FnMut(&mut Vec<Draft>)| {
        tables.get_mut(name).into_iter().for_each(|working| edit(&mut working.drafts));
    };
    match change {
        CursorChange::Set(name, cursor) => edit(name, &mut |drafts| {
            drafts.retain(|draft| draft.cursor.source != cursor.source);
            drafts.push(Draft { cursor: cursor.clone(), blob: None });
        }),
        CursorChange::MarkStale(name) => {
            edit(name, &mut |drafts| drafts.iter_mut().for_each(|draft| draft.cursor.is_stale = true));
        }
        CursorChange::Clear(name) => edit(name, &mut Vec::clear),
        CursorChange::Rename { from, to } => {
            let mut moved = Vec::new();
            edit(from, &mut |drafts| moved = std::mem::take(drafts));
            edit(to, &mut |drafts| *drafts = std::mem::take(&mut moved));
        }
    }
}
