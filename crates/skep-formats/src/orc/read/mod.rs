//! Reading an ORC file.
//!
//! Only the definitions of the footers come from `orc-rust`. Its decoders panic on a damaged chunk, allocate whatever a
//! length claims, cut decimals where Hive rounds them, and know neither Java's zones nor the Julian calendar.

mod chunks;
mod column;
mod decimals;
mod inspect;
mod integers;
mod nested;
mod numbers;
mod runs;
mod statistics;
mod stream;
mod strings;
mod stripe;
mod tail;
mod times;

use std::collections::BTreeMap;
use std::{fmt, vec};

use arrow::array::{RecordBatch, new_null_array};
use orc_rust::proto::StripeInformation;
use skep_error::{Context, Error, Result};
use skep_types::Column;

use self::column::{ColumnReader, Rows};
pub(crate) use self::inspect::declared;
use self::runs::Bits;
use self::statistics::Stripes;
use self::stripe::Stripe;
use self::tail::{Tail, footer_of};
use super::OrcFormat;
use crate::adapt::find_name;
use crate::reader::BATCH_BYTES;
use crate::{Batches, Prune, Selection, Split};

/// Guesses at what a value takes in memory, beside its text, and at what a byte of the file grows to.
const BYTES_PER_VALUE: u64 = 8;
const COMPRESSION_RATIO: u64 = 4;

impl OrcFormat {
    pub(crate) fn read(&self, split: Split, selection: &Selection, prune: Prune<'_>) -> Result<Batches> {
        let tail = Tail::read(split.content, split.bytes)?;
        let root = tail.root();
        let by_position = self.by_position || root.field_names.iter().all(|name| is_placeholder(name));
        let find = |position: usize, column: &Column| {
            let by_name = || find_name(root.field_names.iter().map(String::as_str), &column.name);
            root.subtypes.get(if by_position { position } else { by_name()? }).copied()
        };
        let ids: BTreeMap<usize, u32> = selection
            .wanted
            .iter()
            .filter_map(|(position, column)| Some((*position, find(*position, column)?)))
            .collect();

        // Filters are applied to the rows as well, so their columns are among those that are wanted.
        let find_wanted = |column: &Column| {
            let (position, _) = selection.wanted.iter().find(|(_, wanted)| wanted.name == column.name)?;
            ids.get(position).copied()
        };
        let kept = prune(&Stripes::new(&tail, &find_wanted));
        let stripes = tail.footer.stripes.iter().enumerate().filter(|(index, stripe)| {
            let middle = stripe.offset().midpoint(footer_of(stripe).end);
            split.range.contains(&middle) && kept.as_ref().is_none_or(|kept| kept.get(*index) != Some(&false))
        });
        let stripes = stripes.map(|(_, stripe)| stripe.clone()).collect::<Vec<_>>().into_iter();
        let mut reader = FileReader { tail, selection: selection.clone(), ids, stripes, open: OpenStripe::default() };
        Ok(Box::new(std::iter::from_fn(move || reader.next_batch().transpose())))
    }
}

/// Hive before version 2 named the columns of every file `_col0`, `_col1` and so on.
fn is_placeholder(name: &str) -> bool {
    name.strip_prefix("_col").is_some_and(|number| number.parse::<u32>().is_ok())
}

fn damaged(cause: impl fmt::Display) -> Error {
    Error::invalid(format!("the ORC file is damaged: {cause}"))
        .hint("restore the file, or move it out of the table's folder")
}

struct FileReader {
    tail: Tail,
    selection: Selection,
    /// From the position of a wanted column in the table to its id in the file.
    ids: BTreeMap<usize, u32>,
    stripes: vec::IntoIter<StripeInformation>,
    open: OpenStripe,
}

#[derive(Default)]
struct OpenStripe {
    /// By position in the table.
    columns: BTreeMap<usize, ColumnReader>,
    /// Which rows are not NULL as a whole. Hardly any file has such rows.
    presence: Option<Bits>,
    rows_left: usize,
    batch_rows: usize,
}

impl FileReader {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        while self.open.rows_left == 0 {
            let Some(stripe) = self.stripes.next() else { return Ok(None) };
            self.open = self.open_stripe(&stripe)?;
        }
        let OpenStripe { columns, presence, rows_left, batch_rows } = &mut self.open;
        let count = *batch_rows.min(rows_left);
        *rows_left -= count;
        let nulls = presence.as_mut().map(|presence| presence.take(count)).transpose()?;
        let rows = Rows { count, nulls: nulls.map(Into::into) };
        let batch = self.selection.batch(count, |position, column| {
            let Some(reader) = columns.get_mut(&position) else {
                return Ok(new_null_array(&column.hive_type.to_arrow(), count));
            };
            let array = reader.read(&rows)?;
            // ORC has no checksums, so streams that end with the rows are the best sign that they were read aright.
            if *rows_left == 0 && !reader.is_spent()? {
                return Err(damaged("a stream goes on after its last row"));
            }
            Ok(array)
        });
        batch.map(Some)
    }

    fn open_stripe(&self, information: &StripeInformation) -> Result<OpenStripe> {
        let (rows, batch_rows) = (information.number_of_rows(), self.selection.batch_rows.max(1));
        let mut open = OpenStripe { rows_left: rows as usize, batch_rows, ..OpenStripe::default() };
        // Counting rows needs nothing but the file's footer.
        if self.ids.is_empty() || rows == 0 {
            return Ok(open);
        }
        let stripe = Stripe::open(&self.tail, information, self.selection.times)?;
        for (position, column) in &self.selection.wanted {
            if let Some(&id) = self.ids.get(position) {
                let reader = ColumnReader::open(&stripe, id, &column.hive_type);
                open.columns.insert(*position, reader.context(|| format!("column {}", column.name))?);
            }
        }
        open.presence = stripe.presence(0);
        open.batch_rows = ((BATCH_BYTES as u64 / self.row_bytes(&stripe, rows).max(1)) as usize).clamp(1, batch_rows);
        Ok(open)
    }

    /// About how much memory the wanted columns of a row take, by the file's statistics or the stripe's size.
    fn row_bytes(&self, stripe: &Stripe<'_>, rows: u64) -> u64 {
        let footer = &self.tail.footer;
        let (mut pending, mut counted, mut stored): (Vec<_>, _, _) = (self.ids.values().copied().collect(), 0_u64, 0);
        while let Some(id) = pending.pop() {
            pending.extend(&footer.types[id as usize].subtypes);
            stored += stripe.stored_bytes(id);
            if let Some(statistics) = footer.statistics.get(id as usize) {
                let text = statistics.string_statistics.as_ref().map(|strings| strings.sum());
                let text = text.or(statistics.binary_statistics.as_ref().map(|bytes| bytes.sum())).unwrap_or(0);
                let fixed = statistics.number_of_values().saturating_mul(BYTES_PER_VALUE);
                counted = counted.saturating_add(fixed).saturating_add(text.unsigned_abs());
            }
        }
        (counted / footer.number_of_rows().max(rows)).max(stored.saturating_mul(COMPRESSION_RATIO) / rows)
    }
}
