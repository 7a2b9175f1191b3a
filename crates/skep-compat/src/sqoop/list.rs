//! `sqoop list-databases` and `sqoop list-tables`.

use skep_config::Config;
use skep_databases::Source;
use skep_error::Result;

use super::line::{Arguments, Tool};
use super::login::Login;

pub(super) struct List {
    login: Login,
    names: fn(&Source) -> Result<Vec<String>>,
}

impl List {
    pub(super) fn read(arguments: &Arguments) -> Result<Self> {
        let names = if arguments.tool == Tool::ListDatabases { Source::databases } else { Source::tables_and_views };
        Ok(Self { login: Login::read(arguments)?, names })
    }

    pub(super) fn run(self, config: &Config) -> Result<()> {
        let source = Source::connect(&self.login.connection(config)?)?;
        (self.names)(&source)?.iter().try_for_each(skep_terminal::print)
    }
}
