//! `-touch`, `-touchz`, `-chmod`, `-chown`, `-chgrp` and `-setrep`.

use std::time::SystemTime;

use skep_error::Result;
use skep_terminal::say;
use skep_warehouse::{Access, Location};

use super::command::{Detail, Verb};
use super::copy::stage;
use super::paths::{self, Item, Reach, fault};
use super::shell::Shell;

impl Shell<'_> {
    pub(super) fn touch(&self, path: &str) -> Result<()> {
        let (command, location) = (self.command, self.locate_source(path)?);
        let found = paths::expand(self.warehouse, path, &location)?;
        let time = if let Detail::Time(time) = command.detail { time } else { SystemTime::now() };
        for item in &found {
            if command.verb == Verb::Touchz && item.file().map(|_| item.bytes())? > 0 {
                return Err(fault(&item.shown, "Not a zero-length file"));
            }
            // The time of the last access is not kept.
            if command.has("m") || !command.has("a") {
                self.warehouse.storage().set_modified(item.location(), time)?;
            }
        }
        if !found.is_empty() || command.has("c") {
            return Ok(());
        }
        if Location::is_glob(path) {
            return Err(paths::missing(path));
        }
        paths::check_parent(self.warehouse, &location, path)?;
        let mut writer = self.write_at(&location, Reach::Around, Access::Shared)?;
        let staged = stage(&self.staging(&mut writer, &location)?, [])?;
        self.warehouse.storage().set_modified(&staged, time)?;
        self.publish_files(writer, Vec::new(), vec![(staged, location)])
    }

    pub(super) fn set_attribute(&mut self) -> Result<()> {
        let (items, _guard) = self.read(Reach::Around)?;
        for item in items {
            let outcome = self.set_attribute_of(item);
            self.attempt(outcome);
        }
        Ok(())
    }

    fn set_attribute_of(&mut self, item: Item) -> Result<()> {
        let (command, storage) = (self.command, self.warehouse.storage());
        if command.has("w") && item.entry.attributes.is_some() {
            say("skep does not wait for the copies: the NameNode makes them in its own time.");
        }
        let is_deep = command.has("R") || command.verb == Verb::Setrep;
        for Item { entry, shown } in if is_deep { item.tree(self.warehouse)? } else { vec![item] } {
            let outcome = match &command.detail {
                Detail::Mode(mode) => {
                    // In `fs/`, the owner keeps what skep needs to read a file and to publish into a folder.
                    let kept = if entry.attributes.is_some() {
                        0
                    } else if entry.is_folder {
                        0o700
                    } else {
                        0o400
                    };
                    storage.set_mode(&entry.location, mode.apply(entry.mode, entry.is_folder) | kept)
                }
                Detail::Owner(user, group) => storage.set_owner(&entry.location, user.as_deref(), group.as_deref()),
                Detail::Copies(copies) if !entry.is_folder => storage
                    .set_replication(&entry.location, u32::from(*copies))
                    .map(|()| self.line(format_args!("Replication {copies} set: {shown}"))),
                _ => Ok(()),
            };
            self.attempt(outcome);
        }
        Ok(())
    }
}
