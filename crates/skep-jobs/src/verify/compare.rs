//! Walking two sides' sorted records together, a key at a time.

use std::collections::VecDeque;

use itertools::izip;
use skep_error::Result;

use super::cell::{self, Cell};
use super::pairing::Pairing;
use super::report::{Change, Counts, Difference, Finding, Value};
use super::sort::Records;

/// Rows that are nearly equal need not sort alike, so with a tolerance a row waits this long for its match.
const WAITING_ROWS: usize = 256;
const WAITING_BYTES: usize = 1 << 20;

/// Counts all differences, and names the first `limit`.
pub(super) fn compare(pairing: &Pairing, sides: [Records; 2], limit: usize) -> Result<(Counts, Vec<Difference>)> {
    let [mut source, mut against] = sides.map(Rows::new);
    let (mut counts, mut differences, mut key) = (Counts::default(), Vec::new(), Vec::new());
    while let Some(least) = source.records.peek().into_iter().chain(against.records.peek()).min() {
        key.clear();
        key.extend_from_slice(cell::split(least, pairing.naming).0);
        let matched = match_rows(pairing, &key, &mut source, &mut against)?;

        let mut report = |finding: &dyn Fn() -> Finding| {
            if differences.len() < limit {
                let values = pairing.columns.iter().zip(cell::cells(&key));
                let key = values.map(|(column, cell)| (column.name.clone(), Value::new(cell, &column.hive_type)));
                let rows = [source.taken, against.taken];
                differences.push(Difference { finding: finding(), key: key.collect(), rows });
            }
        };
        match (source.taken, against.taken) {
            (rows, 0) => {
                counts.missing += rows;
                report(&|| Finding::Missing);
            }
            (0, rows) => {
                counts.extra += rows;
                report(&|| Finding::Extra);
            }
            (source_rows, against_rows) => {
                if matched < source_rows.min(against_rows) {
                    counts.changed += source_rows.min(against_rows) - matched;
                    report(&|| Finding::Changed(changes(pairing, source.unmatched(), against.unmatched())));
                }
                if source_rows != against_rows {
                    counts.doubled += source_rows.abs_diff(against_rows);
                    report(&|| Finding::Doubled);
                }
            }
        }
    }
    Ok((counts, differences))
}

/// One side, and what it has of the current key.
struct Rows<'s> {
    records: Records<'s>,
    taken: u64,
    /// The first row for which a match is no longer sought. Rows are kept without their key.
    given_up: Option<Vec<u8>>,
    /// The last few rows that have found no match so far.
    waiting: VecDeque<Vec<u8>>,
    bytes: usize,
}

impl<'s> Rows<'s> {
    fn new(records: Records<'s>) -> Self {
        Self { records, taken: 0, given_up: None, waiting: VecDeque::new(), bytes: 0 }
    }

    /// A row that has found no match, if there is one.
    fn unmatched(&self) -> &[u8] {
        self.given_up.as_ref().or(self.waiting.front()).map_or(&[], Vec::as_slice)
    }

    fn take(&mut self) -> Result<()> {
        self.taken += 1;
        self.records.advance()
    }

    /// Takes a row that has no equal at the head of `other`. Tells whether one of those that wait there is near enough.
    fn take_alone(&mut self, pairing: &Pairing, key: &[u8], other: &mut Self) -> Result<bool> {
        let row = self.records.peek().and_then(|record| record.strip_prefix(key)).unwrap_or_default();
        let near = other.waiting.iter().position(|waiting| agree(pairing, row, waiting));
        if let Some(matched) = near.and_then(|place| other.waiting.remove(place)) {
            other.bytes -= matched.len();
        } else if pairing.exact == pairing.columns.len() {
            self.given_up.get_or_insert_with(|| row.to_vec());
        } else {
            self.bytes += row.len();
            self.waiting.push_back(row.to_vec());
            while (self.waiting.len() > WAITING_ROWS || self.bytes > WAITING_BYTES)
                && let Some(oldest) = self.waiting.pop_front()
            {
                self.bytes -= oldest.len();
                self.given_up.get_or_insert(oldest);
            }
        }
        self.take().map(|()| near.is_some())
    }
}

/// Takes both sides' rows of one key, and counts the pairs that agree.
fn match_rows<'s>(pairing: &Pairing, key: &[u8], source: &mut Rows<'s>, against: &mut Rows<'s>) -> Result<u64> {
    for side in [&mut *source, &mut *against] {
        (side.taken, side.given_up, side.bytes) = (0, None, 0);
        side.waiting.clear();
    }
    let mut matched = 0;
    loop {
        let [old, new] = [&*source, &*against].map(|side| side.records.peek()?.strip_prefix(key));
        matched += u64::from(match (old, new) {
            (None, None) => return Ok(matched),
            (Some(old), Some(new)) if agree(pairing, old, new) => source.take().and(against.take()).map(|()| true)?,
            (Some(old), new) if new.is_none_or(|new| old < new) => source.take_alone(pairing, key, against)?,
            _ => against.take_alone(pairing, key, source)?,
        });
    }
}

/// Whether two rows of one key, given without it, count as equal.
fn agree(pairing: &Pairing, old: &[u8], new: &[u8]) -> bool {
    let mut cells = izip!(pairing.naming.., cell::cells(old), cell::cells(new));
    old == new || cells.all(|(column, old, new)| cells_agree(pairing, column, old, new))
}

fn cells_agree(pairing: &Pairing, column: usize, old: &[u8], new: &[u8]) -> bool {
    let is_near = || match (cell::read(old), cell::read(new)) {
        (Cell::Float(old), Cell::Float(new)) => (old - new).abs() <= pairing.tolerance,
        _ => false,
    };
    old == new || column >= pairing.exact && is_near()
}

fn changes(pairing: &Pairing, old: &[u8], new: &[u8]) -> Vec<Change> {
    izip!(pairing.columns.iter().enumerate().skip(pairing.naming), cell::cells(old), cell::cells(new))
        .filter(|&((place, _), old, new)| !cells_agree(pairing, place, old, new))
        .map(|((_, column), old, new)| Change {
            column: column.name.clone(),
            values: [old, new].map(|cell| Value::new(cell, &column.hive_type)),
        })
        .collect()
}
