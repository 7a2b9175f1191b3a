//! CREATE, ALTER and DROP DATABASE.

use skep_error::{Error, Result};
use skep_hiveql::ast::{CreateDatabase, DatabaseChange, Ident};
use skep_warehouse::{Access, DEFAULT_DATABASE, Database, Subject, TableName, Writer};

use super::properties;
use crate::Outcome;
use crate::scope::Scope;

pub(super) fn create(scope: &Scope, create: &CreateDatabase) -> Result<Outcome> {
    // Asked before the lock too, so that IF NOT EXISTS does not wait for the jobs that write in the database.
    if is_there_already(scope, create)? {
        return Ok(Outcome::Done);
    }
    let (name, writer) = (&create.name, lock(scope, &create.name, &[])?);
    if is_there_already(scope, create)? {
        return Ok(Outcome::Done);
    }
    let mut database = Database { comment: create.comment.clone(), ..scope.warehouse.new_database(&name.name)? };
    database.properties.extend(properties::pairs(&create.properties));
    if let Some(location) = &create.location {
        database.location = scope.folder(location)?;
    }
    put(writer, database)
}

fn is_there_already(scope: &Scope, CreateDatabase { name, if_not_exists, .. }: &CreateDatabase) -> Result<bool> {
    match scope.warehouse.catalog().database(&name.name)? {
        Some(_) if !if_not_exists => Err(Error::already_exists(format!("the database {name} already exists"))
            .hint("write CREATE DATABASE IF NOT EXISTS to accept that")
            .at(name.span)),
        found => Ok(found.is_some()),
    }
}

pub(super) fn alter(scope: &Scope, name: &Ident, change: &DatabaseChange) -> Result<Outcome> {
    let writer = lock(scope, name, &[])?;
    let mut database = scope.named_database(name)?;
    match change {
        DatabaseChange::SetProperties(given) => database.properties.extend(properties::pairs(given)),
        DatabaseChange::SetOwner(owner) => database.owner = Some(super::upkeep::owner(owner)),
        DatabaseChange::SetLocation(location) => database.location = scope.folder(location)?,
    }
    put(writer, database)
}

pub(super) fn drop(scope: &Scope, name: &Ident, if_exists: bool, cascade: bool) -> Result<Outcome> {
    if name.name == DEFAULT_DATABASE {
        return Err(Error::invalid("the default database cannot be dropped").at(name.span));
    }
    let (writer, tables) = lock_with_tables(scope, name, cascade)?;
    if if_exists && scope.warehouse.catalog().database(&name.name)?.is_none() {
        return Ok(Outcome::Done);
    }
    let database = scope.named_database(name)?;
    let catalog = scope.warehouse.catalog();
    let functions = catalog.functions()?.into_iter().filter(|function| function.name.database == name.name);
    let mut others = catalog.view_names(&name.name)?.into_iter().chain(functions.map(|function| function.name.table));
    if let Some(other) = others.next().filter(|_| !cascade) {
        return Err(Error::refused(format!("the database {name} still holds views or functions, such as {other}"))
            .hint("add CASCADE to drop them with it")
            .at(name.span));
    }
    writer.publish(|change| {
        for table in tables.iter().chain(scope.temporary_tables_in(&name.name)) {
            change.drop_table(&scope.warehouse.table(table)?)?;
        }
        change.drop_database(&database);
        Ok(Outcome::Done)
    })
}

/// Which tables to lock is known only by listing them, so they are listed again under the locks.
fn lock_with_tables(scope: &Scope, name: &Ident, cascade: bool) -> Result<(Writer, Vec<TableName>)> {
    let mut locked = Vec::new();
    loop {
        let writer = lock(scope, name, &locked)?;
        let names = scope.warehouse.catalog().table_names(&name.name)?;
        let tables: Vec<_> = names.iter().map(|table| TableName::new(&name.name, table)).collect();
        if let (Some(table), false) = (tables.first(), cascade) {
            return Err(Error::refused(format!("the database {name} still holds tables, such as {table}"))
                .hint("add CASCADE to drop them with it")
                .at(name.span));
        }
        if tables == locked {
            return Ok((writer, tables));
        }
        locked = tables;
    }
}

fn lock(scope: &Scope, name: &Ident, tables: &[TableName]) -> Result<Writer> {
    let subjects = tables.iter().cloned().map(Subject::Table).chain([Subject::Database(name.name.clone())]);
    scope.warehouse.write(subjects, Access::Exclusive)
}

fn put(writer: Writer, database: Database) -> Result<Outcome> {
    writer.publish(|change| {
        change.put_database(database);
        Ok(Outcome::Done)
    })
}
