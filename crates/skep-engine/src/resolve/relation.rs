//! A plan with named, typed columns.

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::TableReference;
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use skep_error::{Error, Result};
use skep_functions::{Environment, Typed};
use skep_hiveql::ast;
use skep_types::Column;

use super::scope::Scope;
use super::{Resolver, Tables, plan};
use crate::error::from_datafusion;

/// The plan has these columns and no others, in this order, but knows them by ids. Names may repeat.
#[derive(Debug, Clone)]
pub struct Relation {
    pub(super) plan: LogicalPlan,
    pub(super) outputs: Vec<(String, Typed)>,
    /// For a select list, the table that qualifies each column in a header. Otherwise empty.
    pub(crate) tables: Vec<Option<String>>,
}

impl Relation {
    /// All the rows of `provider`, whose fields are `columns`, by position.
    pub(crate) fn scan(name: &str, provider: Arc<dyn TableProvider>, columns: &[Column]) -> Result<Self> {
        let scan = LogicalPlanBuilder::scan(TableReference::bare(name), provider_as_source(provider), None);
        let plan = scan.and_then(LogicalPlanBuilder::build).map_err(from_datafusion)?;
        let outputs = columns
            .iter()
            .zip(plan::references(&plan))
            .map(|(column, expr)| (column.name.clone(), Typed { expr, hive_type: column.hive_type.clone() }))
            .collect();
        Self::new(plan, outputs)
    }

    /// Computes `outputs` from the rows of `plan`, under new ids.
    pub(super) fn new(mut plan: LogicalPlan, mut outputs: Vec<(String, Typed)>) -> Result<Self> {
        plan::pin(&mut plan, outputs.iter_mut().map(|(_, value)| &mut value.expr))?;
        let definitions = outputs.iter_mut().map(|(name, value)| plan::define(name, &mut value.expr)).collect();
        plan::project(&mut plan, definitions)?;
        Ok(Self { plan, outputs, tables: Vec::new() })
    }

    pub fn columns(&self) -> Vec<Column> {
        self.outputs.iter().map(|(name, value)| Column::new(name, value.hive_type.clone())).collect()
    }

    /// # Panics
    ///
    /// If there is no column at `index`.
    pub fn column(&self, index: usize) -> Typed {
        self.outputs[index].1.clone()
    }

    /// A scalar expression over these columns, for [`Self::project`].
    pub fn resolve(&self, expr: &ast::Expr, environment: &Environment) -> Result<Typed> {
        Resolver::new(&NoTables, environment).expr(&Scope::new(None, self.outputs.clone()), expr)
    }

    /// Keeps the rows that meet a condition over these columns.
    pub fn filter(mut self, condition: &ast::Expr, environment: &Environment) -> Result<Self> {
        let scope = Scope::new(None, self.outputs.clone());
        plan::filter(&mut self.plan, vec![Resolver::new(&NoTables, environment).condition(&scope, condition)?])?;
        Ok(self)
    }

    pub fn project(self, outputs: Vec<(String, Typed)>) -> Result<Self> {
        Self::new(self.plan, outputs)
    }

    pub(crate) fn plan(&self) -> &LogicalPlan {
        &self.plan
    }

    pub(crate) fn into_plan(self) -> LogicalPlan {
        self.plan
    }

    /// Applies a list such as that of `t (a, b)`. An empty one changes nothing.
    pub(crate) fn rename(&mut self, names: &[ast::Ident]) -> Result<()> {
        rename(&mut self.outputs, names)
    }
}

pub(super) fn rename(outputs: &mut [(String, Typed)], names: &[ast::Ident]) -> Result<()> {
    if let (Some(first), Some(last)) = (names.first(), names.last())
        && names.len() != outputs.len()
    {
        let message = format!("expected one name for each column: {}, not {}", outputs.len(), names.len());
        return Err(Error::invalid(message).at(first.span.to(last.span)));
    }
    for ((name, _), new) in outputs.iter_mut().zip(names) {
        name.clone_from(&new.name);
    }
    Ok(())
}

pub(super) struct NoTables;

impl Tables for NoTables {
    fn relation(&self, name: &ast::TableName) -> Result<Relation> {
        Err(Error::invalid(format_args!("table `{name}` cannot be read here")))
    }
}
