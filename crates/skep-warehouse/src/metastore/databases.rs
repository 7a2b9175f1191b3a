//! Databases, their functions, and owners.

use skep_error::Result;

use super::{Metastore, wire};
use crate::stamps::seconds_now;
use crate::{Database, Function, Owner, TableName};

/// The server numbers each of these from 1.
const OWNER_KINDS: [&str; 3] = ["USER", "ROLE", "GROUP"];
const RESOURCE_KINDS: [&str; 3] = ["jar", "file", "archive"];
const JAVA: i32 = 1;

fn word_of(number: i32, words: [&str; 3]) -> String {
    (1..).zip(words).find(|(it, _)| *it == number).map_or(words[0], |(_, word)| word).to_owned()
}

fn number_of(word: &str, words: [&str; 3]) -> i32 {
    (1..).zip(words).find(|(_, it)| it.eq_ignore_ascii_case(word)).map_or(1, |(number, _)| number)
}

pub(super) fn read_owner(name: Option<&String>, kind: Option<i32>) -> Option<Owner> {
    Some(Owner { name: name?.clone(), kind: word_of(kind.unwrap_or(1), OWNER_KINDS) })
}

/// What has no owner yet becomes the user's, as in Hive.
pub(super) fn write_owner(owner: Option<&Owner>, name: &mut Option<String>, kind: &mut Option<i32>) {
    match owner {
        Some(owner) => (*name, *kind) = (Some(owner.name.clone()), Some(number_of(&owner.kind, OWNER_KINDS))),
        None if name.is_none() => (*name, *kind) = (Some(skep_config::user_name()), Some(1)),
        None => {}
    }
}

impl Metastore {
    pub(super) fn read_database(&self, stored: &wire::Database) -> Result<Database> {
        Ok(Database {
            name: stored.name.to_lowercase(),
            location: self.read_location(Some(&stored.location))?,
            comment: stored.description.clone(),
            properties: stored.parameters.clone(),
            owner: read_owner(stored.owner.as_ref(), stored.owner_type),
        })
    }

    pub(super) fn written_database(&self, stored: Option<&wire::Database>, new: &Database) -> wire::Database {
        let mut written = stored.cloned().unwrap_or_default();
        if self.read_location(Some(&written.location)).ok().as_ref() != Some(&new.location) {
            written.location = self.location_text(&new.location);
        }
        write_owner(new.owner.as_ref(), &mut written.owner, &mut written.owner_type);
        let Database { name, comment, properties, .. } = new.clone();
        wire::Database { name, description: comment, parameters: properties, ..written }
    }

    pub(super) fn put_database(&self, database: &Database) -> Result<()> {
        let stored = self.client.database(&database.name)?;
        let written = self.written_database(stored.as_ref(), database);
        match stored {
            None => self.client.run("create_database", &[&written], &[]),
            Some(stored) if stored == written => Ok(()),
            Some(_) => self.client.run("alter_database", &[&database.name, &written], &[]),
        }
    }

    pub(super) fn drop_database(&self, name: &str) -> Result<()> {
        // The server would throw a NullPointerException.
        if self.client.database(name)?.is_none() {
            return Ok(());
        }
        let (all, views) = (self.client.table_names(name)?, self.client.view_names(name)?);
        let is_in_the_way = |table: &String| !views.contains(table) && !super::probes::is_probe(table);
        if all.iter().any(is_in_the_way) {
            return Ok(());
        }
        all.iter().try_for_each(|view| self.client.drop_table(&TableName::new(name, view)))?;
        let mut functions = self.read_functions()?.into_iter().filter(|function| function.name.database == name);
        functions.try_for_each(|function| self.drop_function(&function.name))?;
        self.client.drop_database(name)
    }

    fn stored_functions(&self) -> Result<Vec<wire::Function>> {
        let found: Option<wire::FoundFunctions> = self.client.call("get_all_functions", &[], &[])?;
        Ok(found.unwrap_or_default().functions)
    }

    pub(super) fn read_functions(&self) -> Result<Vec<Function>> {
        let functions =
            self.stored_functions()?.into_iter().filter(|stored| !super::probes::is_probe(&stored.name)).map(
                |stored| Function {
                    name: TableName::new(&stored.database, &stored.name),
                    class: stored.class,
                    resources: stored
                        .resources
                        .into_iter()
                        .map(|it| (word_of(it.kind, RESOURCE_KINDS), it.address))
                        .collect(),
                },
            );
        let mut functions: Vec<_> = functions.collect();
        functions.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(functions)
    }

    pub(super) fn stored_function(&self, name: &TableName) -> Result<Option<wire::Function>> {
        Ok(self.stored_functions()?.into_iter().find(|it| TableName::new(&it.database, &it.name) == *name))
    }

    pub(super) fn put_function(&self, function: &Function) -> Result<()> {
        let stored = self.stored_function(&function.name)?;
        let written = written_function(stored.as_ref(), function);
        match stored {
            Some(stored) if stored == written => return Ok(()),
            // The server's alter_function can leave the old resources.
            Some(_) => self.drop_function(&function.name)?,
            None => {}
        }
        self.client.run("create_function", &[&written], &[])
    }

    pub(super) fn drop_function(&self, name: &TableName) -> Result<()> {
        self.client.run("drop_function", &[&name.database, &name.table], &[1])
    }
}

pub(super) fn written_function(stored: Option<&wire::Function>, new: &Function) -> wire::Function {
    let old = stored.cloned().unwrap_or_else(|| wire::Function {
        name: new.name.table.clone(),
        database: new.name.database.clone(),
        owner: Some(skep_config::user_name()),
        owner_type: 1,
        created: seconds_now() as i32,
        language: JAVA,
        ..Default::default()
    });
    let resource = |(kind, address): &(String, String)| wire::Resource {
        kind: number_of(kind, RESOURCE_KINDS),
        address: address.clone(),
        ..Default::default()
    };
    wire::Function { class: new.class.clone(), resources: new.resources.iter().map(resource).collect(), ..old }
}
