//! `--help`, and the man pages and completions that are made from it.

use std::fs;
use std::process::Command;

use clap::CommandFactory;
use skep::Cli;

use crate::docs::commands::assert_all_parse;
use crate::home::{Home, Run, assert_mentions};

/// `skep` itself, and every command under it.
fn commands() -> Vec<clap::Command> {
    fn family(command: &clap::Command) -> Vec<clap::Command> {
        [command.clone()].into_iter().chain(command.get_subcommands().flat_map(family)).collect()
    }
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    family(&cli)
}

#[test]
fn every_command_has_examples_that_parse() {
    let cli = Cli::command();
    for command in cli.get_subcommands().chain([&cli]) {
        let (name, help) = (command.get_name(), command.get_after_help().map(ToString::to_string).unwrap_or_default());
        assert_mentions(&help, &["Examples:", name]);
        assert_all_parse([(format!("the help of {name}"), help)]);
    }
    assert_mentions(&Home::new().ok("import --help").stdout, &["Examples:", "skep import"]);
}

#[test]
fn every_argument_is_explained() {
    for command in commands() {
        for argument in command.get_arguments() {
            assert!(argument.get_help().is_some(), "{} of {} has no help", argument.get_id(), command.get_name());
        }
    }
}

#[test]
fn each_command_has_a_man_page_with_its_flags() {
    let home = Home::new();
    let files = home.ok("manual new/man1 --json").json()["files"].as_array().unwrap().len();
    assert_eq!(files, commands().len());
    let page = |name: &str| fs::read_to_string(home.path(&format!("new/man1/{name}.1"))).unwrap().replace("\\-", "-");
    for command in commands() {
        let page = page(command.get_display_name().unwrap_or("skep"));
        for flag in command.get_arguments().filter(|it| !it.is_hide_set()).filter_map(clap::Arg::get_long) {
            assert_mentions(&page, &[&format!("--{flag}")]);
        }
    }
    let examples = ".SH EXAMPLES\n.nf\nskep catalog copy --to metastore";
    assert_mentions(&page("skep-catalog-copy"), &[examples, ".SH \"EXIT STATUS\"\n0 all is copied"]);
    assert_mentions(&home.fails("manual new/man1/skep.1"), &["cannot write into new/man1/skep.1"]);
    assert!(!home.path("home").exists());
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let script = Home::new().ok("completions bash").stdout;
    let ask = r#"COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _skep skep "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}""#;
    let home = Home::new();
    home.write("complete.bash", format!("{script}{ask}"));
    for (typed, offered) in [
        ("skep im", "import"),
        ("skep sp", "spark-sql"),
        ("skep import --merge", "--merge-key"),
        ("skep cursor re", "reset"),
        ("skep sql --format x", "xlsx"),
        ("skep hive --js", ""),
    ] {
        let run = Run::of(Command::new("bash").arg(home.path("complete.bash")).args(typed.split(' '))).expect(0);
        assert_eq!(run.stdout.trim_end(), offered, "{typed}");
    }
}

#[test]
fn zsh_and_fish_get_scripts_of_their_own() {
    let home = Home::new();
    assert_mentions(&home.ok("completions zsh").stdout, &["#compdef skep", "--merge-key=", "(spark-sql)"]);
    assert_mentions(&home.ok("completions fish").stdout, &["complete -c skep", "-l merge-key", "-a \"spark-sql\""]);
    assert_mentions(&Run::of(&mut home.command("completions csh")).expect(2).stderr, &["bash, zsh, fish"]);
    assert!(!home.path("home").exists());
}
