//! Finding the tables in a query.

use recursive::recursive;

use super::bounds::{self, Bound};
use super::{Access, Accesses};
use crate::ast::{
    Cte, Expr, ExprKind, Grouping, JoinConstraint, JoinKind, MultiInsert, Query, QueryBody, Relation, RelationKind,
    Select, Window,
};

type Bounds<'a> = [(Option<&'a str>, Bound)];

#[derive(Default)]
pub(super) struct Reads<'a> {
    /// The names of the WITH clauses in scope.
    named: Vec<&'a str>,
    shared: Option<&'a Relation>,
    found: Accesses<'a>,
}

impl<'a> Reads<'a> {
    pub(super) fn of_query(query: &'a Query) -> Accesses<'a> {
        let mut reads = Self::default();
        reads.query(query);
        reads.found
    }

    pub(super) fn of_branches(multi: &'a MultiInsert) -> Accesses<'a> {
        let mut reads = Self { shared: Some(&multi.from), ..Self::default() };
        reads.with(&multi.with);
        multi.branches.iter().for_each(|branch| reads.query(branch.query()));
        reads.found
    }

    fn with(&mut self, clauses: &'a [Cte]) {
        for clause in clauses {
            self.query(&clause.query);
            self.named.push(&clause.name.name);
        }
    }

    #[recursive]
    fn query(&mut self, query: &'a Query) {
        let outer = self.named.len();
        self.with(&query.with);
        self.body(&query.body);
        self.exprs(query.order_by.iter().chain(&query.sort_by).map(|key| &key.expr).chain(&query.distribute_by));
        self.named.truncate(outer);
    }

    #[recursive]
    fn body(&mut self, body: &'a QueryBody) {
        match body {
            QueryBody::Select(select) => self.select(select),
            QueryBody::Values(rows) => self.exprs(rows.iter().flatten()),
            QueryBody::Set { first, rest } => {
                self.body(first);
                rest.iter().for_each(|operand| self.body(&operand.body));
            }
            QueryBody::Nested(query) => self.query(query),
        }
    }

    fn select(&mut self, select: &'a Select) {
        if let Some(from) = &select.from {
            self.relation(from, &select.filter.as_ref().map(bounds::of).unwrap_or_default());
        }
        self.exprs(select.items.iter().map(|item| &item.expr).chain(&select.filter).chain(&select.having));
        self.exprs(select.windows.iter().flat_map(|named| keys(&named.window)));
        if let Some(group_by) = &select.group_by {
            self.exprs(&group_by.keys);
            if let Grouping::Sets(sets) = &group_by.grouping {
                self.exprs(sets.iter().flatten());
            }
        }
    }

    #[recursive]
    fn relation(&mut self, relation: &'a Relation, bounds: &Bounds<'a>) {
        match &relation.kind {
            RelationKind::Table { name, .. } if name.database.is_none() && self.named.contains(&&*name.table.name) => {}
            RelationKind::Table { name, alias } => {
                let known_as = &alias.as_ref().unwrap_or(&name.table).name;
                let own = bounds.iter().filter(|(table, _)| table.is_none_or(|table| table == known_as));
                self.found.push((name, Access::Read(own.map(|(_, bound)| bound.clone()).collect())));
            }
            RelationKind::Files { .. } => {}
            RelationKind::Subquery { query, .. } => self.query(query),
            RelationKind::Join(join) => {
                let mut narrowed = bounds.to_vec();
                if let JoinConstraint::On(condition) = &join.constraint {
                    narrowed.extend(bounds::of(condition));
                    self.exprs([condition]);
                }
                // The condition does not narrow a side whose unmatched rows are kept.
                let keeps_left = matches!(join.kind, JoinKind::Left | JoinKind::Full | JoinKind::LeftAnti);
                let keeps_right = matches!(join.kind, JoinKind::Right | JoinKind::Full);
                // WHERE cannot see the right side of these.
                if matches!(join.kind, JoinKind::LeftSemi | JoinKind::LeftAnti) {
                    self.relation(&join.right, &narrowed[bounds.len()..]);
                } else {
                    self.relation(&join.right, if keeps_right { bounds } else { &narrowed });
                }
                self.relation(&join.left, if keeps_left { bounds } else { &narrowed });
            }
            RelationKind::UniqueJoin(sides) => sides.iter().for_each(|side| self.relation(&side.table, &[])),
            RelationKind::LateralView(view) => {
                self.relation(&view.input, bounds);
                self.exprs(&view.args);
            }
            RelationKind::Sample(sampled, _) => self.relation(sampled, bounds),
            RelationKind::Transform(transform) => self.query(&transform.input),
            RelationKind::Shared => self.shared.into_iter().for_each(|from| self.relation(from, bounds)),
        }
    }

    fn exprs(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        let mut open: Vec<&Expr> = exprs.into_iter().collect();
        while let Some(expr) = open.pop() {
            match &expr.kind {
                ExprKind::Literal(_) | ExprKind::Name(_) | ExprKind::Star { .. } => {}
                ExprKind::Field { base: inner, .. }
                | ExprKind::Unary { operand: inner, .. }
                | ExprKind::Is { operand: inner, .. }
                | ExprKind::Cast { operand: inner, .. }
                | ExprKind::Interval { amount: inner, .. } => open.push(inner),
                ExprKind::Subscript { base: left, index: right } | ExprKind::Binary { left, right, .. } => {
                    open.extend([&**left, right]);
                }
                ExprKind::And(terms) | ExprKind::Or(terms) | ExprKind::Tuple(terms) => open.extend(terms),
                ExprKind::Between { operand, low, high, .. } => open.extend([&**operand, low, high]),
                ExprKind::InList { operand, list, .. } => open.extend(list.iter().chain([&**operand])),
                ExprKind::InSubquery { operand, query, .. } => {
                    open.push(operand);
                    self.query(query);
                }
                ExprKind::Exists(query) | ExprKind::Subquery(query) => self.query(query),
                ExprKind::Case { operand, branches, otherwise } => {
                    open.extend(operand.as_deref().into_iter().chain(otherwise.as_deref()));
                    open.extend(branches.iter().flat_map(|when| [&when.condition, &when.result]));
                }
                ExprKind::Call(call) => open.extend(call.args.iter().chain(call.over.iter().flat_map(keys))),
            }
        }
    }
}

fn keys(window: &Window) -> impl Iterator<Item = &Expr> {
    window.partition_by.iter().chain(window.order_by.iter().map(|key| &key.expr))
}
