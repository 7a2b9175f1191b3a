//! `skep completions`.

use clap::{Arg, Command, CommandFactory, ValueEnum, ValueHint};
use clap_complete::aot::{Bash, Fish, Zsh, generate};
use skep_compat::Door;
use skep_error::Result;
use skep_terminal as terminal;

use super::Cli;

/// Print the script with which a shell completes skep's commands and flags
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The shell that will load it
    shell: Shell,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

const EXAMPLES: &str = "\
Examples:
  eval \"$(skep completions bash)\"
  skep completions fish > ~/.config/fish/completions/skep.fish";

impl Args {
    pub(super) fn run(self) -> Result<()> {
        // The generators panic if a write fails, as one to a closed pipe does.
        let (mut cli, mut script) = (with_doors(), Vec::new());
        match self.shell {
            Shell::Bash => generate(Bash, &mut cli, "skep", &mut script),
            Shell::Zsh => generate(Zsh, &mut cli, "skep", &mut script),
            Shell::Fish => generate(Fish, &mut cli, "skep", &mut script),
        }
        terminal::print(String::from_utf8_lossy(&script).trim_end())
    }
}

/// Clap does not parse the drop-in commands, so only their names and paths are completed.
fn with_doors() -> Command {
    let mut cli = Cli::command();
    // Building it first keeps skep's global flags out of the commands that are added after.
    cli.build();
    cli.subcommands(Door::ALL.map(Door::name).map(|name| {
        Command::new(name)
            .bin_name(format!("skep {name}"))
            .about("A drop-in command, which takes the original's own arguments")
            .disable_help_flag(true)
            .arg(Arg::new("arguments").num_args(0..).value_hint(ValueHint::AnyPath))
    }))
}
