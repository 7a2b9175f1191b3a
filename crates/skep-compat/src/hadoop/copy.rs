//! Bringing bytes into the warehouse: `-put`, `-moveFromLocal`, `-cp` and `-appendToFile`. Each is one publish.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::Path;
use std::slice;

use skep_error::Result;
use skep_warehouse::{Access, Attributes, Location, Staging, Writer};

use super::command::Verb;
use super::contents::pour;
use super::paths::{self, Item, Reach, fault, missing, shown_in};
use super::shell::Shell;

impl Shell<'_> {
    pub(super) fn copy(&mut self) -> Result<()> {
        let (warehouse, command) = (self.warehouse, self.command);
        let target = self.target()?;
        if target.is_local() && command.verb == Verb::Cp {
            return self.download(&target);
        }
        paths::locate_inside(warehouse, &command.target)?;
        if command.reads_local() && command.sources == ["-"] {
            return self.put_stdin(&target);
        }
        let storage = warehouse.storage();
        let has_folder = self.places().iter().any(|place| paths::is_folder(warehouse, place).unwrap_or(false));
        let reach = if has_folder { Reach::AlsoInside } else { Reach::Around };
        let access = if command.has("f") { Access::Exclusive } else { Access::Shared };
        let mut writer = self.write_at(&target, reach, access)?;

        let (items, guard) = self.read(Reach::AlsoInside)?;
        let copies = self.plan_copies(items, &target)?;
        let (mut folders, mut files) = (Vec::new(), Vec::new());
        for (item, to) in &copies {
            if item.entry.is_folder {
                folders.push(to.clone());
                continue;
            }
            let staged =
                stage(&self.staging(&mut writer, &target)?, [storage.open(item.location()).map(|it| it as _)])?;
            self.preserve(item, &staged)?;
            files.push((staged, to.clone()));
        }
        // Our own publish may change a table that was read.
        self.watch = None;
        guard.end(Ok(()))?;
        self.publish_files(writer, folders, files)?;
        if command.verb == Verb::MoveFromLocal { self.remove_originals(&copies) } else { Ok(()) }
    }

    /// Of a link, only the link goes. A folder stays if it holds anything that was not copied.
    fn remove_originals(&self, copies: &[(Item, Location)]) -> Result<()> {
        let (storage, originals) = (self.warehouse.storage(), copies.iter().map(|(item, _)| item.location()));
        let links: HashSet<_> = originals.filter(|place| Path::new(place.path()).is_symlink()).collect();
        for (Item { entry, .. }, _) in copies.iter().rev() {
            if entry.location.ancestors().skip(1).any(|folder| links.contains(&folder)) {
                continue;
            }
            match entry.is_folder && !links.contains(&entry.location) {
                true => drop(storage.remove_if_empty(&entry.location)?),
                false => storage.remove(&entry.location)?,
            }
        }
        Ok(())
    }

    fn put_stdin(&mut self, target: &Location) -> Result<()> {
        paths::check_parent(self.warehouse, target, &self.command.target)?;
        self.check_free(target, &self.command.target)?;
        let mut writer = self.write_at(target, Reach::Around, Access::Shared)?;
        let staged = stage(&self.staging(&mut writer, target)?, [Ok(Box::new(io::stdin()) as _)])?;
        self.publish_files(writer, Vec::new(), vec![(staged, target.clone())])
    }

    /// The file is replaced by a longer one, so that no reader sees half a line.
    pub(super) fn append(&mut self) -> Result<()> {
        let (storage, shown) = (self.warehouse.storage(), &self.command.target);
        paths::locate_inside(self.warehouse, shown)?;
        let (target, from_stdin) = (self.target()?, self.command.sources == ["-"]);
        let items = if from_stdin { Vec::new() } else { self.items() };
        if self.failed {
            return Ok(());
        }
        let mut writer = self.write_at(&target, Reach::Around, Access::Exclusive)?;
        let old = storage.stat(&target)?.map(|entry| Item { entry, shown: shown.clone() });
        let files = old.iter().chain(&items).map(|item| Ok(storage.open(item.file()?)? as Box<dyn Read>));
        let stdin = from_stdin.then(|| Ok(Box::new(io::stdin()) as _));
        let staging = self.staging(&mut writer, &target)?;
        let staged = stage(&staging, files.chain(stdin))?;
        old.map_or(Ok(()), |old| storage.set_mode(&staged, old.entry.mode))?;
        staging.seal(slice::from_ref(&staged))?;
        writer.publish(|change| {
            change.skip_trash();
            change.place(staged, &target)
        })
    }

    /// Where the last argument is. If it is a glob, it must match one path.
    pub(super) fn target(&self) -> Result<Location> {
        let path = &self.command.target;
        let location = paths::locate(self.warehouse, &self.command.options.spell_out(path))?;
        match &paths::expand(self.warehouse, path, &location)?[..] {
            [] if Location::is_glob(path) => Err(missing(path)),
            [] => Ok(location),
            [item] => Ok(item.location().clone()),
            _ => Err(fault(path, "Too many matches")),
        }
    }

    /// Where each source goes, with how that is shown: into the target if it is a folder, or else to its name.
    pub(super) fn aim(&self, items: Vec<Item>, target: &Location) -> Result<Vec<(Item, Location, String)>> {
        let (shown, is_folder) = (&self.command.target, paths::is_folder(self.warehouse, target)?);
        if items.is_empty() {
            return Ok(Vec::new());
        }
        if !is_folder && (items.len() > 1 || self.command.sources.len() > 1 || shown.ends_with('/')) {
            let exists = self.warehouse.storage().stat(target)?.is_some();
            return Err(if exists { fault(shown, "Is not a directory") } else { missing(shown) });
        }
        if !is_folder {
            paths::check_parent(self.warehouse, target, shown)?;
        }
        let aim = |item: Item| {
            let name = item.location().name();
            let (to, shown) =
                if is_folder { (target.join(name), shown_in(shown, name)) } else { (target.clone(), shown.clone()) };
            (item, to, shown)
        };
        Ok(items.into_iter().map(aim).collect())
    }

    /// Each file and folder with the place of its copy, a folder before what it holds. The others are reported.
    pub(super) fn plan_copies(&mut self, items: Vec<Item>, target: &Location) -> Result<Vec<(Item, Location)>> {
        let (mut waiting, mut taken, mut copies) = (self.aim(items, target)?, HashSet::new(), Vec::new());
        waiting.reverse();
        while let Some((item, to, shown)) = waiting.pop() {
            let is_new = taken.insert(to.clone());
            let checked = match item.entry.is_folder {
                _ if item.location().name().is_empty() => Err(fault(&item.shown, "The root cannot be copied")),
                _ if *item.location() == to => Err(fault(&item.shown, "Is its own target")),
                true if item.location().contains(&to) => Err(fault(&item.shown, "Is a subdirectory of itself")),
                true => match self.warehouse.storage().stat(&to)? {
                    Some(entry) if !entry.is_folder => Err(fault(&shown, "Is not a directory")),
                    _ if !is_new
                        && copies.iter().any(|(it, place): &(Item, _)| *place == to && !it.entry.is_folder) =>
                    {
                        Err(fault(&shown, "Is not a directory"))
                    }
                    _ => Ok(()),
                },
                // Even with -f, one source does not silently take the place of another.
                false if !is_new => Err(fault(&shown, "File exists")),
                false => self.check_free(&to, &shown),
            };
            let children = checked.and_then(|()| check_name(&to, &shown)).and_then(|()| item.children(self.warehouse));
            let Some(children) = self.attempt(children) else { continue };
            for child in children.into_iter().rev() {
                let name = child.location().name().to_owned();
                waiting.push((child, to.join(&name), shown_in(&shown, &name)));
            }
            copies.push((item, to));
        }
        Ok(copies)
    }

    fn check_free(&self, to: &Location, shown: &str) -> Result<()> {
        match self.warehouse.storage().stat(to)? {
            Some(entry) if entry.is_folder || !self.command.has("f") => Err(fault(shown, "File exists")),
            _ => Ok(()),
        }
    }

    pub(super) fn preserve(&self, original: &Item, copy: &Location) -> Result<()> {
        if self.command.has("p") {
            self.warehouse.storage().set_modified(copy, original.entry.modified)?;
            self.warehouse.storage().set_mode(copy, original.entry.mode)?;
            if let Some(Attributes { owner, group, .. }) = original.entry.attributes.as_deref() {
                self.warehouse.storage().set_owner(copy, Some(owner), Some(group))?;
            }
        }
        Ok(())
    }

    pub(super) fn write_at(&self, place: &Location, reach: Reach, access: Access) -> Result<Writer> {
        let places = slice::from_ref(place);
        self.write(&self.owners(places, reach)?, places, access)
    }

    pub(super) fn staging(&self, writer: &mut Writer, target: &Location) -> Result<Staging> {
        let folder = if paths::is_folder(self.warehouse, target)? { None } else { target.parent() };
        writer.stage(folder.as_ref().unwrap_or(target))
    }

    /// `files` are each a staged file and its place.
    pub(super) fn publish_files(
        &self,
        mut writer: Writer,
        folders: Vec<Location>,
        files: Vec<(Location, Location)>,
    ) -> Result<()> {
        if let Some((_, to)) = files.first() {
            writer.stage(to)?.seal(&files.iter().map(|(staged, _)| staged.clone()).collect::<Vec<_>>())?;
        }
        writer.publish(|change| {
            let mut replaced = Vec::new();
            for (staged, to) in files {
                // Another job may have taken the name meanwhile.
                self.check_free(&to, to.path())?;
                replaced.extend(self.warehouse.storage().stat(&to)?.map(|old| old.location));
                change.place(staged, &to)?;
            }
            folders.into_iter().for_each(|folder| change.create_folder(folder));
            self.distrust_cursors(change, replaced)
        })
    }
}

pub(super) fn check_name(to: &Location, shown: &str) -> Result<()> {
    if to.is_reserved() { Err(fault(shown, "Permission denied: skep keeps that name for itself")) } else { Ok(()) }
}

/// Makes one staged file of all the parts. It is still to be sealed.
pub(super) fn stage(staging: &Staging, parts: impl IntoIterator<Item = Result<Box<dyn Read>>>) -> Result<Location> {
    let (file, mut sink) = staging.create()?;
    parts.into_iter().try_for_each(|part| pour(&mut part?, &mut sink))?;
    Ok(file)
}
