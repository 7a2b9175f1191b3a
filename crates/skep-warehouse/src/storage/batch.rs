//! The moves of one publish, which can be taken again after a crash at any point, and by two processes at once.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Display;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};

use super::local::leaving_note;
use super::{Storage, side_by_side};
use crate::location::staging_name;
use crate::{Location, StoreKind};

/// This is stored, so a change to it needs a migration.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Move {
    pub(crate) from: Location,
    pub(crate) to: Location,
}

impl Move {
    pub(super) fn lost(&self) -> Error {
        Self::lost_between(&self.from, &self.to)
    }

    pub(super) fn lost_between(from: impl Display, to: impl Display) -> Error {
        Error::not_found(format!("{from} was removed before it could be moved to {to}"))
            .hint("put it back; or, to go on without its rows, create an empty file in its place")
    }
}

#[derive(Clone, Copy)]
pub struct Batch<'a> {
    /// That of the write.
    pub(crate) id: &'a str,
    /// Old files and folders, and where in the trash they go. These come first, and may have gone already.
    pub(crate) discards: &'a [Move],
    pub(crate) moves: &'a [Move],
    /// Fails if another process has taken the write over. Newer files may then have the names in it.
    pub(crate) confirm: &'a (dyn Fn() -> Result<()> + Sync),
    /// Folders for the caller to remove once the write is finished.
    pub(crate) leftovers: &'a Mutex<BTreeSet<Location>>,
}

impl Batch<'_> {
    pub(super) fn steps(&self) -> impl Iterator<Item = &Move> {
        self.discards.iter().chain(self.moves)
    }

    pub(crate) fn check(&self) -> Result<()> {
        (self.confirm)()
    }

    /// A hidden folder in a target's store that lasts until the write is finished, and that every process would choose.
    /// The write's staging or trash folder is best, since recovery clears those.
    pub(super) fn scratch(&self, target: &Location) -> Location {
        let places = self.moves.iter().map(|step| &step.from).chain(self.discards.iter().map(|step| &step.to));
        let mut folders = places.filter(|place| place.address() == target.address()).flat_map(Location::ancestors);
        folders.find(|folder| folder.name().ends_with(self.id)).unwrap_or_else(|| {
            let is_discarded = |folder: &Location| self.discards.iter().any(|step| step.from.contains(folder));
            let beside = target.ancestors().skip(1).find(|folder| !is_discarded(folder));
            let folder = beside.unwrap_or_else(|| target.store_root()).join(&staging_name(self.id));
            self.leftovers.lock().insert(folder.clone());
            folder
        })
    }

    /// A new file may take an old one's name, so only the trash can tell whether the old one has gone. That also stops
    /// a late process: its rename finds the name in the trash taken, or the folder emptied away.
    pub fn take_by_renames(&self, storage: &(impl Storage + ?Sized)) -> Result<()> {
        // One that was removed by hand meanwhile leaves an empty folder there, to the same end.
        self.rename_all(storage, self.discards, |gone| storage.create_folder(&gone.to))?;
        self.rename_all(storage, self.moves, |lost| Err(lost.lost()))
    }

    /// A move to another disk that was stopped after its copy arrived has left its source, and a note that says so.
    fn finish_leaving(&self, storage: &(impl Storage + ?Sized), step: &Move) -> Result<()> {
        let Some(folder) = step.to.parent().filter(|_| is_on_disk(step)) else { return Ok(()) };
        let note = folder.join(&leaving_note(step.to.name()));
        if storage.stat(&note)?.is_none() {
            return Ok(());
        }
        self.check()?;
        storage.remove(&step.from)?;
        step.from.parent().map_or(Ok(()), |left| storage.stat(&left)?.map_or(Ok(()), |_| storage.sync(&left)))?;
        storage.remove(&note)?;
        storage.sync(&folder)
    }

    fn rename_all(
        &self,
        storage: &(impl Storage + ?Sized),
        steps: &[Move],
        on_missing: impl Fn(&Move) -> Result<()> + Sync,
    ) -> Result<()> {
        // Another process may take a step at any moment.
        let unless_taken = |step: &Move, outcome: Result<()>| match outcome {
            Err(_) if storage.stat(&step.to).is_ok_and(|found| found.is_some()) && !is_on_disk(step) => Ok(()),
            outcome => outcome,
        };
        for wave in waves(steps) {
            // HDFS refuses a name that is taken, so one call does for a step that finds all in order.
            let is_done = |step: &Move| {
                if step.to.store() == StoreKind::Hdfs && storage.rename(&step.from, &step.to).is_ok() {
                    return Ok(true);
                }
                storage.stat(&step.to)?.map_or(Ok(false), |_| self.finish_leaving(storage, step).map(|()| true))
            };
            let left: Vec<_> =
                wave.iter().zip(each(wave, is_done)?).filter(|it| !it.1).map(|it| it.0.clone()).collect();
            if left.is_empty() {
                continue;
            }
            self.check()?;
            let folders: BTreeSet<_> = left.iter().filter_map(|step| step.to.parent()).collect();
            folders.iter().try_for_each(|folder| storage.create_folder(folder))?;
            let is_there = each(&left, |step| match storage.stat(&step.from)? {
                Some(_) => Ok(true),
                None => unless_taken(step, on_missing(step)).map(|()| false),
            })?;
            // Those folders may be ones that were emptied from the trash.
            self.check()?;
            let left: Vec<_> = left.into_iter().zip(is_there).filter(|it| it.1).map(|it| it.0).collect();
            each(&left, |step| unless_taken(step, storage.rename(&step.from, &step.to)))?;
        }
        let touched =
            steps.iter().filter(|step| is_on_disk(step)).flat_map(|step| [step.from.parent(), step.to.parent()]);
        let touched = Vec::from_iter(touched.flatten().collect::<BTreeSet<_>>());
        super::sync_each(&touched, |folder| storage.stat(folder)?.map_or(Ok(()), |_| storage.sync(folder)))
    }
}

fn is_on_disk(step: &Move) -> bool {
    !step.to.is_shared()
}

fn each<T: Send>(steps: &[Move], work: impl Fn(&Move) -> Result<T> + Sync) -> Result<Vec<T>> {
    if steps.iter().all(is_on_disk) { steps.iter().map(work).collect() } else { side_by_side(steps, work) }
}

/// All steps together, unless one touches a place in another's: then one by one.
fn waves(steps: &[Move]) -> impl Iterator<Item = &[Move]> {
    let places: HashSet<_> = steps.iter().flat_map(|step| [&step.from, &step.to]).collect();
    let is_nested = |place: &&Location| place.ancestors().skip(1).any(|folder| places.contains(&folder));
    let are_apart = places.len() == steps.len() * 2 && !places.iter().any(is_nested);
    steps.chunks(if are_apart { steps.len().max(1) } else { 1 })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::storage::local::LocalStorage;

    #[test]
    fn a_discard_that_was_stopped_between_two_disks_makes_way_for_the_new_file() {
        let root = tempfile::TempDir::new().unwrap();
        let note = leaving_note("trashed");
        for (name, text) in [("part", "old"), ("trashed", "old"), (&note, ""), ("staged", "new")] {
            fs::write(root.path().join(name), text).unwrap();
        }
        let step = |from, to| [Move { from: Location::root().join(from), to: Location::root().join(to) }];
        let (discards, moves, leftovers) = (&step("part", "trashed"), &step("staged", "part"), &Mutex::default());
        let batch = Batch { id: "1", discards, moves, confirm: &|| Ok(()), leftovers };
        for _ in 0..2 {
            batch.take_by_renames(&LocalStorage::new(root.path().into())).unwrap();
            assert_eq!(fs::read_to_string(root.path().join("part")).unwrap(), "new");
            assert_eq!(fs::read_dir(root.path()).unwrap().count(), 2);
        }
    }
}
