//! The parts of a condition that a catalog can test on partition keys.
//!
//! Only a bare key beside a constant of its own type counts. Hive compares `dt = 20240301` as doubles, which the text
//! `020240301.0` passes too, so whatever has a cast in it is left to the engine.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::utils::{split_binary, split_conjunction};
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use skep_types::{Column, HiveType, Printer};
use skep_warehouse::{KeyFilter, KeyTest};

/// Filters that pass at least what the conditions pass, or `None` if one of the conditions has no such filter.
pub(super) fn of(keys: &[Column], conditions: &[Expr]) -> Option<Vec<KeyFilter>> {
    conditions.iter().flat_map(split_conjunction).map(|term| of_alternatives(keys, term)).collect()
}

fn of_alternatives(keys: &[Column], term: &Expr) -> Option<KeyFilter> {
    let mut alternatives = split_binary(term, Operator::Or).into_iter().map(|it| of_comparison(keys, it));
    alternatives.next()?.and_then(|first| {
        alternatives.try_fold(first, |all, next| match (all, next?) {
            (
                KeyFilter { key, test: KeyTest::OneOf(mut values) },
                KeyFilter { key: other, test: KeyTest::OneOf(more) },
            ) if key == other => {
                values.extend(more);
                Some(KeyFilter { key, test: KeyTest::OneOf(values) })
            }
            _ => None,
        })
    })
}

fn of_comparison(keys: &[Column], comparison: &Expr) -> Option<KeyFilter> {
    let position =
        |expr: &Expr| expr.try_as_col().and_then(|column| keys.iter().position(|key| key.name == column.name));
    match comparison {
        Expr::InList(InList { expr, list, negated: false }) => {
            let key = position(expr)?;
            let values = list.iter().map(|value| printed(&keys[key], value)).collect::<Option<_>>()?;
            Some(KeyFilter { key, test: KeyTest::OneOf(values) })
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            let as_written = position(left).map(|key| (key, *op, right));
            let (key, op, value) = as_written.or_else(|| Some((position(right)?, op.swap()?, left)))?;
            let value = printed(&keys[key], value)?;
            let test = match op {
                Operator::Eq => KeyTest::OneOf(vec![value]),
                Operator::Gt | Operator::GtEq => KeyTest::AtLeast(value),
                Operator::Lt | Operator::LtEq => KeyTest::AtMost(value),
                _ => return None,
            };
            Some(KeyFilter { key, test })
        }
        _ => None,
    }
}

/// Other types have several spellings for one value, or lose part of it when it is read.
fn printed(key: &Column, constant: &Expr) -> Option<String> {
    let is_plain = key.hive_type.is_integer() || matches!(key.hive_type, HiveType::String | HiveType::Date);
    let is_typed = |value: &&ScalarValue| is_plain && value.data_type() == key.hive_type.to_arrow();
    Printer::new(&constant.as_literal().filter(is_typed)?.to_array().ok()?).ok()?.text(0)
}
