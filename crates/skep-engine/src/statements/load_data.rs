//! LOAD DATA, which puts files into a table as they are.

use std::collections::BTreeSet;

use itertools::Itertools;
use skep_error::{Context, Error, Result};
use skep_formats::StoredAs;
use skep_hiveql::ast::LoadData;
use skep_warehouse::{Access, Entry, Fill, Location, NewFile, Storage, Table};

use super::partition_spec;
use crate::{Outcome, Session};

impl Session {
    /// The machine's own files are copied. Those in the warehouse's file system are moved, perhaps out of another table.
    /// A bucketed table takes as they are only the files that really are its buckets, and divides the rows of others.
    pub(super) fn load(&self, load: &LoadData) -> Result<Outcome> {
        let scope = self.scope();
        let (warehouse, name) = (&scope.warehouse, scope.table_name(&load.table));
        let storage = &**warehouse.storage();
        let source = scope.locate_with(load.local, &load.path)?;
        let files = source_files(storage, &source).map_err(|error| match source.is_local() {
            true => error.at(load.path.span),
            false => error.hint("for files on this machine, write LOAD DATA LOCAL").at(load.path.span),
        })?;
        warehouse.check_reachable(files.iter().map(|file| &file.location)).map_err(|error| error.at(load.path.span))?;
        let mut losers = BTreeSet::new();
        if !source.is_local() {
            let one_in_each_folder = files.iter().map(|file| &file.location).unique_by(|file| file.parent());
            losers.extend(warehouse.tables_around_any(one_in_each_folder)?);
        }

        let access = if source.is_local() { Access::Shared } else { Access::Exclusive };
        let mut writer = warehouse.write(losers.iter().cloned().chain([name]), access)?;
        let table = scope.table(&load.table)?;
        let values =
            partition_spec::complete_values(&table, &load.partition).map_err(|error| error.at(load.table.span()))?;
        files
            .iter()
            .try_for_each(|file| check_format(storage, file, &table))
            .map_err(|error| error.at(load.path.span))?;
        let (kept, divided) = if self.are_buckets(&table, &files)? { (files, Vec::new()) } else { (Vec::new(), files) };
        let mut incoming = Vec::new();
        if !divided.is_empty() {
            incoming = self.stage_files(&table, &divided, &writer.stage(&table.location)?)?;
        }
        for file in &kept {
            let ready = match source.is_local() {
                true => writer.stage(&table.location)?.copy(&file.location)?,
                false => file.location.clone(),
            };
            incoming.push(NewFile::named(ready, file.location.name()));
        }
        writer.publish(|change| {
            losers.iter().for_each(|loser| change.distrust_cursors(loser));
            divided.iter().filter(|_| !source.is_local()).try_for_each(|file| change.discard(&file.location))?;
            change.fill(&table, &values, incoming, if load.overwrite { Fill::Overwrite } else { Fill::Append })?;
            Ok(Outcome::Done)
        })
    }
}

/// The visible files that a file, a folder or a glob stands for. There is at least one.
fn source_files(storage: &(dyn Storage + 'static), source: &Location) -> Result<Vec<Entry>> {
    let mut files = Vec::new();
    for entry in storage.glob(source)? {
        files.extend(if entry.is_folder { storage.list(&entry.location)? } else { vec![entry] });
    }
    files.retain(|file| !file.location.is_hidden());
    if let Some(folder) = files.iter().find(|entry| entry.is_folder) {
        return Err(Error::unsupported(format!("loading the subfolder {} is not supported", folder.location))
            .hint("load each folder by itself, or end the path with /*"));
    }
    if files.is_empty() {
        return Err(Error::not_found(format!("there is no file to load at {source}")));
    }
    Ok(files)
}

/// A file in the wrong format would fail every later query, or fill the table with noise.
fn check_format(storage: &dyn Storage, file: &Entry, table: &Table) -> Result<()> {
    let Entry { location, bytes, .. } = file;
    if *bytes == 0 {
        return Ok(());
    }
    let found =
        StoredAs::of_file(&mut storage.open(location)?, *bytes).context(|| format!("cannot read {location}"))?;
    let declared = format!("{} is stored as {}", table.name, table.layout.stored_as.name());
    let message = match found {
        _ if found == table.layout.stored_as.container() => return Ok(()),
        StoredAs::Text => format!("{declared}, but {location} is not"),
        _ => format!("{declared}, but {location} is in the {} format", found.name()),
    };
    Err(Error::refused(message).hint("LOAD DATA converts nothing: load a table of the file's format, then INSERT"))
}
