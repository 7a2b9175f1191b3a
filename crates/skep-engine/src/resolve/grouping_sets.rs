//! GROUPING SETS, ROLLUP and CUBE. A set is a list of indices into the keys.

use std::mem;
use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::logical_expr::{
    Aggregate, Expr, GroupingSet, LogicalPlan, bitwise_and, bitwise_shift_right, cast, lit,
};
use indexmap::IndexSet;
use itertools::Itertools;
use skep_error::{Error, Result};
use skep_functions::Typed;
use skep_hiveql::ast;
use skep_types::HiveType;

use super::scope::Scope;
use super::{Resolver, plan, syntax};
use crate::error::from_datafusion;

const MAX_CUBE_KEYS: usize = 12;
const MAX_SETS: usize = 1 << MAX_CUBE_KEYS;
/// With the bits that tell repeated sets apart, this fills a 63-bit id.
const MAX_KEYS: usize = 50;

pub(super) fn rollup(keys: &[usize]) -> Vec<Vec<usize>> {
    (0..=keys.len()).rev().map(|length| keys.iter().copied().take(length).collect()).collect()
}

pub(super) fn cube(keys: &[usize]) -> Result<Vec<Vec<usize>>> {
    if keys.len() > MAX_CUBE_KEYS {
        return Err(Error::unsupported(format_args!("CUBE takes at most {MAX_CUBE_KEYS} keys"))
            .hint("list the combinations that you need with GROUPING SETS"));
    }
    Ok(keys.iter().copied().powerset().collect())
}

/// Like [`plan::aggregate`], once for each set. Returns for each key a bigint that is 1 where it is rolled up.
pub(super) fn aggregate(
    plan: &mut LogicalPlan,
    keys: &mut [Typed],
    sets: &[Vec<usize>],
    calls: &mut [Expr],
) -> Result<Vec<Expr>> {
    if keys.len() > MAX_KEYS || sets.len() > MAX_SETS {
        return Err(Error::unsupported(format_args!("a query can group {MAX_KEYS} keys in at most {MAX_SETS} sets")));
    }
    // DataFusion numbers the keys by their first appearance, and needs there to be one.
    let constant = keys.len();
    let sets = sets.iter().map(|set| [constant].into_iter().chain(set.iter().copied()).unique().collect_vec());
    let sets = sets.collect_vec();
    let used: IndexSet<_> = sets.iter().flatten().copied().collect();
    let mut columns = keys.iter().map(|key| key.expr.clone()).chain([lit(true)]).collect_vec();
    plan::compute(plan, "key", &mut columns)?;
    plan::pin(plan, &mut *calls)?;
    let sets = sets.iter().map(|set| set.iter().filter_map(|&key| columns.get(key).cloned()).collect()).collect();
    let definitions = calls.iter_mut().map(|call| plan::define("aggregate", call)).collect();
    let grouping = vec![Expr::GroupingSet(GroupingSet::GroupingSets(sets))];
    let aggregate = Aggregate::try_new(Arc::new(mem::take(plan)), grouping, definitions);
    *plan = LogicalPlan::Aggregate(aggregate.map_err(from_datafusion)?);

    let mut id = cast(plan::reference(Aggregate::INTERNAL_GROUPING_ID), DataType::Int64);
    plan::compute(plan, "grouping", [&mut id])?;
    let mut rolled_up = Vec::new();
    for (index, (key, column)) in keys.iter_mut().zip(columns).enumerate() {
        if let Some(position) = used.get_index_of(&index) {
            let bit = lit((used.len() - 1 - position) as i64);
            key.expr = column;
            rolled_up.push(bitwise_and(bitwise_shift_right(id.clone(), bit), lit(1_i64)));
        } else {
            *key = Typed::null_of(&key.hive_type)?;
            rolled_up.push(lit(1_i64));
        }
    }
    Ok(rolled_up)
}

impl Resolver<'_> {
    /// Notes the value of each `grouping__id` and `grouping(...)` in `exprs`, given each key and its rolled-up flag.
    pub(super) fn add_grouping_values<'q>(
        self,
        scope: &mut Scope<'q>,
        exprs: impl Iterator<Item = &'q ast::Expr>,
        rolled_up: &[(Expr, Expr)],
    ) -> Result<()> {
        for expr in syntax::parts(exprs, |_| false) {
            let flag_of = |arg: &ast::Expr| {
                let value = self.expr(scope, arg)?.expr;
                let flag = rolled_up.iter().find(|(key, _)| *key == value).map(|(_, flag)| flag);
                flag.ok_or_else(|| Error::invalid("the arguments of grouping must be keys of GROUP BY").at(arg.span))
            };
            let flags: Vec<_> = match &expr.kind {
                ast::ExprKind::Name(name) if name.name == "grouping__id" => rolled_up.iter().map(|(_, f)| f).collect(),
                ast::ExprKind::Call(call) if call.name.name == "grouping" && call.args.len() <= MAX_KEYS => {
                    call.args.iter().map(flag_of).try_collect()?
                }
                _ => continue,
            };
            let bits = flags.into_iter().cloned().reduce(|high, low| high * lit(2_i64) + low).unwrap_or(lit(0_i64));
            scope.computed.push((expr, Typed { expr: bits, hive_type: HiveType::BigInt }));
        }
        Ok(())
    }
}
