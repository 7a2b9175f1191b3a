//! A look at a table's files, from which the planner learns its size and what its values are like.
//!
//! Nothing is stored, so nothing goes stale, and the cost is the same for any size of table.

use std::cell::Cell;

use arrow::array::RecordBatch;
use datafusion::catalog::Session;
use datafusion::logical_expr;
use skep_error::Result;
use skep_formats::{RowGroups, Selection, Split};
use skep_types::Column;
use skep_warehouse::Storage;

use super::splits::{self, DataFile};
use super::{Approach, Provider};

const ROWS: usize = 4096;
/// A file with no footer is measured by the rows in so many of its bytes.
const MEASURED_BYTES: u64 = 512 << 10;
/// About a year of days.
const USUAL_PARTITIONS: f64 = 400.0;

pub(crate) struct Sample {
    /// An estimate for all the files.
    pub rows: f64,
    /// From places far apart.
    pub batches: Vec<RecordBatch>,
}

/// The size of the files that a scan reads, if it is of a table. A narrowed one counts whole, here and in [`sample`].
pub(crate) fn stored_bytes(node: &logical_expr::TableScan, state: &dyn Session) -> Option<u64> {
    let Provider { scan, approach: Approach::Plain | Approach::Narrowed(_) } = Provider::of(node)? else { return None };
    Some(scan.list(state, &node.filters).ok()?.iter().map(|file| file.bytes).sum())
}

/// `None` if the scan is not of a table, or fails. Running it will tell why.
pub(crate) fn sample(
    node: &logical_expr::TableScan,
    state: &dyn Session,
    is_wanted: &dyn Fn(&str) -> bool,
) -> Option<Sample> {
    let Provider { scan, approach } = Provider::of(node)?;
    let files = match approach {
        Approach::Plain | Approach::Narrowed(_) => scan.list(state, &node.filters).ok()?,
        Approach::Occupied => return Some(Sample { rows: USUAL_PARTITIONS, batches: Vec::new() }),
        Approach::ByFile(_) => return None,
    };
    let wanted = scan.table.layout.columns.iter().cloned().enumerate().filter(|(_, column)| is_wanted(&column.name));
    let guessed_rows = *splits::estimate(&files, &scan.schema).num_rows.get_value()? as f64;
    take(&**scan.warehouse.storage(), &files, wanted.collect(), guessed_rows).ok()
}

/// `guessed_rows` stands in where the files cannot be measured.
fn take(storage: &dyn Storage, files: &[DataFile], wanted: Vec<(usize, Column)>, guessed_rows: f64) -> Result<Sample> {
    let (total, selection) = (files.iter().map(|file| file.bytes).sum::<u64>(), Selection::new(wanted, ROWS));
    let (mut batches, mut densities) = (Vec::new(), Vec::new());
    for mut place in [total / 8, total / 8 * 5] {
        let holds_place = |file: &&DataFile| place.checked_sub(file.bytes).map(|rest| place = rest).is_none();
        let Some(file) = files.iter().find(holds_place) else { continue };
        // The first row group whose middle is past the place may not exist.
        for start in [place, 0] {
            let (batch, density) = look(storage, file, start, &selection)?;
            if let Some(batch) = batch {
                batches.push(batch);
                densities.extend(density);
                break;
            }
        }
    }
    // Two looks at a file that cannot be split see the same rows.
    batches.dedup();
    let measured = densities.iter().sum::<f64>() / densities.len() as f64 * total as f64;
    Ok(Sample { rows: if densities.is_empty() { guessed_rows } else { measured }, batches })
}

/// The first rows from `start` on, and the file's rows for each byte.
fn look(
    storage: &dyn Storage,
    file: &DataFile,
    start: u64,
    selection: &Selection,
) -> Result<(Option<RecordBatch>, Option<f64>)> {
    let (format, name) = (&file.folder.format, file.location.name());
    let is_measured = !format.has_row_groups() && format.is_splittable(name);
    let range = start..if is_measured { file.bytes.min(start + MEASURED_BYTES) } else { file.bytes };
    let content = Box::new(storage.open(&file.location)?);
    let split = Split { name: name.to_owned(), content, bytes: file.bytes, range: range.clone() };
    let counted = Cell::new(None);
    let count = |groups: &dyn RowGroups| {
        counted.set(Some(groups.row_counts().iter().flatten().map(|rows| rows as f64).sum::<f64>()));
        None
    };
    let mut batches = format.read(split, &file.folder.layout.columns, selection, &count)?;
    let first = batches.next().transpose()?;
    if !is_measured {
        return Ok((first, counted.get().map(|rows| rows / file.bytes as f64)));
    }
    let rows: usize = first.iter().cloned().chain(batches.map_while(Result::ok)).map(|batch| batch.num_rows()).sum();
    Ok((first, Some(rows as f64 / (range.end - range.start) as f64)))
}
