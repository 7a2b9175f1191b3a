//! What each `${name}` stands for.

use std::collections::{BTreeMap, BTreeSet};
use std::env::{self, VarError};

use skep_error::{Error, Result, Span};
use skep_jobs::secrets::Secrets;
use skep_types::java::zone::Zone;

use super::date::DateForm;
use super::template::{Part, Piece, Template, pieces};

const MAX_DEPTH: usize = 40;
/// The most that variables may add to one text.
const MAX_GROWTH: usize = 1 << 20;

/// The language of a text, which says where its comments are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Plain,
    HiveQl,
    /// MySQL's, PostgreSQL's or SQLite's.
    SourceSql,
}

pub(super) struct Variables {
    zone: Zone,
    /// The pipeline's, as they were written.
    written: BTreeMap<String, String>,
    resolved: BTreeMap<String, Template>,
    /// Those whose values are being worked out.
    open: Vec<String>,
    /// One step's own, and what its script has set. They hide the pipeline's.
    pub(super) local: BTreeMap<String, Template>,
    pub(super) used: BTreeSet<String>,
    pub(super) secrets: Secrets,
}

/// `hivevar:x` and `x` are one variable.
pub(super) fn plain_name(name: &str) -> &str {
    name.strip_prefix("hivevar:").unwrap_or(name)
}

impl Variables {
    pub(super) fn new(zone: Zone, written: impl IntoIterator<Item = (String, String)>) -> Self {
        let written = written.into_iter().map(|(name, value)| (plain_name(&name).to_owned(), value)).collect();
        let (resolved, open, local, used, secrets) = Default::default();
        Self { zone, written, resolved, open, local, used, secrets }
    }

    /// An error's place is in `text`.
    pub(super) fn template(&mut self, text: &str, language: Language) -> Result<Template> {
        let mut comments = if language == Language::Plain { Vec::new() } else { skep_hiveql::comments(text) };
        if language == Language::SourceSql {
            // To MySQL, `a--1` is a sum and `/*! ... */` is code.
            let is_comment = |span: &Span| text[span.start + 2..].starts_with(char::is_whitespace);
            comments.retain(is_comment);
        }
        let (mut parts, mut growth) = (Vec::new(), 0);
        for piece in pieces(text, &comments) {
            match piece {
                Piece::Text(text) => parts.push(Part::Text(text.to_owned())),
                Piece::Opening => parts.push(Part::Opening),
                Piece::Variable(name, span) => {
                    let value = self.value(name).map_err(|error| error.unplaced().at(span))?;
                    growth += value.size().saturating_sub(size_of::<Part>() * 4);
                    if growth > MAX_GROWTH {
                        return Err(
                            Error::invalid(format!("variables add over {} MB of text", MAX_GROWTH >> 20)).at(span)
                        );
                    }
                    parts.extend(value.0);
                }
                // Hive leaves `concat('${', x, '}')` alone.
                Piece::Unclosed(span) if language == Language::HiveQl && text[span.end..].starts_with(['\'', '"']) => {
                    parts.push(Part::Text("${".to_owned()));
                }
                Piece::Unclosed(span) => return Err(unclosed().at(span)),
            }
        }
        Ok(Template(parts))
    }

    pub(super) fn value(&mut self, name: &str) -> Result<Template> {
        if name.contains("${") {
            let name = self.template(name, Language::Plain)?.constant().filter(|name| !name.contains("${"));
            return self.value(&name.ok_or_else(|| Error::invalid("a variable's name cannot depend on the date"))?);
        }
        let name = plain_name(name);
        if let Some(value) = self.local.get(name) {
            return Ok(value.clone());
        }
        if DateForm::is_named(name) {
            return Ok(Template(vec![Part::Date(DateForm::parse(name, self.zone)?)]));
        }
        if let Some(name) = name.strip_prefix("env:") {
            let value = environment(name)?;
            self.secrets.add_pasted(&format!("${{env:{name}}}"), &value);
            return Ok(Template(vec![Part::Environment { name: name.to_owned(), value }]));
        }
        if let Some(value) = name.strip_prefix("system:").and_then(skep_config::system_property) {
            return Ok(Template(vec![Part::Text(value)]));
        }
        self.used.insert(name.to_owned());
        self.of_pipeline(name)
    }

    /// Gives a step, or the rest of its script, a variable of its own.
    pub(super) fn set_local(&mut self, name: &str, value: Template) {
        self.note_secret(name, &value);
        self.local.insert(plain_name(name).to_owned(), value);
    }

    pub(super) fn is_defined(&self, name: &str) -> bool {
        self.written.contains_key(name)
    }

    fn of_pipeline(&mut self, name: &str) -> Result<Template> {
        if let Some(value) = self.resolved.get(name) {
            return Ok(value.clone());
        }
        let written = self.written.get(name).ok_or_else(|| self.no_value(name))?.clone();
        if self.open.len() == MAX_DEPTH || self.open.iter().any(|open| open == name) {
            return Err(Error::invalid(format!("the variable `{name}` never resolves"))
                .hint(format!("a value may name other variables {MAX_DEPTH} deep, but not itself")));
        }
        self.open.push(name.to_owned());
        let local = std::mem::take(&mut self.local);
        let value = self.template(&written, Language::Plain);
        self.local = local;
        self.open.pop();
        let value = value?;
        self.note_secret(name, &value);
        self.resolved.insert(name.to_owned(), value.clone());
        Ok(value)
    }

    fn note_secret(&mut self, name: &str, value: &Template) {
        if let Some(text) = value.constant().filter(|_| skep_config::names_a_secret(name)) {
            self.secrets.add_pasted(&format!("${{{name}}}"), &text);
        }
    }

    fn no_value(&self, name: &str) -> Error {
        let known = || self.local.keys().chain(self.written.keys()).map(String::as_str).chain(["date"]);
        let error = Error::invalid(format!("the variable `{name}` has no value"));
        let setting = format!("hiveconf:{name}");
        let error = match name.strip_prefix("hiveconf:") {
            Some(bare) if known().any(|it| it == bare) => error.hint(format!("did you mean `{bare}`?")),
            None if self.local.contains_key(&setting) => error.hint(format!("did you mean `{setting}`?")),
            _ => error.suggest(name.split(['+', '-']).next().unwrap_or(name).trim_end_matches(':'), known()),
        };
        error.hint("give it one under [vars] or with --var; if the text itself is meant, write `$${`")
    }
}

pub(super) fn environment(name: &str) -> Result<String> {
    env::var(name).map_err(|error| match error {
        VarError::NotPresent => Error::not_found(format!("the environment variable {name} is not set"))
            .suggest(name, env::vars_os().filter_map(|(name, _)| name.into_string().ok())),
        VarError::NotUnicode(_) => Error::invalid(format!("the environment variable {name} is not UTF-8 text")),
    })
}

pub(super) fn unclosed() -> Error {
    Error::invalid("a `${` is not followed by a name and `}`").hint("if the text itself is meant, write `$${`")
}
