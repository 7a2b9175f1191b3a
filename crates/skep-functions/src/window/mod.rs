//! Window functions.

pub(crate) mod picked;
pub(crate) mod sliding;
pub(crate) mod sweep;

use std::sync::Arc;

use datafusion::common::ScalarValue;
use datafusion::functions_window::{cume_dist, lead_lag, nth_value, ntile, rank, row_number};
use datafusion::logical_expr::expr::{NullTreatment, Sort, WindowFunction, WindowFunctionParams};
use datafusion::logical_expr::{Case, Expr, WindowFrame, WindowFunctionDefinition, WindowUDF, lit};
use skep_error::{Error, Result};
use skep_types::HiveType;

use crate::aggregate::Finish;
use crate::call::Call;
use crate::registry::Builder::Window;
use crate::registry::Entry;
use crate::scalar::collections;
use crate::{Deferred, Function, Typed, cast};

/// The `OVER` clause of a call, resolved.
#[derive(Debug, Clone)]
pub struct Over {
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<Sort>,
    pub frame: WindowFrame,
    pub ignore_nulls: bool,
}

pub(crate) const FUNCTIONS: &[Entry] = &[
    ("row_number()", "The place of the row in its window, from 1.", Window(|_| counter(row_number::row_number_udwf()))),
    ("rank()", "The rank of the row; ties leave gaps.", Window(|_| counter(rank::rank_udwf()))),
    ("dense_rank()", "The rank of the row; ties leave no gaps.", Window(|_| counter(rank::dense_rank_udwf()))),
    ("percent_rank()", "The rank scaled from 0 to 1.", Window(|_| share(rank::percent_rank_udwf()))),
    ("cume_dist()", "The share of rows up to this one and its ties.", Window(|_| share(cume_dist::cume_dist_udwf()))),
    ("ntile(buckets)", "Which of so many even buckets the row is in, from 1.", Window(bucket)),
    ("lag(value[, rows, default])", "The value some rows earlier.", Window(|call| shift(call, lead_lag::lag_udwf()))),
    ("lead(value[, rows, default])", "The value some rows later.", Window(|call| shift(call, lead_lag::lead_udwf()))),
    (
        "first_value(value[, skip_nulls])",
        "The first value in the frame.",
        Window(|call| edge(call, nth_value::first_value_udwf())),
    ),
    (
        "last_value(value[, skip_nulls])",
        "The last value in the frame.",
        Window(|call| edge(call, nth_value::last_value_udwf())),
    ),
];

/// A call that lacks only its `OVER` clause.
pub(crate) struct WindowCall {
    pub function: WindowFunctionDefinition,
    pub args: Vec<Expr>,
    pub distinct: bool,
    /// `None` for a function that cannot skip NULLs.
    pub skips_nulls: Option<bool>,
    pub finish: Finish,
}

impl WindowCall {
    fn new(function: Arc<WindowUDF>, args: Vec<Expr>, finish: Finish) -> Self {
        Self { function: function.into(), args, distinct: false, skips_nulls: None, finish }
    }

    pub(crate) fn over(mut self, function: &Function, over: Over) -> Result<Deferred> {
        if over.ignore_nulls && self.skips_nulls.is_none() {
            return Err(Error::invalid(format!("{} does not take IGNORE NULLS", function.name)));
        }
        let skips_nulls = over.ignore_nulls || self.skips_nulls == Some(true);
        self.function = picked::fitted(self.function, skips_nulls);
        let call = sliding::fitted(function.name, self, &over.frame);
        let params = WindowFunctionParams {
            args: call.args,
            partition_by: over.partition_by,
            order_by: over.order_by,
            window_frame: over.frame,
            filter: None,
            null_treatment: skips_nulls.then_some(NullTreatment::IgnoreNulls),
            distinct: call.distinct,
        };
        Ok(Deferred::new(WindowFunction { fun: call.function, params }.into(), call.finish))
    }
}

fn counter(function: Arc<WindowUDF>) -> Result<WindowCall> {
    Ok(WindowCall::new(function, Vec::new(), Finish::native_cast(HiveType::Int)))
}

fn share(function: Arc<WindowUDF>) -> Result<WindowCall> {
    Ok(WindowCall::new(function, Vec::new(), Finish::as_is(HiveType::Double)))
}

fn bucket(call: Call) -> Result<WindowCall> {
    let buckets = call.constant_integer(0, 1..=i32::MAX.into())?;
    Ok(WindowCall { args: vec![lit(buckets)], ..counter(ntile::ntile_udwf())? })
}

fn shift(call: Call, function: Arc<WindowUDF>) -> Result<WindowCall> {
    let rows = lit(if call.len() > 1 { call.constant_integer(1, 0..=i32::MAX.into())? } else { 1 });
    let value = call.arg(0).clone();
    let default = call.args.get(2).cloned().unwrap_or_else(Typed::null);
    let hive_type = if value.hive_type == HiveType::Void { &default.hive_type } else { &value.hive_type }.clone();
    let value = cast(value, &hive_type, call.env)?;
    let default = cast(default, &hive_type, call.env).map_err(|_| call.expected(2, &hive_type))?;
    if default.constant().is_some() {
        let call = WindowCall::new(function, vec![value.expr, rows, default.expr], Finish::as_is(hive_type));
        return Ok(WindowCall { skips_nulls: Some(false), ..call });
    }
    // DataFusion takes only a constant default. In a struct, a NULL value can be told from a missing row.
    let Typed { expr: boxed, hive_type: box_type } = collections::structure(vec![("value".to_owned(), value)])?;
    let finish = Finish::new(hive_type, move |shifted| {
        let missing = shifted.clone().is_null();
        let value = collections::field(Typed::new(shifted, box_type.clone()), "value")?;
        let branch = (Box::new(missing), Box::new(default.expr.clone()));
        Ok(Expr::Case(Case::new(None, vec![branch], Some(Box::new(value.expr)))))
    });
    Ok(WindowCall::new(function, vec![boxed, rows], finish))
}

fn edge(call: Call, function: Arc<WindowUDF>) -> Result<WindowCall> {
    let skips_nulls = match call.args.get(1).map(Typed::constant) {
        None => false,
        Some(Some(&ScalarValue::Boolean(Some(skips)))) => skips,
        Some(_) => return Err(call.expected(1, "the constant true or false")),
    };
    let Typed { expr, hive_type } = call.arg(0).clone();
    Ok(WindowCall { skips_nulls: Some(skips_nulls), ..WindowCall::new(function, vec![expr], Finish::as_is(hive_type)) })
}
