//! Ordering the joins of a large query, and choosing which side of each is held in memory.
//!
//! DataFusion joins in the order that is written, and knows next to nothing of how many rows a filter leaves.

mod estimate;
mod order;
mod wanted_groups;

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchemaRef, JoinType, NullEquality, not_impl_datafusion_err};
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Aggregate, Expr, Join, LogicalPlan, Projection};
use datafusion::optimizer::OptimizerRule;
use datafusion::optimizer::optimize_projections::OptimizeProjections;
use itertools::Itertools;
use recursive::recursive;

use self::estimate::Estimate;
pub(super) use self::order::Hold;
use self::order::{Part, Run};
use crate::scan;

/// A query that reads less is done before the samples would be.
const LEAST_BYTES: u64 = 1 << 20;
/// Each table is sampled, and the search takes the cube of their number.
const MOST_TABLES: usize = 64;

pub(super) struct Arranged {
    pub plan: LogicalPlan,
    /// One for each of its joins.
    pub holds: Vec<Hold>,
}

/// `None` leaves the plan as it is: it has no join, reads little, or reads something that cannot be sampled.
pub(super) fn arrange(plan: &LogicalPlan, state: &SessionState, is_remote: bool) -> Option<Arranged> {
    let (mut scans, mut has_joins) = (Vec::new(), false);
    let mut pending = vec![plan];
    while let Some(node) = pending.pop() {
        match node {
            LogicalPlan::TableScan(scan) => scans.push(scan),
            LogicalPlan::Join(_) => has_joins = true,
            _ => {}
        }
        pending.extend(node.inputs());
    }
    let is_large = |node| scan::stored_bytes(node, state).is_some_and(|bytes| bytes >= LEAST_BYTES);
    (has_joins && scans.len() <= MOST_TABLES && scans.into_iter().any(is_large)).then_some(())?;
    let mut arranger = Arranger { state, keys: key_names(plan).ok()?, holds: Vec::new() };
    let arranged = arranger.part(plan).ok()?.plan;
    let arranged = if is_remote { arranger.with_wanted_groups(arranged).ok()? } else { arranged };
    let plan = OptimizeProjections::new().rewrite(arranged, state).ok()?.data;
    Some(Arranged { plan, holds: arranger.holds })
}

/// The names of the columns that joins and groups go by, and of those that they are computed from.
fn key_names(plan: &LogicalPlan) -> Result<HashSet<String>> {
    let mut names = HashSet::new();
    plan.apply(|node| {
        let keys = match node {
            LogicalPlan::Join(join) => join.on.iter().flat_map(|(left, right)| [left, right]).collect(),
            LogicalPlan::Aggregate(aggregate) => aggregate.group_expr.iter().collect(),
            LogicalPlan::Projection(projection) => {
                let defined = projection.schema.fields().iter().zip(&projection.expr);
                defined.filter(|(field, _)| names.contains(field.name())).map(|(_, expr)| expr).collect()
            }
            _ => Vec::new(),
        };
        names.extend(keys.into_iter().flat_map(Expr::column_refs).map(|column| column.name.clone()));
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(names)
}

struct Arranger<'a> {
    state: &'a SessionState,
    keys: HashSet<String>,
    holds: Vec<Hold>,
}

impl Arranger<'_> {
    /// The same rows and columns as `plan`.
    #[recursive]
    fn part(&mut self, plan: &LogicalPlan) -> Result<Part> {
        match plan {
            LogicalPlan::TableScan(scan) => {
                let estimate = Estimate::of_scan(scan, &self.keys, self.state);
                Ok(Part {
                    plan: plan.clone(),
                    estimate: estimate.ok_or_else(|| not_impl_datafusion_err!("no sample"))?,
                    holds: Vec::new(),
                })
            }
            LogicalPlan::Join(join) => {
                let run = self.run(plan)?;
                Ok(with_columns(self.finish(run)?, &join.schema))
            }
            _ => {
                let mut inputs = Vec::new();
                let arranged = plan.clone().map_children(|input| {
                    let part = self.part(&input)?;
                    inputs.push(part.estimate);
                    Ok(Transformed::yes(part.plan))
                });
                Ok(Part {
                    plan: with_keys_named_below(arranged?.data)?,
                    estimate: Estimate::of_operator(plan, inputs),
                    holds: Vec::new(),
                })
            }
        }
    }

    /// The rows of `plan` as inner joins that are yet to be ordered. They may have more columns.
    #[recursive]
    fn run(&mut self, plan: &LogicalPlan) -> Result<Run> {
        let join = match plan {
            LogicalPlan::Join(join) => join,
            LogicalPlan::Projection(projection)
                if matches!(*projection.input, LogicalPlan::Join(_))
                    && projection.expr.iter().all(|expr| matches!(expr, Expr::Column(_))) =>
            {
                return self.run(&projection.input);
            }
            _ => return self.part(plan).map(Run::of),
        };
        let mut conditions = join.on.iter().flat_map(|(left, right)| [left, right]).chain(&join.filter);
        if join.null_aware || join.null_equality != NullEquality::NullEqualsNothing || conditions.any(Expr::is_volatile)
        {
            return Err(not_impl_datafusion_err!("a join that cannot be moved"));
        }
        let (keys, filter) = (join.on.clone(), join.filter.clone());
        match join.join_type {
            JoinType::Inner => Ok(self.run(&join.left)?.with(self.run(&join.right)?, keys, filter)),
            JoinType::LeftSemi => self.semi_join(&join.left, &join.right, keys, join),
            JoinType::RightSemi => self.semi_join(
                &join.right,
                &join.left,
                keys.into_iter().map(|(one, other)| (other, one)).collect(),
                join,
            ),
            kind => self.part(&join.left)?.join(kind, self.part(&join.right)?, keys, filter).map(Run::of),
        }
    }

    /// A short list of wanted keys is applied to the one table that has them, before that is joined to others.
    fn semi_join(
        &mut self,
        rows: &LogicalPlan,
        wanted: &LogicalPlan,
        keys: Vec<(Expr, Expr)>,
        join: &Join,
    ) -> Result<Run> {
        let (mut run, wanted) = (self.run(rows)?, self.part(wanted)?);
        let gains = |part: &Part| {
            keys.iter().all(|(key, _)| part.covers(key))
                && part.estimate.pairs(&wanted.estimate, &keys) < part.estimate.rows / 2.0
        };
        if let Some((index, _)) = run.parts.iter().find_position(|part| join.filter.is_none() && gains(part)) {
            let narrowed = run.parts.remove(index).join(JoinType::LeftSemi, wanted, keys, None)?;
            run.parts.insert(index, narrowed);
            return Ok(run);
        }
        self.finish(run)?.join(JoinType::LeftSemi, wanted, keys, join.filter.clone()).map(Run::of)
    }

    fn finish(&mut self, run: Run) -> Result<Part> {
        let mut part = run.finish()?;
        self.holds.append(&mut part.holds);
        Ok(part)
    }
}

/// A join's filter finds its way down by the names of columns, so it stops at an aggregate that renames its keys.
fn with_keys_named_below(plan: LogicalPlan) -> Result<LogicalPlan> {
    let LogicalPlan::Aggregate(Aggregate { input, group_expr, aggr_expr, .. }) = &plan else { return Ok(plan) };
    let is_renamed = |key: &Expr| matches!(key, Expr::Alias(alias) if matches!(*alias.expr, Expr::Column(_)));
    // The new names are also what keeps DataFusion from dropping keys that it wrongly takes for redundant.
    if !group_expr.iter().any(is_renamed) || !input.schema().functional_dependencies().is_empty() {
        return Ok(plan);
    }
    let columns = input.schema().columns().into_iter().map(Expr::Column);
    let named = columns.chain(group_expr.iter().filter(|key| is_renamed(key)).cloned()).collect();
    let input = Arc::new(LogicalPlan::Projection(Projection::try_new(named, Arc::clone(input))?));
    let keys = group_expr.iter().zip(plan.schema().columns());
    let keys = keys.map(|(key, name)| if is_renamed(key) { Expr::Column(name) } else { key.clone() });
    Aggregate::try_new(input, keys.collect(), aggr_expr.clone()).map(LogicalPlan::Aggregate)
}

fn with_columns(part: Part, schema: &DFSchemaRef) -> Part {
    Part { plan: LogicalPlan::Projection(Projection::new_from_schema(Arc::new(part.plan), Arc::clone(schema))), ..part }
}
