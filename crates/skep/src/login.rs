//! A database's address, and the places that its password can come from.

use std::fs;
use std::path::PathBuf;

use skep_config::{Config, Connection, Secret};
use skep_error::{Context, Result};

#[derive(clap::Args)]
#[command(next_help_heading = "Password (or put it in the URL, or in $SKEP_PASSWORD)")]
pub(crate) struct Login {
    /// Read the password from the first line of this file
    #[arg(long, value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// Ask for the password
    #[arg(short = 'P', long, conflicts_with = "password_file")]
    ask_password: bool,
}

impl Login {
    pub(crate) fn is_given(&self) -> bool {
        self.password_file.is_some() || self.ask_password
    }

    pub(crate) fn connection(&self, config: &Config, url: &str) -> Result<Connection> {
        let mut connection = config.connection(url)?;
        let Connection::Server(server) = &mut connection else { return Ok(connection) };
        if let Some(path) = &self.password_file {
            let text =
                fs::read_to_string(path).context(|| format!("cannot read the password in {}", path.display()))?;
            server.password = Some(Secret::first_line(&text));
        } else if self.ask_password {
            server.password = Some(skep_terminal::ask_password(&format!("Password for {server}: "))?);
        }
        Ok(connection.or_usual_password())
    }
}
