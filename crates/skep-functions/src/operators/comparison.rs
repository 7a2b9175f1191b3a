//! Comparisons, `BETWEEN` and `IN`. All are DataFusion's own, on operands of one type.

use datafusion::logical_expr::{Operator, binary_expr};
use skep_error::Result;

use crate::coercion::{comparable, matchable};
use crate::{Environment, Typed};

pub(super) fn compare(op: Operator, left: Typed, right: Typed, env: &Environment) -> Result<Typed> {
    let (left, right) = comparable(left, right, env)?;
    Ok(Typed::test(binary_expr(left.expr, op, right.expr)))
}

pub fn between(operand: Typed, low: Typed, high: Typed, env: &Environment) -> Result<Typed> {
    super::and(vec![compare(Operator::GtEq, operand.clone(), low, env)?, compare(Operator::LtEq, operand, high, env)?])
}

pub fn in_list(operand: Typed, list: Vec<Typed>, env: &Environment) -> Result<Typed> {
    let (operand, list) = matchable(operand, list, env)?;
    Ok(Typed::test(operand.expr.in_list(list.into_iter().map(|item| item.expr).collect(), false)))
}
