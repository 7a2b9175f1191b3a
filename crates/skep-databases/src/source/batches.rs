//! Rows to batches of a bounded size, or to a refusal that names the row.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use skep_error::{Error, Result};
use skep_types::{HiveType, Printer, arrow_schema};

use super::Description;
use super::values::{Cell, Values};

const BATCH_BYTES: usize = 2 << 20;
/// How many columns stand for a row that has no key.
const COLUMNS_SHOWN: usize = 3;

/// Takes a batch, and the number of zero dates that are NULL in it.
type Deliver<'a> = &'a mut dyn FnMut(RecordBatch, u64) -> Result<()>;

pub(crate) struct Batches<'a> {
    description: Description,
    schema: SchemaRef,
    columns: Vec<Values>,
    /// What a row takes besides its text and bytes.
    row_bytes: usize,
    rows: usize,
    bytes: usize,
    zero_dates: u64,
    misfit: Option<Misfit>,
    deliver: Deliver<'a>,
}

/// A value that its column's type cannot hold.
struct Misfit {
    column: usize,
    row: usize,
    shown: String,
}

impl<'a> Batches<'a> {
    pub(super) fn new(description: Description, deliver: Deliver<'a>) -> Self {
        let schema = arrow_schema(&description.columns);
        let columns = description.columns.iter().map(|column| Values::new(&column.hive_type)).collect();
        let widths =
            schema.fields().iter().map(|field| field.data_type().primitive_width().unwrap_or(size_of::<i32>()));
        let row_bytes = widths.sum();
        Self { description, schema, columns, row_bytes, rows: 0, bytes: 0, zero_dates: 0, misfit: None, deliver }
    }

    pub(crate) fn types(&self) -> Vec<HiveType> {
        self.description.columns.iter().map(|column| column.hive_type.clone()).collect()
    }

    /// Adds a row, which must have a cell for each column, and delivers the batch if it is full.
    #[inline]
    pub(crate) fn push_row<'c>(&mut self, cells: impl Iterator<Item = Cell<'c>>) -> Result<()> {
        cells.enumerate().for_each(|(column, cell)| self.put(column, cell));
        self.end_row()
    }

    /// Adds one cell of a row. Where the caller names the kind of cell, this compiles to little more than a store.
    #[inline(always)]
    pub(crate) fn put(&mut self, column: usize, cell: Cell) {
        match cell {
            Cell::Bytes(value) | Cell::List(value, _) => self.bytes += value.len(),
            Cell::ZeroDate => self.zero_dates += 1,
            _ => {}
        }
        if let Some(values) = self.columns.get_mut(column)
            && values.push(cell).is_none()
        {
            self.note_misfit(column, cell);
        }
    }

    /// The rest of the row is still needed, to name it.
    #[cold]
    fn note_misfit(&mut self, column: usize, cell: Cell) {
        self.columns[column].push_null();
        self.misfit.get_or_insert_with(|| Misfit { column, row: self.rows, shown: cell.to_string() });
    }

    /// Follows a [`put`](Self::put) for each column.
    #[inline(always)]
    pub(crate) fn end_row(&mut self) -> Result<()> {
        self.rows += 1;
        self.bytes += self.row_bytes;
        if self.bytes >= BATCH_BYTES || self.misfit.is_some() { self.flush() } else { Ok(()) }
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        if self.rows == 0 {
            return Ok(());
        }
        (self.rows, self.bytes) = (0, 0);
        let mut arrays = Vec::with_capacity(self.columns.len());
        for (column, values) in self.columns.iter_mut().enumerate() {
            let (array, not_text) = values.finish();
            if let Some((row, shown)) = not_text {
                self.misfit.get_or_insert(Misfit { column, row, shown });
            }
            arrays.push(array);
        }
        if let Some(misfit) = self.misfit.take() {
            return Err(self.refusal(&misfit, &arrays));
        }
        let batch = RecordBatch::try_new(Arc::clone(&self.schema), arrays).map_err(Error::internal)?;
        (self.deliver)(batch, std::mem::take(&mut self.zero_dates))
    }

    fn refusal(&self, Misfit { column, row, shown }: &Misfit, arrays: &[ArrayRef]) -> Error {
        let Description { columns, key, .. } = &self.description;
        let mut naming: Vec<_> = key.iter().copied().filter(|place| place != column).collect();
        if naming.is_empty() {
            naming = (0..columns.len()).filter(|place| place != column).take(COLUMNS_SHOWN).collect();
        }
        let show = |&place: &usize| {
            Some(format!("{} = {}", columns[place].name, Printer::new(&arrays[place]).ok()?.describe(*row)))
        };
        let values: Vec<_> = naming.iter().filter_map(show).collect();
        let place = if values.is_empty() { String::new() } else { format!(", in the row with {}", values.join(", ")) };
        let (name, hive_type) = (&columns[*column].name, &columns[*column].hive_type);
        let fault = match hive_type {
            HiveType::String => "is not UTF-8 text".to_owned(),
            HiveType::Decimal(..) => format!("does not fit {hive_type}"),
            _ => format!("is not a valid {hive_type}"),
        };
        let is_text = *hive_type != HiveType::String && !shown.contains(char::REPLACEMENT_CHARACTER);
        let conversion = if is_text {
            format!("it as text: CAST({name} AS CHAR) on MySQL, or else CAST({name} AS TEXT)")
        } else {
            format!("hex({name})")
        };
        Error::refused(format!("{name} = {shown} {fault}{place}"))
            .hint("correct the value at the source, or leave the row out with --where")
            .hint(format!("to keep it in a string column, import a --query that selects {conversion}"))
    }
}
