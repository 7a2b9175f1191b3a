//! Joins.

use std::mem;
use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::logical_expr::{Expr, LogicalPlan};
use itertools::Itertools;
use recursive::recursive;
use skep_error::{Error, Result, Span};
use skep_functions::Typed;
use skep_hiveql::ast::{self, JoinConstraint, JoinKind};

use super::from::has_subquery;
use super::scope::{ColumnName, Field, Rows, Scope};
use super::{Resolver, plan, syntax};

impl Resolver<'_> {
    pub(super) fn join<'q>(self, join: &'q ast::Join) -> Result<Rows<'q>> {
        let (mut left, mut right) = (self.rows(&join.left)?, self.rows(&join.right)?);
        let keeps_right = !matches!(join.kind, JoinKind::LeftSemi | JoinKind::LeftAnti);
        let (mut conditions, mut merged) = (Vec::new(), Vec::new());
        let names = match &join.constraint {
            JoinConstraint::Using(names) => names.clone(),
            JoinConstraint::Natural => shared_names(&left.scope, &right.scope, join.right.span),
            JoinConstraint::On(_) | JoinConstraint::None => Vec::new(),
        };
        for name in &names {
            let (left, right) = (merge(&mut left.scope, name)?, merge(&mut right.scope, name)?);
            conditions.push(self.equal(left.clone(), right.clone()).map_err(|error| error.at(name.span))?);
            let value = match join.kind {
                JoinKind::Right => right,
                JoinKind::Full => self.call_scalar("coalesce", vec![left, right]).map_err(|e| e.at(name.span))?,
                _ => left,
            };
            merged.push(Field::new(None, &name.name, value));
        }
        let on = if let JoinConstraint::On(condition) = &join.constraint { Some(condition) } else { None };
        // An inner join's subqueries can wait until both sides are there. Any other has to belong to one side.
        let (later, terms): (Vec<_>, Vec<_>) =
            syntax::conjuncts(on).into_iter().partition(|term| join.kind == JoinKind::Inner && has_subquery(term));
        for subquery in syntax::parts(terms.iter().copied(), syntax::is_subquery) {
            if syntax::is_subquery(subquery) {
                self.add_to_either(&mut left, &mut right, subquery)?;
            }
        }
        // A condition can be put off only for rows that the join neither pads nor looks among.
        let waits = [
            !matches!(join.kind, JoinKind::Right | JoinKind::Full),
            matches!(join.kind, JoinKind::Inner | JoinKind::Right),
        ];
        if [&left, &right].into_iter().zip(waits).any(|(side, waits)| !waits && !side.scope.correlated.is_empty()) {
            return Err(Error::unsupported("this side of the join cannot use the columns of an outer query")
                .at(if waits[0] { join.right.span } else { join.left.span.to(join.right.span) }));
        }
        let left_width = merged.len() + left.scope.fields.len();
        let fields = merged.into_iter().chain(left.scope.fields).chain(right.scope.fields).collect();
        let computed = [left.scope.computed, right.scope.computed].concat();
        let correlated = [left.scope.correlated, right.scope.correlated].concat();
        let mut scope = Scope { fields, computed, correlated, ..Scope::default() };
        let resolver = Resolver { correlating: self.correlating && join.kind == JoinKind::Inner, ..self };
        for term in terms {
            let condition = resolver.condition(&scope, term)?;
            let is_local = |column| plan::covers(&left.plan, column) || plan::covers(&right.plan, column);
            if plan::columns_read([&condition]).iter().all(is_local) {
                conditions.push(condition);
            } else {
                scope.correlated.push(condition);
            }
        }
        if !keeps_right {
            scope.fields.truncate(left_width);
        }
        pin_in_inputs(&mut left.plan, &mut right.plan, &mut conditions)?;
        let mut rows = Rows { plan: plan::join(left.plan, join_type(join.kind), right.plan, conditions)?, scope };
        let correlated = resolver.filter_all(&mut rows, later)?;
        rows.scope.correlated.extend(correlated);
        Ok(rows)
    }

    /// Computes a subquery on the side that has all the columns that it needs.
    fn add_to_either<'q>(self, left: &mut Rows<'q>, right: &mut Rows<'q>, subquery: &'q ast::Expr) -> Result<()> {
        let resolver = Resolver { correlating: false, ..self };
        let mut attempt = Rows { plan: right.plan.clone(), scope: right.scope.clone() };
        match resolver.add_subqueries(&mut attempt, [subquery]) {
            Ok(()) => *right = attempt,
            // Within a subquery, a second attempt would double the work at each level of nesting.
            Err(error) if self.outer.is_some_and(|outer| outer.next.is_some()) => return Err(error),
            Err(_) => resolver.add_subqueries(left, [subquery]).map_err(|error| {
                error.hint("in the ON of an outer or semi join, a subquery can use the columns of only one side")
            })?,
        }
        Ok(())
    }
}

fn shared_names(left: &Scope, right: &Scope, span: Span) -> Vec<ast::Ident> {
    let names = |scope: &Scope| {
        scope.fields.iter().filter(|it| !it.merged && !it.is_virtual).map(|it| it.name.clone()).collect_vec()
    };
    let known = names(right);
    names(left).into_iter().filter(|name| known.contains(name)).map(|name| ast::Ident { name, span }).collect()
}

fn join_type(kind: JoinKind) -> JoinType {
    match kind {
        JoinKind::Inner => JoinType::Inner,
        JoinKind::Left => JoinType::Left,
        JoinKind::Right => JoinType::Right,
        JoinKind::Full => JoinType::Full,
        JoinKind::LeftSemi => JoinType::LeftSemi,
        JoinKind::LeftAnti => JoinType::LeftAnti,
    }
}

/// Hides one side's copy of a USING column, and returns its value.
fn merge(scope: &mut Scope, name: &ast::Ident) -> Result<Typed> {
    let column = ColumnName { table: None, column: name };
    let missing = || scope.unknown_column(column).context("both sides of the join must have each USING column");
    let value = scope.field(column)?.ok_or_else(missing)?.value.clone();
    scope.fields.iter_mut().filter(|field| field.name == name.name).for_each(|field| field.merged = true);
    Ok(value)
}

/// Scripts scatter NULL keys with `ON a.id = if(b.id IS NULL, rand(), b.id)`. Once the call is a column of `b`, the
/// condition is an ordinary equality, which can be hashed and moved to the join that it belongs to.
pub(super) fn pin_in_inputs(left: &mut LogicalPlan, right: &mut LogicalPlan, conditions: &mut [Expr]) -> Result<()> {
    for condition in conditions.iter_mut().filter(|condition| condition.is_volatile()) {
        let sides = match condition {
            Expr::BinaryExpr(comparison) => vec![&mut *comparison.left, &mut *comparison.right],
            whole => vec![whole],
        };
        for side in sides.into_iter().filter(|side| side.is_volatile()) {
            let input = if plan::covers(right, side) { &mut *right } else { &mut *left };
            pin_below_inner_joins(input, side)?;
        }
    }
    Ok(())
}

#[recursive]
fn pin_below_inner_joins(input: &mut LogicalPlan, expr: &mut Expr) -> Result<()> {
    match mem::take(input) {
        LogicalPlan::Join(join)
            if join.join_type == JoinType::Inner
                && (plan::covers(&join.left, expr) || plan::covers(&join.right, expr)) =>
        {
            let (mut left, mut right) = (Arc::unwrap_or_clone(join.left), Arc::unwrap_or_clone(join.right));
            pin_below_inner_joins(if plan::covers(&right, expr) { &mut right } else { &mut left }, expr)?;
            *input = plan::join(left, JoinType::Inner, right, join.filter.into_iter().collect())?;
            Ok(())
        }
        other => {
            *input = other;
            plan::pin(input, [expr])
        }
    }
}
