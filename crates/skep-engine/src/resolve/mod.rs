//! From the syntax tree to a plan: names are looked up, types are settled and every cast is written out.
//!
//! A clause is resolved in two steps. Whatever needs an operator of its own (an aggregate, a window, a subquery) is
//! first added to the plan and noted in the [`Scope`]. What is left is a scalar expression over the plan's columns.

mod aggregate;
mod call;
mod correlation;
mod expr;
mod from;
mod grouping_sets;
mod join;
mod macros;
mod membership;
mod multi_insert;
mod order;
mod plan;
mod query;
mod relation;
mod sample;
mod scope;
mod select;
mod set;
mod shared_scan;
pub(crate) mod single_value;
mod spelling;
mod subquery;
mod syntax;
mod table_function;
mod unique_join;
mod values;
mod window;
mod with;

use datafusion::logical_expr::LogicalPlan;
pub(crate) use macros::check_macro;
pub(crate) use multi_insert::resolve_branches;
pub use relation::Relation;
use skep_error::Result;
use skep_functions::{Environment, Typed};
use skep_hiveql::ast;

use self::scope::Scope;
use self::with::NamedQuery;

/// Where a query finds its tables.
pub trait Tables {
    fn relation(&self, name: &ast::TableName) -> Result<Relation>;

    /// The table that [`Self::relation`] has read under this name, unless that was a view.
    fn definition(&self, _name: &ast::TableName) -> Option<skep_warehouse::Table> {
        None
    }

    /// The columns of a [`Self::definition`] and then each row's file. `None` where that is not how it is read.
    fn by_file(&self, _table: &skep_warehouse::Table, _portion: Option<crate::Portion>) -> Option<Result<Relation>> {
        None
    }

    /// What ``parquet.`path` `` stands for.
    fn files(&self, _format: &ast::Ident, _path: &ast::Text) -> Result<Relation> {
        Err(skep_error::Error::invalid("files cannot be read here"))
    }

    /// The rows that a program prints when it is given those of `input`.
    fn transform(&self, _input: Relation, _program: &ast::Program) -> Result<Relation> {
        Err(skep_error::Error::invalid("a program cannot be run here"))
    }

    /// Is offered a spelling for the text at a place, which will mean the same when tables have gained columns.
    fn respell(&self, _place: skep_error::Span, _spelling: &dyn Fn() -> Option<String>) {}

    /// Whether `hive.groupby.position.alias` is set, which makes a number in GROUP BY a position in the select list.
    fn groups_by_position(&self) -> bool {
        false
    }

    /// Whether `hive.support.quoted.identifiers` is `none`, which makes a quoted name in a select list a pattern.
    fn quotes_patterns(&self) -> bool {
        false
    }
}

pub fn resolve_query(query: &ast::Query, tables: &dyn Tables, environment: &Environment) -> Result<Relation> {
    let relation = Resolver::new(tables, environment).query(query)?;
    plan::check_size(relation.plan()).map_err(|error| error.at(query.span))?;
    Ok(relation)
}

/// An expression that reads no column and no table.
pub(crate) fn resolve_constant(expr: &ast::Expr, environment: &Environment) -> Result<Typed> {
    Resolver::new(&relation::NoTables, environment).expr(&Scope::default(), expr)
}

/// What a part of a query can see besides its own FROM clause.
#[derive(Clone, Copy)]
struct Resolver<'r> {
    tables: &'r dyn Tables,
    environment: &'r Environment,
    /// The innermost last.
    named_queries: &'r [NamedQuery<'r>],
    /// The FROM clause of a multi-insert.
    shared: Option<&'r multi_insert::Shared>,
    outer: Option<&'r Outer<'r>>,
    /// Whether the columns of the query just outside this one can be used here.
    correlating: bool,
}

/// A query that encloses the one being resolved.
struct Outer<'r> {
    plan: &'r LogicalPlan,
    scope: &'r Scope<'r>,
    next: Option<&'r Outer<'r>>,
}

impl<'r> Resolver<'r> {
    fn new(tables: &'r dyn Tables, environment: &'r Environment) -> Self {
        Self { tables, environment, named_queries: &[], shared: None, outer: None, correlating: false }
    }
}
