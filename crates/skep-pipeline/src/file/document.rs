//! TOML as a tree that knows its lines and keeps its order. No message quotes a value, since it may be a password.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use itertools::Itertools;
use serde_json::{Map, Value};
use skep_error::{Context, Error, Result};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::forms::Form;

const MAX_BYTES: u64 = 16 << 20;

/// A pipeline or a script, without its BOM and with `\n` at the end of each line.
pub(super) fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    if read.context(|| format!("cannot read {}", path.display()))? as u64 > MAX_BYTES {
        return Err(Error::invalid(format!("{} is larger than {} MB", path.display(), MAX_BYTES >> 20)));
    }
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| Error::not_utf8(path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

#[derive(Clone)]
pub(super) struct Entry {
    pub(super) key: String,
    /// Where the value starts. Of a string, where its text does.
    pub(super) line: usize,
    pub(super) node: Node,
}

#[derive(Clone)]
pub(super) enum Node {
    Scalar(Value),
    /// Its entries have no keys.
    List(Vec<Entry>),
    Table(Vec<Entry>),
}

impl Entry {
    pub(super) fn text(&self) -> Option<&str> {
        match &self.node {
            Node::Scalar(value) => value.as_str(),
            _ => None,
        }
    }

    pub(super) fn children(&self) -> &[Entry] {
        match &self.node {
            Node::Scalar(_) => &[],
            Node::List(entries) | Node::Table(entries) => entries,
        }
    }

    pub(super) fn json(&self) -> Value {
        match &self.node {
            Node::Scalar(value) => value.clone(),
            Node::List(items) => items.iter().map(Self::json).collect(),
            Node::Table(entries) => entries.iter().map(|entry| (&entry.key, entry.json())).collect(),
        }
    }
}

pub(super) fn find<'a>(entries: &'a [Entry], key: &str) -> Option<&'a Entry> {
    entries.iter().find(|entry| entry.key == key)
}

/// The file's name, as messages give it.
#[derive(Clone)]
pub(super) struct Source(pub(super) String);

impl Source {
    pub(super) fn at(&self, line: usize, error: Error) -> Error {
        error.context(format_args!("{}, line {line}", self.0))
    }

    /// Turns a place in the text of a string into a line.
    pub(super) fn inside(&self, entry: &Entry, error: Error) -> Error {
        let before = error.span().and_then(|span| entry.text()?.get(..span.start)).unwrap_or_default();
        self.at(entry.line + before.matches('\n').count(), error.unplaced())
    }

    pub(super) fn parse(&self, text: &str) -> Result<Vec<Entry>> {
        let lines = Lines { text, breaks: text.match_indices('\n').map(|(at, _)| at).collect() };
        let table = DeTable::parse(text).map_err(|error| {
            let line = lines.of(error.span().map_or(0, |span| span.start));
            self.at(line, Error::invalid(format!("it is not valid TOML: {}", error.message())))
        })?;
        Ok(lines.entries(table.get_ref()))
    }

    pub(super) fn check_keys(&self, entries: &[Entry], keys: &[String], of: &str) -> Result<()> {
        let Some(entry) = entries.iter().find(|entry| !keys.contains(&entry.key)) else { return Ok(()) };
        let error = Error::invalid(format!("`{}` is not a key of {of}", entry.key))
            .suggest(&entry.key, keys)
            .hint(format!("the keys are {}", keys.join(", ")));
        Err(self.at(entry.line, error))
    }

    /// Reads a form from the values of some entries.
    pub(super) fn form<F: Form>(&self, values: Vec<(&str, usize, Value)>) -> Result<F> {
        let read = |values: &[(&str, usize, Value)]| {
            let fields: Map<_, _> = values.iter().map(|(key, _, value)| ((*key).to_owned(), value.clone())).collect();
            F::deserialize(Value::Object(fields))
        };
        read(&values).map_err(|error| {
            let alone = values.chunks(1).find_map(|one| Some((&one[0], read(one).err()?)));
            let Some(((key, line, _), error)) = alone else {
                return Error::internal(without_value(&error.to_string()));
            };
            self.at(*line, Error::invalid(format!("`{key}` is not valid: {}", without_value(&error.to_string()))))
        })
    }

    /// The same, with no variable expanded.
    pub(super) fn written_form<'a, F: Form>(&self, entries: impl IntoIterator<Item = &'a Entry>) -> Result<F> {
        self.form(entries.into_iter().map(|entry| (entry.key.as_str(), entry.line, entry.json())).collect())
    }
}

fn without_value(message: &str) -> String {
    let message = match (message.split_once("string \""), message.rsplit_once("\", expected")) {
        (Some((start, _)), Some((_, end))) => format!("{start}text, expected{end}"),
        _ => message.to_owned(),
    };
    let words =
        [("a nonzero u16", "a number from 1 to 65535"), ("u16", "a number up to 65535"), ("u64", "a whole number")];
    let words = words.into_iter().chain([("a boolean", "true or false"), ("struct SourceForm", "a table")]);
    words.fold(message, |message, (rust, plain)| {
        message.replace(&format!("expected {rust}"), &format!("expected {plain}"))
    })
}

struct Lines<'a> {
    text: &'a str,
    breaks: Vec<usize>,
}

impl Lines<'_> {
    fn of(&self, offset: usize) -> usize {
        self.breaks.partition_point(|at| *at < offset) + 1
    }

    fn entries(&self, table: &DeTable) -> Vec<Entry> {
        let in_order = table.iter().sorted_by_key(|(key, _)| key.span().start);
        in_order.map(|(key, value)| self.entry(key.get_ref(), value)).collect()
    }

    fn entry(&self, key: &str, value: &Spanned<DeValue>) -> Entry {
        let written = self.text.get(value.span()).unwrap_or_default();
        let node = match value.get_ref() {
            DeValue::String(text) => Node::Scalar(text.as_ref().into()),
            DeValue::Integer(number) => {
                Node::Scalar(i64::from_str_radix(number.as_str(), number.radix()).map_or(written.into(), Value::from))
            }
            DeValue::Boolean(value) => Node::Scalar((*value).into()),
            // As they were written, so that `1.10` keeps its digits.
            DeValue::Float(_) | DeValue::Datetime(_) => Node::Scalar(written.into()),
            DeValue::Array(items) => Node::List(items.iter().map(|item| self.entry("", item)).collect()),
            DeValue::Table(table) => Node::Table(self.entries(table)),
        };
        let starts_below = written.starts_with("\"\"\"\n") || written.starts_with("'''\n");
        Entry { key: key.to_owned(), line: self.of(value.span().start) + usize::from(starts_below), node }
    }
}
