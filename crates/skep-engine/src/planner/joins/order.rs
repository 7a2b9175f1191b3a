//! The order of a run of inner joins: again and again, the two parts that give the fewest rows are joined.

use std::sync::Arc;

use datafusion::common::{JoinConstraint, JoinType, NullEquality, internal_datafusion_err};
use datafusion::error::Result;
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{Expr, Join, LogicalPlan};
use itertools::Itertools;

use super::estimate::Estimate;

/// A plan, and how many rows it gives.
pub(super) struct Part {
    pub plan: LogicalPlan,
    pub estimate: Estimate,
    /// By the joins that made this part.
    pub holds: Vec<Hold>,
}

/// About how many rows a join holds, and how many are looked up among them.
pub(crate) struct Hold {
    pub rows: f64,
    pub searching_rows: f64,
    /// What the physical plan calls the two sides of its first key.
    pub key: Option<[String; 2]>,
}

impl Part {
    pub(super) fn covers(&self, expr: &Expr) -> bool {
        expr.column_refs().into_iter().all(|column| self.plan.schema().has_column(column))
    }

    /// The smaller side becomes the left one, which is held in memory and whose keys filter the scans of the other.
    pub(super) fn join(
        self,
        kind: JoinType,
        right: Self,
        keys: Vec<(Expr, Expr)>,
        filter: Option<Expr>,
    ) -> Result<Self> {
        if self.estimate.rows > right.estimate.rows {
            return right.join(
                kind.swap(),
                self,
                keys.into_iter().map(|(ours, theirs)| (theirs, ours)).collect(),
                filter,
            );
        }
        let name =
            |key: &Expr| key.try_as_col().map_or_else(|| key.clone().unalias().to_string(), |it| it.name.clone());
        let key = keys.first().map(|(held, other)| [name(held), name(other)]);
        let hold = Hold { rows: self.estimate.rows, searching_rows: right.estimate.rows, key };
        let holds = self.holds.into_iter().chain(right.holds).chain([hold]).collect();
        let estimate = self.estimate.joined(kind, right.estimate, &keys);
        let estimate = if kind == JoinType::Inner && filter.is_some() { estimate.filtered() } else { estimate };
        let (left, right, nulls) = (Arc::new(self.plan), Arc::new(right.plan), NullEquality::NullEqualsNothing);
        let join = Join::try_new(left, right, keys, filter, kind, JoinConstraint::On, nulls, false)?;
        Ok(Self { plan: LogicalPlan::Join(join), estimate, holds })
    }
}

/// The inputs and the conditions of a run of inner joins.
#[derive(Default)]
pub(super) struct Run {
    pub parts: Vec<Part>,
    keys: Vec<(Expr, Expr)>,
    filters: Vec<Expr>,
}

impl Run {
    pub(super) fn of(part: Part) -> Self {
        Self { parts: vec![part], ..Self::default() }
    }

    pub(super) fn with(mut self, other: Self, keys: Vec<(Expr, Expr)>, filter: Option<Expr>) -> Self {
        self.parts.extend(other.parts);
        self.keys.extend(other.keys.into_iter().chain(keys));
        self.filters.extend(other.filters.into_iter().chain(filter.into_iter().flat_map(split_conjunction_owned)));
        self
    }

    pub(super) fn finish(mut self) -> Result<Part> {
        while let Some((first, second)) = self.best_pair() {
            let (right, left) = (self.parts.remove(second), self.parts.remove(first));
            let keys = self.keys_between(&left, &right);
            let sides = [left.plan.schema(), right.plan.schema()];
            let is_ready =
                |expr: &Expr| expr.column_refs().iter().all(|column| sides.iter().any(|side| side.has_column(column)));
            // A key that reads both sides is no longer one to hash by.
            let ready = self.keys.extract_if(.., |(one, other)| is_ready(one) && is_ready(other));
            let is_hashed = |one: &Expr, other: &Expr| {
                keys.iter().any(|key| (&key.0, &key.1) == (one, other) || (&key.1, &key.0) == (one, other))
            };
            let unhashed = ready.filter(|(one, other)| !is_hashed(one, other)).map(|(one, other)| one.eq(other));
            let filter = conjunction(unhashed.chain(self.filters.extract_if(.., |filter| is_ready(filter))));
            self.parts.insert(first, left.join(JoinType::Inner, right, keys, filter)?);
        }
        let is_whole = self.keys.is_empty() && self.filters.is_empty();
        self.parts.pop().filter(|_| is_whole).ok_or_else(|| internal_datafusion_err!("a join has lost a column"))
    }

    /// Parts with no key between them are joined last.
    fn best_pair(&self) -> Option<(usize, usize)> {
        let cost = |(first, second): (usize, usize)| {
            let (left, right) = (&self.parts[first], &self.parts[second]);
            let keys = self.keys_between(left, right);
            (keys.is_empty(), left.estimate.pairs(&right.estimate, &keys) as u128)
        };
        let count = self.parts.len();
        (0..count)
            .flat_map(|first| (first + 1..count).map(move |second| (first, second)))
            .min_by_key(|&pair| cost(pair))
    }

    fn keys_between(&self, left: &Part, right: &Part) -> Vec<(Expr, Expr)> {
        let both_ways = self.keys.iter().flat_map(|(one, other)| [(one, other), (other, one)]);
        let between = both_ways.filter(|(one, other)| left.covers(one) && right.covers(other));
        between.map(|(one, other)| (one.clone(), other.clone())).unique().collect()
    }
}
