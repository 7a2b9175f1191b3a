//! Files that belong to no table, read as Spark reads a path: a file, a folder of partitions, or a glob.

mod columns;
mod json;

use std::sync::Arc;

use itertools::Itertools;
use skep_error::{Context, Error, Result};
use skep_hiveql::ast::{Provider, Text};
use skep_types::Column;
use skep_warehouse::{Database, Entry, Layout, Location, Partition, Table, parse_partition_folder};

use crate::storage_clause::provider;
use crate::{Relation, Session, scan};

/// The columns are settled once. The files are listed by each statement.
pub(crate) struct FileView {
    pub(crate) table: Table,
}

/// A file, with the keys and values in the names of the folders above it.
struct Found {
    entry: Entry,
    partition: Vec<(String, String)>,
}

impl FileView {
    /// With no `declared` columns, the files say what they are.
    pub(crate) fn new(session: &Session, using: &Provider, path: &Text, declared: Vec<Column>) -> Result<Self> {
        let (stored_as, serde_properties) =
            provider::resolve(&provider::in_zone(using, session.environment()?.time_zone))?;
        let location = session.warehouse().locate(&path.value).map_err(|error| error.at(path.span))?;
        let layout = Layout::new(Vec::new(), stored_as, serde_properties);
        let mut table = Table { location, ..Table::new(&Database::new(&using.name.name), &path.value, layout) };
        table.name.table.clone_from(&path.value);

        let files = list(session, &table.location).map_err(|error| error.at(path.span))?;
        table.partition_keys = columns::partition_keys(&files, &declared);
        let infers =
            using.options.iter().rfind(|option| option.key == "inferschema").map(provider::flag).transpose()?;
        let mut columns = declared;
        if columns.is_empty() {
            let found = columns::of_files(session, &table, &files, infers == Some(true));
            columns = found
                .context(|| format!("cannot find the columns of {}", table.location))
                .map_err(|error| error.at(path.span))?;
        }
        columns.retain(|column| !table.partition_keys.iter().any(|key| key.is_named(&column.name)));
        table.layout.columns = columns;
        table.validate()?;
        Ok(Self { table })
    }

    pub(crate) fn relation(&self, session: &Session) -> Result<Relation> {
        relation(session, &self.table, &list(session, &self.table.location)?)
    }
}

fn relation(session: &Session, table: &Table, files: &[Found]) -> Result<Relation> {
    let layout = Arc::new(table.layout.clone());
    let partition = |Found { entry, partition }: &Found| {
        if !partition.iter().map(|(key, _)| key).eq(table.partition_keys.iter().map(|key| &key.name)) {
            let message = format!("{} is not in the same kind of partition folders as the other files", entry.location);
            return Err(Error::invalid(message).hint("move it away, or name a folder further down"));
        }
        let values = partition.iter().map(|(_, value)| value.clone()).collect();
        Ok(Partition { values, location: entry.location.clone(), layout: Arc::clone(&layout) })
    };
    let files = files.iter().map(partition).try_collect()?;
    scan::relation("files", session.warehouse(), table.clone(), Some(files))
}

fn list(session: &Session, path: &Location) -> Result<Vec<Found>> {
    let warehouse = session.warehouse();
    let roots = warehouse.storage().glob(path)?;
    if roots.is_empty() {
        return Err(
            Error::not_found(format!("there is nothing at {path}")).hint("a path on this machine starts with file://")
        );
    }
    warehouse.check_reachable(roots.iter().map(|root| &root.location))?;
    let mut found = Vec::new();
    for root in roots {
        let folder = root.location.clone();
        for entry in if root.is_folder { warehouse.data_files(&folder)? } else { vec![root] } {
            let above = folder.path_to(&entry.location).and_then(|path| path.rsplit_once('/')).unwrap_or_default().0;
            let partition = above.split('/').filter_map(parse_partition_folder).collect();
            found.extend((entry.bytes > 0).then_some(Found { entry, partition }));
        }
    }
    warehouse.check_reachable(found.iter().map(|file| &file.entry.location))?;
    Ok(found)
}
