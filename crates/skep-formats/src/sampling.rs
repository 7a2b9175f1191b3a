//! Judging a column by its first values.

use std::collections::HashSet;

/// What a dictionary needs to find a value, besides the value itself.
const ENTRY_BYTES: usize = 24;

/// Among `n` values drawn from `d`, about `n² / 2d` repeat an earlier one. So a few repeats tell how many there are.
pub(crate) fn suits_a_dictionary(sample: &[&[u8]], dictionary_bytes: usize) -> bool {
    let repeats = sample.len() - sample.iter().collect::<HashSet<_>>().len();
    let bytes: usize = sample.iter().map(|value| value.len() + ENTRY_BYTES).sum();
    repeats * 2 >= sample.len() || sample.len() * bytes < 2 * repeats * dictionary_bytes
}
