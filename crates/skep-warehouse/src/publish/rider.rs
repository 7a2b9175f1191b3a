//! Taking part in writes that other code describes, as a pipeline does in those of a script's statements.

use std::collections::HashSet;
use std::sync::Arc;

use skep_error::{Error, Result};

use super::{Change, Fill};
use crate::{Cursor, Location, Table, TableName, Warehouse, partition_value};

pub trait Rider: Send + Sync {
    /// What the write replaces, even if it only asks to add files, or has none.
    fn replaces(&self) -> &[Slice];
    /// Called once the rest has been described. What it adds is committed with that, and a failure stops both.
    fn board(&self, change: &mut Change) -> Result<()>;
}

/// The partitions of a table whose keys have these values. With none, the whole table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Slice {
    pub table: TableName,
    pub values: Vec<(String, String)>,
}

/// What a change does to one partition, or to an unpartitioned table.
#[derive(Debug, Clone)]
pub struct Filling {
    pub table: TableName,
    pub values: Vec<String>,
    pub fill: Fill,
    pub had_files: bool,
    pub gets_files: bool,
}

impl Slice {
    /// For each of the table's keys, its value here.
    pub fn fixed(&self, table: &Table) -> Result<Vec<Option<String>>> {
        let mut fixed = vec![None; table.partition_keys.len()];
        for (name, text) in &self.values {
            let place = table.partition_keys.iter().position(|key| key.is_named(name));
            let place =
                place.ok_or_else(|| Error::not_found(format!("{} has no partition key `{name}`", table.name)))?;
            fixed[place] = Some(partition_value(&table.partition_keys[place], text)?);
        }
        Ok(fixed)
    }

    fn covers(&self, table: &Table, values: &[String]) -> Result<bool> {
        let agrees = |(fixed, value): (&Option<String>, &String)| fixed.as_ref().is_none_or(|it| it == value);
        Ok(self.table == table.name && self.fixed(table)?.iter().zip(values).all(agrees))
    }
}

impl Warehouse {
    /// The same warehouse, with `rider` in each write that is made through the result.
    #[must_use]
    pub fn with_rider(&self, rider: Option<Arc<dyn Rider>>) -> Self {
        Self { rider, ..self.clone() }
    }

    /// The cursors that [`Change::set_mark`] has put under this key.
    pub fn marks(&self, key: &TableName) -> Result<Vec<Cursor>> {
        let own = if self.shared.is_some() { self.cursors(&key.on_this_machine())? } else { Vec::new() };
        Ok([self.cursors(key)?, own].concat())
    }
}

impl Change<'_> {
    pub fn warehouse(&self) -> &Warehouse {
        self.warehouse
    }

    pub fn fillings(&self) -> &[Filling] {
        &self.fillings
    }

    /// Sets a cursor under a key that names no table. Beside a shared ledger, the write of a private table or a local
    /// folder is committed in this machine's own, so each of the two may come to hold one.
    pub fn set_mark(&mut self, key: &TableName, mark: Cursor) {
        let is_aside = self.warehouse.shared.is_some() && self.warehouse.as_shared(self.ledger).is_none();
        self.set_cursor(&if is_aside { key.on_this_machine() } else { key.clone() }, mark);
    }

    pub(super) fn is_replaced(&self, table: &Table, values: &[String]) -> Result<bool> {
        let mut slices = self.warehouse.rider.iter().flat_map(|rider| rider.replaces());
        slices.try_fold(false, |found, slice| Ok(found || slice.covers(table, values)?))
    }

    pub(super) fn take_rider(&mut self) -> Result<()> {
        let Some(rider) = &self.warehouse.rider else { return Ok(()) };
        rider.replaces().iter().try_for_each(|slice| self.empty_unfilled(slice))?;
        rider.board(self)
    }

    fn empty_unfilled(&mut self, slice: &Slice) -> Result<()> {
        let is_locked = self.entry.subjects.contains(&slice.table.clone().into());
        let Some(table) = self.warehouse.catalog.table(&slice.table)?.filter(|_| is_locked) else { return Ok(()) };
        let places: Vec<(Vec<String>, Location)> = if table.partition_keys.is_empty() {
            vec![(Vec::new(), table.location.clone())]
        } else {
            let partitions = self.warehouse.partitions_matching(&table, &slice.fixed(&table)?)?;
            partitions.into_iter().map(|partition| (partition.values, partition.location)).collect()
        };
        let mut filled: HashSet<_> = self.filled.iter().cloned().collect();
        for (values, folder) in places {
            if !self.discarded.contains(&folder) && filled.insert(folder.clone()) {
                self.fill_place(&table.name, &values, &folder, Vec::new(), Fill::Overwrite)?;
            }
        }
        Ok(())
    }
}
