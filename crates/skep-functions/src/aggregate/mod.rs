//! Aggregates. Most are DataFusion's own, between a cast of the argument and a last step on the result.

pub(crate) mod collect;
mod deferred;
mod gathered;
mod histogram;
pub(crate) mod moments;
mod ngrams;
mod percentile;
pub(crate) mod statistics;

use std::sync::Arc;

use arrow::array::{Array, AsArray, BooleanArray};
use arrow::datatypes::{DataType, i256};
use arrow::row::{RowConverter, SortField};
use datafusion::functions_aggregate::{average, count, min_max, sum};
use datafusion::logical_expr::{self, AggregateUDF, Expr, lit};
use skep_error::{Error, Result};
use skep_hiveql::ast::BinaryOp;
use skep_types::{HiveType, MAX_DECIMAL_PRECISION, parse};

pub use deferred::Deferred;
pub(crate) use deferred::{AggregateCall, Finish};

use self::collect::Collection;
use crate::call::{Call, Parameter};
use crate::coercion::solid;
use crate::registry::Builder::Aggregate;
use crate::registry::Entry;
use crate::{Typed, cast, decimal, kernel, operators};

#[rustfmt::skip]
pub(crate) const FUNCTIONS: &[Entry] = &[
    ("count([value, ...])", "The rows where no value is NULL. `count(*)` counts every row.", Aggregate(count)),
    ("sum(number)", "The total. Strings are added as doubles, or as 0, and timestamps as seconds.", Aggregate(sum)),
    ("avg(number)", "The mean. That of a decimal has four more digits.", Aggregate(avg)),
    ("min(value)", "The least value.", Aggregate(|call| extreme(call, min_max::min_udaf()))),
    ("max(value)", "The greatest value.", Aggregate(|call| extreme(call, min_max::max_udaf()))),
    ("collect_list(value)", "An array of the values that are not NULL.", Aggregate(collect)),
    ("collect_set(value)", "An array of the distinct values that are not NULL.",
        Aggregate(|call| collect(call.distinct(true)))),
    ("percentile(number, fraction)", "The interpolated percentile, or an array of them for an array of fractions.",
        Aggregate(percentile::exact)),
    ("percentile_approx(number, fraction[, bins])", "As `percentile`, from a histogram of 10,000 bins or so many.",
        Aggregate(percentile::approximate)),
    ("histogram_numeric(number, bins)", "An array of the centres `x` and the heights `y` of a histogram's bins.",
        Aggregate(histogram::numeric)),
    ("ngrams(sentences, length, count[, precision])", "The most frequent runs of words, with their frequencies.",
        Aggregate(ngrams::plain)),
    ("context_ngrams(sentences, context, count[, precision])",
        "The most frequent words in the places where the array `context` has NULL.", Aggregate(ngrams::in_context)),
];

fn of(call: &Call, function: Arc<AggregateUDF>, arg: Expr, finish: Finish) -> Result<AggregateCall> {
    Ok(AggregateCall { function, args: vec![arg], distinct: call.distinct, finish })
}

fn solid_argument(call: &Call) -> Result<Typed> {
    cast(call.arg(0).clone(), &solid(call.arg(0).hive_type.clone()), call.env)
}

fn count(call: Call) -> Result<AggregateCall> {
    let counted = match call.len() {
        0 if call.distinct => return Err(call.miscounted("at least 1 argument after DISTINCT")),
        0 => lit(1_i64),
        1 => solid_argument(&call)?.expr,
        _ => row_key(&call)?.expr,
    };
    // DataFusion is quick with groups of distinct integers.
    let is_ours = call.distinct && !(call.len() == 1 && call.arg(0).hive_type.is_integer());
    of(
        &call,
        if is_ours { Collection::Count.function() } else { count::count_udaf() },
        counted,
        Finish::as_is(HiveType::BigInt),
    )
}

/// All the arguments as one value, which is NULL if any of them is.
fn row_key(call: &Call) -> Result<Typed> {
    kernel::apply("row_key", call.coerce_all(&[])?, HiveType::Binary, |batch| {
        let arrays = batch.arrays()?;
        let keys = converter(arrays.iter().map(|array| array.data_type()))?.convert_columns(&arrays);
        let keys = keys.map_err(Error::unsupported)?;
        let places: Vec<_> = (0..batch.arity()).map(|index| batch.places(index)).collect();
        batch.written(|row, out| {
            places.iter().all(|places| places.at(row).is_some()).then(|| out.extend_from_slice(keys.row(row).data()))
        })
    })
}

fn sum(call: Call) -> Result<AggregateCall> {
    const ROOM: u8 = 10;
    let number = match &call.arg(0).hive_type {
        HiveType::Timestamp => as_double(&call, 0)?,
        own if own.is_text() && !call.env.switches.sum_skips_words => number_or_zero(call.arg(0))?,
        _ => call.number(0)?,
    };
    let result = match number.hive_type {
        HiveType::Decimal(precision, scale) if precision + ROOM > MAX_DECIMAL_PRECISION => {
            // DataFusion's sum wraps silently, so it gets more digits than it can fill.
            let wide = logical_expr::cast(number.expr, DataType::Decimal256(precision, scale.cast_signed()));
            return of(&call, sum::sum_udaf(), wide, rounded(scale, MAX_DECIMAL_PRECISION, scale));
        }
        HiveType::Decimal(precision, scale) => {
            return of(&call, sum::sum_udaf(), number.expr, Finish::as_is(HiveType::Decimal(precision + ROOM, scale)));
        }
        HiveType::Float | HiveType::Double => HiveType::Double,
        _ => HiveType::BigInt,
    };
    of(&call, sum::sum_udaf(), cast(number, &result, call.env)?.expr, Finish::as_is(result))
}

fn number_or_zero(text: &Typed) -> Result<Typed> {
    kernel::apply("number_or_zero", vec![text.expr.clone()], HiveType::Double, |batch| {
        let texts = batch.text(0);
        batch.numbers(|row| Some(parse::floating::<f64>(texts.at(row)?.as_bytes().trim_ascii()).unwrap_or(0.0)))
    })
}

/// Hive 3's optimizer turns the `avg` of a group into `sum / count`. That shows in the digits of a decimal, and in that
/// strings which are no numbers are counted.
pub(crate) fn is_quotient(call: &Call) -> bool {
    let ("avg", [arg]) = (call.name(), &call.args[..]) else { return false };
    let shows = match &arg.hive_type {
        // The optimizer passes over a query that reads no table.
        HiveType::Decimal(..) => arg.constant().is_none(),
        other => other.is_text() && !call.distinct,
    };
    shows && call.env.mean_is_quotient && !arg.expr.is_volatile()
}

pub(crate) fn quotient(call: &Call) -> Result<Deferred> {
    let part = |name| crate::lookup(name)?.aggregate(call.args.clone(), call.distinct, call.env);
    let env = call.env.clone();
    let divide = move |total, count| operators::binary(BinaryOp::Divide, total, count, &env);
    Ok(part("sum")?.with(part("count")?, divide))
}

fn avg(call: Call) -> Result<AggregateCall> {
    const MORE_DIGITS: u8 = 4;
    let HiveType::Decimal(precision, scale) = call.arg(0).hive_type else {
        let number = as_double(&call, 0)?;
        return of(&call, average::avg_udaf(), number.expr, Finish::as_is(HiveType::Double));
    };
    // DataFusion cuts the mean off where Hive rounds it, so it computes one digit more.
    let is_narrow = precision + 1 + MORE_DIGITS <= MAX_DECIMAL_PRECISION;
    let finer = if is_narrow { DataType::Decimal128 } else { DataType::Decimal256 };
    let finer = logical_expr::cast(call.arg(0).expr.clone(), finer(precision + 1, scale.cast_signed() + 1));
    let added = MORE_DIGITS.min(MAX_DECIMAL_PRECISION - precision);
    of(&call, average::avg_udaf(), finer, rounded(scale + 1 + MORE_DIGITS, precision + added, scale + added))
}

/// Takes a decimal of either width to `decimal(precision, scale)`.
fn rounded(from_scale: u8, precision: u8, scale: u8) -> Finish {
    Finish::kernel("as_decimal", Vec::new(), HiveType::Decimal(precision, scale), move |batch| {
        let wide = DataType::Decimal256(arrow::datatypes::DECIMAL256_MAX_PRECISION, from_scale.cast_signed());
        let wide = arrow::compute::cast(batch.raw(0), &wide).map_err(Error::internal)?;
        let values = kernel::Batch::new(vec![wide], batch.rows, batch.result()).number::<i256>(0);
        let rescale = decimal::rescale(from_scale, precision, scale);
        batch.numbers(|row| rescale(values.at(row)?))
    })
}

fn extreme(call: Call, function: Arc<AggregateUDF>) -> Result<AggregateCall> {
    let Typed { expr, hive_type } = solid_argument(&call)?;
    if matches!(hive_type, HiveType::Map(..)) {
        return Err(call.expected(0, "a value that has an order"));
    }
    if !hive_type.is_nested() {
        return of(&call.distinct(false), function, expr, Finish::as_is(hive_type));
    }
    // Row keys sort as Hive sorts nested values, with NULL first, and DataFusion is quicker with bytes.
    let finish = Finish::kernel("from_row_key", Vec::new(), hive_type, |batch| {
        let converter = converter([batch.result()])?;
        let (keys, parser) = (batch.raw(0).as_binary::<i32>(), converter.parser());
        let null = converter.convert_columns(&[arrow::array::new_null_array(batch.result(), 1)]);
        let null = null.map_err(Error::internal)?;
        let rows = keys.iter().map(|key| key.map_or(null.row(0), |key| parser.parse(key)));
        Ok(converter.convert_rows(rows).map_err(Error::internal)?.remove(0))
    });
    let key = row_key(&call)?.expr;
    of(&call.distinct(false), function, key, finish)
}

fn converter<'a>(types: impl IntoIterator<Item = &'a DataType>) -> Result<RowConverter> {
    RowConverter::new(types.into_iter().cloned().map(SortField::new).collect()).map_err(Error::unsupported)
}

/// An argument as a double. A timestamp is its seconds since 1970.
fn as_double(call: &Call, index: usize) -> Result<Typed> {
    match call.arg(index).hive_type {
        HiveType::Timestamp => cast(call.arg(index).clone(), &HiveType::Double, call.env),
        _ => call.coerce(index, Parameter::Double),
    }
}

fn collect(call: Call) -> Result<AggregateCall> {
    let Typed { expr, hive_type } = solid_argument(&call)?;
    Ok(gathered(&call, expr, Finish::as_is(HiveType::Array(hive_type.into()))))
}

/// The values that are not NULL, each once under DISTINCT, as an array for `finish` to work on.
fn gathered(call: &Call, value: Expr, finish: Finish) -> AggregateCall {
    let function = if call.distinct { Collection::Set } else { Collection::List }.function();
    AggregateCall { function, args: vec![value], distinct: false, finish }
}

/// Whether an aggregate's filter lets a row in.
fn passes(filter: Option<&BooleanArray>, row: usize) -> bool {
    filter.is_none_or(|filter| filter.is_valid(row) && filter.value(row))
}
