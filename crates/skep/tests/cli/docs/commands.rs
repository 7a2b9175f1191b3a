//! The command lines in fenced blocks are ones that skep takes.

use std::sync::LazyLock;

use clap::{CommandFactory, Parser};
use regex::Regex;
use skep::Cli;
use skep_compat::Door;

use super::{Block, Page};

/// What the shell would expand.
static EXPANSION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$(\([^()]*\)|\{\w+\}|\w+)").unwrap());
/// It passes for a day, a number, a name and a path.
const EXPANDED: &str = "20240301";

/// The words of each call of skep in a script.
pub(super) fn calls(script: &str) -> Vec<Vec<String>> {
    let script = EXPANSION.replace_all(script, EXPANDED).replace("\\\n", " ");
    let (mut lines, mut calls) = (script.lines(), Vec::new());
    while let Some(line) = lines.find(|line| line.contains("skep ")) {
        let mut line = line.to_owned();
        // A quotation may go on over several lines.
        while shlex::split(&line).is_none() {
            line = format!("{line}\n{}", lines.next().expect(&line));
        }
        let words = shlex::split(&line).unwrap();
        for command in words.split(|word| ["&&", "||", "|", "&", ">", ">>", "<", "2>&1"].contains(&word.as_str())) {
            let is_prefix = |word: &&String| word.contains('=') || ["$", "sudo", "time"].contains(&word.as_str());
            calls.push(command.iter().skip_while(is_prefix).cloned().collect::<Vec<_>>());
        }
    }
    calls.retain(|words| words.first().is_some_and(|program| program == "skep"));
    calls
}

/// The drop-in commands have parsers of their own, so only their names are checked.
fn objection(words: &[String]) -> Option<String> {
    let is_door = words.get(1).is_some_and(|name| Door::named(name).is_some());
    let error = Cli::try_parse_from(words).err().filter(|error| error.use_stderr() && !is_door)?;
    Some(format!("{}\n{error}", words.join(" ")))
}

/// Takes scripts, each with where it is from.
#[track_caller]
pub(crate) fn assert_all_parse(scripts: impl IntoIterator<Item = (String, String)>) {
    let mut wrong = Vec::new();
    for (place, script) in scripts {
        wrong.extend(calls(&script).iter().filter_map(|words| objection(words)).map(|why| format!("{place}: {why}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// A synopsis, such as `skep check DIR... [--json]`, cannot be parsed. Its command and its flags must still exist.
fn unknown_in_synopsis(synopsis: &str) -> Vec<String> {
    let mut cli = Cli::command();
    cli.build();
    let (mut command, mut unknown) = (None, Vec::new());
    for line in synopsis.lines() {
        if let Some(rest) = line.strip_prefix("skep ") {
            let mut names = rest.split(' ');
            let name = names.next().unwrap();
            command =
                cli.find_subcommand(name).map(|it| names.next().and_then(|n| it.find_subcommand(n)).unwrap_or(it));
            unknown.extend((command.is_none() && Door::named(name).is_none()).then(|| name.to_owned()));
        } else if !line.starts_with(' ') {
            command = None;
        }
        let Some(command) = command else { continue };
        let flags = line.split([' ', '[', ']', '|', '(', ')', '=', ',']).filter_map(|word| word.strip_prefix("--"));
        let is_known = |flag: &&str| command.get_arguments().any(|argument| argument.get_long() == Some(*flag));
        unknown.extend(flags.filter(|flag| !is_known(flag)).map(|flag| format!("--{flag}")));
    }
    unknown
}

#[test]
fn every_command_line_parses() {
    let script = |Block { language, text }| match language.as_str() {
        "sh" | "bash" => text,
        // A transcript, whose other lines are output.
        _ => text.replace("\\\n", " ").split_inclusive('\n').filter(|line| line.starts_with("$ ")).collect(),
    };
    assert_all_parse(
        Page::all().iter().flat_map(|page| {
            page.blocks().into_iter().map(move |block| (page.name.display().to_string(), script(block)))
        }),
    );
}

#[test]
fn every_synopsis_names_real_commands_and_flags() {
    for page in Page::all().iter().filter(|page| page.name.starts_with("docs")) {
        for block in page.blocks().iter().filter(|block| block.language == "text") {
            let unknown = unknown_in_synopsis(&block.text);
            assert!(unknown.is_empty(), "{}: skep has no {unknown:?}", page.name.display());
        }
    }
}

#[test]
fn every_command_is_listed() {
    let page = Page::read("docs/commands.md");
    for command in Cli::command().get_subcommands() {
        assert!(page.text.contains(&format!("`skep {}", command.get_name())), "{}", command.get_name());
    }
}

#[test]
fn a_wrong_line_is_noticed() {
    let calls =
        calls("# skep's own\ncd x && A=1 skep sql -e 'select\n1' \\\n --colour > out\nskep run p --date $(date)");
    assert_eq!(calls, [["skep", "sql", "-e", "select\n1", "--colour"], ["skep", "run", "p", "--date", EXPANDED]]);
    assert!(objection(&calls[0]).is_some() && objection(&calls[1]).is_none());
    assert_eq!(unknown_in_synopsis("skep catalog copy --to X\n  [--json | --no]\nskep nothing"), ["--no", "nothing"]);
}
