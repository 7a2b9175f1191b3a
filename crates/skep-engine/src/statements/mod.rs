//! What each statement does.

mod alter_columns;
mod alter_partitions;
mod alter_table;
mod avro_schema;
mod buckets;
mod create_table;
mod database;
mod defaults;
mod describe;
mod drop;
mod explain;
mod function;
mod insert;
mod insert_database;
mod load_data;
mod multi_insert;
mod partition_spec;
mod properties;
mod repair;
mod rewrite;
mod set;
mod show;
mod show_create;
mod show_extended;
mod spark_table;
mod stored_view;
mod upkeep;
mod view;
mod view_text;
mod write_query;

use std::sync::Arc;

use skep_error::{Error, Result};
use skep_hiveql::ast::{Branch, Describe, Show, Statement, TableSource, ViewSource};
use skep_warehouse::Table;

use self::multi_insert::Target;
use crate::{Outcome, Session, jdbc, storage_clause};

impl Session {
    /// The table that a CREATE TABLE describes, for a caller that publishes it together with its rows.
    pub fn define_table(&self, statement: &str) -> Result<Table> {
        match skep_hiveql::parse_statement(statement)? {
            Statement::CreateTable(create) => create_table::define(&self.scope(), &create, None),
            _ => Err(Error::usage("expected CREATE TABLE")),
        }
    }

    pub(crate) fn dispatch(&mut self, statement: &Statement) -> Result<Outcome> {
        self.check_allowed(statement)?;
        if let Some(outcome) = self.on_temporaries(statement) {
            return outcome;
        }
        if matches!(statement, Statement::CreateTable(create) if create.temporary) {
            self.temporaries.make_room_for_tables(&Arc::clone(self.warehouse()))?;
        }
        if matches!(statement, Statement::Function(_) | Statement::DropDatabase { .. }) {
            *self.permanent_functions.get_mut() = None;
        }
        let scope = &self.scope();
        match statement {
            Statement::Query(query) => {
                let (relation, guard) = self.hold_query(query)?;
                self.rows(&relation, guard).map(Outcome::Rows)
            }
            Statement::Explain(statement) => self.explain(statement),
            Statement::Insert(insert) => self.insert(Target::Table(insert), &insert.query),
            Statement::InsertDirectory(insert) => self.insert(Target::Directory(insert), &insert.query),
            Statement::MultiInsert(insert) => self.multi_insert(insert),
            Statement::CreateStoredView(create) => self.create_stored_view(create),
            Statement::AlterView(alter) => self.alter_view(alter),
            Statement::Function(statement) => self.on_function(statement),
            Statement::Resource(command) => self.on_resources(command),
            Statement::Show(Show::Functions { pattern }) => self.show_functions(pattern.as_deref()),
            Statement::Show(show) => show::show(scope, show),
            Statement::Describe(Describe::Function(name)) if let Some(text) = self.describe_function(&name.name)? => {
                Outcome::lines("tab_name", [text])
            }
            Statement::Describe(describe) => describe::describe(scope, describe),
            Statement::CreateTable(create) => match &create.source {
                TableSource::Query(query) => self.create_table_as(&self.spelt_out(create)?, query),
                _ => create_table::create(scope, &self.spelt_out(create)?),
            },
            Statement::LoadData(load) => self.load(load),
            Statement::AlterTable(alter) if let Some(outcome) = self.alter_buckets(alter) => outcome,
            Statement::AlterTable(alter) => alter_table::alter(scope, alter),
            Statement::CreateView(create) => self.create_view(create),
            Statement::DropView { name, if_exists } => self.drop_view(name, *if_exists),
            Statement::Cache(name) => self.cache(name.as_ref()),
            Statement::Upkeep(upkeep) => self.upkeep(upkeep),
            Statement::Use(database) => self.use_database(database),
            Statement::Set(set) => self.set(set),
            Statement::Reset(keys) => {
                self.settings.reset(keys);
                Ok(Outcome::Done)
            }
            Statement::CreateDatabase(create) => database::create(scope, create),
            Statement::AlterDatabase { name, change } => database::alter(scope, name, change),
            Statement::DropDatabase { name, if_exists, cascade } => database::drop(scope, name, *if_exists, *cascade),
            Statement::DropTable { name, if_exists } => drop::drop_table(scope, name, *if_exists),
            Statement::Truncate { table, partition } => drop::truncate(scope, table, partition),
            Statement::Repair { table, add, drop } => repair::repair(scope, table, *add, *drop),
        }
    }
}

/// Refuses a file format, a SerDe or a JDBC option that skep does not have.
pub(crate) fn check_storage(statement: &Statement) -> Result<()> {
    match statement {
        Statement::CreateTable(create) => storage_clause::resolve(&create.storage).map(drop),
        Statement::InsertDirectory(insert) => storage_clause::resolve(&insert.storage).map(drop),
        Statement::MultiInsert(insert) => insert.branches.iter().try_for_each(|branch| match branch {
            Branch::Directory(insert) => storage_clause::resolve(&insert.storage).map(drop),
            Branch::Table(_) => Ok(()),
        }),
        Statement::CreateView(create) => match &create.source {
            ViewSource::Provider { provider, .. } if jdbc::is_named_by(provider) => {
                jdbc::Options::read(provider).map(drop)
            }
            _ => Ok(()),
        },
        _ => Ok(()),
    }
}
