//! How a kernel was made, so that another process can make it again.
//!
//! A kernel is a closure, which cannot be sent. But it follows from its [`Maker`], the types and the constants of that
//! maker's arguments, and the environment. So a maker must learn nothing else from its arguments.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::Arc;

use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, ScalarUDF, WindowFrame, col, lit};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_hiveql::ast::{BinaryOp, IntervalUnit, UnaryOp};
use skep_types::HiveType;

use super::Kernel;
use crate::scalar::collections;
use crate::scalar::session::{self, LocalFile};
use crate::{Environment, Over, Typed, cast, lookup, operators, store};

thread_local! {
    /// That of the next kernel that this thread makes.
    static NEXT: RefCell<Option<Origin>> = const { RefCell::new(None) };
}

/// A call that makes kernels. Where makers call each other, a kernel belongs to the innermost.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Maker {
    Scalar(Cow<'static, str>),
    Table(Cow<'static, str>),
    /// An aggregate or a window function, and its last step.
    Deferred {
        name: Cow<'static, str>,
        distinct: bool,
    },
    Cast(HiveType),
    Store(String, HiveType),
    Unary(UnaryOp),
    Binary(BinaryOp),
    BetweenOnce,
    Interval(IntervalUnit),
    Subscript,
    Structure(Vec<String>),
    Field(String),
    FieldAt(usize, HiveType),
    InFile(Arc<LocalFile>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Recipe {
    maker: Maker,
    /// The type of each argument, and whether it is the next of `constants`.
    args: Vec<(HiveType, bool)>,
    #[serde(skip)]
    pub constants: Vec<ScalarValue>,
    env: Option<Environment>,
}

/// One of the kernels that a recipe makes.
#[derive(Debug, Clone)]
pub(crate) struct Origin {
    pub recipe: Arc<Recipe>,
    pub number: usize,
}

impl Maker {
    /// The origin of the first kernel that is made of these arguments.
    pub(crate) fn of<'a>(self, args: impl IntoIterator<Item = &'a Typed>, env: Option<&Environment>) -> Origin {
        let mut recipe = Recipe { maker: self, args: Vec::new(), constants: Vec::new(), env: env.cloned() };
        for arg in args {
            recipe.args.push((arg.hive_type.clone(), arg.constant().is_some()));
            recipe.constants.extend(arg.constant().cloned());
        }
        Origin { recipe: Arc::new(recipe), number: 0 }
    }
}

impl Origin {
    /// Gives this origin to the first kernel that `make` makes, and counts on from there.
    pub(crate) fn making<T>(self, make: impl FnOnce() -> T) -> T {
        let outer = NEXT.replace(Some(self));
        let made = make();
        NEXT.set(outer);
        made
    }

    /// That of the next kernel, for a maker that goes on later.
    pub(crate) fn pending() -> Option<Self> {
        NEXT.with_borrow(Clone::clone)
    }

    pub(super) fn take() -> Option<Self> {
        let taken = Self::pending()?;
        NEXT.set(Some(Self { number: taken.number + 1, ..taken.clone() }));
        Some(taken)
    }

    pub(crate) fn of(function: &ScalarUDF) -> Option<&Self> {
        function.inner().downcast_ref::<Kernel>()?.origin.as_ref()
    }

    /// The kernel, made again.
    pub(crate) fn replay(&self) -> Result<Arc<ScalarUDF>> {
        let is_same = |other: &Self| {
            let (own, others) = (&*self.recipe, &*other.recipe);
            (self.number, &own.maker, &own.args, &own.constants)
                == (other.number, &others.maker, &others.args, &others.constants)
        };
        let mut found = None;
        for made in self.recipe.follow()? {
            let search = made.apply(|part| match part {
                Expr::ScalarFunction(call) if Self::of(&call.func).is_some_and(is_same) => {
                    found = Some(Arc::clone(&call.func));
                    Ok(TreeNodeRecursion::Stop)
                }
                _ => Ok(TreeNodeRecursion::Continue),
            });
            search.map_err(Error::internal)?;
        }
        found.ok_or_else(|| Error::internal("its recipe does not make it again"))
    }
}

impl Recipe {
    /// What the maker gives when columns stand in for the arguments that are not constant.
    fn follow(&self) -> Result<Vec<Expr>> {
        let (column, mut constants) = (col("column"), self.constants.iter());
        let stand_in = |(hive_type, is_constant): &(HiveType, bool)| {
            let constant = is_constant.then(|| constants.next()).flatten();
            Typed::new(constant.map_or_else(|| column.clone(), |value| lit(value.clone())), hive_type.clone())
        };
        let args = self.args.iter().map(stand_in).collect_vec();
        let incomplete = || Error::internal("its recipe is incomplete");
        let arg = |index: usize| args.get(index).cloned().ok_or_else(incomplete);
        let env = || self.env.as_ref().ok_or_else(incomplete);
        let value = match &self.maker {
            Maker::Scalar(name) => lookup(name)?.scalar(args, env()?),
            Maker::Table(name) => return Ok(vec![lookup(name)?.table(args, env()?)?.list]),
            Maker::Deferred { name, distinct } => {
                // Every aggregate can have a window, which changes no kernel.
                let frame = WindowFrame::new(None);
                let over = Over { partition_by: Vec::new(), order_by: Vec::new(), frame, ignore_nulls: false };
                let deferred = lookup(name)?.window(args, *distinct, over, env()?)?;
                return Ok([vec![deferred.finish(&[column])?.expr], deferred.calls].concat());
            }
            Maker::Cast(to) => cast(arg(0)?, to, env()?),
            Maker::Store(name, to) => store(arg(0)?, name, to, env()?),
            Maker::Unary(op) => operators::unary(*op, arg(0)?, env()?),
            Maker::Binary(op) => operators::binary(*op, arg(0)?, arg(1)?, env()?),
            Maker::BetweenOnce => operators::between_once(arg(0)?, arg(1)?, arg(2)?, env()?),
            Maker::Interval(unit) => operators::interval(arg(0)?, *unit, env()?),
            Maker::Subscript => collections::subscript(arg(0)?, arg(1)?, env()?),
            Maker::Structure(names) => collections::structure(names.iter().cloned().zip(args).collect()),
            Maker::Field(name) => collections::field(arg(0)?, name),
            Maker::FieldAt(index, hive_type) => collections::field_at(column, *index, hive_type.clone()),
            Maker::InFile(file) => session::is_line(column, Arc::clone(file)),
        };
        Ok(vec![value?.expr])
    }
}
