//! `-mkdir`, `-rm`, `-rmdir` and `-mv`.

use std::collections::HashSet;

use skep_error::Result;
use skep_warehouse::{Access, Change, Location};

use super::command::Verb;
use super::copy::check_name;
use super::paths::{self, Item, Reach, fault};
use super::shell::Shell;

impl Shell<'_> {
    /// An empty folder changes no table, so this takes no lock.
    pub(super) fn make_folder(&self, path: &str) -> Result<()> {
        let (storage, folder) = (self.warehouse.storage(), self.locate_source(path)?);
        match storage.stat(&folder)? {
            Some(entry) if !entry.is_folder => return Err(fault(path, "Is not a directory")),
            _ if self.command.has("p") => {}
            Some(_) => return Err(fault(path, "File exists")),
            None => paths::check_parent(self.warehouse, &folder, path)?,
        }
        storage.create_folder(&folder)
    }

    pub(super) fn remove(&mut self) -> Result<()> {
        let places = self.places();
        let writer = self.write(&self.owners(&places, Reach::AlsoInside)?, &places, Access::Exclusive)?;
        let removed = writer.publish(|change| {
            if self.command.has("skipTrash") || self.command.verb == Verb::Rmdir {
                change.skip_trash();
            }
            let (mut removed, mut seen) = (Vec::new(), HashSet::new());
            for item in self.items().into_iter().filter(|item| seen.insert(item.location().clone())) {
                if self.attempt(self.discard(change, &item)) == Some(true) {
                    removed.push(item);
                }
            }
            if self.command.verb == Verb::Rmdir {
                return Ok(Vec::new());
            }
            self.distrust_cursors(change, removed.iter().map(|item| item.location().clone()).collect())?;
            Ok(removed)
        })?;
        removed.iter().for_each(|item| self.line(format_args!("Deleted {}", item.shown)));
        Ok(())
    }

    /// Says whether it goes.
    fn discard(&self, change: &mut Change, item: &Item) -> Result<bool> {
        let command = self.command;
        match (command.verb, item.entry.is_folder) {
            (Verb::Rmdir, false) => return Err(fault(&item.shown, "Is not a directory")),
            (Verb::Rmdir, true) if !item.children(self.warehouse)?.is_empty() => {
                let is_ignored = command.has("-ignore-fail-on-non-empty");
                return if is_ignored { Ok(false) } else { Err(fault(&item.shown, "Directory is not empty")) };
            }
            (Verb::Rm, true) if !command.has("r") && !command.has("R") => return item.file().map(|_| false),
            _ => {}
        }
        check_can_leave(change, item)?;
        change.discard(item.location()).map(|()| true)
    }

    pub(super) fn rename(&mut self) -> Result<()> {
        paths::locate_inside(self.warehouse, &self.command.target)?;
        let (target, mut places) = (self.target()?, self.places());
        let arrivals: Vec<_> = places.iter().map(|place| target.join(place.name())).collect();
        places.extend(arrivals);
        let tables = self.owners(&places, Reach::AlsoInside)?;
        places.insert(0, target.clone());
        self.write(&tables, &places, Access::Exclusive)?.publish(|change| {
            let (items, mut left, mut taken) = (self.items(), HashSet::new(), HashSet::new());
            let mut moves = self.aim(items, &target)?;
            let store_of = |place: &Location| self.warehouse.storage().canonical(place).store_root();
            // A folder goes after what is taken out of it.
            moves.sort_by_key(|(item, ..)| std::cmp::Reverse(item.location().ancestors().count()));
            for (item, to, shown) in moves {
                let moved = match self.warehouse.storage().stat(&to)? {
                    _ if store_of(item.location()) != store_of(&to) => {
                        Err(fault(&item.shown, "Does not match target filesystem").hint("use -cp, then -rm"))
                    }
                    _ if left.contains(item.location()) => Err(paths::missing(&item.shown)),
                    None if taken.insert(to.clone()) => check_name(&to, &shown)
                        .and_then(|()| check_can_leave(change, &item))
                        .and_then(|()| change.move_folder(item.location(), &to)),
                    _ => Err(fault(&shown, "File exists")),
                };
                left.extend(self.attempt(moved).map(|()| item.entry.location));
            }
            self.distrust_cursors(change, left.into_iter().collect())
        })
    }

    /// Notes that the rows at these places leave their tables. A marker such as `_SUCCESS` holds none.
    pub(super) fn distrust_cursors(&self, change: &mut Change, places: Vec<Location>) -> Result<()> {
        let is_file = |place| self.warehouse.storage().stat(place).is_ok_and(|it| it.is_some_and(|it| !it.is_folder));
        let places: Vec<_> = places.iter().filter(|place| !place.is_hidden() || !is_file(place)).cloned().collect();
        self.owners(&places, Reach::AlsoInside)?.iter().for_each(|table| change.distrust_cursors(table));
        Ok(())
    }
}

fn check_can_leave(change: &Change, item: &Item) -> Result<()> {
    match item.location().parent() {
        None => Err(fault(&item.shown, "The root cannot be removed or moved")),
        Some(_) if item.entry.is_folder => change.check_idle(item.location()),
        Some(_) => Ok(()),
    }
}
