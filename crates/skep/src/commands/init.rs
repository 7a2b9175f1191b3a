//! `skep init`.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::json;
use skep_config::Config;
use skep_error::{Context, Error, Result};
use skep_pipeline::Pipeline;
use skep_pipeline::init::{self, Address, PASSWORD_VARIABLE, Request};
use skep_terminal::{self as terminal, count};

use crate::login::Login;

/// Write a pipeline that keeps a copy of a database's tables
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// mysql://user:password@host:port/database, postgres://..., sqlite://file, or a connection in config.toml
    #[arg(required_unless_present = "schema")]
    url: Option<String>,
    /// The tables to copy. With none, every table of the database
    #[arg(value_name = "TABLE")]
    tables: Vec<String>,
    /// The warehouse's database for the copies [default: ods_ and the source database's name]
    #[arg(long, value_name = "DB")]
    into: Option<String>,
    /// The file to create, or - for stdout [default: the source database's name and .toml]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the JSON Schema of pipeline files, for editors
    #[arg(long, conflicts_with_all = ["url", "into", "output"])]
    schema: bool,
    #[command(flatten)]
    login: Login,
}

const EXAMPLES: &str = "\
Examples:
  skep init mysql://etl@localhost/shop && skep run shop.toml
  skep init sqlite://app.db orders users --into ods --output nightly.toml
  skep init --schema > skep.schema.json";

impl Args {
    pub(super) fn run(self, config: &dyn Fn() -> Result<Config>, json: bool) -> Result<()> {
        let Some(url) = &self.url else { return terminal::print(Pipeline::schema()) };
        let config = config()?;
        let draft = init::draft(&Request {
            connection: &self.login.connection(&config, url)?,
            address: if config.has_connection(url) { Address::Configured(url) } else { Address::Url(url) },
            tables: &self.tables,
            into: self.into.as_deref(),
        })?;
        let path = self.output.unwrap_or_else(|| draft.file_name.clone().into());
        if path == Path::new("-") {
            return terminal::print(draft.text.trim_end());
        }
        create(&path, &draft.text)?;
        let file = path.to_string_lossy();
        if json {
            let init::Draft { into, tables, incremental, .. } = draft;
            return terminal::print(
                json!({ "status": "done", "file": file, "into": into, "tables": tables, "incremental": incremental }),
            );
        }
        terminal::say(format!(
            "Wrote {file}, which copies {} into {}",
            count(draft.tables as u64, "table"),
            draft.into
        ));
        if !draft.incremental.is_empty() {
            let names = draft.incremental.join(", ");
            terminal::say(format!("These are read by their update times, so deleted rows stay in the copy: {names}"));
        }
        let password = if draft.needs_password { format!("set {PASSWORD_VARIABLE}, and ") } else { String::new() };
        terminal::say(format!("Next, {password}run: skep run {}", shlex::try_quote(&file).unwrap_or_default()));
        Ok(())
    }
}

/// The file appears whole, or not at all.
fn create(path: &Path, text: &str) -> Result<()> {
    let write = || -> Result<()> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        // The library's own message would name the draft.
        folder.metadata()?;
        let mut draft = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)?;
        draft.write_all(text.as_bytes())?;
        draft.persist_noclobber(path).map(drop).map_err(|failure| match failure.error.kind() {
            ErrorKind::AlreadyExists => Error::refused("it exists").hint("name another file with --output"),
            _ => failure.error.into(),
        })
    };
    write().context(|| format!("cannot create {}", path.display()))
}
