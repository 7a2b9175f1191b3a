//! Temporary views, and what the catalog's statements do with them.

use std::sync::Arc;

use itertools::Itertools;
use skep_error::{Error, Result};
use skep_hiveql::ast::{self, CreateView, Describe, Ident, Query, Show, Statement, ViewSource};

use super::view_text::require_distinct;
use super::{create_table, show, stored_view};
use crate::files::FileView;
use crate::jdbc::{self, JdbcView};
use crate::tables::ViewName;
use crate::temporary::{GLOBAL_DATABASE, QueryView, Temporary, TemporaryName};
use crate::{Outcome, Session, Tables};

impl Session {
    pub(super) fn create_view(&mut self, create: &CreateView) -> Result<Outcome> {
        let name = TemporaryName { is_global: create.global, name: create.name.name.clone() };
        if !create.replace && self.temporaries.contains(&name) {
            return Err(Error::already_exists(format!("the temporary view {} already exists", create.name))
                .hint("write CREATE OR REPLACE")
                .at(create.name.span));
        }
        let view = match &create.source {
            ViewSource::Query { columns, query } => self.query_view(&name, columns, query),
            ViewSource::Provider { columns, provider } if jdbc::is_named_by(provider) => match columns.first() {
                Some(first) => Err(Error::invalid("a JDBC view has the columns of its source").at(first.name.span)),
                None => JdbcView::open(provider).map(|view| Temporary::Jdbc(Arc::new(view))),
            },
            ViewSource::Provider { columns, provider } => self.file_view(columns, provider),
        };
        self.temporaries.put(name, view.map_err(|error| error.at(create.name.span))?);
        Ok(Outcome::Done)
    }

    fn query_view(&mut self, name: &TemporaryName, names: &[Ident], query: &Query) -> Result<Temporary> {
        let mut relation = self
            .resolve_with(|tables, _| tables.within_view(&ViewName::Temporary(name.clone()), &self.database, query))?
            .relation;
        let inner = relation.columns();
        relation.rename(names)?;
        let columns = inner.into_iter().zip(relation.columns()).map(|(inner, outer)| (inner.name, outer.name));
        let columns = columns.collect_vec();
        require_distinct(columns.iter().map(|(_, name)| name))?;
        let (query, source, database) = (query.clone(), self.running.clone(), self.database.clone());
        self.admit_definition(Arc::new(QueryView { query, source, database, columns })).map(Temporary::Query)
    }

    fn file_view(&mut self, columns: &[ast::ColumnDefinition], provider: &ast::Provider) -> Result<Temporary> {
        let mut provider = provider.clone();
        let path = provider.take_path().ok_or_else(|| Error::invalid("the view needs OPTIONS (path '...')"))?;
        let view = FileView::new(self, &provider, &path, columns.iter().map(create_table::column).collect())?;
        self.admit_definition(Arc::new(view)).map(Temporary::Files)
    }

    pub(super) fn drop_view(&mut self, name: &ast::TableName, if_exists: bool) -> Result<Outcome> {
        if self.temporaries.remove(name) {
            return Ok(Outcome::Done);
        }
        stored_view::drop(&self.scope(), name, if_exists).map_err(|error| error.at(name.span()))
    }

    /// Nothing is kept between statements, so there is only the name to check.
    pub(super) fn cache(&self, name: Option<&ast::TableName>) -> Result<Outcome> {
        name.map(|name| self.resolve_with(|tables, _| tables.relation(name))).transpose().map(|_| Outcome::Done)
    }

    /// `None` if no temporary view plays a part. A statement must never reach a table that a view hides.
    pub(super) fn on_temporaries(&mut self, statement: &Statement) -> Option<Result<Outcome>> {
        let name = match statement {
            Statement::Show(Show::Tables { database, pattern }) => {
                return Some(self.show_tables(database.as_ref(), pattern.as_deref()));
            }
            Statement::Insert(insert) => &insert.table,
            Statement::MultiInsert(insert) => insert.branches.iter().find_map(|branch| match branch {
                ast::Branch::Table(insert) => self.temporaries.find(&insert.table).map(|_| &insert.table),
                ast::Branch::Directory(_) => None,
            })?,
            Statement::AlterTable(alter) => &alter.table,
            Statement::AlterView(alter) => &alter.name,
            Statement::LoadData(load) => &load.table,
            Statement::CreateTable(create) if let ast::TableSource::Like(model) = &create.source => model,
            Statement::DropTable { name: table, .. }
            | Statement::Truncate { table, .. }
            | Statement::Repair { table, .. }
            | Statement::Describe(Describe::Table { table, .. })
            | Statement::Show(
                Show::Partitions { table, .. }
                | Show::Columns { table, .. }
                | Show::TableProperties { table, .. }
                | Show::CreateTable(table),
            ) => table,
            _ => return None,
        };
        let columns = |session: &Self| Ok(session.resolve_with(|tables, _| tables.relation(name))?.relation.columns());
        Some(match (statement, self.temporaries.find(name)?.1.clone()) {
            (Statement::Insert(insert), Temporary::Jdbc(view)) => self.insert_into_database(insert, &view),
            (Statement::DropTable { .. }, _) => self.drop_view(name, false),
            (Statement::Describe(Describe::Table { column: None, .. }), _) => columns(self).and_then(|columns| {
                let rows = columns.into_iter().map(|it| [it.name, it.hive_type.to_string(), String::new()]);
                Outcome::rows(["col_name", "data_type", "comment"], &rows.collect_vec())
            }),
            (Statement::Show(Show::Columns { pattern, .. }), _) => columns(self)
                .and_then(|columns| show::names("field", columns.into_iter().map(|it| it.name), pattern.as_deref())),
            _ => Err(Error::unsupported(format!("{name} is a temporary view, and this statement needs a table"))
                .hint(format!("for a table of that name, write {}", self.table_name(name)))
                .at(name.span())),
        })
    }

    fn show_tables(&self, database: Option<&Ident>, pattern: Option<&str>) -> Result<Outcome> {
        let stored = match database {
            Some(name) if name.name == GLOBAL_DATABASE => self.temporaries.names(true).cloned().collect(),
            _ => show::table_names(&self.scope(), database)?,
        };
        show::names("tab_name", stored.into_iter().chain(self.temporaries.names(false).cloned()), pattern)
    }
}
