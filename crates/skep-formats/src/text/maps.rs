//! Maps from the entries that a line lists, among which a key may be repeated or NULL.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::filter;
use skep_error::{Error, Result};
use skep_types::{HiveType, Printer};

use crate::nested;

/// Comparing this many keys with each other is quicker than hashing them.
const FEW_KEYS: usize = 8;

/// Which entry of a repeated key counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keep {
    First,
    Last,
}

/// Maps of `lengths` entries each, less those that do not count.
pub(super) fn distinct_keys(
    map_type: &HiveType,
    mut lengths: Vec<usize>,
    [keys, values]: [ArrayRef; 2],
    nulls: Option<NullBuffer>,
    keep: Keep,
) -> Result<ArrayRef> {
    let (printer, mut printed, mut ends) = (Printer::new(&keys)?, Vec::new(), vec![0]);
    for entry in 0..keys.len() {
        if !printer.is_null(entry) {
            printer.write(entry, &mut printed);
        }
        ends.push(printed.len());
    }
    let key = |entry: usize| &printed[ends[entry]..ends[entry + 1]];
    let (mut kept, mut seen, mut start) = (vec![false; keys.len()], HashSet::new(), 0);
    for length in &mut lengths {
        let entries = start..start + *length;
        seen.clear();
        if *length > FEW_KEYS {
            seen.shrink_to(*length * 4);
        }
        for step in 0..*length {
            let entry = if keep == Keep::First { entries.start + step } else { entries.end - 1 - step };
            kept[entry] = !printer.is_null(entry)
                && match *length {
                    ..=FEW_KEYS => !entries.clone().any(|other| kept[other] && key(other) == key(entry)),
                    _ => seen.insert(key(entry)),
                };
        }
        (start, *length) = (entries.end, kept[entries].iter().filter(|&&is_kept| is_kept).count());
    }
    let kept = BooleanArray::from(kept);
    let [keys, values] = [keys, values].map(|array| filter(&array, &kept).map_err(Error::internal));
    Ok(Arc::new(nested::map(map_type, OffsetBuffer::from_lengths(lengths), keys?, values?, nulls)?))
}
