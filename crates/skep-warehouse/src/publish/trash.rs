//! Where replaced files are kept: in the store that they were in, so that putting them there is one quick step.

use std::collections::{BTreeSet, HashSet};

use skep_error::Result;

use crate::ledger::Ledger;
use crate::location::{REMOTE_TRASH, TRASH};
use crate::partition::escape;
use crate::shared::Home;
use crate::stamps::seconds_now;
use crate::{Entry, Location, StoreKind, Warehouse};

fn embedded_trash() -> Location {
    Location::root().join(TRASH)
}

fn user() -> String {
    escape(&skep_config::user_name()).replace('.', "%2E")
}

/// The name of the folder where one write puts what it replaces.
pub(super) fn folder_name(id: &str) -> String {
    format!("{}-{id}", seconds_now())
}

/// The same for what need not be kept. It has expired already.
pub(super) fn brief_folder_name(id: &str) -> String {
    format!("0-{id}")
}

/// Whether a place lies in a trash, in the folder of the write with this id.
pub(super) fn is_kept_by(place: &Location, id: &str) -> bool {
    let is_trash = |folder: &Location| {
        let above = folder.ancestors().nth(2);
        [TRASH, REMOTE_TRASH].contains(&folder.name()) || above.is_some_and(|it| it.name() == crate::location::LEDGER)
    };
    place.ancestors().any(|folder| {
        folder.name().split_once('-').is_some_and(|(_, it)| it == id) && folder.parent().as_ref().is_some_and(is_trash)
    })
}

impl Warehouse {
    /// Hadoop's `.Trash` is left alone: its emptier would complain of our names, or remove what a write still needs.
    pub(super) fn trash_for(&self, ledger: &dyn Ledger, place: &Location) -> Result<Location> {
        if let Some(trash) = self.shared_trash(ledger)?.filter(|trash| trash.address() == place.address()) {
            return Ok(trash);
        }
        Ok(match place.store() {
            StoreKind::Embedded | StoreKind::Local => embedded_trash(),
            StoreKind::Hdfs => {
                place.store_root().join(&format!("user/{}/{REMOTE_TRASH}", skep_config::cluster_user_name()))
            }
            StoreKind::S3 | StoreKind::Other => place.store_root().join(REMOTE_TRASH),
        })
    }

    /// This user's part of the trash beside the shared ledger, where all who can commit can write.
    fn shared_trash(&self, ledger: &dyn Ledger) -> Result<Option<Location>> {
        let trash = self.as_shared(ledger).map(|shared| shared.trash()).transpose()?;
        Ok(trash.filter(|trash| trash.store() != StoreKind::Embedded).map(|trash| trash.join(&user())))
    }

    /// Opens a write's folder in the trash to those who could change all the folders that its files leave, so that they
    /// can finish the write, and to no one else.
    pub(super) fn trash_mode(&self, trash: &Location, left: &BTreeSet<Location>) -> Result<u32> {
        const GROUP: u32 = 0o070;
        const OTHERS: u32 = 0o007;
        let group = |entry: &Entry| entry.attributes.as_ref().map(|it| it.group.clone());
        let own_group = self.storage.stat(trash)?.as_ref().and_then(group);
        let (mut mode, mut passed) = (0o777, HashSet::new());
        for folder in left {
            for (depth, above) in folder.ancestors().enumerate() {
                if mode == 0o700 || (depth > 0 && !passed.insert(above.clone())) {
                    break;
                }
                let Some(entry) = self.storage.stat(&above)? else { continue };
                let needed = if depth == 0 { 0o7 } else { 0o1 };
                let is_sticky = depth == 0 && entry.mode & 0o1000 != 0;
                let others_may = !is_sticky && entry.mode & needed == needed;
                let group_may = !is_sticky && (entry.mode >> 3) & needed == needed && group(&entry) == own_group;
                if !others_may {
                    mode &= if group_may { !OTHERS } else { !(GROUP | OTHERS) };
                }
            }
        }
        Ok(mode)
    }

    /// Removes what has been in the trash for so long. What cannot be removed now is tried again next time.
    pub fn empty_trash_after(&self, hours: u32) {
        let ledger = self.ledger();
        let others = self.root().and_then(|root| self.trash_for(&*ledger, &root));
        self.empty_trashes(&*ledger, others.into_iter().collect(), hours, "");
    }

    /// Empties the usual trashes and `others`, after the write `finished`.
    pub(super) fn empty_trashes(
        &self,
        ledger: &dyn Ledger,
        mut others: BTreeSet<Location>,
        hours: u32,
        finished: &str,
    ) {
        let (expired, home) = (seconds_now().saturating_sub(u64::from(hours) * 3600), Home::new(&self.config.home));
        others.extend(self.shared_trash(ledger).ok().flatten().into_iter().chain([embedded_trash()]));
        // Only the trash can tell an unfinished write which of its old files have gone.
        let is_over = |id| {
            let is_over_in = |ledger: &dyn Ledger| ledger.is_under_way(id).is_ok_and(|is_under_way| !is_under_way);
            id == finished || (is_over_in(&*self.local) && !home.may_need(id) && is_over_in(ledger))
        };
        let entries: Vec<_> = others.iter().flat_map(|trash| self.storage.list(trash).unwrap_or_default()).collect();
        for entry in &entries {
            if let Some((time, id)) = entry.location.name().split_once('-')
                && time.parse().is_ok_and(|time: u64| time <= expired)
                && is_over(id)
            {
                let _ = self.storage.remove(&entry.location);
            }
        }
    }
}
