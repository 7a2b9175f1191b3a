//! One user's statements, run in turn.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use datafusion::physical_plan::ExecutionPlanProperties;
use parking_lot::Mutex;
use skep_error::{Error, Excerpt, Result};
use skep_functions::{Allowance, Dialect, Environment};
use skep_hiveql::Unknown;
use skep_hiveql::ast::{self, Statement};
use skep_warehouse::{
    DEFAULT_DATABASE, Function, Location, Partition, ReadGuard, Staging, Table, TableName, Warehouse,
};

use crate::confinement::{Confinement, Definitions, never};
use crate::executor::{Engine, Executor};
use crate::functions::Functions;
use crate::settings::{READ_MACHINE, Settings};
use crate::tables::RecordedTables;
use crate::temporary::Temporaries;
use crate::transform::Programs;
use crate::{
    Batches, Destination, Portion, Progress, Rejects, Relation, Rows, Staged, Tables, Written, resolve_query, scan,
};

/// Every call blocks, so none may be made from an asynchronous task.
pub struct Session {
    pub(crate) warehouse: Arc<Warehouse>,
    pub(crate) database: String,
    pub(crate) settings: Settings,
    pub(crate) dialect: Dialect,
    pub(crate) temporaries: Temporaries,
    pub(crate) functions: Functions,
    /// The catalog's, as last read. They are read again for a name that is not known, and after a change to them.
    pub(crate) permanent_functions: Mutex<Option<Vec<Function>>>,
    pub(crate) programs: Programs,
    pub(crate) confinement: Option<Confinement>,
    /// Kept only in a confined session.
    pub(crate) definitions: Definitions,
    /// The statement that is being run, without its passwords.
    pub(crate) running: Excerpt,
    progress: Arc<Progress>,
    /// Without a shared one, the first statement that reads rows starts its own.
    engine: Option<Arc<Engine>>,
    executor: OnceLock<Arc<Executor>>,
}

/// What a statement gave.
pub enum Outcome {
    Done,
    Rows(Rows),
    Written { target: String, written: Written },
}

/// A resolved query, and the tables that it reads, as they were defined then.
pub(crate) struct Resolved<T = Relation> {
    pub(crate) relation: T,
    pub(crate) tables: BTreeMap<TableName, Table>,
}

impl Session {
    pub fn new(warehouse: Arc<Warehouse>) -> Self {
        Self {
            warehouse,
            database: DEFAULT_DATABASE.to_owned(),
            settings: Settings::default(),
            dialect: Dialect::Hive,
            temporaries: Temporaries::default(),
            functions: Functions::default(),
            permanent_functions: Mutex::default(),
            programs: Programs::default(),
            confinement: None,
            definitions: Definitions::new(),
            running: Excerpt { origin: None, first_line: 1, text: String::new() },
            progress: Arc::default(),
            engine: None,
            executor: OnceLock::new(),
        }
    }

    pub fn with_dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    pub fn with_engine(self, engine: Arc<Engine>) -> Self {
        Self { engine: Some(engine), ..self }
    }

    /// Reports later statements to `progress`. The rows of earlier ones go on, and are cancelled through their own.
    pub fn report_to(&mut self, progress: Arc<Progress>) {
        (self.progress, self.executor) = (progress, OnceLock::new());
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    pub fn warehouse(&self) -> &Arc<Warehouse> {
        &self.warehouse
    }

    /// The database of names that have none.
    pub fn database(&self) -> &str {
        &self.database
    }

    pub fn progress(&self) -> &Arc<Progress> {
        &self.progress
    }

    /// Defines `${name}`. A name with one of Hive's prefixes, such as `hiveconf:`, is taken as it is.
    pub fn set_variable(&mut self, name: &str, value: &str) -> Result<()> {
        self.set_setting(&if name.contains(':') { name.to_owned() } else { format!("hivevar:{name}") }, value)
    }

    /// As `SET key=value` does.
    pub fn set_setting(&mut self, key: &str, value: &str) -> Result<()> {
        self.settings.set(key, value, self.dialect, self.warehouse.config())
    }

    /// Whether a key has been set to this value, in any case.
    pub fn has_setting(&self, key: &str, value: &str) -> bool {
        self.settings.is(key, value)
    }

    /// Whether the headers of results have `table.column`.
    pub fn qualifies_names(&self) -> bool {
        self.dialect == Dialect::Hive && !self.has_setting("hive.resultset.use.unique.column.names", "false")
    }

    /// Leaves a variable with no value as it is written wherever that can do no harm, for Hive's own scripts.
    pub fn keep_harmless_variables(&mut self) {
        self.settings.unknown_variables = Unknown::KeptIfHarmless;
    }

    /// Has a partition key of text read as `__HIVE_DEFAULT_PARTITION__` where it was given NULL, for Hive's own scripts.
    pub fn name_default_partition(&mut self) {
        self.settings.names_default_partition = self.dialect == Dialect::Hive;
    }

    /// A statement's text with its variables replaced.
    pub fn substitute<'t>(&self, text: &'t str) -> Result<Cow<'t, str>> {
        self.check_length(text)?;
        if !self.settings.substitutes(self.dialect) {
            return Ok(Cow::Borrowed(text));
        }
        let asks_machine = Cell::new(false);
        let substituted = skep_hiveql::substitute(text, self.settings.unknown_variables, |name| {
            asks_machine.update(|asks| asks || self.settings.hides(name));
            self.settings.variable(name, self.dialect)
        });
        let text = substituted.map_err(|error| if asks_machine.get() { never(READ_MACHINE) } else { error })?;
        self.check_length(&text).map(|()| text)
    }

    /// Runs one of the [`statements`] of a script.
    pub fn execute(&mut self, statement: &Excerpt) -> Result<Outcome> {
        let outcome = self.run_parsed(statement, Self::run_whole)?;
        // Completion looks at them between statements. A failure here must not fail a write that is done.
        _ = self.temporaries.refresh_tables();
        Ok(outcome)
    }

    /// Runs a script that ends in a query, and before it only has USE and SET.
    pub fn query(&mut self, script: &str, origin: Option<&str>) -> Result<Rows> {
        let statements = statements(script, origin);
        let mut outcome = Outcome::Done;
        for (index, statement) in statements.iter().enumerate() {
            outcome =
                self.run_parsed(statement, |session, statement| match (statement, index + 1 == statements.len()) {
                    (Statement::Query(_), true) | (Statement::Use(_) | Statement::Set(_), false) => {
                        session.run_whole(statement)
                    }
                    _ => Err(Error::usage("expected one SELECT, with nothing but USE and SET before it")),
                })?;
        }
        match outcome {
            Outcome::Rows(rows) => Ok(rows),
            _ => Err(Error::usage("the query is empty")),
        }
    }

    /// Every row of a table.
    pub fn read_table(&self, name: &ast::TableName) -> Result<Rows> {
        let resolve = || self.resolve_with(|tables, _| tables.relation(name));
        ReadGuard::retry(|| {
            let (relation, guard) = self.hold(resolve()?, resolve)?;
            self.rows(&relation, guard)?.started()
        })
    }

    pub fn table_name(&self, name: &ast::TableName) -> TableName {
        self.scope().table_name(name)
    }

    /// What expressions see: the clock, the time zone and the database.
    pub fn environment(&self) -> Result<Environment> {
        let mut switches = self.dialect.switches();
        switches.safe_inserts &= !self.settings.is("spark.sql.storeAssignmentPolicy", "legacy");
        switches.strict_date_patterns &= !self.settings.is("spark.sql.legacy.timeParserPolicy", "legacy");
        switches.aggregates_as_written |= self.settings.is("hive.cbo.enable", "false");
        let exact_division = ["0.13", "latest"].iter().any(|level| self.settings.is("hive.compat", level));
        let exact_division = exact_division && self.dialect == Dialect::Hive;
        self.settings.set_clock(Environment {
            switches,
            exact_division,
            user: skep_config::user_name(),
            client: self.confinement.map(|_| Allowance::default()),
            mean_is_quotient: self.settings.is("skep.avg.quotient", "true"),
            ..Environment::new(&self.database, self.settings.time_zone())?
        })
    }

    /// A table's rows, for a caller whose lock or guard keeps the table as it is.
    pub fn scan(&self, table: &Table) -> Result<Relation> {
        self.scan_of(table, None)
    }

    /// The rows of these files, as those of a table that has no partitions.
    pub fn scan_files(&self, table: &Table, files: &[Location]) -> Result<Relation> {
        let layout = Arc::new(table.layout.clone());
        let alone =
            |file: &Location| Partition { values: Vec::new(), location: file.clone(), layout: Arc::clone(&layout) };
        self.scan_of(table, Some(files.iter().map(alone).collect()))
    }

    fn scan_of(&self, table: &Table, files: Option<Vec<Partition>>) -> Result<Relation> {
        let provider = scan::provider(Arc::clone(&self.warehouse), Arc::new(self.as_read(table)), files)?;
        Relation::scan(&table.name.table, provider, &table.all_columns())
    }

    /// A table's rows, each followed by the name of its file.
    pub(crate) fn scan_by_file(&self, table: &Table, portion: Option<Portion>) -> Result<Relation> {
        scan::by_file(&self.warehouse, self.as_read(table), portion)
    }

    /// With the properties that the session's settings add.
    fn as_read(&self, table: &Table) -> Table {
        let mut table = table.clone();
        table.properties.extend(self.settings.read_properties());
        table
    }

    pub fn run(&self, relation: &Relation) -> Result<Batches> {
        let executor = self.executor()?;
        executor.merged(executor.plan(relation.plan())?)
    }

    /// A query's rows as streams that must be read side by side.
    pub fn streams(&self, relation: &Relation) -> Result<Vec<Batches>> {
        let executor = self.executor()?;
        executor.streams(executor.plan(relation.plan())?)
    }

    /// Gives each stream of a query's rows to `work` on a thread of its own, with the number of streams.
    pub fn for_each_stream<T: Send>(
        &self,
        relation: &Relation,
        work: impl Fn(&mut dyn Iterator<Item = Result<RecordBatch>>, usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let executor = self.executor()?;
        let plan = executor.plan(relation.plan())?;
        let streams = plan.output_partitioning().partition_count();
        let count = |batch: &Result<RecordBatch>| self.progress.add(batch.as_ref().map_or(0, RecordBatch::num_rows));
        executor.for_each_stream(plan, |batches| work(&mut batches.inspect(count), streams))
    }

    /// Writes a query's rows as staged files.
    pub fn stage(&self, relation: &Relation, destination: &Destination, staging: &Staging) -> Result<Staged> {
        let rejects = Rejects::new(&self.warehouse.config().home, &destination.name, &destination.tolerance);
        self.stage_with(relation, destination, staging, &rejects)
    }

    /// Runs `attempt` once more if it runs out of memory, with joins that spill. It must not read a source twice that
    /// can be read only once.
    pub fn within_memory<T>(&self, attempt: impl FnMut() -> Result<T>) -> Result<T> {
        self.executor()?.within_memory(attempt)
    }

    /// For a relation whose own readers reject rows too, under the same limit.
    pub fn stage_with(
        &self,
        relation: &Relation,
        destination: &Destination,
        staging: &Staging,
        rejects: &Rejects,
    ) -> Result<Staged> {
        self.stage_plan(self.executor()?.plan(relation.plan())?, &relation.columns(), destination, staging, rejects)
    }

    pub(crate) fn run_parsed<T>(
        &mut self,
        source: &Excerpt,
        run: impl FnOnce(&mut Self, &Statement) -> Result<T>,
    ) -> Result<T> {
        self.progress.check()?;
        self.progress.start(None);
        self.temporaries.refresh_tables()?;
        self.executor.get().inspect(|executor| executor.start_statement());
        let masked = |text| Excerpt { text: mask_secrets(text), ..source.clone() };
        let text = self.substitute(&source.text).map_err(|error| error.within(masked(&source.text)))?;
        self.running = masked(&text);
        self.parse(&text)
            .and_then(|statement| run(self, &self.with_default_format(statement)))
            .map_err(|error| error.within(self.running.clone()))
    }

    fn with_default_format(&self, mut statement: Statement) -> Statement {
        if let Statement::CreateTable(create) = &mut statement
            && create.storage.stored_as.is_none()
            && create.storage.using.is_none()
            && !matches!(create.source, ast::TableSource::Like(_))
            && let Some(name) = self.settings.default_format(create.external)
        {
            create.storage.stored_as = Some(ast::StoredAs::Named(ast::Ident { name, span: create.name.span() }));
        }
        statement
    }

    /// Runs a statement again if a write overlapped what it read.
    fn run_whole(&mut self, statement: &Statement) -> Result<Outcome> {
        ReadGuard::retry(|| {
            self.progress.start(None);
            self.run_within_memory(statement)
        })
    }

    /// A statement that fails has changed nothing. So one that did not fit in memory can be run again, frugally.
    fn run_within_memory(&mut self, statement: &Statement) -> Result<Outcome> {
        let attempt = |session: &mut Self| match session.dispatch(statement)? {
            // Joins and sorts fill their memory before the first row.
            Outcome::Rows(rows) => rows.started().map(Outcome::Rows),
            outcome => Ok(outcome),
        };
        let outcome = attempt(self);
        if outcome.is_err() && self.executor.get().is_some_and(|executor| executor.is_short_of_memory()) {
            self.progress.start(None);
            return attempt(self);
        }
        outcome
    }

    pub(crate) fn executor(&self) -> Result<&Arc<Executor>> {
        if let Some(executor) = self.executor.get() {
            return Ok(executor);
        }
        let engine = self.engine.clone().map_or_else(|| Engine::new(self.warehouse.config()), Ok)?;
        let (warehouse, progress) = (Arc::clone(&self.warehouse), Arc::clone(&self.progress));
        Ok(self.executor.get_or_init(|| Executor::new(engine, warehouse, progress, self.confinement.is_some())))
    }

    pub(crate) fn resolve(&self, query: &ast::Query) -> Result<Resolved> {
        self.resolve_with(|tables, environment| resolve_query(query, tables, environment))
    }

    pub(crate) fn resolve_with<T>(
        &self,
        resolve: impl FnOnce(&RecordedTables, &Environment) -> Result<T>,
    ) -> Result<Resolved<T>> {
        let environment = self.environment()?;
        let tables = RecordedTables::new(self, &environment);
        Ok(Resolved { relation: resolve(&tables, &environment)?, tables: tables.into_seen() })
    }

    /// Keeps a query's tables as they are. Only resolving tells which they are, so it is done again if one has been
    /// redefined in between.
    pub(crate) fn hold<T>(
        &self,
        mut resolved: Resolved<T>,
        resolve: impl Fn() -> Result<Resolved<T>>,
    ) -> Result<(T, ReadGuard)> {
        loop {
            let guard = self.warehouse.read(resolved.tables.keys().cloned())?;
            let mut unchanged = true;
            for (name, table) in &resolved.tables {
                unchanged &= self.warehouse.catalog().table(name)?.as_ref() == Some(table);
            }
            if unchanged {
                return Ok((resolved.relation, guard));
            }
            resolved = resolve()?;
        }
    }

    pub(crate) fn rows(&self, relation: &Relation, guard: ReadGuard) -> Result<Rows> {
        let batches = self.run(relation).or_else(|error| guard.check(Err(error)))?;
        Ok(Rows::streamed(relation, batches, guard, Arc::clone(&self.progress)))
    }
}

/// A script's statements, each with its place. `origin` names the file or the flag that it came from.
pub fn statements(script: &str, origin: Option<&str>) -> Vec<Excerpt> {
    let excerpt = |piece: skep_hiveql::Piece| Excerpt {
        origin: origin.map(str::to_owned),
        first_line: piece.first_line,
        text: piece.text.to_string(),
    };
    skep_hiveql::split(script).into_iter().map(excerpt).collect()
}

/// Stars out passwords, and the value of a SET whose key names a secret. Every byte keeps its place.
pub fn mask_secrets(text: &str) -> String {
    let is_set = text.split_whitespace().next().is_some_and(|word| word.eq_ignore_ascii_case("set"));
    match text.split_once('=') {
        Some((key, value)) if is_set && skep_config::names_a_secret(key) => {
            format!("{key}={}", "*".repeat(value.len()))
        }
        _ => skep_hiveql::mask_passwords(text).into_owned(),
    }
}
