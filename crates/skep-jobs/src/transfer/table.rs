//! A table of the warehouse as the target.

use itertools::Itertools;
use skep_engine::{Destination, Session, Staged};
use skep_error::{Error, Result};
use skep_formats::StoredAs;
use skep_types::Column;
use skep_warehouse::{Access, Fill, Layout, Staging, Table, TableKind, Writer, partition_name};

use super::intake::{Filled, Sink};
use super::{Creation, FilePlan, Matching, TableTarget, Transferred, check_width};
use crate::columns::Arrangement;
use crate::partitions::fixed_values;
use crate::rejects::PendingRejects;

pub(super) struct TablePlan {
    target: TableTarget,
    table: Table,
    is_new: bool,
    dropped: Option<Table>,
    fixed: Vec<Option<String>>,
}

impl TablePlan {
    pub(super) fn lock(session: &Session, mut target: TableTarget) -> Result<(Self, Writer)> {
        let (warehouse, name) = (session.warehouse(), &target.name);
        // Whether the table is there can only be known under a lock, and none is ever upgraded.
        let mut access = Access::Shared;
        let (writer, before) = loop {
            let writer = warehouse.write([name.clone()], access)?;
            let before = warehouse.find_table(name)?;
            if access == Access::Exclusive || (before.is_some() && !matches!(target.creation, Creation::Replace(_))) {
                break (writer, before);
            }
            access = Access::Exclusive;
        };
        warehouse.database(&name.database)?;
        let (table, is_new, dropped) = match (&target.creation, before) {
            (Creation::Never, _) => (warehouse.table(name)?, false, None),
            (Creation::IfMissing(_), Some(table)) => (table, false, None),
            (Creation::New(_), Some(_)) => {
                return Err(Error::already_exists(format!("the table {name} already exists")));
            }
            (Creation::IfMissing(new) | Creation::New(new) | Creation::Replace(new), old) => (new.clone(), true, old),
        };
        table.validate()?;
        target.file_names.check(true)?;
        if table.layout.stored_as.container() == StoredAs::Text {
            target.file_names.suffix = None;
        }
        let fixed = fixed_values(&table, &target.partition, &[])?;
        Ok((Self { target, table, is_new, dropped, fixed }, writer))
    }

    fn destination(&self, session: &Session) -> Result<Destination> {
        let Self { target, table, fixed, .. } = self;
        target.named.destination(session, (table, &table.layout), fixed.clone(), target.spelling)
    }
}

impl FilePlan for TablePlan {
    fn table(&self) -> Option<(&Table, &Layout)> {
        Some((&self.table, &self.table.layout))
    }

    fn failure(&self) -> String {
        format!("cannot write {}", self.table.name)
    }

    fn prepare(&self, session: &Session, writer: &mut Writer, columns: &[Column]) -> Result<(Sink, Staging)> {
        let (destination, location) = (self.destination(session)?, &self.table.location);
        let arrangement = match self.target.matching {
            Matching::Position => check_width(columns.len(), &destination).map(|()| None)?,
            Matching::Name => Some(by_name(columns, &destination)?),
        };
        // The staged files must not go to the trash with the folder of a table that is dropped.
        let doomed =
            self.dropped.as_ref().filter(|old| old.kind == TableKind::Managed && old.location.contains(location));
        let staging = writer.stage(&doomed.and_then(|old| old.location.parent()).unwrap_or(location.clone()))?;
        Ok((Sink { arrangement, destination, failure: self.failure() }, staging))
    }

    fn publish(
        &self,
        session: &Session,
        writer: Writer,
        _: &[Column],
        filled: Filled,
        staging: &Staging,
    ) -> Result<Transferred> {
        let rejects = PendingRejects::of([&filled.staged.written]);
        let (destination, Self { target, table, dropped, .. }, is_new) =
            (self.destination(session)?, self, self.is_new);
        let Filled { staged: Staged { written, files }, counts, mark, .. } = filled;
        let complete =
            |(values, files): (_, Vec<_>)| Ok((values, target.file_names.complete(&files, &destination, staging)?));
        let files = files.into_iter().map(complete).collect::<Result<Vec<_>>>()?;
        let transferred = counts.with(written);

        rejects.publish(writer, |change| {
            if let Some(mark) = &mark {
                mark.commit(change);
                if mark.is_idle(transferred.written.rows) && !is_new {
                    return Ok(());
                }
            }
            dropped.iter().try_for_each(|old| change.drop_table(old))?;
            if is_new {
                change.put_table(table.clone())?;
            }
            change.look_up(table, files.iter().map(|(values, _)| values))?;
            for (values, files) in files {
                let folder = match change.partition(&table.name, &values)? {
                    Some(partition) if !is_new => partition.location,
                    _ if values.is_empty() => table.location.clone(),
                    _ => table.location.join(&partition_name(&table.partition_keys, &values)),
                };
                let mut held = change.remaining(&folder)?;
                held.retain(|entry| target.fill == Fill::Append || entry.location.is_hidden());
                change.fill(table, &values, target.file_names.give(files, &held), target.fill)?;
            }
            // An incremental import that follows must not load these rows again.
            change.distrust_cursors(&table.name);
            Ok(())
        })?;
        Ok(transferred)
    }
}

fn by_name(offered: &[Column], destination: &Destination) -> Result<Arrangement> {
    let table = &destination.name;
    if let Some(twice) = offered.iter().map(|column| column.name.to_lowercase()).duplicates().next() {
        return Err(Error::invalid(format!("the rows have two columns named `{twice}`")));
    }
    let wanted = destination.columns.iter().chain(destination.dynamic_keys()).collect_vec();
    // As in Sqoop, a key's given value stands in for a column of its name.
    let known = wanted.iter().copied().chain(destination.partition.iter().map(|(key, _)| key)).collect_vec();
    if let Some(extra) = offered.iter().find(|column| !known.iter().any(|it| it.is_named(&column.name))) {
        return Err(Error::not_found(format!("{table} has no column `{}`", extra.name))
            .suggest(&extra.name, wanted.iter().map(|it| &it.name)));
    }
    let position = |name: &str| offered.iter().position(|column| column.is_named(name));
    if let Some(key) = destination.dynamic_keys().find(|key| position(&key.name).is_none()) {
        return Err(Error::usage(format!("the partition key `{}` has no value", key.name))
            .hint("give it one, or read a column of that name"));
    }
    Ok(wanted.iter().map(|column| (column.name.clone(), position(&column.name))).collect())
}
