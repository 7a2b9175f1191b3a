//! Aggregates over a frame whose start moves.
//!
//! DataFusion slides a frame by taking rows back out of the aggregate. Many aggregates cannot do that, and others then
//! give other digits than Hive does.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, FieldRef, Float64Type, Schema};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{
    AggregateUDF, PartitionEvaluator, Signature, Volatility, WindowFrame, WindowFrameUnits, WindowFunctionDefinition,
    WindowUDF, WindowUDFImpl,
};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use datafusion::physical_expr::expressions::{Column, Literal};
use serde::{Deserialize, Serialize};
use skep_types::HiveType;

use super::WindowCall;

/// `call`, in the form that suits its frame. `name` is the function's name in Hive.
pub(super) fn fitted(name: &str, call: WindowCall, frame: &WindowFrame) -> WindowCall {
    let WindowFunctionDefinition::AggregateUDF(aggregate) = &call.function else { return call };
    let is_bounded = frame.units == WindowFrameUnits::Rows && !frame.end_bound.is_unbounded();
    let method = match name {
        _ if frame.start_bound.is_unbounded() => return call,
        "count" | "min" | "max" => return call,
        "sum" | "avg" if !call.distinct && is_bounded && *call.finish.hive_type() == HiveType::Double => {
            Method::Totals { is_mean: name == "avg" }
        }
        "sum" | "avg" if !call.distinct => return call,
        _ => Method::Anew { distinct: call.distinct },
    };
    WindowCall { function: Sliding::function(Arc::clone(aggregate), method).into(), distinct: false, ..call }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sliding {
    pub aggregate: Arc<AggregateUDF>,
    pub method: Method,
    signature: Signature,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Method {
    Anew { distinct: bool },
    Totals { is_mean: bool },
}

impl Sliding {
    pub(crate) fn function(aggregate: Arc<AggregateUDF>, method: Method) -> Arc<WindowUDF> {
        Arc::new(Self { aggregate, method, signature: Signature::variadic_any(Volatility::Immutable) }.into())
    }
}

impl WindowUDFImpl for Sliding {
    fn name(&self) -> &str {
        self.aggregate.name()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn field(&self, args: WindowUDFFieldArgs) -> Result<FieldRef> {
        let result = self.aggregate.return_field(args.input_fields())?;
        Ok(Arc::new(Arc::unwrap_or_clone(result).with_name(args.name()).with_nullable(true)))
    }

    fn partition_evaluator(&self, args: PartitionEvaluatorArgs) -> Result<Box<dyn PartitionEvaluator>> {
        let fields = args.input_fields();
        let distinct = match self.method {
            Method::Totals { is_mean } if fields.iter().all(|field| *field.data_type() == DataType::Float64) => {
                return Ok(Box::new(Totals { is_mean, ..Totals::default() }));
            }
            Method::Totals { .. } => false,
            Method::Anew { distinct } => distinct,
        };
        // An aggregate reads its settings from constant arguments.
        let argument = |(index, (expr, field)): (usize, (&Arc<dyn PhysicalExpr>, &FieldRef))| match expr.is::<Literal>()
        {
            true => Arc::clone(expr),
            false => Arc::new(Column::new(field.name(), index)) as _,
        };
        let arguments = args.input_exprs().iter().zip(fields).enumerate().map(argument).collect();
        let aggregate = AggregateExprBuilder::new(Arc::clone(&self.aggregate), arguments)
            .schema(Arc::new(Schema::new(fields.to_vec())))
            .alias(self.name())
            .with_distinct(distinct)
            .with_ignore_nulls(args.ignore_nulls());
        Ok(Box::new(Anew { aggregate: aggregate.build()?, arity: fields.len(), last: None }))
    }
}

/// Aggregates each frame from its first row.
#[derive(Debug)]
struct Anew {
    aggregate: AggregateFunctionExpr,
    /// The keys of ORDER BY follow the arguments.
    arity: usize,
    last: Option<(Range<usize>, ScalarValue)>,
}

impl PartitionEvaluator for Anew {
    fn uses_window_frame(&self) -> bool {
        true
    }

    fn evaluate(&mut self, values: &[ArrayRef], frame: &Range<usize>) -> Result<ScalarValue> {
        if let Some((_, value)) = self.last.as_ref().filter(|(last, _)| last == frame) {
            return Ok(value.clone());
        }
        let mut accumulator = self.aggregate.create_accumulator()?;
        if !frame.is_empty() {
            let rows = values.iter().take(self.arity).map(|values| values.slice(frame.start, frame.len()));
            accumulator.update_batch(&rows.collect::<Vec<_>>())?;
        }
        Ok(self.last.insert((frame.clone(), accumulator.evaluate()?)).1.clone())
    }
}

/// As in Hive, a sum of doubles is the total up to the frame's end, less the total before its start.
#[derive(Debug, Default)]
struct Totals {
    is_mean: bool,
    before: Total,
    through: Total,
}

#[derive(Debug, Default, Clone, Copy)]
struct Total {
    rows: usize,
    count: usize,
    sum: f64,
}

impl Total {
    fn advance(&mut self, values: &ArrayRef, end: usize) {
        let values = values.as_primitive::<Float64Type>();
        for row in (self.rows..end).filter(|row| values.nulls().is_none_or(|nulls| nulls.is_valid(*row))) {
            (self.count, self.sum) = (self.count + 1, self.sum + values.value(row));
        }
        self.rows = self.rows.max(end);
    }
}

impl PartitionEvaluator for Totals {
    fn uses_window_frame(&self) -> bool {
        true
    }

    fn evaluate(&mut self, values: &[ArrayRef], frame: &Range<usize>) -> Result<ScalarValue> {
        self.before.advance(&values[0], frame.start);
        self.through.advance(&values[0], frame.end);
        if !self.before.sum.is_finite() {
            // An infinity that has left the frame cannot be subtracted.
            self.before = Total { rows: frame.start, ..Total::default() };
            self.through = self.before;
            self.through.advance(&values[0], frame.end);
        }
        let (count, sum) = (self.through.count.saturating_sub(self.before.count), self.through.sum - self.before.sum);
        Ok((count > 0).then(|| if self.is_mean { sum / count as f64 } else { sum }).into())
    }
}
