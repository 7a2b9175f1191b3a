//! `sqoop eval`.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};

use skep_config::Config;
use skep_databases::{Heading, Reply};
use skep_error::{Kind, Result};
use skep_terminal::output_error;

use super::line::{Arguments, Flag, Tool};
use super::log;
use super::login::Login;
use crate::databases::is_mysql;

const WIDEST_COLUMN: usize = 20;

pub(super) struct Eval {
    login: Login,
    sql: String,
}

impl Eval {
    pub(super) fn read(arguments: &Arguments) -> Result<Self> {
        Ok(Self { login: Login::read(arguments)?, sql: arguments.required(Flag::Query)?.to_owned() })
    }

    pub(super) fn run(self, config: &Config) -> Result<()> {
        let connection = self.login.connection(config)?;
        let is_mysql = is_mysql(&connection);
        let mut grid = Grid { out: BufWriter::new(io::stdout().lock()), headings: Vec::new(), is_mysql };
        let outcome = skep_databases::execute(&connection, &self.sql, |reply| grid.take(reply).map_err(output_error));
        outcome.and_then(|()| grid.end().map_err(output_error)).inspect_err(|error| {
            if error.kind() != Kind::ClosedPipe {
                log::warn(Tool::Eval.logger(), format_args!("SQL exception executing statement: {error}"));
            }
        })
    }
}

/// Results as Sqoop draws them. Scripts cut values out by line and by `|`, so every space counts.
struct Grid<W> {
    out: W,
    /// Of the result that is being drawn.
    headings: Vec<Heading>,
    is_mysql: bool,
}

impl<W: Write> Grid<W> {
    fn take(&mut self, reply: Reply<'_>) -> io::Result<()> {
        match reply {
            Reply::Columns(headings) => {
                self.end()?;
                self.headings = headings.to_vec();
                self.rule()?;
                self.line(headings.iter().map(|heading| heading.name.as_str().into()).collect())?;
                self.rule()
            }
            Reply::Row(values) => self
                .line(values.iter().zip(&self.headings).map(|(value, heading)| self.cell(*value, heading)).collect()),
            Reply::Changed(rows) => {
                log::info(Tool::Eval.logger(), format_args!("{rows} row(s) updated."));
                Ok(())
            }
        }
    }

    fn end(&mut self) -> io::Result<()> {
        if !self.headings.is_empty() {
            self.rule()?;
        }
        self.out.flush()
    }

    fn cell<'a>(&self, value: Option<&'a [u8]>, heading: &Heading) -> Cow<'a, str> {
        let Some(text) = value.map(String::from_utf8_lossy) else { return "(null)".into() };
        if !(self.is_mysql && heading.is_timestamp) {
            return text;
        }
        // MySQL's driver prints a `java.sql.Timestamp`.
        let (seconds, fraction) = text.split_once('.').unwrap_or((&text, ""));
        format!("{seconds}.{:0<1}", fraction.trim_end_matches('0')).into()
    }

    fn line(&mut self, cells: Vec<Cow<'_, str>>) -> io::Result<()> {
        write!(self.out, "| ")?;
        for (cell, heading) in cells.iter().zip(&self.headings) {
            let padding = width(heading).saturating_sub(cell.encode_utf16().count());
            write!(self.out, "{cell}{:padding$} | ", "")?;
        }
        writeln!(self.out)
    }

    fn rule(&mut self) -> io::Result<()> {
        let dashes = 1 + self.headings.iter().map(|heading| width(heading) + 3).sum::<usize>();
        writeln!(self.out, "{}", "-".repeat(dashes))
    }
}

fn width(heading: &Heading) -> usize {
    heading.display_size.min(WIDEST_COLUMN)
}
