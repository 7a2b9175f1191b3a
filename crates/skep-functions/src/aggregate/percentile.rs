//! Exact percentiles.

use arrow::array::{ArrayRef, AsArray, Float64Array};
use arrow::datatypes::Float64Type;
use skep_error::{Error, Result};
use skep_types::HiveType;

use super::{AggregateCall, Finish};
use crate::call::{Call, Parameter};
use crate::cast;
use crate::kernel::Batch;
use crate::kernel::nested::{Ends, Lists};

pub(super) fn interpolated(call: Call) -> Result<AggregateCall> {
    super::refuse_distinct(&call)?;
    let result = match call.arg(1).hive_type {
        HiveType::Array(_) => HiveType::Array(HiveType::Double.into()),
        _ => HiveType::Double,
    };
    let expected = || call.expected(1, "a constant from 0 to 1, or an array of them");
    let fractions = cast(call.arg(1).clone(), &result, call.env).map_err(|_| expected())?;
    let constant = fractions.constant().ok_or_else(expected)?.to_array().map_err(Error::internal)?;
    if !flattened(&constant).iter().all(|fraction| fraction.is_some_and(|fraction| (0.0..=1.0).contains(&fraction))) {
        return Err(expected());
    }
    let finish = Finish::kernel("percentile", vec![fractions.expr], result, percentiles);
    Ok(super::gathered(call.coerce(0, Parameter::Double)?.expr, finish))
}

/// The one fraction, or the items of the one array.
fn flattened(fractions: &ArrayRef) -> Float64Array {
    fractions.as_list_opt::<i32>().map_or(fractions.clone(), |list| list.value(0)).as_primitive().clone()
}

fn percentiles(batch: &Batch) -> Result<ArrayRef> {
    let (groups, fractions) = (Lists::of(batch.raw(0))?, flattened(batch.raw(1)));
    let numbers = groups.items.as_primitive::<Float64Type>().values();
    let (mut ends, mut found, mut sorted) = (Ends::new(batch.rows), Vec::new(), Vec::new());
    let one_each = !batch.result().is_nested();
    for row in 0..batch.rows {
        sorted.clear();
        sorted.extend_from_slice(&numbers[groups.range(row).unwrap_or_default()]);
        sorted.sort_unstable_by(f64::total_cmp);
        if one_each || !sorted.is_empty() {
            found.extend(fractions.values().iter().map(|&fraction| percentile(&sorted, fraction)));
        }
        ends.push(found.len(), !sorted.is_empty())?;
    }
    let found = std::sync::Arc::new(Float64Array::from(found));
    if one_each { Ok(found) } else { ends.finish(batch.result(), found) }
}

fn percentile(sorted: &[f64], fraction: f64) -> Option<f64> {
    let place = sorted.len().checked_sub(1)? as f64 * fraction;
    let (low, high) = (*sorted.get(place.floor() as usize)?, *sorted.get(place.ceil() as usize)?);
    Some(if low == high { low } else { (place.ceil() - place) * low + (place - place.floor()) * high })
}
