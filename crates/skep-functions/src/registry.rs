//! The functions that a statement may call. No other name reaches DataFusion.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use skep_error::{Error, Reason, Result};

use crate::call::Call;
use crate::kernel::Maker;
use crate::operators::named;
use crate::window::WindowCall;
use crate::{Deferred, Environment, Generator, Over, Typed, aggregate, scalar, table, window};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FunctionKind {
    Scalar,
    /// Also usable with `OVER`.
    Aggregate,
    /// Needs `OVER`.
    Window,
    /// Gives any number of rows for each row.
    Table,
}

#[derive(Debug, Clone, Copy)]
pub struct Function {
    pub name: &'static str,
    /// Such as `text, start[, length]`. This also sets how many arguments are accepted.
    parameters: &'static str,
    pub description: &'static str,
    builder: Builder,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Builder {
    Scalar(fn(Call) -> Result<Typed>),
    Aggregate(fn(Call) -> Result<aggregate::AggregateCall>),
    Window(fn(Call) -> Result<WindowCall>),
    Table(fn(Call) -> Result<Generator>),
}

/// A line of a list of functions: the signature, with `|` between names that mean the same, and a description.
pub(crate) type Entry = (&'static str, &'static str, Builder);

#[rustfmt::skip]
const HIVES_OWN: [&str; 13] = [
    "assert_true_oom", "bloom_filter", "cardinality_violation", "compute_stats", "current_authorizer", "current_groups",
    "enforce_constraint", "get_splits", "in_bloom_filter", "internal_interval", "restrict_information_schema",
    "sq_count_check", "to_epoch_milli",
];

static FUNCTIONS: LazyLock<BTreeMap<&str, Function>> = LazyLock::new(|| {
    let lists = scalar::LISTS.iter().chain([
        &aggregate::FUNCTIONS,
        &aggregate::statistics::FUNCTIONS,
        &window::FUNCTIONS,
        &table::FUNCTIONS,
    ]);
    let functions = lists.copied().flatten().flat_map(|&(signature, description, builder)| {
        let (names, parameters) = signature.trim_end_matches(')').split_once('(').unwrap_or((signature, ""));
        names.split('|').map(move |name| (name, Function { name, parameters, description, builder }))
    });
    functions.collect()
});

static OPERATORS: LazyLock<BTreeMap<&str, Function>> = LazyLock::new(|| {
    let operators = named::OPERATORS.iter().flat_map(|&(names, parameters, build)| {
        let (description, builder) = ("An operator or a cast, called by its name.", Builder::Scalar(build));
        names.iter().map(move |&name| (name, Function { name, parameters, description, builder }))
    });
    operators.collect()
});

/// The function of this name, in any case.
pub fn lookup(name: &str) -> Result<&'static Function> {
    let lower = name.to_lowercase();
    FUNCTIONS.get(lower.as_str()).or_else(|| OPERATORS.get(lower.as_str())).ok_or_else(|| match lower.as_str() {
        lower if HIVES_OWN.contains(&lower) => {
            Error::unsupported(format!("{lower} belongs to Hive's own workings, and is not supported"))
        }
        _ => Error::not_found(format!("there is no function `{name}`"))
            .because(Reason::UnknownFunction)
            .suggest(name, FUNCTIONS.keys()),
    })
}

/// Every function but the operators, by name.
pub fn functions() -> impl Iterator<Item = &'static Function> {
    FUNCTIONS.values()
}

impl Function {
    pub fn kind(&self) -> FunctionKind {
        match self.builder {
            Builder::Scalar(_) => FunctionKind::Scalar,
            Builder::Aggregate(_) => FunctionKind::Aggregate,
            Builder::Window(_) => FunctionKind::Window,
            Builder::Table(_) => FunctionKind::Table,
        }
    }

    /// Such as `substr(text, start[, length])`.
    pub fn signature(&self) -> String {
        format!("{}({})", self.name, self.parameters)
    }

    pub fn scalar(&self, args: Vec<Typed>, env: &Environment) -> Result<Typed> {
        let Builder::Scalar(build) = self.builder else { return Err(self.misplaced()) };
        let value =
            Maker::Scalar(self.name.into()).of(&args, Some(env)).making(|| build(Call::new(self, args, env)?))?;
        env.client.iter().try_for_each(|allowance| allowance.charge(&value))?;
        Ok(value)
    }

    /// `count(*)` is `count` with no arguments.
    pub fn aggregate(&self, args: Vec<Typed>, distinct: bool, env: &Environment) -> Result<Deferred> {
        let Builder::Aggregate(build) = self.builder else { return Err(self.misplaced()) };
        let call = Call::new(self, args, env)?.distinct(distinct);
        if aggregate::is_quotient(&call) {
            return aggregate::quotient(&call);
        }
        self.deferring(call, |call| Ok(build(call)?.grouped()))
    }

    /// A window function or an aggregate, with `OVER`.
    pub fn window(&self, args: Vec<Typed>, distinct: bool, over: Over, env: &Environment) -> Result<Deferred> {
        let call = Call::new(self, args, env)?.distinct(distinct);
        self.deferring(call, |call| match self.builder {
            Builder::Aggregate(build) => build(call)?.windowed().over(self, over),
            Builder::Window(_) if distinct => Err(Error::invalid(format!("{} does not take DISTINCT", self.name))),
            Builder::Window(build) => build(call)?.over(self, over),
            Builder::Scalar(_) | Builder::Table(_) => Err(self.misplaced()),
        })
    }

    fn deferring(&self, call: Call, make: impl FnOnce(Call) -> Result<Deferred>) -> Result<Deferred> {
        let maker = Maker::Deferred { name: self.name.into(), distinct: call.distinct };
        maker.of(&call.args, Some(call.env)).making(|| make(call))
    }

    pub fn table(&self, args: Vec<Typed>, env: &Environment) -> Result<Generator> {
        let Builder::Table(build) = self.builder else { return Err(self.misplaced()) };
        Maker::Table(self.name.into()).of(&args, Some(env)).making(|| build(Call::new(self, args, env)?))
    }

    pub(crate) fn parameter_names(&self) -> impl Iterator<Item = &'static str> {
        names_in(self.parameters)
    }

    /// The fewest arguments, and the most if there is a most.
    pub(crate) fn arity(&self) -> (usize, Option<usize>) {
        let required = names_in(self.parameters.split('[').next().unwrap_or_default()).count();
        (required, (!self.parameters.contains("...")).then(|| self.parameter_names().count()))
    }

    fn misplaced(&self) -> Error {
        Error::invalid(format!("{} is {} function, and cannot be used here", self.name, self.kind().with_article()))
    }
}

fn names_in(parameters: &str) -> impl Iterator<Item = &str> {
    parameters.split([',', ' ', '[', ']', '.']).filter(|name| !name.is_empty())
}

impl FunctionKind {
    fn with_article(self) -> String {
        format!("{} {self}", if self == Self::Aggregate { "an" } else { "a" })
    }
}

impl fmt::Display for FunctionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scalar => "scalar",
            Self::Aggregate => "aggregate",
            Self::Window => "window",
            Self::Table => "table",
        })
    }
}
