//! Hashes that stand for rows. They are stored, so the way they are made can never change.

use std::collections::HashMap;

use arrow::array::{ArrayRef, RecordBatch};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use skep_error::{Error, Result};
use skep_types::{Column, Printer, fit_each};
use twox_hash::XxHash3_128;

/// Some of a batch's columns, in the types in which they are hashed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Identity {
    pub(super) columns: Vec<Column>,
    positions: Vec<usize>,
}

impl Identity {
    /// `None` if batches of `available` lack one of the columns.
    pub(super) fn find(columns: Vec<Column>, available: &[Column]) -> Option<Self> {
        let position = |column: &Column| available.iter().position(|other| other.is_named(&column.name));
        let positions = columns.iter().map(position).collect::<Option<_>>()?;
        Some(Self {
            columns: columns.into_iter().map(|column| Column { comment: None, ..column }).collect(),
            positions,
        })
    }

    pub(super) fn hashes(&self, batch: &RecordBatch, rows: &[usize]) -> Result<Vec<u128>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let (mut arrays, mut misfits) = (Vec::<ArrayRef>::new(), Vec::new());
        for (column, &position) in self.columns.iter().zip(&self.positions) {
            let fitted = fit_each(batch.column(position), &column.hive_type, false)?;
            arrays.push(fitted.array);
            misfits.push(fitted.misfits);
        }
        let printers = arrays.iter().map(|array| Printer::new(array)).collect::<Result<Vec<_>>>()?;
        let mut text = Vec::new();
        let hash = |&row: &usize| {
            text.clear();
            for (printer, misfits) in printers.iter().zip(&misfits) {
                // Each value ends with its length, so that no two rows give the same bytes.
                let start = text.len();
                let length = if !printer.is_null(row) {
                    printer.write(row, &mut text);
                    (text.len() - start) as u32
                } else if misfits.binary_search(&row).is_ok() {
                    u32::MAX - 1
                } else {
                    u32::MAX
                };
                text.extend_from_slice(&length.to_le_bytes());
            }
            XxHash3_128::oneshot(&text)
        };
        Ok(rows.iter().map(hash).collect())
    }
}

/// How many times each row has been seen. Counts tell apart the equal rows of a table with no key.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Seen(HashMap<[u8; 16], u32>);

const RECORD_BYTES: usize = 20;

impl Seen {
    /// Uses up one sighting of the row, if one is left.
    pub(super) fn take(&mut self, hash: u128) -> bool {
        self.0.get_mut(&hash.to_le_bytes()).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }

    /// Whether some row has had all its sightings used up.
    pub(super) fn has_matched(&self) -> bool {
        self.0.values().any(|&count| count == 0)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        self.0.iter().flat_map(|(hash, count)| hash.iter().copied().chain(count.to_le_bytes())).collect()
    }

    pub(super) fn decode(bytes: &[u8]) -> Result<Self> {
        let (records, []) = bytes.as_chunks::<RECORD_BYTES>() else {
            return Err(Error::invalid("its list of rows is damaged"));
        };
        Ok(Self(records.iter().map(|&[hash @ .., a, b, c, d]| (hash, u32::from_le_bytes([a, b, c, d]))).collect()))
    }
}

impl Serialize for Seen {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        hex::encode(self.encode()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Seen {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = hex::decode(String::deserialize(deserializer)?).map_err(de::Error::custom)?;
        Self::decode(&bytes).map_err(de::Error::custom)
    }
}

impl FromIterator<u128> for Seen {
    fn from_iter<I: IntoIterator<Item = u128>>(hashes: I) -> Self {
        let mut counts = HashMap::new();
        hashes.into_iter().for_each(|hash| *counts.entry(hash.to_le_bytes()).or_default() += 1);
        Self(counts)
    }
}
