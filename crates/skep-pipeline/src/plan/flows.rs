//! Which table feeds which. A script is followed statement by statement, since not all that it reads feeds each write.

use std::collections::{BTreeMap, BTreeSet};

use skep_config::Connection;
use skep_error::{Excerpt, Result};
use skep_hiveql::ast::{self, Statement};
use skep_hiveql::lineage::{self, Access};
use skep_hiveql::{parse_statement, parse_table_name};
use skep_warehouse::{Catalog, DEFAULT_DATABASE, TableName};

use super::footprint::{qualified, source_tables};
use super::{Origin, Plan, Task, Work, known};
use crate::Pipeline;
use crate::history::{Flow, Node, NodeKind};

impl Pipeline {
    pub(crate) fn flows(&self, plan: &Plan) -> Vec<Flow> {
        let flows_of = |task: &Task| {
            let links =
                self.links(task).into_iter().flat_map(|(from, to)| to.into_iter().map(move |to| (from.clone(), to)));
            links.map(|(from, to)| Flow { step: task.name.clone(), from, to }).collect::<BTreeSet<_>>()
        };
        plan.tasks.iter().flat_map(flows_of).collect()
    }

    /// Each of the first tables feeds each of the second.
    fn links(&self, task: &Task) -> Vec<(BTreeSet<Node>, BTreeSet<Node>)> {
        let writes = nodes(&task.writes);
        match &task.work {
            Work::Import { source: Origin::File(path), .. } => {
                let name = self.secrets.hide(&path.file_name().unwrap_or_default().to_string_lossy());
                vec![([Node { kind: NodeKind::File, database: String::new(), name }].into(), writes)]
            }
            Work::Import { source: Origin::Database(connection), tables, options, .. } => {
                let source = |name: &str| self.outside(NodeKind::Source, connection, name);
                if options.query.is_some() || tables.len() == 1 {
                    let sources = source_tables(tables, options);
                    let unknown = sources.is_empty().then(|| source("?"));
                    return vec![(sources.iter().map(|name| source(name)).chain(unknown).collect(), writes)];
                }
                let pair = |to: Node| {
                    let mut listed = tables.iter().map(|name| source(name));
                    let from = listed.find(|it| it.name.to_lowercase() == to.name).unwrap_or_else(|| source(&to.name));
                    ([from].into(), [to].into())
                };
                writes.into_iter().map(pair).collect()
            }
            Work::Sql { statements } => Script::follow(statements).links,
            Work::Shell { .. } => vec![(nodes(&task.reads), writes)],
            Work::Check(_) => Vec::new(),
            Work::Export { connection, table, options } => {
                let query = skep_engine::statements(options.query.as_deref().unwrap_or_default(), None);
                let mut from = Script::follow(&query).last_reads;
                let named = options.from.iter().filter_map(|name| parse_table_name(name).ok());
                from.extend(named.map(|name| Node::from(&qualified(&name, DEFAULT_DATABASE))));
                vec![(from, [self.outside(NodeKind::Target, connection, table)].into())]
            }
        }
    }

    /// Nothing of the connection is kept but the name of its database.
    fn outside(&self, kind: NodeKind, connection: &Connection, name: &str) -> Node {
        let (name, own) = (name.replace(['`', '"'], ""), connection.database_name());
        let (database, name) = name.split_once('.').unwrap_or((&own, &name));
        Node { kind, database: self.secrets.hide(database), name: self.secrets.hide(name) }
    }
}

impl Flow {
    /// What a stored view reads. It has no step.
    pub fn of_view(view: &TableName, catalog: &dyn Catalog) -> Result<Self> {
        let reads = known::stored_view(view, Some(catalog))?.unwrap_or_default();
        Ok(Self { step: String::new(), from: nodes(reads.iter().map(|it| &it.table)), to: view.into() })
    }
}

fn nodes<'a>(tables: impl IntoIterator<Item = &'a TableName>) -> BTreeSet<Node> {
    tables.into_iter().map(Node::from).collect()
}

#[derive(Default)]
struct Script {
    database: String,
    /// The temporary tables and views, each with the lasting tables that feed it. A view has no database.
    temporary: BTreeMap<TableName, BTreeSet<Node>>,
    links: Vec<(BTreeSet<Node>, BTreeSet<Node>)>,
    last_reads: BTreeSet<Node>,
}

impl Script {
    fn follow(statements: &[Excerpt]) -> Self {
        let mut script = Self { database: DEFAULT_DATABASE.to_owned(), ..Self::default() };
        // Planning has refused a script that cannot be parsed.
        statements.iter().filter_map(|it| parse_statement(&it.text).ok()).for_each(|it| script.statement(&it));
        script
    }

    fn statement(&mut self, statement: &Statement) {
        let accesses = lineage::accesses(statement);
        let reads = accesses.iter().filter(|(_, access)| matches!(access, Access::Read(_)));
        let feeders = |table: TableName| self.temporary.get(&table).cloned().unwrap_or_else(|| nodes([&table]));
        let from: BTreeSet<_> = reads.flat_map(|(name, _)| feeders(self.resolve(name))).collect();
        match statement {
            Statement::Use(database) => self.database.clone_from(&database.name),
            Statement::CreateView(view) => _ = self.temporary.insert(TableName::new("", &view.name.name), from.clone()),
            Statement::CreateTable(create) if create.temporary => {
                self.temporary.insert(qualified(&create.name, &self.database), BTreeSet::new());
            }
            _ => {}
        }
        for (name, access) in accesses {
            let table = self.resolve(name);
            match (access, self.temporary.get_mut(&table)) {
                (Access::Fill { .. } | Access::Attach, Some(feeders)) => feeders.extend(from.clone()),
                (Access::Fill { .. } | Access::Attach, None) => self.links.push((from.clone(), nodes([&table]))),
                (Access::Drop, Some(_)) => _ = self.temporary.remove(&table),
                _ => {}
            }
        }
        self.last_reads = from;
    }

    fn resolve(&self, name: &ast::TableName) -> TableName {
        let view = TableName::new("", &name.table.name);
        let is_view = name.database.as_ref().is_none_or(|it| it.name == "global_temp");
        if is_view && self.temporary.contains_key(&view) { view } else { qualified(name, &self.database) }
    }
}
