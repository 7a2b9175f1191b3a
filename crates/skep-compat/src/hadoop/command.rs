//! Reading a command of the file system shell. Nothing here touches a file.

use std::time::SystemTime;

use chrono::{Local, NaiveDateTime};
use itertools::Itertools;
use skep_error::{Error, Result};
use skep_types::quote_value;
use skep_warehouse::NameGlob;

use super::mode::Mode;
use super::options::Options;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verb {
    Append,
    Cat,
    Chmod,
    Chown,
    Count,
    Cp,
    Df,
    Du,
    Expunge,
    Find,
    Get,
    Getmerge,
    Head,
    Help,
    Ls,
    Mkdir,
    MoveFromLocal,
    Mv,
    Put,
    Rm,
    Rmdir,
    Setrep,
    Stat,
    Tail,
    Test,
    Text,
    Touch,
    Touchz,
}

/// A command's name, its flags, and its arguments. A flag with `=` takes a value, and an argument in brackets is optional.
struct Form(&'static str, Verb, &'static str, &'static str);

const FORMS: [Form; 32] = [
    Form("appendToFile", Verb::Append, "", "LOCAL... FILE"),
    Form("cat", Verb::Cat, "ignoreCrc", "FILE..."),
    Form("chgrp", Verb::Chown, "R", "GROUP PATH..."),
    Form("chmod", Verb::Chmod, "R", "MODE PATH..."),
    Form("chown", Verb::Chown, "R", "OWNER PATH..."),
    Form("copyFromLocal", Verb::Put, "f p l d t= q=", "LOCAL... [PATH]"),
    Form("copyToLocal", Verb::Get, "f p ignoreCrc t= q=", "PATH... [LOCAL]"),
    Form("count", Verb::Count, "q h v x", "PATH..."),
    Form("cp", Verb::Cp, "f p d t= q=", "PATH... PATH"),
    Form("df", Verb::Df, "h", "[PATH...]"),
    Form("du", Verb::Du, "s h v x", "[PATH...]"),
    Form("expunge", Verb::Expunge, "immediate", ""),
    Form("find", Verb::Find, "", "[PATH...] [EXPRESSION...]"),
    Form("get", Verb::Get, "f p ignoreCrc t= q=", "PATH... [LOCAL]"),
    Form("getmerge", Verb::Getmerge, "nl skip-empty-file", "PATH... LOCAL"),
    Form("head", Verb::Head, "", "FILE"),
    Form("help", Verb::Help, "", "[COMMAND...]"),
    Form("ls", Verb::Ls, "C d h q R t S r", "[PATH...]"),
    Form("mkdir", Verb::Mkdir, "p", "PATH..."),
    Form("moveFromLocal", Verb::MoveFromLocal, "f p l d", "LOCAL... [PATH]"),
    Form("mv", Verb::Mv, "", "PATH... PATH"),
    Form("put", Verb::Put, "f p l d t= q=", "LOCAL... [PATH]"),
    Form("rm", Verb::Rm, "f r R skipTrash safely", "PATH..."),
    Form("rmdir", Verb::Rmdir, "-ignore-fail-on-non-empty", "PATH..."),
    Form("setrep", Verb::Setrep, "R w", "COPIES PATH..."),
    Form("stat", Verb::Stat, "", "[FORMAT] PATH..."),
    Form("tail", Verb::Tail, "", "FILE"),
    Form("test", Verb::Test, "d e f s z r w", "PATH"),
    Form("text", Verb::Text, "ignoreCrc", "FILE..."),
    Form("touch", Verb::Touch, "a m c t=", "PATH..."),
    Form("touchz", Verb::Touchz, "", "PATH..."),
    Form("usage", Verb::Help, "", "[COMMAND...]"),
];

/// Old names, each for a command with a flag.
const ALIASES: [[&str; 3]; 3] = [["dus", "du", "s"], ["lsr", "ls", "R"], ["rmr", "rm", "r"]];

#[derive(Debug)]
pub(super) struct Command {
    pub(super) name: &'static str,
    pub(super) verb: Verb,
    flags: Vec<&'static str>,
    pub(super) detail: Detail,
    pub(super) options: Options,
    pub(super) sources: Vec<String>,
    /// Empty for a command that has none.
    pub(super) target: String,
}

/// An argument that is no path.
#[derive(Debug)]
pub(super) enum Detail {
    None,
    Text(String),
    Mode(Mode),
    Copies(u16),
    /// The user and the group.
    Owner(Option<String>, Option<String>),
    Time(SystemTime),
    /// Each glob with whether it ignores case, and what follows each path that is printed.
    Search(Vec<(NameGlob, bool)>, char),
}

impl Command {
    pub(super) fn read(arguments: &[String]) -> Result<Self> {
        if let Some(word) = arguments.last().filter(|word| word.ends_with('\r')) {
            return Err(Error::usage(format!("the argument {} ends in a carriage return", quote_value(word)))
                .hint("save the script with Unix line ends, as `dos2unix` does"));
        }
        let (options, words) = Options::read(arguments);
        let Some((first, words)) = words.split_first() else {
            return Err(Error::usage("a command such as -ls is missing").hint("see `hdfs dfs -help`"));
        };
        let typed = if first == "--help" { "help" } else { first.strip_prefix('-').unwrap_or_default() };
        let alias = ALIASES.iter().find(|[old, ..]| *old == typed);
        let Some(form) = FORMS.iter().find(|form| form.0 == alias.map_or(typed, |[_, name, _]| name)) else {
            return Err(Error::usage(format!("{first}: Unknown command, or one that is not supported"))
                .suggest(first, FORMS.iter().map(|form| format!("-{}", form.0)))
                .hint("see `hdfs dfs -help`"));
        };
        let (flags, sources, target) = (Vec::from_iter(alias.map(|it| it[2])), Vec::new(), String::new());
        let mut command = Self { name: form.0, verb: form.1, flags, detail: Detail::None, options, sources, target };
        let read = command.read_flags(form, words).and_then(|words| command.read_arguments(form, words));
        read.map_err(|error| Error::usage(format!("{first}: {error}")).hint(format!("hdfs dfs {}", form.usage())))?;
        Ok(command)
    }

    pub(super) fn has(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }

    pub(super) fn reads_local(&self) -> bool {
        matches!(self.verb, Verb::Put | Verb::MoveFromLocal | Verb::Append)
    }

    pub(super) fn writes_local(&self) -> bool {
        matches!(self.verb, Verb::Get | Verb::Getmerge)
    }

    pub(super) fn remote_paths(&self) -> impl Iterator<Item = &str> {
        let sources = self.sources.iter().filter(|_| !self.reads_local() && self.verb != Verb::Help);
        let target = Some(&self.target).filter(|target| !target.is_empty() && !self.writes_local());
        self.options.addresses().chain(sources.chain(target).map(String::as_str))
    }

    /// As in Hadoop, flags end at the first other word, and cannot be joined.
    fn read_flags<'a>(&mut self, form: &Form, mut words: &'a [String]) -> Result<&'a [String]> {
        while let [word, rest @ ..] = words
            && let Some(name) = word.strip_prefix('-').filter(|name| !name.is_empty())
            && !matches!(self.verb, Verb::Find | Verb::Help)
        {
            if name == "-" {
                return Ok(rest);
            }
            let flag = form.2.split(' ').find(|flag| flag.trim_end_matches('=') == name);
            let flag =
                flag.ok_or_else(|| Error::usage(format!("Illegal option {word}, or one that is not supported")))?;
            self.flags.push(flag);
            words = rest;
            if flag.ends_with('=') {
                let (value, rest) = words.split_first().ok_or_else(|| Error::usage(format!("{word} needs a value")))?;
                if self.verb == Verb::Touch {
                    self.detail = Detail::Time(read_time(value)?);
                }
                words = rest;
            }
        }
        Ok(words)
    }

    fn read_arguments(&mut self, form: &Form, words: &[String]) -> Result<()> {
        let fewest = form.3.split_whitespace().filter(|name| !name.starts_with('[')).count();
        let got = words.len();
        if got < fewest {
            return Err(Error::usage(format!("Not enough arguments: expected {fewest} but got {got}")));
        }
        if got > fewest && !form.3.contains("...") {
            return Err(Error::usage(format!("Too many arguments: expected {fewest} but got {got}")));
        }
        if words.iter().any(String::is_empty) {
            return Err(Error::usage("an argument is empty: is a variable not set?"));
        }
        let mut words = words.to_vec();
        match self.verb {
            Verb::Chmod => self.detail = Detail::Mode(words.remove(0).parse()?),
            Verb::Setrep => {
                let word = words.remove(0);
                let refuse = || Error::usage(format!("{} is no number of copies", quote_value(&word)));
                self.detail = Detail::Copies(word.parse().ok().filter(|copies| *copies > 0).ok_or_else(refuse)?);
            }
            Verb::Chown if self.name == "chgrp" => self.detail = read_owner(&format!(":{}", words.remove(0)))?,
            Verb::Chown => self.detail = read_owner(&words.remove(0))?,
            Verb::Stat if got > 1 && words[0].contains('%') => self.detail = Detail::Text(words.remove(0)),
            Verb::Test if self.flags.len() != 1 => return Err(Error::usage("exactly one test flag is needed")),
            Verb::Find => {
                let expression = words.split_off(words.iter().take_while(|word| !word.starts_with('-')).count());
                self.detail = read_search(&expression)?;
            }
            _ if self.reads_local() || self.writes_local() || matches!(self.verb, Verb::Cp | Verb::Mv) => {
                self.target = words.pop_if(|_| got > 1).unwrap_or_else(|| ".".to_owned());
            }
            _ => {}
        }
        match self.verb {
            Verb::Ls | Verb::Du | Verb::Find if words.is_empty() => words.push(".".to_owned()),
            Verb::Df if words.is_empty() => words.push("/".to_owned()),
            _ => {}
        }
        self.sources = words;
        Ok(())
    }
}

impl Form {
    fn usage(&self) -> String {
        let flags = self.2.split_whitespace().map(|flag| format!(" [-{}]", flag.replace('=', " VALUE"))).join("");
        format!("-{}{flags} {}", self.0, self.3).trim_end().to_owned()
    }
}

/// The usage of these commands, or of all.
pub(super) fn help(names: &[String]) -> String {
    let is_asked = |form: &&Form| names.is_empty() || names.iter().any(|name| name.trim_start_matches('-') == form.0);
    let forms = FORMS.iter().filter(is_asked).map(|form| format!("\n\t[{}]", form.usage())).join("");
    format!("Usage: hadoop fs [generic options]{forms}")
}

fn read_owner(text: &str) -> Result<Detail> {
    let (user, group) = text.split_once(':').unwrap_or((text, ""));
    if text == ":" || group.contains(':') || text.contains(char::is_whitespace) {
        return Err(Error::usage(format!("{} does not match [OWNER][:GROUP]", quote_value(text))));
    }
    let name = |name: &str| (!name.is_empty()).then(|| name.to_owned());
    Ok(Detail::Owner(name(user), name(group)))
}

fn read_time(text: &str) -> Result<SystemTime> {
    let time = NaiveDateTime::parse_from_str(text, "%Y%m%d:%H%M%S").ok();
    let time = time.and_then(|time| time.and_local_timezone(Local).earliest());
    time.map(Into::into).ok_or_else(|| Error::usage(format!("{} is not yyyyMMdd:HHmmss", quote_value(text))))
}

fn read_search(expression: &[String]) -> Result<Detail> {
    let (mut names, mut ending, mut words) = (Vec::new(), None, expression.iter());
    while let Some(word) = words.next() {
        match word.as_str() {
            "-a" | "-and" => {}
            _ if ending.is_some() => return Err(Error::usage(format!("{word} after -print is not supported"))),
            "-print" => ending = Some('\n'),
            "-print0" => ending = Some('\0'),
            "-name" | "-iname" => {
                let glob = words.next().ok_or_else(|| Error::usage(format!("{word} needs a value")))?;
                let any_case = word == "-iname";
                names.push((NameGlob::new(&if any_case { glob.to_lowercase() } else { glob.clone() })?, any_case));
            }
            _ => return Err(Error::usage(format!("Unexpected argument: {word}"))),
        }
    }
    Ok(Detail::Search(names, ending.unwrap_or('\n')))
}
