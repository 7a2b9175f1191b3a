//! Comparisons, `BETWEEN` and `IN`, as DataFusion's own on operands of one type.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::compute::and_kleene;
use arrow::compute::kernels::cmp;
use datafusion::logical_expr::{Operator, binary_expr};
use skep_error::{Error, Result};
use skep_types::HiveType;

use crate::coercion::{cast_all, comparable, comparison_type, listable};
use crate::kernel::{self, Batch, Maker};
use crate::{Environment, Typed};

pub(super) fn compare(op: Operator, left: Typed, right: Typed, env: &Environment) -> Result<Typed> {
    let (left, right) = comparable(left, right, env)?;
    Ok(Typed::test(binary_expr(left.expr, op, right.expr)))
}

pub fn between(operand: Typed, low: Typed, high: Typed, env: &Environment) -> Result<Typed> {
    if operand.expr.is_volatile() {
        return between_once(operand, low, high, env);
    }
    super::and(vec![compare(Operator::GtEq, operand.clone(), low, env)?, compare(Operator::LtEq, operand, high, env)?])
}

/// Two comparisons would each draw their own `rand()`.
pub(crate) fn between_once(operand: Typed, low: Typed, high: Typed, env: &Environment) -> Result<Typed> {
    let origin = Maker::BetweenOnce.of([&operand, &low, &high], Some(env));
    let common = comparison_type(&comparison_type(&operand.hive_type, &low.hive_type)?, &high.hive_type)?;
    let args = cast_all(vec![operand, low, high], &common, env)?.into_iter().map(|arg| arg.expr).collect();
    origin.making(|| kernel::apply("between", args, HiveType::Boolean, is_between))
}

fn is_between(batch: &Batch) -> Result<ArrayRef> {
    let (value, low, high) = (batch.array(0)?, batch.array(1)?, batch.array(2)?);
    let within = cmp::gt_eq(&value, &low).and_then(|above| and_kleene(&above, &cmp::lt_eq(&value, &high)?));
    Ok(Arc::new(within.map_err(Error::unsupported)?))
}

pub fn in_list(operand: Typed, list: Vec<Typed>, env: &Environment) -> Result<Typed> {
    let (operand, list) = listable(operand, list, env)?;
    Ok(Typed::test(operand.expr.in_list(list.into_iter().map(|item| item.expr).collect(), false)))
}
