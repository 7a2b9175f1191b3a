//! What one step touches, as far as its own text says.

use std::collections::{BTreeMap, BTreeSet};

use skep_config::Connection;
use skep_error::{Error, Excerpt, Result};
use skep_hiveql::ast::{self, Statement, ViewChange};
use skep_hiveql::lineage::{self, Access};
use skep_hiveql::{parse_expression, parse_statement, parse_table_name};
use skep_jobs::ImportOptions;
use skep_warehouse::{DEFAULT_DATABASE, TableName};

use super::days::Variation;
use super::{Origin, Work};
use crate::file::Expanded;

/// Stands for every table of a database.
pub(super) const EVERY_TABLE: &str = "";

#[derive(Debug, Clone)]
pub(super) struct Use {
    pub(super) table: TableName,
    pub(super) access: Access,
    pub(super) variation: Variation,
}

impl Use {
    pub(super) fn is_read(&self) -> bool {
        matches!(self.access, Access::Read(_))
    }

    pub(super) fn is_write(&self) -> bool {
        !matches!(self.access, Access::Read(_) | Access::Describe)
    }

    pub(super) fn adds_rows(&self) -> bool {
        matches!(self.access, Access::Fill { .. } | Access::Attach)
    }

    /// The values that a write gives its partition keys.
    pub(super) fn partition(&self) -> &[(String, String)] {
        match &self.access {
            Access::Fill { partition, .. } => partition,
            _ => &[],
        }
    }
}

/// A table outside the warehouse. With no name, any table of the database.
#[derive(Debug, Clone)]
pub(super) struct Outside {
    address: String,
    pub(super) table: Option<String>,
}

impl Outside {
    fn new(connection: &Connection, name: Option<&str>) -> Self {
        let mut connection = connection.clone();
        let name = name.map(|name| name.replace(['`', '"'], ""));
        let (database, table) = name.as_ref().and_then(|name| name.split_once('.')).unzip();
        if let (Connection::Server(server), Some(database)) = (&mut connection, database)
            && server.vendor == skep_config::Vendor::MySql
        {
            server.database = Some(database.to_owned());
        }
        Self { address: connection.address(), table: table.or(name.as_deref()).map(str::to_lowercase) }
    }

    pub(super) fn covers(&self, other: &Self) -> bool {
        self.address == other.address && (self.table.is_none() || self.table == other.table)
    }
}

#[derive(Default)]
pub(super) struct Footprint {
    pub(super) uses: Vec<Use>,
    /// The views that it defines, each with what it reads.
    pub(super) views: BTreeMap<TableName, Vec<Use>>,
    pub(super) databases: BTreeSet<String>,
    /// The databases that it creates, alters or drops, and whether it creates them.
    pub(super) defined_databases: BTreeMap<String, bool>,
    pub(super) sources: Vec<Outside>,
    pub(super) target: Option<Outside>,
}

impl Footprint {
    pub(super) fn of(step: &Expanded) -> Result<Self> {
        let mut footprint = Self::default();
        footprint.script(&step.statements, !matches!(step.work, Work::Sql { .. }))?;
        match &step.work {
            Work::Import { source, tables, options, .. } => footprint.import(source, tables, options)?,
            Work::Sql { .. } => {}
            Work::Shell { .. } => {
                let [reads, writes] = &step.declared;
                reads.iter().try_for_each(|name| footprint.named("reads", name, Access::Read(Vec::new())))?;
                let fill = Access::Fill { partition: Vec::new(), overwrite: false };
                writes.iter().try_for_each(|name| footprint.named("writes", name, fill.clone()))?;
            }
            Work::Check(check) => {
                if let Some(table) = &check.table {
                    let name = table_name("table", table)?;
                    let condition = check.condition.as_deref().unwrap_or("true");
                    expression("where", condition)?;
                    let name = [name.database.as_ref(), Some(&name.table)].into_iter().flatten();
                    let name = name.map(|part| skep_hiveql::backticked(&part.name)).collect::<Vec<_>>().join(".");
                    footprint.script(
                        &[Excerpt::of_flag("where", &format!("select * from {name} where {condition}"))],
                        true,
                    )?;
                }
                footprint.sources.extend(check.source.iter().map(|it| Outside::new(&it.connection, Some(&it.table))));
            }
            Work::Export { connection, table, options } => {
                options.from.iter().try_for_each(|name| footprint.named("from", name, Access::Read(Vec::new())))?;
                footprint.target = Some(Outside::new(connection, Some(table)));
            }
        }
        let databases = footprint.uses.iter().map(|it| it.table.database.clone());
        footprint.databases.extend(databases);
        Ok(footprint)
    }

    fn import(&mut self, source: &Origin, tables: &[String], options: &ImportOptions) -> Result<()> {
        options.partition_by.iter().try_for_each(|(_, text)| expression("partition_by", text))?;
        options.add.iter().try_for_each(|(_, text)| expression("add", text))?;
        let into = table_name("into", &options.into)?;
        let refuse = |cause, way_out: String| Err(Error::invalid(cause).hint(way_out));
        let targets = match (source, &into.database) {
            (Origin::Database(_), Some(database)) if options.query.is_none() && tables.len() != 1 => {
                let way_out = format!("name one `table`, or write into = \"{database}\"");
                return refuse("several tables cannot go into one", way_out);
            }
            (_, Some(_)) => vec![qualified(&into, DEFAULT_DATABASE)],
            (Origin::Database(_), None) if options.query.is_some() => {
                return refuse("a query needs a table to go into", format!("write into = \"{into}.TABLE\""));
            }
            (Origin::Database(_), None) if tables.is_empty() => vec![TableName::new(&into.table.name, EVERY_TABLE)],
            (Origin::Database(_), None) => {
                let bare = tables.iter().map(|name| name.split_once('.').map_or(name.as_str(), |(_, table)| table));
                bare.map(|name| TableName::new(&into.table.name, name)).collect()
            }
            (Origin::File(path), None) => {
                vec![TableName::new(&into.table.name, &skep_formats::local::LocalFile::table_name_of(path))]
            }
        };
        let partition = options.partition.iter().map(|(key, value)| (key.to_lowercase(), value.clone())).collect();
        let fill = Access::Fill { partition, overwrite: options.overwrite };
        self.uses.extend(targets.into_iter().map(|table| plain_use(table, fill.clone())));
        if let Origin::Database(connection) = source {
            self.sources.extend(source_tables(tables, options).iter().map(|name| Outside::new(connection, Some(name))));
            if self.sources.is_empty() {
                self.sources.push(Outside::new(connection, None));
            }
        }
        Ok(())
    }

    fn named(&mut self, key: &str, name: &str, access: Access) -> Result<()> {
        self.uses.push(plain_use(qualified(&table_name(key, name)?, DEFAULT_DATABASE), access));
        Ok(())
    }

    fn script(&mut self, statements: &[Excerpt], is_query: bool) -> Result<()> {
        let mut session = Session { database: DEFAULT_DATABASE.to_owned(), ..Session::default() };
        for (index, excerpt) in statements.iter().enumerate() {
            let place = |error: Error| {
                error.within(Excerpt { text: skep_engine::mask_secrets(&excerpt.text), ..excerpt.clone() })
            };
            let statement = parse_statement(&excerpt.text).map_err(place)?;
            match (&statement, index + 1 == statements.len()) {
                (Statement::Query(_), true) | (Statement::Use(_) | Statement::Set(_), false) => {}
                _ if is_query => {
                    return Err(place(Error::invalid("`query` must be one SELECT, with only USE and SET before it")));
                }
                _ => {}
            }
            self.statement(&statement, &mut session);
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement, session: &mut Session) {
        let temporary = match statement {
            Statement::CreateTable(create) if create.temporary => Some(session.name(&create.name)),
            _ => None,
        };
        for (name, access) in lineage::accesses(statement) {
            let table = session.name(name);
            let is_view = name.database.as_ref().is_none_or(|it| it.name == "global_temp")
                && session.views.contains(&name.table.name);
            if access == Access::Create && temporary.is_some() {
                session.tables.insert(table);
            } else if !is_view && !session.tables.contains(&table) {
                self.uses.push(plain_use(table, access));
            } else if access == Access::Drop {
                session.tables.remove(&table);
                session.views.remove(&name.table.name);
            } else if let Statement::AlterTable(_) = statement {
                // A temporary table that is renamed is still temporary.
                session
                    .tables
                    .extend(lineage::accesses(statement).iter().map(|(name, _)| qualified(name, &session.database)));
                break;
            }
        }
        let mut define = |name, query| {
            let reads = lineage::reads(query).into_iter().map(|(name, access)| plain_use(session.name(name), access));
            self.views.insert(session.name(name), reads.collect());
        };
        match statement {
            Statement::CreateStoredView(view) => define(&view.name, &view.query.query),
            Statement::AlterView(alter) => {
                if let ViewChange::Query(written) = &alter.change {
                    define(&alter.name, &written.query);
                }
            }
            Statement::CreateView(view) => _ = session.views.insert(view.name.name.clone()),
            Statement::Use(database) => {
                session.database.clone_from(&database.name);
                self.databases.insert(database.name.clone());
            }
            Statement::CreateDatabase(create) => _ = self.defined_databases.insert(create.name.name.clone(), true),
            Statement::DropDatabase { name, .. } | Statement::AlterDatabase { name, .. } => {
                self.defined_databases.entry(name.name.clone()).or_default();
            }
            _ => {}
        }
    }
}

/// What a script's earlier statements mean for the names in its later ones.
#[derive(Default)]
struct Session {
    database: String,
    /// The temporary ones.
    tables: BTreeSet<TableName>,
    views: BTreeSet<String>,
}

impl Session {
    fn name(&self, name: &ast::TableName) -> TableName {
        qualified(name, &self.database)
    }
}

/// Most queries for a database are HiveQL too. One that is not gives no names, and may read any table.
pub(super) fn source_tables(tables: &[String], options: &ImportOptions) -> Vec<String> {
    let query = options.query.as_deref().and_then(|sql| parse_statement(sql).ok());
    let queried = query.iter().flat_map(lineage::accesses).map(|(name, _)| name.to_string());
    queried.chain(tables.iter().cloned()).collect()
}

pub(super) fn qualified(name: &ast::TableName, database: &str) -> TableName {
    TableName::new(name.database.as_ref().map_or(database, |own| &own.name), &name.table.name)
}

pub(super) fn plain_use(table: TableName, access: Access) -> Use {
    Use { table, access, variation: Variation::default() }
}

fn table_name(key: &str, text: &str) -> Result<ast::TableName> {
    // It is not quoted in full, since a URL is sometimes put here.
    parse_table_name(text).map_err(|error| error.unplaced().context(format!("`{key}` is not a table's name")))
}

fn expression(key: &str, text: &str) -> Result<()> {
    parse_expression(text).map(drop).map_err(|error| error.within(Excerpt::of_flag(key, text)))
}
