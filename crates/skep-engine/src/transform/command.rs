//! The command line of a program, and the folder that it runs in.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{self, Child, Stdio};

use skep_error::{Context, Error, Result};
use skep_functions::Dialect;
use skep_hiveql::ast::ResourceKind;
use skep_warehouse::Location;
use tempfile::TempDir;

use crate::{Session, Watchdog};

pub(super) struct Command {
    /// What messages call it. Its arguments may hold a password.
    pub(super) name: String,
    words: Vec<String>,
    /// Holds the files that were added. Without any, the program runs in skep's own folder.
    folder: Option<TempDir>,
}

impl Command {
    pub(super) fn new(session: &Session, line: &str) -> Result<Self> {
        let mut words = split(line);
        let name = words.first().cloned().ok_or_else(|| Error::invalid("the command is empty"))?;
        if session.dialect() == Dialect::Spark {
            words = ["bash", "-c", line].map(str::to_owned).into();
        }
        let mut folder = None;
        for (kind, path) in &session.programs.resources {
            match kind {
                ResourceKind::Jar => {}
                ResourceKind::Archive => {
                    return Err(Error::unsupported(format!("the archive {path} is not unpacked for a program"))
                        .hint("unpack it, and name its folder with ADD FILE"));
                }
                ResourceKind::File => {
                    let made = folder.take().map_or_else(TempDir::new, Ok)?;
                    add(session, path, made.path()).context(|| format!("cannot use the added file {path}"))?;
                    folder = Some(made);
                }
            }
        }
        Ok(Self { name, words, folder })
    }

    pub(super) fn spawn(&self, watchdog: &Watchdog) -> Result<Child> {
        let Some((program, arguments)) = self.words.split_first() else { return Err(Error::internal("no command")) };
        let folder = self.folder.as_ref().map(TempDir::path);
        let added = folder.map(|folder| folder.join(program)).filter(|file| file.is_file());
        let mut command = process::Command::new(added.unwrap_or_else(|| program.into()));
        if let Some(folder) = folder {
            let inherited = std::env::var_os("PATH").unwrap_or_default();
            let path = std::env::join_paths(std::env::split_paths(&inherited).chain([folder.to_owned()]));
            command.current_dir(folder).env("PATH", path.unwrap_or(inherited));
        }
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        watchdog.spawn(&mut command).map_err(|error| {
            Error::from(error).context(format!("cannot run {}", self.name)).hint(
                "name a program on the PATH, or a script from ADD FILE whose #! line names one and does not end in CRLF",
            )
        })
    }
}

/// As in Hive, no shell reads the line: spaces divide it, quotes group, and nothing else has a meaning.
fn split(line: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for character in line.chars() {
        match (quote, character) {
            (None, '\'' | '"') => (quote, word) = (Some(character), Some(word.unwrap_or_default())),
            (None, ' ') => words.extend(word.take()),
            (Some(open), _) if open == character => quote = None,
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}

/// A file is copied, so that it can be run whatever its own mode is. A path with no scheme is local.
fn add(session: &Session, path: &str, folder: &Path) -> Result<()> {
    let warehouse = session.warehouse();
    let has_scheme = path.contains("://") || path.starts_with("file:") || path.starts_with("hdfs:");
    let location = if has_scheme { warehouse.locate(path) } else { Location::local(Path::new(path)) }?;
    let target = folder.join(location.name());
    if target.symlink_metadata().is_ok() {
        fs::remove_file(&target)?;
    }
    if location.is_local() && Path::new(location.path()).is_dir() {
        return Ok(symlink(location.path(), target)?);
    }
    io::copy(&mut warehouse.storage().open(&location)?, &mut File::create(&target)?)?;
    Ok(fs::set_permissions(target, Permissions::from_mode(0o700))?)
}
