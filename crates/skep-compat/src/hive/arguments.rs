//! What a command line asks for, and the flags of `hive`, which `spark-sql` takes too.

use std::collections::VecDeque;
use std::path::PathBuf;

use skep_error::{Error, Result};

use super::beeline::{self, Options};
use super::{Program, ServerUrl, spark_submit};

pub(super) const HELP: &str = "\
Usage: hive|spark-sql [FLAGS]

  -e SQL                  Run these statements
  -f FILE                 Run this script. With neither, read stdin or start a prompt
  -i FILE                 Run this script first, in place of .hiverc
  --database NAME         Start in this database
  -d, --hivevar K=V       Define ${K}
  --hiveconf K=V          Set K, and define ${hiveconf:K}
  --conf K=V              The same for spark-sql, which also accepts spark-submit's other flags
  -S, --silent            Print only rows and errors
  -v, --verbose           Print each statement before it runs";

const FLAGS: [&str; 8] = ["database", "define", "help", "hiveconf", "hivevar", "silent", "verbose", "version"];
/// Other programs that Hive's launcher starts.
const SERVICES: [&str; 4] = ["service", "orcfiledump", "rcfilecat", "llapdump"];

#[derive(Debug, Clone)]
pub(crate) struct Invocation {
    /// `hive` with Beeline's flags is Beeline, as it is in Hive 4.
    pub(crate) program: Program,
    pub(crate) request: Request,
    pub(crate) url: Option<ServerUrl>,
    /// Keys and values in order, as SET takes them: a variable's key starts with `hivevar:`.
    pub(crate) settings: Vec<(String, String)>,
    /// Spark's files of settings, which yield to the flags.
    pub(crate) properties_files: Vec<String>,
    pub(crate) database: Option<String>,
    /// From `--config`. It has `hive-site.xml` and `.hiverc`.
    pub(super) config_folder: Option<PathBuf>,
    pub(crate) init_files: Vec<String>,
    /// With none, the script is on stdin.
    pub(crate) scripts: Vec<Script>,
    pub(super) has_proxy_user: bool,
    pub(super) options: Options,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Request {
    Run,
    Help,
    Version,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Script {
    Text(String),
    File(String),
}

impl Invocation {
    /// Looks at nothing but the arguments.
    pub(crate) fn read(program: Program, arguments: &[String]) -> Result<Self> {
        let program = if program == Program::Hive && beeline::is_meant(arguments) { Program::Beeline } else { program };
        let mut invocation = Self {
            program,
            request: Request::Run,
            url: None,
            settings: Vec::new(),
            properties_files: Vec::new(),
            has_proxy_user: false,
            database: None,
            config_folder: None,
            init_files: Vec::new(),
            scripts: Vec::new(),
            options: Options::default(),
        };
        let mut words = Words::new(arguments);
        while let Some(word) = words.next() {
            match program {
                _ if word.trim().is_empty() => {}
                Program::Beeline => beeline::read_flag(&mut invocation, word, &mut words)?,
                _ => invocation.read_flag(word, &mut words)?,
            }
        }
        Ok(invocation)
    }

    /// Apart from [`Self::read`], since this fault has an exit code of its own.
    pub(crate) fn check_scripts(&self) -> Result<()> {
        let is_file = |script: &Script| matches!(script, Script::File(_));
        match self.scripts.iter().any(is_file) && !self.scripts.iter().all(is_file) {
            true => Err(Error::usage("The '-e' and '-f' options cannot be specified simultaneously")),
            false => Ok(()),
        }
    }

    fn read_flag(&mut self, word: &str, words: &mut Words) -> Result<()> {
        let Some(flag) = Flag::of(word) else {
            return Err(words.stray());
        };
        if self.read_common_flag(flag, words)?
            || (self.program == Program::SparkSql && spark_submit::read_flag(self, flag, words)?)
        {
            return Ok(());
        }
        match flag.name {
            "S" | "silent" => self.options.silent = true,
            "v" | "verbose" => self.options.verbose = true,
            "d" | "define" => self.define("hivevar:", flag, words)?,
            "database" => self.database = Some(words.value(flag)?),
            "config" => self.config_folder = Some(words.value(flag)?.into()),
            "auxpath" => _ = words.value(flag)?,
            "skiphbasecp" | "skiphadoopversion" => {}
            name if SERVICES.contains(&name) => {
                let service = words.value(flag).ok().filter(|_| name == "service").unwrap_or_default();
                let what = format!("hive --{name} {service}");
                return Err(Error::unsupported(format!("{} is not supported", what.trim_end()))
                    .hint("skep needs no metastore or server: run `hive` or `beeline` directly"));
            }
            name => {
                let flag = Flag::with_attached(word, "defi").ok_or_else(|| unknown_flag(word, name, &FLAGS))?;
                if !self.read_common_flag(flag, words)? {
                    self.define("hivevar:", flag, words)?;
                }
            }
        }
        Ok(())
    }

    /// The flags that all three programs have. Says whether this is one.
    pub(super) fn read_common_flag(&mut self, flag: Flag, words: &mut Words) -> Result<bool> {
        match flag.name {
            "e" => self.scripts.push(Script::Text(words.value(flag)?)),
            "f" => self.scripts.push(Script::File(words.value(flag)?)),
            "i" => self.init_files.push(words.value(flag)?),
            "hivevar" => self.define("hivevar:", flag, words)?,
            "hiveconf" => self.define("", flag, words)?,
            "H" | "h" | "help" => self.request = Request::Help,
            "version" => self.request = Request::Version,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Reads `NAME=VALUE`, or `NAME VALUE`.
    pub(super) fn define(&mut self, prefix: &str, flag: Flag, words: &mut Words) -> Result<()> {
        let text = words.value(flag)?;
        let pair = text.split_once('=').or_else(|| Some((&text, words.next_if(|next| !next.starts_with('-'))?)));
        let Some((name, value)) = pair.filter(|(name, _)| !name.trim().is_empty()) else {
            return Err(Error::usage(format!("{flag} takes NAME=VALUE")));
        };
        self.settings.push((format!("{prefix}{}", name.trim()), value.to_owned()));
        Ok(())
    }
}

/// `-name`, `--name` or `--name=value`.
#[derive(Clone, Copy)]
pub(super) struct Flag<'a> {
    pub(super) name: &'a str,
    pub(super) attached: Option<&'a str>,
}

impl<'a> Flag<'a> {
    pub(super) fn of(word: &'a str) -> Option<Self> {
        let text = word.strip_prefix("--").or_else(|| word.strip_prefix('-'))?;
        let (name, attached) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        Some(Self { name, attached })
    }

    /// The word read as one of `letters` with its value attached, as in `-fdaily.hql`.
    pub(super) fn with_attached(word: &'a str, letters: &str) -> Option<Self> {
        let (name, value) = word.strip_prefix('-')?.split_at_checked(1)?;
        letters.contains(name).then_some(Self { name, attached: Some(value) })
    }
}

impl std::fmt::Display for Flag<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if self.name.len() == 1 { "-" } else { "--" }, self.name)
    }
}

/// The arguments that are still to be read.
pub(super) struct Words<'a> {
    rest: VecDeque<&'a str>,
    count: usize,
}

impl<'a> Words<'a> {
    /// A shell script saved with CRLF leaves a CR on the last argument of each line.
    fn new(arguments: &'a [String]) -> Self {
        Self { rest: arguments.iter().map(|word| word.trim_end_matches('\r')).collect(), count: arguments.len() }
    }

    fn next(&mut self) -> Option<&'a str> {
        self.rest.pop_front()
    }

    pub(super) fn next_if(&mut self, is_wanted: impl FnOnce(&str) -> bool) -> Option<&'a str> {
        self.rest.pop_front_if(|word| is_wanted(word))
    }

    pub(super) fn value(&mut self, flag: Flag) -> Result<String> {
        let value = flag.attached.or_else(|| self.next());
        value.map(str::to_owned).ok_or_else(|| Error::usage(format!("{flag} needs a value")))
    }

    /// The originals skip such a word, which is usually half of a value. It is not shown, since it may be a password.
    pub(super) fn stray(&self) -> Error {
        Error::usage(format!("argument {} belongs to no flag", self.count - self.rest.len()))
            .hint("put quotes around a value that holds a space, and leave no space after a `\\` that ends a line")
    }
}

pub(super) fn unknown_flag(word: &str, name: &str, known: &[&str]) -> Error {
    let written = word.split('=').next().unwrap_or(word);
    Error::usage(format!("Unrecognized option: {written}"))
        .suggest(&format!("--{name}"), known.iter().map(|flag| format!("--{flag}")))
        .hint("--help lists the flags")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(program: Program, line: &str) -> Result<Invocation> {
        Invocation::read(program, &shlex::split(line).unwrap())
    }

    #[test]
    fn every_spelling_of_a_variable_is_read() {
        let line = "-hivevar a=1 --hivevar=b=x=y -d c= -dd=4 --define e 5 -hiveconf 'f=6\r' '' -fx.hql";
        let invocation = read(Program::Hive, line).unwrap();
        let settings: Vec<_> = invocation.settings.iter().map(|(key, value)| format!("{key}={value}")).collect();
        assert_eq!(settings, ["hivevar:a=1", "hivevar:b=x=y", "hivevar:c=", "hivevar:d=4", "hivevar:e=5", "f=6"]);
        assert_eq!(invocation.scripts, [Script::File("x.hql".to_owned())]);
    }

    #[test]
    fn half_of_a_value_is_not_skipped() {
        for program in [Program::Hive, Program::Beeline, Program::SparkSql] {
            let error = read(program, "--hivevar t=2024-03-01 10:00:00 -e x").unwrap_err();
            assert_eq!(error.to_string(), "argument 3 belongs to no flag");
        }
    }

    #[test]
    fn hive_with_an_address_is_beeline() {
        assert_eq!(read(Program::Hive, "-u jdbc:hive2:// -d driver").unwrap().program, Program::Beeline);
    }
}
