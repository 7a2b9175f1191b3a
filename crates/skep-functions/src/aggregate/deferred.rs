//! A call that a plan node computes, and the step that then makes its result Hive's.

use std::sync::Arc;

use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{AggregateUDF, Expr};
use skep_error::Result;
use skep_types::HiveType;

use crate::Typed;
use crate::kernel::{self, Origin, Run};
use crate::window::WindowCall;

/// An aggregate or window call. Put `calls` into the plan node, then give their output columns to [`Deferred::finish`].
#[derive(Clone)]
pub struct Deferred {
    /// Each an `Expr::AggregateFunction` or `Expr::WindowFunction`, whose own type may be no Hive type.
    pub calls: Vec<Expr>,
    finish: Arc<FromOutputs>,
}

type FromOutputs = dyn Fn(&[Expr]) -> Result<Typed> + Send + Sync;

impl Deferred {
    pub(crate) fn new(call: Expr, finish: Finish) -> Self {
        let origin = Origin::pending();
        let finish = move |outputs: &[Expr]| {
            let step = || Ok(Typed::new((finish.step)(outputs[0].clone())?, finish.hive_type.clone()));
            origin.clone().map_or_else(step, |origin| origin.making(step))
        };
        Self { calls: vec![call], finish: Arc::new(finish) }
    }

    /// What `combine` makes of the results of both.
    pub(crate) fn with(
        self,
        other: Self,
        combine: impl Fn(Typed, Typed) -> Result<Typed> + Send + Sync + 'static,
    ) -> Self {
        let calls = [&self.calls[..], &other.calls[..]].concat();
        let finish = move |outputs: &[Expr]| {
            let (own, others) = outputs.split_at(self.calls.len());
            combine(self.finish(own)?, other.finish(others)?)
        };
        Self { calls, finish: Arc::new(finish) }
    }

    pub fn finish(&self, outputs: &[Expr]) -> Result<Typed> {
        (self.finish)(outputs)
    }
}

#[derive(Clone)]
pub(crate) struct Finish {
    hive_type: HiveType,
    step: Arc<dyn Fn(Expr) -> Result<Expr> + Send + Sync>,
}

impl Finish {
    pub(crate) fn new(hive_type: HiveType, step: impl Fn(Expr) -> Result<Expr> + Send + Sync + 'static) -> Self {
        Self { hive_type, step: Arc::new(step) }
    }

    pub(crate) fn hive_type(&self) -> &HiveType {
        &self.hive_type
    }

    pub(crate) fn as_is(hive_type: HiveType) -> Self {
        Self::new(hive_type, Ok)
    }

    /// A kernel over the output, and then `more` arguments.
    pub(crate) fn kernel(name: &'static str, more: Vec<Expr>, hive_type: HiveType, run: impl Run + Copy) -> Self {
        Self::new(hive_type.clone(), move |output| {
            let args = [output].into_iter().chain(more.clone()).collect();
            Ok(kernel::apply(name, args, hive_type.clone(), run)?.expr)
        })
    }

    pub(crate) fn native_cast(hive_type: HiveType) -> Self {
        let to = hive_type.to_arrow();
        Self::new(hive_type, move |output| Ok(datafusion::logical_expr::cast(output, to.clone())))
    }
}

/// An aggregate before it is known whether it works on groups or on a window.
pub(crate) struct AggregateCall {
    pub function: Arc<AggregateUDF>,
    pub args: Vec<Expr>,
    pub distinct: bool,
    pub finish: Finish,
}

impl AggregateCall {
    pub(crate) fn grouped(self) -> Deferred {
        let call = AggregateFunction::new_udf(self.function, self.args, self.distinct, None, Vec::new(), None);
        Deferred::new(Expr::AggregateFunction(call), self.finish)
    }

    pub(crate) fn windowed(self) -> WindowCall {
        let Self { function, args, distinct, finish } = self;
        WindowCall { function: function.into(), args, distinct, skips_nulls: None, finish }
    }
}
