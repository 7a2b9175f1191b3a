//! Running the statements and commands of a script.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{self, Stdio};
use std::time::Instant;
use std::{io, mem};

use skep_config::Config;
use skep_engine::Session;
use skep_error::{Context, Error, Excerpt, Reason, Result};
use skep_hiveql::{Splitter, quote_name};
use skep_terminal::script::{Console, Flow, execute, read_script, run_script, script_text};
use skep_terminal::{open_session, print, say};

use super::beeline::{self, Options};
use super::command::first_word;
use super::{Command, Invocation, Program, ServerUrl, cluster, rows, spark_submit};
use crate::hadoop;

/// How deep scripts may `source` one another.
const MAX_NESTING: usize = 32;

pub(super) struct Runner<'a> {
    invocation: &'a Invocation,
    program: Program,
    session: Session,
    options: Options,
    link: Link,
    nesting: usize,
    /// Ends the script even if errors are ignored: a file that sources itself twice would never finish.
    is_too_deep: bool,
    /// The exit code of the last command, if it failed outside the engine.
    command_code: Option<u8>,
}

/// Beeline's connection.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    Open,
    /// The original would now ask for a user and a password.
    OpenWithoutLogin,
    /// What follows a `!connect` that failed was meant for another server, and must not run here.
    Closed,
}

impl<'a> Runner<'a> {
    pub(super) fn open(invocation: &'a Invocation) -> Result<Self> {
        Ok(Self {
            invocation,
            program: invocation.program,
            session: new_session(invocation, &Config::load()?, invocation.url.as_ref())?,
            options: invocation.options.clone(),
            link: Link::Open,
            nesting: 0,
            is_too_deep: false,
            command_code: None,
        })
    }

    pub(super) fn use_database(&mut self, name: &str) -> Result<()> {
        let text = format!("USE {}", quote_name(name.trim_matches('`')));
        self.session.execute(&Excerpt { origin: None, first_line: 1, text }).map(drop)
    }

    /// Goes to the database of an address, and runs its `initFile`.
    pub(super) fn enter(&mut self, url: &ServerUrl) -> Result<()> {
        url.database.iter().try_for_each(|database| self.use_database(database))?;
        self.run_quietly(url.init_file.as_slice()).map(drop)
    }

    pub(super) fn run_quietly(&mut self, files: &[String]) -> Result<Flow> {
        let was_silent = mem::replace(&mut self.options.silent, true);
        let ended = files.iter().map(|file| self.source(file)).find(|ended| !matches!(ended, Ok(Flow::Next)));
        self.options.silent = was_silent;
        ended.unwrap_or(Ok(Flow::Next))
    }

    /// A script is one of the machine's own files, unless its path has a scheme.
    pub(super) fn read(&self, path: &str) -> Result<String> {
        if !path.contains(":/") {
            return read_script(Path::new(path));
        }
        let warehouse = self.session.warehouse();
        script_text(io::read_to_string(warehouse.storage().open(&warehouse.locate(path)?)?), path)
    }

    pub(super) fn exit_code(&self, error: &Error) -> u8 {
        self.command_code.filter(|_| self.program != Program::Beeline).unwrap_or_else(|| self.program.exit_code(error))
    }

    fn statement(&mut self, statement: &Excerpt) -> Result<()> {
        let (program, options, started) = (self.program, &self.options, Instant::now());
        let is_silent = options.silent || self.session.has_setting("hive.session.silent", "true");
        let word = first_word(&statement.text).0;
        let is_setting = word.eq_ignore_ascii_case("set") || word.eq_ignore_ascii_case("reset");
        // Hive's own command line answers these by itself, with no header and no timing.
        let is_bare = is_setting && program == Program::Hive;
        if options.verbose && program == Program::Hive {
            // A reader that has gone is no reason to stop, as with rows.
            _ = print(echo(&skep_hiveql::mask_passwords(&statement.text), is_setting));
        }
        let answer = execute(&mut self.session, statement, !is_silent, |session, rows| match program {
            Program::Beeline => beeline::print(options, rows::header(session, &rows), rows),
            _ => {
                if program == Program::Hive && !is_silent && !is_bare {
                    say("OK");
                }
                rows::print(session, rows, !is_bare)
            }
        })?;
        if !is_silent && !is_bare {
            program.show_answer(&answer, started.elapsed());
        }
        Ok(())
    }

    fn source(&mut self, path: &str) -> Result<Flow> {
        if self.nesting == MAX_NESTING {
            self.is_too_deep = true;
            return Err(Error::refused(format!("scripts run one another more than {MAX_NESTING} deep"))
                .hint(format!("check that {path} does not run itself")));
        }
        let script = self.read(path).inspect_err(|_| self.command_code = Some(1))?;
        self.nesting += 1;
        let ended = run_script(self, &script, Some(path));
        self.nesting -= 1;
        ended
    }

    fn dfs(&mut self, line: &str) -> Result<()> {
        let words = shlex::split(line).ok_or_else(|| Error::invalid("a quote in the dfs command is not closed"))?;
        self.child_ended(hadoop::run_dfs(self.session.warehouse(), &words, &mut io::stdout()))
    }

    /// As in Hive, no shell reads the line: it is cut at spaces, and quotes, pipes and `$` mean nothing.
    fn shell(&mut self, line: &str) -> Result<()> {
        let mut words = line.split_whitespace();
        let name = words.next().ok_or_else(|| Error::invalid("there is no program to run"))?;
        self.command_code = Some(1);
        let status = process::Command::new(name).args(words).stdin(Stdio::null()).status();
        let status = status.context(|| format!("cannot run {name}"))?;
        let code = status.code().or(status.signal().map(|signal| 128 + signal));
        self.child_ended(code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
    }

    fn child_ended(&mut self, code: u8) -> Result<()> {
        self.command_code = (code != 0).then_some(code);
        self.command_code.map_or(Ok(()), |code| Err(Error::external(format!("Command failed with exit code = {code}"))))
    }

    fn connect(&mut self, url: &ServerUrl, has_login: bool) -> Result<()> {
        self.session = new_session(self.invocation, self.session.warehouse().config(), Some(url))?;
        self.link = Link::Open;
        let entered = self.enter(url);
        self.link = match entered {
            Ok(()) if has_login => Link::Open,
            Ok(()) => Link::OpenWithoutLogin,
            Err(_) => Link::Closed,
        };
        entered
    }

    /// A command's text with its variables replaced.
    fn expand(&self, statement: &Excerpt) -> Result<String> {
        Ok(self.session.substitute(&statement.text)?.replace("\\;", ";"))
    }
}

impl Console for Runner<'_> {
    fn session(&self) -> &Session {
        &self.session
    }

    fn splitter(&self) -> Splitter {
        self.program.splitter()
    }

    fn step(&mut self, statement: &Excerpt) -> Result<Flow> {
        self.session.progress().check()?;
        (self.command_code, self.is_too_deep) = (None, false);
        let link = self.link;
        if self.program == Program::Beeline && beeline::is_connect(&statement.text) {
            self.link = Link::Closed;
        } else if link == Link::OpenWithoutLogin {
            self.link = Link::Open;
        }
        let expanded;
        let command = match Command::read(self.program, &statement.text)? {
            Command::Source(_) | Command::Dfs(_) | Command::Shell(_) => {
                expanded = self.expand(statement)?;
                Command::read(self.program, &expanded)?
            }
            command => command,
        };
        match command {
            Command::Quit => return Ok(Flow::Quit),
            Command::Source(path) => return self.source(path),
            Command::Statement | Command::Dfs(_) if link == Link::Closed => {
                return Err(Error::external("No current connection"));
            }
            Command::Statement if link == Link::OpenWithoutLogin => {
                self.statement(statement).map_err(|error| hide_login(error, &statement.text))?;
            }
            Command::Statement => self.statement(statement)?,
            Command::Dfs(line) => self.dfs(line)?,
            Command::Shell(line) => self.shell(line)?,
            Command::WithoutEffect => {}
            Command::Connect { url, has_login } => self.connect(&url, has_login)?,
            Command::Disconnect => self.link = Link::Closed,
            Command::Option { name, value } => self.options.set(name, value)?,
        }
        Ok(Flow::Next)
    }

    fn show_error(&self, error: &Error) {
        match self.command_code {
            Some(_) => skep_terminal::show_error(error),
            None => self.program.show_failure(error),
        }
    }

    fn ignores_errors(&self) -> bool {
        let is_asked = match self.program {
            Program::Beeline => self.options.force,
            _ => self.session.has_setting("hive.cli.errors.ignore", "true"),
        };
        is_asked && !self.is_too_deep
    }
}

fn new_session(invocation: &Invocation, config: &Config, url: Option<&ServerUrl>) -> Result<Session> {
    let mut settings = Vec::new();
    for file in &invocation.properties_files {
        settings.extend(spark_submit::properties(&read_script(Path::new(file))?));
    }
    settings.extend(url.iter().flat_map(|url| &url.settings).chain(&invocation.settings).cloned());
    let config = cluster::configured(config, invocation, &settings)?;
    if let Some(address) = url.and_then(|url| url.address.as_ref()) {
        cluster::require_own_server(&config, address)?;
    }
    let mut session = open_session(&config)?.with_dialect(invocation.program.dialect());
    session.keep_harmless_variables();
    session.name_default_partition();
    session.take_site_settings()?;
    for (key, value) in &settings {
        session.set_setting(key, value)?;
    }
    Ok(session)
}

/// A statement as `-v` shows it.
fn echo(text: &str, is_setting: bool) -> String {
    match text.split_once('=') {
        Some((key, _)) if is_setting && skep_config::names_a_secret(key) => format!("{key}=***"),
        _ => text.to_owned(),
    }
}

/// A script may answer Beeline's questions on the lines after `!connect`, and a syntax error would quote them.
pub(crate) fn hide_login(error: Error, text: &str) -> Error {
    let starts_with_one_word = text.split_once('\n').is_some_and(|(line, _)| first_word(line).1.is_empty());
    if error.reason() != Some(Reason::Syntax) || !starts_with_one_word {
        return error;
    }
    Error::invalid("what follows !connect is not a statement")
        .because(Reason::Syntax)
        .hint("skep asks for no user or password: take those lines out")
}
