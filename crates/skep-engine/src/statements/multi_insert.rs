//! What every INSERT does, whether it has one target or several: lock them, stage each, and publish all together.

use std::borrow::Cow;
use std::sync::Arc;

use itertools::Itertools;
use skep_error::Result;
use skep_hiveql::ast::{Branch, Insert, InsertDirectory, MultiInsert, Query};
use skep_warehouse::{Access, Subject};

use super::insert::TableWrite;
use crate::resolve::resolve_branches;
use crate::session::Resolved;
use crate::spool::Spool;
use crate::{Outcome, Relation, Session, Written, resolve_query};

#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    Table(&'a Insert),
    Directory(&'a InsertDirectory),
}

/// A query for each target, and what must be filled before they run.
type Queries = (Vec<Relation>, Option<Arc<Spool>>);

impl Session {
    pub(super) fn insert(&self, target: Target, query: &Query) -> Result<Outcome> {
        self.write_targets(&[target], || {
            let query = match target {
                Target::Table(insert) => self.with_defaults(insert, query)?,
                Target::Directory(_) => Cow::Borrowed(query),
            };
            self.resolve_with(|tables, environment| Ok((vec![resolve_query(&query, tables, environment)?], None)))
        })
    }

    pub(super) fn multi_insert(&self, insert: &MultiInsert) -> Result<Outcome> {
        let targets = insert.branches.iter().map(|branch| match branch {
            Branch::Table(insert) => Target::Table(insert),
            Branch::Directory(insert) => Target::Directory(insert),
        });
        self.write_targets(&targets.collect_vec(), || {
            self.resolve_with(|tables, environment| {
                let mut spool = None;
                let relations = resolve_branches(insert, tables, environment, |source| {
                    let (kept, relation) = Spool::new(source)?;
                    spool = Some(kept);
                    Ok(relation)
                })?;
                Ok((relations, spool))
            })
        })
    }

    /// Nothing is published until all is staged, so every query sees the tables as they were.
    fn write_targets(&self, targets: &[Target], resolve: impl Fn() -> Result<Resolved<Queries>>) -> Result<Outcome> {
        let resolved = resolve()?;
        let (mut subjects, mut is_alone) = (Vec::new(), false);
        for target in targets {
            match target {
                Target::Table(insert) => {
                    let name = self.table_name(&insert.table);
                    is_alone |= resolved.tables.contains_key(&name) || self.needs_table_alone(insert)?;
                    subjects.push(Subject::Table(name));
                }
                Target::Directory(insert) => {
                    subjects.extend(self.directory_subjects(insert)?);
                    is_alone = true;
                }
            }
        }
        let mut writer = self.warehouse().write(subjects, if is_alone { Access::Exclusive } else { Access::Shared })?;
        let ((relations, spool), guard) = self.hold(resolved, resolve)?;
        let (mut tables, mut folders) = (Vec::<TableWrite>::new(), Vec::new());
        let filled = spool.iter().try_for_each(|spool| spool.fill(self));
        guard.end(filled.and_then(|()| {
            targets.iter().zip(relations).try_for_each(|(target, relation)| {
                match target {
                    Target::Table(insert) => tables.extend(self.stage_insert(insert, relation, &mut writer)?),
                    Target::Directory(insert) => folders.push(self.stage_directory(insert, &relation, &mut writer)?),
                }
                Ok(())
            })
        }))?;

        let names = tables.iter().map(|write| write.table.name.to_string());
        let target = names.chain(folders.iter().map(|write| write.folder.to_string())).unique().join(", ");
        let counts = tables.iter().map(|write| &write.staged.written);
        let Some(written) = counts.chain(folders.iter().map(|write| &write.staged.written)).cloned().reduce(together)
        else {
            return Ok(Outcome::Done);
        };
        writer.publish(|change| {
            self.fill_tables(change, tables)?;
            folders.into_iter().try_for_each(|write| write.fill(change))?;
            if targets.len() > 1 { change.check_filled_apart() } else { Ok(()) }
        })?;
        Ok(Outcome::Written { target, written })
    }
}

fn together(one: Written, other: Written) -> Written {
    Written {
        rows: one.rows + other.rows,
        partitions: one.partitions + other.partitions,
        rounded_values: one.rounded_values + other.rounded_values,
        replaced_values: one.replaced_values + other.replaced_values,
        rejected_rows: one.rejected_rows + other.rejected_rows,
        rejects_file: one.rejects_file.or(other.rejects_file),
    }
}
