//! CREATE, ALTER and DROP of the views that the catalog keeps.

use itertools::Itertools;
use skep_error::{Error, Result};
use skep_formats::{Properties, StoredAs};
use skep_hiveql::ast::{self, AlterView, CreateStoredView, PartitionKey, TableChange, ViewChange};
use skep_types::Column;
use skep_warehouse::{Access, Database, Layout, Table, View, partition_name};

use super::{alter_partitions, partition_spec, properties};
use crate::scope::Scope;
use crate::{Outcome, Session};

impl Session {
    pub(super) fn create_stored_view(&self, create: &CreateStoredView) -> Result<Outcome> {
        let (scope, at_name) = (self.scope(), |error: Error| error.at(create.name.span()));
        let name = scope.permanent_name(&create.name);
        let writer = scope.warehouse.write([name.clone()], Access::Exclusive)?;
        scope.database_of(&create.name)?;
        let old = scope.warehouse.catalog().view(&name)?;
        if old.is_some() && create.if_not_exists {
            return Ok(Outcome::Done);
        } else if old.is_some() && !create.replace {
            let error = Error::already_exists(format!("the view {name} already exists"));
            return Err(at_name(error.hint("write CREATE OR REPLACE VIEW")));
        }
        let names = create.columns.iter().map(|(name, _)| name.clone()).collect_vec();
        let (mut columns, expanded_text) = self.expand_view(&name, &create.query, &names).map_err(at_name)?;
        columns.iter_mut().zip(&create.columns).for_each(|(column, (_, comment))| column.comment.clone_from(comment));
        let keys = create.partitioned_on.iter().map(|key| key.name.as_str()).collect_vec();
        let partition_keys = split_keys(&mut columns, &keys).map_err(at_name)?;
        let mut properties = old.as_ref().map(|old| old.properties.clone()).unwrap_or_default();
        properties.retain(|key, _| !View::describes_text(key));
        properties.extend(properties::pairs(&create.properties));
        properties.extend(create.comment.clone().map(|comment| ("comment".to_owned(), comment)));
        let keeps_keys = |old: &View| old.partition_keys.iter().map(|key| &key.name).eq(&keys);
        let view = View {
            name,
            original_text: create.query.text.clone(),
            expanded_text,
            columns,
            partition_keys,
            partitions: old.filter(keeps_keys).map(|old| old.partitions).unwrap_or_default(),
            properties,
            created: chrono::Utc::now().timestamp().max(0).cast_unsigned(),
        };
        writer.publish(|change| change.put_view(view)).map(|()| Outcome::Done).map_err(at_name)
    }

    pub(super) fn alter_view(&self, AlterView { name: written, change }: &AlterView) -> Result<Outcome> {
        let (scope, at_name) = (self.scope(), |error: Error| error.at(written.span()));
        let name = scope.permanent_name(written);
        let new_name = match change {
            ViewChange::AsTable(change) if let TableChange::Rename(to) = &**change => scope.permanent_name(to),
            _ => name.clone(),
        };
        let writer = scope.warehouse.write([name.clone(), new_name], Access::Exclusive)?;
        let mut view = existing(&scope, written, "use ALTER TABLE").map_err(at_name)?;
        match change {
            ViewChange::Query(query) => {
                (view.columns, view.expanded_text) = self.expand_view(&name, query, &[]).map_err(at_name)?;
                let keys = view.partition_keys.iter().map(|key| key.name.as_str()).collect_vec();
                view.partition_keys = split_keys(&mut view.columns, &keys).map_err(at_name)?;
                view.original_text.clone_from(&query.text);
                view.properties.retain(|key, _| !View::describes_text(key));
            }
            ViewChange::AsTable(change) => edit(&scope, &mut view, change).map_err(at_name)?,
        }
        writer.publish(|change| change.alter_view(name, view)).map(|()| Outcome::Done).map_err(at_name)
    }
}

/// Takes the partition keys off the end of the columns.
fn split_keys(columns: &mut Vec<Column>, keys: &[&str]) -> Result<Vec<Column>> {
    let taken = columns.split_off(columns.len().saturating_sub(keys.len()));
    if columns.is_empty() || !taken.iter().map(|column| &column.name).eq(keys) {
        let keys = keys.join(", ");
        return Err(Error::invalid(format!("the view needs at least one column, and after all others: {keys}")));
    }
    Ok(taken)
}

fn edit(scope: &Scope, view: &mut View, change: &TableChange) -> Result<()> {
    let mut table = outline(view);
    match change {
        TableChange::Rename(to) => {
            scope.database_of(to)?;
            view.name = scope.permanent_name(to);
            if scope.warehouse.catalog().view(&view.name)?.is_some() {
                return Err(Error::already_exists(format!("the view {} already exists", view.name)).at(to.span()));
            }
        }
        TableChange::SetProperties(given) => view.properties.extend(properties::pairs(given)),
        TableChange::UnsetProperties { keys, if_exists } => {
            properties::unset(&mut table, keys, *if_exists)?;
            view.properties.retain(|key, _| keys.iter().all(|unset| unset.value != *key));
        }
        TableChange::AddPartitions { partitions, if_not_exists } => {
            for ast::NewPartition { spec, location } in partitions {
                if let Some(location) = location {
                    return Err(Error::invalid("a view's partition has no LOCATION").at(location.span));
                }
                let values = partition_spec::complete_values(&table, spec)?;
                if !view.partitions.insert(values.clone()) && !if_not_exists {
                    return Err(alter_partitions::exists(&table, &values, spec));
                }
            }
        }
        TableChange::DropPartitions { specs, .. } => {
            for values in alter_partitions::picked(&table, specs, view.partitions.iter().cloned().collect())? {
                view.partitions.remove(&values);
            }
        }
        _ => return Err(Error::invalid("a view cannot be changed in this way").hint("use CREATE OR REPLACE VIEW")),
    }
    Ok(())
}

/// As in Hive, a missing view is no error even without IF EXISTS.
pub(super) fn drop(scope: &Scope, written: &ast::TableName, if_exists: bool) -> Result<Outcome> {
    let name = scope.table_name(written);
    if scope.warehouse.catalog().view(&name)?.is_some() {
        scope.warehouse.write([name.clone()], Access::Exclusive)?.publish(|change| {
            change.drop_view(name);
            Ok(())
        })?;
    } else if !if_exists && scope.warehouse.catalog().table(&name)?.is_some() {
        return Err(not_a_view(written, "use DROP TABLE"));
    }
    Ok(Outcome::Done)
}

fn existing(scope: &Scope, name: &ast::TableName, for_a_table: &str) -> Result<View> {
    let catalog = scope.warehouse.catalog();
    match catalog.view(&scope.permanent_name(name))? {
        Some(view) => Ok(view),
        None if catalog.table(&scope.table_name(name))?.is_some() => Err(not_a_view(name, for_a_table)),
        None => Err(Error::not_found(format!("there is no view {name}"))
            .suggest(&name.table.name, catalog.view_names(&scope.permanent_name(name).database)?)),
    }
}

fn not_a_view(name: &ast::TableName, way_out: &str) -> Error {
    Error::invalid(format!("{name} is a table, not a view")).hint(way_out)
}

/// The view of this name, unless a temporary table hides it.
pub(super) fn find(scope: &Scope, name: &ast::TableName) -> Result<Option<View>> {
    scope.warehouse.catalog().view(&scope.table_name(name))
}

/// A table with the view's columns and properties, for what only looks at those.
pub(super) fn outline(view: &View) -> Table {
    let layout = Layout::new(view.columns.clone(), StoredAs::Text, Properties::new());
    let table = Table::new(&Database::new(&view.name.database), &view.name.table, layout);
    Table { partition_keys: view.partition_keys.clone(), properties: view.properties.clone(), ..table }
}

pub(super) fn table_or_outline(scope: &Scope, name: &ast::TableName) -> Result<Table> {
    find(scope, name)?.map_or_else(|| scope.table(name), |view| Ok(outline(&view)))
}

pub(super) fn partition_names(view: &View, spec: &[PartitionKey]) -> Result<Vec<String>> {
    let table = outline(view);
    partition_spec::require_partitioned(&table)?;
    let wanted = partition_spec::values(&table, spec)?;
    let matching = view.partitions.iter().filter(|values| partition_spec::has_values(values, &wanted));
    Ok(matching.map(|values| partition_name(&view.partition_keys, values)).sorted().collect())
}
