//! Checking whole batches, and naming the row that fails.

use std::collections::HashSet;

use arrow::array::{Array, ArrayRef, RecordBatch};
use skep_error::{Error, Result};
use skep_types::Printer;
use twox_hash::XxHash3_128;

use super::Plan;
use super::check::check;
use super::misfit::{Fault, Misfit};

/// A batch whose every value its column holds.
pub(crate) struct Rows<'a> {
    /// One for each column of the plan, in the form that [`check`] gives.
    pub(crate) columns: Vec<ArrayRef>,
    /// The number of rows in earlier batches.
    pub(crate) before: u64,
    batch: &'a RecordBatch,
    plan: &'a Plan,
}

impl Rows<'_> {
    pub(crate) fn len(&self) -> usize {
        self.batch.num_rows()
    }

    /// For a message: the row's key if the export holds one, or else its number.
    pub(crate) fn name(&self, row: usize) -> String {
        let number = self.before + row as u64 + 1;
        let key = self
            .plan
            .key
            .iter()
            .map(|&column| format!("{} = {}", self.plan.columns[column].name, self.value(column, row)));
        let key = key.collect::<Vec<_>>().join(", ");
        if key.is_empty() { format!("row {number}") } else { format!("row {number}, with {key}") }
    }

    fn value(&self, column: usize, row: usize) -> String {
        Printer::new(self.batch.column(self.plan.sources[column]))
            .map(|values| values.describe(row))
            .unwrap_or_default()
    }

    fn refusal(&self, column: usize, Misfit { row, fault }: Misfit) -> Error {
        let target = &self.plan.columns[column];
        let (value, place) = (self.value(column, row), self.name(row));
        let (reason, way_out) = fault.explain();
        Error::refused(format!("{} = {value} does not fit {} in {place}: {reason}", target.name, target.declared))
            .hint(way_out)
    }
}

pub(super) struct Checker<'a> {
    plan: &'a Plan,
    rows: u64,
    /// Hashes of the keys so far, if a repeated one is to be refused.
    keys: Option<HashSet<u128>>,
}

impl<'a> Checker<'a> {
    pub(super) fn new(plan: &'a Plan, refuse_repeated_keys: bool) -> Self {
        Self { plan, rows: 0, keys: refuse_repeated_keys.then(HashSet::new) }
    }

    pub(super) fn rows(&self) -> u64 {
        self.rows
    }

    pub(super) fn check<'b>(&mut self, batch: &'b RecordBatch) -> Result<Rows<'b>>
    where
        'a: 'b,
    {
        let plan = self.plan;
        if batch.num_columns() != plan.sources.len() + plan.left_out.len() {
            return Err(Error::internal("a batch does not have the export's columns"));
        }
        let mut rows = Rows { columns: Vec::new(), before: self.rows, batch, plan };
        for (position, (column, &source)) in plan.columns.iter().zip(&plan.sources).enumerate() {
            let array = batch.column(source);
            let checked = match self.forbidden_null(position, array) {
                Some(misfit) => Err(misfit),
                None => check(array, &column.domain, plan.round)?,
            };
            rows.columns.push(checked.map_err(|misfit| rows.refusal(position, misfit))?);
        }
        if let Some(keys) = &mut self.keys {
            add_keys(keys, &rows)?;
        }
        self.rows += rows.len() as u64;
        Ok(rows)
    }

    fn forbidden_null(&self, position: usize, array: &dyn Array) -> Option<Misfit> {
        let fault = match &self.plan.columns[position] {
            column if column.auto_increment => Fault::NullCounter,
            column if !column.nullable => Fault::Null,
            _ if self.plan.upsert && self.plan.key.contains(&position) => Fault::NullKey,
            _ => return None,
        };
        let row = array.logical_nulls()?.iter().position(|valid| !valid)?;
        Some(Misfit { row, fault })
    }
}

fn add_keys(keys: &mut HashSet<u128>, rows: &Rows<'_>) -> Result<()> {
    let parts = rows.plan.key.iter().map(|&column| Printer::new(&rows.columns[column])).collect::<Result<Vec<_>>>()?;
    let mut key = Vec::new();
    for row in 0..rows.len() {
        key.clear();
        for part in &parts {
            part.write(row, &mut key);
            // Where each part ends tells ('ab', 'c') from ('a', 'bc').
            key.extend(key.len().to_le_bytes());
        }
        if !keys.insert(XxHash3_128::oneshot(&key)) {
            return Err(repeated_key(&rows.name(row)));
        }
    }
    Ok(())
}

/// An upsert would keep one of the two rows, and which one would be chance.
pub(crate) fn repeated_key(place: &str) -> Error {
    Error::refused(format!("the export holds the same key twice: {place}"))
        .hint("keep one row for each key, with GROUP BY or row_number() in --query")
}

/// An upsert by `key` met another row on another key. `detail` is what the server says of it.
pub(crate) fn second_key(key: &str, detail: Option<&str>) -> Error {
    let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
    Error::refused(format!("an exported row collides on a second unique key with a row whose {key} differs{detail}"))
        .hint("settle the conflict in the table or in --query, or use --replace")
}
