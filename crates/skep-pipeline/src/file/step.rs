//! A step as it is written, with its variables looked up.

use std::path::Path;
use std::sync::LazyLock;

use chrono::NaiveDate;
use serde_json::Value;
use skep_error::{Error, Result};

use super::document::{Entry, Node, Source, find, read_text};
use super::forms::{CheckStep, Common, ExportStep, Form, ImportStep, ShellStep, SourceForm, SqlStep};
use super::names;
use super::script::Script;
use super::shell::Command;
use super::template::Template;
use super::variables::{Language, Variables};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Import,
    Sql,
    Shell,
    Check,
    Export,
}

impl Kind {
    pub(super) const ALL: [Self; 5] = [Self::Import, Self::Sql, Self::Shell, Self::Check, Self::Export];

    pub(super) fn word(self) -> &'static str {
        ["import", "sql", "shell", "check", "export"][self as usize]
    }

    fn keys(self) -> &'static [String] {
        static KEYS: LazyLock<[Vec<String>; 5]> = LazyLock::new(|| {
            [ImportStep::keys(), SqlStep::keys(), ShellStep::keys(), CheckStep::keys(), ExportStep::keys()]
        });
        &KEYS[self as usize]
    }
}

pub(crate) struct Step {
    pub(crate) name: String,
    pub(crate) after: Vec<String>,
    pub(crate) line: usize,
    pub(super) kind: Kind,
    pub(super) has_own_name: bool,
    /// Without `name` and `after`.
    pub(super) fields: Vec<Field>,
    /// The HiveQL of its `file` or its `query`.
    pub(super) script: Option<Script>,
    pub(super) command: Option<Command>,
}

pub(super) struct Field {
    pub(super) key: String,
    pub(super) line: usize,
    content: Content,
}

enum Content {
    Fixed(Value),
    Text(Template, Language),
    List(Vec<Field>),
    Table(Vec<Field>),
}

impl Field {
    pub(super) fn render(&self, day: NaiveDate) -> Result<Value> {
        match &self.content {
            Content::Fixed(value) => Ok(value.clone()),
            Content::Text(template, Language::HiveQl) => template.render_hiveql(day).map(Value::from),
            Content::Text(template, _) => template.render(day).map(Value::from),
            Content::List(items) => items.iter().map(|item| item.render(day)).collect(),
            Content::Table(fields) => fields.iter().map(|field| Ok((&field.key, field.render(day)?))).collect(),
        }
    }

    pub(super) fn is_dated(&self) -> bool {
        match &self.content {
            Content::Fixed(_) => false,
            Content::Text(template, _) => template.is_dated(),
            Content::List(fields) | Content::Table(fields) => fields.iter().any(Self::is_dated),
        }
    }
}

pub(super) struct Reader<'a> {
    pub(super) source: &'a Source,
    /// The pipeline's folder, as its path was given.
    pub(super) folder: &'a Path,
    pub(super) variables: &'a mut Variables,
}

impl Reader<'_> {
    pub(super) fn step(&mut self, kind: Kind, table: &Entry) -> Result<Step> {
        let (source, entries) = (self.source, table.children());
        source.check_keys(entries, kind.keys(), &format!("[[{}]]", kind.word()))?;
        if let Some(Entry { node: Node::Table(inner), .. }) = find(entries, "source") {
            source.check_keys(inner, &SourceForm::keys(), "`source`")?;
        }
        let (common, entries): (Vec<_>, Vec<_>) = entries.iter().partition(|it| ["name", "after"].contains(&&*it.key));
        let Common { name, after } = source.written_form(common)?;
        let mut step = Step {
            has_own_name: name.is_some(),
            name: name.unwrap_or_else(|| names::usual(kind, table.children())),
            after,
            line: table.line,
            kind,
            fields: Vec::new(),
            script: None,
            command: None,
        };
        self.take_vars(find(table.children(), "vars"))?;
        for entry in entries.into_iter().filter(|entry| entry.key != "vars") {
            let content = match (kind, entry.key.as_str(), entry.text()) {
                (Kind::Sql, "file", Some(path)) => {
                    step.script = Some(self.script_file(path).map_err(|error| source.at(entry.line, error))?);
                    Content::Fixed(entry.json())
                }
                (Kind::Sql | Kind::Check | Kind::Export, "query", Some(text)) => {
                    let script = Script::read(text, &source.0, entry.line, self.variables);
                    step.script = Some(script.map_err(|error| source.at(entry.line, error))?);
                    Content::Fixed(entry.json())
                }
                (Kind::Shell, "command", Some(text)) => {
                    step.command = Some(Command::read(text, self.variables).map_err(|it| source.inside(entry, it))?);
                    Content::Fixed(entry.json())
                }
                (Kind::Check, "where", _) => self.field(entry, Language::HiveQl)?.content,
                _ => self.field(entry, Language::Plain)?.content,
            };
            step.fields.push(Field { key: entry.key.clone(), line: entry.line, content });
        }
        Ok(step)
    }

    fn take_vars(&mut self, table: Option<&Entry>) -> Result<()> {
        self.variables.local.clear();
        let mut values = Vec::new();
        let written = self.source.written_form::<SqlStep>(table)?.vars;
        for ((name, value), entry) in written.into_iter().zip(table.map(Entry::children).unwrap_or_default()) {
            let template = self.variables.template(&value, Language::Plain);
            values.push((name, template.map_err(|error| self.source.inside(entry, error))?));
        }
        values.into_iter().for_each(|(name, value)| self.variables.set_local(&name, value));
        Ok(())
    }

    fn script_file(&mut self, path: &str) -> Result<Script> {
        let path = self.variables.template(path, Language::Plain).map_err(Error::unplaced)?.constant();
        let path = self.folder.join(path.ok_or_else(|| Error::invalid("the name of a SQL file cannot hold a date"))?);
        let text = read_text(&path).map_err(|error| match error.kind() {
            skep_error::Kind::NotFound => {
                let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
                let beside = folder.read_dir().into_iter().flatten().flatten();
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                let error = error.suggest(&name, beside.filter_map(|file| file.file_name().into_string().ok()));
                error.hint("paths are relative to the pipeline's file")
            }
            _ => error,
        })?;
        Script::read(&text, &path.display().to_string(), 1, self.variables)
    }

    fn field(&mut self, entry: &Entry, language: Language) -> Result<Field> {
        let language = match (language, entry.key.as_str()) {
            (Language::Plain, "where" | "query") => Language::SourceSql,
            _ => language,
        };
        let mut fields = |entries: &[Entry]| entries.iter().map(|it| self.field(it, language)).collect::<Result<_>>();
        let content = match &entry.node {
            Node::List(items) => Content::List(fields(items)?),
            Node::Table(entries) => Content::Table(fields(entries)?),
            Node::Scalar(Value::String(text)) => {
                let template = self.variables.template(text, language);
                Content::Text(template.map_err(|error| self.source.inside(entry, error))?, language)
            }
            Node::Scalar(value) => Content::Fixed(value.clone()),
        };
        Ok(Field { key: entry.key.clone(), line: entry.line, content })
    }
}
