//! The ledger of a warehouse that several machines share. It lies in the store, and needs only `put_new` of it.
//!
//! Locks, staging folders, the journal and the cursors are one small state, and each change to it is the next numbered
//! record of a log. Since the locks are in that state, a commit counts only if its job has held them throughout.

mod cursors;
mod folder;
mod home;
mod index;
mod journal;
mod leases;
mod log;
mod state;

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use skep_config::Config;
use skep_error::{Error, Result};

use self::folder::Folder;
pub(crate) use self::home::Home;
use self::leases::Leases;
use self::state::{Claims, Index, StagingFolder};
use crate::embedded::Embedded;
use crate::journal::JournalEntry;
use crate::ledger::{Adopted, CursorChange, Gates, Ledger, Lock, LockMode, Notify, Unfinished};
use crate::location::staging_name;
use crate::subject::Subjects;
use crate::{Catalog, Cursor, DEFAULT_DATABASE, Location, Storage, StoreKind, Subject, TableName};

/// Touches neither the catalog nor the store until it is first used.
pub(crate) struct Shared {
    config: Config,
    local: Arc<Embedded>,
    catalog: Arc<dyn Catalog>,
    storage: Arc<dyn Storage>,
    connected: OnceLock<Connected>,
}

struct Connected {
    folder: Arc<Folder>,
    leases: Arc<Leases>,
    local: Arc<Embedded>,
    catalog: Arc<dyn Catalog>,
    has_metastore: bool,
    /// The last one that was read, and the name of its blob.
    checkpoint: Mutex<(String, Arc<Index>)>,
}

impl Shared {
    /// `None` if the configuration names nothing that another machine could share.
    pub(crate) fn new(
        config: &Config,
        local: &Arc<Embedded>,
        catalog: &Arc<dyn Catalog>,
        storage: &Arc<dyn Storage>,
    ) -> Option<Arc<Self>> {
        let is_alone = Location::default_root(&config.storage).is_ok_and(|root| root.store() == StoreKind::Embedded)
            && local.folder.store() == StoreKind::Embedded;
        (!is_alone || config.catalog.uri.is_some()).then(|| {
            let (local, catalog, storage) = (Arc::clone(local), Arc::clone(catalog), Arc::clone(storage));
            Arc::new(Self { config: config.clone(), local, catalog, storage, connected: OnceLock::new() })
        })
    }

    fn connected(&self) -> Result<&Connected> {
        if let Some(connected) = self.connected.get() {
            return Ok(connected);
        }
        let settings = &self.config.storage;
        let warehouse = match self.catalog.database(DEFAULT_DATABASE)?.map(|database| database.location) {
            Some(folder) if folder.is_shared() || (folder.is_local() && !self.local.folder.is_shared()) => folder,
            // No other machine could find it there.
            _ => self.local.folder.clone(),
        };
        let folder = Arc::new(Folder::new(Arc::clone(&self.storage), warehouse));
        let leases = Leases::new(Arc::clone(&folder), Home::new(&self.config.home), settings.lease_seconds);
        Ok(self.connected.get_or_init(|| Connected {
            folder,
            leases: Arc::new(leases),
            local: Arc::clone(&self.local),
            catalog: Arc::clone(&self.catalog),
            has_metastore: self.config.catalog.uri.is_some(),
            checkpoint: Mutex::default(),
        }))
    }

    pub(crate) fn warehouse_folder(&self) -> Result<&Location> {
        Ok(&self.connected()?.folder.warehouse)
    }

    pub(crate) fn folder(&self) -> Result<&Location> {
        Ok(&self.connected()?.folder.root)
    }

    pub(crate) fn trash(&self) -> Result<Location> {
        Ok(self.connected()?.folder.trash())
    }

    /// Whether a place is out of the reach of other machines.
    pub(crate) fn is_on_this_machine(&self, place: &Location) -> Result<bool> {
        Ok(self.connected()?.folder.is_on_this_machine(place))
    }

    pub(crate) fn holds_locks(&self) -> bool {
        self.connected.get().is_some_and(|connected| connected.leases.holds_any())
    }

    /// Catches up with what others have written.
    pub(crate) fn look(&self) -> Result<()> {
        self.connected()?.leases.look().map(drop)
    }

    fn acquire(&self, id: &str, role: &str, wanted: &[(Subject, LockMode)], on_wait: Notify) -> Result<Lock> {
        let claims: Claims = wanted.iter().map(|(subject, mode)| (subject.lock_name(role), *mode)).collect();
        let mut told = String::new();
        let wait = |name: &str| {
            let subject = wanted.iter().find(|(subject, _)| subject.lock_name(role) == name);
            // Gates are held only for a moment, as readers take none.
            if let Some((subject, _)) = subject.filter(|_| told != name && role != "gate") {
                name.clone_into(&mut told);
                on_wait(&subject.to_string());
            }
            true
        };
        let lock = self.connected()?.leases.acquire(id, &claims, wait, |_| true)?;
        lock.ok_or_else(|| Error::internal("a lock was given up"))
    }
}

fn gate_id(id: &str) -> String {
    format!("{id}-gate")
}

impl Ledger for Shared {
    fn lock(&self, id: &str, wanted: &[(Subject, LockMode)], on_wait: Notify) -> Result<Lock> {
        self.acquire(id, "write", wanted, on_wait)
    }

    fn is_locked(&self, subject: &Subject) -> Result<bool> {
        self.connected()?.leases.is_held(&subject.lock_name("write"))
    }

    fn close_gates(&self, id: &str, subjects: &Subjects, on_wait: Notify) -> Result<Lock> {
        let leases = &self.connected()?.leases;
        let contested = subjects.iter().filter(|it| !it.is_private() && !leases.holds_alone(&it.lock_name("write")));
        match contested.map(|subject| (subject.clone(), LockMode::Exclusive)).collect::<Vec<_>>() {
            wanted if wanted.is_empty() => leases.open(&gate_id(id)),
            wanted => self.acquire(&gate_id(id), "gate", &wanted, on_wait),
        }
    }

    fn pass_gates(&self, _: &Subjects) -> Result<Gates> {
        Ok(Gates::OpenAt(self.connected()?.leases.look()?.number))
    }

    fn changed_since(&self, number: u64, tables: &[TableName]) -> Result<Option<TableName>> {
        let connected = self.connected()?;
        connected.at_newest(connected.leases.look()?, |head| {
            let changed = |name| connected.has_changed(head, name, number).map(|it| it.then(|| name.clone()));
            tables.iter().find_map(|name| changed(name).transpose()).transpose()
        })
    }

    fn add_staging(&self, id: &str, folder: &Location) -> Result<Lock> {
        let Connected { leases, folder: ledger, .. } = self.connected()?;
        let home = ledger.is_on_this_machine(folder).then(|| leases.home.id()).transpose()?;
        let staging = StagingFolder { folder: folder.clone(), home };
        leases.update(|_, state, _| match state.has_lock(id) {
            true => Ok(state.stagings.insert(id.to_owned(), staging.clone()).is_none()),
            false => Err(leases.lost()),
        })?;
        // The write lock shows that the folder's owner lives.
        Ok(Box::new(()))
    }

    fn stagings(&self) -> Result<Vec<(String, Location)>> {
        let leases = &self.connected()?.leases;
        let (head, mut stagings) = (leases.look()?, Vec::new());
        for (id, StagingFolder { folder, home }) in &head.state.stagings {
            if home.is_none() || *home == Some(leases.home.id()?) {
                stagings.push((id.clone(), folder.clone()));
            }
        }
        Ok(stagings)
    }

    fn sweep(&self, clear: &dyn Fn(&str, &Location)) -> Result<()> {
        let leases = &self.connected()?.leases;
        let head = leases.known()?;
        for (id, StagingFolder { folder, home }) in &head.state.stagings {
            // Others write the ledger too, so it is not trusted to name just any folder.
            let is_staging = folder.is_normal() && folder.name() == staging_name(id);
            if is_staging && !head.state.has_lock(id) && (home.is_none() || *home == Some(leases.home.id()?)) {
                clear(id, folder);
            }
        }
        leases.home.tidy(&head.state);
        leases.flush()
    }

    fn remove_staging(&self, id: &str) -> Result<()> {
        self.connected().map(|connected| connected.leases.forget_staging(id))
    }

    fn commit(&self, entry: &JournalEntry, cursors: &[CursorChange]) -> Result<()> {
        self.connected()?.commit(entry, cursors)
    }

    fn unfinished(&self) -> Result<Vec<Unfinished>> {
        self.connected()?.unfinished()
    }

    fn is_under_way(&self, id: &str) -> Result<bool> {
        let head = self.connected()?.leases.look()?;
        Ok(head.state.has_lock(id) || head.state.pending(id).is_some_and(|pending| !pending.are_files_moved))
    }

    fn adopt(&self, write: &Unfinished, on_wait: Option<Notify>) -> Result<Option<Adopted>> {
        self.connected()?.adopt(write, on_wait)
    }

    fn confirm(&self, id: &str) -> Result<()> {
        self.connected()?.confirm(id)
    }

    fn finish(&self, id: &str) -> Result<()> {
        const COLLECT_EVERY: u128 = 32;
        let connected = self.connected()?;
        connected.finish(id, false)?;
        // Ids are random, so this spreads the work over all writers.
        if u128::from_str_radix(id, 16).is_ok_and(|id| id.is_multiple_of(COLLECT_EVERY)) {
            let _ = connected.collect_garbage();
        }
        Ok(())
    }

    fn abandon(&self, write: &Unfinished, on_wait: Notify) -> Result<()> {
        self.connected()?.abandon(write, on_wait)
    }

    fn evict_the_dead(&self) -> Result<()> {
        self.connected()?.leases.evict_the_dead()
    }

    fn cursors(&self, table: &TableName) -> Result<Vec<Cursor>> {
        self.connected()?.cursors(table)
    }
}
