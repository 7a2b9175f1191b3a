//! What a machine keeps for itself about the shared ledger, in `shared/` in its home. Other users cannot forge it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use skep_error::{Context, Result};

use super::folder::is_id;
use super::state::State;
use crate::stamps::new_id;

/// Notes that no record of the ledger explains are kept this long, as they may be for another ledger.
const NOTES_LAST: Duration = Duration::from_secs(24 * 3600);

pub(crate) struct Home {
    folder: PathBuf,
}

/// A file that is locked for as long as its process lives and holds leases.
pub(super) struct Alive {
    path: PathBuf,
    _locked: File,
}

impl Home {
    pub(crate) fn new(home: &Path) -> Self {
        Self { folder: home.join("shared") }
    }

    /// Tells this home, and so its embedded catalog, from those of other machines.
    pub(super) fn id(&self) -> Result<String> {
        let path = self.folder.join("id");
        if !path.exists() {
            let draft = self.write("drafts", &new_id(), new_id().as_bytes())?;
            // Of two that race, the first link stays.
            let _ = fs::hard_link(&draft, &path);
            let _ = fs::remove_file(draft);
        }
        fs::read_to_string(&path).context(|| format!("cannot read {}", path.display()))
    }

    pub(super) fn announce(&self, process: &str) -> Result<Alive> {
        let path = self.folder.join("holders").join(process);
        let file = fs::create_dir_all(self.folder.join("holders")).and_then(|()| File::create(&path));
        let locked = file.and_then(|file| file.lock().map(|()| file));
        Ok(Alive { _locked: locked.context(|| format!("cannot lock {}", path.display()))?, path })
    }

    pub(super) fn has_seen_die(&self, process: &str) -> bool {
        is_id(process)
            && File::open(self.folder.join("holders").join(process)).is_ok_and(|file| file.try_lock_shared().is_ok())
    }

    /// Keeps a copy of a journal entry that is about to be committed from here.
    pub(super) fn vouch(&self, id: &str, entry: &[u8]) -> Result<()> {
        self.write("entries", id, entry).map(drop)
    }

    pub(super) fn vouches_for(&self, id: &str, entry: &[u8]) -> bool {
        is_id(id) && fs::read(self.folder.join("entries").join(id)).is_ok_and(|copy| copy == entry)
    }

    pub(super) fn forget_entry(&self, id: &str) {
        if is_id(id) {
            let _ = fs::remove_file(self.folder.join("entries").join(id));
        }
    }

    /// Whether a write from here that may be unfinished has this id, or names something that has.
    pub(crate) fn may_need(&self, id: &str) -> bool {
        self.files("entries").any(|path| fs::read_to_string(path).is_ok_and(|entry| entry.contains(id)))
    }

    pub(super) fn tidy(&self, state: &State) {
        for path in self.files("entries").chain(self.files("holders")) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let age = path.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
            let is_explained = state.pending(&name).is_some() || state.holders.contains_key(&*name);
            if !is_explained && age.is_some_and(|age| age > NOTES_LAST) {
                let _ = fs::remove_file(&path);
            }
        }
    }

    fn files(&self, kind: &str) -> impl Iterator<Item = PathBuf> + use<> {
        fs::read_dir(self.folder.join(kind)).into_iter().flatten().flatten().map(|entry| entry.path())
    }

    fn write(&self, kind: &str, name: &str, contents: &[u8]) -> Result<PathBuf> {
        let path = self.folder.join(kind).join(name);
        fs::create_dir_all(self.folder.join(kind))
            .and_then(|()| fs::write(&path, contents))
            .and_then(|()| File::open(&path)?.sync_all())
            .context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

impl Alive {
    /// If the log may still show our locks, the file stays, unlocked, so that this machine takes them over at once.
    pub(super) fn end(self, is_released: bool) {
        if is_released {
            let _ = fs::remove_file(&self.path);
        }
    }
}
