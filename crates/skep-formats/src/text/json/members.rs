//! Matching the members of objects with columns, or with the members of a struct.

use std::collections::HashMap;

use super::Json;
use super::tokens::{self, Scan, Tokens};
use crate::text::cells::Cells;

/// Objects with more keys than this have the further ones looked up each time.
const REMEMBERED_KEYS: usize = 4096;

pub(super) struct Members {
    minds_case: bool,
    dots_in_keys: bool,
    /// The positions of the names, by their keys as [`fold`](Self::fold) leaves them.
    positions: HashMap<Vec<u8>, Vec<usize>>,
    /// The cell of each position that is wanted.
    cell_of: Vec<Option<usize>>,
    /// Each key that was seen, as it is spelt. The first is a stand-in for the start of an object.
    seen: Vec<Seen>,
    seen_at: HashMap<Vec<u8>, usize>,
    pub(super) cells: Cells,
}

#[derive(Default)]
struct Seen {
    key: Vec<u8>,
    cells: Vec<usize>,
    /// The key that followed it last. Most objects have their keys in one order, so this saves looking them up.
    next: usize,
}

impl Members {
    /// The cells have a column for each of `wanted`, which are distinct positions among `names`.
    pub(super) fn new<'a>(json: &Json, names: impl ExactSizeIterator<Item = &'a str>, wanted: &[usize]) -> Self {
        let mut members = Self {
            minds_case: json.minds_case,
            dots_in_keys: json.dots_in_keys,
            positions: HashMap::new(),
            cell_of: vec![None; names.len()],
            seen: vec![Seen::default()],
            seen_at: HashMap::new(),
            cells: Cells::new(wanted.len()),
        };
        for (position, name) in names.enumerate() {
            let key = members.fold(json.key_of(name).as_bytes());
            members.positions.entry(key).or_default().push(position);
        }
        for (cell, &position) in wanted.iter().enumerate() {
            members.cell_of[position] = Some(cell);
        }
        members
    }

    pub(super) fn cell_of(&self, position: usize) -> Option<usize> {
        self.cell_of[position]
    }

    /// Notes where the wanted members of an object are. Of a repeated key, the last counts.
    #[inline]
    pub(super) fn take(&mut self, buffer: &[u8], object: &mut Tokens<'_>, row: usize) -> Scan<()> {
        let mut last = 0;
        object.members(|key, value| {
            let (key, mut this) = (&buffer[key], self.seen[last].next);
            if self.seen[this].key != key {
                this = self.look_up(key);
                self.seen[last].next = this;
            }
            for &cell in &self.seen[this].cells {
                self.cells.set(row, cell, value.clone());
            }
            last = this;
        })
    }

    fn look_up(&mut self, key: &[u8]) -> usize {
        if let Some(&index) = self.seen_at.get(key) {
            return index;
        }
        let folded = self.fold(&tokens::text(key));
        // Hive writes `_col0` and so on when it does not know the names.
        let numbered = || str::from_utf8(folded.strip_prefix(b"_col")?).ok()?.parse::<usize>().ok();
        let positions = self.positions.get(&folded).cloned().unwrap_or_else(|| numbered().into_iter().collect());
        let cells = positions.into_iter().filter_map(|position| *self.cell_of.get(position)?).collect();
        if self.seen.len() <= REMEMBERED_KEYS {
            self.seen_at.insert(key.to_vec(), self.seen.len());
        }
        self.seen.truncate(REMEMBERED_KEYS + 1);
        self.seen.push(Seen { key: key.to_vec(), cells, next: 0 });
        self.seen.len() - 1
    }

    fn fold(&self, key: &[u8]) -> Vec<u8> {
        let key = String::from_utf8_lossy(key);
        let key = if self.minds_case { key.into_owned() } else { key.to_lowercase() };
        if self.dots_in_keys { key.replace('.', "_") } else { key }.into_bytes()
    }
}
