//! Planning for a cluster, whose tasks share no memory.

use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_expr::Distribution;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::output_requirements::OutputRequirementExec;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec, PartitionMode};
use datafusion::physical_plan::{ExecutionPlan, replace_children_if_necessary};

use super::joins::Hold;
use super::one_counter::OneCounter;
use super::one_reducer::OneReducer;
use super::{MOST_SHARED_ROWS, physical_rules};
use crate::scan;

/// A task's share of the largest table. It is what a lost task costs.
const TASK_BYTES: u64 = 512 << 20;
/// With two tasks for each slot, a slow executor can leave work to the others.
const LEAST_ROUNDS: u64 = 2;
const MOST_ROUNDS: u64 = 32;
/// Shuffling a row costs about as much as putting so many into a join's table.
const SHUFFLE_COST: f64 = 3.0;
/// Holding so few costs less than starting a task.
const FEW_ROWS: f64 = 1e5;

/// `holds` are those of the plan's joins, if they could be estimated.
pub(super) fn state_for(
    plan: &LogicalPlan,
    mut state: SessionState,
    slots: usize,
    holds: Option<Vec<Hold>>,
) -> Result<SessionState> {
    let tasks = tasks(plan, &state, slots.max(1) as u64)?;
    let options = state.config_mut().options_mut();
    options.execution.target_partitions = tasks;
    options.optimizer.repartition_joins = holds.is_none() || !options.optimizer.prefer_hash_join;
    // Each task adds its own.
    options.optimizer.enable_join_dynamic_filter_pushdown = false;

    let is_shared = |hold: &Hold| {
        let is_cheaper = hold.rows * tasks as f64 <= SHUFFLE_COST * (hold.rows + hold.searching_rows);
        hold.rows <= FEW_ROWS || (hold.rows <= MOST_SHARED_ROWS && is_cheaper)
    };
    let shared = holds.map(|holds| holds.into_iter().filter(is_shared).filter_map(|hold| hold.key).collect());
    let mut rules = physical_rules();
    let selected = rules.iter().position(|rule| rule.name() == "join_selection").map_or(0, |index| index + 1);
    rules.insert(selected, Arc::new(DivideJoins { shared }));
    rules.insert(0, Arc::new(OneCounter));
    let rules: Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>> = vec![Arc::new(OneReducer(rules))];
    Ok(SessionStateBuilder::new_from_existing(state).with_physical_optimizer_rules(rules).build())
}

/// The most that a stage has. A small table is still read by fewer.
fn tasks(plan: &LogicalPlan, state: &SessionState, slots: u64) -> Result<usize> {
    let mut largest = 0;
    plan.apply(|node| {
        if let LogicalPlan::TableScan(node) = node {
            largest = largest.max(scan::stored_bytes(node, state).unwrap_or(0));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(((largest / TASK_BYTES).div_ceil(slots).clamp(LEAST_ROUNDS, MOST_ROUNDS) * slots) as usize)
}

/// Whether the node is a join that can judge the rows that it holds only once it has seen all the other side.
pub(crate) fn needs_whole_probe(node: &dyn ExecutionPlan) -> bool {
    let hashed =
        node.downcast_ref::<HashJoinExec>().filter(|join| *join.partition_mode() == PartitionMode::CollectLeft);
    let kind = hashed.map(HashJoinExec::join_type).or_else(|| node.downcast_ref().map(NestedLoopJoinExec::join_type));
    matches!(kind, Some(JoinType::Left | JoinType::Full | JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark))
}

/// A join that cannot give each task a copy of its held side has both sides shuffled, or else runs as one task.
#[derive(Debug)]
struct DivideJoins {
    /// The first keys of the joins that hold little. With none, DataFusion's choice stands.
    shared: Option<Vec<[String; 2]>>,
}

impl DivideJoins {
    fn holds_much(&self, join: &HashJoinExec) -> bool {
        let names =
            join.on().first().map(|(held, other)| [held, other].map(|key| key.downcast_ref().map(Column::name)));
        let is_this = |key: &[String; 2]| names == Some(key.each_ref().map(|name| Some(name.as_str())));
        self.shared.as_ref().is_some_and(|shared| !shared.iter().any(is_this))
    }

    fn divide(&self, node: Arc<dyn ExecutionPlan>) -> Result<Transformed<Arc<dyn ExecutionPlan>>> {
        let needs_whole_probe = needs_whole_probe(&*node);
        if let Some(join) = node.downcast_ref::<HashJoinExec>().filter(|join| !join.null_aware)
            && (needs_whole_probe || self.holds_much(join))
        {
            let divided = join.builder().with_partition_mode(PartitionMode::Partitioned).recompute_properties();
            return divided.build_exec().map(Transformed::yes);
        }
        let (true, &[held, probe]) = (needs_whole_probe, &node.children()[..]) else {
            return Ok(Transformed::no(node));
        };
        let whole = OutputRequirementExec::new(Arc::clone(probe), None, Distribution::SinglePartition, None);
        replace_children_if_necessary(Arc::clone(&node), vec![Arc::clone(held), Arc::new(whole)]).map(Transformed::yes)
    }
}

impl PhysicalOptimizerRule for DivideJoins {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, config: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        if config.execution.target_partitions == 1 {
            Ok(plan)
        } else {
            plan.transform_up(|node| self.divide(node)).data()
        }
    }

    fn name(&self) -> &str {
        "divide_joins"
    }

    fn schema_check(&self) -> bool {
        true
    }
}
