//! On a cluster, groups that a join will not want are dropped before they are shuffled.
//!
//! In one process the join's own keys filter the scan below the aggregate. They cannot reach another stage, so the table
//! that they come from is read once more.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, JoinType};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, Join, LogicalPlan};
use recursive::recursive;

use super::Arranger;
use super::order::Run;
use crate::planner::MOST_SHARED_ROWS;

/// Of the rows to be grouped. If more are wanted, testing them costs what it saves.
const MOST_WANTED_SHARE: f64 = 0.2;

impl Arranger<'_> {
    pub(super) fn with_wanted_groups(&mut self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let narrow = |mut node| {
            if let LogicalPlan::Join(join) = &mut node
                && let Some(right) = self.wanted_by(join)
            {
                join.right = Arc::new(right);
                return Ok(Transformed::yes(node));
            }
            Ok(Transformed::no(node))
        };
        plan.transform_up(narrow).data()
    }

    fn wanted_by(&mut self, join: &Join) -> Option<LogicalPlan> {
        if matches!(join.join_type, JoinType::Right | JoinType::Full | JoinType::RightAnti | JoinType::RightMark) {
            return None;
        }
        join.on.iter().find_map(|(held, other)| {
            let (source, wanted) = source_of(&join.left, held.try_as_col()?.clone())?;
            self.narrowed(&join.right, other.try_as_col()?, source, &wanted)
        })
    }

    /// `plan` without the groups whose `key` is not `wanted` by a row of `source`.
    #[recursive]
    fn narrowed(
        &mut self,
        plan: &LogicalPlan,
        key: &Column,
        source: &LogicalPlan,
        wanted: &Column,
    ) -> Option<LogicalPlan> {
        let input = match plan {
            LogicalPlan::Projection(node) => self.narrowed(&node.input, &copied(plan, key)?, source, wanted)?,
            LogicalPlan::Filter(node) => self.narrowed(&node.input, key, source, wanted)?,
            LogicalPlan::Aggregate(node) if !node.group_expr.iter().any(|it| matches!(it, Expr::GroupingSet(_))) => {
                let keys = vec![(copied(plan, key)?.into(), wanted.clone().into())];
                let (rows, source) = (self.part(&node.input).ok()?, self.part(source).ok()?);
                let gains = rows.estimate.pairs(&source.estimate, &keys) < rows.estimate.rows * MOST_WANTED_SHARE;
                (gains && source.estimate.rows <= MOST_SHARED_ROWS).then_some(())?;
                self.finish(Run::of(rows.join(JoinType::LeftSemi, source, keys, None).ok()?)).ok()?.plan
            }
            _ => return None,
        };
        plan.clone().map_children(|_| Ok(Transformed::yes(input.clone()))).data().ok()
    }
}

/// A part of `plan` that has at least the values of `key`, and what it calls them.
fn source_of(mut plan: &LogicalPlan, mut key: Column) -> Option<(&LogicalPlan, Column)> {
    while !is_repeatable(plan) {
        (key, plan) = match plan {
            LogicalPlan::Projection(node) => (copied(plan, &key)?, &*node.input),
            LogicalPlan::Filter(node) => (key, &*node.input),
            LogicalPlan::Join(join) if join.join_type == JoinType::Inner => {
                let side = if join.left.schema().has_column(&key) { &join.left } else { &join.right };
                (key, &**side)
            }
            _ => return None,
        };
    }
    Some((plan, key))
}

/// Whether the plan only picks rows of one table, and the same ones each time.
fn is_repeatable(plan: &LogicalPlan) -> bool {
    let only_picks = |node: &LogicalPlan| match node {
        LogicalPlan::Projection(_) | LogicalPlan::Filter(_) => true,
        LogicalPlan::Join(join) => matches!(join.join_type, JoinType::LeftSemi | JoinType::RightSemi),
        LogicalPlan::TableScan(scan) => scan.fetch.is_none(),
        _ => false,
    };
    plan.exists(|node| Ok(!only_picks(node) || node.expressions().iter().any(Expr::is_volatile)))
        .is_ok_and(|found| !found)
}

/// The column of its input that a projection or an aggregate passes on as `column`.
fn copied(plan: &LogicalPlan, column: &Column) -> Option<Column> {
    let exprs = match plan {
        LogicalPlan::Projection(node) => &node.expr,
        LogicalPlan::Aggregate(node) => &node.group_expr,
        _ => return None,
    };
    exprs.get(plan.schema().maybe_index_of_column(column)?)?.clone().unalias().try_as_col().cloned()
}
