//! Scalar expressions.

use std::{iter, ptr};

use datafusion::logical_expr::Expr;
use datafusion::logical_expr::expr::InList;
use itertools::Itertools;
use recursive::recursive;
use skep_error::{Error, Result};
use skep_functions::{Typed, operators};
use skep_hiveql::ast::{self, BinaryOp, ExprKind};
use skep_types::HiveType;

use super::call::is_aggregate;
use super::scope::{ColumnName, Scope};
use super::{Resolver, syntax};
use crate::scan::FILE_NAME;

impl Resolver<'_> {
    #[recursive]
    pub(super) fn expr(self, scope: &Scope, expr: &ast::Expr) -> Result<Typed> {
        let outer = self.outer.filter(|_| self.correlating && syntax::as_call(expr).is_some_and(is_aggregate));
        let of_outer = || outer?.scope.computed.iter().find(|(known, _)| ptr::eq(*known, expr)).map(|(_, it)| it);
        match scope.computed(expr).or_else(of_outer) {
            Some(value) => Ok(value.clone()),
            None => self.build(scope, expr).map_err(|error| error.at(expr.span)),
        }
    }

    pub(super) fn condition(self, scope: &Scope, expr: &ast::Expr) -> Result<Expr> {
        skep_functions::condition(self.expr(scope, expr)?).map_err(|error| error.at(expr.span))
    }

    pub(super) fn cast(self, value: Typed, to: &HiveType) -> Result<Typed> {
        skep_functions::cast(value, to, self.environment)
    }

    pub(super) fn equal(self, left: Typed, right: Typed) -> Result<Expr> {
        Ok(operators::binary(BinaryOp::Equal, left, right, self.environment)?.expr)
    }

    fn build(self, scope: &Scope, expr: &ast::Expr) -> Result<Typed> {
        let env = self.environment;
        let value = |expr: &ast::Expr| self.expr(scope, expr);
        let values = |exprs: &[ast::Expr]| exprs.iter().map(value).collect::<Result<Vec<_>>>();
        let negate = |negated: bool, test: Typed| if negated { operators::not(test) } else { Ok(test) };
        match &expr.kind {
            ExprKind::Literal(literal) => Ok(Typed::literal(literal)),
            ExprKind::Name(column) => {
                self.respell_column(scope, column);
                let name = ColumnName { table: None, column };
                self.column(scope, name)?.ok_or_else(|| unknown_name(scope, name))
            }
            ExprKind::Field { base, field } => self.field(scope, base, field),
            ExprKind::Subscript { base, index } => operators::subscript(value(base)?, value(index)?, env),
            ExprKind::Unary { op, operand } => operators::unary(*op, value(operand)?, env),
            ExprKind::Binary { op, left, right } => self.binary(scope, *op, left, right),
            ExprKind::And(terms) => operators::and(values(terms)?),
            ExprKind::Or(terms) => operators::or(values(terms)?),
            ExprKind::Is { operand, negated, test } => negate(*negated, operators::is(value(operand)?, *test)?),
            ExprKind::Between { operand, negated, low, high } => {
                negate(*negated, operators::between(value(operand)?, value(low)?, value(high)?, env)?)
            }
            ExprKind::InList { operand, negated, list } => {
                let test = match &operand.kind {
                    ExprKind::Tuple(items) if list.iter().all(|item| matches!(item.kind, ExprKind::Tuple(_))) => {
                        self.in_tuples(scope, &values(items)?, list)?
                    }
                    _ => split_in_list(operators::in_list(value(operand)?, values(list)?, env)?)?,
                };
                negate(*negated, test)
            }
            ExprKind::Case { operand, branches, otherwise } => {
                let optional = |expr: &Option<Box<ast::Expr>>| expr.as_deref().map(value).transpose();
                let branch = |branch: &ast::When| Ok((value(&branch.condition)?, value(&branch.result)?));
                let (operand, branches) = (optional(operand)?, branches.iter().map(branch).collect::<Result<_>>()?);
                operators::case(operand, branches, optional(otherwise)?, env)
            }
            ExprKind::Cast { operand, to } if env.switches.spark_casts && to.is_text() => {
                self.cast(value(operand)?, &HiveType::String)
            }
            ExprKind::Cast { operand, to } => self.cast(value(operand)?, to),
            ExprKind::Call(call) => self.call(scope, call),
            ExprKind::Star { .. } => Err(Error::invalid("`*` cannot be used here")),
            ExprKind::Tuple(items) => self.call_scalar("struct", values(items)?),
            ExprKind::Interval { .. } if env.switches.spark_calendar => {
                Err(Error::unsupported("Spark's intervals can only be added to or subtracted from a time"))
            }
            ExprKind::Interval { amount, unit } => operators::interval(value(amount)?, *unit, env),
            ExprKind::Subquery(_) | ExprKind::Exists(_) | ExprKind::InSubquery { .. } => {
                Err(Error::unsupported("a subquery cannot be used here")
                    .hint("a subquery can be in the select list, ON, WHERE, HAVING or ORDER BY"))
            }
        }
    }

    fn binary(self, scope: &Scope, op: BinaryOp, left: &ast::Expr, right: &ast::Expr) -> Result<Typed> {
        let (env, value) = (self.environment, |expr| self.expr(scope, expr));
        match (op, &left.kind, &right.kind) {
            (BinaryOp::Add | BinaryOp::Subtract, _, ExprKind::Interval { amount, unit }) => {
                operators::shift(op, value(left)?, value(amount)?, *unit, env)
            }
            (BinaryOp::Add, ExprKind::Interval { amount, unit }, _) => {
                operators::shift(op, value(right)?, value(amount)?, *unit, env)
            }
            (BinaryOp::Equal | BinaryOp::NotEqual, ExprKind::Tuple(items), ExprKind::Tuple(_)) => {
                let items: Vec<_> = items.iter().map(value).try_collect()?;
                let equal = self.in_tuples(scope, &items, [right])?;
                if op == BinaryOp::Equal { Ok(equal) } else { operators::not(equal) }
            }
            _ => operators::binary(op, value(left)?, value(right)?, env),
        }
    }

    fn in_tuples<'q>(
        self,
        scope: &Scope,
        items: &[Typed],
        tuples: impl IntoIterator<Item = &'q ast::Expr>,
    ) -> Result<Typed> {
        let equal = |(item, other): (&Typed, _)| {
            operators::binary(BinaryOp::Equal, item.clone(), self.expr(scope, other)?, self.environment)
        };
        let matches = |tuple: &'q ast::Expr| match &tuple.kind {
            ExprKind::Tuple(others) if others.len() == items.len() => {
                operators::and(items.iter().zip(others).map(equal).try_collect()?)
            }
            _ => Err(Error::invalid(format_args!("expected a list of {} values", items.len())).at(tuple.span)),
        };
        operators::or(tuples.into_iter().map(matches).try_collect()?)
    }

    /// `table.column`, or a field of a struct.
    fn field(self, scope: &Scope, base: &ast::Expr, field: &ast::Ident) -> Result<Typed> {
        let base = match &base.kind {
            ExprKind::Name(table) => {
                let name = ColumnName { table: Some(table), column: field };
                if let Some(value) = self.column(scope, name)? {
                    return Ok(value);
                }
                let holder = self.scopes(scope).find(|scope| scope.has_table(table));
                match (self.column(scope, ColumnName { table: None, column: table }), holder) {
                    (Ok(Some(value)), _) if value.hive_type.is_nested() => value,
                    (_, Some(holder)) => return Err(holder.unknown_column(name)),
                    (value, None) => value?.ok_or_else(|| scope.unknown_table(table))?,
                }
            }
            _ => self.expr(scope, base)?,
        };
        operators::field(base, &field.name).map_err(|error| error.at(field.span))
    }

    fn column(self, scope: &Scope, name: ColumnName) -> Result<Option<Typed>> {
        for (distance, scope) in self.scopes(scope).enumerate() {
            let Some(value) = scope.value(name)? else { continue };
            if distance > usize::from(self.correlating) {
                let message = format!("`{}` belongs to an outer query, and cannot be used here", name.column);
                return Err(Error::unsupported(message)
                    .hint("a subquery can use columns of the query just outside it, in WHERE or in the ON of an inner join")
                    .at(name.span()));
            }
            return Ok(Some(value));
        }
        Ok(None)
    }

    /// From the innermost out.
    fn scopes<'s>(self, scope: &'s Scope<'s>) -> impl Iterator<Item = &'s Scope<'s>>
    where
        Self: 's,
    {
        iter::once(scope).chain(iter::successors(self.outer, |outer| outer.next).map(|outer| outer.scope))
    }
}

/// DataFusion intersects two lists on one operand as if they were sets of values, which NULLs and columns are not.
/// Such items are compared one by one.
fn split_in_list(test: Typed) -> Result<Typed> {
    let Expr::InList(InList { expr: operand, list, negated: false }) = test.expr else { return Ok(test) };
    let is_value = |item: &Expr| item.as_literal().is_some_and(|value| !value.is_null());
    let (values, others): (Vec<_>, Vec<_>) = list.into_iter().partition(is_value);
    let listed = (!values.is_empty()).then(|| Expr::clone(&operand).in_list(values, false));
    let terms = listed.into_iter().chain(others.into_iter().map(|item| Expr::clone(&operand).eq(item)));
    operators::or(terms.map(|term| Typed::new(term, HiveType::Boolean)).collect())
}

fn unknown_name(scope: &Scope, name: ColumnName) -> Error {
    match name.column.name.as_str() {
        "grouping__id" => Error::invalid("grouping__id needs GROUP BY"),
        FILE_NAME => Error::unsupported(format_args!("the virtual column `{FILE_NAME}` needs a table in FROM")),
        _ => scope.unknown_column(name),
    }
}
