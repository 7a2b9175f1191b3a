//! The database that a command names, and the places that its password comes from.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use skep_config::{Config, Connection, Secret};
use skep_error::{Context, Error, Kind, Result};
use skep_warehouse::Warehouse;

use super::line::{Arguments, Flag};
use super::log;
use crate::java;

const LOGGER: &str = "sqoop.SqoopOptions";

pub(super) struct Login {
    /// It may hold a password.
    url: Secret,
    user: Option<String>,
    password: Option<Password>,
    parameter_file: Option<PathBuf>,
    schema: Option<String>,
}

enum Password {
    Given(Secret),
    File(String),
    Asked,
}

impl Login {
    /// Checks the flags and the URL, and touches nothing.
    pub(super) fn read(arguments: &Arguments) -> Result<Self> {
        arguments.exclude(Flag::PasswordFile, &[Flag::Password, Flag::AskPassword])?;
        let url = arguments.required(Flag::Connect)?;
        // A `\` at the end of a line stays in the URL when single quotes enclose it.
        let url: String = url.lines().map(|line| line.trim().trim_end_matches('\\').trim_end()).collect();
        Connection::parse(&url)?;
        let password = (arguments.has(Flag::AskPassword).then_some(Password::Asked))
            .or(arguments.value(Flag::Password).map(|password| Password::Given(Secret::new(password))))
            .or(arguments.path(Flag::PasswordFile).map(Password::File));
        Ok(Self {
            url: Secret::new(url),
            user: arguments.value(Flag::Username).map(str::to_owned),
            password,
            parameter_file: arguments.value(Flag::ConnectionParamFile).map(PathBuf::from),
            schema: schema(arguments)?,
        })
    }

    /// Reads the files, or asks for the password. `-- --schema` becomes PostgreSQL's `currentSchema`.
    pub(super) fn connection(&self, config: &Config) -> Result<Connection> {
        let mut parameters = self.parameter_file.as_deref().map(parameters_in).transpose()?.unwrap_or_default();
        parameters.extend(self.schema.iter().map(|name| ("currentSchema".to_owned(), quoted(name))));
        let mut connection = Connection::parse(self.url.expose())?;
        let Connection::Server(server) = &mut connection else { return Ok(connection) };
        for (name, value) in parameters {
            server.set_parameter(&name, value);
        }
        server.user = self.user.clone().or(server.user.take());
        server.password = match &self.password {
            Some(Password::Given(password)) => Some(password.clone()),
            Some(Password::File(path)) => Some(password_in(config, path)?),
            Some(Password::Asked) => Some(skep_terminal::ask_password("Enter password: ")?),
            None => server.password.take().or_else(|| env::var("SKEP_PASSWORD").ok().map(Secret::new)),
        };
        Ok(connection)
    }
}

/// The words after `--` go to the connector. Of those, only `--schema` and the options of the connection itself
/// leave the rows as they are.
fn schema(arguments: &Arguments) -> Result<Option<String>> {
    const HARMLESS: [&str; 8] =
        ["schema", "default-character-set", "single-transaction", "quick", "compress", "lock-tables", "opt", "local"];
    let mut words = arguments.rest.iter();
    while let Some(word) = words.next() {
        let name = word.trim_start_matches('-').split('=').next().unwrap_or_default();
        if !HARMLESS.contains(&name.strip_prefix("skip-").unwrap_or(name)) {
            let shown = if word.starts_with("--") { format!("--{name}") } else { "a word".to_owned() };
            return Err(Error::unsupported(format!("{shown} after `--` is not supported"))
                .hint("Sqoop's own flags go before `--`, and only a connector's, such as --schema NAME, after it"));
        }
        if matches!(name, "schema" | "default-character-set") && !word.contains('=') && words.next().is_none() {
            return Err(Error::usage(format!("--{name} needs a value")));
        }
    }
    Ok(arguments.schema().map(str::to_owned))
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn password_in(config: &Config, path: &str) -> Result<Secret> {
    let warehouse = Warehouse::open(config)?;
    let read = || -> Result<_> { Ok(io::read_to_string(warehouse.storage().open(&warehouse.locate(path)?)?)?) };
    let text = read().map_err(|error| match error.kind() {
        Kind::NotFound if !path.starts_with("file:") => error
            .hint("a path with no scheme is on HDFS: put the file there with `hdfs dfs -put`, or write file:///PATH"),
        _ => error,
    });
    let password = Secret::first_line(&text.context(|| "cannot read the password file")?);
    // Either may be meant, but the server's refusal would not tell of it.
    match password.expose() {
        "" => log::warn(LOGGER, "The first line of the password file is empty, so no password is sent."),
        line if line != line.trim() => log::warn(LOGGER, "The spaces around the password in its file are part of it."),
        _ => {}
    }
    Ok(password)
}

fn parameters_in(path: &Path) -> Result<Vec<(String, String)>> {
    let text = fs::read_to_string(path).context(|| format!("cannot read the parameters in {}", path.display()))?;
    Ok(java::properties(&text))
}
