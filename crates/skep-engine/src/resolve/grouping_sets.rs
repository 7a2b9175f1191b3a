//! GROUPING SETS, ROLLUP and CUBE. A set is a list of indices into the keys.
//!
//! Each row is repeated for each set, with NULL for the keys that the set leaves out, and then grouped once.
//! DataFusion's own grouping sets are not used: they take a key that was constant or sorted to be so still.

use std::mem;

use arrow::datatypes::DataType;
use datafusion::common::{JoinType, NullHandling, ScalarValue};
use datafusion::logical_expr::{Expr, LogicalPlan, lit, when};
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
/// The id of a set has a bit for each key that it leaves out, and above those its own index, since sets may repeat.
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
    let all_keys = (1_i64 << keys.len()) - 1;
    let id_of = |(index, set): (i64, &Vec<usize>)| {
        (index << MAX_KEYS) | set.iter().fold(all_keys, |left_out, key| left_out & !(1 << key))
    };
    let ids = (0..).zip(sets).map(id_of).collect_vec();
    let flag = |id: &Expr, key: usize| (id.clone() >> lit(key as i64)) & lit(1_i64);

    let (mut unmatched, no_rows) = (calls.to_vec(), plan::emptied(plan));
    plan::compute(plan, "key", keys.iter_mut().map(|key| &mut key.expr))?;
    plan::pin(plan, &mut *calls)?;
    let mut id = repeat_for_each(plan, &ids)?;
    for (index, key) in keys.iter_mut().enumerate() {
        key.expr = when(flag(&id, index).eq(lit(0_i64)), mem::take(&mut key.expr)).end().map_err(from_datafusion)?;
    }
    plan::aggregate(plan, keys.iter_mut().map(|key| &mut key.expr).chain([&mut id]), calls)?;

    // A grand total has its row even if there is nothing to total.
    let totals = ids.into_iter().filter(|id| id & all_keys == all_keys).collect_vec();
    if !totals.is_empty() {
        let mut defaults = no_rows;
        plan::aggregate(&mut defaults, [], &mut unmatched)?;
        let default_id = repeat_for_each(&mut defaults, &totals)?;
        *plan = plan::join(defaults, JoinType::Full, mem::take(plan), vec![default_id.clone().eq(id.clone())])?;
        let found = id.clone().is_not_null();
        plan::fall_back(&found, calls.iter_mut().chain([&mut id]), unmatched.into_iter().chain([default_id]))?;
    }
    Ok((0..keys.len()).map(|key| flag(&id, key)).collect())
}

fn repeat_for_each(plan: &mut LogicalPlan, ids: &[i64]) -> Result<Expr> {
    let ids = ids.iter().copied().map(ScalarValue::from).collect_vec();
    let mut id = lit(ScalarValue::List(ScalarValue::new_list_nullable(&ids, &DataType::Int64)));
    plan::unnest(plan, &mut id, NullHandling::Drop)?;
    Ok(id)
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
