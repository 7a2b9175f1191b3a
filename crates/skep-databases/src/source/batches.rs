//! Rows to batches of a bounded size, with a refusal for each row that cannot be read.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::datatypes::{Decimal128Type, Int64Type, SchemaRef, TimestampMicrosecondType};
use skep_error::{Error, Result};
use skep_types::{HiveType, Printer, arrow_schema, fit_each};

use super::Description;
use super::values::{Cell, Values};

const BATCH_BYTES: usize = 1 << 20;
/// How many columns stand for a row that has no key.
const COLUMNS_SHOWN: usize = 3;

/// What a misfit counts towards a batch's size, for the message that it needs.
const MISFIT_BYTES: usize = 1024;

/// A batch, and what became of the values that were not of their column's type.
pub struct Piece {
    pub batch: RecordBatch,
    /// In order of row. The batch has NULL for these values.
    pub unreadable: Vec<Unreadable>,
    /// The row of each value that was rounded, in order.
    pub rounded: Vec<usize>,
    /// The row of each zero date, which became NULL.
    pub zero_dates: Vec<usize>,
}

pub struct Unreadable {
    pub row: usize,
    pub refusal: Error,
    pub can_be_rounded: bool,
}

type Deliver<'a> = &'a mut dyn FnMut(Piece) -> Result<()>;

pub(crate) struct Batches<'a> {
    description: Description,
    schema: SchemaRef,
    columns: Vec<Values>,
    /// What a row takes besides its text and bytes.
    row_bytes: usize,
    rows: usize,
    bytes: usize,
    zero_dates: Vec<usize>,
    round: bool,
    rounded: Vec<usize>,
    misfits: Vec<Misfit>,
    has_met_misfit: bool,
    deliver: Deliver<'a>,
}

/// A value that its column's type cannot hold.
struct Misfit {
    column: usize,
    row: usize,
    shown: String,
    can_be_rounded: bool,
}

impl<'a> Batches<'a> {
    pub(crate) fn new(description: Description, round: bool, deliver: Deliver<'a>) -> Self {
        let schema = arrow_schema(&description.columns);
        let columns = description.columns.iter().map(|column| Values::new(&column.hive_type)).collect();
        let widths =
            schema.fields().iter().map(|field| field.data_type().primitive_width().unwrap_or(size_of::<i32>()));
        let row_bytes = widths.sum();
        Self {
            description,
            schema,
            columns,
            row_bytes,
            rows: 0,
            bytes: 0,
            zero_dates: Vec::new(),
            round,
            rounded: Vec::new(),
            misfits: Vec::new(),
            has_met_misfit: false,
            deliver,
        }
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
            Cell::ZeroDate => self.zero_dates.push(self.rows),
            _ => {}
        }
        if let Some(values) = self.columns.get_mut(column)
            && values.push(cell).is_none()
        {
            self.note_misfit(column, cell);
        }
    }

    #[cold]
    fn note_misfit(&mut self, column: usize, cell: Cell) {
        let (row, nearest) = (self.rows, rounded(cell, &self.description.columns[column].hive_type));
        if nearest.filter(|_| self.round).and_then(|cell| self.columns[column].push(cell)).is_some() {
            return self.rounded.push(row);
        }
        self.columns[column].push_null();
        self.misfits.push(Misfit { column, row, shown: cell.to_string(), can_be_rounded: nearest.is_some() });
        // The first is likely to end the job, so it goes out as soon as its row is whole.
        self.bytes += if std::mem::replace(&mut self.has_met_misfit, true) { MISFIT_BYTES } else { BATCH_BYTES };
    }

    /// Whether some row so far was unreadable.
    pub(crate) fn has_met_misfit(&self) -> bool {
        self.has_met_misfit
    }

    /// Follows a [`put`](Self::put) for each column.
    #[inline(always)]
    pub(crate) fn end_row(&mut self) -> Result<()> {
        self.rows += 1;
        self.bytes += self.row_bytes;
        if self.bytes >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        if self.rows == 0 {
            return Ok(());
        }
        (self.rows, self.bytes) = (0, 0);
        let mut arrays = Vec::with_capacity(self.columns.len());
        for (column, values) in self.columns.iter_mut().enumerate() {
            let (array, not_text) = values.finish();
            let misfit = |(row, shown)| Misfit { column, row, shown, can_be_rounded: false };
            self.misfits.extend(not_text.into_iter().map(misfit));
            arrays.push(array);
        }
        let mut misfits = std::mem::take(&mut self.misfits);
        self.has_met_misfit |= !misfits.is_empty();
        misfits.sort_by_key(|misfit| (misfit.row, misfit.can_be_rounded));
        misfits.dedup_by_key(|misfit| misfit.row);
        let unreadable = misfits.iter().map(|misfit @ &Misfit { row, can_be_rounded, .. }| Unreadable {
            row,
            refusal: self.refusal(misfit, &arrays),
            can_be_rounded,
        });
        let piece = Piece {
            unreadable: unreadable.collect(),
            batch: RecordBatch::try_new(Arc::clone(&self.schema), arrays).map_err(Error::internal)?,
            rounded: std::mem::take(&mut self.rounded),
            zero_dates: std::mem::take(&mut self.zero_dates),
        };
        (self.deliver)(piece)
    }

    fn refusal(&self, Misfit { column, row, shown, .. }: &Misfit, arrays: &[ArrayRef]) -> Error {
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

/// The value without the digits that its type has no room for, if that is all that is wrong with it.
fn rounded(cell: Cell, hive_type: &HiveType) -> Option<Cell<'static>> {
    let text = match cell {
        Cell::Bytes(text) => str::from_utf8(text).ok()?.to_owned(),
        Cell::Double(_) | Cell::Decimal(..) => cell.to_string(),
        _ => return None,
    };
    let fitted = fit_each(&(Arc::new(StringArray::from(vec![text])) as ArrayRef), hive_type, true).ok()?;
    let array = Some(fitted.array).filter(|_| fitted.rounded == 1)?;
    match *hive_type {
        HiveType::BigInt => Some(Cell::Integer(array.as_primitive::<Int64Type>().value(0))),
        HiveType::Decimal(_, scale) => Some(Cell::Decimal(array.as_primitive::<Decimal128Type>().value(0), scale)),
        HiveType::Timestamp => Some(Cell::Timestamp(array.as_primitive::<TimestampMicrosecondType>().value(0))),
        _ => None,
    }
}
