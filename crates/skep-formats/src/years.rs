//! The years that table files can hold. Date arithmetic can leave them.

use std::ops::RangeInclusive;

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Date32Type, TimestampMicrosecondType};
use skep_types::calendar::MICROS_PER_DAY;

use crate::nested::items_of;

/// 0000-01-01 to 9999-12-31.
const DAYS: RangeInclusive<i32> = -719_528..=2_932_896;
const MICROS: RangeInclusive<i64> =
    *DAYS.start() as i64 * MICROS_PER_DAY..=(*DAYS.end() as i64 + 1) * MICROS_PER_DAY - 1;

/// Whether `array` may hold a date or timestamp outside the years. It does not look at which rows are NULL.
pub(crate) fn any_outside(array: &dyn Array) -> bool {
    if let Some(dates) = array.as_primitive_opt::<Date32Type>() {
        return dates.values().iter().any(|days| !DAYS.contains(days));
    }
    if let Some(times) = array.as_primitive_opt::<TimestampMicrosecondType>() {
        return times.values().iter().any(|micros| !MICROS.contains(micros));
    }
    children(array).into_iter().any(any_outside)
}

pub(crate) fn is_outside(array: &dyn Array, row: usize) -> bool {
    let items = match array.data_type() {
        _ if array.is_null(row) => return false,
        DataType::Date32 => return !DAYS.contains(&array.as_primitive::<Date32Type>().value(row)),
        DataType::Timestamp(..) => {
            let times = array.as_primitive_opt::<TimestampMicrosecondType>();
            return times.is_some_and(|times| !MICROS.contains(&times.value(row)));
        }
        DataType::List(_) => items_of(array.as_list::<i32>().value_offsets(), row),
        DataType::Map(..) => items_of(array.as_map().value_offsets(), row),
        DataType::Struct(_) => row..row + 1,
        _ => return false,
    };
    children(array).into_iter().any(|child| items.clone().any(|item| is_outside(child, item)))
}

fn children(array: &dyn Array) -> Vec<&dyn Array> {
    match array.data_type() {
        DataType::List(_) => vec![array.as_list::<i32>().values()],
        DataType::Map(..) => vec![array.as_map().entries()],
        DataType::Struct(_) => array.as_struct().columns().iter().map(AsRef::as_ref).collect(),
        _ => Vec::new(),
    }
}
