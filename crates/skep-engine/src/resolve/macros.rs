//! Calls of macros, and of the expressions that stand for Java functions.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::Expr;
use skep_error::{Error, Result};
use skep_functions::{Environment, Typed};
use skep_hiveql::ast;
use skep_types::HiveType;

use super::relation::NoTables;
use super::scope::Scope;
use super::table_function::as_table_call;
use super::{Resolver, plan};
use crate::error::from_datafusion;

/// An argument is copied to each use of its parameter, so a call within a call within a call multiplies.
const MAX_COPIED_NODES: usize = 100_000;
/// A long constant counts as several.
const BYTES_PER_NODE: usize = 1024;

/// The call that the body is, if it gives rows.
pub(super) fn table_call(definition: &ast::Macro) -> Option<&ast::Call> {
    as_table_call(&definition.body)
}

/// Finds the faults that a macro has whatever it is called with.
pub(crate) fn check_macro(definition: &ast::Macro, environment: &Environment) -> Result<()> {
    let column = |ast::Parameter { name, hive_type, .. }: &ast::Parameter| {
        let value = Typed::new(plan::reference(&name.name), hive_type.clone().unwrap_or(HiveType::String));
        (name.name.clone(), value)
    };
    let scope = Scope::new(None, definition.parameters.iter().map(column).collect());
    Resolver::new(&NoTables, environment).expr(&scope, &definition.body).map(drop)
}

impl Resolver<'_> {
    /// Lets `body` resolve the definition, which sees its parameters and nothing else.
    pub(super) fn expand<T>(
        self,
        name: &ast::Ident,
        definition: &ast::Macro,
        args: Vec<Typed>,
        body: impl FnOnce(Resolver, &Scope) -> Result<T>,
    ) -> Result<T> {
        let (wanted, given) = (definition.parameters.len(), args.len());
        if wanted != given {
            let plural = if wanted == 1 { "" } else { "s" };
            return Err(Error::invalid(format!("{name} takes {wanted} argument{plural}, not {given}")));
        }
        let (mut values, mut copied) = (Vec::new(), 0_usize);
        for (parameter, mut value) in definition.parameters.iter().zip(args) {
            if let Some(to) = &parameter.hive_type {
                value = self.cast(value, to).map_err(|error| error.context(format!("cannot call {name}")))?;
            }
            if parameter.uses > 1 {
                copied = copied.saturating_add(nodes(&value.expr)?.saturating_mul(parameter.uses));
            }
            values.push((parameter.name.name.clone(), value));
        }
        if copied > MAX_COPIED_NODES {
            let message = format!("written out, this call of {name} has more than {MAX_COPIED_NODES} parts");
            return Err(Error::unsupported(message).hint("compute its arguments in a subquery"));
        }
        let resolved = body(Resolver::new(&NoTables, self.environment), &Scope::new(None, values));
        resolved.map_err(|error| error.unplaced().context(format!("in {name}")))
    }
}

fn nodes(expr: &Expr) -> Result<usize> {
    let mut count = 0;
    let walk = expr.apply(|node| {
        count += 1 + node.as_literal().map_or(0, |constant| constant.size() / BYTES_PER_NODE);
        Ok(TreeNodeRecursion::Continue)
    });
    walk.map(|_| count).map_err(from_datafusion)
}
