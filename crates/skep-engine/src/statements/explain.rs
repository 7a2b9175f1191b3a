//! EXPLAIN.

use datafusion::physical_plan::displayable;
use skep_error::Result;
use skep_hiveql::ast::{Statement, TableSource};

use crate::{Outcome, Session};

impl Session {
    /// The plan of the statement's query. Nothing is run.
    pub(super) fn explain(&self, statement: &Statement) -> Result<Outcome> {
        let (action, query) = match statement {
            Statement::Query(query) => (None, &**query),
            Statement::Insert(insert) => {
                (Some(format!("Insert: {}", self.scope().table(&insert.table)?.name)), &insert.query)
            }
            Statement::InsertDirectory(insert) => (Some(format!("Insert: {}", insert.path.value)), &insert.query),
            Statement::CreateTable(create) if let TableSource::Query(query) = &create.source => {
                (Some(format!("Create: {}", create.name)), &**query)
            }
            _ => {
                return Outcome::lines("plan", ["The statement has no single query plan.".to_owned()]);
            }
        };
        let (relation, _guard) = self.hold_query(query)?;
        let plan = self.executor()?.plan(relation.plan())?;
        let text = displayable(&*plan).indent(false).to_string();
        Outcome::lines("plan", action.into_iter().chain(text.lines().map(str::to_owned)))
    }
}
