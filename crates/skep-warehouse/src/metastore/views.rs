//! Views, to and from the server's form.

use std::collections::HashSet;

use skep_error::{Context, Result};

use super::databases::write_owner;
use super::partitions::{name_of, values_of};
use super::tables::users_properties;
use super::{Metastore, layouts, patch, spark, spark_schema, wire};
use crate::{TableName, View};

pub(super) fn written_view(stored: Option<&wire::Table>, new: &View) -> wire::Table {
    let mut written = stored.cloned().unwrap_or_else(|| {
        let mut blank = wire::Table { kind: wire::VIEW.to_owned(), ..Default::default() };
        spark::write_neutral_classes(&mut blank.storage);
        write_owner(None, &mut blank.owner, &mut blank.owner_type);
        blank
    });
    (written.database, written.name) = (new.name.database.clone(), new.name.table.clone());
    patch(&mut written.parameters, &stored.map(users_properties).unwrap_or_default(), &new.properties);
    if written.expanded_text.as_ref() != Some(&new.expanded_text) && stored.is_some() {
        let is_sparks = |key: &str| View::describes_text(key) || spark::is_own_property(key);
        written.parameters.retain(|key, _| !is_sparks(key));
    }
    (written.original_text, written.expanded_text) = (Some(new.original_text.clone()), Some(new.expanded_text.clone()));
    layouts::write_columns(&mut written.storage.columns, &new.columns);
    layouts::write_columns(&mut written.partition_keys, &new.partition_keys);
    written
}

impl Metastore {
    pub(super) fn read_view(&self, stored: &wire::Table) -> Result<View> {
        let name = stored.name();
        // Spark leaves out columns that Hive could not hold.
        let columns = match stored.storage.columns.is_empty() {
            true => spark_schema::read(stored),
            false => layouts::read_columns(&stored.storage.columns),
        };
        let partitions =
            if stored.partition_keys.is_empty() { Vec::new() } else { self.client.partition_names(&name)? };
        Ok(View {
            original_text: stored.original_text.clone().unwrap_or_default(),
            expanded_text: stored.expanded_text.clone().or(stored.original_text.clone()).unwrap_or_default(),
            columns: columns.context(|| format!("cannot use the view {name}"))?,
            partition_keys: layouts::read_columns(&stored.partition_keys)?,
            partitions: partitions.iter().map(|name| values_of(name)).collect(),
            properties: users_properties(stored),
            created: u64::from(stored.created.cast_unsigned()),
            name,
        })
    }

    /// Creates or replaces the view that is now called `from`.
    pub(super) fn put_view(&self, from: &TableName, view: &View) -> Result<()> {
        let renamed = if *from == view.name { None } else { self.client.table(&view.name)? };
        let stored = self.client.table(from)?;
        if stored.as_ref().map_or(*from != view.name, |it| !it.is_view()) || renamed.is_some() {
            return Ok(());
        }
        let written = written_view(stored.as_ref(), view);
        let held = match stored.as_ref().is_some_and(|stored| !stored.partition_keys.is_empty()) {
            true => self.client.partition_names(from)?,
            false => Vec::new(),
        };
        let wanted: HashSet<_> = view.partitions.iter().map(|values| name_of(&written, values)).collect();
        let unwanted: Vec<_> = held.into_iter().filter(|name| !wanted.contains(name)).collect();
        self.client.drop_partitions(from, &unwanted)?;
        match stored {
            None => self.client.create_table(&written)?,
            Some(stored) if stored == written => {}
            Some(_) => self.client.alter_table(from, written.clone())?,
        }
        let partitions: Vec<_> =
            view.partitions.iter().map(|values| super::partitions::blank(&written, values)).collect();
        self.client.add_partitions(&view.name, &partitions)
    }
}
