//! Copying definitions from one catalog to another, and the files too if asked. The source is never changed.

mod files;
mod sameness;
mod table;

use std::collections::BTreeMap;
use std::sync::Arc;

use skep_config::{Config, Hadoop, Origin};
use skep_engine::Progress;
use skep_error::{Error, Kind, Result};
use skep_warehouse::{Access, Change, Database, Function, Location, Subject, TableName, View, Warehouse};

pub struct CatalogCopy<'a> {
    pub source: &'a Arc<Warehouse>,
    pub target: &'a Arc<Warehouse>,
    /// Databases, each with one name in it or with all. Empty for everything.
    pub names: Vec<(String, Option<String>)>,
    /// Whether each table gets files of its own. If not, the copy is an external table over the source's files.
    pub with_files: bool,
    /// Whether what the target defines or holds differently gives way.
    pub replace: bool,
    pub dry_run: bool,
    pub progress: &'a Progress,
}

/// A database, a table, a view or a function, and what became of it, or would in a dry run.
pub struct Item {
    pub kind: &'static str,
    pub name: String,
    pub outcome: Result<Carried>,
}

#[derive(Debug, Default)]
pub struct Carried {
    pub action: Action,
    pub partitions: u64,
    pub files: u64,
    pub bytes: u64,
    pub cursors: u64,
    pub notes: Vec<String>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    #[default]
    Unchanged,
    Created,
    /// It was there, and gained partitions, files or cursors.
    Extended,
    Replaced,
}

/// The names that are wanted from one database.
#[derive(Default)]
struct Wanted {
    tables: Vec<TableName>,
    views: Vec<TableName>,
    functions: Vec<Function>,
}

/// The configurations of the two catalogs. `uri` names a metastore in place of the one in force.
pub fn embedded_and_metastore(config: &Config, uri: Option<&str>) -> Result<[Config; 2]> {
    let mut embedded = config.clone();
    // Both warehouses are meant, so it is no accident that the environment points away from one that is in use.
    embedded.origins.files.iter_mut().for_each(|(_, named_by)| *named_by = Origin::ConfigToml);
    let mut metastore = embedded.clone();
    // The store that comes with a cluster's metastore is not where the embedded catalog keeps its tables.
    if embedded.catalog.uri.take().is_some() && config.origins.store != Origin::ConfigToml {
        (embedded.storage.default, embedded.storage.warehouse) = (None, None);
    }
    uri.map_or(Ok(()), |uri| metastore.set(Hadoop::METASTORE, uri, "--metastore"))?;
    if metastore.catalog.uri.is_none() {
        return Err(Error::usage("no metastore is configured")
            .hint("add --metastore thrift://HOST:9083, or set HIVE_CONF_DIR to the folder with hive-site.xml"));
    }
    Ok([embedded, metastore])
}

impl CatalogCopy<'_> {
    /// Publishes each item whole or not at all, and reports it. One that fails does not stop the others.
    pub fn run(&self, report: &mut dyn FnMut(Item)) -> Result<()> {
        let (wanted, target_functions) = (self.wanted()?, self.target.catalog().functions()?);
        for (name, wanted) in wanted {
            let (outcome, database) = match self.copy_database(&name) {
                Ok((carried, database)) => (Ok(carried), Some(database)),
                Err(error) => (Err(error), self.target.catalog().database(&name)?),
            };
            self.settle(Item { kind: "database", name: name.clone(), outcome }, report)?;
            let mut copy = |kind, name: &TableName, copy: &dyn Fn(&Database) -> Result<Carried>| {
                let outcome = database.as_ref().map_or_else(|| Err(Error::refused("its database is not copied")), copy);
                self.settle(Item { kind, name: name.to_string(), outcome }, report)
            };
            for function in &wanted.functions {
                copy("function", &function.name, &|_| self.copy_function(function, &target_functions))?;
            }
            for name in &wanted.tables {
                copy("table", name, &|database| self.copy_table(name, database))?;
            }
            for name in &wanted.views {
                copy("view", name, &|_| self.copy_view(name))?;
            }
        }
        Ok(())
    }

    /// Stops the copy if a catalog has gone, rather than let each item that is left wait for it.
    fn settle(&self, item: Item, report: &mut dyn FnMut(Item)) -> Result<()> {
        let is_external = item.outcome.as_ref().is_err_and(|error| error.kind() == Kind::External);
        self.progress.check()?;
        report(item);
        if is_external {
            self.source.catalog().database_names()?;
            self.target.catalog().database_names()?;
        }
        Ok(())
    }

    /// A name that the source lacks fails here, before anything is copied.
    fn wanted(&self) -> Result<BTreeMap<String, Wanted>> {
        let catalog = self.source.catalog();
        let mut asked = BTreeMap::<_, Vec<_>>::new();
        self.names.iter().for_each(|(database, name)| asked.entry(database.clone()).or_default().push(name.as_ref()));
        if asked.is_empty() {
            asked.extend(catalog.database_names()?.into_iter().map(|database| (database, vec![None])));
        }
        let functions = catalog.functions()?;
        let of_database = |(database, asked): (String, Vec<Option<&String>>)| {
            self.source.database(&database)?;
            let (tables, views) = (catalog.table_names(&database)?, catalog.view_names(&database)?);
            let functions = || functions.iter().filter(|function| function.name.database == database);
            let known = || tables.iter().chain(&views).chain(functions().map(|function| &function.name.table));
            if let Some(name) = asked.iter().flatten().find(|name| !known().any(|known| known == **name)) {
                let error = Error::not_found(format!("the source has no table, view or function {database}.{name}"));
                return Err(error.suggest(name, known()));
            }
            let is_asked = |name: &&String| asked.contains(&None) || asked.contains(&Some(name));
            let names =
                |names: &[String]| names.iter().filter(is_asked).map(|it| TableName::new(&database, it)).collect();
            let functions = functions().filter(|function| is_asked(&&function.name.table)).cloned().collect();
            Ok((database.clone(), Wanted { tables: names(&tables), views: names(&views), functions }))
        };
        asked.into_iter().map(of_database).collect()
    }

    /// One that the target has keeps its folder, which only says where new tables go.
    fn copy_database(&self, name: &str) -> Result<(Carried, Database)> {
        let source = self.source.database(name)?;
        self.publish(Subject::Database(name.to_owned()), || {
            let old = self.target.catalog().database(name)?;
            let location = match &old {
                Some(old) => old.location.clone(),
                None if self.with_files || self.check_reachable(&source.location).is_err() => {
                    self.target.new_database(name)?.location
                }
                None => source.location.clone(),
            };
            let action = self.decide(old.as_ref().map(|old| sameness::of_databases(&source, old)))?;
            let database = Database { location, ..source.clone() };
            let put = database.clone();
            let describe = move |change: &mut Change| {
                change.put_database(put);
                Ok(())
            };
            Ok((action, describe, (Carried { action, ..Carried::default() }, database)))
        })
    }

    fn copy_view(&self, name: &TableName) -> Result<Carried> {
        let view =
            self.source.catalog().view(name)?.ok_or_else(|| Error::not_found("it has been dropped meanwhile"))?;
        self.publish(name.clone().into(), || {
            let old = self.target.catalog().view(name)?;
            if old.is_none() && self.target.catalog().table(name)?.is_some() {
                return Err(
                    Error::already_exists("the target has a table of that name").hint("drop or rename one of them")
                );
            }
            let action = self.decide(old.as_ref().map(|old| sameness::of_views(&view, old)))?;
            let view = View { properties: sameness::lasting(&view.properties), ..view.clone() };
            Ok((action, |change: &mut Change| change.put_view(view), Carried { action, ..Carried::default() }))
        })
    }

    fn copy_function(&self, function: &Function, known: &[Function]) -> Result<Carried> {
        self.publish(Subject::Database(function.name.database.clone()), || {
            let old = known.iter().find(|old| old.name == function.name);
            let action = self.decide(old.map(|old| (old != function).then_some("class or resources")))?;
            let is_lost =
                |address: &&String| self.source.locate(address).is_ok_and(|at| self.check_reachable(&at).is_err());
            let lost = function.resources.iter().map(|(_, address)| address).filter(is_lost);
            let notes = lost.map(|address| format!("Hive needs {address}, which is not copied")).collect();
            let describe = |change: &mut Change| {
                change.put_function(function.clone());
                Ok(())
            };
            Ok((action, describe, Carried { action, notes, ..Carried::default() }))
        })
    }

    /// Plans under the subject's lock, and publishes the plan if it changes anything.
    fn publish<T, D: FnOnce(&mut Change) -> Result<()>>(
        &self,
        subject: Subject,
        plan: impl FnOnce() -> Result<(Action, D, T)>,
    ) -> Result<T> {
        let writer = (!self.dry_run).then(|| self.target.write([subject], Access::Exclusive)).transpose()?;
        let (action, describe, outcome) = plan()?;
        writer.filter(|_| action != Action::Unchanged).map(|writer| writer.publish(describe)).transpose()?;
        Ok(outcome)
    }

    /// `difference` is `None` if the target lacks the thing, and otherwise what differs, if anything does.
    fn decide(&self, difference: Option<Option<&str>>) -> Result<Action> {
        match difference {
            None => Ok(Action::Created),
            Some(None) => Ok(Action::Unchanged),
            Some(Some(_)) if self.replace => Ok(Action::Replaced),
            Some(Some(what)) => {
                Err(Error::already_exists(format!("the target has it already, and differs in its {what}"))
                    .hint("add --replace to make it as it is in the source"))
            }
        }
    }

    /// Refuses a folder that a metastore's other users could not read. One that keeps its own files in `file://` is
    /// taken to be on this machine.
    fn check_reachable(&self, folder: &Location) -> Result<()> {
        let is_metastore = self.target.config().catalog.uri.is_some();
        if is_metastore && !folder.is_shared() && !(folder.is_local() && self.target.folder()?.is_local()) {
            return Err(Error::refused(format!("its files are on this machine alone, in {folder}"))
                .hint("add --with-files to copy them into the metastore's warehouse"));
        }
        Ok(())
    }
}
