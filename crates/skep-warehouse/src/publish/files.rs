//! Putting files into a table, a partition or a plain folder.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use skep_error::{Context, Error, Result};

use super::layouts::shared_layout;
use super::{Change, Filling};
use crate::storage::Move;
use crate::{Buckets, Entry, Location, StoreKind, Table, TableName, for_each_place, partition_name, side_by_side};

/// Every store takes a path of this length.
const SURE_PATH_BYTES: usize = 255;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fill {
    Append,
    /// What was there goes to the trash, even if no new file comes.
    Overwrite,
}

/// A file to move into place.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewFile {
    source: Location,
    name: Name,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
enum Name {
    Numbered { suffix: String },
    Given(String),
    Bucket { number: u32, suffix: String, is_empty: bool },
}

impl NewFile {
    /// To be named `part-00000` and so on, after the files that are there, so that name order is the order of writing.
    pub fn numbered(source: Location, suffix: &str) -> Self {
        Self { source, name: Name::Numbered { suffix: suffix.to_owned() } }
    }

    /// To keep its name, with Hive's `_copy_N` if that is taken.
    pub fn named(source: Location, name: &str) -> Self {
        Self { source, name: Name::Given(name.to_owned()) }
    }

    /// To be named `000003_0` for bucket 3. A file of no rows is only wanted where that bucket has no other.
    pub fn bucket(source: Location, number: u32, suffix: &str, is_empty: bool) -> Self {
        Self { source, name: Name::Bucket { number, suffix: suffix.to_owned(), is_empty } }
    }

    pub fn is_bucket(&self) -> bool {
        matches!(self.name, Name::Bucket { .. })
    }

    /// Puts a tag after a bucket's name, where Hive does not mind it, by which a job can know its own files.
    pub fn tag_bucket(&mut self, tag: &str) {
        if let Name::Bucket { suffix, .. } = &mut self.name {
            *suffix = format!(".{tag}{suffix}");
        }
    }

    pub fn source(&self) -> &Location {
        &self.source
    }
}

impl Change<'_> {
    /// Lists together the usual folders of partitions that are about to be filled, where each listing waits for a server.
    pub fn list_ahead<'v>(&mut self, table: &Table, partitions: impl Iterator<Item = &'v Vec<String>>) {
        if table.location.is_shared() && !table.partition_keys.is_empty() {
            let folder = |values: &Vec<String>| table.location.join(&partition_name(&table.partition_keys, values));
            let list = |folder: &Location| Ok((folder.clone(), self.warehouse.storage.list(folder)?));
            // A folder that is really needed is listed again, and fails then.
            let listings = side_by_side(&partitions.map(folder).collect::<Vec<_>>(), list);
            self.listed.extend(listings.unwrap_or_default());
        }
    }

    /// Puts files in the table's current layout into the partition with these values, registering it if need be.
    /// An unpartitioned table has no values.
    pub fn fill(&mut self, table: &Table, values: &[String], files: Vec<NewFile>, fill: Fill) -> Result<()> {
        if values.len() != table.partition_keys.len() {
            return Err(Error::internal(format!("{} was given {} partition values", table.name, values.len())));
        }
        let fill = if self.is_replaced(table, values)? { Fill::Overwrite } else { fill };
        let mut folder = table.location.clone();
        if !values.is_empty() {
            let name = partition_name(&table.partition_keys, values);
            let existing = self.partition(&table.name, values)?;
            folder = existing.as_ref().map_or_else(|| folder.join(&name), |partition| partition.location.clone());
            let layout = match &existing {
                Some(old)
                    if fill == Fill::Append
                        && *old.layout != table.layout
                        && !self.warehouse.data_files(&folder)?.is_empty() =>
                {
                    if files.is_empty() {
                        return Ok(());
                    }
                    let shared = shared_layout(table, &old.layout);
                    Cow::Owned(shared.context(|| format!("cannot add to the partition {name}"))?)
                }
                _ => Cow::Borrowed(&table.layout),
            };
            if existing.is_none_or(|old| *old.layout != *layout) {
                self.put_partition_at(&table.name, values.to_vec(), folder.clone(), &layout);
            }
        }
        self.fill_place(&table.name, values, &folder, files, fill)
    }

    pub(super) fn fill_place(
        &mut self,
        table: &TableName,
        values: &[String],
        folder: &Location,
        files: Vec<NewFile>,
        fill: Fill,
    ) -> Result<()> {
        let (discarded, entries) = (self.entry.discards.len(), self.remaining(folder)?);
        let had_files = entries.iter().any(|it| it.holds_rows() || (it.is_folder && !it.location.is_hidden()));
        let gets_files = files.iter().any(|file| !matches!(file.name, Name::Bucket { is_empty: true, .. }));
        self.fillings.push(Filling { table: table.clone(), values: values.to_vec(), fill, had_files, gets_files });
        self.fill_among(folder, entries, files, fill)?;
        if self.entry.discards.len() > discarded {
            self.distrust_cursors(table);
        }
        Ok(())
    }

    /// Refuses a change that has filled one folder twice, or one inside another.
    pub fn check_filled_apart(&self) -> Result<()> {
        let filled: Vec<_> = self.filled.iter().map(|folder| self.warehouse.storage.canonical(folder)).collect();
        let mut seen = HashSet::new();
        let twice = filled.iter().find(|folder| !seen.insert(*folder));
        let nested = || filled.iter().find(|folder| folder.ancestors().skip(1).any(|above| seen.contains(&above)));
        match twice.or_else(nested) {
            Some(folder) => Err(Error::refused(format!("two targets would both write {folder}"))
                .hint("give each a folder of its own, or write them in separate statements")),
            None => Ok(()),
        }
    }

    /// What a folder holds that this change has not discarded.
    pub fn remaining(&self, folder: &Location) -> Result<Vec<Entry>> {
        let mut entries = self.listed.get(folder).cloned().map_or_else(|| self.warehouse.storage.list(folder), Ok)?;
        let is_gone = folder.ancestors().any(|above| self.discarded.contains(&above));
        entries.retain(|entry| !is_gone && !self.discarded.contains(&entry.location));
        Ok(entries)
    }

    /// Puts files into a folder. Overwriting leaves hidden names alone: they are not data, and some are other jobs'.
    pub fn fill_folder(&mut self, folder: &Location, files: Vec<NewFile>, fill: Fill) -> Result<()> {
        self.fill_among(folder, self.remaining(folder)?, files, fill)
    }

    fn fill_among(&mut self, folder: &Location, entries: Vec<Entry>, files: Vec<NewFile>, fill: Fill) -> Result<()> {
        let sources: HashSet<_> = files.iter().map(|file| file.source.clone()).collect();
        let mut taken = HashSet::new();
        for entry in entries {
            if fill == Fill::Append || entry.location.is_hidden() || sources.contains(&entry.location) {
                taken.insert(entry.location.name().to_owned());
            } else if entry.is_folder && sources.iter().any(|source| entry.location.contains(source)) {
                return Err(Error::refused(format!("{} holds the files that are to replace it", entry.location)));
            } else {
                self.discard_entry(&entry)?;
            }
        }
        let mut number = taken.iter().filter_map(|name| part_number(name)).max().map_or(0, |last| last + 1);
        let held_buckets: HashSet<_> = taken.iter().filter_map(|name| Some(Buckets::of_file(name)?.0)).collect();
        // S3 deletes by name, so a name that is never used again is safe from a deletion that comes late.
        let tag = if folder.store() == StoreKind::S3 { format!("-{:.12}", self.entry.id) } else { String::new() };
        self.create_folder(folder.clone());
        self.filled.push(folder.clone());
        self.listed.remove(folder);
        let (mut copies, mut doubtful) = (HashMap::new(), Vec::new());
        for file in files.into_iter().filter(|file| file.source.parent().as_ref() != Some(folder)) {
            let is_allowed = matches!(file.name, Name::Numbered { .. }) || folder.store() == StoreKind::S3;
            let name = match file.name {
                Name::Numbered { suffix } => {
                    number += 1;
                    format!("part-{:05}{tag}{suffix}", number - 1)
                }
                Name::Given(name) => name,
                Name::Bucket { number, is_empty: true, .. } if held_buckets.contains(&number) => continue,
                Name::Bucket { number, suffix, .. } => format!("{number:06}_0{suffix}"),
            };
            let name = free_name(name, &taken, &mut copies);
            let to = folder.join(&name);
            if !is_allowed || to.path().len() > SURE_PATH_BYTES {
                doubtful.push(to.clone());
            }
            taken.insert(name);
            self.entry.moves.push(Move { from: file.source, to });
        }
        let storage = &self.warehouse.storage;
        // Fails now, rather than after the commit, if the store will not have a name.
        for_each_place(&doubtful, |to| to, |to| storage.stat(to)).map(drop)
    }
}

fn part_number(name: &str) -> Option<u64> {
    name.strip_prefix("part-")?.split(['.', '-', '_']).next()?.parse::<u32>().ok().map(u64::from)
}

/// `copies` has the last number that each name was given, so that many files of one name do not each count from 1.
fn free_name(name: String, taken: &HashSet<String>, copies: &mut HashMap<String, usize>) -> String {
    if !taken.contains(&name) {
        return name;
    }
    let dot = if Buckets::of_file(&name).is_some() { name.find('.') } else { name.rfind('.') };
    let (stem, suffix) = name.split_at(dot.unwrap_or(name.len()));
    let copy = copies.entry(name.clone()).or_default();
    loop {
        *copy += 1;
        let numbered = format!("{stem}_copy_{copy}{suffix}");
        if !taken.contains(&numbered) {
            return numbered;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_take_the_lowest_free_numbers() {
        let (mut taken, mut copies) = (HashSet::from(["a_copy_2.txt".to_owned()]), HashMap::new());
        let names = ["a.txt", "a.txt", "b", "a.txt", "b"].map(|name| {
            let name = free_name(name.to_owned(), &taken, &mut copies);
            taken.insert(name.clone());
            name
        });
        assert_eq!(names, ["a.txt", "a_copy_1.txt", "b", "a_copy_3.txt", "b_copy_1"]);
    }
}
