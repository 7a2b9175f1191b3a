//! Joins.

use std::mem;
use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::logical_expr::{Expr, LogicalPlan};
use itertools::Itertools;
use recursive::recursive;
use skep_error::Result;
use skep_functions::Typed;
use skep_hiveql::ast::{self, JoinConstraint, JoinKind};

use super::scope::{ColumnName, Field, Rows, Scope};
use super::{Resolver, plan, syntax};

impl Resolver<'_> {
    pub(super) fn join<'q>(self, join: &'q ast::Join) -> Result<Rows<'q>> {
        let (mut left, mut right) = (self.rows(&join.left)?, self.rows(&join.right)?);
        let keeps_right = !matches!(join.kind, JoinKind::LeftSemi | JoinKind::LeftAnti);
        let (mut conditions, mut merged) = (Vec::new(), Vec::new());
        if let JoinConstraint::Using(names) = &join.constraint {
            for name in names {
                let (left, right) = (merge(&mut left.scope, name)?, merge(&mut right.scope, name)?);
                conditions.push(self.equal(left.clone(), right.clone()).map_err(|error| error.at(name.span))?);
                let value = match join.kind {
                    JoinKind::Right => right,
                    JoinKind::Full => self.call_scalar("coalesce", vec![left, right]).map_err(|e| e.at(name.span))?,
                    _ => left,
                };
                merged.push(Field { table: None, name: name.name.clone(), value, merged: false });
            }
        }
        let left_width = merged.len() + left.scope.fields.len();
        let fields = merged.into_iter().chain(left.scope.fields).chain(right.scope.fields).collect();
        let mut scope = Scope { fields, ..Scope::default() };
        if let JoinConstraint::On(condition) = &join.constraint {
            let terms = syntax::conjuncts(Some(condition));
            conditions = terms.into_iter().map(|term| self.condition(&scope, term)).try_collect()?;
        }
        if !keeps_right {
            scope.fields.truncate(left_width);
        }
        pin_in_inputs(&mut left.plan, &mut right.plan, &mut conditions)?;
        Ok(Rows { plan: plan::join(left.plan, join_type(join.kind), right.plan, conditions)?, scope })
    }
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
