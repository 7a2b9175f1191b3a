//! Running a command of the file system shell. As in Hadoop, a path that fails does not stop the others.

use std::fmt::{Display, Write as _};
use std::io::Write;
use std::sync::Arc;

use itertools::Itertools;
use skep_error::{Error, Kind, Result};
use skep_terminal::{output_error, say};
use skep_warehouse::{Access, Location, ReadGuard, Subject, TableName, Warehouse, Writer};

use super::command::{Command, Verb, help};
use super::paths::{self, Item, Reach};

pub(super) struct Shell<'a> {
    pub(super) warehouse: &'a Arc<Warehouse>,
    pub(super) command: &'a Command,
    pub(super) out: &'a mut dyn Write,
    /// Printed once no lock is held: whoever reads the other end of a pipe may be waiting for that lock.
    pub(super) text: String,
    pub(super) failed: bool,
    /// Checks, on a shared warehouse, that no write overlapped what was read.
    pub(super) watch: Option<ReadGuard>,
}

impl<'a> Shell<'a> {
    pub(super) fn run(warehouse: &'a Arc<Warehouse>, command: &'a Command, out: &'a mut dyn Write) -> Result<u8> {
        warehouse.storage().create_folder(&Location::root())?;
        let mut shell = Self { warehouse, command, out, text: String::new(), failed: false, watch: None };
        match shell.dispatch_whole() {
            Err(error) if error.kind() == Kind::ClosedPipe => return Err(error),
            outcome => shell.attempt(outcome),
        };
        shell.out.write_all(shell.text.as_bytes()).and_then(|()| shell.out.flush()).map_err(output_error)?;
        Ok(shell.failed.into())
    }

    /// A command that only gathers text is run again if a write overlapped it.
    fn dispatch_whole(&mut self) -> Result<()> {
        let is_quiet =
            matches!(self.command.verb, Verb::Ls | Verb::Find | Verb::Stat | Verb::Test | Verb::Du | Verb::Count);
        let mut attempt = || {
            self.failed = false;
            let outcome = self.dispatch();
            let Some(watch) = self.watch.take() else { return outcome };
            watch.check(Ok(())).inspect_err(|_| self.text.clear()).and(outcome)
        };
        if is_quiet { ReadGuard::retry(attempt) } else { attempt() }
    }

    fn dispatch(&mut self) -> Result<()> {
        match self.command.verb {
            Verb::Ls => self.list(),
            Verb::Find => self.find(),
            Verb::Stat => self.stat(),
            Verb::Test => self.test(),
            Verb::Du => self.disk_usage(),
            Verb::Count => self.count(),
            Verb::Df => self.disk_free(),
            Verb::Cat | Verb::Text | Verb::Head | Verb::Tail => self.show(),
            Verb::Getmerge => self.merge(),
            Verb::Get => self.get(),
            Verb::Put | Verb::MoveFromLocal | Verb::Cp => self.copy(),
            Verb::Append => self.append(),
            Verb::Mv => self.rename(),
            Verb::Mkdir => self.each_path(Self::make_folder),
            Verb::Rm | Verb::Rmdir => self.remove(),
            Verb::Touch | Verb::Touchz => self.each_path(Self::touch),
            Verb::Chmod | Verb::Chown | Verb::Setrep => self.set_attribute(),
            Verb::Expunge => {
                let kept_hours = self.warehouse.config().storage.trash_hours;
                self.warehouse.empty_trash_after(if self.command.has("immediate") { 0 } else { kept_hours });
                Ok(())
            }
            Verb::Help => {
                self.line(help(&self.command.sources));
                Ok(())
            }
        }
    }

    pub(super) fn line(&mut self, line: impl Display) {
        // Writing to memory cannot fail.
        let _ = writeln!(self.text, "{line}");
    }

    /// Reports a failure, after which the command goes on.
    pub(super) fn attempt<T>(&mut self, outcome: Result<T>) -> Option<T> {
        let report = |error: &Error| {
            say(format_args!("{}: {error}", self.command.name));
            error.hints().iter().for_each(|hint| say(format_args!("Hint: {hint}")));
        };
        self.failed |= outcome.is_err();
        outcome.inspect_err(report).ok()
    }

    fn each_path(&mut self, action: fn(&Self, &str) -> Result<()>) -> Result<()> {
        for path in &self.command.sources {
            self.attempt(action(self, path));
        }
        Ok(())
    }

    pub(super) fn locate_source(&self, path: &str) -> Result<Location> {
        let full = &self.command.options.spell_out(path);
        match self.command.verb {
            _ if self.command.reads_local() => paths::locate_local(self.warehouse, path),
            Verb::Mv
            | Verb::Rm
            | Verb::Rmdir
            | Verb::Chmod
            | Verb::Chown
            | Verb::Mkdir
            | Verb::Touch
            | Verb::Touchz => paths::locate_inside(self.warehouse, full),
            _ => paths::locate(self.warehouse, full),
        }
    }

    /// What one argument stands for, which must be something.
    pub(super) fn expand(&self, path: &str) -> Result<Vec<Item>> {
        let items = paths::expand(self.warehouse, path, &self.locate_source(path)?)?;
        let may_lack = self.command.verb == Verb::Test || (self.command.verb == Verb::Rm && self.command.has("f"));
        if items.is_empty() && !may_lack { Err(paths::missing(path)) } else { Ok(items) }
    }

    /// What the sources stand for. Those that stand for nothing are reported.
    pub(super) fn items(&mut self) -> Vec<Item> {
        self.command.sources.iter().filter_map(|path| self.attempt(self.expand(path))).flatten().collect()
    }

    /// A first look at where the sources are, to learn which locks to take. A file that is being replaced may not show,
    /// so each argument counts too.
    pub(super) fn places(&self) -> Vec<Location> {
        let found = self.command.sources.iter().flat_map(|path| self.expand(path).unwrap_or_default());
        let written = self.command.sources.iter().filter_map(|path| self.locate_source(path).ok());
        found.map(|item| item.entry.location).chain(written).collect()
    }

    /// The sources, which no publish changes unnoticed while the guard lives.
    pub(super) fn read(&mut self, reach: Reach) -> Result<(Vec<Item>, ReadGuard)> {
        let places = if self.command.reads_local() { Vec::new() } else { self.places() };
        let guard = self.warehouse.read(paths::owners(self.warehouse, &places, reach)?)?;
        self.watch = guard.watch();
        Ok((self.items(), guard))
    }

    /// Locks the tables, and the plain folders that other jobs may publish into: each place, or the folder of a file.
    pub(super) fn write(&self, tables: &[TableName], places: &[Location], access: Access) -> Result<Writer> {
        const MAX_FOLDER_LOCKS: usize = 64;
        let is_folder = |place: &Location| paths::is_folder(self.warehouse, place).unwrap_or(false);
        let folders =
            places.iter().filter_map(|place| if is_folder(place) { Some(place.clone()) } else { place.parent() });
        // Each lock is an open file. Beyond these, a folder that is in use is still known by its staged files.
        let folders = folders.unique().take(MAX_FOLDER_LOCKS).map(Subject::Folder);
        self.warehouse.write(tables.iter().cloned().map(Subject::Table).chain(folders), access)
    }

    pub(super) fn owners(&self, places: &[Location], reach: Reach) -> Result<Vec<TableName>> {
        paths::owners(self.warehouse, places, reach).map(Vec::from_iter)
    }
}
