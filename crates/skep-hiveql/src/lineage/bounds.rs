//! What a condition requires of single columns.

use std::cmp::Ordering;

use crate::ast::{BinaryOp, Expr, ExprKind, Literal, UnaryOp};

/// A column compared with a constant.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Bound {
    pub column: String,
    op: BinaryOp,
    value: String,
}

impl Bound {
    /// Whether only rows with this value pass.
    pub fn pins(&self, value: &str) -> bool {
        self.op == BinaryOp::Equal && self.value == value
    }

    /// Whether no row with this value passes. Values of unequal length compare in a way that depends on their type.
    pub fn excludes(&self, value: &str) -> bool {
        value.len() == self.value.len()
            && match value.cmp(&self.value) {
                Ordering::Less => matches!(self.op, BinaryOp::Equal | BinaryOp::Greater | BinaryOp::GreaterOrEqual),
                Ordering::Equal => matches!(self.op, BinaryOp::NotEqual | BinaryOp::Less | BinaryOp::Greater),
                Ordering::Greater => matches!(self.op, BinaryOp::Equal | BinaryOp::Less | BinaryOp::LessOrEqual),
            }
    }
}

/// Each bound that a row must meet, with the name of the table that the condition gives it, if any.
pub(super) fn of(condition: &Expr) -> Vec<(Option<&str>, Bound)> {
    let (mut bounds, mut terms) = (Vec::new(), vec![condition]);
    while let Some(term) = terms.pop() {
        match &term.kind {
            ExprKind::And(inner) => terms.extend(inner),
            ExprKind::Binary { op, left, right } => {
                bounds.extend(compare(left, *op, right).or_else(|| compare(right, mirrored(*op), left)));
            }
            ExprKind::Between { operand, negated: false, low, high } => {
                bounds.extend(compare(operand, BinaryOp::GreaterOrEqual, low));
                bounds.extend(compare(operand, BinaryOp::LessOrEqual, high));
            }
            ExprKind::InList { operand, negated: false, list } => {
                let values: Option<Vec<_>> = list.iter().map(constant).collect();
                if let Some(values) = values.filter(|all| all.windows(2).all(|pair| pair[0].len() == pair[1].len())) {
                    let op = if values.len() == 1 { BinaryOp::Equal } else { BinaryOp::LessOrEqual };
                    bounds.extend(values.into_iter().max().and_then(|greatest| bound(operand, op, greatest)));
                }
            }
            _ => {}
        }
    }
    bounds
}

fn compare<'a>(column: &'a Expr, op: BinaryOp, other: &Expr) -> Option<(Option<&'a str>, Bound)> {
    match (constant(other), op) {
        (Some(value), _) => bound(column, op, value),
        (None, BinaryOp::Equal | BinaryOp::Less | BinaryOp::LessOrEqual) => {
            bound(column, BinaryOp::Less, before(other)?)
        }
        _ => None,
    }
}

fn bound(column: &Expr, op: BinaryOp, value: String) -> Option<(Option<&str>, Bound)> {
    let (table, column) = match &column.kind {
        ExprKind::Name(column) => (None, column),
        ExprKind::Field { base, field } => match &base.kind {
            ExprKind::Name(table) => (Some(table.name.as_str()), field),
            _ => return None,
        },
        _ => return None,
    };
    Some((table, Bound { column: column.name.clone(), op, value }))
}

fn mirrored(op: BinaryOp) -> BinaryOp {
    match op {
        BinaryOp::Less => BinaryOp::Greater,
        BinaryOp::LessOrEqual => BinaryOp::GreaterOrEqual,
        BinaryOp::Greater => BinaryOp::Less,
        BinaryOp::GreaterOrEqual => BinaryOp::LessOrEqual,
        same => same,
    }
}

fn constant(expr: &Expr) -> Option<String> {
    match &expr.kind {
        ExprKind::Literal(Literal::String(text)) => Some(text.clone()),
        _ => number(expr).filter(|number| *number >= 0).map(|number| number.to_string()),
    }
}

fn number(expr: &Expr) -> Option<i64> {
    let literal = |expr: &Expr| match expr.kind {
        ExprKind::Literal(Literal::Int(number)) => Some(i64::from(number)),
        ExprKind::Literal(Literal::BigInt(number)) => Some(number),
        _ => None,
    };
    match &expr.kind {
        ExprKind::Unary { op: UnaryOp::Minus, operand } => literal(operand)?.checked_neg(),
        _ => literal(expr),
    }
}

/// The day that `date_sub(day, 1)` and the like count back from.
fn before(expr: &Expr) -> Option<String> {
    let ExprKind::Call(call) = &expr.kind else { return None };
    let [day, count] = &call.args[..] else { return None };
    match (call.name.name.as_str(), number(count)?) {
        ("date_sub", 1..) | ("date_add" | "add_months", ..0) => constant(day),
        _ => None,
    }
}
