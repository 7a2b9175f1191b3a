//! How DataFusion is set up.

mod forget_constants;
mod null_safe_keys;
mod push_down_filter;

use std::path::Path;
use std::sync::Arc;

use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::optimizer::{Optimizer, OptimizerRule};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::prelude::SessionConfig;
use skep_error::Result;

use self::forget_constants::ForgetConstants;
use self::null_safe_keys::NullSafeKeys;
use self::push_down_filter::GuardedPushDownFilter;
use crate::error::from_datafusion;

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

/// A state with no catalog, functions or formats, since plans hold all that they use. Sorts and aggregates spill to
/// `spill_folder` once they hold `memory_limit` bytes.
pub fn session_state(memory_limit: usize, spill_folder: &Path) -> Result<SessionState> {
    let disk = DiskManagerBuilder::default()
        .with_mode(DiskManagerMode::Directories(vec![spill_folder.to_owned()]))
        .with_max_temp_directory_size(u64::MAX);
    let runtime = RuntimeEnvBuilder::new().with_memory_limit(memory_limit, 1.0).with_disk_manager_builder(disk);
    Ok(SessionStateBuilder::new()
        .with_config(config())
        .with_runtime_env(runtime.build_arc().map_err(from_datafusion)?)
        .with_optimizer_rules(rules())
        .with_physical_optimizer_rules(physical_rules())
        .build())
}

fn rules() -> Vec<Arc<dyn OptimizerRule + Send + Sync>> {
    let mut rules: Vec<Arc<dyn OptimizerRule + Send + Sync>> = Vec::new();
    for rule in Optimizer::new().rules {
        match rule.name() {
            name if IDLE_RULES.contains(&name) || UNSOUND_RULES.contains(&name) => {}
            "extract_equijoin_predicate" => rules.extend([Arc::new(NullSafeKeys), rule]),
            "push_down_filter" => rules.push(Arc::new(GuardedPushDownFilter::default())),
            _ => rules.push(rule),
        }
    }
    rules
}

fn physical_rules() -> Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>> {
    let mut rules = PhysicalOptimizer::new().rules;
    rules.insert(0, Arc::new(ForgetConstants));
    rules
}

fn config() -> SessionConfig {
    let mut config = SessionConfig::new().with_create_default_catalog_and_schema(false);
    let options = config.options_mut();
    options.execution.parquet.schema_force_view_types = false;
    // The logical and the physical planner disagree on whether some CASE expressions can be NULL.
    options.execution.skip_physical_aggregate_schema_check = true;
    // This would allocate room for as many groups as the LIMIT names, however few there are.
    options.optimizer.enable_topk_aggregation = false;
    // Scans are parallel already, and dealing batches out would lose the order that `collect_list` is expected to keep.
    options.optimizer.enable_round_robin_repartition = false;
    config
}
