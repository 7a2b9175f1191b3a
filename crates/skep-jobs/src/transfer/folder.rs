//! A folder as the target.

use itertools::Itertools;
use skep_config::Tolerance;
use skep_engine::{Destination, Session, Staged};
use skep_error::{Error, Result};
use skep_formats::{Dialect, Properties, StoredAs};
use skep_types::{Column, HiveType};
use skep_warehouse::{
    Access, Database, Entry, Fill, Layout, Location, Staging, Subject, Table, TableName, Warehouse, Writer,
};

use super::intake::{Filled, Sink};
use super::owner::{Claims, Owner};
use super::{Existing, FilePlan, FolderFormat, FolderTarget, Transferred, check_width};
use crate::merge::{Merge, waiting_room};
use crate::rejects::PendingRejects;

pub(super) struct FolderPlan {
    target: FolderTarget,
    owner: Option<Owner>,
    /// Every table that reads the folder.
    tables: Vec<TableName>,
}

impl FilePlan for FolderPlan {
    fn table(&self) -> Option<(&Table, &Layout)> {
        self.owner.as_ref().map(|owner| (&owner.table, &owner.layout))
    }

    fn failure(&self) -> String {
        match &self.owner {
            Some(owner) => format!("cannot write {}, which belongs to {}", self.target.folder, owner.table.name),
            None => format!("cannot write {}", self.target.folder),
        }
    }

    fn prepare(&self, session: &Session, writer: &mut Writer, columns: &[Column]) -> Result<(Sink, Staging)> {
        let mut destination = self.destination(session, columns)?;
        if let Existing::Merge { key, .. } | Existing::MergeOnto { key, .. } = &self.target.existing {
            destination = waiting_room(&self.as_table(columns, &destination), key, &destination)?;
        }
        Ok((Sink { arrangement: None, destination, failure: self.failure() }, writer.stage(&self.target.folder)?))
    }

    fn publish(
        &self,
        session: &Session,
        writer: Writer,
        columns: &[Column],
        Filled { staged, counts, row_key, mark }: Filled,
        staging: &Staging,
    ) -> Result<Transferred> {
        let rejects = PendingRejects::of([&staged.written]);
        let FolderTarget { folder, existing, file_names, .. } = &self.target;
        let destination = Destination { row_key, ..self.destination(session, columns)? };
        // The folder's own rows are read by this process.
        let merge = |waiting, held, key| {
            session.here(|here| self.merge(here, (waiting, columns), held, key, (&destination, staging)))
        };
        let Staged { written, files } = match existing {
            Existing::Merge { key } => merge(staged, (folder, &self.target.format.dialect()), key)?,
            Existing::MergeOnto { older, dialect, key } => merge(staged, (older, dialect), key)?,
            _ => staged,
        };
        // A merge of no rows leaves the old files as they are.
        let is_idle = (matches!(existing, Existing::Merge { .. }) && written.rows == 0)
            || mark.as_ref().is_some_and(|mark| mark.is_idle(written.rows));
        let files = file_names.complete(&files.into_values().flatten().collect_vec(), &destination, staging)?;
        rejects.publish(writer, |change| {
            mark.iter().for_each(|mark| mark.commit(change));
            if !is_idle || change.remaining(folder)?.is_empty() {
                self.doomed(session.warehouse())?.iter().try_for_each(|entry| change.discard(&entry.location))?;
                change.fill_folder(folder, file_names.give(files, &change.remaining(folder)?), Fill::Append)?;
                self.tables.iter().for_each(|table| change.distrust_cursors(table));
            }
            Ok(())
        })?;
        Ok(counts.with(written))
    }
}

impl FolderPlan {
    pub(super) fn lock(session: &Session, mut target: FolderTarget) -> Result<(Self, Writer)> {
        let (warehouse, folder) = (session.warehouse(), &target.folder);
        let (access, mut older) = match &target.existing {
            Existing::Merge { .. } => (Access::Exclusive, Vec::new()),
            Existing::MergeOnto { older, .. } => (Access::Exclusive, vec![Subject::Folder(older.clone())]),
            _ => (Access::Shared, Vec::new()),
        };
        if let Some(Subject::Folder(at)) = older.first().cloned() {
            older.extend(Claims::at(warehouse, &at)?.tables().map(Subject::Table));
        }
        let (writer, claims) = loop {
            let tables = Claims::at(warehouse, folder)?.tables().collect_vec();
            let subjects = tables.iter().cloned().map(Subject::Table).chain([Subject::Folder(folder.clone())]);
            let writer = warehouse.write(subjects.chain(older.clone()), access)?;
            let claims = Claims::at(warehouse, folder)?;
            if claims.tables().all(|table| tables.contains(&table)) {
                break (writer, claims);
            }
        };
        let owner = claims.owner(warehouse)?;
        if let Some(Owner { table, holds_files: false, .. }) = &owner {
            let path = table.partition_keys.iter().map(|key| format!("{}=...", key.name)).join("/");
            return Err(Error::refused(format!("files in {folder} would be in no partition of {}", table.name))
                .hint(format!("write to the folder of one partition: {}", table.location.join(&path))));
        }
        target.file_names.check(owner.is_some())?;
        if owner.as_ref().is_some_and(|owner| owner.layout.stored_as.container() == StoredAs::Text) {
            target.file_names.suffix = None;
        }
        let plan = Self { target, owner, tables: claims.tables().collect() };
        plan.doomed(warehouse)?;
        Ok((plan, writer))
    }

    /// What messages and `config.toml` call the target.
    pub(super) fn name(&self) -> String {
        self.owner.as_ref().map_or_else(|| self.target.folder.to_string(), |owner| owner.table.name.to_string())
    }

    fn destination(&self, session: &Session, columns: &[Column]) -> Result<Destination> {
        if let Some(Owner { table, layout, .. }) = &self.owner {
            let destination = self.target.named.destination(
                session,
                (table, layout),
                Vec::new(),
                self.target.format.dialect().spelling,
            )?;
            return match check_width(columns.len(), &destination) {
                Err(error) if layout.columns != table.layout.columns => {
                    Err(error
                        .hint("this partition has older columns than its table: repeat the ALTER TABLE with CASCADE"))
                }
                checked => checked.map(|()| destination),
            };
        }
        let typed = |column: Column| match column.hive_type {
            HiveType::Void => Column { hive_type: HiveType::String, ..column },
            _ => column,
        };
        Ok(Destination {
            name: self.name(),
            columns: columns.iter().cloned().map(typed).collect(),
            format: match &self.target.format {
                FolderFormat::Text(dialect) => dialect.format()?,
                FolderFormat::Typed(format) => format.clone().shared(self.target.folder.is_shared()),
            },
            partition: Vec::new(),
            buckets: None,
            required: Vec::new(),
            tolerance: Tolerance::default(),
            row_key: Vec::new(),
        })
    }

    /// In a merge the new rows wait as Parquet, which holds any value.
    fn as_table(&self, offered: &[Column], destination: &Destination) -> Table {
        let numbered = |(place, it): (usize, &Column)| match offered[..place]
            .iter()
            .any(|other| other.is_named(&offered[place].name))
        {
            true => Column::new(format!("{}_{place}", offered[place].name), it.hive_type.clone()),
            false => Column::new(&offered[place].name, it.hive_type.clone()),
        };
        let columns = destination.columns.iter().enumerate().map(numbered).collect();
        let layout = Layout::new(columns, StoredAs::Parquet, Properties::new());
        Table { location: self.target.folder.clone(), ..Table::new(&Database::new("merge"), "rows", layout) }
    }

    /// The old rows are read as strictly as any source.
    fn merge(
        &self,
        session: &Session,
        (waiting, offered): (Staged, &[Column]),
        (older, dialect): (&Location, &Dialect),
        key: &[String],
        (destination, staging): (&Destination, &Staging),
    ) -> Result<Staged> {
        let (folder, table) = (&self.target.folder, self.as_table(offered, destination));
        let held = super::files::held(session, older, (dialect, &self.target.named), &destination.columns)?;

        let merge = Merge {
            session,
            table: &table,
            held: Some(held.clone()),
            key,
            cursor: &[],
            source_is_current: false,
            in_key_order: true,
        };
        let staged = merge.stage(waiting, destination.clone(), staging)?;
        if staged.written.rows > 0 || older == folder {
            return Ok(staged);
        }
        let destination = Destination { tolerance: Tolerance::default(), ..destination.clone() };
        Ok(Staged { files: session.stage(&held, &destination, staging)?.files, ..staged })
    }

    /// What the write deletes. Refuses a folder that is not as the job wants it.
    fn doomed(&self, warehouse: &Warehouse) -> Result<Vec<Entry>> {
        let FolderTarget { folder, existing, .. } = &self.target;
        let Some(found) = warehouse.storage().stat(folder)? else { return Ok(Vec::new()) };
        if !found.is_folder {
            return Err(Error::already_exists(format!("{folder} is a file, not a folder")));
        }
        let mut entries = warehouse.storage().list(folder)?;
        entries.retain(|entry| !Staging::is_at(&entry.location));
        match existing {
            Existing::Refuse | Existing::MergeOnto { .. } => {
                return Err(Error::already_exists(format!("Output directory {folder} already exists")));
            }
            Existing::RefusePrefix(prefix) => match entries.iter().find(|it| super::names::has_prefix(it, prefix)) {
                Some(clash) => return Err(Error::already_exists(format!("{} already exists", clash.location))),
                None => entries.clear(),
            },
            Existing::Keep => entries.clear(),
            Existing::DeletePrefix(prefix) => {
                entries.retain(|it| !it.is_folder && super::names::has_prefix(it, prefix))
            }
            Existing::Delete | Existing::Merge { .. } => self.check_deletable(warehouse)?,
        }
        Ok(entries)
    }

    /// An unset variable makes `/warehouse/$db/$table` a folder that holds far more than was meant.
    fn check_deletable(&self, warehouse: &Warehouse) -> Result<()> {
        let (folder, catalog, storage) = (&self.target.folder, warehouse.catalog(), warehouse.storage());
        warehouse.tables_around(folder)?;
        let refuse =
            |what: String| Err(Error::refused(format!("{folder} also holds {what}")).hint("use a folder of its own"));
        let mut inside = catalog.partitions_near(folder)?.into_iter().filter(|(.., at)| !at.contains(folder));
        if let Some((table, _, at)) = inside.next() {
            return refuse(format!("a partition of {table}, at {at}"));
        }
        let canonical = storage.canonical(folder);
        for name in catalog.database_names()? {
            if canonical.contains(&storage.canonical(&warehouse.database(&name)?.location)) {
                return refuse(format!("the database {name}"));
            }
        }
        Ok(())
    }
}
