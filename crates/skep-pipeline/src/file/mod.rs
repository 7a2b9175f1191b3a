//! A pipeline's file: its settings, its connections and its steps, before any day is chosen.

mod connections;
mod date;
mod document;
mod expand;
mod forms;
mod names;
mod script;

mod shell;
mod step;
mod template;
mod variables;

use std::path::{Path, PathBuf};

use chrono::{DateTime, Days, NaiveDate, Utc};
use skep_config::Config;
use skep_error::{Error, Result};
use skep_jobs::secrets::Secrets;
use skep_types::java::zone::Zone;

use self::connections::Connections;
use self::date::DateForm;
use self::document::{Entry, Node, Source, find, read_text};
pub(crate) use self::expand::Expanded;
use self::forms::{Form, Settings};
pub(crate) use self::step::Step;
use self::step::{Kind, Reader};
use self::variables::{Language, Variables, plain_name};
use crate::plan::Variation;

const MAX_STEPS: usize = 5000;

pub struct Pipeline {
    pub name: String,
    /// Where the file is. Always absolute.
    pub folder: PathBuf,
    /// For `sh -c` in `folder`.
    pub on_failure: Option<String>,
    pub retries: u32,
    pub jobs: usize,
    /// In the order of the file.
    pub(crate) steps: Vec<Step>,
    /// For each use that each step makes of a table, how it changes with the day.
    pub(crate) variations: Vec<Vec<Variation>>,
    pub(crate) secrets: Secrets,
    zone: Zone,
    source: Source,
    connections: Connections,
}

/// The file, with only its settings read.
struct Document {
    source: Source,
    entries: Vec<Entry>,
    settings: Settings,
    name: String,
}

impl Pipeline {
    /// Finds all that is wrong with the file and its SQL files on any day. `vars` outrank the file's.
    pub fn load(path: &Path, vars: &[(String, String)], config: &Config) -> Result<Self> {
        let document = Document::read(path)?;
        let mut variables = document.variables(Zone::UTC, vars)?;
        let zone = document.zone(&mut variables).map_err(|error| variables.secrets.hide_in(error))?;
        let mut variables = document.variables(zone, vars)?;
        let read = Self::read(document, path, zone, &mut variables, vars, config);
        let mut pipeline = read.map_err(|error| variables.secrets.hide_in(error))?;
        pipeline.secrets = variables.secrets;
        pipeline.rehearse().map_err(|error| pipeline.conceal(error))?;
        Ok(pipeline)
    }

    /// `on_failure` as the shell takes it, for a file that cannot be loaded.
    pub(crate) fn alert_command(written: &str) -> Result<String> {
        shell::alert(written, &Variables::new(Zone::UTC, []))
    }

    fn read(
        document: Document,
        path: &Path,
        zone: Zone,
        variables: &mut Variables,
        given: &[(String, String)],
        config: &Config,
    ) -> Result<Self> {
        let source = &document.source;
        let as_given = path.parent().unwrap_or(Path::new(""));
        let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
        for entry in find(&document.entries, "vars").map(Entry::children).unwrap_or_default() {
            variables.value(entry.key.trim()).map_err(|error| source.at(entry.line, error.unplaced()))?;
        }
        let connections =
            Connections::read(find(&document.entries, "connections"), source, variables, config, &folder)?;
        let on_failure = document.settings.on_failure.as_ref().map(|command| shell::alert(command, variables));
        let on_failure = on_failure.transpose().map_err(|error| document.at("on_failure", error))?;
        let steps = document.steps(Reader { source, folder: as_given, variables })?;
        if let Some((name, _)) = given.iter().find(|(name, _)| !variables.used.contains(plain_name(name))) {
            return Err(Error::usage(format!("--var sets `{name}`, which {} does not use", source.0))
                .suggest(name, &variables.used));
        }
        let Document { source, settings, name, .. } = document;
        let (retries, jobs) = (settings.retries.map_or(3, u32::from), settings.jobs.map_or(4, |it| it.get().into()));
        let (variations, secrets) = Default::default();
        Ok(Self { name, folder, on_failure, retries, jobs, steps, variations, secrets, zone, source, connections })
    }

    /// In the pipeline's time zone.
    pub fn yesterday(&self) -> NaiveDate {
        let now = Utc::now();
        let local = self.zone.to_local(now.timestamp_micros()).and_then(DateTime::from_timestamp_micros);
        local.unwrap_or(now).date_naive() - Days::new(1)
    }

    /// The time zone, unless it is the machine's, as a session's setting spells it.
    pub(crate) fn own_zone(&self) -> Option<String> {
        (self.zone != Zone::of_machine()).then(|| match self.zone {
            Zone::Named(zone) => zone.name().to_owned(),
            Zone::Fixed(offset) => format!("GMT{offset}"),
        })
    }

    /// How many steps may use a connection at once.
    pub fn max_steps(&self, connection: &str) -> usize {
        self.connections.max_steps(connection)
    }

    /// Takes the values of `${env:NAME}` out of a task's error. Call it before the error is shown or recorded.
    pub fn conceal(&self, error: Error) -> Error {
        self.secrets.hide_in(error)
    }

    /// The JSON Schema of the file.
    pub fn schema() -> String {
        forms::schema()
    }

    pub(crate) fn at(&self, line: usize, error: Error) -> Error {
        self.source.at(line, error)
    }
}

impl Document {
    fn read(path: &Path) -> Result<Self> {
        let source = Source(path.display().to_string());
        let entries = source.parse(&read_text(path)?)?;
        let own = Settings::keys();
        let others = ["connections"].into_iter().chain(Kind::ALL.map(Kind::word)).map(str::to_owned);
        source.check_keys(&entries, &own.iter().cloned().chain(others).collect::<Vec<_>>(), "a pipeline")?;
        let settings: Settings = source.written_form(entries.iter().filter(|entry| own.contains(&entry.key)))?;
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = settings.name.clone().unwrap_or_else(|| file_name.trim_end_matches(".toml").to_owned());
        let document = Self { source, entries, settings, name };
        names::check(&document.name).map_err(|error| document.at("name", error))?;
        if document.name.contains("${") {
            return Err(document.at("name", Error::invalid("a pipeline's name cannot hold a variable")));
        }
        Ok(document)
    }

    fn variables(&self, zone: Zone, given: &[(String, String)]) -> Result<Variables> {
        let is_taken = |(name, _): &&(String, String)| DateForm::is_named(plain_name(name)) || name.starts_with("env:");
        if let Some((name, _)) = self.settings.vars.iter().chain(given).find(is_taken) {
            let error = Error::invalid(format!("`{name}` cannot be set as a variable"));
            let error = error.hint("choose the day with --date, and set ${env:NAME} in the environment");
            return Err(if given.iter().any(|it| it.0 == *name) { error } else { self.at("vars", error) });
        }
        Ok(Variables::new(zone, self.settings.vars.iter().chain(given).cloned()))
    }

    fn zone(&self, variables: &mut Variables) -> Result<Zone> {
        let Some(name) = &self.settings.time_zone else { return Ok(Zone::of_machine()) };
        let name = variables.template(name, Language::Plain).map(|name| name.constant().unwrap_or_default());
        name.and_then(|name| Zone::named(&name)).map_err(|error| self.at("time_zone", error.unplaced()))
    }

    fn steps(&self, mut reader: Reader) -> Result<Vec<Step>> {
        let mut tables = Vec::new();
        for (kind, list) in Kind::ALL.into_iter().filter_map(|kind| Some((kind, find(&self.entries, kind.word())?))) {
            let is_table = |item: &Entry| matches!(item.node, Node::Table(_));
            if !matches!(&list.node, Node::List(items) if items.iter().all(is_table)) {
                let error = Error::invalid(format!("`{}` is not a list of steps", list.key));
                return Err(self.source.at(list.line, error.hint(format!("start each with [[{}]]", list.key))));
            }
            tables.extend(list.children().iter().map(|table| (kind, table)));
        }
        if !(1..=MAX_STEPS).contains(&tables.len()) {
            let error = Error::invalid(format!("{} has {} steps", self.source.0, tables.len()));
            return Err(error.hint(format!("a pipeline has 1 to {MAX_STEPS}, such as [[import]] and [[sql]]")));
        }
        tables.sort_by_key(|(_, table)| table.line);
        let mut steps = tables.into_iter().map(|(kind, table)| reader.step(kind, table)).collect::<Result<Vec<_>>>()?;
        names::settle(&mut steps, &self.source)?;
        Ok(steps)
    }

    fn at(&self, key: &str, error: Error) -> Error {
        self.source.at(find(&self.entries, key).map_or(1, |entry| entry.line), error)
    }
}
