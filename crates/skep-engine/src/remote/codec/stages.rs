//! Marking where a plan's stages end, and sealing all that lies between.
//!
//! Ballista plans each stage anew from statistics, of which we have few. It swaps the sides of joins, drops sorts and
//! shuffles what was to be shared. So it is shown only what it needs: the exchanges to cut at, and the leaves and
//! unions to slice between tasks.

use std::sync::Arc;

use datafusion::common::internal_err;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::error::Result;
use datafusion::physical_expr::{Distribution, Partitioning};
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::limit::{GlobalLimitExec, LocalLimitExec};
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::union::UnionExec;
use itertools::Itertools;
use recursive::recursive;
use skep_config::Config;
use skep_error::Error;

use super::operators::Operator;
use super::sealed::{Origin, SealedExec, Step};
use super::{Node, Plan, Proto};
use crate::planner::needs_whole_probe;
use crate::remote::Submitter;
use crate::scan::{ShippedScan, in_memory};
use crate::to_datafusion;

/// The same rows as `plan`, as a cluster takes it.
pub(crate) fn seal(plan: Plan, config: &Config, is_confined: bool) -> Result<Plan> {
    let origin = &Origin { submitter: Submitter::of(config), is_confined };
    let is_small_union = partitions(&plan) > 1 && !is_spread(&plan);
    piece(&if is_small_union { Arc::new(CoalescePartitionsExec::new(plan)) } else { plan }, origin)
}

#[recursive]
fn piece(root: &Plan, origin: &Origin) -> Result<Plan> {
    let mut piece = Piece { origin, steps: Vec::new(), inputs: Vec::new() };
    piece.add(root, partitions(root) == 1)?;
    SealedExec::of(&piece.steps, root.schema(), piece.inputs, origin)
}

struct Piece<'a> {
    origin: &'a Origin,
    steps: Vec<Step>,
    /// Each with whether every task reads all of it.
    inputs: Vec<(Plan, bool)>,
}

impl Piece<'_> {
    /// Unless `is_whole`, a task computes only some of the node's partitions.
    #[recursive]
    fn add(&mut self, node: &Plan, is_whole: bool) -> Result<()> {
        if let Some(exchange) = node.downcast_ref::<RepartitionExec>() {
            return self.add_exchange(node, exchange, is_whole);
        }
        if let Some((scan, shares)) = ShippedScan::of(node)? {
            self.read(shares, is_whole);
            self.steps.push(Step::Scan(Box::new(scan)));
            return Ok(());
        }
        let inputs = node.children();
        if !is_whole && node.is::<UnionExec>() {
            let branches = inputs.into_iter().map(|branch| piece(branch, self.origin)).try_collect()?;
            return self.read_as(node, UnionExec::try_new(branches)?, false);
        }
        if !is_whole && inputs.is_empty() {
            self.read(sliceable(node)?, false);
            return Ok(());
        }
        if !is_whole && needs_whole_probe(&**node) {
            return internal_err!("{} cannot be divided between tasks", node.name());
        }
        let required = node.input_distribution_requirements();
        for (input, distribution) in inputs.iter().zip(required.per_child_distributions()) {
            if !is_whole && matches!(distribution, Distribution::SinglePartition) {
                self.add_shared(input)?;
            } else if partitions(node) == 1 && partitions(input) > 1 && is_spread(input) {
                self.gather(input)?;
            } else {
                self.add(input, is_whole)?;
            }
        }
        self.push_limited(node)
    }

    /// DataFusion's encoding keeps only 32 bits of a limit, but for the rows that a global one takes.
    fn push_limited(&mut self, node: &Plan) -> Result<()> {
        let is_long = |rows: &usize| u32::try_from(*rows).is_err();
        if let Some(limit) = node.downcast_ref::<GlobalLimitExec>() {
            let error = || Error::unsupported(format!("on a cluster, a LIMIT skips at most {} rows", u32::MAX));
            return if is_long(&limit.skip()) { Err(to_datafusion(error())) } else { self.push(node) };
        }
        let Some(rows) = node.fetch().filter(is_long) else { return self.push(node) };
        if !node.is::<LocalLimitExec>() {
            self.push(node.with_fetch(None).as_ref().unwrap_or(node))?;
        }
        // Several partitions have another limit above them.
        match partitions(node) {
            1 => self.push(&(Arc::new(GlobalLimitExec::new(Arc::clone(node), 0, Some(rows))) as _)),
            _ => Ok(()),
        }
    }

    fn add_exchange(&mut self, node: &Plan, exchange: &RepartitionExec, is_whole: bool) -> Result<()> {
        let by_hash @ Partitioning::Hash(..) = exchange.partitioning() else {
            return internal_err!("a cluster cannot deal rows out as {}", exchange.partitioning());
        };
        let shuffle = RepartitionExec::try_new(piece(exchange.input(), self.origin)?, by_hash.clone())?;
        let Some(order) = node.output_ordering() else { return self.read_as(node, Arc::new(shuffle), is_whole) };
        // A shuffle keeps no order.
        self.read(Arc::new(shuffle), is_whole);
        self.push(&(Arc::new(SortExec::new(order.clone(), Arc::clone(node)).with_preserve_partitioning(true)) as _))?;
        self.promise(node)
    }

    /// The held side of a join is computed once, so that all tasks see the same rows.
    fn add_shared(&mut self, held: &Plan) -> Result<()> {
        let is_gathered = held.downcast_ref::<CoalescePartitionsExec>().is_some_and(|it| is_spread(it.input()));
        if is_gathered && held.fetch().is_none() { self.add(held, true) } else { self.gather(held) }
    }

    /// Ends a stage, whose partitions stay apart and in order.
    fn gather(&mut self, node: &Plan) -> Result<()> {
        self.read_as(node, Arc::new(CoalescePartitionsExec::new(piece(node, self.origin)?)), true)
    }

    fn read_as(&mut self, node: &Plan, input: Plan, is_whole: bool) -> Result<()> {
        self.read(input, is_whole);
        self.promise(node)
    }

    fn read(&mut self, input: Plan, is_whole: bool) {
        self.steps.push(Step::Input);
        self.inputs.push((input, is_whole));
    }

    fn promise(&mut self, node: &Plan) -> Result<()> {
        self.steps.push(Step::Ours(Box::new(Node::Operator(Operator::promises_of(node)?)), 1));
        Ok(())
    }

    fn push(&mut self, node: &Plan) -> Result<()> {
        let inputs = node.children().len();
        self.steps.push(match Node::of(node)? {
            Some(ours) => Step::Ours(Box::new(ours), inputs),
            None => Step::Stock(Proto::of_node(node)?, inputs),
        });
        Ok(())
    }
}

/// Each task would give all the rows of a leaf that Ballista cannot slice.
fn sliceable(leaf: &Plan) -> Result<Plan> {
    if leaf.is::<EmptyExec>() {
        Ok(MemorySourceConfig::try_new_exec(&vec![Vec::new(); partitions(leaf)], leaf.schema(), None)?)
    } else if in_memory(leaf).is_some() {
        Ok(Arc::clone(leaf))
    } else {
        internal_err!("{} cannot be divided between tasks", leaf.name())
    }
}

/// Whether the plan is worth more than one task.
#[recursive]
fn is_spread(plan: &Plan) -> bool {
    let inputs = plan.children();
    plan.is::<RepartitionExec>() || (inputs.is_empty() && partitions(plan) > 1) || inputs.into_iter().any(is_spread)
}

fn partitions(plan: &Plan) -> usize {
    plan.output_partitioning().partition_count()
}
