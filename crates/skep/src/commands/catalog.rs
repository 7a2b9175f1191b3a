//! `skep catalog`.

use std::process::ExitCode;

use clap::{Subcommand, ValueEnum};
use serde_json::{Value, json};
use skep_config::{Config, without_passwords};
use skep_error::Result;
use skep_jobs::catalog::{self, Action, Carried, CatalogCopy, Item};
use skep_terminal::{self as terminal, count, open_session, open_warehouse};

use crate::names::database_or_member;
use crate::verdict::exit_code;

/// Move definitions between skep's own catalog and a Hive Metastore
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Copy databases, tables, partitions, views, functions and cursors. The source is left as it is
    #[command(after_help = EXAMPLES)]
    Copy(CopyArgs),
}

#[derive(clap::Args)]
struct CopyArgs {
    /// Databases, or single tables, views and functions. Everything, if none is named
    #[arg(value_name = "DB|DB.NAME")]
    names: Vec<String>,
    /// The catalog that gets the copies. The other is the source
    #[arg(long, value_name = "CATALOG")]
    to: Side,
    /// The metastore, if it is not the one in the configuration
    #[arg(long, value_name = "thrift://HOST:PORT")]
    metastore: Option<String>,
    /// Copy the files into the target's warehouse too. Otherwise each copy is an external table over the same files
    #[arg(long)]
    with_files: bool,
    /// Overwrite definitions, files and cursors that differ in the target
    #[arg(long)]
    replace: bool,
    /// Say what would be done, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Side {
    Metastore,
    Embedded,
}

const EXAMPLES: &str = "\
Examples:
  skep catalog copy --to metastore --with-files --dry-run
  skep catalog copy --to metastore --metastore thrift://localhost:9083 --with-files ods dw.daily
  skep catalog copy --to embedded ods

Exit codes: 0 all is copied, 1 something is not, 2 wrong usage.";

impl Args {
    pub(super) fn run(self, config: &Config, json: bool) -> Result<ExitCode> {
        let Command::Copy(CopyArgs { names, to, metastore, with_files, replace, dry_run }) = self.command;
        let names = names.iter().map(|name| database_or_member(name)).collect::<Result<_>>()?;
        let [embedded, metastore] = catalog::embedded_and_metastore(config, metastore.as_deref())?;
        let (source, target) = if to == Side::Metastore { (embedded, metastore) } else { (metastore, embedded) };
        let (session, target) = (open_session(&source)?, &open_warehouse(&target)?);
        let (source, progress) = (session.warehouse(), session.progress());

        let mut items = Vec::new();
        CatalogCopy { source, target, names, with_files, replace, dry_run, progress }.run(&mut |item| {
            if let Err(error) = &item.outcome {
                terminal::show_error(&error.clone().context(format!("cannot copy the {} {}", item.kind, item.name)));
            } else if !json {
                // The copy goes on if nobody reads to the end.
                _ = terminal::print(line(&item));
            }
            items.push(item);
        })?;

        let actions = || items.iter().filter_map(|item| Some(item.outcome.as_ref().ok()?.action));
        let unchanged = actions().filter(|action| *action == Action::Unchanged).count();
        let (copied, failed) = (actions().count() - unchanged, items.len() - actions().count());
        let printed = if json {
            terminal::print(json!({
                "status": if failed == 0 { "done" } else { "incomplete" },
                "dry_run": dry_run,
                "copied": copied,
                "unchanged": unchanged,
                "failed": failed,
                "items": items.iter().map(item_json).collect::<Vec<_>>(),
            }))
        } else {
            let (verb, copied) = (if dry_run { "Would copy" } else { "Copied" }, count(copied as u64, "definition"));
            terminal::say(format_args!("{verb} {copied}; {unchanged} unchanged, {failed} cannot be copied"));
            Ok(())
        };
        exit_code(failed == 0, printed)
    }
}

fn word(outcome: &Result<Carried>) -> &'static str {
    match outcome.as_ref().map(|carried| carried.action) {
        Ok(Action::Unchanged) => "unchanged",
        Ok(Action::Created) => "created",
        Ok(Action::Extended) => "extended",
        Ok(Action::Replaced) => "replaced",
        Err(_) => "failed",
    }
}

fn line(Item { kind, name, outcome }: &Item) -> String {
    let mut line = format!("{:9}  {kind:8}  {name}", word(outcome));
    if let Ok(Carried { partitions, files, bytes, cursors, notes, .. }) = outcome {
        let amounts = [(partitions, "partition"), (files, "file"), (bytes, "byte"), (cursors, "cursor")];
        let amounts = amounts.into_iter().filter(|(number, _)| **number > 0);
        line.extend(amounts.map(|(number, noun)| format!(", {}", count(*number, noun))));
        line.extend(notes.iter().map(|note| format!("\n{:21}Note: {note}", "")));
    }
    line
}

fn item_json(Item { kind, name, outcome }: &Item) -> Value {
    let action = word(outcome);
    match outcome {
        Ok(Carried { partitions, files, bytes, cursors, notes, .. }) => json!({
            "kind": kind, "name": name, "action": action, "partitions": partitions, "files": files, "bytes": bytes,
            "cursors": cursors, "notes": notes,
        }),
        Err(error) => json!({
            "kind": kind, "name": name, "action": action, "error": without_passwords(&error.to_string()),
            "hints": error.hints(),
        }),
    }
}
