//! Whole queries, and WITH.

use recursive::recursive;
use skep_error::{Error, Result};
use skep_hiveql::ast::{self, QueryBody};

use super::order::Arrangement;
use super::scope::Rows;
use super::{Relation, Resolver};

/// A query of a WITH clause. As in Hive, a fault in it only counts if it is used.
#[derive(Clone)]
pub(super) struct NamedQuery {
    pub name: String,
    pub relation: Result<Relation>,
}

impl Resolver<'_> {
    #[recursive]
    pub(super) fn query(self, query: &ast::Query) -> Result<Relation> {
        let named_queries = self.with(&query.with)?;
        let resolver = Resolver { named_queries: &named_queries, ..self };
        match &query.body {
            QueryBody::Select(select) => resolver.select(select, Arrangement::of(query)),
            body => resolver.arrange_result(resolver.body(body)?, Arrangement::of(query)),
        }
    }

    #[recursive]
    pub(super) fn body(self, body: &QueryBody) -> Result<Relation> {
        match body {
            QueryBody::Select(select) => self.select(select, Arrangement::default()),
            QueryBody::Values(rows) => self.values(rows),
            QueryBody::Set { first, rest } => self.set_operations(first, rest),
            QueryBody::Nested(query) => self.query(query),
        }
    }

    /// The named queries that can be seen after this WITH clause.
    pub(super) fn with(self, clause: &[ast::Cte]) -> Result<Vec<NamedQuery>> {
        let mut named_queries = self.named_queries.to_vec();
        for cte in clause {
            if named_queries.iter().skip(self.named_queries.len()).any(|earlier| earlier.name == cte.name.name) {
                return Err(Error::invalid(format_args!("WITH defines `{}` twice", cte.name)).at(cte.name.span));
            }
            let relation = Resolver { named_queries: &named_queries, ..self }.query(&cte.query);
            let relation = relation.and_then(|mut relation| relation.rename(&cte.columns).map(|()| relation));
            named_queries.push(NamedQuery { name: cte.name.name.clone(), relation });
        }
        Ok(named_queries)
    }

    /// Sorts and limits a result whose only names are those of its columns.
    fn arrange_result(self, relation: Relation, arrangement: Arrangement) -> Result<Relation> {
        if arrangement.is_empty() {
            return Ok(relation);
        }
        let outputs = relation.outputs.clone();
        let mut rows = Rows::new(None, relation);
        self.arrange(&mut rows, &outputs, arrangement, &[])?;
        Relation::new(rows.plan, outputs)
    }
}
