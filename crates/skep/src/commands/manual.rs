//! `skep manual`.

use std::path::PathBuf;
use std::{fs, io};

use clap::{Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};
use serde_json::json;
use skep_error::{Context, Result};
use skep_terminal::{self as terminal, count};

use super::Cli;

/// Write a man page for each command into a folder
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skep manual ~/.local/share/man/man1 && man skep-import")]
pub(super) struct Args {
    /// It is made if it is missing. Pages of the same names are replaced
    folder: PathBuf,
}

impl Args {
    pub(super) fn run(self, json: bool) -> Result<()> {
        let mut cli = Cli::command().disable_help_subcommand(true);
        cli.build();
        let folder = self.folder.display();
        let files = fs::create_dir_all(&self.folder)
            .and_then(|()| self.write_pages(&cli))
            .context(|| format!("cannot write into {folder}"))?;
        if json {
            let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
            return terminal::print(json!({ "status": "done", "files": files }));
        }
        terminal::say(format_args!("Wrote {} into {folder}", count(files.len() as u64, "man page")));
        Ok(())
    }

    fn write_pages(&self, command: &Command) -> io::Result<Vec<PathBuf>> {
        // Left to itself, the library would run the examples together as one paragraph.
        let man = Man::new(command.clone().after_help(None));
        let man = man.date(" ").source(concat!("skep ", env!("CARGO_PKG_VERSION")));
        let mut page = Vec::new();
        man.render(&mut page)?;
        page.extend(closing_sections(command).render().bytes());

        let file = self.folder.join(man.get_filename());
        fs::write(&file, page)?;
        let mut files = vec![file];
        for subcommand in command.get_subcommands() {
            files.extend(self.write_pages(subcommand)?);
        }
        Ok(files)
    }
}

/// What `--help` has after the flags. Its indented lines are kept as they are.
fn closing_sections(command: &Command) -> Roff {
    let (mut roff, help) = (Roff::new(), command.get_after_help().map(ToString::to_string).unwrap_or_default());
    let mut section = None;
    for line in help.lines() {
        let (heading, text) = match line {
            "" => {
                roff.control("PP", []);
                continue;
            }
            "Examples:" => ("EXAMPLES", ""),
            _ if line.starts_with(' ') => (section.unwrap_or("NOTES"), line),
            _ => line.strip_prefix("Exit codes: ").map_or(("NOTES", line), |codes| ("EXIT STATUS", codes)),
        };
        if section.replace(heading) != Some(heading) {
            roff.control("SH", [heading]);
        }
        if let Some(text) = text.strip_prefix("  ") {
            roff.control("nf", []).text([roman(text)]).control("fi", []);
        } else if !text.is_empty() {
            roff.text([roman(text)]);
        }
    }
    if command.get_name() != "skep" {
        roff.control("SH", ["SEE ALSO"]).text([bold("skep"), roman("(1)")]);
    }
    roff
}
