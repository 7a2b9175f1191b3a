//! Keeps DataFusion from intersecting or subtracting two `IN` lists on one operand.
//!
//! It compares their items as they are written, and forgets NULL. So `x IN (a, b) AND x IN (c, d)` would be false for
//! every row, and `x NOT IN (1, 2) OR x NOT IN (3, 4)` true even where `x` is NULL.

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::utils::take_function_args;
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{
    BinaryExpr, ColumnarValue, Expr, LogicalPlan, Operator, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility, binary_expr,
};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use recursive::recursive;

#[derive(Debug)]
pub(super) struct SeparateLists;

impl OptimizerRule for SeparateLists {
    fn name(&self) -> &str {
        "separate_lists"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let names = NamePreserver::new(&plan);
        plan.map_expressions(|expr| {
            if !expr.exists(|part| Ok(joins_lists(part)))? {
                return Ok(Transformed::no(expr));
            }
            let name = names.save(&expr);
            Ok(expr.transform_up(|part| Ok(separate(part)))?.update_data(|expr| name.restore(expr)))
        })
    }
}

fn separate(expr: Expr) -> Transformed<Expr> {
    let is_at_risk = joins_lists(&expr);
    match expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) if is_at_risk => {
            Transformed::yes(binary_expr(*left, op, opaque().call(vec![*right])))
        }
        other => Transformed::no(other),
    }
}

/// Whether this joins two lists on one operand into anything but their union.
fn joins_lists(expr: &Expr) -> bool {
    let Expr::BinaryExpr(BinaryExpr { left, op: Operator::And | Operator::Or, right }) = expr else { return false };
    let list = |side| Membership::of(side).filter(|test| test.is_list).map(|test| test.operand);
    list(right).is_some_and(|operand| list(left) == Some(operand)) && Membership::of(expr).is_none()
}

/// A condition that DataFusion may simplify to `operand [NOT] IN (...)`.
struct Membership<'e> {
    operand: &'e Expr,
    negated: bool,
    /// A lone `=` or `<>` becomes a list only together with another.
    is_list: bool,
}

impl<'e> Membership<'e> {
    #[recursive]
    fn of(expr: &'e Expr) -> Option<Self> {
        match expr {
            Expr::InList(list) => Some(Self { operand: uncast(&list.expr), negated: list.negated, is_list: true }),
            Expr::Not(inner) => Self::of(inner).map(|test| Self { negated: !test.negated, ..test }),
            Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::Eq | Operator::NotEq), right }) => {
                let operand = uncast(if left.any_column_refs() { left } else { right });
                Some(Self { operand, negated: *op == Operator::NotEq, is_list: false })
            }
            Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::And | Operator::Or), right }) => {
                if !right.any_column_refs() {
                    return Self::of(left);
                }
                let (negated, last) = (*op == Operator::And, Self::of(right)?);
                if !left.any_column_refs() {
                    return Some(last);
                }
                let is_same = |first: Self| first.operand == last.operand && first.negated == negated;
                (last.negated == negated && Self::of(left).is_some_and(is_same))
                    .then_some(Self { is_list: true, ..last })
            }
            _ => None,
        }
    }
}

fn uncast(mut expr: &Expr) -> &Expr {
    while let Expr::Cast(cast) = expr {
        expr = &cast.expr;
    }
    expr
}

/// Gives its argument, which the simplifier cannot see through it.
pub(crate) fn opaque() -> ScalarUDF {
    Opaque(Signature::any(1, Volatility::Immutable)).into()
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Opaque(Signature);

impl ScalarUDFImpl for Opaque {
    fn name(&self) -> &str {
        "opaque"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let [condition] = take_function_args(self.name(), call.args)?;
        Ok(condition)
    }
}
