//! How DataFusion is set up.

mod checked;
mod concatenate;
mod distinct_aggregates;
mod forget_constants;
mod interruptible_conditions;
mod interruptible_joins;
mod joins;
mod null_safe_keys;
mod one_counter;
mod one_reducer;
mod promises;
mod push_down_filter;
pub(crate) mod separate_lists;
mod shares;
mod spill_files;
mod streamed_windows;
mod tasks;

use std::path::Path;
use std::sync::Arc;

use datafusion::error::Result as DataFusionResult;
use datafusion::execution::disk_manager::DiskManagerBuilder;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::{Optimizer, OptimizerRule};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec, SortMergeJoinExec};
use datafusion::prelude::SessionConfig;
use skep_error::Result;

pub(crate) use self::checked::checked;
use self::distinct_aggregates::DistinctAggregates;
use self::forget_constants::ForgetConstants;
pub(crate) use self::interruptible_conditions::interruptible_conditions;
use self::interruptible_joins::InterruptibleJoins;
use self::null_safe_keys::NullSafeKeys;
use self::one_reducer::OneReducer;
pub(crate) use self::promises::PromisesExec;
use self::push_down_filter::GuardedPushDownFilter;
use self::separate_lists::SeparateLists;
use self::shares::Shares;
use self::spill_files::SpillFolder;
use self::streamed_windows::StreamedWindows;
#[cfg(feature = "cluster")]
pub(crate) use self::{concatenate::ConcatenateExec, streamed_windows::StreamedWindowExec, tasks::needs_whole_probe};
use crate::error::from_datafusion;
use crate::scan::{NarrowByPartitionKeys, OneRowForEachPartition};

/// Rules for plans that the resolver never makes. Each would cost a walk over every plan.
const IDLE_RULES: [&str; 7] = [
    "rewrite_set_comparison",
    "replace_distinct_aggregate",
    "decorrelate_predicate_subquery",
    "scalar_subquery_to_join",
    "decorrelate_lateral_join",
    "extract_leaf_expressions",
    "push_down_leaf_projections",
];

/// These take a key of GROUP BY to be unique even after a lateral view has repeated it, and give wrong rows.
const UNSOUND_RULES: [&str; 2] = ["eliminate_duplicated_expr", "eliminate_join"];

/// Merging spilled runs holds a batch of each, and several merges run at once. Both shrink with the budget.
const BYTES_PER_MERGED_RUN: usize = 8 << 20;
const BYTES_PER_FRUGAL_ROW: usize = 256 << 10;

/// One thread fills a join's table, and all of them search it. Past so many rows, it pays to divide
/// both sides between them, unless they are few.
const MOST_SHARED_ROWS: f64 = 4e6;
const FEW_CORES: usize = 4;

/// A state with no catalog, functions or formats, since plans hold all that they use. Sorts and aggregates spill to
/// `spill_folder` once they hold `memory_limit` bytes.
pub(crate) fn session_state(memory_limit: usize, spill_folder: &Path) -> Result<SessionState> {
    let disk = DiskManagerBuilder::default().with_temp_file_factory(Arc::new(SpillFolder(spill_folder.to_owned())));
    let disk = disk.with_max_spill_merge_fan_in((memory_limit / BYTES_PER_MERGED_RUN).clamp(2, 64));
    let runtime = RuntimeEnvBuilder::new().with_memory_limit(memory_limit, 1.0).with_disk_manager_builder(disk);
    Ok(SessionStateBuilder::new()
        .with_config(config(memory_limit))
        .with_runtime_env(runtime.build_arc().map_err(from_datafusion)?)
        .with_optimizer_rules(rules())
        .with_physical_optimizer_rules(vec![Arc::new(OneReducer(physical_rules()))])
        .build())
}

/// For a cluster with so many `slots`, or else for this process.
pub(crate) async fn physical_plan(
    plan: &LogicalPlan,
    mut state: SessionState,
    slots: Option<usize>,
) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
    let (mut plan, mut holds) = (state.optimize(plan)?, None);
    if let Some(arranged) = joins::arrange(&plan, &state, slots.is_some()) {
        let options = state.config_mut().options_mut();
        options.optimizer.join_reordering = false;
        let hold_little = arranged.holds.iter().all(|hold| hold.rows <= MOST_SHARED_ROWS);
        let shares_tables = hold_little || options.execution.target_partitions <= FEW_CORES;
        options.optimizer.repartition_joins = !(shares_tables && options.optimizer.prefer_hash_join);
        (plan, holds) = (arranged.plan, Some(arranged.holds));
    }
    if let Some(slots) = slots {
        state = tasks::state_for(&plan, state, slots, holds)?;
    }
    state.query_planner().create_physical_plan(&plan, &state).await
}

/// A slower state for what did not fit. Joins sort both sides, so they can spill, and no sort can starve another.
pub(crate) fn frugal(state: &SessionState, memory_limit: usize) -> Result<SessionState> {
    let pool = Arc::new(Shares::new(memory_limit));
    let runtime = RuntimeEnvBuilder::from_runtime_env(state.runtime_env()).with_memory_pool(pool);
    let mut config = state.config().clone().with_batch_size((memory_limit / BYTES_PER_FRUGAL_ROW).clamp(64, 1024));
    let options = config.options_mut();
    options.optimizer.prefer_hash_join = false;
    // Each stream needs memory of its own, but with only one DataFusion hashes whatever is preferred.
    options.execution.target_partitions = 2;
    options.execution.sort_spill_reservation_bytes =
        options.execution.sort_spill_reservation_bytes.min(memory_limit / 32);
    let runtime = runtime.build_arc().map_err(from_datafusion)?;
    Ok(SessionStateBuilder::new_from_existing(state.clone()).with_config(config).with_runtime_env(runtime).build())
}

fn rules() -> Vec<Arc<dyn OptimizerRule + Send + Sync>> {
    let mut rules: Vec<Arc<dyn OptimizerRule + Send + Sync>> = Vec::new();
    for rule in Optimizer::new().rules {
        match rule.name() {
            name if IDLE_RULES.contains(&name) || UNSOUND_RULES.contains(&name) => {}
            "extract_equijoin_predicate" => rules.extend([Arc::new(NullSafeKeys), rule]),
            "simplify_expressions" => rules.extend([Arc::new(SeparateLists), rule]),
            "single_distinct_aggregation_to_group_by" => rules.push(Arc::new(DistinctAggregates)),
            "optimize_projections" => {
                rules.extend([rule, Arc::new(OneRowForEachPartition), Arc::new(NarrowByPartitionKeys)])
            }
            "push_down_filter" => rules.push(Arc::new(GuardedPushDownFilter::default())),
            _ => rules.push(rule),
        }
    }
    rules
}

fn physical_rules() -> Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>> {
    let mut rules = PhysicalOptimizer::new().rules;
    rules.insert(0, Arc::new(ForgetConstants));
    rules.push(Arc::new(InterruptibleJoins));
    rules.push(Arc::new(StreamedWindows));
    rules
}

fn is_join(node: &dyn ExecutionPlan) -> bool {
    node.is::<HashJoinExec>()
        || node.is::<SortMergeJoinExec>()
        || node.is::<NestedLoopJoinExec>()
        || node.is::<CrossJoinExec>()
}

fn config(memory_limit: usize) -> SessionConfig {
    let mut config = SessionConfig::new().with_create_default_catalog_and_schema(false);
    let options = config.options_mut();
    options.execution.parquet.schema_force_view_types = false;
    // The logical and the physical planner disagree on whether some CASE expressions can be NULL.
    options.execution.skip_physical_aggregate_schema_check = true;
    // This would allocate room for as many groups as the LIMIT names, however few there are.
    options.optimizer.enable_topk_aggregation = false;
    // Scans are parallel already, and dealing batches out would lose the order that `collect_list` is expected to keep.
    options.optimizer.enable_round_robin_repartition = false;
    // Scans take a filter as it is when they open a file, and only a join's is final by then.
    options.optimizer.enable_topk_dynamic_filter_pushdown = false;
    options.optimizer.enable_aggregate_dynamic_filter_pushdown = false;
    // A join's own table is quicker to ask than a list of its keys.
    options.optimizer.hash_join_inlist_pushdown_max_distinct_values = 0;
    // Integer keys index an array, of 4 bytes for each possible key, far faster than they are hashed.
    options.execution.perfect_hash_join_small_build_threshold = (memory_limit / 1024).min(8 << 20);
    options.execution.perfect_hash_join_min_key_density = 0.02;
    config
}
