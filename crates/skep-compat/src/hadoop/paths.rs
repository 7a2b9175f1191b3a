//! Paths as a script writes them: what they stand for, how they are shown, and whose they are.

use std::collections::BTreeSet;
use std::path::Path;

use skep_config::{Config, user_name};
use skep_error::{Error, Result};
use skep_warehouse::{Attributes, Entry, Hidden, Location, StoreKind, Summary, TableName, Warehouse};

/// Guards against a link that leads back to its own folder.
const MAX_DEPTH: usize = 256;

/// A file or folder, with its path in the form in which the argument was written.
#[derive(Clone)]
pub(super) struct Item {
    pub(super) entry: Entry,
    pub(super) shown: String,
}

impl Item {
    pub(super) fn location(&self) -> &Location {
        &self.entry.location
    }

    /// In HDFS a folder has no size.
    pub(super) fn bytes(&self) -> u64 {
        if self.entry.is_folder { 0 } else { self.entry.bytes }
    }

    /// A store that keeps none shows the user's own files, with one copy.
    pub(super) fn attributes(&self) -> Attributes {
        self.entry.attributes.as_deref().cloned().unwrap_or_else(|| Attributes {
            owner: user_name(),
            group: "supergroup".to_owned(),
            replication: u32::from(!self.entry.is_folder),
            block_bytes: if self.entry.is_folder { 0 } else { 128 << 20 },
        })
    }

    pub(super) fn summary(&self, warehouse: &Warehouse) -> Result<Summary> {
        if let Some(summary) = warehouse.storage().summary(self.location())? {
            return Ok(summary);
        }
        let mut summary = Summary::default();
        for item in self.tree(warehouse)? {
            summary.folders += u64::from(item.entry.is_folder);
            summary.files += u64::from(!item.entry.is_folder);
            summary.bytes += item.bytes();
            summary.stored_bytes += item.bytes() * item.entry.attributes.map_or(1, |it| u64::from(it.replication));
        }
        Ok(summary)
    }

    pub(super) fn file(&self) -> Result<&Location> {
        if self.entry.is_folder { Err(fault(&self.shown, "Is a directory")) } else { Ok(self.location()) }
    }

    /// Nothing for a file.
    pub(super) fn children(&self, warehouse: &Warehouse) -> Result<Vec<Self>> {
        if !self.entry.is_folder {
            return Ok(Vec::new());
        }
        if self.location().path().matches('/').count() > MAX_DEPTH {
            return Err(fault(&self.shown, &format!("More than {MAX_DEPTH} folders deep")));
        }
        let entries = warehouse.storage().list(self.location())?.into_iter().filter(|it| !it.location.is_reserved());
        Ok(entries.map(|entry| Self { shown: shown_in(&self.shown, entry.location.name()), entry }).collect())
    }

    /// This and all that is below it, each folder before what it holds.
    pub(super) fn tree(&self, warehouse: &Warehouse) -> Result<Vec<Self>> {
        let (mut found, mut waiting) = (Vec::new(), vec![self.clone()]);
        while let Some(item) = waiting.pop() {
            waiting.extend(item.children(warehouse)?.into_iter().rev());
            found.push(item);
        }
        Ok(found)
    }
}

/// Where Hadoop does not sort a listing, it keeps the order of the NameNode, which takes bytes as signed.
pub(super) fn sort_as_stored(items: &mut [Item]) {
    if items.iter().all(|item| item.entry.attributes.is_some()) {
        items.sort_by_cached_key(|item| item.location().name().bytes().map(u8::cast_signed).collect::<Vec<_>>());
    }
}

pub(super) fn shown_in(folder: &str, name: &str) -> String {
    if folder == "." { name.to_owned() } else { format!("{}/{name}", folder.strip_suffix('/').unwrap_or(folder)) }
}

/// In Hadoop's words, which scripts search for.
pub(super) fn fault(shown: &str, what: &str) -> Error {
    Error::invalid(format!("`{shown}': {what}"))
}

pub(super) fn missing(shown: &str) -> Error {
    fault(shown, "No such file or directory")
}

pub(super) fn locate(warehouse: &Warehouse, path: &str) -> Result<Location> {
    let location = warehouse.locate(path)?;
    if location.is_reserved() {
        return Err(fault(path, "Permission denied: skep keeps its trash or its staged files there"));
    }
    Ok(location)
}

/// For the commands that change what is there, which never reach the machine's own files.
pub(super) fn locate_inside(warehouse: &Warehouse, path: &str) -> Result<Location> {
    Some(locate(warehouse, path)?).filter(|location| !location.is_local()).ok_or_else(|| {
        fault(path, "Changing the machine's own files is not supported").hint("use the shell's own command")
    })
}

pub(super) fn locate_local(warehouse: &Warehouse, path: &str) -> Result<Location> {
    if path.starts_with("file:/") { warehouse.locate(path) } else { Location::local(Path::new(path)) }
}

/// What `path`, which is at `location`, stands for. It may be nothing.
pub(super) fn expand(warehouse: &Warehouse, path: &str, location: &Location) -> Result<Vec<Item>> {
    let home = warehouse.locate(".")?;
    let show = |found: &Location| match path.split_once(":/").filter(|(scheme, _)| !scheme.contains('/')) {
        Some((scheme, rest)) => {
            let host = rest.strip_prefix('/').and_then(|rest| rest.split('/').next()).unwrap_or_default();
            format!("{scheme}://{host}{}", found.path())
        }
        None if found.is_local() && found == location => path.to_owned(),
        None => match home.path_to(found).filter(|_| !path.starts_with('/')) {
            Some("") => ".".to_owned(),
            relative => relative.unwrap_or(found.path()).to_owned(),
        },
    };
    let entries = warehouse.storage().glob_with(location, Hidden::Match)?;
    Ok(entries.into_iter().map(|entry| Item { shown: show(&entry.location), entry }).collect())
}

/// Whether a folder is there to write into. Every cluster has `/tmp` and the user's home, so `fs/` makes them when needed.
pub(super) fn is_folder(warehouse: &Warehouse, location: &Location) -> Result<bool> {
    Ok(match warehouse.storage().stat(location)? {
        Some(entry) => entry.is_folder,
        None if location.store() == StoreKind::Hdfs => false,
        None => *location == warehouse.locate(".")? || *location == warehouse.locate("/tmp")?,
    })
}

pub(super) fn check_parent(warehouse: &Warehouse, location: &Location, shown: &str) -> Result<()> {
    match location.parent() {
        Some(parent) if !is_folder(warehouse, &parent)? => {
            Err(missing(shown).hint(format!("make its folder first: {parent}")))
        }
        _ => Ok(()),
    }
}

/// Whether the tables further down count among the owners of a folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Around,
    AlsoInside,
}

/// The tables that have files at these places, in their own folders or in those of their partitions.
pub(super) fn owners(warehouse: &Warehouse, places: &[Location], reach: Reach) -> Result<BTreeSet<TableName>> {
    let mut owners = BTreeSet::new();
    if !places.is_empty() {
        let known = warehouse.places_near(places)?;
        for place in places.iter().map(|place| warehouse.storage().canonical(place)) {
            owners.extend(known.around(&place).cloned());
            owners.extend(known.inside(&place).take_while(|_| reach == Reach::AlsoInside).cloned());
        }
    }
    Ok(owners)
}

/// An address by which paths reach the warehouse.
pub(super) fn default_address(config: &Config) -> &str {
    let alias = config.storage.local_aliases.iter().find(|alias| alias.starts_with("hdfs://"));
    config.storage.default.as_ref().or(alias).map_or("hdfs:///", |address| address.trim_end_matches('/'))
}
