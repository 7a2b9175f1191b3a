//! `dt = (SELECT max(dt) FROM t)`: a join with partition keys alone is run first, to choose the partitions to read.

use std::sync::Arc;

use datafusion::catalog::Session;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, NullEquality, ScalarValue};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, Projection, ident, lit};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use datafusion::physical_plan::collect;
use recursive::recursive;

use super::occupied::is_steady;
use super::{Approach, Provider, TableScan};

/// The join stays, so this only ever skips rows that it would drop.
#[derive(Debug)]
pub(crate) struct NarrowByPartitionKeys;

impl OptimizerRule for NarrowByPartitionKeys {
    fn name(&self) -> &str {
        "narrow_by_partition_keys"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Join(mut join) = plan else { return Ok(Transformed::no(plan)) };
        let (mut changed, is_inner) = (false, join.join_type == JoinType::Inner);
        if (is_inner || join.join_type == JoinType::LeftSemi) && join.null_equality == NullEquality::NullEqualsNothing {
            for (left, right) in &join.on {
                changed |= narrow_side(&mut join.left, left, &join.right, right)?;
                changed |= is_inner && narrow_side(&mut join.right, right, &join.left, left)?;
            }
        }
        Ok(Transformed::new_transformed(LogicalPlan::Join(join), changed))
    }
}

fn narrow_side(side: &mut Arc<LogicalPlan>, key: &Expr, other: &Arc<LogicalPlan>, wanted: &Expr) -> Result<bool> {
    let Some(key) = key.try_as_col().filter(|_| !wanted.is_volatile() && reads_only_keys(other)) else {
        return Ok(false);
    };
    let values = LogicalPlan::Projection(Projection::try_new(vec![wanted.clone()], Arc::clone(other))?);
    let Some(narrowed) = narrow(side, key, &values) else { return Ok(false) };
    *side = Arc::new(narrowed);
    Ok(true)
}

/// Such a plan is cheap, and gives the same rows when it is run again.
fn reads_only_keys(mut plan: &LogicalPlan) -> bool {
    while is_steady(plan) {
        plan = match plan {
            LogicalPlan::Projection(node) => &node.input,
            LogicalPlan::Filter(node) => &node.input,
            LogicalPlan::Aggregate(node) => &node.input,
            LogicalPlan::TableScan(node) => {
                return matches!(Provider::of(node), Some(Provider { approach: Approach::Occupied, .. }));
            }
            _ => break,
        };
    }
    false
}

/// The plan with its scan narrowed, if `key` is a partition key that comes straight from one.
#[recursive]
fn narrow(plan: &LogicalPlan, key: &Column, values: &LogicalPlan) -> Option<LogicalPlan> {
    let position = plan.schema().maybe_index_of_column(key)?;
    let key = match plan {
        LogicalPlan::TableScan(node) => {
            let scan = TableScan::plain(node)
                .filter(|scan| node.fetch.is_none() && scan.needs_only_partition_keys(&ident(&key.name)))?;
            let narrowing = Narrowing { key: key.name.clone(), values: values.clone() };
            let mut node = node.clone();
            node.source = scan.source(Approach::Narrowed(Box::new(narrowing)));
            return Some(LogicalPlan::TableScan(node));
        }
        LogicalPlan::Projection(node) => node.expr[position].clone().unalias_nested().data.try_as_col()?.clone(),
        LogicalPlan::Filter(_) => key.clone(),
        LogicalPlan::Join(join) if matches!(join.join_type, JoinType::Inner | JoinType::Left | JoinType::LeftSemi) => {
            key.clone()
        }
        _ => return None,
    };
    let narrowed = plan
        .clone()
        .map_children(|child| Ok(narrow(&child, &key, values).map_or(Transformed::no(child), Transformed::yes)));
    narrowed.ok().filter(|plan| plan.transformed).map(|plan| plan.data)
}

#[derive(Debug)]
pub(super) struct Narrowing {
    key: String,
    /// Gives one column, of the values that the key may have.
    values: LogicalPlan,
}

impl Narrowing {
    /// Runs the query of the values.
    pub(super) async fn condition(&self, state: &dyn Session) -> Result<Expr> {
        let mut values = Vec::new();
        for batch in collect(state.create_physical_plan(&self.values).await?, state.task_ctx()).await? {
            for row in 0..batch.num_rows() {
                values.push(lit(ScalarValue::try_from_array(batch.column(0), row)?));
            }
        }
        Ok(if values.is_empty() { lit(false) } else { ident(&self.key).in_list(values, false) })
    }
}
