//! A result that is filled row by row.

use std::array;

use arrow::array::{RecordBatch, StringBuilder};
use arrow::compute::cast;
use skep_engine::Rows;
use skep_error::{Error, Result};
use skep_types::{Column, arrow_schema};

pub(super) const NULL: &dyn Cell = &None::<i32>;

pub(super) trait Cell {
    fn append_to(&self, column: &mut StringBuilder);
}

macro_rules! printed_cells {
    ($($kind:ty),*) => {$(
        impl Cell for $kind {
            fn append_to(&self, column: &mut StringBuilder) {
                column.append_value(self.to_string());
            }
        }
    )*};
}
printed_cells!(&str, String, bool, i32, u32, usize);

impl<T: Cell> Cell for Option<T> {
    fn append_to(&self, column: &mut StringBuilder) {
        match self {
            Some(value) => value.append_to(column),
            None => column.append_null(),
        }
    }
}

pub(super) struct Sheet<const N: usize> {
    headings: [&'static str; N],
    cells: [StringBuilder; N],
}

impl<const N: usize> Sheet<N> {
    /// A heading is a name, and then a type unless that is `string`.
    pub(super) fn new(headings: [&'static str; N]) -> Self {
        Self { headings, cells: array::from_fn(|_| StringBuilder::new()) }
    }

    pub(super) fn push(&mut self, row: [&dyn Cell; N]) {
        row.iter().zip(&mut self.cells).for_each(|(cell, column)| cell.append_to(column));
    }

    pub(super) fn finish(self) -> Result<Rows> {
        let (mut columns, mut arrays) = (Vec::new(), Vec::new());
        for (heading, mut cells) in self.headings.into_iter().zip(self.cells) {
            let (name, hive_type) = heading.split_once(' ').unwrap_or((heading, "string"));
            let column = Column::new(name, skep_hiveql::parse_type(hive_type)?);
            arrays.push(cast(&cells.finish(), &column.hive_type.to_arrow()).map_err(Error::internal)?);
            columns.push(column);
        }
        let batch = RecordBatch::try_new(arrow_schema(&columns), arrays).map_err(Error::internal)?;
        Ok(Rows::ready(columns, batch))
    }
}
