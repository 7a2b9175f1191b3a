//! What the name of a function that is not built in stands for.

mod hive_classes;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use skep_error::{Error, Reason, Result};
use skep_functions::lookup;
use skep_hiveql::Reading;
use skep_hiveql::ast::{Macro, Meaning, Statement};
use skep_warehouse::Function;

use crate::Session;

/// The `[functions]` of the configuration.
pub(crate) type Mappings = BTreeMap<String, String>;

/// A session's own functions, which hide all others of their names.
pub(crate) type Functions = BTreeMap<String, Definition>;

#[derive(Clone)]
pub(crate) enum Definition {
    Macro(Arc<Macro>),
    /// A Java class, which is looked up only when it is called.
    Class(String),
}

impl Definition {
    pub(crate) fn meaning(&self, name: &str, mappings: &Mappings) -> Result<Meaning> {
        let class = match self {
            Self::Macro(definition) => return Ok(Meaning::Macro(Arc::clone(definition))),
            Self::Class(class) => class,
        };
        if let Some(mapping) = mappings.get(class) {
            let meaning = skep_hiveql::parse_mapping(mapping).and_then(|meaning| match &meaning {
                Meaning::BuiltIn(name) => lookup(name).map(|_| meaning),
                Meaning::Macro(_) => Ok(meaning),
            });
            let context = format!("cannot read the mapping of {class}, under [functions] in config.toml");
            return meaning.map_err(|error| error.unplaced().context(context).because(Reason::UnknownFunction));
        }
        hive_classes::built_in(class).map(|name| Meaning::BuiltIn(name.to_owned())).ok_or_else(|| {
            Error::unsupported(format!("{name} is the Java class {class}, and skep runs no Java"))
                .because(Reason::UnknownFunction)
                .suggest(class, mappings.keys())
                .hint(format!(
                    "say in SQL what it computes, with these lines in config.toml:\n[functions]\n{class:?} = \"(a, b) -> an expression of a and b\""
                ))
        })
    }
}

/// Any fault that is not a function's is one of syntax.
pub(crate) fn parse(text: &str, reading: Reading) -> Result<Statement> {
    skep_hiveql::parse_statement_with(text, reading).map_err(|error| {
        let reason = error.reason().unwrap_or(Reason::Syntax);
        error.because(reason)
    })
}

impl Session {
    pub(crate) fn parse(&self, text: &str) -> Result<Statement> {
        let is_fresh = Cell::new(false);
        let meaning = &|name: &str| {
            let mut permanent = self.permanent_functions.lock();
            let is_known = |known: &Vec<Function>| self.definition(name, known).is_some() || lookup(name).is_ok();
            if !permanent.as_ref().is_some_and(|known| is_fresh.get() || is_known(known)) {
                *permanent = Some(self.warehouse().catalog().functions()?);
                is_fresh.set(true);
            }
            let definition = self.definition(name, permanent.as_deref().unwrap_or_default());
            definition.map(|definition| definition.meaning(name, &self.warehouse().config().functions)).transpose()
        };
        let switches = self.dialect().switches();
        parse(
            text,
            Reading { keeps_zeros: switches.literals_keep_zeros, bare_intervals: !switches.spark_calendar, meaning },
        )
    }

    pub(crate) fn definition(&self, name: &str, permanent: &[Function]) -> Option<Definition> {
        let stored = || Some(Definition::Class(self.permanent_function(name, permanent)?.class.clone()));
        self.functions.get(name).cloned().or_else(stored)
    }

    /// The one that `name` or `database.name` means, unless a temporary one hides it. It hides a built-in one in turn,
    /// since skep has some that Hive lacks, and the user's function of such a name may do something else.
    pub(crate) fn permanent_function<'f>(&self, name: &str, permanent: &'f [Function]) -> Option<&'f Function> {
        let (database, own) = name.split_once('.').unwrap_or((&self.database, name));
        let is_meant = |function: &&Function| function.name.database == database && function.name.table == own;
        permanent.iter().find(is_meant).filter(|_| !self.functions.contains_key(name))
    }
}
