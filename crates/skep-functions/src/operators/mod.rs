//! HiveQL's operators. A negated form, such as `NOT IN`, is [`not`] around the positive one.

pub(crate) mod arithmetic;
mod comparison;
mod interval;
mod logic;
pub(crate) mod named;

use datafusion::logical_expr::Operator;
use skep_error::Result;
use skep_hiveql::ast::{BinaryOp, UnaryOp};

pub use crate::coercion::comparable;
pub use crate::scalar::collections::{field, subscript};
pub(crate) use comparison::between_once;
pub use comparison::{between, in_list};
pub use interval::{interval, shift};
pub use logic::{and, case, is, not, or};

use crate::kernel::Maker;
use crate::{Environment, Typed, lookup};
use arithmetic::{Arithmetic, arithmetic, on_integers};
use comparison::compare;

pub fn unary(op: UnaryOp, operand: Typed, env: &Environment) -> Result<Typed> {
    Maker::Unary(op).of([&operand], Some(env)).making(|| match op {
        UnaryOp::Not => not(operand),
        UnaryOp::Minus => arithmetic::negate(operand, env),
        UnaryOp::Plus if operand.hive_type.is_interval() => Ok(operand),
        UnaryOp::Plus => crate::coercion::number("+", operand, env),
        UnaryOp::BitNot => arithmetic::bit_not(operand, env),
    })
}

pub fn binary(op: BinaryOp, left: Typed, right: Typed, env: &Environment) -> Result<Typed> {
    Maker::Binary(op).of([&left, &right], Some(env)).making(|| match op {
        BinaryOp::Add => arithmetic(Arithmetic::Add, left, right, env),
        BinaryOp::Subtract => arithmetic(Arithmetic::Subtract, left, right, env),
        BinaryOp::Multiply => arithmetic(Arithmetic::Multiply, left, right, env),
        BinaryOp::Divide => arithmetic(Arithmetic::Divide, left, right, env),
        BinaryOp::IntegerDivide => arithmetic::integer_divide(left, right, env),
        BinaryOp::Modulo => arithmetic(Arithmetic::Modulo, left, right, env),
        BinaryOp::BitAnd => on_integers("&", left, right, env, |left, right| Some(left & right)),
        BinaryOp::BitOr => on_integers("|", left, right, env, |left, right| Some(left | right)),
        BinaryOp::BitXor => on_integers("^", left, right, env, |left, right| Some(left ^ right)),
        BinaryOp::Concat => lookup("concat")?.scalar(vec![left, right], env),
        BinaryOp::Equal => compare(Operator::Eq, left, right, env),
        BinaryOp::NotEqual => compare(Operator::NotEq, left, right, env),
        BinaryOp::NullSafeEqual => compare(Operator::IsNotDistinctFrom, left, right, env),
        BinaryOp::Less => compare(Operator::Lt, left, right, env),
        BinaryOp::LessOrEqual => compare(Operator::LtEq, left, right, env),
        BinaryOp::Greater => compare(Operator::Gt, left, right, env),
        BinaryOp::GreaterOrEqual => compare(Operator::GtEq, left, right, env),
        BinaryOp::Like => lookup("like")?.scalar(vec![left, right], env),
        BinaryOp::Rlike => lookup("rlike")?.scalar(vec![left, right], env),
    })
}
