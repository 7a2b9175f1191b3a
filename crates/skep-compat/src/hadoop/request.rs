//! Reading the arguments of `hdfs` and `hadoop`. Nothing here touches a file.

use skep_error::{Error, Result};
use skep_warehouse::SafeMode;

use super::admin::Question;
use super::command::{Command, help};
use super::options::Options;

/// The release whose output is matched.
const HADOOP_VERSION: &str = "3.1.3";
const INDEXERS: [&str; 2] = ["LzoIndexer", "DistributedLzoIndexer"];

#[derive(Debug)]
pub(super) enum Request {
    Shell(Command),
    /// Printed as it is.
    Answer(String),
    Question(Options, Question),
    LzoIndex(Vec<String>),
}

impl Request {
    pub(super) fn of_hdfs(arguments: &[String]) -> Result<Self> {
        let (name, rest) = subcommand("hdfs", arguments)?;
        let (options, words) = Options::read(rest);
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let ask = |question| Ok(Self::Question(options, question));
        match name {
            "dfs" => Self::of_dfs(rest),
            "dfsadmin" => match words[..] {
                ["-safemode", "get"] => ask(Question::SafeMode(SafeMode::Get)),
                ["-safemode", "leave"] => ask(Question::SafeMode(SafeMode::Leave)),
                ["-safemode", "forceExit"] => ask(Question::SafeMode(SafeMode::ForceExit)),
                ["-safemode", "wait"] => ask(Question::SafeModeEnd),
                _ => Err(unsupported("hdfs dfsadmin", &words, "-safemode get, leave and wait")),
            },
            "haadmin" => {
                let (service, question) = match &words[..] {
                    ["-ns", service, question @ ..] => (Some((*service).to_owned()), question),
                    question => (None, question),
                };
                match question {
                    ["-getServiceState", id] => ask(Question::State { service, id: Some((*id).to_owned()) }),
                    ["-getAllServiceState"] => ask(Question::State { service, id: None }),
                    _ => Err(unsupported("hdfs haadmin", &words, "-getServiceState and -getAllServiceState")),
                }
            }
            "getconf" => match words[..] {
                ["-confKey", key] => ask(Question::Property(key.to_owned())),
                ["-namenodes"] => ask(Question::Hosts),
                ["-nnRpcAddresses"] => ask(Question::Addresses),
                _ => Err(unsupported("hdfs getconf", &words, "-confKey, -namenodes and -nnRpcAddresses")),
            },
            _ => Self::common(name)
                .ok_or_else(|| unsupported("hdfs", &[name], "dfs, dfsadmin, haadmin, getconf, version and classpath")),
        }
    }

    pub(super) fn of_hadoop(arguments: &[String]) -> Result<Self> {
        match subcommand("hadoop", arguments)? {
            ("fs" | "dfs", rest) => Self::of_dfs(rest),
            ("dfsadmin", _) => Self::of_hdfs(arguments),
            ("jar", [_, class, rest @ ..]) if class.rsplit('.').next().is_some_and(|name| INDEXERS.contains(&name)) => {
                Ok(Self::LzoIndex(Options::read(rest).1.to_vec()))
            }
            ("jar", rest) => {
                let named: Vec<_> = rest.iter().take(2).map(String::as_str).collect();
                Err(unsupported("hadoop jar", &named, "LzoIndexer and DistributedLzoIndexer").hint("skep runs no Java"))
            }
            (name, _) => {
                Self::common(name).ok_or_else(|| unsupported("hadoop", &[name], "fs, jar, version and classpath"))
            }
        }
    }

    fn of_dfs(arguments: &[String]) -> Result<Self> {
        Command::read(arguments).map(Self::Shell)
    }

    /// The paths and addresses in the warehouse's file system, as they are written.
    pub(super) fn paths(&self) -> Vec<&str> {
        match self {
            Self::Shell(command) => command.remote_paths().collect(),
            Self::LzoIndex(paths) => paths.iter().map(String::as_str).collect(),
            Self::Question(options, _) => options.addresses().collect(),
            Self::Answer(_) => Vec::new(),
        }
    }

    fn common(name: &str) -> Option<Self> {
        Some(Self::Answer(match name {
            "version" => format!("Hadoop {HADOOP_VERSION}\nThis is skep {}, in its place", env!("CARGO_PKG_VERSION")),
            // There is no jar to name.
            "classpath" => String::new(),
            "-h" | "-help" | "--help" => help(&[]),
            _ => return None,
        }))
    }
}

/// The folder that `--config` names before the command.
pub(super) fn config_folder(arguments: &[String]) -> Option<&str> {
    let mut options = arguments.chunks_exact(2).take_while(|pair| pair[0].starts_with("--"));
    options.find(|pair| pair[0] == "--config").map(|pair| pair[1].as_str())
}

fn subcommand<'a>(program: &str, arguments: &'a [String]) -> Result<(&'a str, &'a [String])> {
    let mut rest = arguments;
    loop {
        rest = match rest {
            [flag, _, rest @ ..] if flag == "--config" || flag == "--loglevel" => rest,
            [name, rest @ ..] => return Ok((name, rest)),
            [] => {
                return Err(
                    Error::invalid(format!("{program} needs a command")).hint(format!("see `{program} --help`"))
                );
            }
        };
    }
}

fn unsupported(command: &str, words: &[&str], supported: &str) -> Error {
    Error::unsupported(format!("`{}` is not supported", [&[command], words].concat().join(" ").escape_debug()))
        .hint(format!("of `{command}`, skep has {supported}"))
}
