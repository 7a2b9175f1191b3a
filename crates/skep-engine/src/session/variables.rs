//! What SET and `${name}` do, and what expressions see of the settings.

use std::borrow::Cow;
use std::cell::Cell;

use skep_error::Result;
use skep_functions::{Allowance, Dialect, Environment};
use skep_hiveql::Unknown;

use crate::Session;
use crate::confinement::never;
use crate::settings::READ_MACHINE;

impl Session {
    /// Defines `${name}`. A name with one of Hive's prefixes, such as `hiveconf:`, is taken as it is.
    pub fn set_variable(&mut self, name: &str, value: &str) -> Result<()> {
        self.set_setting(&if name.contains(':') { name.to_owned() } else { format!("hivevar:{name}") }, value)
    }

    /// As `SET key=value` does.
    pub fn set_setting(&mut self, key: &str, value: &str) -> Result<()> {
        self.settings.set(key, value, self.dialect, self.warehouse.config())
    }

    /// Starts from the settings in the cluster's files, as Hive does. Those that skep cannot honour are passed over,
    /// since such a file is often a copy of all the defaults of some version.
    pub fn take_site_settings(&mut self) -> Result<()> {
        let (config, dialect) = (self.warehouse.config(), self.dialect);
        let mut honoured =
            config.hadoop.iter().filter(|(key, value)| crate::settings::is_honoured(key, value, dialect));
        honoured.try_for_each(|(key, value)| self.settings.set(key, value, dialect, config))
    }

    /// Whether a key has been set to this value, in any case.
    pub fn has_setting(&self, key: &str, value: &str) -> bool {
        self.settings.is(key, value)
    }

    /// Whether the headers of results have `table.column`.
    pub fn qualifies_names(&self) -> bool {
        self.dialect == Dialect::Hive && !self.has_setting("hive.resultset.use.unique.column.names", "false")
    }

    /// Leaves a variable with no value as it is written wherever that can do no harm, for Hive's own scripts.
    pub fn keep_harmless_variables(&mut self) {
        self.settings.unknown_variables = Unknown::KeptIfHarmless;
    }

    /// Has a partition key of text read as `__HIVE_DEFAULT_PARTITION__` where it was given NULL, for Hive's own scripts.
    pub fn name_default_partition(&mut self) {
        self.settings.names_default_partition = self.dialect == Dialect::Hive;
    }

    /// A statement's text with its variables replaced.
    pub fn substitute<'t>(&self, text: &'t str) -> Result<Cow<'t, str>> {
        self.check_length(text)?;
        if !self.settings.substitutes(self.dialect) {
            return Ok(Cow::Borrowed(text));
        }
        let asks_machine = Cell::new(false);
        let substituted = skep_hiveql::substitute(text, self.settings.unknown_variables, |name| {
            asks_machine.update(|asks| asks || self.settings.hides(name));
            self.settings.variable(name, self.dialect)
        });
        let text = substituted.map_err(|error| if asks_machine.get() { never(READ_MACHINE) } else { error })?;
        self.check_length(&text).map(|()| text)
    }

    /// What expressions see: the clock, the time zone and the database.
    pub fn environment(&self) -> Result<Environment> {
        Ok(Environment {
            user: skep_config::user_name(),
            client: self.confinement.map(|_| Allowance::default()),
            ..self.settings.environment(&self.database, self.dialect)?
        })
    }
}
