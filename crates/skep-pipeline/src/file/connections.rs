//! The databases that steps name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use chrono::NaiveDate;
use skep_config::{Config, Connection};
use skep_error::{Context, Error, Result};

use super::document::{Entry, Node, Source, find};
use super::forms::{ConnectionForm, Form};
use super::template::Template;
use super::variables::{Language, Variables};

const MAX_STEPS: usize = 2;

pub(super) struct Connections {
    /// Each URL is `None` where the file only sets a limit on one of `config.toml`.
    own: BTreeMap<String, (Option<Template>, usize)>,
    config: Config,
    folder: PathBuf,
}

impl Connections {
    pub(super) fn read(
        table: Option<&Entry>,
        source: &Source,
        variables: &mut Variables,
        config: &Config,
        folder: &Path,
    ) -> Result<Self> {
        let mut connections = Self { own: BTreeMap::new(), config: config.clone(), folder: folder.to_owned() };
        if let Some(table) = table.filter(|table| !matches!(table.node, Node::Table(_))) {
            let error = Error::invalid("`connections` is not a table").hint("write [connections], then NAME = \"URL\"");
            return Err(source.at(table.line, error));
        }
        for entry in table.map(Entry::children).unwrap_or_default() {
            let short = [Entry { key: "url".to_owned(), ..entry.clone() }];
            let keys = if matches!(entry.node, Node::Table(_)) { entry.children() } else { &short };
            source.check_keys(keys, &ConnectionForm::keys(), "a connection")?;
            let form: ConnectionForm = source.written_form(keys)?;
            let line = find(keys, "url").map_or(entry.line, |url| url.line);
            let url = form.url.map(|url| variables.template(&url, Language::Plain)).transpose();
            let url = url.map_err(|error| source.at(line, error.unplaced()))?;
            if url.is_none() && !config.has_connection(&entry.key) {
                return Err(source.at(line, Error::invalid(format!("the connection `{}` has no `url`", entry.key))));
            }
            connections
                .own
                .insert(entry.key.clone(), (url, form.max_steps.map_or(MAX_STEPS, |most| most.get().into())));
            connections.get(&entry.key, NaiveDate::default()).map_err(|error| source.at(line, error))?;
        }
        Ok(connections)
    }

    pub(super) fn get(&self, name: &str, day: NaiveDate) -> Result<Connection> {
        let connection = match self.url(name) {
            Some(url) => match Connection::from_setting(&url.render_url(day)?) {
                Ok(Connection::Sqlite(path)) => Connection::Sqlite(self.folder.join(path)),
                other => other.context(|| format!("cannot use the connection `{name}`"))?,
            },
            None if self.config.has_connection(name) => self.config.connection(name)?,
            None if name.contains([':', '@', '/']) => {
                return Err(Error::invalid("`connection` takes a name, and not a URL")
                    .hint("write NAME = \"URL\" under [connections], and connection = \"NAME\" here"));
            }
            None => {
                return Err(Error::not_found(format!("there is no connection named `{name}`"))
                    .suggest(name, self.own.keys().map(String::as_str).chain(self.config.connection_names()))
                    .hint("add it under [connections], in this file or in config.toml"));
            }
        };
        Ok(connection.or_usual_password())
    }

    pub(super) fn is_dated(&self, name: &str) -> bool {
        self.url(name).is_some_and(Template::is_dated)
    }

    pub(super) fn max_steps(&self, name: &str) -> usize {
        self.own.get(name).map_or(MAX_STEPS, |(_, most)| *most)
    }

    fn url(&self, name: &str) -> Option<&Template> {
        self.own.get(name)?.0.as_ref()
    }
}
