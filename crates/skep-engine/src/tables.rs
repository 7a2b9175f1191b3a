//! What the names in one statement's FROM clauses stand for.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use skep_error::{Error, Excerpt, Kind, Result, Span};
use skep_functions::{Dialect, Environment};
use skep_hiveql::{ast, backticked};
use skep_types::Column;
use skep_warehouse::{Table, TableName, View};

use crate::files::FileView;
use crate::scan::FILE_NAME;
use crate::scope::Scope;
use crate::temporary::{QueryView, Temporary, TemporaryName};
use crate::{Portion, Relation, Session, Tables, resolve_query};

/// As in Spark.
const MAX_VIEW_DEPTH: usize = 100;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ViewName {
    Temporary(TemporaryName),
    Stored(TableName),
}

/// New texts for places in a statement.
pub(crate) type Spellings = Vec<(Span, String)>;

/// A table or a view that is named twice is the same both times.
pub(crate) struct RecordedTables<'a> {
    session: &'a Session,
    environment: &'a Environment,
    tables: RefCell<BTreeMap<TableName, Table>>,
    views: RefCell<BTreeMap<ViewName, Relation>>,
    /// The views that are being resolved, the innermost last, each with the database of its names.
    open: RefCell<Vec<(ViewName, String)>>,
    /// Whether the statement, or a view that it has named, mentions the virtual column.
    may_name_files: Cell<bool>,
    /// Set while the outermost view is one that is to be stored.
    spellings: RefCell<Option<Spellings>>,
}

impl<'a> RecordedTables<'a> {
    pub(crate) fn new(session: &'a Session, environment: &'a Environment) -> Self {
        let (tables, views, open, spellings) = Default::default();
        Self {
            session,
            environment,
            tables,
            views,
            open,
            may_name_files: Cell::new(names_files(&session.running.text)),
            spellings,
        }
    }

    /// The catalog's tables that were named, through views too.
    pub(crate) fn into_seen(self) -> BTreeMap<TableName, Table> {
        self.tables.into_inner()
    }

    /// Resolves the query of the view `name`, which must not lead back to it.
    pub(crate) fn within_view(&self, name: &ViewName, database: &str, query: &ast::Query) -> Result<Relation> {
        if self.open.borrow().len() >= MAX_VIEW_DEPTH {
            return Err(Error::unsupported(format!("views nest more than {MAX_VIEW_DEPTH} deep")));
        }
        self.open.borrow_mut().push((name.clone(), database.to_owned()));
        let relation = resolve_query(query, self, self.environment);
        self.open.borrow_mut().pop();
        relation
    }

    /// Resolves the query of a view that is to be stored, and says how to spell it so that it keeps its meaning.
    pub(crate) fn spell_out(&self, name: &TableName, query: &ast::Query) -> Result<(Relation, Spellings)> {
        self.spellings.replace(Some(Vec::new()));
        let relation = self.within_view(&ViewName::Stored(name.clone()), &self.session.database, query)?;
        Ok((relation, self.spellings.take().unwrap_or_default()))
    }

    fn is_spelling(&self) -> bool {
        self.spellings.borrow().is_some() && self.open.borrow().len() == 1
    }

    fn key(&self, name: &ast::TableName) -> TableName {
        match self.open.borrow().last() {
            Some((_, database)) => Scope { database: database.clone(), ..self.session.scope() }.table_name(name),
            None => self.session.table_name(name),
        }
    }

    fn view(
        &self,
        key: ViewName,
        name: &ast::TableName,
        resolve: impl FnOnce() -> Result<Relation>,
    ) -> Result<Relation> {
        if self.open.borrow().iter().any(|(open, _)| *open == key) {
            return Err(
                Error::invalid(format!("the view {name} would read itself")).hint("give the new view another name")
            );
        }
        if let Some(relation) = self.views.borrow().get(&key) {
            return Ok(relation.clone());
        }
        let relation = resolve()?;
        self.views.borrow_mut().insert(key, relation.clone());
        Ok(relation)
    }

    fn stored_view(&self, view: &View) -> Result<Relation> {
        self.may_name_files.update(|known| known || names_files(&view.expanded_text));
        let source =
            Excerpt { origin: Some(format!("view {}", view.name)), first_line: 1, text: view.expanded_text.clone() };
        let relation = self.session.parse(&view.expanded_text).and_then(|statement| match statement {
            ast::Statement::Query(query) => self
                .within_view(&ViewName::Stored(view.name.clone()), view.query_database(), &query)
                .map_err(|error| error.at(query.span)),
            _ => Err(Error::invalid("its text is not a query")),
        });
        let (relation, columns) = (relation.map_err(|error| error.within(source))?, view.all_columns());
        let places = places_in_query(view, &relation.columns())?;
        let named = columns.into_iter().zip(places).map(|(column, index)| (column.name, relation.column(index)));
        let named = named.collect();
        relation.project(named)
    }

    fn table(&self, key: TableName, name: &ast::TableName) -> Result<Relation> {
        let mut tables = self.tables.borrow_mut();
        let table = tables.remove(&key).map_or_else(|| self.session.warehouse().table(&key), Ok);
        let table = table.map_err(|error| match (error.kind(), TemporaryName::of(name)) {
            (Kind::NotFound, Some(wanted)) if error.hints().is_empty() => {
                error.suggest(&wanted.name, self.session.temporaries.names(wanted.is_global))
            }
            _ => error,
        });
        self.session.scan(tables.entry(key).or_insert(table.map_err(|error| error.at(name.span()))?))
    }

    /// The view keeps the columns that it was made with, though a `*` in it may now stand for more.
    fn query_view(&self, name: &TemporaryName, view: &QueryView) -> Result<Relation> {
        let relation = self.within_view(&ViewName::Temporary(name.clone()), &view.database, &view.query);
        let relation = relation.map_err(|error| error.at(view.query.span).within(view.source.clone()))?;
        let found = relation.columns();
        let column = |(index, (inner, outer)): (usize, &(String, String))| {
            let in_place = found.get(index).is_some_and(|column| column.name == *inner).then_some(index);
            let index =
                in_place.or_else(|| found.iter().position(|column| column.name == *inner)).ok_or_else(|| {
                    Error::not_found(format!("the query of the view {} has lost its column `{inner}`", name.name))
                        .hint("create the view again")
                })?;
            Ok((outer.clone(), relation.column(index)))
        };
        let columns = view.columns.iter().enumerate().map(column).collect::<Result<_>>()?;
        relation.project(columns)
    }
}

impl Tables for RecordedTables<'_> {
    fn groups_by_position(&self) -> bool {
        self.environment.switches.groups_by_position
            || ["hive.groupby.position.alias", "hive.groupby.orderby.position.alias"]
                .iter()
                .any(|key| self.session.has_setting(key, "true"))
    }

    fn quotes_patterns(&self) -> bool {
        self.session.settings.quotes_patterns()
    }

    fn relation(&self, name: &ast::TableName) -> Result<Relation> {
        let (temporary, key) = (self.session.temporaries.find(name), self.key(name));
        if self.is_spelling() && (temporary.is_some() || key.is_private()) {
            return Err(Error::invalid(format!("{name} is temporary, so a view that is stored cannot read it"))
                .hint("write CREATE TEMPORARY VIEW"));
        }
        if let Some((own, temporary)) = temporary {
            return self.view(ViewName::Temporary(own.clone()), name, || match temporary {
                Temporary::Query(view) => self.query_view(own, view),
                Temporary::Files(view) => view.relation(self.session),
                Temporary::Jdbc(view) => view.relation(&own.name, self.session, self.environment.time_zone),
            });
        }
        self.respell(name.span(), &|| Some(format!("{}.{}", backticked(&key.database), backticked(&key.table))));
        let (catalog, as_view) = (self.session.warehouse().catalog(), ViewName::Stored(key.clone()));
        if let Some(known) = self.views.borrow().get(&as_view) {
            return Ok(known.clone());
        }
        if !self.tables.borrow().contains_key(&key) {
            if let Some(table) = catalog.table(&key).map_err(|error| error.at(name.span()))? {
                self.tables.borrow_mut().insert(key.clone(), table);
            } else if let Some(view) = catalog.view(&key)? {
                return self.view(as_view, name, || self.stored_view(&view));
            }
        }
        self.table(key, name)
    }

    fn transform(&self, input: Relation, program: &ast::Program) -> Result<Relation> {
        self.session.transform(input, program)
    }

    fn respell(&self, place: Span, spelling: &dyn Fn() -> Option<String>) {
        if self.is_spelling()
            && let Some(text) = spelling()
        {
            self.spellings.borrow_mut().get_or_insert_default().push((place, text));
        }
    }

    fn definition(&self, name: &ast::TableName) -> Option<Table> {
        self.tables.borrow().get(&self.key(name)).filter(|_| self.session.temporaries.find(name).is_none()).cloned()
    }

    /// Spark takes a percentage of the rows. A whole table is read by file only for a statement that may ask for one.
    fn by_file(&self, table: &Table, portion: Option<Portion>) -> Option<Result<Relation>> {
        let is_wanted = match portion {
            Some(_) => self.session.dialect == Dialect::Hive,
            None => self.may_name_files.get(),
        };
        let is_free = || !table.all_columns().iter().any(|column| column.is_named(FILE_NAME));
        (is_wanted && is_free()).then(|| self.session.scan_by_file(table, portion))
    }

    fn files(&self, format: &ast::Ident, path: &ast::Text) -> Result<Relation> {
        let provider = ast::Provider { name: format.clone(), options: Vec::new() };
        FileView::new(self.session, &provider, path, Vec::new())?.relation(self.session)
    }
}

fn names_files(text: &str) -> bool {
    text.to_ascii_lowercase().contains(FILE_NAME)
}

/// Where each of the view's columns is among those that its query has now.
fn places_in_query(view: &View, found: &[Column]) -> Result<Vec<usize>> {
    let count = view.all_columns().len();
    let names = view.query_columns().unwrap_or_default();
    let by_name = |(index, name): (usize, &&str)| {
        let earlier = names[..index].iter().filter(|other| other.eq_ignore_ascii_case(name)).count();
        (0..found.len()).filter(|&place| found[place].is_named(name)).nth(earlier)
    };
    let places: Vec<_> = names.iter().enumerate().map(by_name).collect();
    // Spark has its own names for expressions, so those are known only by their places.
    let is_in_place = |(index, place): (usize, &Option<usize>)| place.is_none_or(|place| place == index);
    if !places.is_empty() && places.iter().all(Option::is_some) {
        Ok(places.into_iter().flatten().collect())
    } else if found.len() == count && places.iter().enumerate().all(is_in_place) {
        Ok((0..count).collect())
    } else {
        let message = format!("the query of the view {} no longer has {count} columns", view.name);
        Err(Error::invalid(message).hint("create the view again"))
    }
}
