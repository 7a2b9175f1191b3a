//! `sqoop create-hive-table`.

use skep_databases::{Relation, Source};
use skep_engine::Session;
use skep_error::{Error, Result};
use skep_jobs::transfer::Creation;
use skep_warehouse::Access;

use super::hive::HiveTarget;
use super::types::Types;
use super::typing::Typing;
use crate::sqoop::line::{Arguments, Flag};
use crate::sqoop::log;
use crate::sqoop::login::Login;

pub(crate) struct CreateHiveTable {
    login: Login,
    source: String,
    types: Types,
    target: HiveTarget,
}

impl CreateHiveTable {
    pub(crate) fn read(arguments: &Arguments) -> Result<Self> {
        Ok(Self {
            login: Login::read(arguments)?,
            source: arguments.required(Flag::Table)?.to_owned(),
            types: Types::read(arguments)?,
            target: HiveTarget::of_hive(arguments)?,
        })
    }

    pub(crate) fn run(&self, session: &Session) -> Result<()> {
        let (warehouse, name) = (session.warehouse(), &self.target.name);
        let connection = self.login.connection(warehouse.config())?;
        let description = Source::connect(&connection)?.describe(&Relation::Table(self.source.clone()).into())?;
        let table = self.target.define(session, &Typing::new(&self.types, &description, &connection, session)?)?;
        let writer = warehouse.write([name.clone()], Access::Exclusive)?;
        if warehouse.catalog().table(name)?.is_none() {
            writer.publish(|change| change.put_table(table))?;
        } else if let Some(Creation::New(_)) = self.target.creation.map(|creation| creation(table)) {
            return Err(Error::already_exists(format!("the table {name} already exists")));
        }
        log::info("hive.HiveImport", "Hive import complete.");
        Ok(())
    }
}
