//! What a session would refuse whatever its warehouse holds.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use skep_config::Config;
use skep_error::{Reason, Result};
use skep_functions::{Dialect, lookup};
use skep_hiveql::ast::{FunctionStatement, Set, Statement};
use skep_hiveql::{Reading, Unknown};

use crate::functions::{self, Definition, Functions};
use crate::settings::{Settings, cluster, plain_key};
use crate::statements::check_storage;

/// Takes a script's statements in turn, and keeps only their settings, variables and functions.
pub struct Rehearsal {
    settings: Settings,
    dialect: Dialect,
    config: Config,
    /// Whether a statement has come that needs the warehouse, after which the configuration is fixed.
    has_begun: bool,
    /// Permanent ones too, without their database.
    functions: Functions,
    /// The permanent functions that its own statements have made, each with its class.
    created: BTreeMap<String, String>,
}

impl Rehearsal {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            settings: Settings::default(),
            dialect,
            config: Config::default(),
            has_begun: false,
            functions: Functions::new(),
            created: BTreeMap::new(),
        }
    }

    #[must_use]
    pub fn with_config(self, config: Config) -> Self {
        Self { config, ..self }
    }

    /// The configuration, with what the opening settings have changed.
    pub fn into_config(self) -> Config {
        self.config
    }

    /// Whether a statement that starts with this word may stand among the opening settings.
    pub fn prepares(first_word: &str) -> bool {
        ["set", "use", "add"].iter().any(|word| first_word.eq_ignore_ascii_case(word))
    }

    /// Takes the permanent functions that are known, each with its class.
    #[must_use]
    pub fn with_functions(self, permanent: BTreeMap<String, String>) -> Self {
        let functions = permanent.into_iter().map(|(name, class)| (name, Definition::Class(class)));
        Self { functions: functions.collect(), ..self }
    }

    /// The permanent functions that have been made since the last call.
    pub fn take_created_functions(&mut self) -> BTreeMap<String, String> {
        std::mem::take(&mut self.created)
    }

    /// As `SET key=value` does.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        if !self.has_begun {
            cluster::configure(&mut self.config, plain_key(key, self.dialect), value, self.dialect)
                .map_err(|error| error.because(Reason::Setting))?;
        }
        self.settings.set(key, value, self.dialect, &self.config)
    }

    /// `outside` is asked for the variables that have no value, and for all of the environment's.
    pub fn substitute<'t>(&self, text: &'t str, outside: impl Fn(&str) -> Option<String>) -> Result<Cow<'t, str>> {
        if !self.settings.substitutes(self.dialect) {
            return Ok(Cow::Borrowed(text));
        }
        skep_hiveql::substitute(text, Unknown::KeptIfHarmless, |name| {
            self.settings.variable(name, self.dialect).filter(|_| !name.starts_with("env:")).or_else(|| outside(name))
        })
    }

    /// Checks the syntax, the functions' names, the settings and the file formats.
    pub fn statement(&mut self, text: &str) -> Result<()> {
        self.has_begun |= !text.split_whitespace().next().is_none_or(Self::prepares);
        let defined = |name: &str| self.functions.get(name.rsplit('.').next().unwrap_or(name));
        let meaning = &|name: &str| defined(name).map(|it| it.meaning(name, &self.config.functions)).transpose();
        let statement = functions::parse(text, Reading { meaning, ..Reading::default() })?;
        // GROUP BY answers this one itself.
        for function in skep_hiveql::called_functions(text).iter().filter(|function| function.name != "grouping") {
            if defined(&function.name).is_none() {
                lookup(&function.name).map_err(|error| error.at(function.span))?;
            }
        }
        match &statement {
            Statement::Set(Set::Assign { key, value, span }) => self.set(key, value).map_err(|error| error.at(*span)),
            Statement::Reset(keys) => {
                self.settings.reset(keys);
                Ok(())
            }
            Statement::Function(FunctionStatement::CreateMacro { name, definition }) => {
                self.functions.insert(name.name.clone(), Definition::Macro(Arc::clone(definition)));
                Ok(())
            }
            Statement::Function(FunctionStatement::Create(create)) => {
                let (name, class) = (create.name.table.name.clone(), create.class.value.trim().to_owned());
                self.created.extend((!create.temporary).then(|| (name.clone(), class.clone())));
                self.functions.insert(name, Definition::Class(class));
                Ok(())
            }
            Statement::Function(FunctionStatement::DropTemporary(name)) => {
                self.functions.remove(&name.name);
                Ok(())
            }
            other => check_storage(other),
        }
    }
}
