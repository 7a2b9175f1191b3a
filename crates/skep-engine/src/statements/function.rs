//! Macros, Java functions, and the files that a session adds.

use std::sync::Arc;

use itertools::Itertools;
use skep_error::{Error, Result};
use skep_hiveql::ast::{self, CreateFunction, FunctionStatement, ResourceCommand, ResourceKind, ResourceVerb};
use skep_warehouse::{Access, Function, TableName, Writer};

use super::show;
use crate::functions::Definition;
use crate::resolve::check_macro;
use crate::{Outcome, Session};

impl Session {
    /// As in Hive, a temporary function takes the place of another, and dropping one that is missing is no error.
    pub(super) fn on_function(&mut self, statement: &FunctionStatement) -> Result<Outcome> {
        match statement {
            FunctionStatement::CreateMacro { name, definition } => {
                check_macro(definition, &self.environment()?)?;
                let definition = self.admit_definition(Arc::clone(definition))?;
                self.functions.insert(name.name.clone(), Definition::Macro(definition));
            }
            FunctionStatement::Create(create) if create.temporary => {
                if !(create.if_not_exists && self.functions.contains_key(&create.name.table.name)) {
                    self.require_room_to_define()?;
                    let class = Definition::Class(create.class.value.trim().to_owned());
                    self.functions.insert(create.name.table.name.clone(), class);
                }
            }
            FunctionStatement::Create(create) => self.create_function(create)?,
            FunctionStatement::DropTemporary(name) => _ = self.functions.remove(&name.name),
            FunctionStatement::Drop { name, .. } => {
                let (name, writer) = self.lock_function(name)?;
                writer.publish(|change| {
                    change.drop_function(name);
                    Ok(())
                })?;
            }
            // Like each of these statements, it has made the session forget the catalog's functions.
            FunctionStatement::Reload => {}
        }
        Ok(Outcome::Done)
    }

    fn create_function(&self, create: &CreateFunction) -> Result<()> {
        let (name, writer) = self.lock_function(&create.name)?;
        self.scope().database_of(&create.name)?;
        if !create.replace && self.warehouse().catalog().functions()?.iter().any(|function| function.name == name) {
            let error = Error::already_exists(format!("the function {name} already exists")).at(create.name.span());
            return if create.if_not_exists { Ok(()) } else { Err(error.hint("drop it first")) };
        }
        let resources = create.resources.iter().map(|(kind, path)| (word(*kind).to_owned(), path.clone())).collect();
        writer.publish(|change| {
            change.put_function(Function { name, class: create.class.value.trim().to_owned(), resources });
            Ok(())
        })
    }

    fn lock_function(&self, name: &ast::TableName) -> Result<(TableName, Writer)> {
        let name = self.scope().permanent_name(name);
        // A table may have the same name, and be busy.
        let subject = TableName::new(&name.database, &format!("{}()", name.table));
        Ok((name, self.warehouse().write([subject], Access::Exclusive)?))
    }

    pub(super) fn show_functions(&self, pattern: Option<&str>) -> Result<Outcome> {
        show::names("tab_name", self.function_names()?, pattern)
    }

    pub fn function_names(&self) -> Result<Vec<String>> {
        let built_in = skep_functions::functions().map(|function| function.name.to_owned());
        let permanent = self.warehouse().catalog().functions()?.into_iter().map(|function| function.name.to_string());
        Ok(built_in.chain(permanent).chain(self.functions.keys().cloned()).sorted().dedup().collect())
    }

    /// `None` unless a statement has defined it.
    pub(super) fn describe_function(&self, name: &str) -> Result<Option<String>> {
        Ok(self.definition(name, &self.warehouse().catalog().functions()?).map(|definition| match definition {
            Definition::Macro(definition) => {
                format!("{name}({}) - A macro.", definition.parameters.iter().map(|it| &it.name).join(", "))
            }
            Definition::Class(class) => match self.warehouse().config().functions.get(&class) {
                Some(mapping) => format!("{name} - The class {class}, mapped to {mapping}"),
                None => format!("{name} - The class {class}."),
            },
        }))
    }

    /// Nothing is opened until a program runs, since most of these are for Java.
    pub(super) fn on_resources(&mut self, ResourceCommand { verb, kind, paths }: &ResourceCommand) -> Result<Outcome> {
        let resources = &mut self.programs.resources;
        let is_meant = |(own, path): &(ResourceKind, String)| own == kind && (paths.is_empty() || paths.contains(path));
        if *verb == ResourceVerb::List {
            return Outcome::lines(
                "resource",
                resources.iter().filter(|it| is_meant(it)).map(|(_, path)| path.clone()),
            );
        }
        resources.retain(|resource| !is_meant(resource));
        if *verb == ResourceVerb::Add {
            resources.extend(paths.iter().unique().map(|path| (*kind, path.clone())));
        }
        Ok(Outcome::Done)
    }
}

fn word(kind: ResourceKind) -> &'static str {
    match kind {
        ResourceKind::Jar => "jar",
        ResourceKind::File => "file",
        ResourceKind::Archive => "archive",
    }
}
