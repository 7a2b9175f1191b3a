//! A step and a day to the work of that day.

use chrono::NaiveDate;
use skep_config::Connection;
use skep_error::{Error, Excerpt, Result};
use skep_jobs::options::in_file_terms;

use super::Pipeline;
use super::forms::{CheckStep, ExportStep, Form, ImportStep, ShellStep, SqlStep};
use super::step::{Kind, Step};
use crate::{Check, CheckSource, Origin, Work};

/// The keys of an import that say which rows it takes.
const SOURCE_KEYS: [&str; 6] = ["connection", "file", "table", "tables", "query", "where"];

pub(crate) struct Expanded {
    pub(crate) work: Work,
    pub(crate) connections: Vec<String>,
    /// Its HiveQL, with the places that it came from.
    pub(crate) statements: Vec<Excerpt>,
    /// What a command says that it reads and writes.
    pub(crate) declared: [Vec<String>; 2],
    pub(crate) is_dated: bool,
    pub(crate) is_snapshot: bool,
}

struct Expansion<'a> {
    pipeline: &'a Pipeline,
    step: &'a Step,
    day: NaiveDate,
    connections: Vec<String>,
    declared: [Vec<String>; 2],
}

impl Pipeline {
    pub(crate) fn expand(&self, step: &Step, day: NaiveDate) -> Result<Expanded> {
        let mut expansion =
            Expansion { pipeline: self, step, day, connections: Vec::new(), declared: Default::default() };
        let statements = step.script.as_ref().map(|script| script.statements(day)).transpose()?.unwrap_or_default();
        let work = match step.kind {
            Kind::Import => expansion.import(),
            Kind::Sql => expansion.sql(&statements),
            Kind::Shell => expansion.shell(),
            Kind::Check => expansion.check(),
            Kind::Export => expansion.export(),
        }?;
        let Expansion { connections, declared, .. } = expansion;
        let dated_keys: Vec<_> = step.fields.iter().filter(|it| it.is_dated()).map(|it| it.key.as_str()).collect();
        let has_dated_database = connections.iter().any(|name| self.connections.is_dated(name));
        let has_dated_source = has_dated_database || dated_keys.iter().any(|key| SOURCE_KEYS.contains(key));
        let is_dated = has_dated_database
            || !dated_keys.is_empty()
            || step.script.as_ref().is_some_and(|script| script.is_dated())
            // Any program that a command starts can read $SKEP_DATE.
            || step.kind == Kind::Shell;
        let is_snapshot = step.kind == Kind::Import && !has_dated_source;
        Ok(Expanded { work, connections, statements, declared, is_dated, is_snapshot })
    }
}

impl Expansion<'_> {
    fn import(&mut self) -> Result<Work> {
        let ImportStep { connection, file, table, mut tables, whole_partitions, options, .. } = self.form()?;
        self.one_of("connection", "file")?;
        if self.has("tables") && (table.is_some() || tables.is_empty()) {
            let cause = if table.is_some() { "`table` cannot be used with `tables`" } else { "`tables` is empty" };
            return Err(self.at("tables", Error::invalid(cause)));
        }
        tables.extend(table);
        options.validate(file.is_some(), &tables).map_err(|error| self.at("", in_file_terms(error)))?;
        let source = match file {
            Some(file) => Origin::File(self.pipeline.folder.join(file)),
            None => Origin::Database(self.connection(connection, "connection")?),
        };
        Ok(Work::Import { source, tables, options: Box::new(options), has_whole_partitions: whole_partitions })
    }

    fn sql(&self, statements: &[Excerpt]) -> Result<Work> {
        self.form::<SqlStep>()?;
        self.one_of("file", "query")?;
        Ok(Work::Sql { statements: statements.to_vec() })
    }

    fn shell(&mut self) -> Result<Work> {
        let ShellStep { reads, writes, .. } = self.form()?;
        self.declared = [reads, writes];
        let command = self.required(self.step.command.as_ref(), "command")?;
        let (command, environment) = command.render(self.day).map_err(|error| self.at("command", error))?;
        Ok(Work::Shell { command, environment, folder: self.pipeline.folder.clone() })
    }

    fn check(&mut self) -> Result<Work> {
        const RULES: &str = "`not_null`, `unique`, `min_rows`, `max_rows` or `source`";
        let CheckStep { table, condition, not_null, unique, min_rows, max_rows, source, .. } = self.form()?;
        self.one_of("query", "table")?;
        let has_rule =
            !not_null.is_empty() || !unique.is_empty() || min_rows.or(max_rows).is_some() || source.is_some();
        if table.is_some() && !has_rule {
            return Err(self.at("table", Error::invalid("nothing is checked").hint(format!("add {RULES}"))));
        }
        if let Some(extra) = self.step.fields.iter().find(|field| table.is_none() && field.key != "query") {
            let error = Error::invalid(format!("`{}` cannot be used with `query`", extra.key));
            return Err(self.at(&extra.key, error.hint("it goes with `table`, in a check of its own")));
        }
        if min_rows.zip(max_rows).is_some_and(|(fewest, most)| fewest > most) {
            return Err(self.at("min_rows", Error::invalid("`min_rows` is more than `max_rows`")));
        }
        let source = source.map(|source| {
            let connection = self.connection(source.connection, "source.connection")?;
            let table = self.required(source.table, "source.table")?;
            Ok::<_, Error>(CheckSource { connection, table, condition: source.condition })
        });
        let (source, query) = (source.transpose()?, self.query()?);
        Ok(Work::Check(Check { query, table, condition, not_null, unique, min_rows, max_rows, source }))
    }

    fn export(&mut self) -> Result<Work> {
        let ExportStep { connection, table, mut options, .. } = self.form()?;
        options.query = self.query()?;
        options.validate().map_err(|error| self.at("", in_file_terms(error)))?;
        let (connection, table) = (self.connection(connection, "connection")?, self.required(table, "table")?);
        Ok(Work::Export { connection, table, options: Box::new(options) })
    }

    fn form<F: Form>(&self) -> Result<F> {
        let values = self.step.fields.iter().map(|field| Ok((field.key.as_str(), field.line, field.render(self.day)?)));
        self.pipeline.source.form(values.collect::<Result<_>>()?)
    }

    fn query(&self) -> Result<Option<String>> {
        match self.step.script.as_ref().map(|script| script.text(self.day)).transpose()? {
            Some(query) if query.is_empty() => Err(self.at("query", Error::invalid("`query` must be one SELECT"))),
            query => Ok(query),
        }
    }

    fn connection(&mut self, name: Option<String>, key: &str) -> Result<Connection> {
        let name = self.required(name, key)?;
        let connection = self.pipeline.connections.get(&name, self.day).map_err(|error| self.at(key, error));
        self.connections.push(name);
        connection
    }

    fn required<T>(&self, value: Option<T>, key: &str) -> Result<T> {
        value.ok_or_else(|| self.at(key, Error::invalid(format!("`{key}` is missing"))))
    }

    fn one_of(&self, one: &str, other: &str) -> Result<()> {
        let cause = match (self.has(one), self.has(other)) {
            (true, true) => format!("`{one}` cannot be used with `{other}`"),
            (false, false) => format!("[[{}]] needs `{one}` or `{other}`", self.step.kind.word()),
            _ => return Ok(()),
        };
        Err(self.at(other, Error::invalid(cause)))
    }

    fn has(&self, key: &str) -> bool {
        self.step.fields.iter().any(|field| field.key == key)
    }

    /// Places an error at a key, or else at the start of the step.
    fn at(&self, key: &str, error: Error) -> Error {
        let field = self.step.fields.iter().find(|field| key.split('.').next() == Some(&field.key));
        self.pipeline.at(field.map_or(self.step.line, |field| field.line), error)
    }
}
