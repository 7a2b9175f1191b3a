//! The years that table files can hold. Date arithmetic can leave them.

use std::ops::RangeInclusive;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Date32Type, TimestampMicrosecondType};
use skep_types::calendar::{MICROS_PER_DAY, start_of};

use crate::nested::items_of;
use crate::{Flaw, Unwritable};

/// 0000-01-01 to 9999-12-31.
const DAYS: RangeInclusive<i32> = -719_528..=2_932_896;
pub(crate) const MICROS: RangeInclusive<i64> =
    *DAYS.start() as i64 * MICROS_PER_DAY..=(*DAYS.end() as i64 + 1) * MICROS_PER_DAY - 1;

/// Whether `array` may hold a date or timestamp outside the years. It does not look at which rows are NULL.
pub(crate) fn any_outside(array: &dyn Array) -> bool {
    any_time(array, is_beyond)
}

pub(crate) fn is_outside(array: &dyn Array, row: usize) -> bool {
    holds_time(array, row, is_beyond)
}

pub(crate) fn unwritable(batch: &RecordBatch) -> Vec<Unwritable> {
    find(batch, Flaw::YearOutOfRange, is_beyond)
}

/// The values that hold, at any depth, a date or timestamp whose microseconds `is_flawed` picks.
pub(crate) fn find(batch: &RecordBatch, reason: Flaw, is_flawed: impl Fn(i64) -> bool + Copy) -> Vec<Unwritable> {
    let suspects = batch.columns().iter().enumerate().filter(|(_, array)| any_time(array, is_flawed));
    let found = suspects.flat_map(|(column, array)| {
        let rows = (0..array.len()).filter(move |&row| holds_time(array, row, is_flawed));
        rows.map(move |row| Unwritable { row, column, reason })
    });
    found.collect()
}

fn is_beyond(micros: i64) -> bool {
    !MICROS.contains(&micros)
}

fn any_time(array: &dyn Array, picks: impl Fn(i64) -> bool + Copy) -> bool {
    if let Some(dates) = array.as_primitive_opt::<Date32Type>() {
        return dates.values().iter().any(|&days| picks(start_of(days)));
    }
    if let Some(times) = array.as_primitive_opt::<TimestampMicrosecondType>() {
        return times.values().iter().any(|&micros| picks(micros));
    }
    children(array).into_iter().any(|child| any_time(child, picks))
}

fn holds_time(array: &dyn Array, row: usize, picks: impl Fn(i64) -> bool + Copy) -> bool {
    let items = match array.data_type() {
        _ if array.is_null(row) => return false,
        DataType::Date32 => return picks(start_of(array.as_primitive::<Date32Type>().value(row))),
        DataType::Timestamp(..) => {
            let times = array.as_primitive_opt::<TimestampMicrosecondType>();
            return times.is_some_and(|times| picks(times.value(row)));
        }
        DataType::List(_) => items_of(array.as_list::<i32>().value_offsets(), row),
        DataType::Map(..) => items_of(array.as_map().value_offsets(), row),
        DataType::Struct(_) => row..row + 1,
        _ => return false,
    };
    children(array).into_iter().any(|child| items.clone().any(|item| holds_time(child, item, picks)))
}

fn children(array: &dyn Array) -> Vec<&dyn Array> {
    match array.data_type() {
        DataType::List(_) => vec![array.as_list::<i32>().values()],
        DataType::Map(..) => vec![array.as_map().entries()],
        DataType::Struct(_) => array.as_struct().columns().iter().map(AsRef::as_ref).collect(),
        _ => Vec::new(),
    }
}
