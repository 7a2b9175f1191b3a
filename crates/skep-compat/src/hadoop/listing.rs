//! `-ls`, `-find`, `-stat` and `-test`.

use std::cmp::Reverse;

use chrono::{DateTime, Local, Utc};
use skep_error::Result;
use skep_warehouse::{Attributes, Right};

use super::command::Detail;
use super::mode::letters;
use super::paths::{Item, Reach, sort_as_stored};
use super::shell::Shell;

/// The columns of a listing only ever widen.
struct Widths {
    owner: usize,
    group: usize,
    size: usize,
}

impl Shell<'_> {
    pub(super) fn list(&mut self) -> Result<()> {
        let (items, _guard) = self.read(Reach::Around)?;
        let mut width = Widths { owner: 0, group: 0, size: 10 };
        for item in items {
            let listed = match item.entry.is_folder && !self.command.has("d") {
                true => self.list_folder(&item, &mut width),
                false => self.list_items(&[item], &mut width),
            };
            self.attempt(listed);
        }
        Ok(())
    }

    fn list_folder(&mut self, folder: &Item, width: &mut Widths) -> Result<()> {
        let (command, mut items) = (self.command, folder.children(self.warehouse)?);
        if command.has("t") {
            items.sort_by_key(|item| Reverse(item.entry.modified));
        } else if command.has("S") {
            items.sort_by_key(|item| Reverse(item.bytes()));
        } else if command.has("R") && !command.has("r") {
            sort_as_stored(&mut items);
        }
        if command.has("r") {
            items.reverse();
        }
        if !items.is_empty() && !command.has("R") && !command.has("C") {
            self.line(format_args!("Found {} items", items.len()));
        }
        self.list_items(&items, width)
    }

    fn list_items(&mut self, items: &[Item], width: &mut Widths) -> Result<()> {
        let command = self.command;
        for item in items {
            let Attributes { owner, group, .. } = item.attributes();
            width.owner = width.owner.max(owner.chars().count());
            width.group = width.group.max(group.chars().count());
            width.size = width.size.max(item.bytes().to_string().len());
        }
        for item in items {
            let Attributes { owner, group, replication, .. } = item.attributes();
            let (kind, copies) =
                if item.entry.is_folder { ('d', "-".to_owned()) } else { ('-', replication.to_string()) };
            let (mode, size) = (letters(item.entry.mode), self.size(item.bytes()));
            let time = DateTime::<Local>::from(item.entry.modified).format("%Y-%m-%d %H:%M");
            let path = if command.has("q") { &item.shown.replace(char::is_control, "?") } else { &item.shown };
            match command.has("C") {
                true => self.line(path),
                false => self.line(format_args!(
                    "{kind}{mode} {copies:>3} {owner:<0$} {group:<1$} {size:>2$} {time} {path}",
                    width.owner, width.group, width.size
                )),
            }
            if item.entry.is_folder && command.has("R") && !command.has("d") {
                self.list_folder(item, width)?;
            }
        }
        Ok(())
    }

    pub(super) fn find(&mut self) -> Result<()> {
        let Detail::Search(globs, ending) = &self.command.detail else { return Ok(()) };
        let (items, _guard) = self.read(Reach::Around)?;
        for item in items {
            for found in self.attempt(item.tree(self.warehouse)).unwrap_or_default() {
                let (name, lower) = (found.location().name(), found.location().name().to_lowercase());
                if globs.iter().all(|(glob, any_case)| glob.matches(if *any_case { &lower } else { name })) {
                    self.text += &found.shown;
                    self.text.push(*ending);
                }
            }
        }
        Ok(())
    }

    pub(super) fn stat(&mut self) -> Result<()> {
        let format = if let Detail::Text(format) = &self.command.detail { format } else { "%y" };
        for item in self.read(Reach::Around)?.0 {
            let mut characters = format.chars();
            while let Some(character) = characters.next() {
                match character {
                    '%' => self.text.extend(characters.next().map(|letter| statistic(&item, letter))),
                    _ => self.text.push(character),
                }
            }
            self.text.push('\n');
        }
        Ok(())
    }

    pub(super) fn test(&mut self) -> Result<()> {
        let (command, items) = (self.command, self.read(Reach::Around)?.0);
        let storage = self.warehouse.storage();
        let passes = |item: &Item| {
            let failed = [if item.entry.is_folder { "f" } else { "d" }, if item.bytes() > 0 { "z" } else { "s" }];
            let lacks = |(flag, right)| command.has(flag) && storage.check_right(item.location(), right).is_err();
            !failed.into_iter().any(|flag| command.has(flag))
                && ![("r", Right::Read), ("w", Right::Write)].into_iter().any(lacks)
        };
        self.failed |= items.is_empty() || !items.iter().all(passes);
        Ok(())
    }
}

/// Unlike `-ls`, Hadoop gives these times in UTC.
fn statistic(item: &Item, letter: char) -> String {
    let (is_folder, time) = (item.entry.is_folder, DateTime::<Utc>::from(item.entry.modified));
    match letter {
        'a' => format!("{:o}", item.entry.mode),
        'A' => letters(item.entry.mode),
        'b' => item.bytes().to_string(),
        'F' => if is_folder { "directory" } else { "regular file" }.to_owned(),
        'g' => item.attributes().group,
        'n' => item.location().name().to_owned(),
        'o' => item.attributes().block_bytes.to_string(),
        'r' => item.attributes().replication.to_string(),
        'u' => item.attributes().owner,
        'x' | 'y' => time.format("%Y-%m-%d %H:%M:%S").to_string(),
        'X' | 'Y' => time.timestamp_millis().to_string(),
        other => other.to_string(),
    }
}
