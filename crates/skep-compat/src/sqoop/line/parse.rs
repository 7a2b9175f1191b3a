//! Words to flags, with Sqoop's loose spellings.

use std::collections::BTreeMap;

use skep_error::{Error, Result};

use super::{Arguments, Class, Flag, Takes, Tool, delimiters, options_file, stray};

impl Arguments {
    /// A whole command line, the tool first.
    pub(crate) fn read(words: &[String]) -> Result<Self> {
        let words = options_file::expand(words)?;
        let (tool, words) = words.split_first().ok_or_else(|| Error::usage("Try 'sqoop help' for usage."))?;
        if tool.contains('\r') {
            return Err(stray::carriage_return("the tool's name"));
        }
        Self::read_for(Tool::named(tool)?, words)
    }

    /// The words that follow a tool's name.
    fn read_for(tool: Tool, words: &[String]) -> Result<Self> {
        let mut arguments = Self { tool, flags: BTreeMap::new(), properties: BTreeMap::new(), rest: Vec::new() };
        if matches!(tool, Tool::Help | Tool::Version) {
            arguments.rest = words.to_vec();
            return Ok(arguments);
        }
        let mut parts = words.splitn(2, |word| word == "--");
        let (own, rest) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        arguments.take_flags(own)?;
        arguments.rest = rest.iter().filter(|word| tool == Tool::Job || !word.is_empty()).cloned().collect();
        arguments.check_rest()?;
        Ok(arguments)
    }

    fn take_flags(&mut self, words: &[String]) -> Result<()> {
        let (mut at, mut previous) = (0, None);
        while let Some(word) = words.get(at) {
            let before = &words[..at];
            at += 1;
            if word.is_empty() {
                continue;
            }
            if let Some(joined) = word.strip_prefix("-D").or(word.strip_prefix("--D")) {
                let setting = if joined.is_empty() { words.get(at).map_or("", String::as_str) } else { joined };
                at += usize::from(joined.is_empty());
                self.take_property(setting)?;
                continue;
            }
            let (flag, joined) = spelled(word)
                .or_else(|| word.strip_prefix("-e").filter(|sql| sql.contains(' ')).map(|sql| (Flag::Query, Some(sql))))
                .filter(|(flag, _)| flag.is_for(self.tool))
                .ok_or_else(|| stray::unrecognized(self.tool, word, previous, before))?;
            if let Class::Refuse(way_out) = flag.class() {
                return Err(Error::unsupported(format!("{flag} is not supported")).hint(way_out));
            }
            let value = match (flag.takes(), joined) {
                (Takes::Nothing, None) => "",
                (Takes::Nothing, Some(_)) => return Err(Error::usage(format!("{flag} takes no value"))),
                (_, Some(value)) => value,
                (_, None) => {
                    let is_value = |word: &&String| !spelled(word).is_some_and(|(flag, _)| flag.is_for(self.tool));
                    at += 1;
                    words.get(at - 1).filter(is_value).ok_or_else(|| missing_value(flag))?
                }
            };
            let value = value.strip_prefix('"').and_then(|value| value.strip_suffix('"')).unwrap_or(value);
            check_value(flag, value)?;
            let given = self.flags.entry(flag);
            // Only -conf may be repeated. Each file gets a line.
            let given = if flag == Flag::Conf { given.and_modify(|files| files.extend(["\n", value])) } else { given };
            given.or_insert_with(|| value.to_owned());
            previous = Some(flag);
        }
        Ok(())
    }

    fn take_property(&mut self, setting: &str) -> Result<()> {
        if setting.contains('\r') {
            return Err(stray::carriage_return("a -D option"));
        }
        let (key, value) = setting
            .split_once('=')
            .filter(|(key, _)| !key.trim().is_empty() && !key.starts_with('-'))
            .ok_or_else(|| Error::usage("-D takes KEY=VALUE"))?;
        self.properties.insert(key.trim().to_owned(), value.to_owned());
        Ok(())
    }

    fn check_rest(&self) -> Result<()> {
        match self.tool {
            // They are another tool's line, and are read as one.
            Tool::Job => Ok(()),
            _ if self.rest.iter().any(|word| word.contains('\r')) => Err(stray::carriage_return("a word after --")),
            _ if self.rest.iter().any(|word| word.starts_with(' ')) => Err(stray::space_after_backslash()),
            _ => Ok(()),
        }
    }
}

/// The flag that a word spells, and the value joined to it.
pub(super) fn spelled(word: &str) -> Option<(Flag, Option<&str>)> {
    let bare = word.strip_prefix("--").or(word.strip_prefix('-'))?;
    let (name, value) = bare.split_once('=').map_or((bare, None), |(name, value)| (name, Some(value)));
    let mappers = bare.strip_prefix('m').filter(|count| count.parse::<u32>().is_ok());
    Flag::named(name).map(|flag| (flag, value)).or(mappers.map(|count| (Flag::NumMappers, Some(count))))
}

fn missing_value(flag: Flag) -> Error {
    Error::usage(format!("Missing argument for option: {}", flag.name()))
        .hint("if the script has a variable there, it is empty or not defined")
}

fn check_value(flag: Flag, value: &str) -> Result<()> {
    let has_stray_return = match flag.takes() {
        Takes::Sql => value.replace("\r\n", "").contains('\r'),
        Takes::Character => value.contains('\r') && !value.starts_with('\r'),
        _ => value.contains('\r'),
    };
    if has_stray_return {
        return Err(stray::carriage_return(&format!("the value of {flag}")));
    }
    if let Some(swallowed) = swallowed_flag(flag, value) {
        return Err(Error::usage(format!("the value of {flag} runs on into {swallowed}"))
            .hint("close its quotes before the next flag. In an options file, give each word a line"));
    }
    match (flag.class(), flag.takes()) {
        (Class::NoOpFor(known), _) if !known.contains(&value.rsplit('.').next().unwrap_or(value)) => {
            Err(Error::unsupported(format!("{flag} {value} is not supported"))
                .hint(format!("skep runs no Java classes. It stands in for {}", known.join(", "))))
        }
        (_, Takes::Character) => delimiters::character(flag, value).map(drop),
        (_, Takes::Name | Takes::Path) => check_variables(flag, value),
        _ => Ok(()),
    }
}

/// A flag inside another's value. Values are logged and saved, and this one may hold the password.
fn swallowed_flag(flag: Flag, value: &str) -> Option<Flag> {
    let is_login = matches!(flag, Flag::Connect | Flag::Username);
    let mut inner = value.split_whitespace().skip(1).filter_map(spelled).map(|(inner, _)| inner);
    inner.find(|inner| is_login || (*inner == Flag::Password && flag != Flag::Password))
}

/// A variable that was not defined leaves a gap, and one that the shell never saw leaves its name.
fn check_variables(flag: Flag, value: &str) -> Result<()> {
    // An address may hold an object store's keys.
    let shown = value.rsplit('@').next().unwrap_or(value);
    if let Some(start) = shown.find("${") {
        let variable = shown[start..].split_inclusive('}').next().unwrap_or_default();
        return Err(Error::usage(format!("{flag} {shown} holds the variable {variable}, which nothing has replaced"))
            .hint("define it in the script. The shell replaces none inside single quotes or in an options file"));
    }
    let gap = match flag.takes() {
        _ if value.trim().is_empty() => format!("{flag} is empty"),
        Takes::Path if value.split('/').any(|name| name.ends_with('=')) => {
            format!("{flag} {shown} names a partition with no value")
        }
        _ => return Ok(()),
    };
    Err(Error::usage(gap).hint("a variable that the script uses there, such as ${dt}, is empty or not defined"))
}
