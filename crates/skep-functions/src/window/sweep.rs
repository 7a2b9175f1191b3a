//! A window call over many partitions at once.
//!
//! DataFusion sets up each partition anew, and boxes each row's result. Most partitions have a few rows, so the usual
//! calls are answered here in one pass over all of them.

use std::cmp::Ordering;
use std::iter;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, ArrowNativeTypeOp, ArrowPrimitiveType, AsArray, Int64Array, PrimitiveArray, RecordBatch,
    UInt64Array, make_comparator,
};
use arrow::compute::{SortOptions, concat, partition, take};
use arrow::datatypes::{DataType, Decimal128Type, Decimal256Type, Float64Type, Int64Type};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::functions_aggregate::{count, min_max, sum};
use datafusion::logical_expr::{WindowFrameBound, WindowFrameUnits};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_expr::expressions::Literal;
use datafusion::physical_expr::window::{PlainAggregateWindowExpr, StandardWindowExpr, WindowExpr};
use datafusion::physical_plan::windows::WindowUDFExpr;
use itertools::Itertools;

use super::picked::Picked;

/// The runs of rows that agree in all `keys`.
pub fn runs<'a>(keys: impl IntoIterator<Item = &'a Arc<dyn PhysicalExpr>>, rows: &RecordBatch) -> Result<Vec<Run>> {
    let values = keys.into_iter().map(|key| key.evaluate(rows)?.into_array(rows.num_rows()));
    let values: Vec<_> = values.try_collect()?;
    Ok(match values.is_empty() || rows.num_rows() == 0 {
        true => iter::once(0..rows.num_rows()).filter(|all| !all.is_empty()).collect(),
        false => partition(&values)?.ranges(),
    })
}

type Run = Range<usize>;

/// The call's result for each row. The `partitions` are whole and sorted, and cover the rows, of which there are some.
pub fn over_partitions(call: &dyn WindowExpr, rows: &RecordBatch, partitions: &[Run]) -> Result<ArrayRef> {
    if let Some(results) = (Sweep { call, rows, partitions }).results()? {
        return Ok(results);
    }
    let results: Vec<_> =
        partitions.iter().map(|run| call.evaluate(&rows.slice(run.start, run.len()))).try_collect()?;
    Ok(concat(&results.iter().map(AsRef::as_ref).collect_vec())?)
}

/// Its methods give `None` for a call that they do not know.
struct Sweep<'a> {
    call: &'a dyn WindowExpr,
    rows: &'a RecordBatch,
    partitions: &'a [Run],
}

impl Sweep<'_> {
    fn results(&self) -> Result<Option<ArrayRef>> {
        if let Some(call) = self.call.as_any().downcast_ref::<PlainAggregateWindowExpr>() {
            return self.aggregate(call.get_aggregate_expr());
        }
        let function = self.call.as_any().downcast_ref().map(StandardWindowExpr::get_standard_func_expr);
        let Some(function) = function.and_then(|it| it.as_any().downcast_ref::<WindowUDFExpr>()) else {
            return Ok(None);
        };
        match (function.fun().name(), function.fun().inner().downcast_ref::<Picked>()) {
            ("row_number", _) => {
                let places = self.partitions.iter().flat_map(|run| 1..=run.len() as u64);
                Ok(Some(Arc::new(UInt64Array::from_iter_values(places))))
            }
            (name @ ("rank" | "dense_rank"), _) => self.ranks(name == "dense_rank").map(Some),
            (name @ ("lag" | "lead"), Some(picked)) if !picked.skips_nulls => {
                self.shifted(function.args(), (name == "lag") != picked.is_reversed)
            }
            (name @ ("first_value" | "last_value"), Some(picked)) => {
                self.framed(|values| self.kept(values, picked.skips_nulls, |_, _| name == "last_value").map(Some))
            }
            _ => Ok(None),
        }
    }

    fn aggregate(&self, aggregate: &AggregateFunctionExpr) -> Result<Option<ArrayRef>> {
        let extreme = |values: &ArrayRef, wins: Ordering| {
            let compare = make_comparator(values, values, SortOptions::default())?;
            self.kept(values, true, |row, kept| compare(row, kept) == wins).map(Some)
        };
        match aggregate.fun() {
            _ if aggregate.is_distinct() => Ok(None),
            function if *function == *min_max::min_udaf() => self.framed(|values| extreme(values, Ordering::Less)),
            function if *function == *min_max::max_udaf() => self.framed(|values| extreme(values, Ordering::Greater)),
            function if *function == *count::count_udaf() => self.framed(|values| Ok(Some(self.counts(values)))),
            function if *function == *sum::sum_udaf() => self.framed(|values| {
                Ok(match aggregate.field().data_type() {
                    result @ DataType::Int64 => self.sums::<Int64Type>(values, result),
                    result @ DataType::Float64 => self.sums::<Float64Type>(values, result),
                    result @ DataType::Decimal128(..) => self.sums::<Decimal128Type>(values, result),
                    result @ DataType::Decimal256(..) => self.sums::<Decimal256Type>(values, result),
                    _ => None,
                })
            }),
            _ => Ok(None),
        }
    }

    /// For a frame that starts with the partition. `running` gives the results as if it ended at each row.
    fn framed(&self, running: impl FnOnce(&ArrayRef) -> Result<Option<ArrayRef>>) -> Result<Option<ArrayRef>> {
        let frame = self.call.get_window_frame();
        let ends_here = frame.end_bound == WindowFrameBound::CurrentRow;
        if !frame.start_bound.is_unbounded() || !(ends_here || frame.end_bound.is_unbounded()) {
            return Ok(None);
        }
        let [values] = &self.call.evaluate_args(self.rows)?[..] else { return Ok(None) };
        let Some(running) = running(values)? else { return Ok(None) };
        let alike = match frame.units {
            _ if !ends_here => self.partitions,
            WindowFrameUnits::Rows => return Ok(Some(running)),
            WindowFrameUnits::Range | WindowFrameUnits::Groups => &self.ties()?,
        };
        let ends = alike.iter().flat_map(|run| iter::repeat_n(run.end as u64 - 1, run.len()));
        Ok(Some(take(&running, &UInt64Array::from_iter_values(ends), None)?))
    }

    fn ties(&self) -> Result<Vec<Run>> {
        runs(self.call.partition_by().iter().chain(self.call.order_by().iter().map(|key| &key.expr)), self.rows)
    }

    fn ranks(&self, is_dense: bool) -> Result<ArrayRef> {
        let (mut ranks, mut ties) = (Vec::with_capacity(self.rows.num_rows()), self.ties()?.into_iter().peekable());
        for run in self.partitions {
            for (before, tie) in iter::from_fn(|| ties.next_if(|tie| tie.start < run.end)).enumerate() {
                let before = if is_dense { before } else { tie.start - run.start };
                ranks.extend(iter::repeat_n(before as u64 + 1, tie.len()));
            }
        }
        Ok(Arc::new(UInt64Array::from(ranks)))
    }

    fn shifted(&self, arguments: &[Arc<dyn PhysicalExpr>], looks_back: bool) -> Result<Option<ArrayRef>> {
        let constant = |place: usize| Some(arguments.get(place)?.downcast_ref::<Literal>()?.value());
        let Some(&ScalarValue::Int64(Some(distance @ 0..))) = constant(1) else { return Ok(None) };
        let [values] = &self.call.evaluate_args(self.rows)?[..] else { return Ok(None) };
        let default = match constant(2) {
            None if arguments.len() > 2 => return Ok(None),
            Some(default) if !default.is_null() => default.cast_to(values.data_type())?,
            _ => ScalarValue::try_from(values.data_type())?,
        };
        let step = if looks_back { -distance } else { distance } as isize;
        let sources = self.partitions.iter().flat_map(|run| {
            let source = move |row: usize| row.checked_add_signed(step).filter(|source| run.contains(source));
            run.clone().map(move |row| source(row).unwrap_or(values.len()) as u64)
        });
        let values_and_default = concat(&[values, &default.to_array()?])?;
        Ok(Some(take(&values_and_default, &UInt64Array::from_iter_values(sources), None)?))
    }

    /// One of the values so far: the first, until a row `replaces` the one that is kept.
    fn kept(&self, values: &ArrayRef, skips_nulls: bool, replaces: impl Fn(usize, usize) -> bool) -> Result<ArrayRef> {
        let nulls = values.logical_nulls().filter(|_| skips_nulls);
        let kept = self.running(None, |kept: Option<usize>, row| {
            let counts = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            if counts && kept.is_none_or(|kept| replaces(row, kept)) { Some(row) } else { kept }
        });
        let kept: UInt64Array = kept.into_iter().map(|row| Some(row? as u64)).collect();
        Ok(take(values, &kept, None)?)
    }

    fn counts(&self, values: &ArrayRef) -> ArrayRef {
        let nulls = values.logical_nulls();
        let add = |count, row| count + i64::from(nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)));
        Arc::new(Int64Array::from(self.running(0, add)))
    }

    fn sums<T: ArrowPrimitiveType>(&self, values: &ArrayRef, result: &DataType) -> Option<ArrayRef> {
        let values = values.as_primitive_opt::<T>()?;
        let sums = self.running(None, |sum: Option<T::Native>, row| match values.is_valid(row) {
            true => Some(sum.unwrap_or_default().add_wrapping(values.value(row))),
            false => sum,
        });
        Some(Arc::new(sums.into_iter().collect::<PrimitiveArray<T>>().with_data_type(result.clone())))
    }

    /// The state after each row. Each partition starts with `empty`.
    fn running<S: Copy>(&self, empty: S, add: impl Fn(S, usize) -> S) -> Vec<S> {
        let mut states = Vec::with_capacity(self.rows.num_rows());
        for run in self.partitions {
            let mut state = empty;
            states.extend(run.clone().map(|row| {
                state = add(state, row);
                state
            }));
        }
        states
    }
}
