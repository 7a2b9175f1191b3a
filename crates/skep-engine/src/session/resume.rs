//! What a caller needs to take up a script where an earlier process left it.

use std::sync::Arc;

use skep_error::{Excerpt, Result};
use skep_hiveql::ast::{FunctionStatement, Query, Statement};
use skep_warehouse::{PrivateTables, Rider, TableName};

use crate::temporary::{Temporary, TemporaryTables};
use crate::{Outcome, Session};

/// How far a statement's effect reaches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Nothing,
    Session,
    /// Temporary tables are in it too.
    Warehouse,
    /// Through a JDBC view.
    Database,
}

impl Session {
    /// Puts `rider` into each write that `work` makes.
    pub fn with_rider<T>(&mut self, rider: Arc<dyn Rider>, work: impl FnOnce(&mut Self) -> T) -> T {
        let ridden = Arc::new(self.warehouse.with_rider(Some(rider)));
        let plain = std::mem::replace(&mut self.warehouse, ridden);
        let outcome = work(self);
        self.warehouse = plain;
        outcome
    }

    /// Takes these as its temporary tables.
    pub fn adopt_tables(&mut self, private: Arc<PrivateTables>) -> Result<()> {
        self.temporaries.tables = Some(TemporaryTables { private, names: Arc::default() });
        self.temporaries.refresh_tables()
    }

    /// A statement as it would be run now.
    pub fn inspect(&mut self, source: &Excerpt) -> Result<(Statement, Reach)> {
        self.run_parsed(source, |session, statement| Ok((statement.clone(), session.reach(statement))))
    }

    /// Does only what a statement that has been run before does to its session.
    pub fn replay(&mut self, source: &Excerpt) -> Result<()> {
        self.run_parsed(source, |session, statement| match statement {
            // A later statement may have dropped it.
            Statement::Use(database) => {
                session.database.clone_from(&database.name);
                Ok(Outcome::Done)
            }
            _ if session.reach(statement) == Reach::Session => session.dispatch(statement),
            _ => Ok(Outcome::Done),
        })
        .map(drop)
    }

    /// Whether a query reads this table, directly or through views.
    pub fn reads(&self, query: &Query, table: &TableName) -> Result<bool> {
        Ok(self.resolve(query)?.tables.contains_key(table))
    }

    fn reach(&self, statement: &Statement) -> Reach {
        match statement {
            Statement::Query(_)
            | Statement::Explain(_)
            | Statement::Show(_)
            | Statement::Describe(_)
            | Statement::Cache(_) => Reach::Nothing,
            Statement::Function(FunctionStatement::Create(create)) if !create.temporary => Reach::Warehouse,
            Statement::Function(FunctionStatement::Drop { .. }) => Reach::Warehouse,
            Statement::Use(_)
            | Statement::Set(_)
            | Statement::Reset(_)
            | Statement::Resource(_)
            | Statement::Function(_)
            | Statement::CreateView(_) => Reach::Session,
            Statement::DropView { name, .. } | Statement::DropTable { name, .. }
                if self.temporaries.find(name).is_some() =>
            {
                Reach::Session
            }
            Statement::Insert(insert)
                if matches!(self.temporaries.find(&insert.table), Some((_, Temporary::Jdbc(_)))) =>
            {
                Reach::Database
            }
            _ => Reach::Warehouse,
        }
    }
}
