//! ANALYZE, MSCK without REPAIR, and the forms of ALTER TABLE that change neither columns nor rows.

use std::sync::Arc;

use skep_error::{Error, Result};
use skep_hiveql::ast::{self, Task, Upkeep};
use skep_warehouse::{Note, Owner, Rule, Table};

use super::alter_columns::column_position;
use super::{alter_partitions, partition_spec, repair};
use crate::{Outcome, Session};

impl Session {
    pub(super) fn upkeep(&self, Upkeep { table: name, partition: spec, task }: &Upkeep) -> Result<Outcome> {
        let scope = &self.scope();
        // No statistics or times are kept, so none can be stale. Only the names are checked.
        let check = |columns: &[ast::Ident]| {
            scope.inspect_table(name, |table| {
                if !spec.is_empty() && partition_spec::values(&table, spec)?.iter().all(Option::is_some) {
                    partition_spec::existing(scope, &table, spec)?;
                }
                let all = table.all_columns();
                columns.iter().try_for_each(|column| column_position(&table, &all, column).map(drop))?;
                Ok(Outcome::Done)
            })
        };
        match task {
            Task::Statistics(columns) => check(columns),
            Task::Touch => check(&[]),
            Task::Check => repair::check(scope, name, spec),
            Task::Concatenate => self.concatenate(name, spec),
            Task::Exchange(source) => alter_partitions::exchange(scope, name, spec, source),
            Task::SetOwner(given) => scope.redefine(name, |table| {
                table.notes.owner = Some(owner(given));
                Ok(())
            }),
            Task::SetSkew(skew) => scope.redefine(name, |table| set_skew(table, skew.as_ref())),
            Task::AddConstraint(constraint) => scope.redefine(name, |table| add_constraint(table, constraint)),
            Task::DropConstraint(dropped) => scope.redefine(name, |table| {
                let constraints = &mut table.notes.constraints;
                let position = constraints.iter().position(|(name, _)| name.as_ref() == Some(&dropped.name));
                let missing = || Error::not_found(format!("{} has no constraint `{dropped}`", table.name));
                constraints.remove(position.ok_or_else(missing)?);
                Ok(())
            }),
            Task::UnsetSerdeProperties(keys) => scope.change_table(name, |change, mut table| {
                let is_kept = |key: &String, _: &mut String| keys.iter().all(|unset| unset.value != *key);
                if spec.is_empty() {
                    table.layout.serde_properties.retain(is_kept);
                    return change.put_table(table);
                }
                let mut partition = partition_spec::existing(scope, &table, spec)?;
                Arc::make_mut(&mut partition.layout).serde_properties.retain(is_kept);
                table.format_of(&partition.layout)?;
                change.put_partition(&table.name, partition);
                Ok(())
            }),
        }
    }
}

pub(super) fn owner(given: &ast::Owner) -> Owner {
    Owner { name: given.name.clone(), kind: given.kind.to_owned() }
}

pub(super) fn set_skew(table: &mut Table, skew: Option<&ast::Note>) -> Result<()> {
    table.notes.skew = skew.map(|skew| note(table, skew)).transpose()?;
    Ok(())
}

pub(super) fn add_constraint(table: &mut Table, constraint: &ast::Constraint) -> Result<()> {
    let ast::Constraint { name, note: given, rule } = constraint;
    if let Some(name) = name
        && table.notes.constraints.iter().any(|(taken, _)| taken.as_ref() == Some(&name.name))
    {
        return Err(Error::already_exists(format!("{} already has a constraint `{name}`", table.name)).at(name.span));
    }
    let rule = rule.as_ref().map(|rule| match rule {
        ast::Rule::NotNull { enabled: true } => Rule::NotNull,
        ast::Rule::Default { value, enabled: true } => Rule::Default(value.value.clone()),
        _ => Rule::Disabled,
    });
    let constraint = (name.as_ref().map(|name| name.name.clone()), Note { rule, ..note(table, given)? });
    table.notes.constraints.push(constraint);
    Ok(())
}

fn note(table: &Table, ast::Note { columns, clause }: &ast::Note) -> Result<Note> {
    let all = table.all_columns();
    let columns = columns.iter().map(|column| column_position(table, &all, column).map(|_| column.name.clone()));
    Ok(Note { columns: columns.collect::<Result<_>>()?, clause: clause.clone(), rule: None })
}
