//! A table of the warehouse as the target.

use itertools::Itertools;
use skep_engine::{Destination, Relation, Session, Staged};
use skep_error::{Context, Error, Result};
use skep_formats::StoredAs;
use skep_functions::Typed;
use skep_warehouse::{Access, Fill, Table, TableKind, Writer, partition_name};

use super::bookmark::Mark;
use super::run::Run;
use super::{Creation, Matching, TableTarget, Transferred, check_width};
use crate::import::target::fixed_values;

pub(super) struct TablePlan {
    target: TableTarget,
    pub(super) table: Table,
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

    pub(super) fn write(self, session: &Session, writer: Writer, run: Run, mark: Option<Mark>) -> Result<Transferred> {
        let failure = format!("cannot write {}", self.table.name);
        self.stage_and_publish(session, writer, run, mark).context(|| failure)
    }

    fn stage_and_publish(
        self,
        session: &Session,
        mut writer: Writer,
        mut run: Run,
        mark: Option<Mark>,
    ) -> Result<Transferred> {
        let Self { target, table, is_new, dropped, fixed } = self;
        let destination = target.named.destination(session, (&table, &table.layout), fixed, target.spelling)?;
        match target.matching {
            Matching::Position => check_width(run.relation.columns().len(), &destination)?,
            Matching::Name => run.relation = by_name(run.relation, &destination)?,
        }
        let destination = run.complete(destination);
        // The staged files must not go to the trash with the folder of a table that is dropped.
        let doomed =
            dropped.as_ref().filter(|old| old.kind == TableKind::Managed && old.location.contains(&table.location));
        let staging = writer.stage(&doomed.and_then(|old| old.location.parent()).unwrap_or(table.location.clone()))?;
        let Staged { written, files } =
            run.explain(session.stage_with(&run.relation, &destination, &staging, &run.rejects))?;
        let complete =
            |(values, files): (_, Vec<_>)| Ok((values, target.file_names.complete(&files, &destination, &staging)?));
        let files = files.into_iter().map(complete).collect::<Result<Vec<_>>>()?;
        let transferred = run.end(written)?;

        writer.publish(|change| {
            if let Some(mark) = &mark {
                mark.commit(change, transferred.written.rows)?;
                if mark.is_idle(transferred.written.rows) && !is_new {
                    return Ok(());
                }
            }
            dropped.iter().try_for_each(|old| change.drop_table(old))?;
            if is_new {
                change.put_table(table.clone())?;
            }
            change.look_up(&table, files.iter().map(|(values, _)| values))?;
            for (values, files) in files {
                let folder = match change.partition(&table.name, &values)? {
                    Some(partition) if !is_new => partition.location,
                    _ if values.is_empty() => table.location.clone(),
                    _ => table.location.join(&partition_name(&table.partition_keys, &values)),
                };
                let mut held = change.remaining(&folder)?;
                held.retain(|entry| target.fill == Fill::Append || entry.location.is_hidden());
                change.fill(&table, &values, target.file_names.give(files, &held), target.fill)?;
            }
            // An incremental import that follows must not load these rows again.
            change.distrust_cursors(&table.name);
            Ok(())
        })?;
        Ok(Transferred { table: Some(table.name), created_table: is_new, ..transferred })
    }
}

fn by_name(rows: Relation, destination: &Destination) -> Result<Relation> {
    let (offered, table) = (rows.columns(), &destination.name);
    if let Some(twice) = offered.iter().map(|column| column.name.to_lowercase()).duplicates().next() {
        return Err(Error::invalid(format!("the rows have two columns named `{twice}`")));
    }
    let wanted = destination.columns.iter().chain(destination.dynamic_keys()).collect_vec();
    if let Some(extra) = offered.iter().find(|column| !wanted.iter().any(|it| it.is_named(&column.name))) {
        let name = &extra.name;
        return Err(match destination.partition.iter().any(|(key, _)| key.is_named(name)) {
            true => Error::refused(format!("`{name}` is both a column of the rows and a partition key with a value")),
            false => Error::not_found(format!("{table} has no column `{name}`"))
                .suggest(name, wanted.iter().map(|it| &it.name)),
        });
    }
    let position = |name: &str| offered.iter().position(|column| column.is_named(name));
    if let Some(key) = destination.dynamic_keys().find(|key| position(&key.name).is_none()) {
        return Err(Error::usage(format!("the partition key `{}` has no value", key.name))
            .hint("give it one, or read a column of that name"));
    }
    let value = |name: &str| position(name).map_or_else(Typed::null, |position| rows.column(position));
    let columns = wanted.iter().map(|column| (column.name.clone(), value(&column.name))).collect();
    rows.project(columns)
}
