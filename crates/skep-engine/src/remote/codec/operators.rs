//! The planner's own operators.

use std::sync::Arc;

use arrow::compute::SortOptions;
use datafusion::common::utils::take_function_args;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_expr::{ConstExpr, EquivalenceProperties, PhysicalSortExpr};
use datafusion::physical_plan::ExecutionPlanProperties;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Plan, Proto};
use crate::planner::{ConcatenateExec, PromisesExec, StreamedWindowExec};

#[derive(Serialize, Deserialize)]
pub(super) enum Operator {
    Concatenate,
    Promises(Promises),
    StreamedWindow(Proto),
}

impl Operator {
    pub(super) fn of(node: &Plan) -> Result<Option<Self>> {
        Ok(if node.is::<ConcatenateExec>() {
            Some(Self::Concatenate)
        } else if node.is::<PromisesExec>() {
            Some(Self::promises_of(node)?)
        } else if let Some(streamed) = node.downcast_ref::<StreamedWindowExec>() {
            Some(Self::StreamedWindow(Proto::of_node(&streamed.window())?))
        } else {
            None
        })
    }

    /// Says of its input what is known of the rows of `node`. A shuffle forgets that, and the operators above rely on it.
    pub(super) fn promises_of(node: &Plan) -> Result<Self> {
        Promises::of(node.equivalence_properties()).map(Self::Promises)
    }

    pub(super) fn over(self, inputs: &[Plan], context: &TaskContext) -> Result<Plan> {
        let [input] = take_function_args("an operator", inputs.iter().cloned())?;
        Ok(match self {
            Self::Concatenate => ConcatenateExec::over(input),
            Self::Promises(promises) => PromisesExec::over(Arc::clone(&input), promises.about(&input, context)?),
            Self::StreamedWindow(window) => StreamedWindowExec::replacing(window.node(vec![input], context)?).data,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Promises {
    equals: Vec<Vec<Proto>>,
    constants: Vec<Proto>,
    orders: Vec<Vec<SortKey>>,
}

#[derive(Serialize, Deserialize)]
struct SortKey {
    expr: Proto,
    descending: bool,
    nulls_first: bool,
}

impl Promises {
    fn of(known: &EquivalenceProperties) -> Result<Self> {
        let key = |key: &PhysicalSortExpr| -> Result<_> {
            let SortOptions { descending, nulls_first } = key.options;
            Ok(SortKey { expr: Proto::of_expr(&key.expr)?, descending, nulls_first })
        };
        let equals = known.eq_group().iter().map(|class| class.iter().map(Proto::of_expr).collect());
        Ok(Self {
            equals: equals.collect::<Result<_>>()?,
            constants: known.constants().iter().map(|constant| Proto::of_expr(&constant.expr)).try_collect()?,
            orders: known.oeq_class().iter().map(|order| order.iter().map(key).collect()).collect::<Result<_>>()?,
        })
    }

    fn about(self, input: &Plan, context: &TaskContext) -> Result<EquivalenceProperties> {
        let (schema, mut known) = (input.schema(), EquivalenceProperties::new(input.schema()));
        let expr = |encoded: &Proto| encoded.expr(&schema, context);
        for (one, other) in self.equals.iter().flat_map(|class| class.iter().tuple_windows()) {
            known.add_equal_conditions(expr(one)?, expr(other)?)?;
        }
        for constant in &self.constants {
            known.add_constants([ConstExpr::from(expr(constant)?)])?;
        }
        for order in &self.orders {
            let key = |key: &SortKey| {
                expr(&key.expr).map(|it| PhysicalSortExpr::new(it, SortOptions::new(key.descending, key.nulls_first)))
            };
            known.add_ordering(order.iter().map(key).collect::<Result<Vec<_>>>()?);
        }
        Ok(known)
    }
}
