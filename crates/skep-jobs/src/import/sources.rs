//! Which tables an import reads, and where each goes.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_config::Connection;
use skep_databases::{Description, Relation, Selection, Source};
use skep_error::{Error, Excerpt, Result};
use skep_warehouse::TableName;

use super::{Import, Sources};

/// What `--into` names.
pub(super) struct Target {
    pub(super) database: String,
    table: Option<String>,
}

impl Target {
    pub(super) fn parse(job: &Import) -> Result<Self> {
        let name = skep_hiveql::parse_table_name(&job.into);
        let name = name.map_err(|error| error.within(Excerpt::of_flag("--into", &job.into)))?;
        Ok(match name.database {
            Some(database) => Self { database: database.name, table: Some(name.table.name) },
            None => Self { database: name.table.name, table: None },
        })
    }

    /// Where a source of this name goes.
    pub(super) fn table_for(&self, name: &str) -> TableName {
        TableName::new(&self.database, self.table.as_deref().unwrap_or(name))
    }

    pub(super) fn check(&self, sources: &Sources) -> Result<()> {
        let database = &self.database;
        match (sources, &self.table) {
            (Sources::Query(_), None) => {
                Err(Error::usage("a query needs a table to go into").hint(format!("write --into {database}.TABLE")))
            }
            (Sources::AllTables, Some(_)) => Err(Error::usage("no source table is named")
                .hint(format!("name one after the URL, or write --into {database} to import every table"))),
            (Sources::Tables(tables), Some(_)) if tables.len() > 1 => {
                Err(Error::usage("several tables cannot go into one").hint(format!("write --into {database}")))
            }
            _ => Ok(()),
        }
    }
}

/// One source on its way to one table.
#[derive(Serialize, Deserialize, Clone)]
pub(super) struct Copy {
    /// What messages call the source.
    pub(super) name: String,
    pub(super) description: Description,
    pub(super) table: TableName,
}

impl Copy {
    pub(super) fn failure(&self) -> String {
        failure(&self.name, &self.table)
    }
}

pub(super) fn failure(source: &str, table: &TableName) -> String {
    format!("cannot import {source} into {table}")
}

/// The copies, and what each reads.
pub(super) fn list(
    job: &Import,
    connection: &Connection,
    sources: &Sources,
    source: &Source,
    into: &Target,
) -> Result<(Vec<Copy>, Vec<Selection>)> {
    let relations = match sources {
        Sources::Query(sql) => vec![Relation::Query(sql.clone())],
        Sources::Tables(names) => names.iter().unique().cloned().map(Relation::Table).collect(),
        Sources::AllTables => source.tables()?.into_iter().map(Relation::Table).collect(),
    };
    if relations.is_empty() {
        return Err(Error::not_found(format!("{connection} has no tables")).hint("check the database in the URL"));
    }
    let copy = |relation: Relation| {
        let name = match &relation {
            Relation::Table(name) | Relation::Expressions { table: name, .. } => name.clone(),
            Relation::Query(_) => "the query".to_owned(),
        };
        // Only a name that the user typed can start with a database.
        let bare = name.split_once('.').filter(|_| !matches!(sources, Sources::AllTables)).map_or(&*name, |it| it.1);
        let table = into.table_for(bare);
        let selection = Selection { relation, columns: job.columns.clone(), condition: job.condition.clone() };
        Ok((Copy { description: source.describe(&selection)?, name, table }, selection))
    };
    let (copies, selections): (Vec<_>, _) = relations.into_iter().map(copy).collect::<Result<_>>()?;
    match copies.iter().map(|copy| &copy.table).duplicates().next() {
        Some(table) => Err(Error::usage(format!("two source tables would both go into {table}"))
            .hint("import them one at a time, each with its own --into DB.TABLE")),
        None => Ok((copies, selections)),
    }
}
