//! `sqoop job`: commands that are saved under a name, and remember their last value.

use std::env;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skep_config::{Config, Connection, without_passwords};
use skep_error::{Context, Error, Result};
use skep_jobs::Shelf;
use skep_jobs::transfer::Bookmark;
use skep_terminal::print;
use skep_warehouse::Warehouse;

use super::line::{Arguments, Flag, Takes, Tool};
use super::{Command, log};

const LOGGER: &str = "tool.JobTool";

/// Sqoop's names for the settings that `--show` lists. The others go by their flags.
const SHOWN_AS: [(Flag, &str); 18] = [
    (Flag::Connect, "db.connect.string"),
    (Flag::Username, "db.username"),
    (Flag::PasswordFile, "db.password.file"),
    (Flag::Table, "db.table"),
    (Flag::Columns, "db.column.list"),
    (Flag::Query, "db.query"),
    (Flag::Where, "db.where.clause"),
    (Flag::SplitBy, "db.split.column"),
    (Flag::NumMappers, "mapreduce.num.mappers"),
    (Flag::TargetDir, "hdfs.target.dir"),
    (Flag::WarehouseDir, "hdfs.warehouse.dir"),
    (Flag::ExportDir, "export.source.dir"),
    (Flag::HiveImport, "hive.import"),
    (Flag::HiveTable, "hive.table.name"),
    (Flag::Incremental, "incremental.mode"),
    (Flag::CheckColumn, "incremental.col"),
    (Flag::LastValue, "incremental.last.value"),
    (Flag::MergeKey, "merge.key.col"),
];

pub(super) struct Job {
    action: Action,
    name: String,
    /// What `--meta-connect` names. Nothing connects to it.
    space: String,
}

enum Action {
    Create(Saved),
    /// With the words that override the saved ones.
    Exec(Vec<String>),
    Show,
    Delete,
    List,
}

/// This is stored. It never holds a password.
#[derive(Serialize, Deserialize)]
struct Saved {
    /// The tool first.
    words: Vec<String>,
    /// The command had one, so each run must be given it.
    needs_password: bool,
    /// The `-D` keys that were left out of `words`.
    #[serde(skip)]
    secret_keys: Vec<String>,
}

impl Job {
    pub(super) fn read(arguments: &Arguments) -> Result<Self> {
        const ACTIONS: [Flag; 5] = [Flag::Create, Flag::Exec, Flag::Show, Flag::Delete, Flag::List];
        let place = ACTIONS.iter().position(|flag| arguments.has(*flag)).ok_or_else(|| {
            Error::usage("No job operation specified").hint("give one of --create, --exec, --show, --delete and --list")
        })?;
        let (flag, words) = (ACTIONS[place], &arguments.rest);
        arguments.exclude(flag, &ACTIONS[place + 1..])?;
        let action = match flag {
            Flag::Create => Action::Create(Saved::of(words)?),
            Flag::Exec => Action::Exec(words.clone()),
            _ if words.iter().any(|word| !word.is_empty()) => {
                return Err(Error::usage(format!("{flag} takes nothing after `--`")));
            }
            Flag::Show => Action::Show,
            Flag::Delete => Action::Delete,
            _ => Action::List,
        };
        // A login may follow the address.
        let address = without_passwords(arguments.value(Flag::MetaConnect).unwrap_or_default());
        let space = address.split([';', '?']).next().unwrap_or_default().to_owned();
        Ok(Self { action, name: arguments.value(flag).unwrap_or_default().to_owned(), space })
    }

    pub(super) fn drops_password(&self) -> bool {
        matches!(&self.action, Action::Create(new) if new.needs_password)
    }

    pub(super) fn run(self, config: &Config) -> Result<()> {
        let Self { action, name, space } = self;
        let waiting = |_: &str| log::info(LOGGER, "Waiting for another run of the job to end");
        let warehouse = Arc::new(Warehouse::open(config)?.on_wait(waiting));
        let shelf = Shelf::new(&warehouse, &format!("sqoop jobs {space}"));
        let key = format!("sqoop {space} {name}");
        let saved = || {
            shelf.get::<Saved>(&name)?.ok_or_else(|| {
                let error = Error::not_found(format!("Cannot restore missing job {name}"));
                error.suggest(&name, shelf.names().unwrap_or_default()).hint("see `sqoop job --list`")
            })
        };
        match action {
            Action::List => {
                print("Available jobs:")?;
                shelf.names()?.iter().try_for_each(|name| print(format_args!("  {name}")))
            }
            Action::Show => saved()?.show(&name, Bookmark::peek(&warehouse, &key)?.as_deref()),
            Action::Create(new) => {
                let bookmark = Bookmark::lock(&warehouse, &key)?;
                if shelf.names()?.contains(&name) {
                    return Err(Error::already_exists(format!("Cannot create job {name}: it already exists"))
                        .hint(format!("delete it first: sqoop job --delete {name}")));
                }
                bookmark.clear(|| shelf.put(&name, &new))?;
                for key in &new.secret_keys {
                    log::warn(
                        LOGGER,
                        format_args!("-D {key} is not saved. Give it to each run, or under [hadoop] in config.toml."),
                    );
                }
                if new.needs_password {
                    let ways = "--password-file, SKEP_PASSWORD, or `-- --password` after --exec";
                    log::warn(
                        LOGGER,
                        format_args!("The password is not saved. Each run asks for it, or takes {ways}."),
                    );
                }
                Ok(())
            }
            // As in Sqoop, a job that is not there is no error: scripts delete one before they create it.
            Action::Delete => Bookmark::lock(&warehouse, &key)?.clear(|| shelf.remove(&name)),
            Action::Exec(later) => {
                let mut bookmark = Bookmark::lock(&warehouse, &key)?;
                let arguments = saved()?.for_run(&later, &mut bookmark)?;
                let own = arguments.configured(config.clone())?;
                require_same_warehouse(config, &own)?;
                Command::prepare(arguments, &own)?
                    .run(&own, Some(&bookmark))
                    .context(|| format!("the job {name} failed"))
            }
        }
    }
}

impl Saved {
    fn of(words: &[String]) -> Result<Self> {
        if words.is_empty() {
            return Err(Error::usage("No tool specified; cannot create a job.")
                .hint("write sqoop job --create NAME -- import ..., with a space after the `--`"));
        }
        let mut arguments = Arguments::read(words)?;
        if matches!(arguments.tool, Tool::Job | Tool::Help | Tool::Version) {
            return Err(Error::usage(format!("sqoop {} cannot be saved as a job", arguments.tool.name())));
        }
        Command::read(&arguments)?;
        let mut needs_password = arguments.remove(Flag::AskPassword).is_some();
        needs_password |= arguments.remove(Flag::Password).is_some_and(|password| !password.is_empty());
        if let Some(url) = arguments.remove(Flag::Connect) {
            let is_in_url = matches!(Connection::parse(&url), Ok(Connection::Server(it)) if it.password.is_some());
            needs_password |= is_in_url && !arguments.has(Flag::PasswordFile);
            arguments.set(Flag::Connect, &without_passwords(&url));
        }
        let mut words = arguments.to_words();
        let secrets = words.extract_if(.., |word| is_secret_property(word));
        let secret_keys =
            secrets.filter_map(|word| Some(word.strip_prefix("-D")?.split_once('=')?.0.to_owned())).collect();
        Ok(Self { words, needs_password, secret_keys })
    }

    fn arguments(&self) -> Result<Arguments> {
        Arguments::read(&self.words).context(|| "cannot read the saved job")
    }

    fn for_run(&self, later: &[String], bookmark: &mut Bookmark) -> Result<Arguments> {
        const PASSWORDS: [Flag; 3] = [Flag::Password, Flag::AskPassword, Flag::PasswordFile];
        let mut arguments = self.arguments()?;
        let later = Arguments::read(&[&self.words[..1], later].concat())?;
        let first_value = arguments.remove(Flag::LastValue).filter(|_| !bookmark.is_set());
        if let Some(value) = later.value(Flag::LastValue).or(first_value.as_deref()) {
            bookmark.start_at(value);
        }
        if PASSWORDS.iter().any(|flag| later.has(*flag)) {
            arguments.remove(Flag::PasswordFile);
        } else if self.needs_password && !later.has(Flag::Connect) && env::var_os("SKEP_PASSWORD").is_none() {
            let password = skep_terminal::ask_password("Enter password: ").map_err(|error| {
                error.hint("a job's password is never saved: set SKEP_PASSWORD, or create it with --password-file")
            })?;
            arguments.set(Flag::Password, password.expose());
        }
        arguments.override_with(later);
        if let Some(value) = bookmark.last_value() {
            arguments.set(Flag::LastValue, value);
        }
        Ok(arguments)
    }

    fn show(&self, name: &str, last_value: Option<&str>) -> Result<()> {
        let mut arguments = self.arguments()?;
        if let Some(value) = last_value {
            arguments.set(Flag::LastValue, value);
        }
        print(format_args!("Job: {name}\nTool: {}\nOptions:\n{}", arguments.tool.name(), "-".repeat(28)))?;
        for (flag, value) in arguments.flags() {
            let key = SHOWN_AS.iter().find(|(known, _)| *known == flag).map_or(flag.name(), |(_, key)| key);
            let value = match flag {
                Flag::Incremental if value.eq_ignore_ascii_case("append") => "AppendRows",
                Flag::Incremental => "DateLastModified",
                _ if flag.takes() == Takes::Nothing => "true",
                _ => value,
            };
            print(format_args!("{key} = {value}"))?;
        }
        print(format_args!("db.require.password = {}", self.needs_password))
    }
}

/// A job's last value is committed with its rows, so both must be in one warehouse.
fn require_same_warehouse(kept: &Config, run: &Config) -> Result<()> {
    let place = |it: &Config| (it.storage.default.clone(), it.storage.warehouse.clone(), it.catalog.uri.clone());
    if place(kept) == place(run) {
        return Ok(());
    }
    Err(Error::refused("the job's -D or -conf chooses another warehouse than the one that keeps the job")
        .hint("give those options to `sqoop job` itself, before --create and --exec, or put them into config.toml"))
}

/// Such as `-Dfs.s3a.secret.key=...`.
fn is_secret_property(word: &str) -> bool {
    let key = word.strip_prefix("-D").and_then(|setting| setting.split('=').next()).unwrap_or_default().to_lowercase();
    ["passw", "token", "credential"].iter().any(|part| key.contains(part)) || skep_config::names_a_secret(&key)
}
